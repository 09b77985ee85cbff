//! Line ends, and files that are not JSONL at all.

use std::io::{self, Read};

/// Ends every line with LF, whether it ended with CR, LF or both.
pub struct LineFeeds<R> {
    inner: R,
    follows_cr: bool,
}

impl<R> LineFeeds<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, follows_cr: false }
    }
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let mut rest = &mut buffer[..count];
        while let Some(first) = rest.first_mut() {
            // The LF of a CRLF becomes a space before the next line, so that no byte has to move.
            if std::mem::take(&mut self.follows_cr) && *first == b'\n' {
                *first = b' ';
            }
            let Some(cr) = memchr::memchr(b'\r', rest) else { break };
            rest[cr] = b'\n';
            rest = &mut rest[cr + 1..];
            self.follows_cr = true;
        }
        Ok(count)
    }
}

/// Why a file that starts with `head` cannot be read line by line. Some of its lines might pass for records.
pub fn why_not_jsonl(head: &[u8]) -> Option<&'static str> {
    if matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..]) {
        return Some("the file is UTF-16; save it as UTF-8");
    }
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    let mut lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let first = lines.next()?;
    let second = lines.next()?;
    let only_opens = first.iter().all(|byte| b"[{ ".contains(byte));
    let lists_records = (first.ends_with(b"},") && second.starts_with(b"{")) || second.starts_with(b",");
    match first[0] {
        b'[' if only_opens || lists_records => {
            Some("the file is one JSON array, not JSONL; `jq -c '.[]'` writes a record on each line")
        }
        b'{' if only_opens && second.starts_with(b"\"") => {
            Some("the file is JSON over several lines, not JSONL; `jq -c .` writes a record on each line")
        }
        _ => None,
    }
}
