//! Reads a file of any size line by line.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::decode::wrong_encoding;
use super::file::{LONGEST_TEXT, too_large, unreadable};

#[derive(Clone)]
pub(super) struct Line {
    /// From 1.
    pub number: usize,
    /// Without its line break. Bytes that are not text are replaced, so that the shape of a row can still be read.
    pub text: String,
    pub fault: Option<String>,
}

pub(super) struct Lines {
    /// `None` once reading has failed.
    reader: Option<BufReader<DecodeReaderBytes<File, Vec<u8>>>>,
    encoding: &'static Encoding,
    number: usize,
    returned: VecDeque<Line>,
}

impl Lines {
    pub fn new(file: File, encoding: &'static Encoding) -> Self {
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding).filter(|encoding| *encoding != UTF_8))
            .utf8_passthru(true)
            .bom_override(true)
            .strip_bom(true)
            .build(file);
        Self { reader: Some(BufReader::new(decoder)), encoding, number: 0, returned: VecDeque::new() }
    }

    /// Makes these the next lines.
    pub fn put_back(&mut self, lines: Vec<Line>) {
        for line in lines.into_iter().rev() {
            self.returned.push_front(line);
        }
    }

    fn line(&self, bytes: &[u8]) -> Line {
        if bytes.len() > LONGEST_TEXT {
            return Line { number: self.number, text: String::new(), fault: Some(too_large("row", LONGEST_TEXT)) };
        }
        let text = String::from_utf8_lossy(bytes);
        // The decoder has put U+FFFD for what is wrong in any encoding but UTF-8, which can also spell it.
        let is_malformed = if self.encoding == UTF_8 { text.as_bytes() != bytes } else { text.contains('\u{fffd}') };
        let fault = (is_malformed || text.contains('\0')).then(|| wrong_encoding("row", self.encoding));
        // Files that were joined have a byte order mark at the start of each.
        Line { number: self.number, text: text.trim_start_matches('\u{feff}').to_owned(), fault }
    }
}

impl Iterator for Lines {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        if let Some(line) = self.returned.pop_front() {
            return Some(line);
        }
        self.number += 1;
        match read_line(self.reader.as_mut()?) {
            Ok(bytes) => Some(self.line(&bytes?)),
            Err(error) => {
                self.reader = None;
                Some(Line { number: self.number, text: String::new(), fault: Some(unreadable(error)) })
            }
        }
    }
}

/// Up to `\n`, `\r\n` or `\r`. Of a line that is too long, only enough is kept to show that.
fn read_line(reader: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    loop {
        let buffer = reader.fill_buf()?;
        if buffer.is_empty() {
            return Ok(Some(line).filter(|line| !line.is_empty()));
        }
        let length = memchr::memchr2(b'\n', b'\r', buffer).unwrap_or(buffer.len());
        let ending = buffer.get(length).copied();
        if line.len() <= LONGEST_TEXT {
            line.extend_from_slice(&buffer[..length]);
        }
        reader.consume(length + usize::from(ending.is_some()));
        if ending == Some(b'\r') && reader.fill_buf()?.starts_with(b"\n") {
            reader.consume(1);
        }
        if ending.is_some() {
            return Ok(Some(line));
        }
    }
}
