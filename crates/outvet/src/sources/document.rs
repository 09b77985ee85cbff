//! One text, with the indexes that have been needed so far.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashSet;
use jiff::civil::Date;
use rapidfuzz::distance::osa::BatchComparator;

use super::addresses;
use super::calendar::DateOrder;
use super::folded::{Folded, Place};
use super::lines::{Labels, Lines};
use super::moments::Moments;
use super::numbers;
use super::sought::{Kind, Sought};
use super::table::Table;
use super::turn::SEPARATOR;
use super::words::{Words, spelt_tokens};

/// How many of a source's places are weighed for feedback.
const PLACES_WEIGHED: usize = 20_000;

/// How many tables, and how many sets of lines, a source keeps.
const KEPT: usize = 64;

pub(crate) struct Document {
    text: String,
    turn_ends: Vec<usize>,
    folded: OnceLock<Folded>,
    words: OnceLock<Words>,
    moments: OnceLock<Moments>,
    tables: Cache<TableKey, Table>,
    lines: Cache<Labels, Lines>,
}

/// What a contract says about where and how to look.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Search<'a> {
    pub near: Option<&'a Labels>,
    pub order: Option<DateOrder>,
    pub today: Option<Date>,
    /// For a text that is part of a larger one: whether that has more decimal commas than decimal points.
    pub comma_balance: Option<Ordering>,
}

/// All that a table depends on.
pub(super) type TableKey = (Kind, Option<DateOrder>, Option<Date>, Option<Ordering>);

impl Search<'_> {
    pub(super) fn table_key(&self, kind: Kind) -> TableKey {
        let has_date = matches!(kind, Kind::Date | Kind::DateTime);
        let comma_balance = self.comma_balance.filter(|_| kind == Kind::Number);
        (kind, self.order.filter(|_| has_date), self.today.filter(|_| has_date), comma_balance)
    }
}

/// Something that a source says.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    /// A JSON number, an ISO date or time, or the source's own words.
    pub value: String,
    /// Its first place.
    pub place: Place,
}

impl Document {
    pub(super) fn new(text: String, turn_ends: Vec<usize>) -> Self {
        Self {
            text,
            turn_ends,
            folded: OnceLock::new(),
            words: OnceLock::new(),
            moments: OnceLock::new(),
            tables: Cache(Mutex::default()),
            lines: Cache(Mutex::default()),
        }
    }

