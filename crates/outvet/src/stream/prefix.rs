//! The start of a JSON value, closed so that it can be read.

pub(super) struct Prefix<'t> {
    text: &'t str,
    start: usize,
    /// Where the last whole value or bracket ends.
    pub cut: usize,
    /// The closing brackets that are due, innermost last.
    closers: Vec<u8>,
    /// The text ends inside a string that is a value.
    in_string: bool,
    /// Nothing but reasoning or a fence comes before it, so it is not a bracket in a sentence.
    pub is_answer: bool,
}

impl<'t> Prefix<'t> {
    pub fn find(text: &'t str) -> Option<Self> {
        let reasoned = match text.trim_start().starts_with('<') {
            true => text.find("</").and_then(|close| Some(close + text[close..].find('>')? + 1))?,
            false => 0,
        };
        let start = reasoned + text[reasoned..].find(['{', '['])?;
        let is_answer = matches!(text[reasoned..start].trim(), "" | "```" | "```json");
        let mut prefix = Self { text, start, cut: start, closers: Vec::new(), in_string: false, is_answer };
        let (mut expects_key, mut string, mut is_escaped) = (false, false, false);
        for (at, byte) in text.bytes().enumerate().skip(start) {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' if string => is_escaped = true,
                b'"' => {
                    string = !string;
                    prefix.cut = if string || expects_key { prefix.cut } else { at + 1 };
                }
                _ if string => {}
                b'{' | b'[' => {
                    prefix.closers.push(byte + 2);
                    (prefix.cut, expects_key) = (at + 1, byte == b'{');
                }
                b'}' | b']' => {
                    prefix.closers.pop();
                    prefix.cut = at + 1;
                    if prefix.closers.is_empty() {
                        break;
                    }
                }
                b',' => (prefix.cut, expects_key) = (at, prefix.closers.last() == Some(&b'}')),
                b':' => expects_key = false,
                _ => {}
            }
        }
        prefix.in_string = string && !expects_key;
        Some(prefix)
    }

    pub fn is_open(&self) -> bool {
        !self.closers.is_empty()
    }

    /// What precedes the value is blanked, so that offsets stay those of the reply.
    fn close(&self, end: usize, quote: &str) -> String {
        let closers = self.closers.iter().rev().map(|&closer| char::from(closer));
        (" ".repeat(self.start) + &self.text[self.start..end] + quote).chars().chain(closers).collect()
    }

    pub fn closed(&self) -> String {
        self.close(self.cut, "")
    }

    /// It does not parse if the text ends inside an escape.
    pub fn with_open_string(&self) -> Option<String> {
        self.in_string.then(|| self.close(self.text.len(), "\""))
    }
}
