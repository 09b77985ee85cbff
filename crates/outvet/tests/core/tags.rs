//! Feedback on the tag of a union.

use outvet::Contract;
use serde_json::{Value, json};

use crate::errors;

fn member(tag: &str) -> Value {
    json!({"type": "object", "properties": {"kind": {"const": tag}}, "required": ["kind"]})
}

fn advice(schema: Value, reply: &str, path: &str) -> Vec<String> {
    let mut report = Contract::from_value(schema).unwrap().check(reply);
    assert_eq!(errors(&report), [format!("{path} missing")]);
    report.errors.remove(0).suggestions
}

#[test]
fn advice_for_a_missing_tag_lists_every_tag() {
    let flat = json!({"oneOf": [member("cat"), member("dog"), member("eel")]});
    let nested = json!({"anyOf": [{"anyOf": [member("cat"), member("dog")]}, member("eel"), {"type": "null"}]});
    for schema in [flat, nested] {
        assert_eq!(advice(schema, "{}", "$.kind"), [r#"Add "kind" with one of "cat", "dog", "eel"."#]);
    }
}

#[test]
fn advice_leaves_out_the_members_that_another_tag_rules_out() {
    let versioned = |tag: &str, version: u32| {
        let properties = json!({"kind": {"const": tag}, "version": {"const": version}});
        json!({"type": "object", "properties": properties, "required": ["kind", "version"]})
    };
    let schema = json!({"oneOf": [versioned("cat", 1), versioned("dog", 2)]});
    assert_eq!(advice(schema, r#"{"kind": "dog"}"#, "$.version"), [r#"Add "version" with 2."#]);
}

#[test]
fn advice_lists_every_tag_when_it_is_required_beside_the_union() {
    let branch = |tag: &str| json!({"type": "object", "properties": {"kind": {"const": tag}}});
    let schema = json!({"anyOf": [branch("cat"), branch("dog")], "required": ["kind"]});
    assert_eq!(advice(schema, "{}", "$.kind"), [r#"Add "kind" with one of "cat", "dog"."#]);
}
