//! Cuts the input files into batches of whole lines.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::vec;

use flate2::read::MultiGzDecoder;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::entry::Unreadable;
use super::format::{LineFeeds, why_not_jsonl};
use crate::input;
use crate::output::Failure;

/// Small enough to stay in a core's cache, and large enough that threads seldom meet.
const BATCH_BYTES: u64 = 128 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub const BROKEN_FILE: &str = "broken_file";

#[derive(Default)]
pub struct Batch {
    /// The batch's place among those of all files, from 0.
    pub number: u64,
    pub file: Arc<str>,
    pub first_line: u64,
    /// Each line ends with a line break.
    pub text: Vec<u8>,
    /// Why the line that follows `text` cannot be read.
    pub unreadable: Option<Unreadable>,
}

pub struct Batches {
    waiting: vec::IntoIter<PathBuf>,
    reader: Option<BufReader<Box<dyn Read + Send>>>,
    file: Arc<str>,
    next_line: u64,
    next_batch: u64,
    longest_line: usize,
    progress: ProgressBar,
}

impl Batches {
    /// Looks for every file first, so that a mistyped name is reported before any work is done.
    pub fn open(files: &[PathBuf], longest_line: usize) -> Result<Self, Failure> {
        let mut bytes = 0;
        for path in files.iter().filter(|path| *path != Path::new("-")) {
            let metadata = path.metadata().map_err(Failure::io(format!("read {}", path.display())))?;
            if metadata.is_dir() {
                let message = format!("{0} is a folder; name its files, as in {0}/*.jsonl", path.display());
                return Err(Failure::usage(message));
            }
            bytes += metadata.len();
        }
        let template = if bytes > 0 { "{wide_bar} {bytes}/{total_bytes}, {eta} left" } else { "{spinner} {bytes}" };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let progress = ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear);
        let waiting = Vec::from(files).into_iter();
        Ok(Self { waiting, reader: None, file: Arc::default(), next_line: 1, next_batch: 0, longest_line, progress })
    }

    /// Reads the next lines into `batch`. Returns false once every file has been read.
    pub fn fill(&mut self, batch: &mut Batch) -> bool {
        batch.text.clear();
        batch.unreadable = None;
        let opened = match self.reader.take() {
            Some(reader) => Ok(reader),
            None => match self.waiting.next() {
                Some(path) => self.start(&path),
                None => return false,
            },
        };
        if let Err(error) = opened.and_then(|reader| self.read(reader, batch)) {
            batch.drop_partial_line();
            batch.unreadable =
                Some(Unreadable::new(BROKEN_FILE, format!("the file cannot be read from here on: {error}")));
        }
        if self.next_line == 1
            && let Some(reason) = why_not_jsonl(&batch.text)
        {
            batch.text.clear();
            batch.unreadable = Some(Unreadable::new(BROKEN_FILE, reason));
            self.reader = None;
        }
        batch.number = self.next_batch;
        batch.file = self.file.clone();
        batch.first_line = self.next_line;
        self.next_batch += 1;
        self.next_line +=
            memchr::memchr_iter(b'\n', &batch.text).count() as u64 + u64::from(batch.unreadable.is_some());
        true
    }

    fn start(&mut self, path: &Path) -> io::Result<BufReader<Box<dyn Read + Send>>> {
        self.file = path.display().to_string().into();
        self.next_line = 1;
        let (name, file) = input::open(Some(path)).map_err(|failure| io::Error::other(failure.to_string()))?;
        self.file = name.into();
        let mut file = self.progress.wrap_read(file);
        let mut magic = Vec::new();
        file.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
        let is_gzip = magic == GZIP_MAGIC;
        let whole = Cursor::new(magic).chain(file);
        let text: Box<dyn Read + Send> = if is_gzip { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) };
        Ok(BufReader::new(Box::new(LineFeeds::new(text))))
    }

    /// Reads about [`BATCH_BYTES`], up to the end of a line. The reader is kept unless its file has ended.
    fn read(&mut self, mut reader: BufReader<Box<dyn Read + Send>>, batch: &mut Batch) -> io::Result<()> {
        batch.text.reserve(2 * BATCH_BYTES as usize);
        reader.by_ref().take(BATCH_BYTES).read_to_end(&mut batch.text)?;
        let room = self.longest_line - (batch.text.len() - batch.end_of_whole_lines());
        let rest = reader.by_ref().take(room as u64).read_until(b'\n', &mut batch.text)?;
        if rest == room && !batch.text.ends_with(b"\n") {
            batch.drop_partial_line();
            reader.skip_until(b'\n')?;
            let message = format!("the line is longer than {} bytes; raise --max-reply-bytes", self.longest_line);
            batch.unreadable = Some(Unreadable::new("limit_exceeded", message));
        } else if !batch.text.ends_with(b"\n") {
            batch.text.push(b'\n');
        }
        self.reader = (rest > 0).then_some(reader);
        Ok(())
    }
}

impl Batch {
    fn end_of_whole_lines(&self) -> usize {
        memchr::memrchr(b'\n', &self.text).map_or(0, |end| end + 1)
    }

    fn drop_partial_line(&mut self) {
        self.text.truncate(self.end_of_whole_lines());
    }
}
