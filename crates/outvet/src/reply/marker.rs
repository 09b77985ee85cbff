//! The markers that models and chat templates put around an answer: tags, special tokens and banners.
//!
//! A marker is recognised by its shape, and its meaning comes from [`KNOWN`]. One that is not there may mean anything,
//! such as that what follows is a draft.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    OpensReasoning,
    ClosesReasoning,
    OpensAnswer,
    ClosesAnswer,
    /// The model's turn is over, so nothing after it is part of the reply.
    EndsTurn,
    Decoration,
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) struct Marker {
    pub meaning: Meaning,
    /// Reasoning is closed only by a marker with the name of the one that opened it.
    pub name: &'static str,
    pub span: Range<usize>,
}

enum Spelling {
    /// Names that count in any delimiters, case and namespace: `<think>`, `[THINK]`, `◁think▷`, `<mm:think>`,
    /// `<|begin_of_think|>`. With a slash or `end_` before it, a name closes what it opened.
    Names(&'static [&'static str]),
    /// Exact tokens, where a space stands for any white space or none, and the name that pairs them.
    Tokens(&'static str, &'static [&'static str]),
}

use Meaning::*;
use Spelling::{Names, Tokens};

/// Every marker with a known meaning. Where one token starts with another, the longer stands first.
#[rustfmt::skip]
const KNOWN: &[(Meaning, Spelling)] = &[
    (OpensReasoning, Names(&["think", "thinking", "thought", "thoughts", "reasoning", "reflection", "scratchpad"])),
    // OpenAI's harmony format, also as it looks once a server has stripped its special tokens.
    (OpensReasoning, Tokens("harmony", &["<|end|> <|start|> assistant <|channel|> analysis", "<|channel|> analysis", "assistantanalysis"])),
    (ClosesReasoning, Tokens("harmony", &["<|end|> <|start|> assistant <|channel|> final", "<|channel|> final", "assistantfinal"])),
    (Decoration, Tokens("harmony", &["<|message|>", "<|constrain|> json"])),
    (OpensReasoning, Tokens("channel", &["<|channel> thought"])),
    (ClosesReasoning, Tokens("channel", &["<channel|>"])),
    (OpensAnswer, Names(&["json", "answer", "final_answer", "final_response", "output", "response", "result", "solution", "tool_call", "box", "結果", "回答", "结果", "결과", "답변"])),
    (OpensAnswer, Tokens("assistant", &["<|im_start|> assistant", "<|start|> assistant", "<|assistant|>", "<start_of_turn> model", "<|start_header_id|> assistant <|end_header_id|>"])),
    (EndsTurn, Tokens("end", &["<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end|>", "<|return|>", "<|endoftext|>", "<|end_of_text|>", "<end_of_turn>", "<turn|>", "<eos>", "</s>", "<｜end▁of▁sentence｜>", "<|END_OF_TURN_TOKEN|>", "[|endofturn|]"])),
    (EndsTurn, Tokens("transcript", &["\nUser:", "\nHuman:"])),
    (Decoration, Names(&["b", "i", "u", "em", "strong", "p", "br", "hr", "ul", "ol", "li", "pre", "code", "note", "info"])),
    // A comment or an instruction in markup has no name to go by.
    (Unknown, Tokens("markup", &["<!", "<?"])),
];

/// Delimiters and names are read no further than this, which keeps a search linear.
const LONGEST_DELIMITER: usize = 8;
const LONGEST_NAME: usize = 64;

impl Marker {
    /// The marker that starts at `at`, which is outside any JSON value.
    pub fn at(text: &str, at: usize) -> Option<Self> {
        let marker = known_token(text, at).or_else(|| delimited_name(text, at))?;
        if marker.meaning == ClosesReasoning && is_mentioned(&text[..at], &text[marker.span.end..]) {
            return Some(Self { meaning: Unknown, ..marker });
        }
        Some(marker)
    }

    /// The reasoning that harmony opens with a bare word, as in `analysisThe user wants…`.
    pub fn at_start(text: &str, at: usize) -> Option<Self> {
        let rest = text[at..].strip_prefix("analysis")?;
        let is_token = !rest.starts_with([' ', ':', ',', '.']);
        is_token.then(|| Self { meaning: OpensReasoning, name: "harmony", span: at..text.len() - rest.len() })
    }

    /// The marker that closes the reasoning which this one opens.
    pub fn closer(&self, text: &str) -> Option<Self> {
        markers(text, self.span.end).find(|marker| marker.meaning == ClosesReasoning && marker.name == self.name)
    }
}

/// Every marker from `from` on, in JSON strings too.
pub(super) fn markers(text: &str, from: usize) -> impl Iterator<Item = Marker> {
    text[from..].char_indices().filter_map(move |(offset, _)| Marker::at(text, from + offset))
}

/// What a name means outside delimiters, as the label of a code fence.
pub(super) fn meaning_of(name: &str) -> Meaning {
    look_up(name).map_or(Unknown, |(meaning, _)| meaning)
}

/// Whether a marker stands in a sentence as one of its words, as in "stop at </think> and then".
fn is_mentioned(before: &str, after: &str) -> bool {
    let is_quoted = ['`', '"', '\''].iter().any(|quote| before.ends_with(*quote) && after.starts_with(*quote));
    is_quoted
        || (before.ends_with(' ') && after.strip_prefix(' ').is_some_and(|next| next.starts_with(char::is_lowercase)))
}

fn known_token(text: &str, at: usize) -> Option<Marker> {
    let rest = &text[at..];
    if !(rest.starts_with(['<', '[']) || rest.starts_with("assistant") || rest.starts_with('\n')) {
        return None;
    }
    for (meaning, spelling) in KNOWN {
        if let Tokens(name, tokens) = spelling
            && let Some(after) = tokens.iter().find_map(|token| strip_token(rest, token))
        {
            return Some(Marker { meaning: *meaning, name, span: at..text.len() - after.len() });
        }
    }
    None
}

fn strip_token<'t>(text: &'t str, token: &str) -> Option<&'t str> {
    let (first, others) = token.split_once(' ').unwrap_or((token, ""));
    let after = text.strip_prefix(first)?;
    if others.is_empty() { Some(after) } else { strip_token(after.trim_start(), others) }
}

