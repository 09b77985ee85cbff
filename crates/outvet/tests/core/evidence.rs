//! Which values need evidence, where it comes from, and what the report says of it.

use outvet::{Attachment, Contract, Conversation, ErrorKind, Message, Profile, Report, Role, Sources, ToolCall};

use crate::{contract, errors, json, repository};

pub fn with_input(contract: &Contract, text: &str) -> Contract {
    contract.with_sources(Sources::new().with("input", text).unwrap())
}

fn check(written: &str, source: &str, reply: &str) -> Report {
    with_input(&contract(written), source).check(reply)
}

fn of(schema: &str, evidence: &str) -> String {
    format!("outvet: 1\nschema: {schema}\nevidence: {evidence}")
}

fn receipt() -> Contract {
    Contract::load(repository("examples/receipts/receipt.yaml")).unwrap()
}

fn spans(report: &Report) -> Vec<(&str, usize, &str)> {
    report.evidence.iter().map(|evidence| (evidence.path.as_str(), evidence.start, evidence.text.as_str())).collect()
}

const CAFE: &str = "Café Étoile\n25/03/2026\nTotal 12.60\nCash 20.00";
const RIGHT: &str = r#"{"company": "CAFÉ ÉTOILE", "date": "2026-03-25", "total": 12.6}"#;
const WRONG: &str = r#"{"company": "Café Étoile", "date": "2026-03-25", "total": 12.8}"#;

