use outvet::{Contract, Repairs, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value as Json, json};

use crate::{contract, errors, seeded};

fn any_json() -> impl Strategy<Value = Json> {
    let text = || prop_oneof![any::<String>(), "(```|</think>|<think>|[\\[\\]{}\"\\\\\n]|json){0,6}"];
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        any::<f64>().prop_map(Json::from),
        text().prop_map(Json::from)
    ];
    leaf.prop_recursive(4, 30, 5, move |inner| {
        prop_oneof![vec(inner.clone(), 0..5).prop_map(Json::from), vec((text(), inner), 0..5).prop_map(Json::from_iter)]
    })
}

/// Values from a small alphabet, so that they often meet the schemas below.
pub fn small_json() -> impl Strategy<Value = Json> {
    let leaf = select(
        json!([null, true, 0, 1, 2, 1.5, -3, "", "a", "A", "ab", "1", "true", "[1]", "{\"a\":\"2\"}"])
            .as_array()
            .unwrap()
            .clone(),
    );
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Json::from),
            vec((select(vec!["a", "b", "ab"]), inner), 0..4).prop_map(Json::from_iter)
        ]
    })
}

pub fn any_schema() -> impl Strategy<Value = Json> {
    let simple = json!([
        {}, {"type": "integer"}, {"type": "number"}, {"type": "string"}, {"type": "boolean"}, {"type": "object"}, {"type": "array"}, {"type": ["null", "string"]},
        {"enum": ["a", 1, null, [1]]}, {"const": "ab"}, {"minimum": 1}, {"exclusiveMaximum": 2}, {"multipleOf": 0.5}, {"minLength": 1}, {"maxLength": 1},
        {"pattern": "^a"}, {"minItems": 1}, {"maxItems": 2}, {"uniqueItems": true}, {"required": ["a"]}, {"maxProperties": 1}, {"dependentRequired": {"a": ["b"]}},
        {"additionalProperties": false}, {"unevaluatedProperties": false}, {"unevaluatedItems": false}, {"items": {"$ref": "#"}},
    ]);
    select(simple.as_array().unwrap().clone()).prop_recursive(3, 16, 3, |inner| {
        let one = select(vec![
            "items",
            "contains",
            "additionalProperties",
            "propertyNames",
            "not",
            "if",
            "then",
            "else",
            "unevaluatedProperties",
        ]);
        let keyword = prop_oneof![
            (one, inner.clone()).prop_map(|(keyword, schema)| json!({keyword: schema})),
            (select(vec!["allOf", "anyOf", "oneOf", "prefixItems"]), vec(inner.clone(), 1..3))
                .prop_map(|(keyword, schemas)| json!({keyword: schemas})),
            (select(vec!["properties", "patternProperties", "dependentSchemas"]), inner.clone(), inner.clone())
                .prop_map(|(keyword, a, b)| json!({keyword: {"a": a, "b": b}})),
            inner,
        ];
        vec(keyword, 1..4).prop_map(|parts| parts.iter().flat_map(|part| part.as_object().unwrap().clone()).collect())
    })
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_parser_reads_what_serde_json_writes(value in any_json(), pretty: bool) {
        let text = if pretty { format!("{value:#}") } else { value.to_string() };
        let report = contract("true").check(&text);
        prop_assert!(report.repairs.is_empty());
        prop_assert_eq!(serde_json::from_str::<Json>(&report.value.unwrap().to_string()).unwrap(), value);
    }

    #[test]
    fn the_parser_refuses_what_serde_json_refuses(value in any_json(), edits in vec((any::<prop::sample::Index>(), "[\\[\\]{}\",:'\\\\/0-9eEu.+ \n-]?"), 1..3)) {
        let mut chars: Vec<String> = value.to_string().chars().map(String::from).collect();
        edits.into_iter().for_each(|(at, new)| *at.get_mut(&mut chars) = new);
        let text = chars.concat();
        let (ours, theirs) = (contract("true").with_repairs(Repairs::OFF).check(&text), serde_json::from_str::<Json>(&text));
        // The differences that are meant: we refuse repeated keys and vast exponents, and keep numbers beyond a float.
        let meant = ours.errors.iter().any(|issue| ["duplicate_key", "limit_exceeded"].contains(&issue.kind))
            || theirs.as_ref().is_err_and(|error| error.to_string().contains("out of range"));
        prop_assert!(meant || ours.valid == theirs.is_ok(), "{}", text);
    }

    #[test]
    fn unwrapping_finds_the_value_and_never_a_part_of_it(inner in any_json(), cut in any::<prop::sample::Index>(), wrapping in select(vec![
        ("```json\n", "\n```"), ("Here it is: ", " Enjoy."), ("<think>Or {\"v\": 0}?</think>", ""), ("\u{feff}Well [sic]:\n```\n", "\n```\nDone."),
    ])) {
        let text = json!({"v": inner}).to_string();
        let lenient = contract("type: object").with_repairs(Repairs::LENIENT);
        let report = lenient.check(&format!("{}{text}{}", wrapping.0, wrapping.1));
        prop_assert_eq!(report.value, Some(text.parse::<Value>().unwrap()));
        let part = &text[..text.floor_char_boundary(cut.index(text.len()))];
        prop_assert!(!lenient.check(&format!("{}{part}", wrapping.0)).valid, "{}", part);
    }

    #[test]
    fn no_text_makes_the_reader_panic(reply in "(```|json|~~~|</think>|<think>|[\\[\\]{}()\"',:\\\\/*\n a1日-]|\\\\u|d83c|true){0,24}") {
        let report = contract("true").with_repairs(Repairs::LENIENT).check(&reply);
        prop_assert_eq!(report.valid, report.value.is_some());
    }

    /// The walk that explains passes over the items that the first walk found valid.
    #[test]
    fn a_list_has_the_errors_that_its_items_have_alone(schema in any_schema(), items in vec(small_json(), 6)) {
        let contract = Contract::from_value(json!({"items": schema})).unwrap().with_repairs(Repairs::OFF);
        let alone = items.iter().enumerate().flat_map(|(i, item)| {
            let found = errors(&contract.check(&json!([item]).to_string()));
            found.into_iter().map(move |error| error.replacen("$[0]", &format!("$[{i}]"), 1))
        });
        prop_assert_eq!(errors(&contract.check(&json!(items).to_string())), alone.collect::<Vec<_>>());
    }

    /// A field of `self` is compared where it stands, and one that is reached through `root` is loaded first.
    #[test]
    fn a_rule_skips_the_same_failed_values_however_it_reads_them(items in vec(prop_oneof![
        small_json(), (small_json(), -1..4).prop_map(|(a, b)| json!({"a": a, "b": b})), (-1..4).prop_map(|b| json!({"b": b})),
    ], 6)) {
        let fields = json!({"a": {"enum": ["a", "ab"]}, "b": {"type": "integer", "minimum": 0, "maximum": 2}});
        let schema = json!({"type": "array", "items": {"type": "object", "properties": fields, "required": ["a", "b"]}});
        let found = |this: &str| {
            let rule = json!({"id": "r", "at": "$[*]", "assert": format!("{this}.a == 'a' || {this}.b == 1"), "message": "No."});
            let contract = Contract::from_value(json!({"outvet": 1, "schema": schema, "rules": [rule]})).unwrap();
            errors(&contract.check(&json!(items).to_string()))
        };
        prop_assert_eq!(found("self"), found("root[key]"));
    }

    #[test]
    fn verdicts_agree_with_the_jsonschema_crate_and_a_value_needs_no_second_repair(schema in any_schema(), values in vec(small_json(), 12)) {
        let (ours, theirs) = (Contract::from_value(schema.clone()).unwrap(), jsonschema::validator_for(&schema).unwrap());
        for value in values {
            let plain = ours.with_repairs(Repairs::OFF).check(&value.to_string());
            prop_assert_eq!(plain.valid, theirs.is_valid(&value), "{} on {}", schema, value);
            prop_assert!(plain.errors.iter().all(|issue| issue.kind != "limit_exceeded" && !issue.suggestions.is_empty()));
            let repaired = ours.with_repairs(Repairs::LENIENT).check(&value.to_string());
            prop_assert!(!plain.valid || repaired.repairs.is_empty());
            if let Some(accepted) = repaired.value {
                prop_assert!(theirs.is_valid(&serde_json::to_value(&accepted).unwrap()));
                let again = ours.check(&accepted.to_string());
                prop_assert!(again.repairs.is_empty() && again.value == Some(accepted));
            }
        }
    }
}
