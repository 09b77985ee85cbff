//! The dates and times that a text holds, and which of them belong together.

use std::ops::Range;

use super::dates::{self, WrittenDate};
use super::folded::TURN_BREAK;
use super::scan::Scan;
use super::times::{self, WrittenTime};
use super::zones;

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
        add_leading_zones(text, &mut found);
        for index in 1..found.len() {
            if let [(first, before), (last, after)] = &mut found[index - 1..=index]
                && text.get(before.end..after.start).is_some_and(is_range_mark)
            {
                match (first, last) {
                    (Moment::Date(first), Moment::Date(last)) => last.end_range(first),
                    (Moment::Time(first), Moment::Time(last)) if first.zones.is_empty() => {
                        first.zones.clone_from(&last.zones)
                    }
                    (Moment::Time(first), Moment::Time(last)) if last.zones.is_empty() => {
                        last.zones.clone_from(&first.zones)
                    }
                    _ => {}
                }
            }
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

/// Gives a time the zone that is named before it, as in `日本時間14時`, or before its date.
fn add_leading_zones(text: &str, found: &mut [(Moment, Range<usize>)]) {
    let mut last_date: Option<Range<usize>> = None;
    for (moment, span) in found {
        match moment {
            Moment::Date(_) => last_date = Some(span.clone()),
            Moment::Time(time) if time.zones.is_empty() => {
                if let Some((zone, start)) = zones::before(&text[..span.start]) {
                    time.zones.push(zone);
                    span.start = start;
                } else if let Some(date) = last_date.take()
                    && text.get(date.end..span.start).is_some_and(is_connective)
                {
                    time.zones.extend(zones::before(&text[..date.start]).map(|(zone, _)| zone));
                }
            }
            _ => {}
        }
    }
}

/// Whether a gap joins the two ends of a range. It may start with a weekday, as `(水)~` does.
fn is_range_mark(gap: &str) -> bool {
    let after_weekday = gap.trim_start_matches(' ').strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let mark = after_weekday.map_or(gap, |(_, mark)| mark).trim_matches(' ');
    matches!(mark, "~" | "-" | "—" | "to" | "through" | "until" | "から" | "부터")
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