#[test]
fn the_report_says_where_each_value_stands() {
    let report = with_input(&receipt(), CAFE).check(RIGHT);
    assert_eq!(
        spans(&report),
        [("$.company", 0, "Café Étoile"), ("$.date", 12, "25/03/2026"), ("$.total", 29, "12.60")]
    );
    assert_eq!(
        json(&serde_json::to_string(&report).unwrap())["evidence"].as_array().unwrap()[0],
        json(r#"{"path": "$.company", "source": "input", "start": 0, "end": 11, "text": "Café Étoile"}"#)
    );
    assert!(!serde_json::to_string(&contract("type: string").check("\"a\"")).unwrap().contains("evidence"));
}

#[test]
fn a_miss_shows_what_the_source_says_and_how_to_give_nothing() {
    let report = with_input(&receipt(), CAFE).check(r#"{"company": "Café Étoile", "date": "2025-03-25", "total": 20}"#);
    assert_eq!(errors(&report), ["$.date no_evidence", "$.total no_evidence"]);
    assert_eq!(
        report.errors[0].suggestions,
        ["Take it from the text, where the nearest is: \"2026-03-25\".", "If it is not given there, write null."]
    );
    assert_eq!(report.errors[1].suggestions, ["Take it from the text, where the nearest is: 12.6."]);
    let optional = of("{type: object, properties: {n: {type: number}}}", "[{at: $.n}]");
    assert!(check(&optional, "none", r#"{"n": 7}"#).feedback.unwrap().contains("leave the field out"));
    for (language, words) in [("ja", "7 は本文に書かれていません"), ("ko", "7 값은 본문에 적혀 있지 않습니다")]
    {
        assert!(
            check(&format!("{optional}\nlanguage: {language}"), "5", r#"{"n": 7}"#).feedback.unwrap().contains(words)
        );
    }
}

#[test]
fn a_container_covers_its_strings_and_numbers_but_not_its_enums() {
    let schema =
        "{type: object, properties: {kind: {enum: [sale]}, paid: {type: boolean}, note: {type: [string, 'null']}}}";
    let whole = of(schema, "[{at: $}]");
    assert!(check(&whole, "tea 4", r#"{"kind": "sale", "paid": true, "note": null, "more": ["tea", {"n": 4}]}"#).valid);
    let report = check(&whole, "tea 4", r#"{"note": "", "more": ["coffee", {"n": 5}]}"#);
    assert_eq!(errors(&report), ["$.note no_evidence", "$.more[0] no_evidence", "$.more[1].n no_evidence"]);
    assert_eq!(errors(&check(&of(schema, "[{at: $.kind}]"), "tea", r#"{"kind": "sale"}"#)), ["$.kind no_evidence"]);
}

#[test]
fn a_missing_type_lets_nothing_past() {
    let by_path = of("{properties: {total: {minimum: 0}}}", "[{at: $.total}]");
    let by_mark = "properties: {total: {minimum: 0, x-evidence: true}}";
    for written in [by_path.as_str(), by_mark] {
        assert!(check(written, "9.00", r#"{"total": 9}"#).valid);
        for reply in [r#"{"total": true}"#, r#"{"total": "8"}"#, r#"{"total": [8]}"#, r#"[{"total": 8}]"#] {
            assert!(!check(written, "9.00", reply).valid, "{written}: {reply}");
        }
    }
}

#[test]
fn the_branch_that_a_value_fits_decides_its_kind_and_its_marks() {
    let union = "
        type: array
        items:
          oneOf:
            - {type: object, properties: {tag: {const: a}, v: {type: string, format: date, x-evidence: true}}}
            - {type: object, properties: {tag: {const: b}, v: {type: string}}}
            - {type: object, properties: {tag: {const: c}, v: {anyOf: [{type: string, x-evidence: true}, {const: unknown}]}}}";
    let reply = r#"[{"tag": "a", "v": "2026-03-25"}, {"tag": "b", "v": "free"}, {"tag": "c", "v": "unknown"},
        {"tag": "a", "v": "2026-03-26"}, {"tag": "c", "v": "2026-03-25"}]"#;
    assert_eq!(errors(&check(union, CAFE, reply)), ["$[3].v no_evidence", "$[4].v no_evidence"]);
    let conditional = "{type: object, if: {required: [sure]}, then: {properties: {n: {x-evidence: true}}}}";
    assert!(check(conditional, CAFE, r#"{"n": 7}"#).valid);
    assert!(!check(conditional, CAFE, r#"{"n": 7, "sure": true}"#).valid);
    let overlapping = "anyOf: [{type: object}, {type: object, properties: {n: {x-evidence: true}}}]";
    assert!(!check(overlapping, CAFE, r#"{"n": 7}"#).valid);
}

#[test]
fn marks_follow_references_and_recursion() {
    let tree = "
        $schema: 'http://json-schema.org/draft-07/schema#'
        definitions: {name: {type: string}, unused: {x-evidence: {in: other}}}
        type: object
        properties:
          name: {$ref: '#/definitions/name', x-evidence: true}
          at: {type: string, x-reads-as: time, x-evidence: true}
          children: {type: array, items: {$ref: '#'}}";
    let reply = r#"{"name": "Ann", "at": "16:15", "children": [{"children": [{"name": "Bo"}, {"name": "Cy"}]}]}"#;
    assert_eq!(errors(&check(tree, "Ann and Bo, 4:15 pm", reply)), ["$.children[0].children[1].name no_evidence"]);
}

#[test]
fn a_name_stands_where_its_alias_does() {
    let written = "
        outvet: 1
        vocabularies: {cities: {entries: [{name: New York, aliases: [NYC]}, {name: Boston}]}}
        schema: {type: array, items: {type: string, x-vocabulary: cities}}
        evidence: [{at: $}]";
    let report = check(written, "Fly to NYC.", r#"["New York", "Boston"]"#);
    assert_eq!((errors(&report), spans(&report)), (vec!["$[1] no_evidence".to_owned()], vec![("$[0]", 7, "NYC")]));
}

#[test]
fn schema_errors_and_misses_come_in_one_round_and_warnings_pass() {
    let report = with_input(&receipt(), CAFE).check(r#"{"company": "Zed", "date": "25/03", "total": 12.6}"#);
    assert_eq!(errors(&report), ["$.date format", "$.company no_evidence"]);
    let report = check(&of("{type: array}", "[{at: $, level: warning}]"), "tea", r#"["tea", "coffee"]"#);
    assert!(report.valid);
    assert_eq!((report.warnings[0].kind, report.evidence.len()), ("no_evidence", 1));
}

#[test]
fn today_comes_from_the_contract_or_a_parameter() {
    let day = |today: &str| of("{type: string, format: date}", &format!("[{{at: $, today: {today}}}]"));
    assert!(check(&day("2026-03-01"), "See you tomorrow.", "\"2026-03-02\"").valid);
    let open = with_input(&contract(&format!("{}\nparams: {{day: {{type: string}}}}", day("params.day"))), "tomorrow");
    let on = |day: &str| open.with_params(serde_json::json!({"day": day})).unwrap();
    assert!(on("2026-03-01").check("\"2026-03-02\"").valid);
    assert!(!on("2026-03-02").check("\"2026-03-02\"").valid);
    assert_eq!(errors(&on("soon").check("\"2026-03-02\"")), ["$ params"]);
    assert_eq!(on("soon").start("Hello").err().unwrap().kind(), ErrorKind::Params);
}

#[test]
fn a_repeated_value_is_placed_beside_its_siblings() {
    let items = of("{type: array}", "[{at: $}]");
    let source = "Tea 2\nCoffee 2\nTea 3\nTea 2";
    let reply = r#"[{"n": 2, "of": "Coffee"}, {"of": "Tea", "n": 3}, {"of": "Tea", "n": 2}, {"of": "Tea", "n": 2}]"#;
    let starts: Vec<usize> = check(&items, source, reply).evidence.iter().map(|evidence| evidence.start).collect();
    assert_eq!(starts, [13, 6, 15, 19, 21, 25, 0, 4]);
    let many = check(&items, &"Tea 2\n".repeat(3000), &format!("[{}]", [r#"{"of": "Tea", "n": 2}"#; 3000].join(",")));
    assert!(many.evidence.iter().step_by(2).map(|evidence| evidence.start).eq((0..3000).map(|line| 6 * line)));
}

#[test]
fn mistakes_in_the_contract_are_found_at_load() {
    let schema = "{type: object, properties: {total: {type: number}, paid: {type: boolean}}}";
    for (written, words) in [
        (of(schema, "[{at: $.vendor}]"), "line 3: unknown field `vendor`"),
        (of(schema, "[{at: $.paid}]"), "only text and numbers"),
        (of(schema, "[{near: total}]"), "has no `at`"),
        (of(schema, "[{at: $.total, near: ['']}]"), "`near` must be"),
        (of(schema, "[{at: $.total, in: []}]"), "`in` must be"),
        (of(schema, "[{at: $.total, dates: dym}]"), "unknown `dates` value"),
        (of(schema, "[{at: $.total, today: params.day}]"), "unknown parameter"),
        ("type: number\nx-evidence: {at: $}".to_owned(), "line 2: unknown key `at`"),
        ("x-evidence: yes please".to_owned(), "must be true, or an object"),
        ("{type: boolean, x-evidence: true}".to_owned(), "on a boolean"),
        ("{type: array, contains: {x-evidence: true}}".to_owned(), "cannot be used under"),
        ("{type: string, contentSchema: {x-evidence: true}}".to_owned(), "never be checked"),
        ("{type: number, evidence: [{at: $}]}".to_owned(), "never be checked"),
        ("outvet: 1\nschema: {type: number, x-evidense: true}".to_owned(), "did you mean `x-evidence`"),
    ] {
        let error = written.parse::<Contract>().unwrap_err().to_string();
        assert!(error.contains(words), "{written}\n{error}");
    }
}

#[test]
fn a_missing_or_misspelt_source_is_never_a_pass() {
    assert_eq!(errors(&receipt().check(RIGHT)), ["$ sources"]);
    let named = contract(&of("{type: [string, 'null']}", "[{at: $, in: [order, user]}]"));
    assert_eq!(errors(&named.check("null")), ["$ sources"]);
    let error = named.start("Hello").err().unwrap();
    assert!(error.kind() == ErrorKind::Usage && error.to_string().contains("`order`, which is missing"), "{error}");
    let misspelt = receipt().with_sources(Sources::new().with("inptu", CAFE).unwrap());
    assert!(misspelt.start(CAFE).err().unwrap().to_string().contains("unknown source `inptu`"));
    let given = named.with_sources(Sources::new().with("order", "A-17").unwrap());
    for (reply, source) in [("\"A-17\"", "order"), ("\"hello\"", "user")] {
        assert_eq!(given.run_with("Hello", |_| Ok::<_, String>(reply)).unwrap().evidence[0].source, source);
    }
}

#[test]
fn only_the_callers_own_words_are_a_runs_source() {
    let mut call = Message::assistant("from the model");
    call.tool_calls.push(ToolCall::new("1", "look", "{}"));
    let attached = Attachment::from_bytes("text/plain", b"from the file");
    let turns = vec![
        Message::new(Role::System, "from the system"),
        Message::user("from the user")
            .with_attachment(attached)
            .with_attachment(Attachment::from_bytes("image/png", b"x")),
        call,
        Message::tool("1", "from the tool"),
    ];
    let reply = r#"["from the system", "from the user", "from the file", "from the model", "from the tool"]"#;
    for (source, found) in [("input", &["$[1]", "$[2]"][..]), ("tool", &["$[4]"])] {
        let listing = contract(&of("{type: array}", &format!("[{{at: $, in: {source}}}]")));
        let result = listing.run_with(turns.clone(), |_| Ok::<_, String>(reply)).unwrap();
        assert!(!result.ok && result.evidence.is_empty());
        for attempt in &result.attempts {
            assert!(attempt.report.evidence.iter().map(|evidence| &evidence.path).eq(found));
        }
        assert_eq!(result.warnings.len(), usize::from(source == "input"), "{:?}", result.warnings);
    }
}

#[test]
fn feedback_in_a_continued_conversation_is_no_source() {
    let number = contract(&of("{type: number}", "[{at: $}]")).with_attempts(4);
    let mut replies = ["777", "777", "777", "12"].into_iter();
    let first = number.run_with("It costs 12.", |_| replies.next().ok_or("no more")).unwrap();
    assert!(first.ok && first.conversation.messages[4].content.contains("777"));
    let saved: Conversation = serde_json::from_str(&serde_json::to_string(&first.conversation).unwrap()).unwrap();
    assert!(!number.run_with(saved.then("And again?"), |_| Ok::<_, String>("777")).unwrap().ok);
}

#[test]
fn a_part_that_is_asked_for_again_is_checked_in_the_whole() {
    let mut run = receipt().for_provider(&Profile::named("local").unwrap()).unwrap().start(CAFE).unwrap();
    let mut watcher = run.watcher();
    watcher.push(r#"{"company": "Café Ét"#);
    watcher.flush();
    assert!(!watcher.is_hopeless());
    run.handle_reply(WRONG);
    let parts = run.request().unwrap().schema.clone().unwrap();
    assert_eq!(
        (parts["required"].to_string(), &parts["properties"]["total"]["enum"]),
        ("[\"total\"]".into(), &json("[12.6]"))
    );
    run.handle_reply(r#"{"total": 12.6}"#);
    let result = run.finish();
    assert_eq!((result.ok, result.evidence.len()), (true, 3));
}

#[test]
fn the_examples_pass_their_own_cases() {
    for file in ["examples/receipts/receipt.yaml", "examples/findings/findings-quoted.yaml"] {
        for result in Contract::load(repository(file)).unwrap().test_examples() {
            assert_eq!(result.failure, None, "{}", result.name);
        }
    }
}
