//! Turns files and folders into documents.

mod csv;
mod decode;
mod file;
mod find;
mod html;
mod jsonl;
mod lines;
mod pdf;
mod pdf_layout;

use std::collections::HashSet;
use std::iter::once;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::Encoding;
use siphasher::sip128::SipHasher13;

use crate::record::{Document, Text};
use file::Kind;
use find::Found;
use lines::Lines;

#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// The key or column that holds a row's text.
    pub field: String,
    /// The key or column that holds a row's id.
    pub id: String,
    /// Of text without a byte order mark. The default is UTF-8.
    pub encoding: Option<String>,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { field: "text".to_owned(), id: "id".to_owned(), encoding: None }
    }
}

/// The files of a run, in a stable order.
#[derive(Clone)]
pub struct Inputs {
    files: Arc<[Found]>,
    options: ReadOptions,
    encoding: &'static Encoding,
}

/// A row of a JSONL or CSV file.
struct Row {
    line: usize,
    id: Option<String>,
    text: Result<String, String>,
}

/// A document, and the file or the line where it stands.
type Located = (String, Document);

impl Inputs {
    /// Lists the files, leaving out the folder `out`. It reads none, and fails only for bad usage.
    pub fn find(inputs: &[PathBuf], options: &ReadOptions, out: &Path) -> Result<Self, String> {
        let encoding = decode::encoding_named(options.encoding.as_deref())?;
        Ok(Self { files: find::files(inputs, out)?.into(), options: options.clone(), encoding })
    }

    /// How many documents there are. Only the files that hold rows are read for it.
    pub fn count(&self) -> usize {
        let count = |file: &Found| match Kind::of(&file.path) {
            Ok(Kind::Jsonl | Kind::Csv) => self.read(file).count(),
            _ => 1,
        };
        self.files.iter().map(count).sum()
    }

    /// Reads one document at a time. No two have the same id.
    pub fn documents(&self) -> impl Iterator<Item = Document> + Send + use<> {
        let inputs = self.clone();
        let mut ids = Ids::default();
        (0..self.files.len())
            .flat_map(move |index| inputs.read(&inputs.files[index]))
            .map(move |(place, document)| ids.admit(&place, document))
    }

    fn read(&self, file: &Found) -> Box<dyn Iterator<Item = Located> + Send> {
        self.try_read(file).unwrap_or_else(|cause| whole_file(file, Err(cause)))
    }

    fn try_read(&self, file: &Found) -> Result<Box<dyn Iterator<Item = Located> + Send>, String> {
        let opened = file::open(&file.path)?;
        let rows: Box<dyn Iterator<Item = Row> + Send> = match Kind::of(&file.path)? {
            Kind::Jsonl => Box::new(jsonl::rows(Lines::new(opened, self.encoding), self.options.clone())),
            Kind::Csv => Box::new(csv::rows(Lines::new(opened, self.encoding), &self.options)?),
            kind => return Ok(whole_file(file, file::read(opened, kind, self.encoding))),
        };
        let mut rows = rows.peekable();
        if rows.peek().is_none() {
            return Err("the file has no rows".to_owned());
        }
        let name = file.name.clone();
        Ok(Box::new(rows.map(move |row| {
            let place = format!("{name}:{}", row.line);
            let id = row.id.filter(|id| !id.is_empty()).unwrap_or_else(|| place.clone());
            let content = row.text.map(|text| Text { text, attachment: None });
            (place, Document { id, content })
        })))
    }
}

fn whole_file(file: &Found, content: Result<Text, String>) -> Box<dyn Iterator<Item = Located> + Send> {
    Box::new(once((file.name.clone(), Document { id: file.name.clone(), content })))
}

/// Reads one file that is in memory. The extension of `name` gives its kind.
pub fn read_bytes(name: &str, bytes: Vec<u8>, encoding: Option<&str>) -> Result<Text, String> {
    file::convert(bytes, Kind::of(Path::new(name))?, decode::encoding_named(encoding)?)
}

/// Whether a key or a column has this name, apart from case and the spaces around it.
fn is_called(written: &str, name: &str) -> bool {
    written.trim().to_lowercase() == name.trim().to_lowercase()
}

/// The ids so far, as hashes, which are small however long an id is.
#[derive(Default)]
struct Ids(HashSet<u128>);

impl Ids {
    fn is_new(&mut self, id: &str) -> bool {
        self.0.insert(SipHasher13::new().hash(id.as_bytes()).as_u128())
    }

    /// A document whose id is taken fails, under the name of its place.
    fn admit(&mut self, place: &str, document: Document) -> Document {
        if self.is_new(&document.id) {
            return document;
        }
        let mut id = place.to_owned();
        while !self.is_new(&id) {
            id.push('+');
        }
        let cause = format!("an earlier document has the same id, `{}`; give each an id of its own", document.id);
        Document { id, content: Err(cause) }
    }
}
