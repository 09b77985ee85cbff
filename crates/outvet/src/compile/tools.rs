//! Compiles a contract's `tools`. Each tool becomes a contract of its own: its schema, and the checks that name it.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Compiled, Parts, locate_all, top_level_fields};
use crate::chat::{ToolDefinition, read_tools};
use crate::checks::{Audience, KINDS, tools_named};
use crate::definition::{Definition, Diagnostics, Fields, Location};
use crate::error::{Error, ErrorKind, Problem};
use crate::json::{Map, Value};
use crate::text::{near_miss, shorten};

pub(super) const FROM_REQUEST: &str = "from_request";

/// What a contract with the key `tools` says about them.
pub(crate) struct Tools {
    /// The checks of all tools together. They never run, but tell what is read before the tools are known.
    pub outline: Box<Compiled>,
    /// Absent with `from_request`.
    pub own: Option<Arc<Toolset>>,
}

pub(crate) struct Toolset {
    pub by_name: IndexMap<String, Tool>,
    /// For the tools of a request, the contract's own warnings come first.
    pub warnings: Vec<Problem>,
}

pub(crate) struct Tool {
    pub definition: ToolDefinition,
    /// A request may bring a tool that does not fit the rules. Only its own calls fail for that.
    pub compiled: Result<Arc<Compiled>, Error>,
}

/// `definitions` is the value of `tools`, or of the file that it names.
pub(super) fn compile(
    parts: &Parts<'_>,
    definitions: &Value,
    files: &[&Definition],
    diagnostics: &mut Diagnostics,
) -> Tools {
    let any_object = Map::from_iter([("type", "object".into())]).into();
    let mut of_outline = Diagnostics::default();
    let outline = Box::new(parts.compile(Audience::AnyTool, &any_object, &mut of_outline));
    diagnostics.errors.extend(of_outline.errors);
    if definitions.as_str() == Some(FROM_REQUEST) || !diagnostics.errors.is_empty() {
        return Tools { outline, own: None };
    }
    let definitions = match read_tools(definitions) {
        Ok(definitions) => definitions,
        Err(problem) => {
            diagnostics.error(Location::value(definitions), problem);
            return Tools { outline, own: None };
        }
    };
    let names = || definitions.iter().map(|tool| tool.name.as_str());
    for (written, name) in named_tools(parts.fields).filter(|(_, name)| names().all(|known| known != *name)) {
        diagnostics.error(Location::value(written), Problem::unknown("tool", name, names()));
    }
    let toolset = Toolset::compile(parts, definitions, files);
    let failures = toolset.by_name.values().filter_map(|tool| tool.compiled.as_ref().err());
    for problem in failures.flat_map(Error::problems) {
        diagnostics.error(Location::value(&Value::Null), problem.clone());
    }
    Tools { outline, own: Some(Arc::new(toolset)) }
}

/// Each name under a check's `tool`, and where it is written.
fn named_tools(fields: Fields<'_>) -> impl Iterator<Item = (&Value, &str)> {
    let checks = KINDS.iter().flat_map(move |(key, _)| fields.one_or_more(key));
    checks.flat_map(tools_named).filter_map(|written| Some((written, written.as_str()?)))
}

/// Refuses the checks that nothing would be held to: those of tools without `tools`, and the others without `schema`.
pub(super) fn refuse_idle_checks(fields: Fields<'_>, diagnostics: &mut Diagnostics) {
    for check in KINDS.iter().flat_map(|(key, _)| fields.one_or_more(key)) {
        let names = tools_named(check);
        let is_written = check.get("tool").is_some();
        let problem = if is_written && (names.is_empty() || names.iter().any(|name| name.as_str().is_none())) {
            Problem::new("`tool` must be a tool's name or a list of names")
        } else if is_written && fields.get("tools").is_none() {
            Problem::new("this names a tool, and the contract has no `tools`")
                .suggest("add `tools: from_request`, or the file that defines them")
        } else if !is_written && fields.get("schema").is_none() && fields.get("tools").is_some() {
            Problem::new("without `tool` this is about the final answer, and the contract has no `schema` for one")
                .suggest("add `tool` with a name or a list of names")
        } else {
            continue;
        };
        diagnostics.error(Location::value(check.get("tool").unwrap_or(check)), problem);
    }
}

impl Toolset {
    fn compile(parts: &Parts<'_>, definitions: Vec<ToolDefinition>, files: &[&Definition]) -> Self {
        let mut by_name = IndexMap::new();
        let mut warnings = Vec::new();
        for definition in definitions {
            let mut diagnostics = Diagnostics::default();
            let compiled = parts.compile(Audience::Tool(&definition.name), &definition.parameters, &mut diagnostics);
            let locate = |found: &[(Location, Problem)]| {
                let of_tool = |problem: Problem| {
                    let message = format!("for the tool `{}`: {}", shorten(&definition.name, 80), problem.message);
                    Problem { message, ..problem }
                };
                locate_all(found, files).into_iter().map(of_tool).collect::<Vec<_>>()
            };
            warnings.extend(locate(&diagnostics.warnings));
            let compiled = if diagnostics.errors.is_empty() {
                Ok(Arc::new(compiled))
            } else {
                Err(Error::new(ErrorKind::Contract, locate(&diagnostics.errors)))
            };
            by_name.insert(definition.name.clone(), Tool { definition, compiled });
        }
        Self { by_name, warnings }
    }

    /// The tools that a request brings. It need not have all those that the checks name.
    pub fn of_request(contract: &Compiled, definitions: &Value) -> Result<Self, Error> {
        let definitions = read_tools(definitions).map_err(Error::usage)?;
        let written = Definition::from_value(contract.written.clone());
        let fields = top_level_fields(&written.value, &mut Diagnostics::default());
        let parts = Parts { fields, vocabularies: &contract.vocabularies, default_name: Some(&contract.name) };
        let mut toolset = Self::compile(&parts, definitions, &[&written]);
        let named: indexmap::IndexSet<&str> = named_tools(fields).map(|(_, name)| name).collect();
        for name in &named {
            toolset.look_for(name, &named);
        }
        let failures = toolset.by_name.values().filter_map(|tool| tool.compiled.as_ref().err());
        toolset.warnings.extend(failures.flat_map(Error::problems).cloned());
        toolset.warnings.splice(0..0, contract.warnings.iter().cloned());
        Ok(toolset)
    }

    /// A misspelt name would leave a tool without its checks. That is certain only if the letters are the same.
    fn look_for(&mut self, name: &str, named: &indexmap::IndexSet<&str>) {
        if self.by_name.contains_key(name) {
            return;
        }
        let letters = |name: &str| name.to_lowercase().replace(['_', '-', '.', ' '], "");
        let problem = Problem::new(format!("the contract has checks for `{name}`, which is not among the tools"));
        let mut unnamed = self.by_name.iter_mut().filter(|(own, _)| !named.contains(own.as_str()));
        if let Some((own, tool)) = unnamed.find(|(own, _)| letters(own) == letters(name)) {
            tool.compiled = Err(Error::contract(problem.did_you_mean(own)));
            return;
        }
        let meant = near_miss(name, self.by_name.keys().map(String::as_str));
        self.warnings.push(meant.map_or(problem.clone(), |meant| problem.did_you_mean(meant)));
    }
}
