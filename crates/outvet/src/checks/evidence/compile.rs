//! Compiles a contract's `evidence`, and the `x-evidence` marks of its schema.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::{Entry, EvidenceCheck, INPUT, Outline, Rank, Today};
use crate::checks::{Check, Compiler, Level};
use crate::definition::{Fields, Location};
use crate::error::Problem;
use crate::expr::{Binder, Selector};
use crate::json::{Types, Value};
use crate::sources::{DateOrder, Kind, Labels};

/// A mark takes all but the first two.
const KEYS: [&str; 8] = ["tool", "at", "in", "near", "as", "dates", "today", "level"];
const KINDS: [(&str, Kind); 4] =
    [("text", Kind::Text), ("number", Kind::Number), ("date", Kind::Date), ("time", Kind::Time)];
const ORDERS: [(&str, DateOrder); 3] = [("dmy", DateOrder::Dmy), ("mdy", DateOrder::Mdy), ("ymd", DateOrder::Ymd)];

pub(in crate::checks) fn compile(written: &[Value], compiler: &mut Compiler<'_, '_>) -> Vec<Arc<dyn Check>> {
    let mut entries = Vec::new();
    let mut paths = Vec::new();
    let audience = compiler.audience;
    for value in written.iter().filter(|value| audience.includes(value)) {
        let fields = Fields::new(value, "evidence entry", &KEYS, &["at"], compiler.diagnostics);
        paths.extend(fields.get("at").map(|at| (compile_path(at, compiler), entries.len())));
        entries.push(compile_entry(fields, compiler));
    }
    let mut marks = HashMap::default();
    let mut entry_of_mark = HashMap::default();
    let schema = compiler.schema;
    for (id, mark) in schema.evidence_marks() {
        let entry = *entry_of_mark.entry(mark.to_string()).or_insert_with(|| {
            entries.push(compile_mark(mark, compiler));
            entries.len() - 1
        });
        marks.insert(id, entry);
    }
    if entries.is_empty() {
        return Vec::new();
    }
    let source_names: IndexSet<String> = entries.iter().flat_map(|entry| entry.sources.clone()).collect();
    let mut check = EvidenceCheck {
        entries,
        paths,
        marks,
        source_names: source_names.into_iter().collect(),
        vocabularies: compiler.vocabularies.iter().map(|declared| declared.table.clone()).collect(),
        outline: Outline::default(),
    };
    check.outline = Outline::new(&check, schema);
    // Marked values can be reached only through objects and lists, which a schema without `type` does not insist on.
    for (at, _) in &check.outline.marked {
        compiler.guard(at);
    }
    vec![Arc::new(check)]
}

/// A path that leads nowhere would pass every reply, so what is only a doubt in a rule is an error here.
fn compile_path(written: &Value, compiler: &mut Compiler<'_, '_>) -> Selector {
    let earlier_warnings = std::mem::take(&mut compiler.diagnostics.warnings);
    let (selector, shape) = compiler.path(written, "at");
    for (location, problem) in std::mem::replace(&mut compiler.diagnostics.warnings, earlier_warnings) {
        compiler.diagnostics.error(location, problem);
    }
    if shape.types().without(Types::BOOLEAN | Types::NULL) == Types::NONE {
        let problem = Problem::new("only text and numbers can stand in a source, and this path leads to neither");
        compiler.diagnostics.error(Location::value(written), problem.suggest("ask for a quote in a field beside it"));
    }
    selector
}

fn compile_mark(mark: &Value, compiler: &mut Compiler<'_, '_>) -> Entry {
    // The schema holds a copy, and only the original has a line.
    let mark = compiler.evidence_marks.iter().copied().find(|written| *written == mark).unwrap_or(mark);
    let fields = match mark {
        Value::Object(_) => Fields::new(mark, "x-evidence", &KEYS[2..], &[], compiler.diagnostics),
        _ => {
            compiler.diagnostics.expect(mark, "x-evidence", "true, or an object of settings", Value::as_bool);
            Fields::NONE
        }
    };
    compile_entry(fields, compiler)
}

fn compile_entry(fields: Fields<'_>, compiler: &mut Compiler<'_, '_>) -> Entry {
    let diagnostics = &mut *compiler.diagnostics;
    let today = fields.get("today").and_then(|written| match written.as_str().and_then(|text| text.parse().ok()) {
        Some(date) => Some(Today::Fixed(date)),
        None => {
            let binder = Binder::new(compiler.scope, written, diagnostics);
            Some(Today::Computed(binder.expression(Types::STRING | Types::NULL)?.0))
        }
    });
    let near = fields.read("near", "a label, a list of labels, or a list of such lists", diagnostics, ranks);
    let sources = fields.read("in", "a source's name or a list of names", diagnostics, texts);
    Entry {
        sources: sources.unwrap_or_else(|| vec![INPUT.to_owned()]),
        near: near.unwrap_or_default(),
        kind: fields.choice("as", &KINDS, diagnostics),
        order: fields.choice("dates", &ORDERS, diagnostics),
        today,
        level: fields.choice("level", &Level::NAMES, diagnostics).unwrap_or(Level::Error),
    }
}

/// One or more texts, none of them blank.
fn texts(written: &Value) -> Option<Vec<String>> {
    let all = written.as_array().unwrap_or(std::slice::from_ref(written));
    let text = |value: &Value| value.as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned);
    all.iter().map(text).collect::<Option<Vec<_>>>().filter(|texts| !texts.is_empty())
}

/// A flat list is one rank. In a list that holds a list, each item is a rank.
fn ranks(written: &Value) -> Option<Vec<Rank>> {
    let ranked = written.as_array().filter(|items| items.iter().any(|item| item.as_array().is_some()));
    let rank = |item: &Value| texts(item).map(|written| Rank { labels: Labels::new(&written), written });
    ranked.unwrap_or(std::slice::from_ref(written)).iter().map(rank).collect()
}
