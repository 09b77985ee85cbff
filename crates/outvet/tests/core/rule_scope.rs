//! A rule's `when` and `let`.

use outvet::{Contract, Profile};

use crate::{contract, errors};

fn source(rule: &str) -> String {
    format!(
        "outvet: 1
params: {{most: {{type: integer, default: 10}}}}
let: {{twice: params.most * 2}}
schema:
  type: array
  items:
    type: object
    properties: {{kind: {{enum: [a, b]}}, n: {{type: integer}}, m: {{type: integer}}, xs: {{type: array}}}}
    required: [kind]
rules:
  - id: r
    at: $[*]
    {}",
        rule.replace('\n', "\n    ")
    )
}

fn found(rule: &str, reply: &str) -> Vec<String> {
    errors(&contract(&source(rule)).check(reply))
}

#[test]
fn a_rule_applies_only_where_its_condition_holds() {
    let rule = "when: self.kind == 'a'\nassert: self.n > 0";
    assert_eq!(found(rule, r#"[{"kind": "b"}, {"kind": "a", "n": 0}, {"kind": "a", "n": 1}]"#), ["$[1] r"]);
}

#[test]
fn a_condition_that_cannot_be_evaluated_is_no_pass() {
    for rule in ["when: self.n > 0", "when: self.n > 0\nlevel: warning", "let: {big: self.n > 0}\nwhen: big"] {
        assert_eq!(found(&format!("{rule}\nassert: true"), r#"[{"kind": "a"}]"#), ["$[0] rule_error"], "{rule}");
    }
    assert_eq!(found("when: self.xs[0]\nassert: true", r#"[{"kind": "a", "xs": [0]}]"#), ["$[0] rule_error"]);
}

#[test]
fn names_are_computed_anew_at_each_match_and_only_if_they_are_read() {
    let rule = "let: {total: self.n + self.m, half: total / 2}\nwhen: has(self.n)\nassert: half < 3
message: '{{ total }} and {{ half }}'\nsuggest: 'Below {{ total - half }}'";
    let reply = r#"[{"kind": "a", "n": 1, "m": 1}, {"kind": "a"}, {"kind": "a", "n": 4, "m": 4}, {"kind": "a", "n": 0, "m": 0}]"#;
    let report = contract(&source(rule)).check(reply);
    assert_eq!(errors(&report), ["$[2] r"]);
    assert_eq!((&*report.errors[0].message, &*report.errors[0].suggestions[0]), ("8 and 4", "Below 4"));
}

#[test]
fn each_rule_has_its_own_names() {
    let two =
        source("let: {x: self.n}\nassert: x == 1") + "\n  - {id: s, at: '$[*]', let: {x: self.m}, assert: x == 2}";
    assert!(contract(&two).check(r#"[{"kind": "a", "n": 1, "m": 2}]"#).valid);
}

#[test]
fn a_name_keeps_its_meaning_inside_a_macro() {
    let rule = "let: {top: 'max(self.xs.map(x, x * 2))'}\nassert: self.xs.all(y, top == 6 && [y].all(top, top == y))";
    assert_eq!(found(rule, r#"[{"kind": "a", "xs": [1, 3]}, {"kind": "a", "xs": [2]}]"#), ["$[1] r"]);
}

#[test]
fn a_value_that_failed_the_schema_is_not_judged_through_a_name_or_a_condition() {
    let reply = r#"[{"kind": "a", "n": 0.5}]"#;
    for rule in ["let: {x: self.n}\nassert: x > 1", "when: self.n < 1\nassert: false"] {
        assert_eq!(found(rule, reply), ["$[0].n int_from_float"], "{rule}");
    }
    // The message reads the failed value at the first match, and the assertion may not at the second.
    let rule = "let: {all: 'sum(root.map(x, x.n))'}\nassert: key > 0 && all > 9\nmessage: '{{ all }}'";
    let reply = r#"[{"kind": "a", "n": 1}, {"kind": "a", "n": 1}, {"kind": "a", "n": 0.5}]"#;
    assert_eq!(found(rule, reply), ["$[2].n int_from_float", "$[0] r"]);
}

#[test]
fn a_value_of_another_shape_does_not_get_past_a_name_or_a_condition() {
    for rule in ["let: {n: size(self.tags)}, assert: n < 2", "when: size(self.tags) > 1, assert: false"] {
        let schema = "{type: object, properties: {tags: {items: {type: string}}}}";
        let contract = contract(&format!("{{outvet: 1, schema: {schema}, rules: [{{id: r, {rule}}}]}}"));
        assert_eq!(errors(&contract.check(r#"{"tags": {"a": [1, 2]}}"#)), ["$.tags list_type"], "{rule}");
    }
}

#[test]
fn a_stream_is_given_up_only_for_a_rule_that_needs_no_more_of_it() {
    let is_hopeless = |rule: &str| {
        let contract = contract(&source(rule)).for_provider(&Profile::named("llama-cpp").unwrap()).unwrap();
        let mut watcher = contract.start("Go").unwrap().watcher();
        watcher.push(r#"[{"kind": "a", "n": 1}, {"kind": "b", "#);
        watcher.flush();
        watcher.is_hopeless()
    };
    assert!(is_hopeless("let: {x: self.n}\nwhen: self.kind == 'a'\nassert: x > 1"));
    assert!(!is_hopeless("when: self.kind == 'b'\nassert: has(self.n)"));
    assert!(!is_hopeless("when: size(root) < 3\nassert: self.kind == 'b'"));
    assert!(!is_hopeless("let: {count: size(root)}\nassert: count > 2"));
}

#[test]
fn a_hint_may_use_the_names_that_need_no_reply() {
    let rule = "let: {cap: twice + 1}\nassert: self.n <= cap\nhint: At most {{ cap }}.";
    assert!(contract(&source(rule)).prompt().unwrap().ends_with("- At most 21."));
}

#[test]
fn mistakes_are_refused_with_their_line() {
    let many: Vec<String> = (0..17).map(|i| format!("x{i}: 1")).collect();
    let many = format!("let: {{{}}}", many.join(", "));
    let sum = " + 1".repeat(60);
    let deep = format!("let: {{x: 1{sum}, y: x{sum}}}");
    let table = [
        ("when: self.n", "where true or false is needed"),
        ("when: self.kind == 'c'", "enum member"),
        ("when: self.n >", "ends too soon"),
        ("let: [x]", "an object of names"),
        ("let: {x: y, y: 1}", "`y`"),
        ("let: {x: x + 1}", "`x`"),
        ("let: {self: 1}", "cannot be a name"),
        ("let: {twice: 1}", "already a name"),
        ("let: {x: self.n}\nwhen: x == 'a'", "is compared with"),
        ("let: {x: self.n}\nhint: '{{ x }}'", "no reply yet"),
        (&deep, "nested too deeply"),
        (&many, "at most 16 names"),
    ];
    for (rule, words) in table {
        let text = source(&format!("assert: true\n{rule}"));
        let error = text.parse::<Contract>().err().unwrap_or_else(|| panic!("{rule} loads"));
        assert!(error.to_string().contains(words), "{rule}: {error}");
        assert_eq!(
            error.problems().iter().map(|problem| problem.line).collect::<Vec<_>>(),
            [Some(text.lines().count())]
        );
    }
}
