//! A request's parameters, and the `let` values that are computed from them.

use std::sync::Arc;

use super::Compiled;
use crate::date::parse_date;
use crate::error::{Error, ErrorKind, Problem, ProblemKind};
use crate::expr::{Bindings, Env, Val};
use crate::json::path::Paths;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::json::{Map, Value};
use crate::limits::Limits;
use crate::messages::Language;
use crate::repair::Repairs;
use crate::schema::{Explainer, Fault, FaultKind, Schema, conform};
use crate::text::near_miss;

pub(crate) struct Param {
    pub name: String,
    pub schema: Schema,
    pub default: Option<Value>,
}

impl Param {
    /// The value to use for `given`. Text converts as under `safe`, since command lines and forms give only text.
    pub fn accept(&self, given: &Value) -> Result<Value, Problem> {
        let mut tape = Tape::from_value(given);
        for fault in self.faults(&mut tape)? {
            if self.is_about_date_format(&fault) {
                self.respell_date(&mut tape, fault.node)?;
            }
        }
        let Some(fault) = self.faults(&mut tape)?.into_iter().next() else { return Ok(tape.to_value(0)) };
        let paths = Paths::new(&tape);
        let explainer = Explainer { schema: &self.schema, tape: &tape, paths: &paths, language: Language::English };
        let issue = explainer.explain(&fault);
        let place = if issue.path == "$" { String::new() } else { format!(" at {}", issue.path) };
        let problem = self.invalid(&format!("{place}: {}", issue.message));
        Err(Problem { suggestion: issue.suggestions.into_iter().next(), ..problem })
    }

    /// Converts the value where that is safe, and returns what is still wrong with it.
    fn faults(&self, tape: &mut Tape<'_>) -> Result<Vec<Fault<'_>>, Problem> {
        match conform(&self.schema, tape, Repairs::SAFE, &Limits::default(), &mut Vec::new()) {
            Ok(validated) => Ok(validated.faults),
            Err(_) => Err(self.invalid(": checking it passed the cost limit")),
        }
    }

    fn is_about_date_format(&self, fault: &Fault<'_>) -> bool {
        let format = self.schema[fault.schema].string.as_ref().and_then(|rules| rules.format);
        matches!(fault.kind, FaultKind::Format) && format.is_some_and(|format| format.name() == "date")
    }

    /// Rewrites a date as a person typed it in the form that JSON Schema asks for.
    fn respell_date(&self, tape: &mut Tape<'_>, node: NodeId) -> Result<(), Problem> {
        let Some(date) = parse_date(tape.text(node)) else {
            let detail = format!(": {} is no date, or its day and month could be either way round", tape.excerpt(node));
            return Err(self.invalid(&detail).suggest("write the year first, as in 2026-04-01"));
        };
        tape.replace_scalar(node, Kind::String, &date.to_string());
        Ok(())
    }

    fn invalid(&self, detail: &str) -> Problem {
        Problem::new(format!("the parameter `{}` is not valid{detail}", self.name))
    }
}

fn params_error(problem: Problem) -> Error {
    Error::new(ErrorKind::Params, vec![problem])
}

impl Compiled {
    /// What expressions can read: `params`, `vocab`, and then each `let` value.
    pub fn bind(&self, given: &Value, limits: &Limits) -> Result<Bindings, Error> {
        let accepted = self.accept_params(given)?;
        let tables =
            self.vocabularies.iter().map(|declared| (declared.name.clone(), Val::Table(declared.table.clone())));
        let mut bindings = vec![Val::from_value(&accepted.into()), Val::Map(Arc::new(tables.collect()))];
        let tape = Tape::from_value(&Value::Null);
        let mut fuel = limits.fuel(0);
        for (name, expr) in &self.lets {
            let mut env = Env::new(&tape, &bindings, fuel);
            let value = env.eval(expr).and_then(|value| env.weigh(&value).map(|()| value.into_owned()));
            fuel = env.fuel;
            let value = value.map_err(|stop| {
                params_error(Problem::new(format!("`{name}` cannot be computed: {}", stop.reason())))
            })?;
            bindings.push(value);
        }
        Ok(bindings.into())
    }

    /// Checks the given parameters, and adds the defaults of the others.
    fn accept_params(&self, given: &Value) -> Result<Map, Error> {
        let Some(given) = given.as_object() else {
            return Err(params_error(Problem::new("the parameters must be an object of names and values")));
        };
        let names = || self.params.iter().map(|param| param.name.as_str());
        let mut problems = Vec::new();
        let mut misspelt = Vec::new();
        for key in given.keys().filter(|key| names().all(|name| name != *key)) {
            if let Some(meant) = near_miss(key, names()) {
                problems.push(Problem::new(format!("unknown parameter `{key}`")).did_you_mean(meant));
                misspelt.push(meant);
            }
        }
        let mut accepted = Map::default();
        for param in &self.params {
            match (given.get(&param.name).map(|value| param.accept(value)), &param.default) {
                (Some(Ok(value)), _) => accepted.insert(&param.name, value),
                (Some(Err(problem)), _) => problems.push(problem),
                (None, Some(default)) => accepted.insert(&param.name, default.clone()),
                (None, None) if misspelt.contains(&param.name.as_str()) => {}
                (None, None) => {
                    let problem = Problem::new(format!("the parameter `{}` is missing", param.name));
                    problems.push(Problem { kind: ProblemKind::MissingParam, ..problem });
                }
            }
        }
        if problems.is_empty() { Ok(accepted) } else { Err(Error::new(ErrorKind::Params, problems)) }
    }
}
