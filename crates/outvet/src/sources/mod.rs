//! The texts that a model saw, and where a value stands in them. docs/matching.md says what counts.
//!
//! A source is first folded (`layout`, `folded`), and everything else reads that form and speaks in its byte offsets.
//! Strings are looked up in an index of its tokens (`words`). Numbers, dates and times are read out of it once, into a
//! `table`. The sources of a conversation's calls grow, and are searched one of their `turns` at a time.

mod addresses;
mod calendar;
mod dates;
mod document;
mod folded;
mod layout;
mod lines;
mod moments;
mod numbers;
pub(crate) mod numerals;
mod scan;
mod skeleton;
mod sought;
mod source;
mod table;
mod times;
mod turn;
mod turn_index;
mod turns;
mod words;
mod zones;

use std::fmt;
use std::sync::Arc;

pub(crate) use calendar::DateOrder;
pub(crate) use document::{Candidate, Search};
pub(crate) use folded::Place;
pub(crate) use lines::Labels;
pub(crate) use sought::{Kind, Sought};
pub(crate) use source::Source;
pub(crate) use turns::Turns;

use crate::error::{Error, Problem};
use crate::text::shorten;
use document::Document;

/// The named texts in which a contract's `evidence` looks for values.
///
/// Each text is indexed when it is first searched. Clones are cheap, and share the indexes.
#[derive(Clone, Default)]
pub struct Sources(Vec<(Arc<str>, Arc<Source>)>);

impl Sources {
    /// The most bytes that one source may have: 16 MiB.
    pub const MAX_BYTES: usize = 16 << 20;

    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source, or replaces the one of that name. It is an error if the text is longer than [`Self::MAX_BYTES`].
    pub fn with(self, name: impl Into<String>, text: impl Into<String>) -> Result<Self, Error> {
        self.with_source(name.into(), Source::Whole(Box::new(Document::new(text.into(), Vec::new()))))
    }

    /// A source's text, as it was given.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.source(name).map(Source::text)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| &**name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the turns, joined by blank lines, as one source. No match spans two of them.
    pub(crate) fn with_turns<T: AsRef<str>>(
        self,
        name: impl Into<String>,
        turns: impl IntoIterator<Item = T>,
    ) -> Result<Self, Error> {
        self.with_source(name.into(), Source::Whole(Box::new(Document::of_turns(turns))))
    }

    /// Like [`Self::with_turns`], for the turns that have been pushed until now. It copies and reads none of them, and
    /// what one search learns of a turn serves the later ones.
    pub(crate) fn with_turns_so_far(self, name: &str, turns: &Turns) -> Result<Self, Error> {
        self.with_source(name.to_owned(), Source::Turns(turns.so_far()))
    }

    /// Adds those of `others` whose names are not yet taken.
    pub(crate) fn or(mut self, others: &Self) -> Self {
        for (name, source) in &others.0 {
            if self.source(name).is_none() {
                self.0.push((name.clone(), source.clone()));
            }
        }
        self
    }

    pub(crate) fn source(&self, name: &str) -> Option<&Source> {
        self.0.iter().find(|(own, _)| **own == *name).map(|(_, source)| &**source)
    }

    fn with_source(mut self, name: String, source: Source) -> Result<Self, Error> {
        let size = source.size();
        if size > Self::MAX_BYTES {
            let limit = Self::MAX_BYTES >> 20;
            let message = format!("the source `{}` has {size} bytes, and the limit is {limit} MiB", shorten(&name, 80));
            return Err(Error::usage(Problem::new(message).suggest("give only the part that the model reads")));
        }
        self.0.retain(|(own, _)| **own != *name);
        self.0.push((name.into(), Arc::new(source)));
        Ok(self)
    }
}

/// Shows sizes and not texts, which may be private.
impl fmt::Debug for Sources {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self.0.iter().map(|(name, source)| (name, source.size()))).finish()
    }
}
