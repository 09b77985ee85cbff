//! Counts lines, and ranks what is wrong with them.

use std::cmp::Reverse;
use std::fmt;

use indexmap::IndexMap;
use outvet::{Issue, Report, Stage, Value, internal};
use serde::Serialize;

use super::batches::BROKEN_FILE;
use super::line::Unreadable;

/// Replies choose some paths, so beyond this many groups the new ones are counted under [`OTHER_PATHS`].
const MOST_GROUPS: usize = 1000;
const OTHER_PATHS: &str = "(other paths)";
const EXAMPLES: usize = 3;
const LONGEST_TEXT: usize = 400;

#[derive(Clone, Copy, Serialize)]
pub struct Place<'p> {
    pub file: &'p str,
    pub line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<&'p Value>,
}

#[derive(Serialize)]
pub struct Example {
    file: String,
    line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Value>,
    message: String,
}

impl fmt::Display for Example {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}{}{}", self.file, self.line, if self.message.is_empty() { "" } else { ": " }, self.message)
    }
}

/// Findings of one type at like places.
#[derive(Default, Serialize)]
pub struct Group {
    pub stage: &'static str,
    #[serde(rename = "type")]
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    pub path: String,
    /// How many lines have at least one.
    pub lines: u64,
    pub count: u64,
    pub examples: Vec<Example>,
    #[serde(skip)]
    last_line: u64,
}

impl Group {
    pub fn code(&self) -> String {
        self.rule.as_ref().map_or_else(|| self.kind.to_owned(), |rule| format!("{} {rule}", self.kind))
    }
}

type Key = (&'static str, &'static str, Option<String>, String);

#[derive(Default)]
struct Groups(IndexMap<Key, Group>);

fn clip(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST_TEXT);
    if end < text.len() { format!("{}…", &text[..end]) } else { text.to_owned() }
}

impl Groups {
    fn add(&mut self, key: Key, place: Place<'_>, message: &str) {
        let group = self.0.entry(key).or_default();
        group.count += 1;
        if std::mem::replace(&mut group.last_line, place.line) != place.line {
            group.lines += 1;
            if group.examples.len() < EXAMPLES {
                let (file, id) = (place.file.to_owned(), place.id.cloned());
                group.examples.push(Example { file, line: place.line, id, message: clip(message) });
            }
        }
    }

    fn add_issues(&mut self, issues: &[Issue], place: Place<'_>) {
        for Issue { stage, kind, rule, path, message, .. } in issues {
            self.add((stage.as_str(), kind, rule.clone(), clip(&internal::generalise(path))), place, message);
        }
    }

    fn absorb(&mut self, later: Self) {
        for (mut key, group) in later.0 {
            if self.0.len() >= MOST_GROUPS && !self.0.contains_key(&key) {
                key.3 = OTHER_PATHS.to_owned();
            }
            let own = self.0.entry(key).or_default();
            (own.lines, own.count) = (own.lines + group.lines, own.count + group.count);
            let room = EXAMPLES - own.examples.len();
            own.examples.extend(group.examples.into_iter().take(room));
        }
    }

    fn rank(self) -> Vec<Group> {
        let named = |((stage, kind, rule, path), group)| Group { stage, kind, rule, path, ..group };
        let mut groups: Vec<Group> = self.0.into_iter().map(named).collect();
        groups.sort_by_key(|group| Reverse(group.lines));
        groups
    }
}

/// Invalid lines, by the earliest stage that failed.
#[derive(Default, Serialize)]
pub struct Stages {
    pub syntax: u64,
    pub schema: u64,
    pub semantic: u64,
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub total: u64,
    pub valid: u64,
    pub invalid: u64,
    pub unreadable: u64,
    /// Valid lines that needed a repair.
    pub repaired: u64,
    /// Of all lines, the unreadable ones too.
    pub valid_rate: f64,
    pub stages: Stages,
    pub failures: Vec<Group>,
    pub unreadable_lines: Vec<Group>,
    pub warnings: Vec<Group>,
    pub repairs: Vec<Group>,
    #[serde(skip)]
    pub batch_lines: u64,
}

impl Summary {
    pub fn rankings(&self) -> [(&'static str, &[Group]); 4] {
        [
            ("Failures", &self.failures),
            ("Unreadable", &self.unreadable_lines),
            ("Warnings", &self.warnings),
            ("Repairs", &self.repairs),
        ]
    }

    /// Why the figures are not those of the whole input.
    pub fn warning(&self) -> Option<String> {
        let broken = self.unreadable_lines.iter().find(|group| group.kind == BROKEN_FILE);
        let (warning, cause) = match broken {
            _ if self.unreadable == self.total => ("No line could be read.", broken.or(self.unreadable_lines.first())),
            Some(_) => ("A file could not be read to its end, so this summary is not complete.", broken),
            None => return None,
        };
        let example = cause.and_then(|group| group.examples.first());
        Some(example.map_or_else(|| format!("{warning} The input is empty."), |example| format!("{warning} {example}")))
    }

    fn counts(&mut self) -> [&mut u64; 7] {
        let Stages { syntax, schema, semantic } = &mut self.stages;
        [&mut self.valid, &mut self.unreadable, &mut self.repaired, &mut self.batch_lines, syntax, schema, semantic]
    }
}

/// A summary in the making, of one batch or of all so far.
#[derive(Default)]
pub struct Tally {
    counts: Summary,
    /// In the order of [`Summary::rankings`].
    groups: [Groups; 4],
}

impl Tally {
    pub fn count(&mut self, outcome: &Result<Report, Unreadable>, place: Place<'_>, is_from_provider: bool) {
        let (counts, [failures, unreadable, warnings, repairs]) = (&mut self.counts, &mut self.groups);
        counts.batch_lines += u64::from(is_from_provider);
        let report = match outcome {
            Ok(report) => report,
            Err(Unreadable { kind, message }) => {
                counts.unreadable += 1;
                return unreadable.add(("input", kind, None, String::new()), place, message);
            }
        };
        *match report.stage {
            Stage::Syntax => &mut counts.stages.syntax,
            Stage::Schema => &mut counts.stages.schema,
            Stage::Semantic => &mut counts.stages.semantic,
            Stage::Completed => &mut counts.valid,
        } += 1;
        counts.repaired += u64::from(report.valid && !report.repairs.is_empty());
        failures.add_issues(&report.errors, place);
        warnings.add_issues(&report.warnings, place);
        for repair in &report.repairs {
            let change = repair.written.iter().zip(&repair.value).map(|(from, to)| format!("{from} → {to}"));
            let key = ("repair", repair.kind, None, clip(&internal::generalise(&repair.path)));
            repairs.add(key, place, &change.collect::<String>());
        }
    }

    pub fn absorb(&mut self, mut later: Self) {
        self.counts.counts().into_iter().zip(later.counts.counts()).for_each(|(own, more)| *own += *more);
        self.groups.iter_mut().zip(later.groups).for_each(|(own, more)| own.absorb(more));
    }

    pub fn rank(self) -> Summary {
        let (counts, [failures, unreadable_lines, warnings, repairs]) = (self.counts, self.groups.map(Groups::rank));
        let invalid = counts.stages.syntax + counts.stages.schema + counts.stages.semantic;
        let total = counts.valid + invalid + counts.unreadable;
        let valid_rate = counts.valid as f64 / total.max(1) as f64;
        Summary { total, invalid, valid_rate, failures, unreadable_lines, warnings, repairs, ..counts }
    }
}
