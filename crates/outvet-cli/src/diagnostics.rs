//! Shows errors as a compiler does: the lines with the span marked, and the suggestions below.

use std::io::Write;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use outvet::{Issue, Problem, Report};

use crate::output::{inert, note};

const MOST_SHOWN: usize = 20;
/// How much of a long line, and of a long span, is shown.
const LONGEST_LINE: usize = 2000;
const LONGEST_SPAN: usize = 400;

fn show(group: Group<'_>) {
    _ = writeln!(anstream::stderr(), "{}\n", Renderer::styled().render(&[group]));
}

fn level(is_error: bool) -> Level<'static> {
    if is_error { Level::ERROR } else { Level::WARNING }
}

pub fn show_error(message: &str) {
    show(Group::with_title(Level::ERROR.primary_title(inert(message))));
}

/// The place, and the lines of `text` around `span`, the first of which is numbered `line`.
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
    let (marked, after) = (clean(&text[start..end]), clean(after.split('\n').next().unwrap_or_default()));
    let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len()).label(inert(label));
    let snippet = Snippet::source(before + &marked + &after).line_start(place.0).annotation(mark);
    if is_whole {
        return group.element(snippet.path(inert(name)));
    }
    group.element(snippet).element(Level::NOTE.message(format!("at {}:{}:{}", inert(name), place.0, place.1)))
}

fn show_issue(issue: &Issue, is_error: bool, name: &str, reply: &str) {
    let mut group = Group::with_title(level(is_error).primary_title(inert(&issue.message)).id(inert(issue.code())));
    if !reply.is_empty() {
        group = with_excerpt(group, name, reply, issue.span.clone(), (issue.line, issue.column), &issue.path);
    }
    show(group.elements(issue.suggestions.iter().map(|suggestion| Level::HELP.message(inert(suggestion)))));
}

/// `name` says where the reply came from.
pub fn show_report<T>(report: &Report<T>, name: &str, reply: &str) {
    for (issues, is_error) in [(&report.warnings, false), (&report.errors, true)] {
        issues.iter().take(MOST_SHOWN).for_each(|issue| show_issue(issue, is_error, name, reply));
        if issues.len() > MOST_SHOWN {
            note(format!("… and {} more; --json lists them", issues.len() - MOST_SHOWN));
        }
    }
    report
        .repairs
        .iter()
        .take(MOST_SHOWN)
        .for_each(|repair| note(format!("repaired: {} at {}", repair.kind, repair.path)));
    if report.repairs.len() > MOST_SHOWN {
        note(format!("… and {} more repairs", report.repairs.len() - MOST_SHOWN));
    }
}

/// "2 errors, from the schema stage".
pub fn summary<T>(report: &Report<T>) -> String {
    match report.errors.len() {
        0 => "valid".to_owned(),
        count => format!(
            "invalid: {count} error{}, from the {} stage",
            if count == 1 { "" } else { "s" },
            report.stage.as_str()
        ),
    }
}

pub fn show_problems(problems: &[Problem], are_errors: bool) {
    for problem in problems {
        let mut group = Group::with_title(level(are_errors).primary_title(inert(&problem.message)));
        if let Some(file) = &problem.file {
            let text = problem.line.and_then(|_| std::fs::read_to_string(file).ok()).unwrap_or_default();
            let line =
                problem.line.and_then(|line| text.trim_start_matches('\u{feff}').lines().nth(line.saturating_sub(1)));
            group = match (line, problem.line, problem.column) {
                (Some(line), Some(number), column) => {
                    let start = line.chars().take(column.unwrap_or(1) - 1).map(char::len_utf8).sum();
                    let word =
                        line[start..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len() - start);
                    with_excerpt(group, file, line, start..start + word, (number, column.unwrap_or(1)), "")
                }
                (None, Some(number), _) => group.element(Origin::path(inert(file)).line(number)),
                _ => group.element(Origin::path(inert(file))),
            };
        }
        show(group.elements(problem.suggestion.iter().map(|suggestion| Level::HELP.message(inert(suggestion)))));
    }
}
