//! The names nearest to one that is not in a vocabulary, and when it is safe to take the nearest.

use indexmap::IndexSet;
use rapidfuzz::distance::levenshtein;

use super::Table;
use super::slip::is_slip_of;
use crate::text::{fold, normalise};

/// How much more similar than every other entry a fuzzy match has to be.
const MARGIN: f64 = 0.05;
/// A name that is less similar than this is never suggested.
const LEAST_SUGGESTED_SIMILARITY: f64 = 0.2;
/// Below this, unrelated names are as similar by chance, so a suggestion has to share a word.
const ABOVE_CHANCE: f64 = 0.5;
const SHORTEST_SHARED_WORD: usize = 4;
const MOST_SUGGESTIONS: usize = 3;
/// A text of more bytes than this is no name, and is not searched for.
const LONGEST_NAME: usize = 1000;

/// In a larger vocabulary, suggestions come from this many spellings that share most with what was written.
const SHORTLIST: usize = 2000;

/// Enough of a spelling to rule most of them out without comparing.
#[derive(Clone, Copy)]
pub(super) struct Sketch {
    length: u32,
    /// How many bits of `pairs` are set.
    count: u32,
    /// One bit for each pair of neighbouring characters, by a rough hash.
    pairs: [u64; 2],
}

impl Sketch {
    pub fn of(folded: &str) -> Self {
        let mut pairs = [0_u64; 2];
        let mut previous = 0_u32;
        for c in folded.chars().map(u32::from).chain([0]) {
            let bit = ((previous << 11) ^ c).wrapping_mul(0x9e37_79b1) >> 25;
            pairs[bit as usize / 64] |= 1 << (bit % 64);
            previous = c;
        }
        Self { length: folded.chars().count() as u32, count: pairs[0].count_ones() + pairs[1].count_ones(), pairs }
    }

    /// An upper bound on the similarity of the two, which holds because an edit breaks at most two pairs.
    fn ceiling(self, other: Self) -> f32 {
        let shared = (self.pairs[0] & other.pairs[0]).count_ones() + (self.pairs[1] & other.pairs[1]).count_ones();
        let edits = (self.count.max(other.count) - shared).div_ceil(2).max(self.length.abs_diff(other.length));
        1.0 - edits as f32 / self.length.max(other.length).max(1) as f32
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Near {
    entry: usize,
    spelling: usize,
    /// One less the edit distance over the longer length.
    similarity: f64,
}

impl Table {
    /// The most similar entries, best first. None that bears on a match at `threshold` is missed.
    pub(crate) fn nearest(&self, written: &str, threshold: Option<f64>) -> Vec<Near> {
        if written.len() > LONGEST_NAME {
            return Vec::new();
        }
        let folded = fold(written);
        let sketch = Sketch::of(&folded);
        let comparator = levenshtein::BatchComparator::new(folded.chars());
        let mut ranked: Vec<(f32, u32)> = self.sketches.iter().map(|own| sketch.ceiling(*own)).zip(0..).collect();
        if ranked.len() > SHORTLIST {
            ranked.select_nth_unstable_by(SHORTLIST, |a, b| b.0.total_cmp(&a.0));
        }
        let mut best: Vec<Near> = Vec::new();
        for (rank, (ceiling, place)) in ranked.into_iter().enumerate() {
            // A spelling has to beat `floor` to be suggested. Beyond the shortlist, it matters only if it reaches
            // `rival`, where it could be the match or stand in its way.
            let floor = best.get(MOST_SUGGESTIONS - 1).map_or(LEAST_SUGGESTED_SIMILARITY, |last| last.similarity);
            let rival = threshold.map(|least| best.first().map_or(least, |first| first.similarity.max(least)) - MARGIN);
            let wanted = if rank < SHORTLIST { floor } else { rival.unwrap_or(2.0) };
            // The tolerance allows for the ceiling's rounding.
            if f64::from(ceiling) + 1e-6 < wanted {
                continue;
            }
            let Some((text, spelling)) = self.spellings.get_index(place as usize) else { continue };
            let length = sketch.length.max(self.sketches[place as usize].length);
            let similarity = 1.0 - comparator.distance(text.chars()) as f64 / f64::from(length);
            let near = Near { entry: spelling.entry, spelling: place as usize, similarity };
            if similarity > floor && best.iter().all(|other| other.entry != near.entry || other.similarity < similarity)
            {
                best.retain(|other| other.entry != near.entry);
                best.insert(best.partition_point(|other| other.similarity >= similarity), near);
                best.truncate(MOST_SUGGESTIONS);
            }
        }
        best
    }

    /// The one clear winner among `nearest`, if what was written is a slip of it and of no other.
    pub(crate) fn winner(&self, written: &str, nearest: &[Near], threshold: f64) -> Option<usize> {
        const SLACK: f64 = 1e-9;
        let best = nearest.first().filter(|best| best.similarity + SLACK >= threshold)?;
        let is_clear = nearest.get(1).is_none_or(|second| best.similarity - second.similarity + SLACK >= MARGIN);
        let alike = nearest.iter().flat_map(|near| self.alike(near.spelling));
        let mut meant = alike.filter(|spelling| is_slip_of(written, self.text(*spelling)));
        let first = meant.next().filter(|first| self.alike(best.spelling).any(|own| own.entry == first.entry))?;
        (is_clear && meant.all(|other| other.entry == first.entry)).then_some(first.entry)
    }

    /// The official names among `nearest` that resemble what was written by more than chance.
    pub(crate) fn suggestions(&self, written: &str, nearest: &[Near]) -> IndexSet<&str> {
        let mut names = IndexSet::new();
        for near in nearest {
            for spelling in self.alike(near.spelling) {
                let known = self.text(spelling);
                if near.similarity >= ABOVE_CHANCE || has_word_of(written, known) || has_word_of(known, written) {
                    names.insert(self.entries[spelling.entry].name.as_str());
                }
            }
        }
        names
    }
}

/// Whether `text` contains a word of `other`. Length is in bytes, so that two Japanese or Korean characters are a word.
fn has_word_of(text: &str, other: &str) -> bool {
    let text = fold(text);
    let other = normalise(other);
    other.split(|c: char| !c.is_alphanumeric()).any(|word| word.len() >= SHORTEST_SHARED_WORD && text.contains(word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Sketch;

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]
        #[test]
        fn no_similarity_is_above_its_ceiling(a in "[abc検]{1,9}", b in "[abc検]{1,9}") {
            let ceiling = f64::from(Sketch::of(&a).ceiling(Sketch::of(&b)));
            let similarity = rapidfuzz::distance::levenshtein::normalized_similarity(a.chars(), b.chars());
            prop_assert!(similarity <= ceiling + 1e-6);
        }
    }
}
