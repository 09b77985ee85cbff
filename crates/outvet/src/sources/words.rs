//! Finds strings. A text is a list of tokens, and a string stands wherever its own tokens follow one another.

use std::ops::Range;

use foldhash::HashMap;
use rapidfuzz::distance::levenshtein::BatchComparator;

use super::folded::TURN_BREAK;
use super::numbers::is_currency;
use super::scan::is_letter;

/// Bounds on the search for similar passages.
const SEED_TOKENS: usize = 4;
const PLACES_PER_SEED: usize = 16;
const UNSEEDED_TOKENS: usize = 1000;
const SIMILAR_BYTES: usize = 400;

pub(super) struct Words {
    ids: HashMap<Box<str>, u32>,
    /// The id of each token of the text.
    sequence: Vec<u32>,
    spans: Vec<Range<u32>>,
    /// The positions in `sequence`, ordered by their token and then by the next one.
    by_pair: Vec<u32>,
}

impl Words {
    pub fn new(text: &str) -> Self {
        let mut ids: HashMap<Box<str>, u32> = HashMap::default();
        let mut sequence = Vec::new();
        let mut spans = Vec::new();
        for span in tokens(text) {
            let token = spelling(&text[span.clone()]);
            let id = ids.get(token).copied().unwrap_or_else(|| {
                // No token has the id 0, which follows the last one.
                let id = ids.len() as u32 + 1;
                ids.insert(token.into(), id);
                id
            });
            sequence.push(id);
            spans.push(span.start as u32..span.end as u32);
        }
        let positions: Vec<u32> = (0..sequence.len() as u32).collect();
        let by_next = counting_sort(&positions, ids.len(), |at| pair_at(&sequence, at).1);
        let by_pair = counting_sort(&by_next, ids.len(), |at| pair_at(&sequence, at).0);
        Self { ids, sequence, spans, by_pair }
    }

    /// The places of a folded value, in order, leaving out any that overlaps an earlier one.
    pub fn find(&self, value: &str) -> Vec<Range<usize>> {
        let Some(wanted) = self.ids_of(value).collect::<Option<Vec<u32>>>() else { return Vec::new() };
        let rarest = match wanted[..] {
            [only] => Some((0, self.positions((only, 0), (only, u32::MAX)))),
            _ => {
                let pairs = wanted.windows(2).map(|pair| self.positions((pair[0], pair[1]), (pair[0], pair[1])));
                pairs.enumerate().min_by_key(|(_, positions)| positions.len())
            }
        };
        let Some((offset, positions)) = rarest else { return Vec::new() };
        let mut starts: Vec<usize> = positions.iter().filter_map(|at| (*at as usize).checked_sub(offset)).collect();
        starts.sort_unstable();
        let mut found = Vec::new();
        let mut end = 0;
        for start in starts {
            if start >= end && self.sequence[start..].starts_with(&wanted) {
                end = start + wanted.len();
                found.extend(self.span(start..end));
            }
        }
        found
    }

    /// Passages that are spelt much like a folded value, the likest first. They are for feedback, and prove nothing.
    pub fn similar(&self, text: &str, value: &str) -> Vec<Range<usize>> {
        let value = &value[..value.floor_char_boundary(SIMILAR_BYTES)];
        let wanted: Vec<Option<u32>> = self.ids_of(value).collect();
        let mut seeds: Vec<(usize, &[u32])> = Vec::new();
        for (offset, id) in wanted.iter().enumerate() {
            seeds.extend(id.map(|id| (offset, self.positions((id, 0), (id, u32::MAX)))));
        }
        seeds.sort_by_key(|(_, positions)| positions.len());
        let mut starts = Vec::new();
        for (offset, positions) in seeds.into_iter().take(SEED_TOKENS) {
            for at in positions.iter().take(PLACES_PER_SEED) {
                let start = (*at as usize).saturating_sub(offset);
                starts.extend(start.saturating_sub(1)..=start + 1);
            }
        }
        if starts.is_empty() && wanted.len() <= SEED_TOKENS {
            starts.extend(0..self.spans.len().min(UNSEEDED_TOKENS));
        }
        starts.sort_unstable();
        starts.dedup();
        let comparator = BatchComparator::new(value.chars());
        let mut scored = Vec::new();
        for start in starts {
            let lengths = wanted.len().saturating_sub(1).max(1)..=wanted.len() + 1;
            for span in lengths.filter_map(|length| self.span(start..start + length)) {
                let passage = &text[span.clone()];
                if passage.len() <= 2 * value.len() && !passage.contains(TURN_BREAK) {
                    scored.push((comparator.normalized_similarity(passage.chars()), span));
                }
            }
        }
        scored.retain(|(similarity, _)| *similarity >= 0.5);
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut passages: Vec<Range<usize>> = Vec::new();
        for (_, span) in scored {
            if passages.iter().all(|better| better.end <= span.start || span.end <= better.start) {
                passages.push(span);
            }
        }
        passages
    }