    /// The turns, joined by blank lines. No match spans two of them.
    pub(super) fn of_turns<T: AsRef<str>>(turns: impl IntoIterator<Item = T>) -> Self {
        let mut text = String::new();
        let mut turn_ends = Vec::new();
        for (index, turn) in turns.into_iter().enumerate() {
            if index > 0 {
                turn_ends.push(text.len());
                text.push_str(SEPARATOR);
            }
            text.push_str(turn.as_ref());
        }
        Self::new(text, turn_ends)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Every place where the value stands, in order.
    pub fn find(&self, value: &Sought<'_>, search: &Search<'_>) -> Vec<Place> {
        let place = self.placer(search);
        match value {
            Sought::Text(text) => {
                let places = |text: &str| -> Vec<Place> {
                    let spans = self.words().find(&Folded::new(text, &[]).text);
                    spans
                        .iter()
                        .filter(|span| !addresses::is_cut(&self.folded().text, span))
                        .filter_map(&place)
                        .collect()
                };
                let mut found = places(text);
                if found.is_empty() && text.contains(',') && text.contains(char::is_alphabetic) {
                    // A row that is quoted as it stands has no spaces between its cells, and the folded one has.
                    found = places(&text.replace(',', ", "));
                    found.retain(|place| self.text[place.bytes.clone()] == **text);
                }
                found
            }
            Sought::Typed(typed) => {
                let table = self.table(typed.kind, search);
                let entries = table.0.get(&typed.spelling).into_iter().flatten();
                let agreeing = entries.filter(|entry| {
                    let is_unstated = entry.zones.is_empty() || typed.zones.is_empty();
                    (is_unstated || entry.zones.iter().any(|zone| typed.zones.contains(zone)))
                        && !(entry.is_cut && typed.has_seconds)
                });
                agreeing.filter_map(|entry| place(&entry.span)).collect()
            }
        }
    }

    /// At most `most` things of the value's kind that the source does say, the likest first.
    pub fn nearest(&self, value: &Sought<'_>, search: &Search<'_>, most: usize) -> Vec<String> {
        let nearest = match value {
            Sought::Text(text) => {
                let folded = &self.folded().text;
                let mut spans = self.words().similar(folded, Folded::new(text, &[]).text.trim());
                if let Some(labels) = search.near {
                    spans.extend(self.lines(labels).contents(folded).take(most));
                }
                self.passages(spans.into_iter(), search)
            }
            Sought::Typed(typed) => {
                let comparator = BatchComparator::new(typed.spelling.bytes().take(64));
                let mut values = self.values(typed.kind, search, PLACES_WEIGHED);
                values.sort_by_cached_key(|candidate| comparator.distance(candidate.value.bytes().take(64)));
                values
            }
        };
        nearest.into_iter().take(most).map(|candidate| candidate.value).collect()
    }

    /// Every different value of a kind, in the order of the text. Those of `Kind::Text` are lines, without their labels.
    pub fn candidates(&self, kind: Kind, search: &Search<'_>) -> Vec<Candidate> {
        if kind != Kind::Text {
            return self.values(kind, search, usize::MAX);
        }
        let folded = &self.folded().text;
        let lines = search.near.map_or_else(|| Arc::new(Lines::all(folded)), |labels| self.lines(labels));
        self.passages(lines.contents(folded), search)
    }

    pub(super) fn tokens(&self) -> impl Iterator<Item = &str> {
        spelt_tokens(&self.folded().text)
    }

    pub(super) fn comma_balance(&self) -> i64 {
        let text = &self.folded().text;
        numbers::comma_balance(text, &numbers::with_phones(text, self.moments().certain()))
    }

    fn passages(&self, spans: impl Iterator<Item = Range<usize>>, search: &Search<'_>) -> Vec<Candidate> {
        let place = self.placer(search);
        let mut seen = HashSet::default();
        let places = spans.filter_map(|span| place(&span)).filter(|place| seen.insert(&self.text[place.bytes.clone()]));
        places.map(|place| Candidate { value: self.text[place.bytes.clone()].to_owned(), place }).collect()
    }

    /// The different values among the first so many places of a table.
    fn values(&self, kind: Kind, search: &Search<'_>, places: usize) -> Vec<Candidate> {
        let place = self.placer(search);
        let table = self.table(kind, search);
        let mut values: Vec<Candidate> = Vec::new();
        let mut left = places;
        for (spelling, entries) in &table.0 {
            if left == 0 {
                break;
            }
            let mut weighed = entries.iter().take(left).inspect(|_| left -= 1).filter(|entry| !entry.is_cut);
            if let Some((zone, place)) =
                weighed.find_map(|entry| Some((entry.zones.first().copied(), place(&entry.span)?)))
            {
                let zone = zone.filter(|_| kind == Kind::DateTime).map_or_else(String::new, |minutes| {
                    format!(
                        "{}{:02}:{:02}",
                        if minutes < 0 { '-' } else { '+' },
                        minutes.abs() / 60,
                        minutes.abs() % 60
                    )
                });
                values.push(Candidate { value: format!("{spelling}{zone}"), place });
            }
        }
        values.sort_by_key(|candidate| candidate.place.bytes.start);
        values
    }

    /// Gives the place of a part of the folded text, if the search allows it.
    fn placer(&self, search: &Search<'_>) -> impl Fn(&Range<usize>) -> Option<Place> + use<'_> {
        let lines = search.near.map(|labels| self.lines(labels));
        move |span| lines.as_ref().is_none_or(|lines| lines.hold(span)).then(|| self.folded().place(span))?
    }

    fn folded(&self) -> &Folded {
        self.folded.get_or_init(|| Folded::of_source(&self.text, &self.turn_ends))
    }

    fn words(&self) -> &Words {
        self.words.get_or_init(|| Words::new(&self.folded().text))
    }

    fn lines(&self, labels: &Labels) -> Arc<Lines> {
        self.lines.get(labels, || Lines::near(&self.folded().text, self.words(), labels))
    }

    fn moments(&self) -> &Moments {
        self.moments.get_or_init(|| Moments::new(&self.folded().text))
    }

    pub(super) fn table(&self, kind: Kind, search: &Search<'_>) -> Arc<Table> {
        let text = &self.folded().text;
        let moments = self.moments();
        let key @ (_, order, today, comma_balance) = search.table_key(kind);
        self.tables.get(&key, || match kind {
            Kind::Text => Table::default(),
            Kind::Number => Table::numbers(text, moments, comma_balance),
            Kind::Date => Table::dates(moments, order, today),
            Kind::Time => Table::times(moments),
            Kind::DateTime => Table::date_times(text, moments, order, today),
        })
    }
}

/// The last few things that were built, each with what it was built for.
struct Cache<K, V>(Mutex<Vec<(K, Arc<V>)>>);

impl<K: Clone + PartialEq, V> Cache<K, V> {
    fn get(&self, key: &K, build: impl FnOnce() -> V) -> Arc<V> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = kept.iter().find(|(own, _)| own == key) {
            return value.clone();
        }
        if kept.len() == KEPT {
            kept.remove(0);
        }
        let value = Arc::new(build());
        kept.push((key.clone(), value.clone()));
        value
    }
}
