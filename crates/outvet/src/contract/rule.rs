//! Compiles a contract's `rules`.

use super::load::Fields;
use super::mistake::{Mistakes, Spot};
use crate::error::Problem;
use crate::expr::{Binder, NoField, Scope, Shape};
use crate::json::Value;
use crate::json::path::Step;
use crate::rules::{Rule, Selector, path};
use crate::schema::Types;

const KEYS: [&str; 8] = ["id", "at", "assert", "field", "hint", "message", "suggest", "level"];

pub(super) fn compile_all<'s>(
    written: &[Value],
    scope: &Scope<'s>,
    root: &Shape<'s>,
    mistakes: &mut Mistakes,
) -> Vec<Rule> {
    let mut ids = foldhash::HashSet::default();
    let mut rules = Vec::new();
    for value in written {
        let Some(rule) = compile(value, scope, root, mistakes) else { continue };
        if !ids.insert(rule.id.clone()) {
            mistakes.error(Spot::value(&value["id"]), Problem::new(format!("two rules have the id `{}`", rule.id)));
        }
        rules.push(rule);
    }
    rules
}

fn compile<'s>(value: &Value, scope: &Scope<'s>, root: &Shape<'s>, mistakes: &mut Mistakes) -> Option<Rule> {
    let fields = Fields::new(value, "rule", &KEYS, &["id", "assert"], mistakes);
    let (at, this) = fields
        .get("at")
        .map_or_else(|| (Selector::default(), root.clone()), |at| Selector::compile(at, "at", root, mistakes));
    let field = fields.get("field").map(|field| compile_field(field, &this, mistakes)).unwrap_or_default();
    let with_reply = scope.with_reply(root.clone(), this);
    let mut template = |scope, text, name| Binder::new(scope, text, mistakes).template(name);
    let hint = fields.get("hint").and_then(|text| template(scope, text, "hint"));
    let message = fields.get("message").and_then(|text| template(&with_reply, text, "message"));
    let suggest =
        fields.one_or_more("suggest").iter().filter_map(|text| template(&with_reply, text, "suggest")).collect();
    let level = fields.text("level", mistakes).unwrap_or_else(|| "error".to_owned());
    if level != "error" && level != "warning" {
        mistakes.error(Spot::value(&value["level"]), Problem::unknown("level", &level, ["error", "warning"]));
    }
    let assertion = fields.get("assert")?;
    let (assert, _) = Binder::new(&with_reply, assertion, mistakes).expression(Types::BOOLEAN)?;
    let source = assertion.as_str().unwrap_or_default().trim().to_owned();
    Some(Rule {
        id: fields.text("id", mistakes)?,
        at,
        assert,
        source,
        field,
        hint,
        message,
        suggest,
        is_warning: level == "warning",
    })
}

/// A child's name or index, or a path below `self` such as `price.amount`.
fn compile_field(written: &Value, this: &Shape<'_>, mistakes: &mut Mistakes) -> Vec<Step> {
    let name = written.as_str().map_or_else(|| written.to_string(), str::to_owned);
    let as_path =
        || path::parse(&format!("$.{name}")).ok()?.into_iter().map(|(_, step)| step).collect::<Option<Vec<_>>>();
    let steps = match name.parse() {
        Ok(index) if !this.types().overlaps(Types::OBJECT) => vec![Step::Index(index)],
        _ if this.field(&name).is_ok() => vec![Step::Key(name.clone())],
        _ => as_path().unwrap_or_else(|| vec![Step::Key(name.clone())]),
    };
    if let Err(NoField(problem, certain)) =
        steps.iter().try_fold(this.clone(), |shape, step| path::descend(&shape, Some(step)))
    {
        mistakes.add(Spot::value(written), problem, certain);
    }
    steps
}
