//! Counts lines, and ranks what is wrong with them.

use std::cmp::Reverse;
use std::fmt;

use indexmap::IndexMap;
use outvet::{CallReport, Issue, Report, Stage, Value, internal};
use serde::Serialize;

use super::batches::BROKEN_FILE;
use super::entry::Unreadable;
use super::line::Checked;

/// Replies choose some paths, so beyond this many groups the new ones are counted under [`OTHER_PATHS`].
const MOST_GROUPS: usize = 1000;
const OTHER_PATHS: &str = "(other paths)";
const OTHER_TOOLS: &str = "(other tools)";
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
        write!(out, "{}:{}", self.file, self.line)?;
        if let Some(id) = &self.id {
            write!(out, " (id {})", clip(&id.to_string()))?;
        }
        if !self.message.is_empty() {
            write!(out, ": {}", self.message)?;
        }
        Ok(())
    }
}

/// The findings of one type whose paths differ only in their indexes.
#[derive(Default, Serialize)]
pub struct Group {
    pub stage: &'static str,
    #[serde(rename = "type")]
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    pub path: String,
    /// How many lines have at least one of these findings.
    pub lines: u64,
    pub count: u64,
    pub examples: Vec<Example>,
    #[serde(skip)]
    last_line: u64,
}

impl Group {
    /// The path, after the tool's name if it is in a call.
    pub fn place(&self) -> String {
        match &self.tool {
            Some(tool) => format!("{tool} {}", self.path),
            None => self.path.clone(),
        }
    }

    pub fn code(&self) -> String {
        match &self.rule {
            Some(rule) => format!("{} {rule}", self.kind),
            None => self.kind.to_owned(),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    stage: &'static str,
    kind: &'static str,
    rule: Option<String>,
    tool: Option<String>,
    path: String,
}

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
        if group.last_line != place.line {
            group.last_line = place.line;
            group.lines += 1;
            if group.examples.len() < EXAMPLES {
                let file = place.file.to_owned();
                let id = place.id.cloned();
                group.examples.push(Example { file, line: place.line, id, message: clip(message) });
            }
        }
    }

    fn add_issues(&mut self, issues: &[Issue], tool: Option<&str>, place: Place<'_>) {
        for Issue { stage, kind, rule, path, message, .. } in issues {
            let path = clip(&internal::generalise(path));
            let tool = tool.map(clip);
            self.add(Key { stage: stage.as_str(), kind, rule: rule.clone(), tool, path }, place, message);
        }
    }

    fn absorb(&mut self, later: Self) {
        for (mut key, group) in later.0 {
            if self.0.len() >= MOST_GROUPS && !self.0.contains_key(&key) {
                key.path = OTHER_PATHS.to_owned();
                key.tool = None;
            }
            let own = self.0.entry(key).or_default();
            own.lines += group.lines;
            own.count += group.count;
            let room = EXAMPLES - own.examples.len();
            own.examples.extend(group.examples.into_iter().take(room));
        }
    }

    fn rank(self) -> Vec<Group> {
        let named = |(Key { stage, kind, rule, tool, path }, group)| Group { stage, kind, rule, tool, path, ..group };
        let mut groups: Vec<Group> = self.0.into_iter().map(named).collect();
        groups.sort_by_key(|group| Reverse(group.lines));
        groups
    }
}

/// The calls of one tool, by their verdicts.
#[derive(Default, Serialize)]
pub struct ToolCounts {
    pub name: String,
    pub calls: u64,
    pub valid: u64,
    pub review: u64,
    pub refused: u64,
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
    /// The valid lines' share of all lines, the unreadable ones too.
    pub valid_rate: f64,
    pub stages: Stages,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolCounts>,
    pub failures: Vec<Group>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub review: Vec<Group>,
    pub unreadable_lines: Vec<Group>,
    pub warnings: Vec<Group>,
    pub repairs: Vec<Group>,
    /// How many lines were a provider's own response or batch result.
    #[serde(skip)]
    pub batch_lines: u64,
}