    fn ids_of(&self, value: &str) -> impl Iterator<Item = Option<u32>> {
        spelt_tokens(value).map(|token| self.ids.get(token).copied())
    }

    /// Where the pairs of tokens from `first` to `last` stand.
    fn positions(&self, first: (u32, u32), last: (u32, u32)) -> &[u32] {
        let start = self.by_pair.partition_point(|at| pair_at(&self.sequence, *at) < first);
        let end = self.by_pair.partition_point(|at| pair_at(&self.sequence, *at) <= last);
        &self.by_pair[start..end]
    }

    fn span(&self, tokens: Range<usize>) -> Option<Range<usize>> {
        let spans = self.spans.get(tokens)?;
        Some(spans.first()?.start as usize..spans.last()?.end as usize)
    }
}

/// The tokens of a folded text, as they are compared.
pub(super) fn spelt_tokens(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).map(|span| spelling(&text[span]))
}

fn spelling(token: &str) -> &str {
    if token == "—" { "-" } else { token }
}

fn pair_at(sequence: &[u32], at: u32) -> (u32, u32) {
    (sequence[at as usize], sequence.get(at as usize + 1).copied().unwrap_or(0))
}

/// A stable sort in linear time.
fn counting_sort(items: &[u32], largest_key: usize, key: impl Fn(u32) -> u32) -> Vec<u32> {
    let mut next_slot = vec![0_u32; largest_key + 2];
    for item in items {
        next_slot[key(*item) as usize + 1] += 1;
    }
    for index in 1..next_slot.len() {
        next_slot[index] += next_slot[index - 1];
    }
    let mut sorted = vec![0; items.len()];
    for item in items {
        let slot = &mut next_slot[key(*item) as usize];
        sorted[*slot as usize] = *item;
        *slot += 1;
    }
    sorted
}

/// The tokens of a folded text: words, numerals, codes such as `a9x`, and each other character but white space.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = text[at..].trim_start();
        let first = rest.chars().next()?;
        let start = text.len() - rest.len();
        at = start + first_part(&rest[..word_length(rest)]).len().max(first.len_utf8());
        Some(start..at)
    })
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

fn word_length(text: &str) -> usize {
    let in_word = |c: char| is_letter(c) || is_digit(c);
    let mut rest = text.trim_start_matches(in_word);
    while rest.len() < text.len() {
        let follows_digit = text[..text.len() - rest.len()].ends_with(is_digit);
        let joins = match rest.as_bytes() {
            [b'.', b'0'..=b'9', ..] | [b',', b'0'..=b'9', b'0'..=b'9', ..] => follows_digit,
            [b'_', next, ..] => next.is_ascii_alphanumeric(),
            _ => false,
        };
        if !joins {
            break;
        }
        rest = rest[1..].trim_start_matches(in_word);
    }
    text.len() - rest.len()
}

/// `250ml`, `rm9.00` and `kbs2` are two tokens each. Any other mix of letters and digits is a code, and stays whole.
fn first_part(word: &str) -> &str {
    let in_numeral = |c: char| is_digit(c) || c == '.' || c == ',';
    if word.starts_with(is_digit) {
        let numeral = word.trim_end_matches(is_letter);
        return if numeral.chars().all(in_numeral) { numeral } else { word };
    }
    let (letters, numeral) = word.split_at(word.find(|c| !is_letter(c)).unwrap_or(word.len()));
    let is_short = numeral.len() <= 2 && letters.len() > 1;
    if numeral.chars().all(in_numeral) && (is_short || is_currency(letters)) { letters } else { word }
}
