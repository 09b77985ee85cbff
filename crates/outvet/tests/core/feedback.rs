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

fn advice(schema: &str, reply: &str) -> String {
    let report = contract(schema).check(reply);
    report.errors.iter().flat_map(|issue| issue.suggestions.clone()).collect::<Vec<_>>().join(" | ")
}

#[test]
fn no_suggestion_is_a_value_that_the_schema_refuses() {
    let table = [
        ("{type: number, minimum: 0.4, maximum: 1.0}", "1.5", "0.015"),
        ("{type: number, minimum: 0.4, maximum: 1}", r#""15%""#, "0.15"),
        ("{type: number, exclusiveMaximum: 1}", "100", "write 1"),
        ("{type: integer, maximum: 1}", "50", "0.5"),
        ("{maximum: 1, multipleOf: 0.1}", "25", "0.25"),
        ("allOf: [{properties: {p: {maximum: 1}}}, {properties: {p: {minimum: 0.4}}}]", r#"{"p": 5}"#, "0.05"),
        ("allOf: [{multipleOf: 5}, {minimum: 1}]", "2", "0 or"),
        ("{enum: [high, huge, low], not: {const: high}}", r#""hihg""#, r#""high""#),
    ];
    for (schema, reply, refused) in table {
        let advice = advice(schema, reply);
        assert!(!advice.is_empty() && !advice.contains(refused), "{schema}: {advice}");
    }
    assert!(advice("{type: number, minimum: 0.4, maximum: 1.0}", "45").contains("write 0.45"));
}

#[test]
fn a_time_without_its_offset_is_told_to_add_it() {
    for (format, reply) in
        [("date-time", "2026-04-01T09:00:00"), ("date-time", "2026-04-01 09:00"), ("time", "09:00:00")]
    {
        let advice = advice(&format!("format: {format}"), &format!("\"{reply}\""));
        assert!(advice.starts_with("Add the UTC offset") && !advice.contains("00Z"), "{advice}");
    }
    assert!(!advice("format: date-time", r#""2026-02-30T09:00:00-05:00""#).contains("offset"));
}

#[test]
fn a_conditional_error_gives_the_type_and_the_reason() {
    let table = [
        ("if: {required: [up]}, then: {required: [why]}", r#"{"up": 1}"#, r#"because "up" is present."#),
        ("if: {required: [up]}, else: {required: [why]}", "{}", r#"because "up" is absent."#),
        ("if: {properties: {up: {const: 1}}}, then: {required: [why]}", r#"{"up": 1}"#, r#"because "up" is 1."#),
        ("dependentSchemas: {up: {required: [why]}}", r#"{"up": 1}"#, r#"because "up" is present."#),
        ("allOf: [{required: [why]}]", "{}", "is missing."),
    ];
    for (condition, item, reason) in table {
        let schema = format!("items: {{properties: {{why: {{type: string, minLength: 10}}}}, {condition}}}");
        let issue = &contract(&schema).check(&format!("[{item}]")).errors[0];
        assert!(issue.message.ends_with(reason), "{}", issue.message);
        assert_eq!(issue.suggestions, [r#"Add "why" with a string."#]);
    }
}

#[test]
fn patterns_follow_ecmascript() {
    let table = [
        (r"^\<a\>$", "<a>", "a"),
        (r"^[\<\>]$", "<", "a"),
        (r"\bcat\b", "catは", "cats"),
        (r"(?=c)\bcat\b", "écatは", "cats"),
        (r"a\B", "ab", "aé"),
        (r"(?=a)a\B", "ab", "aé"),
        (r"^\\b[\b]$", "\\b\u{8}", "\\"),
        (r"^[^]$", "\n", ""),
        (r"^(a|[]b)$", "a", "b"),
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"^{id}\p{L}{2}$", "{id}éa", "idéa"),
        (r"^\uD83D\uDE00\é$", "😀é", "é"),
        (r"^(?s:.).$", "\na", "a\n"),
        (r"(?s)^(.).$", "\n\n", "\n"),
    ];
    for (pattern, fits, misfits) in table {
        let contract = outvet::Contract::from_value(serde_json::json!({"pattern": pattern})).unwrap();
        let verdicts = [fits, misfits].map(|text| contract.check(&serde_json::json!(text).to_string()).valid);
        assert_eq!(verdicts, [true, false], "{pattern}");
    }
}
