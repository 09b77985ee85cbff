//! Turns the bytes of tokens, which may split a character, into text.

#[derive(Default)]
pub struct Utf8Stream {
    unfinished: Vec<u8>,
}

impl Utf8Stream {
    /// The characters that `bytes` completes, with U+FFFD for bytes that can never be valid.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        self.unfinished.extend_from_slice(bytes);
        let tail = self.unfinished.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let may_continue = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let end = self.unfinished.len() - if may_continue { tail.len() } else { 0 };
        let text = String::from_utf8_lossy(&self.unfinished[..end]).into_owned();
        self.unfinished.drain(..end);
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_back_half_a_character_and_replaces_invalid_bytes() {
        let mut stream = Utf8Stream::default();
        let pieces = [&b"a\xE2"[..], b"\x82", b"\xACb\xFF", b"\xE2c"].map(|bytes| stream.push(bytes));
        assert_eq!(pieces, ["a", "", "€b\u{FFFD}", "\u{FFFD}c"]);
    }
}
