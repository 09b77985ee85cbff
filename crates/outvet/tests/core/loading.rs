use outvet::{Contract, ErrorKind};
use serde_json::json;

use crate::{contract, errors, findings, repository};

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

#[test]
fn an_example_does_not_take_a_rule_that_crashed_for_one_that_failed() {
    let results = contract(
        "outvet: 1
schema: {type: object, properties: {n: {type: integer}}}
rules: [{id: pos, assert: self.n > 0}]
examples:
  - {reply: {}, valid: false, errors: [pos]}
  - {reply: {}, valid: false}
  - {reply: {}, valid: false, errors: [rule_error]}
  - {reply: {}, valid: false, errors: [pos, rule_error]}
  - {reply: {n: 0}, valid: false, errors: [pos]}",
    )
    .test_examples();
    assert_eq!(results.iter().map(|result| result.passed).collect::<Vec<_>>(), [false, false, true, true, true]);
    assert_eq!(results[0].failure.as_deref(), Some("expected pos, and found: rule_error in pos"));
}

#[test]
fn a_rule_that_would_never_run_is_refused_at_its_line() {
    for (text, line) in [
        ("type: object\nrules:\n  - {id: r, assert: self.n > 0}", 2),
        ("type: object\nrules: [self.n > 0]", 2),
        ("type: object\nRules: {r: {assert: self.n > 0}}", 2),
        ("type: object\nprose: [{id: p, text: $.a, amounts: $.b, names: v}]", 2),
        ("outvet: 1\nschema:\n  type: object\n  rules:\n    - {id: r, assert: self.n > 0}", 4),
        ("outvet: 1\nschema:\n  items:\n    rules:\n      - {id: r, assert: self.n > 0}", 4),
        ("properties:\n  n:\n    assert: self > 0", 3),
    ] {
        let error = text.parse::<Contract>().expect_err(text);
        let [problem] = error.problems() else { panic!("{error}") };
        assert!(problem.line == Some(line) && problem.message.contains("never be checked"), "{error}");
    }
    for text in [
        "{type: object, properties: {rules: {type: array}, assert: {type: string}}, default: {assert: x}}",
        "{outvet: 1, schema: {enum: [{assert: x}], examples: [{assert: x}], x-rules: [{assert: x}]}}",
    ] {
        assert!(contract(text).warnings().is_empty(), "{text}");
    }
    assert!(contract("{type: object, repairs: off}").warnings()[0].message.contains("no effect"));
}

