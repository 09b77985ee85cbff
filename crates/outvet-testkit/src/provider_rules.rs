//! What each provider refuses in a schema. Written from the providers' documents and apart from the compiler and its
//! profiles, so that a mistake in those does not excuse itself.

mod graph;
mod pattern;
mod size;

use serde_json::{Map, Value, json};

use graph::{Through, children, resolve};

/// The providers whose rules are known.
pub const PROVIDERS: [&str; 7] = ["openai", "azure", "anthropic", "gemini", "llama-cpp", "vllm", "ollama"];

const TYPES: &str = "object array string number integer boolean null";
const FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";
const VLLM_FORMATS: &str = "uri uri-reference uri-template json-pointer relative-json-pointer";
/// Refused by OpenAI, Azure and Anthropic alike.
const NEVER_STRICT: &str = "oneOf not if then else dependencies dependentRequired dependentSchemas prefixItems \
    additionalItems uniqueItems contains minContains maxContains patternProperties propertyNames minProperties \
    maxProperties unevaluatedProperties unevaluatedItems $dynamicRef $recursiveRef";
const NOT_OPENAI: &str = "allOf default contentEncoding contentMediaType contentSchema $anchor $dynamicAnchor";
const BOUNDS: &str = "minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf maxItems";

/// Every rule of `provider` that `schema` breaks, as `#/pointer: rule`. The `local` model has no rules.
///
/// # Panics
/// On an unknown provider, which would otherwise pass everything.
pub fn violations(provider: &str, schema: &Value) -> Vec<String> {
    // A cloud refuses what the maker of its models does.
    let provider = match provider {
        "bedrock" => "anthropic",
        "vertex" => "gemini",
        own => own,
    };
    let rules: fn(&mut Node<'_>) = match provider {
        "openai" => openai,
        "azure" => azure,
        "anthropic" => anthropic,
        "gemini" => gemini,
        "llama-cpp" | "ollama" => llama_cpp,
        "vllm" => vllm,
        "local" => return Vec::new(),
        _ => panic!("no rules for the provider `{provider}`"),
    };
    let mut found = Vec::new();
    let mut pending = vec![("#".to_owned(), schema)];
    while let Some((at, next)) = pending.pop() {
        let mut node = Node { root: schema, schema: next, at: &at, found: Vec::new() };
        well_formed(&mut node);
        rules(&mut node);
        found.append(&mut node.found);
        // `additionalProperties: false` and its like are flags, not untyped schemas.
        let is_flag = |child: &graph::Child<'_>| {
            child.schema.is_boolean()
                && ["additional", "unevaluated"].iter().any(|word| child.keyword.starts_with(word))
        };
        let inner = children(next).into_iter().rev().filter(|child| !is_flag(child));
        pending.extend(inner.map(|child| (format!("{at}/{}", child.step()), child.schema)));
    }
    if provider == "anthropic" && graph::has_cycle(schema, Through::AnyProperty) {
        found.push("#: recursion is refused".into());
    }
    if provider == "gemini" && graph::has_cycle(schema, Through::RequiredProperties) {
        found.push("#: recursion must pass through a property that is not required".into());
    }
    found.extend(size::violations(provider, schema));
    found
}

/// One subschema under inspection.
struct Node<'s> {
    root: &'s Value,
    schema: &'s Value,
    at: &'s str,
    found: Vec<String>,
}

impl<'s> Node<'s> {
    fn refuse(&mut self, broken: bool, rule: &str) {
        if broken {
            self.found.push(format!("{}: {rule}", self.at));
        }
    }

    fn refuse_keywords(&mut self, keywords: &str) {
        for keyword in self.keywords().filter(|keyword| among(keywords, keyword)) {
            self.refuse(true, &format!("`{keyword}` is refused"));
        }
    }

    fn refuse_formats_but(&mut self, extra: &str) {
        if let Some(format) = self.text("format") {
            self.refuse(!among(FORMATS, format) && !among(extra, format), &format!("the format `{format}` is refused"));
        }
    }

    fn refuse_ref_siblings_but(&mut self, allowed: fn(&str) -> bool) {
        let is_root = self.at == "#";
        let is_home = |keyword: &str| is_root && among("$defs definitions", keyword);
        let extra = self.keywords().any(|keyword| keyword != "$ref" && !allowed(keyword) && !is_home(keyword));
        self.refuse(self.has("$ref") && extra, "`$ref` has siblings");
    }

