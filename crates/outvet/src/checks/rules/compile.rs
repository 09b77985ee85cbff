//! Compiles a contract's `rules`.

use std::sync::Arc;

use super::{Rule, Rules};
use crate::checks::{Check, Compiler, Level, TypeGuard};
use crate::definition::{Diagnostics, Fields, Location};
use crate::error::Problem;
use crate::expr::{Binder, DEEPEST_LET, Expr, MOST_LETS, NoField, Scope, Selector, Shape, Template, check_name};
use crate::json::path::{self, Step};
use crate::json::{Types, Value};

const KEYS: [&str; 11] = ["id", "tool", "at", "let", "when", "assert", "field", "hint", "message", "suggest", "level"];

pub(in crate::checks) fn compile(written: &[Value], compiler: &mut Compiler<'_, '_>) -> Vec<Arc<dyn Check>> {
    let mut ids = foldhash::HashSet::default();
    let mut rules = Vec::new();
    for value in written {
        let id = &value["id"];
        let name = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
        if *id != Value::Null && !ids.insert(name.clone()) {
            compiler.diagnostics.error(Location::value(id), Problem::new(format!("two rules have the id `{name}`")));
        }
        if compiler.audience.includes(value) {
            rules.extend(compile_rule(value, compiler));
        }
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
    let mut scope = compiler.scope.with_reply(compiler.root.clone(), this.clone());
    let lets = fields.named("let", diagnostics);
    bind_lets(&lets, &mut scope, diagnostics);
    let hint = fields.get("hint").and_then(|text| Binder::new(&scope, text, diagnostics).prompt_template("hint"));
    let mut template = |text, name| Binder::new(&scope, text, diagnostics).template(name);
    let message = fields.get("message").and_then(|text| template(text, "message"));
    let suggest: Vec<_> = fields.one_or_more("suggest").iter().filter_map(|text| template(text, "suggest")).collect();
    let level = fields.choice("level", &Level::NAMES, diagnostics).unwrap_or(Level::Error);
    let mut condition = |key| Some(Binder::new(&scope, fields.get(key)?, diagnostics).expression(Types::BOOLEAN)?.0);
    let when = condition("when");
    let assert = condition("assert")?;
    let is_about_root = |expr: &Expr| expr.reads().root;
    let judges_root = when.iter().chain([&assert]).any(is_about_root);
    let reads_root = judges_root || message.iter().chain(&suggest).flat_map(Template::expressions).any(is_about_root);

    let written = lets.iter().map(|(_, source)| *source).chain(fields.get("when")).chain(fields.get("assert"));
    let source = written.filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
    TypeGuard::collect_read(&source, &at, this, &mut compiler.type_guards);
    if judges_root {
        TypeGuard::collect_read(&source, &Selector::default(), compiler.root.clone(), &mut compiler.type_guards);
    }
    let id = fields.text("id", diagnostics)?;
    Some(Rule { id, at, lets: lets.len(), when, assert, reads_root, field, hint, message, suggest, level })
}

/// Adds the names to `scope`. Each may read those before it.
fn bind_lets(lets: &[(&str, &Value)], scope: &mut Scope<'_>, diagnostics: &mut Diagnostics) {
    if let Some((_, source)) = lets.get(MOST_LETS) {
        let problem = Problem::new(format!("a rule's `let` may have at most {MOST_LETS} names"));
        diagnostics.error(Location::key(source), problem.suggest("split the rule"));
    }
    for (name, source) in lets.iter().take(MOST_LETS) {
        if let Err(problem) = check_name(name) {
            diagnostics.error(Location::key(source), problem);
        } else if scope.has(name) {
            let problem = Problem::new(format!("`{name}` is already a name in the contract's `let`"));
            diagnostics.error(Location::key(source), problem.suggest("give this one another name"));
        }
        // A name whose value is mistaken stays known, so that its uses are not reported too.
        let compiled = Binder::new(scope, source, diagnostics).expression(Types::ALL);
        let (mut value, shape) = compiled.unwrap_or_else(|| (Expr::placeholder(), Shape::ANY));
        if value.depth() > DEEPEST_LET {
            let problem = Problem::new(format!("`{name}` is nested too deeply, with the names that it uses"));
            diagnostics.error(Location::key(source), problem.suggest("split the rule"));
            value = Expr::placeholder();
        }
        scope.bind_let(name, value, shape);
    }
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
