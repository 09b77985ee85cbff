//! The dates and times that a text holds, and which of them belong together.

use std::ops::Range;

use super::dates::{self, WrittenDate};
use super::folded::TURN_BREAK;
use super::scan::Scan;
use super::times::{self, WrittenTime};

/// What may stand between a date and its time, beside punctuation.
const CONNECTIVES: &[&str] = &[
    "at",
    "on",
    "the",
    "from",
    "around",
    "by",
    "t",
    "time",
    "date",
    "mon",
    "tue",
    "wed",
    "thu",
    "fri",
    "sat",
    "sun",
    "の",
    "に",
    "は",
    "時刻",
    "時間",
    "(月)",
    "(火)",
    "(水)",
    "(木)",
    "(金)",
    "(土)",
    "(日)",
    "에",
    "시간",
    "시각",
    "(월)",
    "(화)",
    "(수)",
    "(목)",
    "(금)",
    "(토)",
    "(일)",
    "morning",
    "afternoon",
    "evening",
    "night",
];

pub(super) enum Moment {
    Date(WrittenDate),
    Time(WrittenTime),
    /// A weekday beside a date, which names no day of its own.
    Weekday,
}

/// Every date and time with its place, in order.
pub(super) struct Moments(pub Vec<(Moment, Range<usize>)>);

impl Moments {
    pub fn new(text: &str) -> Self {
        let mut found: Vec<(Moment, Range<usize>)> = Vec::new();
        let mut scan = Scan::new(text);
        while scan.at < text.len() {
            let start = scan.at;
            if let Some(date) = dates::read(&mut scan) {
                found.push((Moment::Date(date), start..scan.at));
            } else if let Some(time) = scan.attempt(times::read) {
                let start = time.start;
                found.push((Moment::Time(time), start..scan.at));
            } else {
                scan.skip();
            }
        }
        for index in 1..found.len() {
            if let [(Moment::Date(left), before), (Moment::Date(right), after)] = &found[index - 1..=index]
                && left.is_weekday() != right.is_weekday()
                && matches!(&text[before.end..after.start], "" | " " | ", " | "," | "(" | " (" | " the " | ", the ")
            {
                let weekday = if left.is_weekday() { index - 1 } else { index };
                found[weekday].0 = Moment::Weekday;
            }
        }
        Self(found)
    }

    /// The places of those whose digits are no amounts.
    pub fn certain(&self) -> Vec<Range<usize>> {
        let is_certain = |moment: &Moment| match moment {
            Moment::Date(date) => date.is_certain,
            Moment::Time(time) => time.is_certain,
            Moment::Weekday => false,
        };
        self.0.iter().filter(|(moment, _)| is_certain(moment)).map(|(_, span)| span.clone()).collect()
    }

    /// Each date with the time beside it. Neighbours on one line pair first, so that the rows of a table stay apart.
    pub fn pairs(&self, text: &str) -> Vec<(&WrittenDate, &WrittenTime, Range<usize>)> {
        let mut is_paired = vec![false; self.0.len()];
        let mut pairs = Vec::new();
        for may_cross_lines in [false, true] {
            for (left, (first, start)) in self.0.iter().enumerate() {
                let has_weekday = matches!(self.0.get(left + 1), Some((Moment::Weekday, _)));
                let right = left + 1 + usize::from(has_weekday);
                let Some((second, end)) = self.0.get(right) else { continue };
                let ((Moment::Date(date), Moment::Time(time)) | (Moment::Time(time), Moment::Date(date))) =
                    (first, second)
                else {
                    continue;
                };
                // The two overlap in "tonight at 8".
                let connects = |pair: &[(Moment, Range<usize>)]| {
                    let gap = text.get(pair[0].1.end..pair[1].1.start).unwrap_or("");
                    (may_cross_lines || !gap.contains('\n')) && is_connective(gap)
                };
                if !is_paired[left] && !is_paired[right] && self.0[left..=right].windows(2).all(connects) {
                    is_paired[left] = true;
                    is_paired[right] = true;
                    pairs.push((date, time, start.start.min(end.start)..end.end));
                }
            }
        }
        pairs.sort_by_key(|(.., span)| span.start);
        pairs
    }
}

fn is_connective(gap: &str) -> bool {
    let mut scan = Scan::new(gap);
    while scan.at < gap.len() {
        if scan.one_of(CONNECTIVES).is_none() {
            if scan.at > 32
                || scan.rest().starts_with(|c: char| c.is_alphanumeric() || matches!(c, TURN_BREAK | ';' | '。'))
            {
                return false;
            }
            scan.skip();
        }
    }
    true
}
