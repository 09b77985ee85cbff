use crate::{contract, errors, findings};

#[test]
fn every_keyword_says_how_to_put_it_right() {
    let table = [
        (
            "{type: number, minimum: 0, maximum: 1}",
            "92",
            "less_than_equal",
            "Use a number from 0 to 1. | If you meant 92%, write 0.92.",
        ),
        ("{type: number, maximum: 1}", r#""92%""#, "float_type", "write 0.92"),
        ("{exclusiveMinimum: 0}", "0", "greater_than", "a number that is above 0"),
        ("{minimum: 2}", "1", "greater_than_equal", "at least 2"),
        ("{exclusiveMaximum: 2}", "2", "less_than", "below 2"),
        ("{multipleOf: 0.1}", "0.75", "multiple_of", "Use 0.7 or 0.8."),
        ("{multipleOf: 5, minimum: 1}", "2", "multiple_of", "Use 5."),
        ("{type: integer}", "1.5", "int_from_float", "a whole number"),
        ("{enum: [high, low]}", r#""hihg""#, "enum", r#"Use one of "high", "low". | If you meant "high""#),
        ("{const: 3}", "4", "literal_error", "Use 3."),
        ("{anyOf: [{const: a}, {const: b}, {type: 'null'}]}", r#""c""#, "enum", r#"one of "a", "b" or null"#),
        ("{minLength: 3}", r#""日本""#, "string_too_short", "by 1 or more"),
        ("{maxLength: 1}", r#""abc""#, "string_too_long", "by 2 or more"),
        ("{pattern: '^a'}", r#""b""#, "string_pattern_mismatch", "^a"),
        ("{format: date}", r#""soon""#, "format", "2031-04-17"),
        ("{minItems: 2}", "[]", "too_short", "Add 2"),
        ("{maxItems: 1}", "[1, 2]", "too_long", "Remove or merge 1"),
        ("{prefixItems: [true], items: false}", "[1, 2]", "too_long", "Remove it"),
        ("{prefixItems: [true], unevaluatedItems: false}", "[1, 2]", "too_long", "Remove it"),
        ("{uniqueItems: true}", "[1, 1.0]", "unique_items", "Remove it"),
        ("{contains: {type: string}}", "[1]", "contains", "Add 1"),
        ("{contains: {type: integer}, maxContains: 1}", "[1, 2]", "contains", "Remove 1"),
        ("{minProperties: 1}", "{}", "too_short", "Add 1"),
        ("{maxProperties: 0}", r#"{"a": 1}"#, "too_long", "Remove 1"),
        (
            "{properties: {title: {type: string}}, required: [title]}",
            r#"{"titel": ""}"#,
            "missing",
            r#"Rename "titel" to "title"."#,
        ),
        (
            "{properties: {title: true}, additionalProperties: false}",
            r#"{"Title": 1}"#,
            "extra_forbidden",
            r#"Rename "Title" to "title"."#,
        ),
        (
            "{allOf: [{properties: {a: true}}], unevaluatedProperties: false}",
            r#"{"b": 1}"#,
            "extra_forbidden",
            "one of: a",
        ),
        ("{properties: {a: {type: [string, 'null']}}, required: [a]}", "{}", "missing", r#"write "a": null"#),
        ("{properties: {a: {type: string}}}", r#"{"a": null}"#, "string_type", "leave the field out"),
        ("{dependentRequired: {a: [b]}}", r#"{"a": 1}"#, "missing", r#"Or remove "a""#),
        ("{propertyNames: {maxLength: 1}}", r#"{"ab": 1}"#, "property_name", "Shorten it by 1"),
        ("{not: {enum: [x]}}", r#""x""#, "not", r#"not "x""#),
        ("{oneOf: [{type: integer}, {minimum: 0}]}", "1", "one_of", "only one"),
        ("{properties: {a: false}}", r#"{"a": 1}"#, "forbidden", "Remove it"),
        ("{type: array}", r#"{"a": 1}"#, "list_type", "square brackets"),
    ];
    for (schema, reply, kind, advice) in table {
        let report = contract(schema).check(reply);
        assert_eq!(report.errors.iter().map(|issue| issue.kind).collect::<Vec<_>>(), [kind], "{schema}");
        let suggestions = report.errors[0].suggestions.join(" | ");
        assert!(suggestions.contains(advice), "{schema}: {suggestions}");
    }
}

#[test]
fn a_union_reports_the_branch_that_the_reply_aimed_at() {
    let contract = contract(
        "oneOf:
          - {properties: {via: {const: post}, stamps: {type: integer}}, required: [via, stamps], additionalProperties: false}
          - {properties: {via: {const: pickup}, counter: {type: string}}, required: [via, counter], additionalProperties: false}",
    );
    assert_eq!(
        errors(&contract.check(r#"{"via": "post", "counter": "B"}"#)),
        ["$.stamps missing", "$.counter extra_forbidden"]
    );
    assert_eq!(errors(&contract.check(r#"{"via": "drone", "counter": "B"}"#)), ["$.via union_tag_invalid"]);
    assert_eq!(errors(&contract.check(r#"{"counter": "B"}"#)), ["$.via missing"]);
    assert!(contract.check(r#"{"via": "POST", "stamps": "2"}"#).valid);
}

#[test]
fn one_round_reports_the_schema_and_the_rules_together() {
    let report = findings().check(r#"[{"severity": "low", "confidence": 92, "blocking": true}]"#);
    let expected = r#"Your reply was not accepted. Fix these problems:

1. $[0].title: The required field "title" is missing.
   - Add "title" with a string.
2. $[0].confidence: 92 is above the maximum of 1.
   - Use a number from 0 to 1.
   - If you meant 92%, write 0.92.
3. $[0].blocking: '?' is low but blocking.
   - Set blocking to false.
   - If it must stop the work, raise severity.

Reply with the whole corrected JSON and nothing else."#;
    assert_eq!(report.feedback.as_deref(), Some(expected));
    assert_eq!(report.stage.as_str(), "schema");
}

#[test]
fn feedback_groups_repeats_and_stays_small() {
    let item = r#"{"title": "x", "severity": "urgent", "confidence": 1, "blocking": false}"#;
    let report = findings().check(&format!("[{}]", vec![item; 10_000].join(",")));
    assert_eq!(report.errors.len(), 10_000);
    let feedback = report.feedback.unwrap();
    assert!(feedback.len() < 2000 && feedback.contains("9997 more places"), "{feedback}");

    let keys: Vec<String> = (0..3000).map(|i| format!("\"{}{i}\": 1", "鍵".repeat(200))).collect();
    let report = contract("additionalProperties: false").check(&format!("{{{}}}", keys.join(",")));
    assert!(report.feedback.unwrap().len() < 8000);
}
