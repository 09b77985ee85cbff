//! What the source offers goes into the wire schema or the prompt, and shuts out nothing that would pass.

use outvet::{Contract, Profile, Value, internal};

use crate::evidence::with_input;
use crate::{contract, json};

const SOURCE: &str = "Tea 4.50\nTotal 12.60\nCash 20\nOn 25 March 2026";

fn lowered(written: &str, source: &str, profile: &str) -> Contract {
    with_input(&contract(written).for_provider(&Profile::named(profile).unwrap()).unwrap(), source)
}

fn field(schema: &str, entry: &str) -> String {
    format!("outvet: 1\nschema: {{type: object, properties: {{v: {schema}}}, required: [v]}}\nevidence: [{entry}]")
}

fn sent(written: &str, source: &str) -> Value {
    lowered(written, source, "local").wire_schema()["properties"]["v"].clone()
}

#[test]
fn decoding_is_limited_by_labels_the_schema_and_the_rules() {
    let amounts = "Tea 4.50\nTotal 12.60\nCash 20";
    assert_eq!(sent(&field("{type: number}", "{at: $.v}"), amounts)["enum"], json("[4.5, 12.6, 20]"));
    assert_eq!(sent(&field("{type: number}", "{at: $.v, near: total}"), amounts)["enum"], json("[12.6]"));
    assert_eq!(sent(&field("{type: integer}", "{at: $}"), amounts)["enum"], json("[20]"));
    assert_eq!(sent(&field("{type: number, minimum: 5, x-evidence: true}", ""), amounts)["enum"], json("[12.6, 20]"));
    let ruled = field("{type: number}", "{at: $.v}") + "\nrules: [{id: round, assert: self.v != round(self.v)}]";
    assert_eq!(sent(&ruled, amounts)["enum"], json("[4.5, 12.6]"));
    assert!(lowered(&ruled, amounts, "openai").prompt().unwrap().ends_with("For $.v, the text offers: 4.5, 12.6."));
    assert_eq!(
        sent(&field("{type: array, items: {type: integer}}", "{at: $.v}"), amounts)["items"]["enum"],
        json("[20]")
    );
}

