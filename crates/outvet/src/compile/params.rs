//! A request's parameters, and the `let` values that are computed from them.

use std::sync::Arc;

use super::Compiled;
use crate::date::parse_date;
use crate::error::{Error, ErrorKind, Problem};
use crate::expr::{Bindings, Env, Val};
use crate::json::path::Paths;
use crate::json::tape::{Kind, Tape};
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
        let invalid = |detail: &str| Problem::new(format!("the parameter `{}` is not valid{detail}", self.name));
        let limits = Limits::default();
        let validate = |tape: &mut Tape<'_>| {
            conform(&self.schema, tape, Repairs::SAFE, &limits, &mut Vec::new())
                .map(|validated| validated.faults)
                .map_err(|_| invalid(": checking it passed the cost limit"))
        };
        let is_date = |fault: &Fault<'_>| {
            matches!(fault.kind, FaultKind::Format)
                && self.schema[fault.schema]
                    .string
                    .iter()
                    .flat_map(|rules| rules.format)
                    .any(|format| format.name() == "date")
        };
        for fault in validate(&mut tape)?.into_iter().filter(is_date) {
            let date = parse_date(tape.text(fault.node)).ok_or_else(|| {
                invalid(&format!(
                    ": {} is no date, or its day and month could be either way round",
                    tape.excerpt(fault.node)
                ))
                .suggest("write the year first, as in 2026-04-01")
            })?;
            tape.replace_scalar(fault.node, Kind::String, &date.to_string());
        }
        let Some(fault) = validate(&mut tape)?.into_iter().next() else { return Ok(tape.to_value(0)) };
        let issue =
            Explainer { schema: &self.schema, tape: &tape, paths: &Paths::new(&tape), language: Language::English }
                .explain(&fault);
        let place = if issue.path == "$" { String::new() } else { format!(" at {}", issue.path) };
        Err(Problem {
            suggestion: issue.suggestions.into_iter().next(),
            ..invalid(&format!("{place}: {}", issue.message))
        })
    }
}

impl Compiled {
    pub fn bind(&self, given: &Value, limits: &Limits) -> Result<Bindings, Error> {
        let fail = |problems| Error::new(ErrorKind::Params, problems);
        let given = given
            .as_object()
            .ok_or_else(|| fail(vec![Problem::new("the parameters must be an object of names and values")]))?;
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
                (None, None) => problems.push(Problem::new(format!("the parameter `{}` is missing", param.name))),
            }
        }
        if !problems.is_empty() {
            return Err(fail(problems));
        }
        let tables =
            self.vocabularies.iter().map(|declared| (declared.name.clone(), Val::Table(declared.table.clone())));
        let mut bindings = vec![Val::from_value(&accepted.into()), Val::Map(Arc::new(tables.collect()))];
        let (tape, mut fuel) = (Tape::from_value(&Value::Null), limits.fuel(0));
        for (name, expr) in &self.lets {
            let mut env = Env::new(&tape, &bindings, fuel);
            let value = env.eval(expr).and_then(|value| env.weigh(&value).map(|()| value.into_owned()));
            fuel = env.fuel;
            bindings.push(
                value.map_err(|stop| {
                    fail(vec![Problem::new(format!("`{name}` cannot be computed: {}", stop.reason()))])
                })?,
            );
        }
        Ok(bindings.into())
    }
}
