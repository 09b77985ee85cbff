//! Dates as people type them.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;

use crate::text::normalise;

pub(crate) const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The three parts of a date, with an era or a weekday before and a weekday or a time after.
static PARTS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let part = "([0-9]{1,4}|[a-z]{3,9}|元)(?:st|nd|rd|th)?";
    let gap = "(?: ?[-/.,年月년월] ?| of | )";
    let weekday = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?";
    let after = r"(?: ?[.日일])?(?: ?\([^()]{1,9}\))?(?:[t ][0-2]?[0-9]:[0-5][0-9][0-9:.+z apm-]*)?";
    Regex::new(&format!("^{weekday}(令和)?{part}{gap}{part}{gap}{part}{after}$")).ok()
});

/// `None` also where the order of day and month would be a guess, as in `04/05/2026`.
pub(crate) fn parse_date(text: &str) -> Option<Date> {
    if text.len() > 100 {
        return None;
    }
    let text = text.trim();
    // jiff reads 2026-04-01 and 20260401.
    if text.len() <= 10
        && let Ok(date) = text.parse()
    {
        return Some(date);
    }
    let text = normalise(text);
    let found = PARTS.as_ref()?.captures(&text)?;
    let a = &found[2];
    let b = &found[3];
    let c = &found[4];
    let number = |part: &str| part.parse::<i8>().ok();
    let month = |part: &str| {
        number(part)
            .or_else(|| MONTHS.iter().zip(1..).find(|(name, _)| name.starts_with(part)).map(|(_, number)| number))
    };
    let year = |part: &str| if part.len() == 4 { part.parse::<i16>().ok() } else { None };
    let date = |year: Option<i16>, m, d| Date::new(year?, month(m)?, number(d)?).ok();
    // The first year of the Japanese era Reiwa (令和) is 2019, and may be written 元.
    if found.get(1).is_some() {
        let year_of_era = if a == "元" { 1 } else { number(a)? };
        return date(Some(2018 + i16::from(year_of_era)), b, c);
    }
    match (date(year(a), b, c), date(year(c), a, b), date(year(c), b, a)) {
        (_, Some(month_first), Some(day_first)) if month_first != day_first => None,
        (year_first, month_first, day_first) => year_first.or(month_first).or(day_first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_date_agree() {
        let spellings = "2026-04-01|2026/4/1|2026年4月1日|2026. 4. 1.|2026.04.01|２０２６年４月１日（水）|2026년 4월 1일|20260401| 2026-4-1 |\
            April 1, 2026|1st of April 2026|01-Apr-2026|Wed, 1 Apr. 2026|2026-04-01T09:00:00+09:00|2026/04/01 0:00|令和8年4月1日";
        for text in spellings.split('|') {
            assert_eq!(parse_date(text), Some(jiff::civil::date(2026, 4, 1)), "{text}");
        }
        assert_eq!(parse_date("30/04/2026"), parse_date("4/30/2026").or(Some(Date::MIN)));
    }

    #[test]
    fn what_is_ambiguous_or_impossible_is_no_date() {
        for text in [
            "04/05/2026",
            "1.4.2026",
            "26/4/1",
            "2026-02-30",
            "2026/13/1",
            "2026年4月",
            "4月1日",
            "",
            "next May 2026",
            "2026-04-01 or so",
        ] {
            assert_eq!(parse_date(text), None, "{text}");
        }
    }
}
