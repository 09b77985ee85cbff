//! Asks again for only the parts of a reply that were wrong, and puts the answers in their places.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use super::earlier::Earlier;
use crate::engine::Engine;
use crate::feedback::line;
use crate::json::Types;
use crate::json::path::{self, Step};
use crate::json::tape::{Kind, NodeId, Tape};
use crate::json::{Value, quoted};
use crate::messages::Language;
use crate::reply;
use crate::report::{Issue, Remedy, Repair, Report, Stage};
use crate::wire::schema_of_parts;

/// Below these, a whole reply costs little more than a part.
const LARGE_REPLY: usize = 1000;
pub(super) const LONG_LIST: usize = 5;
const MOST_PARTS: usize = 20;
const LONGEST_FEEDBACK: usize = 8000;
/// These are put right by taking something away, which no new value does.
const NEEDS_REMOVAL: [&str; 2] = ["unique_items", "limit_exceeded"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum PatchScope {
    /// The items of long lists that have errors.
    Items,
    /// The simple values that the errors are at, if no error offers a way out that changes another.
    Scalars,
    /// Whatever the errors are at, except a list, which may have to lose items.
    Values,
}

struct Part {
    /// Its key in the answer.
    name: String,
    steps: Vec<Step>,
    span: Range<usize>,
}

pub(super) struct Patch {
    /// The reply that is being mended.
    base: String,
    parts: Vec<Part>,
    pub schema: Value,
    pub feedback: String,
    /// The base's value and errors.
    pub earlier: Earlier,
}

pub(super) enum Answer {
    /// The mended reply, and what it took to read the answer.
    Merged(String, Vec<Repair>),
    /// Some other value, which may be the whole reply.
    Other,
    Unreadable,
}

fn read<'t>(engine: &Engine, text: &'t str) -> Option<reply::Reading<'t>> {
    reply::read(text, engine.root_types() | Types::OBJECT, engine.repairs, &engine.limits).ok()
}

/// The part that holds `span`, which is never the root.
fn locate(tape: &Tape<'_>, span: &Range<usize>, scope: PatchScope) -> Option<(NodeId, Vec<Step>)> {
    let holds = |node: NodeId| tape.node(node).span().start <= span.start && span.end <= tape.node(node).span().end;
    let mut node = 0;
    let mut steps = Vec::new();
    loop {
        let child = match tape.kind(node) {
            Kind::Array => {
                tape.items(node).enumerate().find(|(_, item)| holds(*item)).map(|(i, item)| (i.into(), item))
            }
            Kind::Object => tape.members(node).find(|(_, value)| holds(*value)).map(|(key, value)| (key.into(), value)),
            _ => None,
        };
        let Some((step, child)) = child else {
            let is_wanted = match scope {
                PatchScope::Items => false,
                PatchScope::Scalars => !tape.node(node).is_container(),
                PatchScope::Values => tape.kind(node) != Kind::Array,
            };
            return (is_wanted && node != 0).then_some((node, steps));
        };
        steps.push(step);
        if scope == PatchScope::Items && is_long_list(tape, node) {
            return Some((child, steps));
        }
        node = child;
    }
}

fn is_long_list(tape: &Tape<'_>, node: NodeId) -> bool {
    tape.kind(node) == Kind::Array && tape.len(node) >= LONG_LIST
}

/// Such as `lines_2_amount`.
fn name_of(steps: &[Step]) -> String {
    let word = |step: &Step| match step {
        Step::Key(key) => key.clone(),
        Step::Index(index) => index.to_string(),
    };
    let opening = matches!(steps, [Step::Index(_), ..]).then(|| "item".to_owned());
    opening.into_iter().chain(steps.iter().map(word)).collect::<Vec<_>>().join("_")
}

