//! The names nearest to one that is not in a vocabulary, and when it is safe to take the nearest.

use rapidfuzz::distance::levenshtein;

use super::Table;
use crate::text::{fold, normalise};

/// How much more similar than every other entry a fuzzy match has to be.
const MARGIN: f64 = 0.05;
/// Less similar than this is not worth suggesting.
const FAINTEST: f64 = 0.2;
const MOST_NEAR: usize = 3;
/// Longer text is no name.
const LONGEST: usize = 1000;

/// In a larger vocabulary, suggestions come from this many spellings that share most with what was written.
const SHORTLIST: usize = 2000;

/// Enough of a spelling to rule most of them out without comparing.
#[derive(Clone, Copy)]
pub(super) struct Sketch {
    length: u32,
    count: u32,
    /// One bit for each pair of neighbouring characters, by a rough hash.
    pairs: [u64; 2],
}

impl Sketch {
    pub fn of(folded: &str) -> Self {
        let (mut pairs, mut previous) = ([0_u64; 2], 0_u32);
        for c in folded.chars().map(u32::from).chain([0]) {
            let bit = ((previous << 11) ^ c).wrapping_mul(0x9e37_79b1) >> 25;
            pairs[bit as usize / 64] |= 1 << (bit % 64);
            previous = c;
        }
        Self { length: folded.chars().count() as u32, count: pairs[0].count_ones() + pairs[1].count_ones(), pairs }
    }

    /// A similarity that the two cannot pass, since an edit breaks at most two pairs.
    fn ceiling(self, other: Self) -> f32 {
        let shared = (self.pairs[0] & other.pairs[0]).count_ones() + (self.pairs[1] & other.pairs[1]).count_ones();
        let edits = (self.count.max(other.count) - shared).div_ceil(2).max(self.length.abs_diff(other.length));
        1.0 - edits as f32 / self.length.max(other.length).max(1) as f32
    }
}

#[derive(Clone, Copy)]
pub(super) struct Near {
    pub entry: usize,
    spelling: usize,
    /// One less the edit distance over the longer length.
    similarity: f64,
}

impl Table {
    /// The most similar entries, best first. None that bears on a match at `threshold` is missed.
    pub(super) fn nearest(&self, written: &str, threshold: Option<f64>) -> Vec<Near> {
        let folded = if written.len() > LONGEST { return Vec::new() } else { fold(written) };
        let (sketch, comparator) = (Sketch::of(&folded), levenshtein::BatchComparator::new(folded.chars()));
        let mut ranked: Vec<(f32, u32)> = self.sketches.iter().map(|own| sketch.ceiling(*own)).zip(0..).collect();
        if ranked.len() > SHORTLIST {
            ranked.select_nth_unstable_by(SHORTLIST, |a, b| b.0.total_cmp(&a.0));
        }
        let mut best: Vec<Near> = Vec::new();
        for (rank, (ceiling, place)) in ranked.into_iter().enumerate() {
            let floor = best.get(MOST_NEAR - 1).map_or(FAINTEST, |last| last.similarity);
            let rival = threshold.map(|least| best.first().map_or(least, |first| first.similarity.max(least)) - MARGIN);
            let wanted = if rank < SHORTLIST { floor } else { rival.unwrap_or(2.0) };
            // The ceiling is rounded.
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
                best.truncate(MOST_NEAR);
            }
        }
        best
    }

    /// The one clear winner among `nearest`, if it means the same as what was written.
    pub(super) fn winner(&self, written: &str, nearest: &[Near], threshold: f64) -> Option<usize> {
        const SLACK: f64 = 1e-9;
        let best = nearest.first().filter(|best| best.similarity + SLACK >= threshold)?;
        let is_clear = nearest.get(1).is_none_or(|second| best.similarity - second.similarity + SLACK >= MARGIN);
        let (entry, (folded, _)) = (&self.entries[best.entry], self.spellings.get_index(best.spelling)?);
        let known = [&entry.name].into_iter().chain(&entry.aliases).find(|text| fold(text) == *folded)?;
        (is_clear && distinctions(written) == distinctions(known)).then_some(best.entry)
    }
}

/// Characters that count, deny or point one way, in Japanese and Korean, and as symbols.
const TELLING_CHARACTERS: &str = "〇一二三四五六七八九十百千万億半非不無未否反脱除超満以上下前後内外入出大中小高低増減売買東西南北左右男女新旧正負送受発着\
    비불무미반탈초상하전후내외입출대중소고저증감매남북좌우신구안않없못<>≤≥≦≧+#";
const TELLING_SYLLABLES: [&str; 12] =
    ["なし", "あり", "ない", "から", "まで", "ノン", "アン", "イン", "アウト", "アップ", "ダウン", "オフ"];
/// Longer ones first, where one starts another.
const TELLING_PREFIXES: [&str; 40] = [
    "non", "not", "no", "under", "un", "inter", "intra", "in", "im", "il", "ir", "dis", "de", "anti", "ex", "out",
    "over", "up", "down", "pre", "post", "min", "max", "hyper", "hypo", "micro", "macro", "above", "below", "more",
    "less", "high", "low", "east", "west", "north", "south", "off", "on", "fe",
];
const TELLING_WORDS: [&str; 26] = [
    "with", "without", "to", "from", "left", "right", "before", "after", "buy", "sell", "men", "women", "new", "old",
    "free", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "most",
];

/// What two names have to share to mean the same: their numbers, letters that stand alone, negations and directions.
fn distinctions(name: &str) -> Vec<String> {
    let name = normalise(name);
    let mut marks: Vec<String> = name.chars().filter(|c| TELLING_CHARACTERS.contains(*c)).map(String::from).collect();
    marks.extend(TELLING_SYLLABLES.iter().flat_map(|syllables| name.matches(syllables)).map(str::to_owned));
    marks.extend(name.split(|c: char| !c.is_numeric()).filter(|digits| !digits.is_empty()).map(str::to_owned));
    for word in name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()) {
        let is_label = word.len() == 1 || (word.len() <= 4 && word.chars().all(|c| "ivx".contains(c)));
        let whole = (is_label || TELLING_WORDS.contains(&word)).then_some(word);
        let prefix = TELLING_PREFIXES.iter().copied().find(|prefix| word.starts_with(prefix));
        marks.extend(whole.or(prefix).into_iter().chain(word.ends_with("less").then_some("-less")).map(str::to_owned));
    }
    marks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Sketch;

    proptest! {
        #![proptest_config(crate::seeded(2000))]
        #[test]
        fn no_similarity_is_above_its_ceiling(a in "[abc検]{1,9}", b in "[abc検]{1,9}") {
            let ceiling = f64::from(Sketch::of(&a).ceiling(Sketch::of(&b)));
            prop_assert!(strsim::normalized_levenshtein(&a, &b) <= ceiling + 1e-6);
        }
    }
}
