//! The message that tells a model how to put its reply right.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::messages::Language;
use crate::report::{Issue, Remedy};
use crate::text::{listed, shorten};

/// With its closing lines, feedback stays under 8 KB.
const BUDGET: usize = 7400;
const USUAL_LENGTH: usize = 512;
const LONGEST_LINE: usize = 900;
/// Errors of one kind at like places are spelt out this many times, and then only their paths are listed.
const SPELT_OUT: usize = 3;
/// How many bytes of a turn are searched for the opening of feedback.
const FEEDBACK_STARTS_WITHIN: usize = 4096;

/// The messages that a refused call's result opens with.
const CALL_OPENINGS: [&str; 3] = ["call_opening", "call_review", "call_too_costly"];

/// How the model is addressed.
#[derive(Clone, Copy)]
pub(crate) struct Voice {
    pub language: Language,
    /// The feedback is a tool's result, and not a turn of the user's.
    pub is_call: bool,
}

impl Voice {
    fn say(self, for_reply: &'static str, for_call: &'static str) -> &'static str {
        self.language.template(if self.is_call { for_call } else { for_reply })
    }
}

/// `omitted` errors were found beyond those given. The cost limit is no fault of the model's, so it is not listed.
pub(crate) fn write(errors: &[Issue], omitted: usize, voice: Voice) -> String {
    let language = voice.language;
    let mut groups: IndexMap<(&str, String), Vec<&Issue>, RandomState> = IndexMap::default();
    for issue in errors.iter().filter(|issue| issue.remedy != Remedy::MoreCost) {
        groups.entry((issue.code(), generalise(&issue.path))).or_default().push(issue);
    }
    if groups.is_empty() {
        return voice.say("feedback_too_costly", "call_too_costly").to_owned();
    }
    let mut text = String::with_capacity(USUAL_LENGTH) + voice.say("feedback_opening", "call_opening") + "\n";
    let mut number = 0;
    let mut left_out = omitted;
    // One kind of error must not crowd out the others.
    let share = (BUDGET / groups.len().max(1)).max(400);
    for group in groups.values() {
        let start = text.len();
        let shown = write_group(&mut text, group, number + 1, share.min(BUDGET / 2), language);
        if text.len() > BUDGET {
            text.truncate(start);
            left_out += group.len();
        } else {
            number += shown;
        }
    }
    if left_out > 0 {
        _ = write!(text, "\n{}", language.say("feedback_more", &[("count", &left_out)]));
    }
    text + "\n\n" + voice.say("feedback_closing", "call_closing")
}

/// For a value that only a person can let through, where there is nobody to ask.
pub(crate) fn write_review(review: &[Issue], voice: Voice) -> String {
    let mut text = voice.say("feedback_review", "call_review").to_owned() + "\n";
    for (issue, number) in review.iter().take(SPELT_OUT).zip(1..) {
        spell_out(&mut text, number, issue);
    }
    text + "\n\n" + voice.language.template("review_closing")
}

/// Spells out the first errors of a group in about `room` bytes, and lists the paths of the rest. Returns how many it
/// spelt out.
fn write_group(text: &mut String, group: &[&Issue], first_number: usize, room: usize, language: Language) -> usize {
    // A list of one path would save nothing over spelling that error out.
    let most = if group.len() > SPELT_OUT + 1 { SPELT_OUT } else { group.len() };
    let start = text.len();
    let mut shown = 0;
    for issue in &group[..most] {
        let end = text.len();
        spell_out(text, first_number + shown, issue);
        if shown > 0 && text.len() - start > room {
            text.truncate(end);
            break;
        }
        shown += 1;
    }
    if shown < group.len() {
        let paths = listed(group[shown..].iter().map(|issue| &issue.path), 20);
        let count = group.len() - shown;
        let elsewhere = language.say("feedback_elsewhere", &[("count", &count), ("paths", &paths)]);
        _ = write!(text, "\n   {}", shorten(&elsewhere, LONGEST_LINE));
    }
    shown
}

/// What the model wrote stays on its own line, where it cannot pass for an instruction of ours.
pub(crate) fn line(text: &str) -> Cow<'_, str> {
    let text = shorten(text, LONGEST_LINE);
    let has_break = text.as_bytes().contains(&b'\n') || text.as_bytes().contains(&b'\r');
    if has_break { text.replace(['\n', '\r'], " ").into() } else { text }
}

fn spell_out(text: &mut String, number: usize, issue: &Issue) {
    _ = write!(text, "\n{number}. {}: {}", line(&issue.path), line(&issue.message));
    for suggestion in issue.suggestions.iter().take(5) {
        text.extend(["\n   - ", &*line(suggestion)]);
    }
}

/// A path with its indexes as `[*]`.
pub(crate) fn generalise(path: &str) -> String {
    let mut general = String::with_capacity(path.len());
    for piece in path.split_inclusive('[') {
        match piece.trim_start_matches(|c: char| c.is_ascii_digit()) {
            rest if rest.starts_with(']') && rest.len() < piece.len() => general.extend(["*", rest]),
            _ => general += piece,
        }
    }
    general
}

/// Whether a turn is feedback of outvet's. The words tell, since a saved or forwarded conversation keeps nothing else.
pub(crate) fn is_feedback(turn: &str) -> bool {
    static OPENINGS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        AhoCorasick::new(in_every_language(&[&CALL_OPENINGS[..], &["feedback_opening"]].concat())).ok()
    });
    // A note on a recurring error may come first, and a framework may wrap a tool's result in words of its own.
    let start = &turn.as_bytes()[..turn.len().min(FEEDBACK_STARTS_WITHIN)];
    OPENINGS.as_ref().is_some_and(|openings| openings.is_match(start))
}

/// Whether a tool's result is outvet's refusal of the call. One that only quotes those words is not: that call did run.
pub(crate) fn is_refusal(result: &str) -> bool {
    static OPENINGS: LazyLock<Vec<String>> = LazyLock::new(|| in_every_language(&CALL_OPENINGS));
    OPENINGS.iter().any(|opening| result.starts_with(opening))
}

fn in_every_language(keys: &[&str]) -> Vec<String> {
    let languages = Language::codes().filter_map(Language::from_code);
    languages.flat_map(|language| keys.iter().map(move |key| language.say(key, &[]))).collect()
}