impl Patch {
    /// Nothing unless every error is in a part that can be asked for alone.
    pub fn plan(engine: &Engine, base: &str, report: &Report, scope: PatchScope) -> Option<Self> {
        let is_replaceable = |issue: &Issue| match scope {
            _ if NEEDS_REMOVAL.contains(&issue.kind) => false,
            PatchScope::Items => true,
            _ if issue.kind == "extra_forbidden" => false,
            PatchScope::Scalars => {
                issue.remedy == Remedy::Here && (issue.rule.is_none() || issue.suggestions.len() == 1)
            }
            PatchScope::Values => true,
        };
        if report.stage == Stage::Syntax
            || (scope == PatchScope::Items && base.len() < LARGE_REPLY)
            || report.errors.len() > 10 * MOST_PARTS
            || !report.errors.iter().all(is_replaceable)
        {
            return None;
        }
        let tape = read(engine, base)?.tape;
        let mut found: IndexMap<_, _> =
            report.errors.iter().map(|issue| locate(&tape, &issue.span, scope)).collect::<Option<_>>()?;
        found.sort_keys();
        let mut parts: Vec<Part> = Vec::new();
        for (node, steps) in found {
            if parts.last().is_none_or(|outer| !steps.starts_with(&outer.steps)) {
                parts.push(Part { name: name_of(&steps), steps, span: tape.node(node).span() });
            }
        }
        let bytes: usize = parts.iter().map(|part| part.span.len()).sum();
        if parts.len() > MOST_PARTS || (scope == PatchScope::Items && 2 * bytes > base.len()) {
            return None;
        }
        // Numbered names keep the schema the same from one run to the next.
        let is_plain = |part: &Part| {
            path::is_identifier(&part.name) && parts.iter().filter(|other| other.name == part.name).count() == 1
        };
        if engine.wire.as_ref().is_some_and(|wire| wire.profile.0.caches_schemas) || !parts.iter().all(is_plain) {
            for (number, part) in (1..).zip(&mut parts) {
                part.name = format!("fix_{number}");
            }
        }
        let places = parts.iter().map(|part| (part.name.as_str(), &part.steps[..]));
        let schema = schema_of_parts(engine.wire_schema(), places, engine.wire.as_deref())?;
        let language = engine.language();
        let earlier = Earlier::new(engine.converted(base)?, report);
        let feedback = match scope {
            PatchScope::Items => ask_for_items(&parts, &tape, &earlier.feedback, language)?,
            _ => ask_for_values(&parts, &report.errors, language),
        };
        (feedback.len() < LONGEST_FEEDBACK).then(|| Self { base: base.to_owned(), parts, schema, feedback, earlier })
    }

    pub fn apply(&self, engine: &Engine, answer: &str) -> Answer {
        let Some(reading) = read(engine, answer) else { return Answer::Unreadable };
        let tape = &reading.tape;
        let is_patch = tape.kind(0) == Kind::Object && tape.len(0) == self.parts.len();
        let values = self.parts.iter().map(|part| is_patch.then(|| tape.member(0, &part.name)).flatten());
        let Some(values) = values.collect::<Option<Vec<_>>>() else { return Answer::Other };
        let mut merged = String::new();
        let mut copied = 0;
        for (part, node) in self.parts.iter().zip(values) {
            merged.extend([&self.base[copied..part.span.start], &answer[tape.node(node).span()]]);
            copied = part.span.end;
        }
        let repairs = reading.repairs.iter().map(|kind| Repair::new(kind.name(), "$".to_owned()));
        Answer::Merged(merged + &self.base[copied..], repairs.collect())
    }
}

fn ask_for_items(parts: &[Part], tape: &Tape<'_>, whole_feedback: &str, language: Language) -> Option<String> {
    let problems = whole_feedback.strip_suffix(&language.say("feedback_closing", &[]))?;
    let keys = parts.iter().map(|Part { name, steps, .. }| {
        let (path, found) = (path::render(steps), tape.to_value(path::follow(tape, 0, steps).0));
        format!("\n- {}: {}", quoted(name), language.say("patch_item", &[("path", &path), ("found", &found)]))
    });
    Some(format!("{problems}{}{}", language.say("patch_closing", &[]), keys.collect::<String>()))
}

/// A small model writes the first value that follows a key, so only the ways out stand there, and not what was wrong.
fn ask_for_values(parts: &[Part], errors: &[Issue], language: Language) -> String {
    let mut problems = String::new();
    let mut keys = String::new();
    for Part { name, steps, span } in parts {
        let path = path::render(steps);
        let mut ways = IndexSet::new();
        if *name != name_of(steps) {
            ways.insert(format!("({path})"));
        }
        for issue in errors.iter().filter(|issue| span.start <= issue.span.start && issue.span.end <= span.end) {
            problems += &format!("{}: {}\n", line(&path), line(&issue.message));
            ways.extend(issue.suggestions.iter().take(5).map(|way| line(way).into_owned()));
        }
        keys += &format!("\n- {}: {}", quoted(name), Vec::from_iter(ways).join(" "));
    }
    format!("{}\n\n{problems}\n{}{keys}", language.say("feedback_opening", &[]), language.say("patch_closing", &[]))
}
