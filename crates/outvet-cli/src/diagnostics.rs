//! Shows errors as a compiler does: the lines with the span marked, and the suggestions below.

use std::io::Write;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use outvet::{CallReport, Evidence, Issue, Problem, Report, internal};

use crate::output::{inert, note, one_line};

const MOST_SHOWN: usize = 20;
/// How much of a long line, and of a long span, is shown.
const LONGEST_LINE: usize = 2000;
const LONGEST_SPAN: usize = 400;

fn show(group: Group<'_>) {
    _ = writeln!(anstream::stderr(), "{}\n", Renderer::styled().render(&[group]));
}

pub const ERROR: Level<'static> = Level::ERROR;
pub const WARNING: Level<'static> = Level::WARNING;

pub fn show_error(message: &str) {
    show(Group::with_title(Level::ERROR.primary_title(inert(message))));
}

/// Adds the lines of `text` around `span`, which starts at the line and column `place`.
fn with_excerpt<'g>(
    group: Group<'g>,
    name: &str,
    text: &str,
    span: Range<usize>,
    place: (usize, usize),
    label: &str,
) -> Group<'g> {
    let start = text.floor_char_boundary(span.start);
    let end = text.floor_char_boundary(span.end.min(start + LONGEST_SPAN)).max(start);
    let before = &text[text.ceil_char_boundary(start.saturating_sub(LONGEST_LINE))..start];
    let after = &text[end..text.floor_char_boundary(end + LONGEST_LINE)];
    let clean = |part: &str| inert(&part.replace('\r', ""));
    let is_whole = before.len() == start || before.contains('\n');
    let before = clean(before.rsplit('\n').next().unwrap_or_default());
    let marked = clean(&text[start..end]);
    let after = clean(after.split('\n').next().unwrap_or_default());
    let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len()).label(inert(label));
    let snippet = Snippet::source(before + &marked + &after).line_start(place.0).annotation(mark);
    if is_whole {
        return group.element(snippet.path(inert(name)));
    }
    group.element(snippet).element(Level::NOTE.message(format!("at {}:{}:{}", inert(name), place.0, place.1)))
}

fn show_issue(issue: &Issue, mark: Range<usize>, level: &Level<'static>, name: &str, reply: &str) {
    let mut group = Group::with_title(level.clone().primary_title(inert(&issue.message)).id(inert(issue.code())));
    if !reply.is_empty() {
        group = with_excerpt(group, name, reply, mark, (issue.line, issue.column), &issue.path);
    }
    show(group.elements(issue.suggestions.iter().map(|suggestion| Level::HELP.message(inert(suggestion)))));
}

/// `name` says where the reply came from.
pub fn show_report<T>(report: &Report<T>, name: &str, reply: &str) {
    let review = WARNING.with_name("review");
    for (issues, level) in [(&report.warnings, WARNING), (&report.review, review), (&report.errors, ERROR)] {
        for issue in issues.iter().take(MOST_SHOWN) {
            show_issue(issue, internal::mark_of(issue, report, reply), &level, name, reply);
        }
        if issues.len() > MOST_SHOWN {
            note(format!("… and {} more; --json lists them", issues.len() - MOST_SHOWN));
        }
    }
    for repair in report.repairs.iter().take(MOST_SHOWN) {
        note(format!("repaired: {} at {}", repair.kind, repair.path));
    }
    if report.repairs.len() > MOST_SHOWN {
        note(format!("… and {} more repairs", report.repairs.len() - MOST_SHOWN));
    }
    for evidence in report.evidence.iter().take(MOST_SHOWN) {
        note(describe_evidence(evidence));
    }
    if report.evidence.len() > MOST_SHOWN {
        note(format!("… and evidence for {} more values; --json lists it", report.evidence.len() - MOST_SHOWN));
    }
}

/// The text is quoted as JSON, which keeps it on one line.
fn describe_evidence(Evidence { path, source, start, end, text, .. }: &Evidence) -> String {
    let shown = &text[..text.floor_char_boundary(LONGEST_SPAN)];
    let ellipsis = if shown.len() < text.len() { "…" } else { "" };
    format!("evidence: {path} at {source}[{start}:{end}]: {}{ellipsis}", outvet::Value::from(shown))
}

/// Such as "refused  messages[3]  refund".
pub fn call_heading(call: &CallReport) -> String {
    let verdict = match &call.report {
        report if report.valid => "ok",
        report if report.needs_review() => "review",
        _ => "refused",
    };
    format!("{verdict:<7}  messages[{}]  {}", call.message, one_line(&call.name))
}

/// The verdict in a few words, such as "invalid: 2 errors, from the schema stage".
pub fn summary<T>(report: &Report<T>) -> String {
    let stage = report.stage.as_str();
    match report.errors.len() {
        0 if report.needs_review() => "not accepted: it needs a person's approval".to_owned(),
        0 => "valid".to_owned(),
        1 => format!("invalid: 1 error, from the {stage} stage"),
        count => format!("invalid: {count} errors, from the {stage} stage"),
    }
}

pub fn show_problems(problems: &[Problem], level: &Level<'static>) {
    for problem in problems {
        let group = with_place(Group::with_title(level.clone().primary_title(inert(&problem.message))), problem);
        show(group.elements(problem.suggestion.iter().map(|suggestion| Level::HELP.message(inert(suggestion)))));
    }
}

/// Adds as much of a problem's place as is known: its file, its line's number, and that line with the word marked.
fn with_place<'g>(group: Group<'g>, problem: &Problem) -> Group<'g> {
    let Some(file) = &problem.file else { return group };
    let Some(number) = problem.line else { return group.element(Origin::path(inert(file))) };
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let Some(line) = text.trim_start_matches('\u{feff}').lines().nth(number.saturating_sub(1)) else {
        return group.element(Origin::path(inert(file)).line(number));
    };
    let column = problem.column.unwrap_or(1);
    let start = line.chars().take(column - 1).map(char::len_utf8).sum();
    let word_length = line[start..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len() - start);
    with_excerpt(group, file, line, start..start + word_length, (number, column), "")
}
