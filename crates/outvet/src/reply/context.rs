//! What the words around a piece of JSON say about it: whether it is offered as the answer, or only mentioned.

/// Emphasis, quotes and bullets, which may stand between a sentence and its value.
const MARKUP: [char; 12] = [' ', '\t', '\r', '*', '_', '`', '"', '\'', '(', '「', '-', '#'];
/// A clause with one of these words introduces something other than the answer.
const TENTATIVE_WORDS: &str = "draft drafts drafting example sample template placeholder incorrect wrong previous earlier \
    maybe perhaps guess tentative tentatively preliminary entwurf beispiel borrador ejemplo brouillon exemple";
/// The same as phrases, and in scripts that have no spaces or that join particles to a word.
const TENTATIVE_TEXTS: [&str; 18] = [
    "expected format",
    "option a",
    "first attempt",
    "first pass",
    "do not",
    "don't",
    "would look",
    "could be",
    "might be",
    "下書き",
    "草案",
    "草稿",
    "例えば",
    "出力例",
    "入力例",
    "示例",
    "초안",
    "예시",
];
/// So does a line that starts with one of these labels.
const TENTATIVE_LABELS: [&str; 8] =
    ["thinking", "thought", "input", "your input", "your input was", "observation", "attempt", "例"];
/// A later sentence that starts with one of these takes the value back. A word that also starts ordinary sentences, as in
/// "No items were left out", stands here with its punctuation.
const RETRACTIONS: &str = "correction|corrected|actually|oops|hmm|sorry|scratch that|on second thought|on reflection|but wait|\
    i missed|i forgot|i cannot|i can't|this is only|this is just|that is wrong|that's wrong|ignore|disregard|\
    no,|wait,|wait.|wait!|edit:|update:|answer:|final answer:|訂正|修正|更正|정정|すみません|申し訳|失礼しました|죄송|잠깐|아,";
/// A heading with one of these words opens reasoning that has no marker to close it.
const REASONING_WORDS: [&str; 9] =
    ["thinking", "thought", "thoughts", "reasoning", "思考", "思考過程", "推論", "생각", "추론"];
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

    /// Whether the words that lead up to it call it a draft, an example or the like.
    pub fn is_tentative(&self) -> bool {
        let lead = self.before.trim_end().trim_end_matches(|c| MARKUP.contains(&c) || ":：,".contains(c));
        let line = tail(lead).rsplit('\n').next().unwrap_or_default().to_lowercase();
        let label = line.split([':', '：']).next().unwrap_or_default().trim_matches(MARKUP);
        let clause = line.rsplit(['.', '!', '?', ',', '。', '、']).next().unwrap_or_default();
        let mut words = clause.split(|c: char| !c.is_alphabetic());
        TENTATIVE_LABELS.contains(&label)
            || words.any(|word| TENTATIVE_WORDS.split(' ').any(|tentative| word == tentative))
            || TENTATIVE_TEXTS.iter().any(|text| clause.contains(text))
    }

    pub fn is_alone(&self) -> bool {
        self.lead().is_empty() && self.ends_line()
    }

    /// Whether a list of small numbers is placed as a footnote is, as in "I cannot help with that [1]".
    pub fn cites(&self) -> bool {
        let names_sources = CITING.iter().any(|word| self.last_word().eq_ignore_ascii_case(word));
        !self.is_alone() && (!self.is_introduced() || names_sources)
    }

    /// As in `- [ ] Original box`.
    pub fn is_checkbox(&self) -> bool {
        let line = tail(self.before).rsplit('\n').next().unwrap_or_default();
        let is_bulleted = self.before.ends_with("- ") || self.before.ends_with("* ");
        is_bulleted && (line.trim().len() == 1 || !self.ends_line())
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

/// Where the text that follows a value takes it back, or announces something that never comes.
pub(super) fn retraction(after: &str) -> Option<usize> {
    let mut start = 0;
    for sentence in after.split_inclusive(['\n', '.', '!', '?', '。', '>']) {
        let words = sentence.trim_start_matches(|c: char| !c.is_alphanumeric());
        let opens_with = |opening: &str| {
            let Some((first, rest)) = words.split_at_checked(opening.len()) else { return false };
            first.eq_ignore_ascii_case(opening) && !rest.starts_with(|c: char| c.is_ascii_alphabetic())
        };
        if RETRACTIONS.split('|').any(opens_with) {
            return Some(start);
        }
        start += sentence.len();
    }
    let end = after.trim_end_matches(|c: char| c.is_whitespace() || c == '*');
    end.strip_suffix([':', '：']).map(str::len)
}

/// Whether a value stands in the midst of reasoning: the text before it opens with a heading such as `## Thinking`, and
/// more words follow it.
pub(super) fn is_amid_reasoning(before: &str, after: &str) -> bool {
    let Some((heading, _)) = before.trim_start().split_once('\n') else { return false };
    let is_one_word = !heading.trim().contains(' ');
    let is_heading = is_one_word
        || heading.starts_with(['#', '*'])
        || heading.trim_end().ends_with([':', '：', '…'])
        || heading.contains("...");
    let heading = heading.to_lowercase();
    let mut words = heading.split(|c: char| !c.is_alphabetic());
    is_heading && words.any(|word| REASONING_WORDS.contains(&word)) && after.contains(char::is_alphabetic)
}

fn tail(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_LEAD))..]
}
