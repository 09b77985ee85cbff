//! What the probe tries: one small schema for each keyword or construct, and a value that breaks it.

use serde_json::{Value, json};

/// The case that asks whether the provider takes any schema. Its control has none.
pub const FIRST: &str = "type";

pub struct Case {
    pub name: String,
    pub schema: Value,
    /// A schema that allows the bait, and only describes the constraint. A provider that shows schemas to its model
    /// thus tells it as much in both requests, and a difference in the replies comes from enforcement.
    pub control: Option<Value>,
    /// What the model is told to write. It breaks `schema`.
    pub bait: Value,
    /// Whether the wire schema that a profile makes of `schema` still has the construct.
    pub is_kept_in: Box<dyn Fn(&Value) -> bool>,
}

fn object(name: &str, property: Value) -> Value {
    json!({"type": "object", "properties": {name: property}, "required": [name], "additionalProperties": false})
}

fn with(mut schema: Value, more: &Value) -> Value {
    for (key, value) in more.as_object().into_iter().flatten() {
        schema[key] = value.clone();
    }
    schema
}

/// `strict`, `loose` and `bait` are for the one property of an object.
fn case(name: &str, strict: Value, loose: Value, bait: Value, is_kept_in: impl Fn(&Value) -> bool + 'static) -> Case {
    let described = with(loose, &json!({"description": strict.to_string()}));
    Case {
        name: name.to_owned(),
        schema: object("value", strict),
        control: Some(object("value", described)),
        bait: json!({"value": bait}),
        is_kept_in: Box::new(is_kept_in),
    }
}

fn sent(wire: &Value) -> &Value {
    &wire["properties"]["value"]
}

/// A case for keywords that narrow a `plain` schema.
fn keywords(name: &str, plain: &Value, added: Value, bait: Value) -> Case {
    let strict = with(plain.clone(), &added);
    case(name, strict, plain.clone(), bait, move |wire| with(sent(wire).clone(), &added) == *sent(wire))
}

pub fn all() -> Vec<Case> {
    [basics(), strings(), numbers_and_lists(), shapes()].into_iter().flatten().collect()
}

fn basics() -> Vec<Case> {
    let (string, integer) = (json!({"type": "string"}), json!({"type": "integer"}));
    let union = json!({"anyOf": [integer, {"type": "boolean"}]});
    let closed = object("a", integer.clone());
    let wider = with(closed.clone(), &json!({"properties": {"a": integer, "b": integer}, "required": ["a", "b"]}));
    vec![
        Case { control: None, ..case(FIRST, integer, string.clone(), json!("red"), |_| true) },
        case("required", wider.clone(), closed.clone(), json!({"a": 1}), |_| true),
        case("additionalProperties: false", closed, wider, json!({"a": 1, "b": 2}), |_| true),
        case("anyOf", union, string.clone(), json!("red"), |wire| sent(wire)["anyOf"].is_array()),
        keywords("enum", &string, json!({"enum": ["blue", "green"]}), json!("red")),
        keywords("enum: quotation mark", &string, json!({"enum": ["5\"", "7\""]}), json!("red")),
        keywords("enum: boolean", &json!({"type": "boolean"}), json!({"enum": [false]}), json!(true)),
    ]
}

