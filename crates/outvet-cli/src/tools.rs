//! Tool definitions: `--tools` reads them, and `outvet schema` writes them for a provider.

use std::path::PathBuf;

use outvet::{Contract, Map, Profile, Value};

use crate::output::Failure;
use crate::{diagnostics, input};

#[derive(clap::Args)]
pub struct ToolsFile {
    /// Tool definitions in any provider's form or in MCP's, in place of the contract's or the request's
    #[arg(id = "tools", long = "tools", value_name = "FILE")]
    pub file: Option<PathBuf>,
}

impl ToolsFile {
    pub fn apply(&self, contract: &Contract) -> Result<Contract, Failure> {
        match &self.file {
            Some(path) => define(contract, input::read_json(path)?),
            None => Ok(contract.clone()),
        }
    }
}

/// The contract with these tools. What they add to its warnings is shown.
pub fn define(contract: &Contract, definitions: Value) -> Result<Contract, Failure> {
    let with_tools = contract.with_tools(definitions)?;
    for warning in with_tools.warnings() {
        if contract.warnings().iter().all(|shown| shown.message != warning.message) {
            diagnostics::show_problems(std::slice::from_ref(warning), &diagnostics::WARNING);
        }
    }
    Ok(with_tools)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

impl Api {
    pub fn of(profile: &Profile) -> Self {
        match profile.name() {
            "openai" | "azure" => Self::Responses,
            "anthropic" => Self::Anthropic,
            "gemini" | "vertex" => Self::Gemini,
            _ => Self::Chat,
        }
    }
}

/// The `tools` of a request to `api`, from a contract that has been lowered for the provider.
pub fn strict_definitions(lowered: &Contract, api: Api) -> Result<Value, Failure> {
    let definitions = lowered.tool_definitions();
    if definitions.is_empty() {
        return Err(Failure::usage("this contract defines no tools; give their definitions with --tools FILE"));
    }
    let tools = definitions.iter().map(|definition| strict_definition(lowered, definition, api));
    let tools = Value::Array(tools.collect::<Result<_, _>>()?);
    Ok(if api == Api::Gemini { Value::Array(vec![object([("functionDeclarations", tools)])]) } else { tools })
}

fn strict_definition(contract: &Contract, definition: &Value, api: Api) -> Result<Value, Failure> {
    let name = definition["name"].as_str().unwrap_or_default();
    let mut description: Vec<_> = definition["description"].as_str().map(str::to_owned).into_iter().collect();
    description.extend(contract.tool_hints(name)?);
    let schema_key = match api {
        Api::Chat | Api::Responses => "parameters",
        Api::Anthropic => "input_schema",
        Api::Gemini => "parametersJsonSchema",
    };
    let mut tool = Map::default();
    if api == Api::Responses {
        tool.insert("type", "function");
    }
    tool.insert("name", name);
    if !description.is_empty() {
        tool.insert("description", description.join("\n"));
    }
    tool.insert(schema_key, definition["parameters"].clone());
    if api != Api::Gemini {
        tool.insert("strict", true);
    }
    let tool = Value::Object(tool);
    Ok(if api == Api::Chat { object([("type", "function".into()), ("function", tool)]) } else { tool })
}

fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    Value::Object(members.into_iter().collect())
}
