//! What the words around a piece of JSON say about it: whether it is offered as the answer, or only mentioned.

/// Emphasis, quotes and bullets, which may stand between a sentence and its value.
const MARKUP: [char; 12] = [' ', '\t', '\r', '*', '_', '`', '"', '\'', '(', '「', '-', '#'];
/// Labels under which a value is not the answer.
const TENTATIVE: [&str; 12] = [
    "draft",
    "first draft",
    "example",
    "for example",
    "maybe",
    "perhaps",
    "guess",
    "first guess",
    "thinking",
    "thought",
    "template",
    "input",
];
const CITING: [&str; 8] = ["source", "sources", "reference", "references", "ref", "refs", "see", "citation"];
/// A line is read back no further than this, which keeps a search linear.
const LONGEST_LEAD: usize = 80;

/// The text on each side of a value, as far as the nearest marker before it.
#[derive(Clone, Copy)]
pub(super) struct Context<'t> {
    pub before: &'t str,
    pub after: &'t str,
}

impl Context<'_> {
    /// Whether it stands as an answer does: after a colon or "is", at the start of a sentence, or at the end of the text.
    /// In "Maybe {…}, but I should count again" it does not.
    pub fn presents(&self) -> bool {
        let lead = self.lead();
        let starts_sentence = lead.is_empty() || lead.ends_with(['.', '!', '?', '。', '！', '？']);
        let follows_words = lead.ends_with(|c: char| c.is_alphanumeric() || c == ',' || !c.is_ascii());
        let ends_text = self.after.trim_start_matches(|c: char| c.is_whitespace() || ".。!`*".contains(c)).is_empty();
        let is_last = follows_words && (self.ends_line() || ends_text);
        (starts_sentence || self.is_introduced() || is_last) && !self.is_tentative()
    }

    /// Whether the whole clause before it is a label such as "Draft:".
    pub fn is_tentative(&self) -> bool {
        let lead = tail(self.before.trim_end()).trim_end_matches(|c| MARKUP.contains(&c) || c == ':' || c == ',');
        let clause = lead.rsplit(['\n', '.', '!', '?']).next().unwrap_or_default().trim_start_matches(MARKUP);
        TENTATIVE.iter().any(|label| clause.eq_ignore_ascii_case(label))
    }

    pub fn is_alone(&self) -> bool {
        self.lead().is_empty() && self.ends_line()
    }

    /// Whether a list of small numbers is placed as a footnote is, as in "I cannot help with that [1]".
    pub fn cites(&self) -> bool {
        let names_sources = CITING.iter().any(|word| self.last_word().eq_ignore_ascii_case(word));
        !self.is_alone() && (!self.is_introduced() || names_sources)
    }

    /// As in `rows[0]`, `string[]` and `[1](https://example.org)`.
    pub fn is_subscript_or_link(&self) -> bool {
        self.before.ends_with(|c: char| c.is_ascii_alphanumeric() || "_)]".contains(c)) || self.after.starts_with('(')
    }

    fn is_introduced(&self) -> bool {
        let lead = self.lead();
        lead.ends_with([':', '：', '=', '→', '—', 'は', '은', '는', '是', '为'])
            || ["->", "=>"].iter().any(|arrow| lead.ends_with(arrow))
            || ["is", "are"].contains(&self.last_word())
    }

    fn last_word(&self) -> &str {
        let lead = self.lead().trim_end_matches(|c| MARKUP.contains(&c) || c == ':');
        lead.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default()
    }

    /// What stands before the value on its line.
    fn lead(&self) -> &str {
        tail(self.before.trim_end_matches(MARKUP)).rsplit('\n').next().unwrap_or_default()
    }

    fn ends_line(&self) -> bool {
        matches!(self.after.trim_start_matches([' ', '\t', '\r', '*', '`']).chars().next(), None | Some('\n'))
    }
}

fn tail(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_LEAD))..]
}

/// A line that offers a number, a string or a literal as an answer.
pub(super) struct ScalarLine<'t> {
    /// What stands before its colon, as in `Final: null`. It is empty if the value stands alone.
    pub label: &'t str,
    pub value: &'t str,
}

impl<'t> ScalarLine<'t> {
    pub fn read(line: &'t str) -> Option<Self> {
        let bare = |text: &'t str| text.trim_matches([' ', '\t', '\r', '*', '_', '`', '-']);
        let is_scalar = |text: &str| {
            let is_quoted = text.len() > 1 && text.starts_with('"') && text.ends_with('"');
            let is_number = text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok();
            is_quoted
                || is_number
                || ["null", "none", "true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word))
        };
        let line = line.trim_end();
        if is_scalar(bare(line)) && !line.trim_start().starts_with("- ") {
            return Some(Self { label: "", value: bare(line) });
        }
        let (label, value) = line.split_once([':', '：'])?;
        let value = bare(value.trim_end_matches(['.', '。']));
        is_scalar(value).then(|| Self { label: bare(label).trim_matches('"'), value })
    }

    pub fn is_null(&self) -> bool {
        self.value == "null"
    }
}
