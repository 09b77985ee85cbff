//! The schema compiler against a checker of the providers' rules, and that checker against schemas that break them.

use std::io::Write;

use outvet_testkit::provider_rules::{PROVIDERS, violations};
use outvet_testkit::repository;
use outvet_testkit::round_trip::{Case, Tally, real_schemas};
use serde_json::{Map, Value, json};

#[test]
fn every_case_makes_the_round_trip_on_every_provider() {
    let lines = std::fs::read_to_string(repository("cases/schemas.jsonl")).unwrap();
    let cases: Vec<Case> = lines.lines().map(Case::parse).collect();
    for provider in PROVIDERS.into_iter().chain(["local"]) {
        let tally = Tally::of(&cases, provider);
        assert!(tally.passed == cases.len() && tally.excepted == 0, "{provider}: {tally:#?}");
    }
}

#[test]
fn real_schemas_make_the_round_trip() {
    let Some(cases) = real_schemas(if cfg!(debug_assertions) { 10 } else { 1 }) else {
        let missing = "the round trip needs real-schemas.jsonl.gz in $OUTVET_TEST_DATA or ../shared/data";
        assert!(std::env::var_os("CI").is_none(), "{missing}");
        // The harness hides what `eprintln!` writes in a test that passes.
        _ = writeln!(std::io::stderr(), "skipped: {missing}");
        return;
    };
    assert!(!cases.is_empty());
    for provider in ["openai", "azure", "anthropic", "gemini"] {
        let tally = Tally::of(&cases, provider);
        assert!(tally.passed * 100 >= cases.len() * 99, "{provider}: {tally:#?}");
        if ["openai", "gemini"].contains(&provider) {
            assert!(tally.whole_json_string * 100 <= cases.len() * 2, "{provider}: {tally:#?}");
        }
    }
}

