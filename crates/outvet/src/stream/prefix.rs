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
    /// Where the last string starts.
    string_start: usize,
    /// Nothing but reasoning or a fence comes before it, so it is not a bracket in a sentence.
    pub is_answer: bool,
}

impl<'t> Prefix<'t> {
    pub fn find(text: &'t str) -> Option<Self> {
        let reasoned = crate::reply::answer_start(text)?;
        let start = reasoned + text[reasoned..].find(['{', '['])?;
        let is_answer = matches!(text[reasoned..start].trim(), "" | "```" | "```json");
        let mut prefix =
            Self { text, start, cut: start, closers: Vec::new(), in_string: false, string_start: start, is_answer };
        let mut expects_key = false;
        let mut string = false;
        let mut is_escaped = false;
        for (at, byte) in text.bytes().enumerate().skip(start) {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' if string => is_escaped = true,
                b'"' => {
                    string = !string;
                    prefix.string_start = at;
                    prefix.cut = if string || expects_key { prefix.cut } else { at + 1 };
                }
                _ if string => {}
                b'{' | b'[' => {
                    prefix.closers.push(if byte == b'{' { b'}' } else { b']' });
                    prefix.cut = at + 1;
                    expects_key = byte == b'{';
                }
                b'}' | b']' => {
                    prefix.closers.pop();
                    prefix.cut = at + 1;
                    if prefix.closers.is_empty() {
                        break;
                    }
                }
                b',' => {
                    prefix.cut = at;
                    expects_key = prefix.closers.last() == Some(&b'}');
                }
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

    /// With the string that is still arriving, as far as its last whole character.
    pub fn with_open_string(&self) -> Option<String> {
        self.in_string.then(|| self.close(without_open_escape(self.text, self.string_start), "\""))
    }
}

/// Where the string at `start` ends, once an escape that has only partly arrived is left off.
fn without_open_escape(text: &str, start: usize) -> usize {
    let mut at = start;
    while let Some(offset) = text[at..].find('\\') {
        let escape = at + offset;
        let length = match text.as_bytes()[escape + 1..] {
            [b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] => r"\ud83c\udf31".len(),
            [b'u', ..] => r"\u00e9".len(),
            _ => r"\n".len(),
        };
        if escape + length > text.len() {
            return escape;
        }
        at = text.ceil_char_boundary(escape + length);
    }
    text.len()
}