impl Summary {
    pub fn rankings(&self) -> [(&'static str, &[Group]); 5] {
        [
            ("Failures", &self.failures),
            ("Review", &self.review),
            ("Unreadable", &self.unreadable_lines),
            ("Warnings", &self.warnings),
            ("Repairs", &self.repairs),
        ]
    }

    /// Why the figures are not those of the whole input.
    pub fn warning(&self) -> Option<String> {
        let broken = self.unreadable_lines.iter().find(|group| group.kind == BROKEN_FILE);
        let (warning, cause) = if self.unreadable == self.total {
            ("No line could be read.", broken.or(self.unreadable_lines.first()))
        } else if broken.is_some() {
            ("A file could not be read to its end, so this summary is not complete.", broken)
        } else {
            return None;
        };
        match cause.and_then(|group| group.examples.first()) {
            Some(example) => Some(format!("{warning} {example}")),
            None => Some(format!("{warning} The input is empty.")),
        }
    }

    fn add_counts(&mut self, more: &Self) {
        self.valid += more.valid;
        self.unreadable += more.unreadable;
        self.repaired += more.repaired;
        self.batch_lines += more.batch_lines;
        self.stages.syntax += more.stages.syntax;
        self.stages.schema += more.stages.schema;
        self.stages.semantic += more.stages.semantic;
    }
}

/// A summary in the making, of one batch or of all so far.
#[derive(Default)]
pub struct Tally {
    counts: Summary,
    tools: IndexMap<String, ToolCounts>,
    failures: Groups,
    review: Groups,
    unreadable: Groups,
    warnings: Groups,
    repairs: Groups,
}

impl Tally {
    pub fn count(&mut self, outcome: &Result<Checked, Unreadable>, place: Place<'_>) {
        match outcome {
            Ok(checked) => self.count_checked(checked, place),
            Err(Unreadable { kind, message }) => {
                self.counts.unreadable += 1;
                let key = Key { stage: "input", kind, rule: None, tool: None, path: String::new() };
                self.unreadable.add(key, place, message);
            }
        }
    }

    pub fn count_provider_line(&mut self) {
        self.counts.batch_lines += 1;
    }

    fn count_checked(&mut self, checked: &Checked, place: Place<'_>) {
        match checked.stage() {
            Stage::Syntax => self.counts.stages.syntax += 1,
            Stage::Schema => self.counts.stages.schema += 1,
            Stage::Semantic => self.counts.stages.semantic += 1,
            Stage::Completed => self.counts.valid += 1,
        }
        if checked.is_valid() && checked.reports().any(|report| !report.repairs.is_empty()) {
            self.counts.repaired += 1;
        }
        for CallReport { name, report, .. } in checked.calls.iter().flatten() {
            let counts = self.tools.entry(clip(name)).or_default();
            counts.calls += 1;
            match report {
                report if report.valid => counts.valid += 1,
                report if report.needs_review() => counts.review += 1,
                _ => counts.refused += 1,
            }
            self.count_findings(report, Some(name), place);
        }
        if let Some(report) = &checked.reply {
            self.count_findings(report, None, place);
        }
    }

    fn count_findings(&mut self, report: &Report, tool: Option<&str>, place: Place<'_>) {
        self.failures.add_issues(&report.errors, tool, place);
        self.review.add_issues(&report.review, tool, place);
        self.warnings.add_issues(&report.warnings, tool, place);
        for repair in &report.repairs {
            let path = clip(&internal::generalise(&repair.path));
            let key = Key { stage: "repair", kind: repair.kind, rule: None, tool: tool.map(clip), path };
            self.repairs.add(key, place, &internal::change_of(repair));
        }
    }

    pub fn absorb(&mut self, later: Self) {
        self.counts.add_counts(&later.counts);
        for (name, more) in later.tools {
            let has_room = self.tools.len() < MOST_GROUPS || self.tools.contains_key(&name);
            let counts = self.tools.entry(if has_room { name } else { OTHER_TOOLS.to_owned() }).or_default();
            counts.calls += more.calls;
            counts.valid += more.valid;
            counts.review += more.review;
            counts.refused += more.refused;
        }
        self.failures.absorb(later.failures);
        self.review.absorb(later.review);
        self.unreadable.absorb(later.unreadable);
        self.warnings.absorb(later.warnings);
        self.repairs.absorb(later.repairs);
    }

    pub fn rank(self) -> Summary {
        let counts = self.counts;
        let invalid = counts.stages.syntax + counts.stages.schema + counts.stages.semantic;
        let total = counts.valid + invalid + counts.unreadable;
        let mut tools: Vec<_> = self.tools.into_iter().map(|(name, counts)| ToolCounts { name, ..counts }).collect();
        tools.sort_by_key(|tool| Reverse((tool.refused, tool.review, tool.calls)));
        Summary {
            total,
            invalid,
            valid_rate: counts.valid as f64 / total.max(1) as f64,
            tools,
            failures: self.failures.rank(),
            review: self.review.rank(),
            unreadable_lines: self.unreadable.rank(),
            warnings: self.warnings.rank(),
            repairs: self.repairs.rank(),
            ..counts
        }
    }
}
