//! What the sources hold for a number, a date or a time, found before the model is asked.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::outline::Field;
use super::{EvidenceCheck, Searches};
use crate::checks::{Level, Rule};
use crate::expr::{Selector, Val};
use crate::json::path::Step;
use crate::json::tape::Tape;
use crate::json::{Map, Types, Value};
use crate::limits::{Fuel, Limits};
use crate::schema::{Schema, passes};
use crate::sources::{Candidate, Kind, Search, Sources};

/// More than this many would not narrow down to a list that helps.
const MOST_CONSIDERED: usize = 2000;

/// The values that a source offers for one place.
pub(crate) struct Candidates {
    /// A wildcard stands only where no item or property is named.
    pub at: Selector,
    /// They are all numbers, or all strings.
    pub types: Types,
    /// In the order of the source.
    pub values: Vec<Value>,
    /// No other value of these types can pass. That does not hold where one thing has many spellings, as a time has.
    pub is_complete: bool,
}

/// The request that candidates are wanted for.
pub(crate) struct Occasion<'o> {
    pub schema: &'o Schema,
    pub rules: &'o [&'o Rule],
    pub sources: &'o Sources,
    pub bindings: &'o [Val<'static>],
    pub limits: &'o Limits,
}

pub(super) fn list(check: &EvidenceCheck, mut searches: Searches<'_>, occasion: &Occasion<'_>) -> Vec<Candidates> {
    let mut held = HashMap::default();
    let mut fuel = occasion.limits.fuel(0);
    let mut lists = Vec::new();
    for field in &check.outline.fields {
        for &(entry, kind) in &field.entries {
            let sources = &check.entries[entry].sources;
            held.entry((entry, kind)).or_insert_with(|| held_by(sources, kind, &searches.get(entry, kind).0, occasion));
        }
        let each: Vec<&IndexSet<String>> = field.entries.iter().filter_map(|key| held.get(key)?.as_ref()).collect();
        let Some(first) = each.first() else { continue };
        let in_all = first.iter().filter(|text| each.iter().all(|texts| texts.contains(*text)));
        let as_value =
            |text: &String| if field.types == Types::NUMBER { text.parse().ok() } else { Some(text.as_str().into()) };
        let Some(mut values) = in_all.map(as_value).collect::<Option<Vec<Value>>>() else { continue };
        let is_date = occasion.schema.format(&field.schemas) == Some("date")
            && field.entries.iter().all(|(_, kind)| *kind == Kind::Date);
        let is_complete = field.types == Types::NUMBER || is_date;
        if is_complete {
            values.retain(|value| !is_refused(value, field, occasion, &mut fuel));
        }
        if fuel.is_spent() {
            break;
        }
        lists.push(Candidates { at: field.at.clone(), types: field.types, values, is_complete });
    }
    lists
}

/// `None` if a source is missing, or they hold too many.
fn held_by(names: &[String], kind: Kind, search: &Search<'_>, occasion: &Occasion<'_>) -> Option<IndexSet<String>> {
    let mut values = IndexSet::new();
    for name in names {
        let candidates = occasion.sources.source(name)?.candidates(kind, search);
        values.extend(candidates.into_iter().map(|Candidate { value, .. }| value));
    }
    (values.len() <= MOST_CONSIDERED).then_some(values)
}

/// Whether the schema, or a rule that reads nothing else of the reply, refuses the value.
fn is_refused(value: &Value, field: &Field, occasion: &Occasion<'_>, fuel: &mut Fuel) -> bool {
    let alone = Tape::from_value(value);
    if !field.schemas.iter().all(|&id| passes(occasion.schema, id, &alone, 0, fuel)) {
        return true;
    }
    let steps = &field.at.0[..];
    for rule in occasion.rules.iter().filter(|rule| rule.level == Level::Error) {
        let breaks_rule = match steps {
            _ if covers(&rule.at, steps) => reads_only(rule, None) && rule.refuses(&alone, occasion.bindings, fuel),
            [parent @ .., Some(Step::Key(name))] if covers(&rule.at, parent) && reads_only(rule, Some(name)) => {
                let object = Map(vec![(name.clone(), value.clone())]);
                rule.refuses(&Tape::from_value(&object.into()), occasion.bindings, fuel)
            }
            _ => false,
        };
        if breaks_rule {
            return true;
        }
    }
    false
}

/// Whether `at` leads to every value that `steps` do.
fn covers(at: &Selector, steps: &[Option<Step>]) -> bool {
    at.0.len() == steps.len() && at.0.iter().zip(steps).all(|(own, step)| own.is_none() || own == step)
}

/// Whether a rule reads no more of the reply than one field of `self`, or else `self` alone.
fn reads_only(rule: &Rule, field: Option<&str>) -> bool {
    rule.conditions().map(|expr| expr.reads()).all(|reads| {
        let reads_others = reads.fields.iter().any(|read| Some(*read) != field) || (reads.this && field.is_some());
        !reads.root && !reads.history() && !reads.key && !reads_others
    })
}