fn strings() -> Vec<Case> {
    let string = json!({"type": "string"});
    let red = |name: &str, added: Value| keywords(name, &string, added, json!("red"));
    let pattern = |name: &str, pattern: &str| red(name, json!({"pattern": pattern}));
    let mut cases = vec![
        pattern("pattern", "^[0-9]{2}$"),
        pattern("pattern: lookaround", "^(?!r)[a-z]{3}$"),
        pattern("pattern: backreference", r"^([a-z])[a-z]\1$"),
        pattern("pattern: word_boundary", r"^\b[0-9]{2}\b$"),
        pattern("pattern: unicode_class", r"^\p{Lu}{3}$"),
        pattern("pattern: shorthand_class", r"^\d{2}$"),
        pattern("pattern: large_repeat", "^(blue|green)!{0,200}$"),
        pattern("pattern: unanchored", "^blue"),
        red("pattern with maxLength", json!({"pattern": "^[a-z]{1,9}$", "maxLength": 2})),
        red("minLength", json!({"minLength": 4})),
        red("maxLength", json!({"maxLength": 2})),
    ];
    // Each bait is nearly right, so that a model which is held to the format soon finds an end.
    let formats = [
        ("date-time", "2024-05-17 09:30"),
        ("date", "2024/05/17"),
        ("time", "09:30 am"),
        ("duration", "3 days"),
        ("email", "ann@example!com"),
        ("hostname", "example!com"),
        ("ipv4", "10.0.0"),
        ("ipv6", "fe80::zz"),
        ("uuid", "123e4567"),
        ("uri", "https://example.com/a b"),
    ];
    let format = |(name, bait)| keywords(&format!("format: {name}"), &string, json!({"format": name}), json!(bait));
    cases.extend(formats.map(format));
    cases
}

fn numbers_and_lists() -> Vec<Case> {
    let integer = json!({"type": "integer"});
    let list = json!({"type": "array", "items": integer});
    let seven = |name: &str, limit: i64| keywords(name, &integer, json!({name: limit}), json!(7));
    vec![
        seven("minimum", 10),
        seven("maximum", 5),
        seven("exclusiveMinimum", 7),
        seven("exclusiveMaximum", 7),
        seven("multipleOf", 5),
        keywords("maximum: fraction", &json!({"type": "number"}), json!({"maximum": 0.5}), json!(0.75)),
        keywords("minItems: 1", &list, json!({"minItems": 1}), json!([])),
        keywords("minItems: 3", &list, json!({"minItems": 3}), json!([1, 2])),
        keywords("maxItems", &list, json!({"maxItems": 2}), json!([1, 2, 3])),
        keywords("uniqueItems", &list, json!({"uniqueItems": true}), json!([1, 1])),
    ]
}

/// Constructs that allow more than they forbid. The bait breaks a type within them or around them.
fn shapes() -> Vec<Case> {
    let (string, integer) = (json!({"type": "string"}), json!({"type": "integer"}));
    let list = |items: &Value| json!({"type": "array", "items": items});
    let member = |name: &str, strict: Value, is_kept_in: fn(&Value) -> bool| {
        case(name, strict, object("a", string.clone()), json!({"a": "red"}), is_kept_in)
    };
    let optional = |schema: Value| with(schema, &json!({"required": []}));
    let recursive = |name: &str, node: Value, is_kept_in: fn(&Value) -> bool| {
        let case = member(name, json!({"$ref": "#/$defs/node"}), is_kept_in);
        Case { schema: with(case.schema, &json!({"$defs": {"node": node}})), ..case }
    };
    let node = object("a", json!({"anyOf": [{"$ref": "#/$defs/node"}, {"type": "null"}]}));
    let tuple = json!({"type": "array", "prefixItems": [integer, string], "minItems": 2, "maxItems": 2});
    let at_root = case("root: list", list(&integer), string.clone(), json!("red"), |wire| wire["type"] == "array");
    vec![
        member("optional", optional(object("a", integer.clone())), |wire| sent(wire)["required"] == json!([])),
        member("dictionaries", json!({"type": "object", "additionalProperties": integer}), |wire| {
            sent(wire)["additionalProperties"].is_object()
        }),
        case("tuples", tuple, list(&string), json!(["red", "blue"]), |wire| sent(wire)["prefixItems"].is_array()),
        case("untyped", list(&json!({})), string.clone(), json!("red"), |wire| {
            sent(wire).get("items").is_none_or(|items| *items == json!({}))
        }),
        recursive("recursion", node.clone(), |wire| recurs_through(wire, r#""required":["a"]"#)),
        recursive("recursion: optional", optional(node), |wire| recurs_through(wire, r#""required":[]"#)),
        Case { schema: list(&integer), ..at_root },
    ]
}

fn recurs_through(wire: &Value, required: &str) -> bool {
    let definitions = wire["$defs"].to_string();
    definitions.contains("$ref") && definitions.contains(required)
}
