use outvet::{Contract, Profile, Repairs, Value};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::properties::{any_schema, small_json};
use crate::{contract, errors, findings, json, seeded};

fn lowered(schema: &str, provider: &str) -> Contract {
    contract(schema).for_provider(&Profile::named(provider).unwrap()).unwrap()
}

#[test]
fn left_out_and_null_both_survive_where_every_key_is_required() {
    for types in ["[string, 'null']", "[integer, 'null']", "[string, object, 'null']"] {
        let contract = lowered(&format!("{{type: object, properties: {{a: {{type: {types}}}}}}}"), "openai");
        for value in [json("{}"), json(r#"{"a": null}"#)] {
            let wire = contract.to_wire(&value).unwrap();
            assert!(wire.get("a").is_some());
            assert_eq!(contract.check(&wire.to_string()).value, Some(value));
        }
    }
}

#[test]
fn a_property_whose_absence_means_null_needs_no_marker() {
    let contract =
        lowered("{type: object, properties: {a: {type: [string, 'null'], x-absent-as-null: true}}}", "openai");
    assert_eq!(contract.wire_schema()["properties"]["a"], json(r#"{"anyOf": [{"type": "string"}, {"type": "null"}]}"#));
    assert_eq!(contract.wire_schema()["required"], json(r#"["a"]"#));
    for reply in ["{}", r#"{"a": null}"#] {
        assert_eq!(contract.check(reply).value, Some(json(reply)));
    }
}

#[test]
fn a_dictionary_is_a_list_whose_keys_may_not_repeat_and_feedback_has_the_paths_as_written() {
    let contract = lowered(
        "{type: object, properties: {d: {type: object, additionalProperties: {type: integer, minimum: 1}}}}",
        "azure",
    );
    let report = contract.check(r#"{"d": [{"key": "a", "value": 1}, {"key": "b", "value": 0}]}"#);
    assert_eq!(errors(&report), ["$.d.b greater_than_equal"]);
    assert!(report.feedback.unwrap().contains("1. $.d[1].value: 0 is below"));
    let repeated = contract.check(r#"{"d": [{"key": "a", "value": 1}, {"key": "a", "value": 1}, {"a": 2}]}"#);
    assert_eq!(errors(&repeated), ["$.d[1].key duplicate_key", "$.d[2] wire_shape"]);
}

#[test]
fn a_part_in_the_contracts_shape_keeps_its_types() {
    let free =
        r#"{"zip": "12345", "city": "Seoul", "on": "true", "a": {"b": {"c": {"d": ["[1]", "null"], "entries": [1]}}}}"#;
    let cases = [
        ("{type: object}", free.to_owned()),
        ("{type: object, properties: {free: {type: object}}, required: [free]}", format!(r#"{{"free": {free}}}"#)),
        ("{type: array}", r#"["12345", "Seoul"]"#.to_owned()),
        ("{type: array, items: {type: object}}", format!("[{free}]")),
    ];
    for profile in Profile::names().map(|name| Profile::named(name).unwrap()) {
        for (schema, reply) in &cases {
            let contract = contract(schema).for_provider(&profile).unwrap().with_repairs(Repairs::OFF);
            assert_eq!(contract.check(reply).value, Some(json(reply)), "{schema} {}", profile.name());
            let wire = contract.to_wire(&json(reply)).unwrap();
            assert_eq!(contract.check(&wire.to_string()).value, Some(json(reply)), "{wire} {}", profile.name());
        }
    }
}

#[test]
fn a_string_of_json_is_used_on_the_smallest_part_and_must_parse() {
    let contract = lowered(
        "{type: object, properties: {name: {type: string}, kids: {type: array, items: {$ref: '#'}}}}",
        "anthropic",
    );
    assert_eq!(contract.json_strings(), ["$.kids[*]"]);
    assert!(contract.prompt().unwrap().contains(r##""$ref":"#""##));
    assert_eq!(errors(&contract.check(r#"{"kids": ["{\"name\": 1}"]}"#)), ["$.kids[0].name string_type"]);
    assert_eq!(errors(&contract.check(r#"{"kids": ["{name"]}"#)), ["$.kids[0] json_invalid"]);
}

#[test]
fn a_rejected_schema_steps_down_to_the_prompt_alone_and_is_still_checked() {
    let mut run = findings().for_provider(&Profile::named("openai").unwrap()).unwrap().start("Go").unwrap();
    let mut rungs = Vec::new();
    while run.step_down("no") {
        let request = run.request().unwrap();
        let enforces_bounds = request.schema.as_ref().map(|schema| schema.to_string().contains("\"maximum\""));
        rungs.push((enforces_bounds, request.json_mode, request.system.contains("confidence\"")));
    }
    assert_eq!(
        rungs,
        [(Some(true), false, false), (Some(false), false, false), (None, true, true), (None, false, true)]
    );
    (0..3).for_each(|_| run.handle_reply("[{}]"));
    let result = run.finish();
    assert_eq!((result.value, result.warnings.len()), (None, 4));
}

#[test]
fn a_profile_of_your_own_is_checked_when_it_loads() {
    assert!("{enforced: [minimun]}".parse::<Profile>().unwrap_err().to_string().contains("did you mean `minimum`"));
    assert!("{optionl: true}".parse::<Profile>().is_err());
}

fn profiles() -> Vec<Profile> {
    let tight = [
        "{object_root: true, recursion: any, limits: {properties: 6, depth: 4, enum_values: 2}}",
        "{optional: true, limits: {optionals: 1, unions: 1}}",
    ];
    Profile::names().map(|name| Profile::named(name).unwrap()).chain(tight.map(|text| text.parse().unwrap())).collect()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn lowering_shuts_out_no_valid_value(schema in any_schema(), values in vec(small_json(), 12)) {
        let contract = Contract::from_value(schema.clone()).unwrap().with_repairs(Repairs::OFF);
        let valid: Vec<Value> = values.iter().filter_map(|value| contract.check(&value.to_string()).value).collect();
        for (profile, value) in profiles().iter().flat_map(|profile| valid.iter().take(4).map(move |value| (profile, value))) {
            let lowered = contract.for_provider(profile).unwrap();
            let context = format!("{schema} {value} {} {}", profile.name(), lowered.wire_schema());
            match lowered.to_wire(value) {
                Ok(wire) => prop_assert_eq!(lowered.check(&wire.to_string()).value, Some(value.clone()), "{} {}", wire, context),
                // The schemas declare `a` and `b`, and never `ab`.
                Err(error) => prop_assert!(schema.to_string().contains("\"properties\"") && (error.to_string().contains("not declared") || value.to_string().contains("\"ab\":")), "{} {}", error, context),
            }
        }
    }
}
