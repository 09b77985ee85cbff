//! Compiles a contract's `rules`.

use std::sync::Arc;

use super::{Rule, Rules};
use crate::checks::{Check, Compiler, Level, TypeGuard};
use crate::definition::{Diagnostics, Fields, Location};
use crate::error::Problem;
use crate::expr::{Binder, NoField, Selector, Shape};
use crate::json::path::{self, Step};
use crate::json::{Types, Value};

const KEYS: [&str; 8] = ["id", "at", "assert", "field", "hint", "message", "suggest", "level"];

pub(in crate::checks) fn compile(written: &[Value], compiler: &mut Compiler<'_, '_>) -> Vec<Arc<dyn Check>> {
    let mut ids = foldhash::HashSet::default();
    let mut rules = Vec::new();
    for value in written {
        let Some(rule) = compile_rule(value, compiler) else { continue };
        if !ids.insert(rule.id.clone()) {
            let problem = Problem::new(format!("two rules have the id `{}`", rule.id));
            compiler.diagnostics.error(Location::value(&value["id"]), problem);
        }
        rules.push(rule);
    }
    if rules.is_empty() { Vec::new() } else { vec![Arc::new(Rules(rules))] }
}

fn compile_rule(value: &Value, compiler: &mut Compiler<'_, '_>) -> Option<Rule> {
    let fields = Fields::new(value, "rule", &KEYS, &["id", "assert"], compiler.diagnostics);
    let (at, this) = match fields.get("at") {
        Some(written) => compiler.path(written, "at"),
        None => (Selector::default(), compiler.root.clone()),
    };
    let diagnostics = &mut *compiler.diagnostics;
    let field = fields.get("field").map(|field| compile_field(field, &this, diagnostics)).unwrap_or_default();
    let with_reply = compiler.scope.with_reply(compiler.root.clone(), this.clone());
    let mut template = |scope, text, name| Binder::new(scope, text, diagnostics).template(name);
    let hint = fields.get("hint").and_then(|text| template(compiler.scope, text, "hint"));
    let message = fields.get("message").and_then(|text| template(&with_reply, text, "message"));
    let suggest =
        fields.one_or_more("suggest").iter().filter_map(|text| template(&with_reply, text, "suggest")).collect();
    let level = match fields.text("level", diagnostics).as_deref() {
        None | Some("error") => Level::Error,
        Some("warning") => Level::Warning,
        Some(unknown) => {
            diagnostics
                .error(Location::value(&value["level"]), Problem::unknown("level", unknown, ["error", "warning"]));
            Level::Error
        }
    };
    let assertion = fields.get("assert")?;
    let (assert, _) = Binder::new(&with_reply, assertion, diagnostics).expression(Types::BOOLEAN)?;
    let source = assertion.as_str().unwrap_or_default().trim().to_owned();
    TypeGuard::collect_read(&source, &at, this, &mut compiler.type_guards);
    if assert.reads().root {
        TypeGuard::collect_read(&source, &Selector::default(), compiler.root.clone(), &mut compiler.type_guards);
    }
    Some(Rule { id: fields.text("id", diagnostics)?, at, assert, source, field, hint, message, suggest, level })
}

/// A child's name or index, or a path below `self` such as `price.amount`.
fn compile_field(written: &Value, this: &Shape<'_>, diagnostics: &mut Diagnostics) -> Vec<Step> {
    let name = written.as_str().map_or_else(|| written.to_string(), str::to_owned);
    let as_path =
        || path::parse(&format!("$.{name}")).ok()?.into_iter().map(|(_, step)| step).collect::<Option<Vec<_>>>();
    let steps = match name.parse() {
        Ok(index) if !this.types().overlaps(Types::OBJECT) => vec![Step::Index(index)],
        _ if this.field(&name).is_ok() => vec![Step::Key(name.clone())],
        _ => as_path().unwrap_or_else(|| vec![Step::Key(name.clone())]),
    };
    if let Err(NoField(problem, certain)) = steps.iter().try_fold(this.clone(), |shape, step| shape.descend(Some(step)))
    {
        diagnostics.add(Location::value(written), problem, certain);
    }
    steps
}
