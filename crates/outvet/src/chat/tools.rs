//! Reads the definitions of tools, as any of the providers or an MCP server writes them.

use crate::error::Problem;
use crate::json::{Map, Value};
use crate::text::shorten;

/// The keys under which the APIs keep the schema of a tool's arguments.
const SCHEMA_KEYS: [&str; 5] =
    ["parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"];
/// Gemini writes these numbers as strings.
const COUNTS: [&str; 6] = ["minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties"];

pub(crate) struct ToolDefinition {
    pub name: String,
    pub description: Option<String>,
    /// A JSON Schema that only an object satisfies.
    pub parameters: Value,
}

/// The list of tools in a request's body or an MCP server's answer.
pub(crate) fn listed_tools(body: &Value) -> Option<&Value> {
    let places = [
        &body["tools"],
        &body["functions"],
        &body["config"]["tools"],
        &body["toolConfig"]["tools"],
        &body["result"]["tools"],
    ];
    places.into_iter().find(|place| **place != Value::Null)
}

/// Reads a list of definitions, or an object that has one. The tools that a provider runs itself are passed over.
pub(crate) fn read_tools(written: &Value) -> Result<Vec<ToolDefinition>, Problem> {
    let Some(items) = listed_tools(written).unwrap_or(written).as_array() else {
        return Err(Problem::new("the tools must be a list of definitions, or an object that has one under `tools`"));
    };
    let mut tools = Vec::new();
    for (index, item) in items.iter().enumerate() {
        tools.extend(read_item(item).map_err(|reason| Problem::new(format!("tools[{index}]: {reason}")))?);
    }
    let mut names = foldhash::HashSet::default();
    match tools.iter().find(|tool| !names.insert(&tool.name)) {
        Some(tool) => Err(Problem::new(format!("two tools have the name `{}`", shorten(&tool.name, 80)))),
        None => Ok(tools),
    }
}

fn read_item(item: &Value) -> Result<Vec<ToolDefinition>, String> {
    let members = item.as_object().ok_or("a tool's definition must be an object")?;
    if let Some(declarations) = item["functionDeclarations"].as_array().or(item["function_declarations"].as_array()) {
        return declarations.iter().map(read_tool).collect();
    }
    let tool = item.get("function").or(item.get("toolSpec")).unwrap_or(item);
    let has_schema = SCHEMA_KEYS.iter().any(|key| tool[*key] != Value::Null);
    let is_hosted = match item["type"].as_str() {
        Some(kind) => kind != "function",
        // Gemini names these by their only key, as in `{"googleSearch": {}}`.
        None => tool.get("name").is_none() && members.iter().any(|(_, value)| value.as_object().is_some()),
    };
    if is_hosted && !has_schema { Ok(Vec::new()) } else { Ok(vec![read_tool(tool)?]) }
}

fn read_tool(tool: &Value) -> Result<ToolDefinition, String> {
    let name = tool["name"].as_str().filter(|name| !name.is_empty()).ok_or("the tool has no `name`")?;
    let mut schemas = SCHEMA_KEYS.iter().map(|key| &tool[*key]).filter(|schema| **schema != Value::Null);
    let schema = match (schemas.next(), schemas.next()) {
        // Without a schema the tool takes no arguments, so a misspelt key lets nothing through.
        (None, _) => {
            Map::from_iter([("properties", Map::default().into()), ("additionalProperties", false.into())]).into()
        }
        (Some(schema), None) if is_geminis(schema) => from_gemini(schema),
        (Some(schema), None) => tool["inputSchema"].get("json").unwrap_or(schema).clone(),
        _ => return Err(format!("`{}` has two schemas", shorten(name, 80))),
    };
    let Value::Object(mut parameters) = schema else {
        return Err(format!("the schema of `{}` must be an object", shorten(name, 80)));
    };
    if parameters.get("type").is_none() {
        parameters.insert("type", "object");
    }
    let description = tool["description"].as_str().map(str::to_owned);
    Ok(ToolDefinition { name: name.to_owned(), description, parameters: parameters.into() })
}

fn is_geminis(schema: &Value) -> bool {
    schema["type"].as_str() == Some("OBJECT")
}

/// Gemini's own schemas have types in capitals and `nullable`, and its Python SDK writes their keys in snake case.
fn from_gemini(schema: &Value) -> Value {
    let Some(members) = schema.as_object() else { return schema.clone() };
    let mut converted = Map::default();
    for (key, value) in members.iter().filter(|(_, value)| **value != Value::Null) {
        let key = camel_case(key);
        let value = match (key.as_str(), value) {
            ("nullable" | "propertyOrdering", _) => continue,
            ("type", Value::String(name)) if schema["nullable"] == Value::Bool(true) => {
                vec![Value::from(name.to_lowercase()), "null".into()].into()
            }
            ("type", Value::String(name)) => name.to_lowercase().into(),
            ("properties", Value::Object(named)) => {
                named.iter().map(|(name, part)| (name, from_gemini(part))).collect::<Map>().into()
            }
            ("anyOf", Value::Array(parts)) => parts.iter().map(from_gemini).collect::<Vec<_>>().into(),
            ("items", part) => from_gemini(part),
            (count, Value::String(digits)) if COUNTS.contains(&count) => {
                digits.parse().unwrap_or_else(|_| value.clone())
            }
            _ => value.clone(),
        };
        converted.insert(key, value);
    }
    converted.into()
}

fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        name.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        name.extend(letters);
    }
    name
}
