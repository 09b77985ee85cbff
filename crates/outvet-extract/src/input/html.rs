//! The text of an HTML page: a line for each block and each row of a table, with nothing wrapped or decorated.
//!
//! It reads tags and builds no tree, so its time does not depend on how deep they nest.

use std::cell::RefCell;

use html5ever::tendril::StrTendril;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts};

/// What stands between two pieces of text. Of several, the strongest counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

#[derive(Default)]
struct Page {
    text: String,
    gap: Gap,
    /// Cells have opened since the last text, and each gives a tab.
    tabs: usize,
    /// A cell has opened and has no text yet, so its first block starts no line.
    is_at_cell_start: bool,
    is_at_row_start: bool,
    /// Where the text of the open row starts, unless a table has opened inside it.
    row_start: Option<usize>,
    /// Inside an element whose content is raw text that a reader does not see.
    is_in_code: bool,
    /// How many elements are open that have tags inside, and whose text is left out.
    unseen: usize,
    preformatted: usize,
    /// Inside the reading that is printed above a kanji.
    is_in_ruby: bool,
}

impl Page {
    fn write(&mut self, text: &str) {
        if self.is_in_code || self.is_in_ruby || self.unseen > 0 {
            return;
        }
        for c in text.chars() {
            if c.is_whitespace() && self.preformatted == 0 {
                self.separate(Gap::Space);
            } else if c != '\u{ad}' {
                self.write_gap();
                self.text.push(c);
            }
        }
    }

    fn write_gap(&mut self) {
        if !self.text.is_empty() {
            self.text += match self.gap {
                Gap::None => "",
                Gap::Space => " ",
                Gap::Line => "\n",
                Gap::Paragraph => "\n\n",
            };
        }
        self.text.extend(std::iter::repeat_n('\t', self.tabs));
        self.gap = Gap::None;
        self.tabs = 0;
        self.is_at_cell_start = false;
    }

    fn separate(&mut self, gap: Gap) {
        if !self.is_at_cell_start {
            self.gap = self.gap.max(gap);
        }
    }

    /// A row of several cells becomes one line. One that has a single cell, or holds a table, only lays out the page.
    fn end_row(&mut self) {
        let Some(start) = self.row_start.take() else { return };
        let start = self.text.len() - self.text[start..].trim_start_matches('\n').len();
        if self.text[start..].trim().contains('\t') {
            let row = self.text.split_off(start);
            self.text += &row.replace("\n\n", "\n").replace('\n', " ");
            self.gap = Gap::Line;
        }
    }

    fn start_row(&mut self) {
        self.end_row();
        self.row_start = Some(self.text.len());
        self.gap = self.gap.max(Gap::Line);
        self.tabs = 0;
        self.is_at_row_start = true;
    }

    fn start_cell(&mut self) {
        if !self.is_at_row_start {
            // The blocks that ended the cell before do not end the row.
            if !self.is_at_cell_start {
                self.gap = Gap::None;
            }
            self.tabs += 1;
        }
        self.is_at_row_start = false;
        self.is_at_cell_start = true;
    }

    /// What a field of a form shows.
    fn input(&mut self, tag: &Tag) {
        let shown = match attribute(tag, "type").unwrap_or_default().to_ascii_lowercase().as_str() {
            "hidden" | "password" => "",
            "checkbox" | "radio" if attribute(tag, "checked").is_some() => "[x]",
            "checkbox" | "radio" => "[ ]",
            _ => attribute(tag, "value").unwrap_or_default(),
        };
        self.write(&format!(" {shown} "));
    }

    fn tag(&mut self, tag: &Tag) -> TokenSinkResult<()> {
        let opens = tag.kind == TagKind::StartTag;
        let nest = |depth: usize| if opens { depth + usize::from(!tag.self_closing) } else { depth.saturating_sub(1) };
        self.is_in_code = false;
        match &*tag.name {
            "script" | "style" | "noembed" | "noframes" | "iframe" if opens && !tag.self_closing => {
                self.is_in_code = true;
                let kind = if &*tag.name == "script" { RawKind::ScriptData } else { RawKind::Rawtext };
                return TokenSinkResult::RawData(kind);
            }
            "title" | "textarea" if opens && !tag.self_closing => {
                self.separate(Gap::Line);
                return TokenSinkResult::RawData(RawKind::Rcdata);
            }
            "template" => self.unseen = nest(self.unseen),
            _ if self.unseen > 0 => {}
            "rt" | "rp" => self.is_in_ruby = opens,
            "ruby" | "rb" => self.is_in_ruby = false,
            "pre" => {
                self.preformatted = nest(self.preformatted);
                self.separate(Gap::Paragraph);
            }
            "tr" if opens => self.start_row(),
            "td" | "th" if opens => self.start_cell(),
            "table" => {
                if opens {
                    self.row_start = None;
                }
                self.end_row();
                self.tabs = 0;
                self.is_at_cell_start = false;
                self.separate(Gap::Paragraph);
            }
            "p" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "ul" | "ol" | "dl" | "blockquote" | "hr" | "section"
            | "article" => self.separate(Gap::Paragraph),
            "br" | "div" | "li" | "dt" | "dd" | "title" | "textarea" | "caption" | "address" | "header" | "footer"
            | "main" | "nav" | "aside" | "form" | "fieldset" | "legend" | "figure" | "figcaption" | "details"
            | "summary" | "center" => self.separate(Gap::Line),
            "option" => {
                self.separate(Gap::Line);
                self.write(if attribute(tag, "selected").is_some() { "[x] " } else { "" });
            }
            "img" | "button" | "text" => self.separate(Gap::Space),
            "input" if opens => self.input(tag),
            // Without a mark, `12<sup>99</sup>` would be another number, and a price that is struck out would stand.
            "sup" if opens => self.write("^"),
            "sub" if opens => self.write("_"),
            "del" | "s" | "strike" => self.write("~~"),
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

fn attribute<'t>(tag: &'t Tag, name: &str) -> Option<&'t str> {
    tag.attrs.iter().find(|attribute| &*attribute.name.local == name).map(|attribute| &*attribute.value)
}

struct Sink(RefCell<Page>);

impl TokenSink for Sink {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        match token {
            Token::TagToken(tag) => return self.0.borrow_mut().tag(&tag),
            Token::CharacterTokens(text) => self.0.borrow_mut().write(&text),
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

pub(super) fn text(html: &str) -> String {
    let input = BufferQueue::default();
    input.push_back(StrTendril::from(html));
    let tokenizer = Tokenizer::new(Sink(RefCell::default()), TokenizerOpts::default());
    // It pauses only where the sink asks for that, which this one never does.
    _ = tokenizer.feed(&input);
    tokenizer.end();
    tokenizer.sink.0.take().text
}