/// A name between delimiters, which is how every marker looks that is not a bare word.
fn delimited_name(text: &str, at: usize) -> Option<Marker> {
    let (before, rest) = text.split_at(at);
    let first = rest.chars().next()?;
    let starts_line = before.is_empty() || before.ends_with('\n');
    let is_banner = starts_line && is_rule(first) && rest[1..].starts_with(first);
    if !is_banner && (!is_delimiter(first) || matches!(first, '>' | ']' | '}')) {
        return None;
    }
    let is_part = |c: char| if is_banner { c == first } else { is_delimiter(c) };
    // The angle bracket in `|<think>` starts a marker of its own.
    let (opening, rest) = split_run(rest, LONGEST_DELIMITER, |c| is_part(c) && (c != '<' || first == '<'));
    let (inside, rest) = split_run(rest, LONGEST_NAME, |c| is_in_name(c) && !is_part(c));
    let (closing, rest) = split_run(rest, opening.chars().count(), |c| is_part(c) && !matches!(c, '<' | '[' | '{'));
    let name = inside.trim();
    if !name.trim_start_matches('/').starts_with(char::is_alphabetic) {
        return None;
    }
    let span = at..text.len() - rest.len();
    let is_closed = !closing.is_empty() && (first != '[' || closing.ends_with(']'));
    let follows_word = before.ends_with(|c: char| c.is_ascii_alphanumeric());
    let is_link = (closing == "]" && rest.starts_with('(')) || name.contains("://");
    let is_address = (opening == "<" && closing == "@") || (opening == "@" && follows_word);
    if is_link || is_address {
        return None;
    }
    if is_closed && let Some((meaning, name)) = look_up(name) {
        return Some(Marker { meaning, name, span });
    }
    let is_tight = name.len() == inside.len();
    // With a digit it is a code, such as `[ORD-1182]`.
    let is_shouted = !name.contains(char::is_lowercase) && !name.contains(char::is_numeric);
    let is_unlike_prose = name.starts_with('/') || name.contains('_') || is_shouted;
    let is_marker = match first {
        _ if is_banner => is_closed,
        // Even an unfinished tag is one, unless it is a comparison such as `a<b`.
        '<' if is_closed && (!name.contains(' ') || name.contains('=')) => true,
        '<' => inside.starts_with(name) && (!follows_word || name.contains('=')),
        // Prose has `[sic]` and `{name}` in the middle of its sentences.
        '[' | '{' => is_closed && (starts_line || opening.len() > 1 || is_unlike_prose),
        _ => is_closed && is_tight && (!follows_word || !name.contains(' ')),
    };
    is_marker.then_some(Marker { meaning: Unknown, name: "", span })
}

fn look_up(written: &str) -> Option<(Meaning, &'static str)> {
    let lower = written.to_lowercase();
    let has_slash = lower.starts_with('/');
    let mut name = lower.trim_matches(['/', ' ']);
    if name.contains('=') {
        name = name.split_once(' ')?.0;
    }
    let name = name.rsplit(':').next()?.replace([' ', '-', '▁'], "_");
    let without = |prefixes: &[&str]| prefixes.iter().find_map(|prefix| name.strip_prefix(prefix));
    let ended = without(&["end_of_", "end_"]);
    let bare = ended.or(without(&["begin_of_", "begin_", "start_of_", "start_"])).unwrap_or(&name);
    KNOWN.iter().find_map(|(meaning, spelling)| {
        let Names(names) = spelling else { return None };
        let known = names.iter().find(|known| **known == bare)?;
        let closes = has_slash || ended.is_some();
        match meaning {
            OpensReasoning if closes => Some((ClosesReasoning, *known)),
            OpensAnswer if closes => Some((ClosesAnswer, *known)),
            _ => Some((*meaning, *known)),
        }
    })
}

/// Splits `text` after at most `longest` characters that all pass `test`.
fn split_run(text: &str, longest: usize, test: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.chars().take(longest).take_while(|&c| test(c)).map(char::len_utf8).sum())
}

/// Brackets, arrows, shapes and pictures: the symbols that are not a sentence's punctuation.
fn is_delimiter(c: char) -> bool {
    match c {
        '▁' => false,
        '\u{2190}'..='\u{2bff}' | '\u{3014}'..='\u{301b}' | '\u{e000}'..='\u{f8ff}' | '\u{1f000}'..='\u{1faff}' => true,
        _ if c.is_ascii() => matches!(c, '<' | '>' | '[' | ']' | '{' | '}' | '|' | '@' | '^'),
        _ => "§¶¦†‡‹›〈〉【】＜＞［］｛｝｜".contains(c),
    }
}

/// What a banner such as `=== DRAFT ===` is drawn with.
fn is_rule(c: char) -> bool {
    matches!(c, '=' | '-' | '%' | ':' | '+' | '$' | '#')
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | ':' | '.' | '/' | ' ' | '=' | '"' | '\'' | '▁')
}
