use outvet::{Contract, ErrorKind};
use serde_json::json;

use crate::{contract, findings, repository};

#[test]
fn a_mistake_is_reported_at_load_with_its_line_and_a_did_you_mean() {
    let original = std::fs::read_to_string(repository("cases/findings.yaml")).unwrap();
    let table = [
        ("self.severity != 'low'", "self.sevrity != 'low'", "`severity`"),
        ("self.severity != 'low'", "severity != 'low'", "`self.severity`"),
        ("self.severity != 'low'", "self.severity != 'lwo'", "`low`"),
        ("self.severity != 'low'", "self.severity = 'low'", "`==`"),
        ("'low' || !", "'low' or !", "`||`"),
        ("self.confidence >= 0.5", "szie(self.title) >= 0.5", "`size`"),
        ("self.confidence >= 0.5", "self.tags.all(t, t.name == 'x')", "cannot be read from a string"),
        ("self.confidence >= 0.5", "self.confidence >= 'high'", "is compared with"),
        ("self.confidence >= 0.5 || !self.blocking", "self.confidence", "true or false is needed"),
        ("self.confidence >= 0.5 || !self.blocking", "!self.blocking", "in quotes"),
        ("only {{ self.confidence }}", "only {{ self.confidense }}", "`confidence`"),
        ("hint: A low finding", "hint: A {{ self.title }} finding", "no reply yet"),
        ("minimum: 0", "minimun: 0", "`minimum`"),
        ("type: boolean", "type: boolen", "`boolean`"),
        ("The problem in a few words", "The problem, briefly", "in quotes"),
        ("required: [title,", "required: [titel,", "`title`"),
        ("instructions:", "instruction:", "`instructions`"),
        ("    field: blocking", "    field: blockin", "`blocking`"),
        ("    at: $[*]", "    at: $[*].tag[*]", "`tags`"),
        ("    at: $[*]", "    at: $.findings[*]", "cannot be read from a list"),
        ("    hint: A critical", "    hnit: A critical", "`hint`"),
        ("id: low_cannot_block", "id: critical_must_block ", "two rules"),
        ("outvet: 1", "outvet: 2", "version 1"),
        ("outvet: 1", "language: en", "outvet: 1"),
    ];
    for (right, wrong, advice) in table {
        let text = original.replacen(right, wrong, 1);
        let line = text[..original.find(right).unwrap()].matches('\n').count() + 1;
        let error = text.parse::<Contract>().expect_err(wrong);
        let found =
            error.problems().iter().any(|problem| problem.line == Some(line) && problem.to_string().contains(advice));
        assert!(found, "{wrong} at line {line}: {error}");
    }
}

#[test]
fn a_mistake_has_its_own_line_inside_folded_text_and_in_json() {
    let yaml = "outvet: 1\nschema: {properties: {total: {type: number}}}\nrules:\n  - id: r\n    assert: >-\n      self.total > 0 &&\n      self.totl < 9\n";
    let error = yaml.parse::<Contract>().unwrap_err();
    assert_eq!((error.problems()[0].line, error.problems()[0].column), (Some(7), Some(12)));
    let error = "{\"outvet\": 1,\n \"schema\": {\n  \"maxlength\": 3}}".parse::<Contract>().unwrap_err();
    assert_eq!(error.to_string(), "line 3: unknown schema keyword `maxlength` (did you mean `maxLength`?)");
}

#[test]
fn a_misspelt_keyword_in_a_bare_schema_is_a_warning() {
    assert!(contract("{type: number, minimun: 1}").warnings()[0].to_string().contains("`minimum`"));
    assert!(findings().warnings().is_empty());
}

#[test]
fn yaml_keeps_digits_and_words() {
    let contract = contract("enum: [yes, no, 007, 0.10000000000000000001]");
    assert!(["\"yes\"", "\"007\"", "0.10000000000000000001"].iter().all(|reply| contract.check(reply).valid));
    assert!(["true", "7", "0.1"].iter().all(|reply| !contract.check(reply).valid));
}

#[test]
fn a_schema_file_is_found_beside_the_contract_and_names_itself_in_errors() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("ticket.yaml"), "\u{feff}outvet: 1\r\nschema: shape.json\r\n").unwrap();
    std::fs::write(folder.path().join("shape.json"), "{\"type\": \"string\"}").unwrap();
    let contract = Contract::load(folder.path().join("ticket.yaml")).unwrap();
    assert_eq!((contract.name(), contract.check("1").valid, contract.check("\"\"").valid), ("ticket", false, true));
    std::fs::write(folder.path().join("shape.json"), "{\n\"tpye\": \"string\"}").unwrap();
    assert!(Contract::load(folder.path().join("ticket.yaml")).unwrap_err().to_string().contains("shape.json:2"));
}

#[test]
fn parameters_feed_the_prompt_and_the_rules() {
    let contract = contract(
        "outvet: 1
instructions: Quote for {{ params.customer }}.
params: {customer: {type: string}, seats: {type: integer, minimum: 1, default: 1}}
let: {floor: params.seats * 1500}
schema: {type: integer}
rules: [{id: floor, assert: self >= floor, hint: 'At least {{ grouped(floor) }}.'}]",
    );
    let bound = contract.with_params(json!({"customer": "{{ floor }}", "seats": "2", "other": 1})).unwrap();
    assert!(bound.prompt().unwrap().starts_with("Quote for {{ floor }}.\n"));
    assert!(bound.prompt().unwrap().ends_with("- At least 3,000."));
    assert_eq!((bound.check("3000").valid, bound.check("2999").valid), (true, false));

    assert_eq!(contract.check("3000").errors[0].kind, "params");
    assert_eq!(contract.start("hello").err().unwrap().kind(), ErrorKind::Params);
    for (params, cause) in [
        (json!({}), "`customer` is missing"),
        (json!({"customer": "A", "Seats": 2}), "did you mean `seats`"),
        (json!({"customer": "A", "seats": 0}), "`seats` is not valid"),
    ] {
        assert!(contract.with_params(params).unwrap_err().to_string().contains(cause), "{cause}");
    }
}

#[test]
fn examples_pass_or_say_why_not() {
    assert!(findings().test_examples().iter().all(|result| result.passed));
    let results = contract(
        "{outvet: 1, schema: {type: integer}, examples: [{reply: '1', valid: false}, {reply: '1.5', valid: false, errors: [enum]}, {reply: x, valid: true}]}",
    )
    .test_examples();
    assert!(results.iter().all(|result| !result.passed));
    assert_eq!(results[1].failure.as_deref(), Some("expected enum, and found: int_from_float"));
}