#[test]
fn a_reply_of_another_shape_does_not_get_past_a_vocabulary() {
    let with_schema =
        |schema: &str| contract(&format!("{{outvet: 1, vocabularies: {{v: {{entries: [A]}}}}, schema: {schema}}}"));
    let object = "properties: {c: {x-vocabulary: v}}";
    let table: [(String, &[&str], &[&str]); 7] = [
        (format!("{{{object}}}"), &[r#"{"c": "A"}"#, "{}"], &[r#"[{"c": "z"}]"#, r#""z""#, "null"]),
        ("{items: {x-vocabulary: v}}".into(), &[r#"["A"]"#], &[r#"{"value": ["z"]}"#]),
        ("{properties: {a: {x-keys: v}}}".into(), &[r#"{"a": {"A": 1}}"#], &[r#"[{"a": {"z": 1}}]"#]),
        (format!("{{type: array, items: {{{object}}}}}"), &[r#"[{"c": "A"}, null]"#], &[r#"[[{"c": "z"}]]"#]),
        (format!("{{anyOf: [{{{object}}}, {{type: number}}]}}"), &["1"], &[r#"[{"c": "z"}]"#]),
        (format!("{{type: [object, number], allOf: [{{{object}}}]}}"), &["1"], &[r#"{"c": "z"}"#]),
        (
            format!("{{items: {{$ref: '#/$defs/o'}}, $defs: {{o: {{{object}}}}}}}"),
            &[r#"[{"c": "A"}]"#],
            &[r#"{"c": "z"}"#, r#"[[{"c": "z"}]]"#],
        ),
    ];
    for (schema, valid, invalid) in table {
        let contract = with_schema(&schema);
        assert!(valid.iter().all(|reply| contract.check(reply).valid), "{schema}");
        assert!(invalid.iter().all(|reply| !contract.check(reply).valid), "{schema}");
    }
    assert!(!with_schema("{not: {properties: {c: {$ref: '#/$defs/n'}}}, $defs: {n: {const: 1}}}").check("[]").valid);
    assert!(with_schema("{properties: {n: {type: number}}}").check("[]").valid);
}

#[test]
fn a_reply_of_another_shape_does_not_get_past_a_rule() {
    let table: [(_, _, &[_], &[_]); 5] = [
        (
            "{properties: {n: {type: number}}}",
            "$.n",
            &["{}"],
            &[(r#"[{"n": -1}]"#, "$ dict_type"), ("1", "$ dict_type")],
        ),
        ("{items: {type: object}}", "$[*].n", &[r#"[{"n": 1}]"#], &[(r#"{"all": [{"n": -1}]}"#, "$ list_type")]),
        ("{type: object}", "$.a[0]", &[r#"{"a": null}"#], &[(r#"{"a": {"0": -1}}"#, "$.a list_type")]),
        ("{anyOf: [{properties: {n: true}}, {const: none}]}", "$.n", &[r#""none""#], &[("[-1]", "$ dict_type")]),
        ("{type: [object, array]}", "$.n", &["[-1]"], &[]),
    ];
    for (schema, at, valid, invalid) in table {
        let written =
            contract(&format!("{{outvet: 1, schema: {schema}, rules: [{{id: r, at: '{at}', assert: self > 0}}]}}"));
        let function = contract(schema).with_rule("r", at, |_: &f64| Ok(())).unwrap();
        for contract in [written, function] {
            assert!(valid.iter().all(|reply| contract.check(reply).valid), "{schema}");
            for (reply, error) in invalid {
                assert_eq!(errors(&contract.check(reply)), [*error], "{schema}");
            }
        }
    }
}

#[test]
fn a_reply_of_another_shape_does_not_get_past_an_assertion() {
    let contract = contract(
        "outvet: 1
schema: {properties: {tags: {items: {type: string}}, other: {items: true}, next: {$ref: '#'}}}
rules: [{id: r, assert: \"!('bad' in self.tags) && !has(self.next)\"}]",
    );
    assert_eq!(errors(&contract.check(r#"{"tags": {"0": "bad"}}"#)), ["$.tags list_type"]);
    assert!(contract.check(r#"{"tags": ["good"], "other": 1}"#).valid);
}

#[test]
fn a_contract_that_accepts_anything_has_a_warning() {
    let is_warned = |text| contract(text).warnings().iter().any(|warning| warning.message.contains("accept anything"));
    for text in [
        "invoice:\n  total: number",
        r#"{"title": "Typo", "format": "pdf"}"#,
        "{$defs: {a: {type: string}}}",
        "{outvet: 1, schema: {total: number}}",
    ] {
        assert!(is_warned(text), "{text}");
    }
    for text in [
        "true",
        "required: [a]",
        "not: {const: 1}",
        "{$ref: '#/$defs/a', $defs: {a: {minimum: 1}}}",
        "{outvet: 1, schema: {}, rules: [{id: r, assert: self != 1}]}",
    ] {
        assert!(!is_warned(text), "{text}");
    }
}

#[test]
fn what_pasting_leaves_in_a_contract_is_named() {
    for (text, cause) in [
        ("```yaml\ntype: object\n```", "line 1: this line is a Markdown code fence"),
        ("// Exported\n{\"type\": \"object\"}", "line 1: neither JSON nor YAML has comments"),
        ("outvet:\u{a0}1\nschema: true", "line 1: this line has a no-break"),
    ] {
        let error = text.parse::<Contract>().unwrap_err().to_string();
        assert!(error.starts_with(cause), "{error}");
    }
}

/// Each character in `«»` is left out in turn, and the error has to stand in its place.
#[test]
fn lost_punctuation_is_marked_where_it_is_missing() {
    let marked = r#"outvet«:»« »1
params«:»
  paid: {type: number«}»

# The reply's shape.
schema«:»  # an object
  type«:»« »object
  properties«:»

    理由«:»« »{enum: [late, other«]»«}»
    amount: {type: integer«,»
      minimum: 1«}»  # whole dollars
  required: [理由, amount«]»
  additionalProperties«:» false
rules«:»
  -« »id«:» at_most_paid
    assert«:» self.amount <= params.paid
    message: "{{ self.amount }} is too much.«"»
  -« »id: positive
    assert: self.amount > 0
    suggest: ["Refund more."«]»
"#;
    let clean = |text: &str| text.replace(['«', '»'], "");
    assert!(clean(marked).parse::<Contract>().is_ok());
    let mut misplaced = Vec::new();
    for (ending, (start, _)) in
        ["\n", "\r\n"].into_iter().flat_map(|end| marked.match_indices('«').map(move |at| (end, at)))
    {
        let before = clean(&marked[..start]);
        let after = clean(marked[start..].split_once('»').unwrap().1);
        let error = format!("{before}{after}").replace('\n', ending).parse::<Contract>().unwrap_err();
        let problem = &error.problems()[0];
        let line = before.split('\n').count();
        let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
        // Where the parser stops on the line itself, its own column will do.
        let is_exact = problem.column == Some(column) || !problem.message.contains("missing");
        if problem.line != Some(line) || !is_exact {
            misplaced.push(format!("{line}:{column} came as {:?}:{:?} {error}", problem.line, problem.column));
        }
    }
    assert!(misplaced.is_empty(), "{misplaced:#?}");
}

#[test]
fn lost_punctuation_is_named_and_other_mistakes_are_not_blamed_on_it() {
    for (text, line, cause) in [
        ("type: object\nproperties\n  a: {}\n", 2, "a colon is missing after `properties`"),
        ("type: object\nproperties：\n  a: {}\n", 2, "the colon after `properties` is a full-width one"),
        ("type:object\nrequired: [a]", 1, "a space is missing after `type:`"),
        ("anyOf:\n  -type: string\n    minLength: 1", 2, "a space is missing after `-`"),
        ("items: {items: {type: string\ntype: array", 1, "`}}` is missing here"),
        ("items\n  type: string\na: 1\nb: 2\nnot: {type: string\n", 1, "a colon is missing after `items`"),
        ("properties:\n    a: {}\n  b: {}\n", 3, "did not find expected key"),
        ("type: string\ndescription: one: two\n", 2, "mapping values are not allowed"),
        ("description: \"one\n  two \\q\"\ntype: string", 1, "unknown escape"),
    ] {
        let error = text.parse::<Contract>().unwrap_err();
        assert!(error.problems()[0].line == Some(line) && error.to_string().contains(cause), "{text}: {error}");
    }
}
