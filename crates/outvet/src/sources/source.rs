//! One source, whichever way it was given.

use std::ops::Range;

use super::document::{Candidate, Document, Search};
use super::folded::Place;
use super::sought::{Kind, Sought};
use super::turns::TurnsSoFar;

pub(crate) enum Source {
    Whole(Box<Document>),
    /// It holds the same values as its turns do when they are joined, and is searched turn by turn.
    Turns(TurnsSoFar),
}

impl Source {
    /// This joins the turns, which the searches never need.
    pub fn text(&self) -> &str {
        self.whole().text()
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::Whole(document) => document.text().len(),
            Self::Turns(turns) => turns.size(),
        }
    }

    /// The text of a place.
    pub fn passage(&self, place: &Place) -> String {
        match self {
            Self::Whole(document) => document.text()[place.bytes.clone()].to_owned(),
            Self::Turns(turns) => turns.in_turn(&place.bytes, str::to_owned).unwrap_or_default(),
        }
    }

    pub fn has_line_break(&self, bytes: Range<usize>) -> bool {
        match self {
            Self::Whole(document) => document.text()[bytes].contains('\n'),
            Self::Turns(turns) => turns.in_turn(&bytes, |text| text.contains('\n')).unwrap_or(true),
        }
    }

    /// The places where the value stands, in order. Of turns, only one that has it counts, and the newest are tried first.
    pub fn find(&self, value: &Sought<'_>, search: &Search<'_>) -> Vec<Place> {
        match self {
            Self::Whole(document) => document.find(value, search),
            Self::Turns(turns) => turns.find(value, search),
        }
    }

    /// At most `most` things of the value's kind that the source does say, the likest first.
    pub fn nearest(&self, value: &Sought<'_>, search: &Search<'_>, most: usize) -> Vec<String> {
        match self {
            Self::Whole(document) => document.nearest(value, search, most),
            Self::Turns(turns) => turns.nearest(value, search, most),
        }
    }

    /// Every different value of a kind, in the order of the text.
    pub fn candidates(&self, kind: Kind, search: &Search<'_>) -> Vec<Candidate> {
        self.whole().candidates(kind, search)
    }

    pub fn has_candidates(&self, kind: Kind, search: &Search<'_>) -> bool {
        match self {
            Self::Whole(document) => !document.candidates(kind, search).is_empty(),
            Self::Turns(turns) => turns.has_candidates(kind, search),
        }
    }

    fn whole(&self) -> &Document {
        match self {
            Self::Whole(document) => document,
            Self::Turns(turns) => turns.joined(),
        }
    }
}