/// A closed object of `count` required properties.
fn object(count: usize, property: &Value) -> Value {
    let properties: Map<String, Value> = (0..count).map(|at| (format!("p{at}"), property.clone())).collect();
    let required: Vec<&String> = properties.keys().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn with(mut schema: Value, keyword: &str, value: Value) -> Value {
    schema[keyword] = value;
    schema
}

#[track_caller]
fn breaks(provider: &str, schema: &Value, rule: &str) {
    let found = violations(provider, schema);
    assert!(found.iter().any(|violation| violation.contains(rule)), "{provider} should say {rule:?}: {found:?}");
}

#[track_caller]
fn passes(provider: &str, schema: &Value) {
    assert_eq!(violations(provider, schema), [""; 0], "{provider}");
}

#[test]
fn each_rule_on_a_subschema_fires() {
    let pattern = |pattern: &str| json!({"type": "string", "pattern": pattern});
    let text = json!({"type": "string"});
    for (providers, property, rule) in [
        ("openai azure anthropic", json!({"type": "object"}), "must be false"),
        ("openai azure anthropic", json!({"type": "object", "additionalProperties": text}), "must be false"),
        ("openai azure anthropic", json!({"oneOf": [text]}), "`oneOf` is refused"),
        ("openai azure anthropic", json!({}), "needs a `type`"),
        ("openai azure anthropic", json!(true), "needs a `type`"),
        ("openai azure anthropic", json!({"type": "array"}), "needs `items`"),
        ("openai azure anthropic gemini", json!({"type": "array", "items": [text]}), "tuple"),
        ("openai azure anthropic gemini", json!({"$ref": "#", "title": "T"}), "siblings"),
        ("openai azure anthropic", json!({"$ref": "#/properties/p0"}), "to a definition"),
        ("openai gemini vllm ollama", json!({"$ref": "#/$defs/gone"}), "does not point"),
        ("openai gemini vllm ollama", json!({"type": "any"}), "unknown type"),
        ("openai gemini vllm ollama", json!({"enum": []}), "lists nothing"),
        ("openai azure", with(object(1, &text), "required", json!([])), "must be required"),
        ("openai azure", with(object(0, &text), "required", json!(["x"])), "not a property"),
        ("openai azure", json!({"type": "string", "default": "x"}), "`default` is refused"),
        ("openai azure", json!({"type": "string", "$id": "x"}), "nested `$id`"),
        ("openai azure", json!({"type": "string", "enum": ["a\"b"]}), "newline or a quote"),
        ("openai", with(pattern("^a"), "enum", json!(["b"])), "breaks the `pattern`"),
        ("openai", json!({"type": "integer", "anyOf": [text]}), "contradicts"),
        ("openai", json!({"type": "string", "format": "uri"}), "format `uri`"),
        ("openai", pattern(r"\p{L}"), "Unicode class"),
        ("openai anthropic vllm", pattern("^(?!a)"), "lookaround"),
        ("azure", pattern("a"), "`pattern` is refused"),
        ("azure anthropic", json!({"type": "number", "minimum": 0}), "`minimum` is refused"),
        ("anthropic", pattern(r"(a)\1"), "backreference"),
        ("anthropic", pattern(r"\ba"), "word boundary"),
        ("anthropic", pattern("a{1,5000}"), "repeat count"),
        ("anthropic", json!({"const": []}), "scalar"),
        ("anthropic", json!({"type": "string", "anyOf": [text]}), "beside `type`"),
        ("anthropic", json!({"type": "array", "items": text, "minItems": 2}), "0 or 1"),
        ("anthropic", json!({"allOf": [text, {"type": "null"}]}), "conflict"),
        ("anthropic", json!({"allOf": [text, {"anyOf": [text]}]}), "combinator"),
        ("anthropic gemini", json!({"anyOf": [{"$ref": "#"}, {"type": "null"}]}), "recursion"),
        ("gemini", json!({"enum": ["a", null]}), "strings and numbers"),
        ("gemini", json!({"$ref": "#/definitions/a"}), "belong in"),
        ("llama-cpp ollama", pattern("^a"), "anchored"),
        ("llama-cpp ollama", json!({"$ref": "#"}), "must start with"),
        ("llama-cpp ollama", json!({}), "read as an object"),
        ("llama-cpp ollama", json!({"anyOf": [text], "properties": {}}), "dropped"),
        ("llama-cpp ollama openai", json!({"allOf": [text]}), "`allOf` is refused"),
        ("vllm", json!({"type": "number", "multipleOf": 2}), "`multipleOf` is refused"),
        ("vllm", with(pattern("a"), "maxLength", json!(3)), "a length is beside"),
        ("vllm anthropic", json!({"type": "string", "format": "regex"}), "format `regex`"),
    ] {
        for provider in providers.split(' ') {
            breaks(provider, &object(1, &property), rule);
        }
    }
    breaks("openai", &text, "the root");
    breaks("openai", &with(object(0, &text), "anyOf", json!([object(1, &text)])), "the root");
}

#[test]
fn lookalikes_break_no_rule() {
    let text = json!({"type": "string"});
    let named = with(object(0, &text), "properties", json!({"oneOf": text, "default": text, "$ref": text}));
    let named = with(named, "required", json!(["oneOf", "default", "$ref"]));
    for provider in PROVIDERS {
        passes(provider, &named);
    }
    passes("anthropic", &object(1, &json!({"type": "string", "pattern": r"\(?=[(?!\b]\\b"})));
    let recursive = object(1, &json!({"$ref": "#"}));
    passes("openai", &recursive);
    passes("gemini", &with(recursive, "required", json!([])));
}

#[test]
fn each_size_limit_fires_just_past_its_bound() {
    let edge = |provider: &str, limit: usize, rule: &str, schema: &dyn Fn(usize) -> Value| {
        passes(provider, &schema(limit));
        breaks(provider, &schema(limit + 1), rule);
    };
    let text = json!({"type": "string"});
    let choice = |members: Vec<String>| object(1, &json!({"type": "string", "enum": members}));
    let nested = |depth| (0..depth).fold(text.clone(), |inner, _| object(1, &inner));
    edge("openai", 5000, "properties", &|count| object(count, &text));
    edge("azure", 100, "properties", &|count| object(count, &text));
    edge("openai", 10, "nesting", &nested);
    edge("azure", 5, "nesting", &nested);
    edge("openai", 1000, "enum values", &|count| choice((0..count).map(|at| at.to_string()).collect()));
    edge("openai", 250, "long enum", &|count| choice((0..count).map(|at| format!("{at:070}")).collect()));
    edge("openai", 119_998, "names and literals", &|length| choice(vec!["a".repeat(length)]));
    edge("anthropic", 24, "optional", &|count| with(object(count, &text), "required", json!([])));
    edge("anthropic", 16, "union", &|count| object(count, &json!({"type": ["string", "null"]})));
    edge("gemini", 480, "maxItems", &|most| object(2, &json!({"type": "array", "maxItems": most})));

    let using = |uses, definition| with(object(uses, &json!({"$ref": "#/$defs/a"})), "$defs", json!({"a": definition}));
    edge("azure", 10, "properties", &|uses| using(uses, object(9, &text)));
    edge("azure", 4, "nesting", &|depth| using(1, nested(depth)));
    edge("anthropic", 16, "union", &|uses| using(uses, json!({"type": ["string", "null"]})));
}

#[test]
fn schemas_with_rules_in_them_break_no_rule_of_a_provider() {
    for file in ["cases/findings.yaml", "cases/budget/allocation.yaml", "examples/findings/findings-or-unable.yaml"] {
        let contract = outvet::Contract::load(repository(file)).unwrap();
        for provider in PROVIDERS {
            let lowered = contract.for_provider(&outvet::Profile::named(provider).unwrap()).unwrap();
            passes(provider, &serde_json::to_value(lowered.wire_schema()).unwrap());
        }
    }
}