#[test]
fn null_stays_reachable_and_no_list_is_empty() {
    let date = field("{type: [string, 'null'], format: date}", "{at: $.v}");
    assert_eq!(
        sent(&date, SOURCE),
        json(r#"{"anyOf": [{"type": "string", "enum": ["2026-03-25"]}, {"type": "null"}]}"#)
    );
    assert_eq!(sent(&date, "No day."), json(r#"{"type": "null"}"#));
    assert_eq!(sent(&field("{type: number}", "{at: $.v}"), "Nothing."), json(r#"{"type": "number"}"#));
}

#[test]
fn nothing_is_limited_where_another_value_could_pass() {
    let many = (1..500).map(|number| format!("n {number}\n")).collect::<String>();
    let either = "{anyOf: [{type: number, minimum: 0, x-evidence: true}, {type: number, maximum: -1}]}";
    for (written, source) in [
        (field("{type: string}", "{at: $.v}"), SOURCE),
        (field("{type: number}", "{at: $.v, level: warning}"), SOURCE),
        (field("{type: string}", "{at: $.v, as: time}"), "at 4:15 pm"),
        (field("{anyOf: [{type: string, format: date}, {type: string, maxLength: 5}]}", "{at: $.v}"), SOURCE),
        (field(either, ""), SOURCE),
        (field("{enum: [1, 20]}", "{at: $}"), SOURCE),
        (field("{type: number}", "{at: $.v}"), &many),
        (field("{type: number}", "{at: $.v}"), "5 or 12345678901234567"),
    ] {
        let free = contract(&written).for_provider(&Profile::named("local").unwrap()).unwrap();
        assert_eq!(lowered(&written, source, "local").wire_schema(), free.wire_schema(), "{written}");
    }
}

#[test]
fn a_definition_is_limited_only_where_it_needs_evidence() {
    let written = "
        $defs: {line: {type: object, properties: {n: {type: integer}}}}
        type: object
        properties: {read: {$ref: '#/$defs/line', x-evidence: true}, computed: {$ref: '#/$defs/line'}}";
    let limited = lowered(written, "Cash 20", "local");
    let of = |name: &str| limited.wire_schema()["properties"][name]["properties"]["n"].clone();
    assert_eq!((of("read")["enum"].clone(), of("computed")), (json("[20]"), json(r#"{"type": "integer"}"#)));
}

#[test]
fn the_limit_and_the_check_agree_on_every_number() {
    let source = "Refund -3.50 of 1,234 (twelve items), 10-12 on 04/05/2026, 7% and 2.500";
    let limited = lowered(&field("{type: number}", "{at: $.v}"), source, "local");
    let members = limited.wire_schema()["properties"]["v"]["enum"].as_array().unwrap();
    let others = ["3.5", "-3.5", "1234", "1.234", "234", "0.07", "2.5", "2500", "2026", "500"].map(json);
    for value in (-15..30).map(|whole| json(&whole.to_string())).chain(others).chain(members.iter().cloned()) {
        assert_eq!(limited.check(&format!("{{\"v\": {value}}}")).valid, members.contains(&value), "{value}");
    }
}

#[test]
fn each_technique_can_be_turned_off_alone() {
    let written = field("{type: number}", "{at: $.v, near: total}");
    for (profile, strategy, expected) in [
        ("local", "full", [true, true, false]),
        ("local", "no-rules", [true, true, false]),
        ("local", "no-evidence-hint", [false, true, false]),
        ("local", "no-candidate-schema", [true, false, true]),
        ("local", "no-candidate-schema+no-candidate-lists", [true, false, false]),
        ("openai", "full", [true, false, true]),
    ] {
        let contract = contract(&written).for_provider(&Profile::named(profile).unwrap()).unwrap();
        let run = internal::with_strategy(&contract, strategy.parse().unwrap()).start(SOURCE).unwrap();
        let request = run.request().unwrap();
        let is_limited = request.schema.as_ref().unwrap().to_string().contains("12.6");
        let used = [request.system.contains("Take $.v from the text"), is_limited, request.system.contains("12.6")];
        assert_eq!(used, expected, "{profile} {strategy}");
    }
}

#[test]
fn a_server_that_rejects_the_list_gets_it_in_the_prompt() {
    let mut run =
        lowered(&field("{type: number}", "{at: $.v, near: total}"), SOURCE, "vllm").start("Read it.").unwrap();
    assert!(run.step_down("no enums of numbers"));
    let request = run.request().unwrap();
    assert!(request.system.contains("12.6") && !request.schema.as_ref().unwrap().to_string().contains("12.6"));
}

#[test]
fn a_whole_amount_can_be_written_with_its_point() {
    assert_eq!(
        sent(&field("{type: number}", "{at: $.v}"), "Tea 9.00\nCake 9.50\nCash 20.00")["enum"].to_string(),
        "[9,9.5,20,9.0]"
    );
}

#[test]
fn the_first_rank_of_labels_that_has_a_value_holds() {
    let ranked = field("{type: number}", "{at: $.v, near: [[grand total, payable], total]}");
    for (source, right, wrong) in [
        ("Total 10\nTax 1\nGrand total 11", "11", "10"),
        ("Total 10\nCash 11", "10", "11"),
        ("Payable by card or cash\nTotal 10\nCash 11", "10", "11"),
    ] {
        assert_eq!(sent(&ranked, source)["enum"], json(&format!("[{right}]")), "{source}");
        let passes = |total: &str| lowered(&ranked, source, "local").check(&format!("{{\"v\": {total}}}")).valid;
        assert!(passes(right) && !passes(wrong), "{source}");
    }
}
