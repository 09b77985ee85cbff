//! One turn of a source, which reads as it does among the others when they are joined.

use std::ops::Range;
use std::sync::OnceLock;

use super::document::Document;
use super::folded::Place;
use super::skeleton;

/// What stands between two turns in the joined text.
pub(super) const SEPARATOR: &str = "\n\n";

pub(super) struct Turn {
    pub text: String,
    /// Where it stands in the joined text.
    pub place: Place,
    skeleton: OnceLock<String>,
    as_last: OnceLock<Box<Document>>,
    as_earlier: OnceLock<Box<Document>>,
}

impl Turn {
    pub fn after(previous: Option<&Self>, text: &str) -> Self {
        let start = previous.map_or(0, |previous| previous.place.bytes.end + SEPARATOR.len());
        let position = previous.map_or(0, |previous| previous.place.chars.end + SEPARATOR.len());
        Self {
            text: text.to_owned(),
            place: Place { bytes: start..start + text.len(), chars: position..position + text.chars().count() },
            skeleton: OnceLock::new(),
            as_last: OnceLock::new(),
            as_earlier: OnceLock::new(),
        }
    }

    pub fn skeleton(&self) -> &str {
        self.skeleton.get_or_init(|| skeleton::of_turn(&self.text))
    }

    /// The turn between its separators, which decide how its first line and its last white space are read.
    pub fn document(&self, is_last: bool) -> &Document {
        let document = if is_last { &self.as_last } else { &self.as_earlier };
        document.get_or_init(|| {
            let before = (!self.is_first()).then_some("");
            let after = (!is_last).then_some("");
            Box::new(Document::of_turns(before.into_iter().chain([self.text.as_str()]).chain(after)))
        })
    }

    /// Turns a place of [`Self::document`] into one of the joined text.
    pub fn in_joined(&self, place: Place) -> Place {
        let lead = if self.is_first() { 0 } else { SEPARATOR.len() };
        let moved = |range: Range<usize>, start: usize| start + range.start - lead..start + range.end - lead;
        Place { bytes: moved(place.bytes, self.place.bytes.start), chars: moved(place.chars, self.place.chars.start) }
    }

    fn is_first(&self) -> bool {
        self.place.bytes.start == 0
    }
}