    fn keywords(&self) -> impl Iterator<Item = &'s str> + use<'s> {
        self.schema.as_object().into_iter().flat_map(Map::keys).map(String::as_str)
    }

    /// Whether any of the space-separated keywords is present.
    fn has(&self, keywords: &str) -> bool {
        self.keywords().any(|keyword| among(keywords, keyword))
    }

    fn text(&self, keyword: &str) -> Option<&'s str> {
        self.schema[keyword].as_str()
    }

    fn is(&self, kind: &str) -> bool {
        types(self.schema).contains(&kind)
    }

    fn pattern(&self) -> pattern::Features {
        pattern::features(self.text("pattern").unwrap_or_default())
    }
}

fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn types(schema: &Value) -> Vec<&str> {
    list(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str).collect()
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn requires(schema: &Value, name: &str) -> bool {
    list(&schema["required"]).iter().any(|required| required == name)
}

/// The members of `enum`, and `const`.
fn literals(schema: &Value) -> impl Iterator<Item = &Value> {
    list(&schema["enum"]).iter().chain(schema.get("const"))
}

fn well_formed(node: &mut Node<'_>) {
    let schema = node.schema;
    node.refuse(!schema.is_object() && !schema.is_boolean(), "this is not a schema");
    let kinds = types(schema);
    node.refuse(node.has("type") && (kinds.is_empty() || kinds.iter().any(|kind| !among(TYPES, kind))), "unknown type");
    for keyword in ["enum", "anyOf", "oneOf", "allOf"] {
        node.refuse(node.has(keyword) && list(&schema[keyword]).is_empty(), &format!("`{keyword}` lists nothing"));
    }
    let is_dangling = node.has("$ref") && resolve(node.root, schema).is_none();
    node.refuse(is_dangling, "`$ref` does not point into this schema");
}

/// What OpenAI, Azure and Anthropic have in common.
fn strict(node: &mut Node<'_>) {
    node.refuse_keywords(NEVER_STRICT);
    let is_object = node.is("object") || node.has("properties additionalProperties");
    node.refuse(is_object && node.schema["additionalProperties"] != false, "`additionalProperties` must be false");
    node.refuse(node.is("array") && !node.has("items"), "an array needs `items`");
    node.refuse(node.schema["items"].is_array(), "a tuple is refused");
    node.refuse(node.pattern().lookaround, "`pattern` has lookaround");
    // Definitions are found only in their two homes.
    let is_elsewhere =
        |target: &str| target != "#" && !["#/$defs/", "#/definitions/"].iter().any(|home| target.starts_with(home));
    node.refuse(node.text("$ref").is_some_and(is_elsewhere), "`$ref` must point to a definition");
}

fn openai(node: &mut Node<'_>) {
    let schema = node.schema;
    strict(node);
    node.refuse_keywords(NOT_OPENAI);
    node.refuse_formats_but("");
    node.refuse_ref_siblings_but(|_| false);
    let is_root = node.at == "#";
    node.refuse(
        is_root && (schema["type"] != "object" || node.has("anyOf")),
        "the root must be an object, not a union",
    );
    node.refuse(!is_root && node.has("$id"), "a nested `$id` is refused");
    node.refuse(!node.has("type anyOf $ref"), "a schema needs a `type`");
    node.refuse(properties(schema).any(|(name, _)| !requires(schema, name)), "every property must be required");
    let mut required = list(&schema["required"]).iter().filter_map(Value::as_str);
    node.refuse(required.any(|name| schema["properties"].get(name).is_none()), "a required key is not a property");
    node.refuse(node.pattern().unicode_class, "`pattern` has a Unicode class");
    let strings: Vec<&str> = literals(schema).filter_map(Value::as_str).collect();
    node.refuse(strings.iter().any(|text| text.contains(['\n', '"'])), "a literal has a newline or a quote");
    if node.has("pattern") && !strings.is_empty() {
        let pattern = jsonschema::validator_for(&json!({"pattern": schema["pattern"]}));
        let fits = pattern.is_ok_and(|pattern| strings.iter().all(|text| pattern.is_valid(&json!(text))));
        node.refuse(!fits, "a literal breaks the `pattern` beside it");
    }
    // Answered with 200 and an empty reply, which is worse than a refusal.
    let mut in_branches =
        list(&schema["anyOf"]).iter().flat_map(|branch| types(resolve(node.root, branch).unwrap_or(branch)));
    let contradicts = in_branches.any(|kind| !(node.is(kind) || kind == "integer" && node.is("number")));
    node.refuse(node.has("type") && contradicts, "`type` contradicts the `anyOf` beside it");
}

fn azure(node: &mut Node<'_>) {
    openai(node);
    node.refuse_keywords(BOUNDS);
    node.refuse_keywords("pattern format minItems");
}

fn anthropic(node: &mut Node<'_>) {
    let schema = node.schema;
    strict(node);
    node.refuse_keywords(BOUNDS);
    node.refuse_formats_but("uri");
    node.refuse_ref_siblings_but(|keyword| keyword == "description");
    node.refuse(!node.has("type anyOf allOf $ref enum const"), "a schema needs a `type`");
    node.refuse(literals(schema).any(|value| value.is_array() || value.is_object()), "a literal must be a scalar");
    node.refuse(node.has("anyOf") && node.has("type properties"), "`anyOf` is beside `type` or `properties`");
    node.refuse(schema["minItems"].as_f64().is_some_and(|least| least > 1.0), "`minItems` must be 0 or 1");
    let pattern = node.pattern();
    node.refuse(pattern.backreference, "`pattern` has a backreference");
    node.refuse(pattern.word_boundary, "`pattern` has a word boundary");
    // The documents say only "large".
    node.refuse(pattern.largest_repeat > 100, "`pattern` has a repeat count above 100");
    let parts = list(&schema["allOf"]);
    let is_compound = |part: &Value| ["$ref", "anyOf", "allOf"].iter().any(|keyword| part.get(keyword).is_some());
    node.refuse(
        parts.len() > 1 && parts.iter().any(is_compound),
        "a branch of `allOf` holds a reference or a combinator",
    );
    let conflicts = parts.iter().enumerate().any(|(at, one)| parts[..at].iter().any(|other| conflict(one, other)));
    node.refuse(conflicts, "the branches of `allOf` conflict");
}

/// Whether two schemas give different values to one constraint.
fn conflict(one: &Value, other: &Value) -> bool {
    let differs = |keyword: &str| one.get(keyword).zip(other.get(keyword)).is_some_and(|(a, b)| a != b);
    "type enum const format pattern items".split(' ').any(differs)
        || properties(one).any(|(name, own)| other["properties"].get(name).is_some_and(|theirs| conflict(own, theirs)))
}

fn gemini(node: &mut Node<'_>) {
    node.refuse_ref_siblings_but(|keyword| keyword.starts_with('$'));
    let is_odd = |member: &Value| !member.is_string() && !member.is_number();
    node.refuse(list(&node.schema["enum"]).iter().any(is_odd), "`enum` takes only strings and numbers");
    let is_unlisted = node.text("$ref").is_some_and(|target| target.starts_with("#/definitions/"));
    node.refuse(is_unlisted, "definitions belong in `$defs`");
    node.refuse(node.schema["items"].is_array(), "a tuple needs `prefixItems`");
}

/// Besides its errors, what llama.cpp misreads so that a valid value cannot be written.
fn llama_cpp(node: &mut Node<'_>) {
    let is_anchored = |pattern: &str| pattern.starts_with('^') && pattern.ends_with('$');
    node.refuse(!node.text("pattern").is_none_or(is_anchored), "`pattern` must be anchored at both ends");
    node.refuse(node.text("$ref").is_some_and(|target| !target.starts_with("#/")), "`$ref` must start with `#/`");
    node.refuse(
        !node.has("type properties anyOf oneOf allOf $ref enum const"),
        "an untyped schema is read as an object",
    );
    node.refuse_keywords("allOf prefixItems");
    node.refuse(node.has("anyOf oneOf") && node.has("properties items"), "the shape beside a union is dropped");
}

/// What xgrammar declines, which is a 400 where that backend is pinned.
fn vllm(node: &mut Node<'_>) {
    node.refuse_keywords("multipleOf uniqueItems contains minContains maxContains patternProperties propertyNames");
    node.refuse_formats_but(VLLM_FORMATS);
    node.refuse(
        node.has("minLength maxLength") && node.has("pattern format"),
        "a length is beside `pattern` or `format`",
    );
    node.refuse(node.pattern().lookaround, "`pattern` has lookaround");
}
