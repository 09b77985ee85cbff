//! What a rate comes to over the time that the text gives it: "$4,000 per month for three months".

use super::{cues, money};
use crate::json::rational::Rational;

/// The words for each period, and its length. Each word stands after those that contain it.
/// Months and days are kept apart, since a month has no fixed number of days.
const PERIODS: [(&[&str], Length); 5] = [
    (&["quarter", "四半期", "분기"], Length::Months(3)),
    (&["year", "annual", "年", "년"], Length::Months(12)),
    (&["mo", "月", "월", "달"], Length::Months(1)),
    (&["week", "週", "주"], Length::Days(7)),
    (&["day", "daily", "日", "일", "하루"], Length::Days(1)),
];

#[derive(Clone, Copy)]
enum Length {
    Months(i64),
    Days(i64),
}

fn length(words: &str) -> Option<Length> {
    PERIODS.iter().find(|(names, _)| names.iter().any(|name| words.contains(name))).map(|(_, length)| *length)
}

/// How many times an amount is paid, if the words around it give both a rate and a duration.
pub(super) fn payments(before: &str, after: &str) -> Option<Rational> {
    let (cue, words) = [(&cues::RATE_AFTER, after), (&cues::RATE_BEFORE, before)]
        .into_iter()
        .find(|(cue, words)| cue.is_match(words))?;
    let period = length(cue.find(words)?.as_str())?;
    let duration = cues::DURATION.captures(after).or_else(|| cues::DURATION.captures(before))?;
    let mut parts = duration.iter().skip(1).flatten().map(|part| part.as_str());
    let count = money::count(parts.next()?)?;
    match (length(parts.next()?)?, period) {
        (Length::Months(whole), Length::Months(each)) | (Length::Days(whole), Length::Days(each)) => {
            count.multiply(&whole.into())?.divide(&each.into())
        }
        _ => None,
    }
}
