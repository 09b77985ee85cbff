//! Reads a date, in any usual spelling.

use jiff::civil::Date;

use super::calendar::DateOrder::{Dmy, Mdy, Ymd};
use super::calendar::{DateOrder, Day, Which, date};
use super::numerals::{below_hundred, english_ordinal, small_number};
use super::scan::{Scan, is_hangul, is_letter};
use crate::date::MONTHS;

/// Each Japanese era, its initial, and the year before its first.
const ERAS: &[(&[&str], i32)] =
    &[(&["令和", "r"], 2018), (&["平成", "h"], 1988), (&["昭和", "s"], 1925), (&["大正"], 1911), (&["明治"], 1867)];

const NEARBY_DAYS: &[(&[&str], i32)] = &[
    (&["day after tomorrow", "明後日", "あさって", "내일모레", "내일 모레", "모레"], 2),
    (&["day before yesterday", "一昨日", "おととい", "그저께", "그제"], -2),
    (&["明々後日", "しあさって", "글피"], 3),
    (&["tomorrow", "明日", "あした", "明朝", "내일"], 1),
    (&["yesterday", "last night", "昨日", "きのう", "昨夜", "昨晩", "어제", "어젯밤"], -1),
    (&["today", "tonight", "this morning", "this afternoon", "this evening"], 0),
    (&["今日", "本日", "今夜", "今晩", "今朝", "오늘", "금일"], 0),
];

const YEARS: &[(&[&str], i32)] = &[
    (&["this year", "今年", "本年", "올해", "금년"], 0),
    (&["next year", "来年", "내년"], 1),
    (&["last year", "去年", "昨年", "작년", "지난해"], -1),
    (&["再来年", "내후년"], 2),
    (&["一昨年", "재작년"], -2),
];

const NEARBY_MONTHS: &[(&[&str], i32)] = &[
    (&["this month", "the month", "今月", "이번 달", "이번달", "이달"], 0),
    (&["next month", "来月", "다음 달", "다음달", "내달"], 1),
    (&["last month", "先月", "지난 달", "지난달"], -1),
    (&["再来月", "다다음 달", "다다음달"], 2),
    (&["先々月"], -2),
];

const WEEKS: &[(&[&str], Which)] = &[
    (&["this week", "今週", "이번 주", "이번주", "금주"], Which::Week(0)),
    (&["next week", "来週", "다음 주", "다음주", "차주"], Which::Week(1)),
    (&["last week", "先週", "지난 주", "지난주", "저번 주", "저번주"], Which::Week(-1)),
    (&["week after next", "再来週", "다다음 주", "다다음주"], Which::Week(2)),
    (&["先々週", "지지난 주", "지지난주"], Which::Week(-2)),
    (&["next", "this coming", "coming", "次の", "今度の", "다음", "오는"], Which::Next),
    (&["last", "this past", "前の", "지난"], Which::Last),
    (&["this", "この", "이번"], Which::This),
];

const WEEKDAYS: &[(&[&str], i32)] = &[
    (&["monday", "月曜日", "月曜", "월요일"], 0),
    (&["tuesday", "tues", "火曜日", "火曜", "화요일"], 1),
    (&["wednesday", "水曜日", "水曜", "수요일"], 2),
    (&["thursday", "thurs", "木曜日", "木曜", "목요일"], 3),
    (&["friday", "金曜日", "金曜", "금요일"], 4),
    (&["saturday", "土曜日", "土曜", "토요일"], 5),
    (&["sunday", "日曜日", "日曜", "일요일"], 6),
];

/// Each length of time, in months and days.
const PERIODS: &[(&[&str], (i32, i32))] = &[
    (&["days", "day", "日", "일"], (0, 1)),
    (&["weeks", "week", "週間", "주일", "주"], (0, 7)),
    (&["months", "month", "か月", "ヶ月", "カ月", "개월"], (1, 0)),
];

/// Words which show that the `3日` or `3일` before them is a length of time.
const AFTER_LENGTHS: &[&str] = &[
    "かか",
    "掛か",
    "程度",
    "ほど",
    "くらい",
    "ぐらい",
    "おき",
    "ごと",
    "連続",
    "걸리",
    "걸립",
    "걸려",
    "걸린",
    "걸릴",
    "걸렸",
    "걸림",
    "소요",
    "정도",
    "씩",
    "연속",
    "안에",
    "내에",
    "내로",
];

pub(super) struct WrittenDate {
    /// Each way to read it, with the order that this assumes, if it assumes one.
    readings: Vec<(Option<DateOrder>, Day)>,
    /// It is so unlike a date that only a stated order makes it one.
    needs_order: bool,
    /// Its digits can be nothing else, so they are no amounts.
    pub is_certain: bool,
}

impl WrittenDate {
    fn certain(days: impl IntoIterator<Item = Day>) -> Self {
        Self { readings: days.into_iter().map(|day| (None, day)).collect(), needs_order: false, is_certain: true }
    }

    fn possible(day: Day) -> Self {
        Self { is_certain: false, ..Self::certain([day]) }
    }

    pub fn is_weekday(&self) -> bool {
        matches!(self.readings[..], [(_, Day::OfWeek { .. })])
    }

    /// Takes the year and the month that it leaves out from the start of its range.
    pub fn end_range(&mut self, first: &Self) {
        let ([(None, start)], [(None, end)]) = (&first.readings[..], &mut self.readings[..]) else { return };
        *end = match (*start, *end) {
            (Day::On { year, month: first_month, day: first_day }, Day::OfYear { month, day, years: None }) => {
                Day::On { year: year + i32::from((month, day) < (first_month, first_day)), month, day }
            }
            (Day::On { year, month, day: first_day }, Day::OfMonth { day, months: None }) if day > first_day => {
                Day::On { year, month, day }
            }
            (Day::OfYear { month, day: first_day, years }, Day::OfMonth { day, months: None }) if day > first_day => {
                Day::OfYear { month, day, years }
            }
            _ => return,
        };
        self.is_certain = true;
    }

    pub fn dates(&self, order: Option<DateOrder>, today: Option<Date>) -> Vec<Date> {
        let fits = |assumed: &Option<DateOrder>| match (assumed, order) {
            (Some(assumed), Some(order)) => *assumed == order,
            _ => !self.needs_order,
        };
        let mut dates = Vec::new();
        for date in self.readings.iter().filter(|(assumed, _)| fits(assumed)).flat_map(|(_, day)| day.dates(today)) {
            if !dates.contains(&date) {
                dates.push(date);
            }
        }
        dates
    }
}

pub(super) fn read(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let forms: &[fn(&mut Scan<'_>) -> Option<WrittenDate>] = if scan.at_digit() {
        if scan.went_before(&['.']) {
            return None;
        }
        &[numeric, east_asian, day_first, year_first, compact, without_year, day_alone, counted]
    } else if scan.at_letter() {
        &[month_first, day_first, day_alone, nearby, counted, weekday, era_initial]
    } else if scan
        .rest()
        .starts_with(|c: char| c.is_alphabetic() && !(is_hangul(c) && scan.before().ends_with(is_hangul)))
    {
        &[nearby, east_asian, counted, weekday]
    } else {
        &[]
    };
    forms.iter().find_map(|form| scan.attempt(form))
}

fn full_year(two_digits: i32) -> i32 {
    two_digits + if two_digits < 50 { 2000 } else { 1900 }
}

/// The readings of three numbers, given with their lengths, that are dates.
fn by_order(parts: [(i32, usize); 3]) -> Option<WrittenDate> {
    let [a, b, c] = parts;
    let mut readings = Vec::new();
    for (order, year, month, day) in [(Dmy, c, b, a), (Mdy, c, a, b), (Ymd, a, b, c)] {
        let year = match year {
            (year @ 1000..3000, 4) => year,
            (year, 2) => full_year(year),
            _ => continue,
        };
        if month.1 <= 2 && day.1 <= 2 && date(year, month.0, day.0).is_some() {
            readings.push((Some(order), Day::On { year, month: month.0, day: day.0 }));
        }
    }
    // 12/28/2017 has one meaning, whatever the stated order.
    if (a.1 == 4 || c.1 == 4) && readings.iter().all(|(_, day)| *day == readings[0].1) {
        readings.iter_mut().for_each(|(order, _)| *order = None);
    }
    (!readings.is_empty()).then_some(WrittenDate { readings, needs_order: false, is_certain: true })
}

fn part(scan: &mut Scan<'_>) -> Option<(i32, usize)> {
    let length = scan.peek_digits().len();
    Some((scan.digits(1..=4)?, length))
}

/// `25/12/18`, `2018-12-25`, `2018. 12. 25.`
fn numeric(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let start = *scan;
    let first = part(scan)?;
    let separator = scan.one_of(&[" / ", " - ", "/ ", ". ", "/", "-", ".", " "])?;
    let second = part(scan)?;
    scan.eat(separator)?;
    let third = part(scan)?;
    let mark = [separator.trim().chars().next().unwrap_or(':')];
    let has_long_year = first.1 == 4 || third.1 == 4;
    let is_longer = start.went_before(&mark) || scan.goes_on(&mark) || scan.goes_on(&['.']);
    let is_version = mark == ['.'] && !has_long_year && (start.before().ends_with(is_letter) || first.1 + second.1 < 3);
    if is_longer || is_version || (separator.len() > 1 && !has_long_year && separator != " / ") {
        return None;
    }
    let written = by_order([first, second, third])?;
    if separator == " " {
        let is_padded = first.1 + second.1 + third.1 == 8;
        return is_padded.then_some(WrittenDate { is_certain: false, ..written });
    }
    Some(written)
}

/// `20181225`, `25122018`, `181225`
fn compact(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let digits = scan.peek_digits();
    let layouts: &[[usize; 3]] = match digits.len() {
        8 => &[[4, 2, 2], [2, 2, 4]],
        6 => &[[2, 2, 2]],
        _ => return None,
    };
    let in_code = scan.before().ends_with(is_letter) || scan.went_before(&['-']);
    scan.skip();
    if in_code || scan.goes_on(&['.', ',']) || (scan.at_letter() && !scan.goes_on(&['t'])) {
        return None;
    }
    let written = layouts.iter().find_map(|[a, b, _]| {
        let parts =
            [&digits[..*a], &digits[*a..a + b], &digits[a + b..]].map(|part| (part.parse().unwrap_or(0), part.len()));
        by_order(parts).filter(|_| parts.iter().all(|(value, length)| *length == 2 || (1900..2100).contains(value)))
    })?;
    Some(WrittenDate { needs_order: digits.len() == 6, is_certain: false, ..written })
}

/// `12/25`
fn without_year(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let in_code = scan.went_before(&['/']) || scan.before().ends_with(is_letter);
    let a = scan.digits(1..=2)?;
    scan.eat("/")?;
    let b = scan.digits(1..=2).filter(|_| !in_code && !scan.goes_on(&['/', '.']) && !scan.at_letter())?;
    let is_clear = a > 12 || b > 12;
    let readings = [(Mdy, a, b), (Ymd, a, b), (Dmy, b, a)]
        .map(|(order, month, day)| ((!is_clear).then_some(order), Day::OfYear { month, day, years: None }));
    Some(WrittenDate { readings: readings.into(), needs_order: false, is_certain: false })
}

/// `R6.4.1`
fn era_initial(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let year = scan.look_up(ERAS)? + scan.digits(1..=2)?;
    after_year_of_era(scan, year)
}

fn after_year_of_era(scan: &mut Scan<'_>, year: i32) -> Option<WrittenDate> {
    let separator = scan.one_of(&[".", "/"])?;
    let month = scan.digits(1..=2)?;
    scan.eat(separator)?;
    let day = scan.digits(1..=2).filter(|_| !scan.goes_on(&['.', '/']))?;
    Some(WrittenDate::certain([Day::On { year, month, day }]))
}

/// `2018年12月25日`, `令和元年五月一日`, `내년 3월 5일`, `来月5日`, `5日`
fn east_asian(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let start = *scan;
    let numbered = |scan: &mut Scan<'_>, marks: &[&'static str]| {
        scan.attempt(|scan| {
            if scan.at > start.at {
                scan.one_of(&[" ", "\n", "の"]);
            }
            small_number(scan).filter(|_| scan.then(marks).is_some())
        })
    };
    let mut year = None;
    if let Some(era) = scan.look_up(ERAS) {
        let in_era = era + scan.spaced(|scan| scan.eat("元").map(|()| 1).or_else(|| small_number(scan)))?;
        if scan.then(&["年"]).is_none() {
            return after_year_of_era(scan, in_era);
        }
        year = Some(in_era);
    }
    let initial = || ERAS.iter().find(|(names, _)| names.iter().any(|name| start.before().ends_with(name)));
    let year = year.or_else(|| {
        numbered(scan, &["年", "년"]).map(|year| match year {
            0..100 => initial().map_or(full_year(year), |(_, era)| era + year),
            _ => year,
        })
    });
    if year.is_some() {
        // 2018年(平成30年)12月25日
        scan.attempt(|scan| {
            scan.eat("(").and_then(|()| scan.look_up(ERAS))?;
            scan.eat("元").or_else(|| small_number(scan).map(drop)).and_then(|()| scan.eat("年)"))
        });
    }
    let years = scan.look_up(YEARS);
    let months = scan.look_up(NEARBY_MONTHS);
    let month = numbered(scan, &["月", "월"]);
    let day = numbered(scan, &["日", "일"])?;
    let is_length = scan.sees(|scan| {
        scan.then(&["間", "後", "前", "目", "以", "分", "中", "간", "동안", "후", "뒤", "전", "째", "이내", "만"])
    }) || scan.sees(|scan| {
        scan.one_of(&["이나", "이", "은", "は", "も"]);
        scan.then(AFTER_LENGTHS)
    });
    let is_stay = start.before().trim_end_matches(' ').ends_with(['泊', '박', '月', '월']);
    match (year, month) {
        (Some(year), Some(month)) => Some(WrittenDate::certain([Day::On { year, month, day }])),
        (None, Some(month)) => Some(WrittenDate::certain([Day::OfYear { month, day, years }])),
        (None, None) if months.is_some() => Some(WrittenDate::certain([Day::OfMonth { day, months }])),
        (None, None) if years.is_none() && !is_length && !is_stay => {
            Some(WrittenDate::possible(Day::OfMonth { day, months }))
        }
        _ => None,
    }
}

fn month_name(scan: &mut Scan<'_>) -> Option<i32> {
    let named = |word: &str| {
        let is_name = |name: &&str| *name == word || name[..3] == *word || (word == "sept" && name.starts_with(word));
        MONTHS.iter().position(is_name).map(|index| index as i32 + 1)
    };
    scan.word(named)
}

/// A day of the month, and whether it is written as an ordinal.
fn day_number(scan: &mut Scan<'_>) -> Option<(i32, bool)> {
    scan.attempt(|scan| {
        let found = match scan.digits(1..=2) {
            Some(day) => (day, scan.one_of(&["st", "nd", "rd", "th"]).is_some()),
            None => (english_ordinal(scan)?, true),
        };
        ((1..=31).contains(&found.0) && !scan.goes_on(&[':', '.'])).then_some(found)
    })
}

/// The other end of `5-7 March` or `March 5 to 7`.
fn last_day(scan: &mut Scan<'_>, first: i32) -> Option<i32> {
    scan.attempt(|scan| {
        scan.then(&["-", "to", "and", "through"])?;
        scan.spaced(day_number).map(|(day, _)| day).filter(|day| *day > first)
    })
}

/// The year that ends a date with a month's name, and the days with it. `is_terse` is for `25 DEC 18`.
fn with_year(scan: &mut Scan<'_>, month: i32, days: [Option<i32>; 2], is_terse: bool) -> WrittenDate {
    let year = scan.attempt(|scan| {
        let separator = scan
            .one_of(&[", '", " '", "'", "., ", ". ", ", ", ",\n", " of ", " - ", " ", ",", "-", "/", ".", "\n"])
            .unwrap_or("");
        let (year, length) = part(scan).filter(|_| !scan.goes_on(&['.', '/']))?;
        let is_hour =
            scan.goes_on(&[':']) || scan.sees(|scan| scan.then(&["am", "pm", "a.m", "p.m", "o'clock", "in the"]));
        let is_set_off = !separator.ends_with([' ', '\n'])
            || is_terse
            || !scan.sees(|scan| scan.spaced(|scan| scan.at_letter().then_some(())));
        match length {
            // The 1200 of "March 5 1200 dollars" is no year.
            4 if year < 1900 && separator == " " && !scan.ends_phrase() => None,
            4 => (1000..2200).contains(&year).then_some(year),
            2 if !is_hour && is_set_off && !scan.at_letter() && !separator.ends_with('\n') => Some(full_year(year)),
            _ => None,
        }
    });
    let years = scan.attempt(|scan| {
        scan.one_of(&[", ", " of ", " "]).filter(|_| year.is_none())?;
        scan.look_up(YEARS)
    });
    WrittenDate::certain(days.into_iter().flatten().map(|day| match year {
        Some(year) => Day::On { year, month, day },
        None => Day::OfYear { month, day, years },
    }))
}

/// `25 DEC 2018`, `25DEC18`, `25th of December`
fn day_first(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let in_time = scan.went_before(&[':']);
    let (day, is_ordinal) = day_number(scan).filter(|_| !in_time)?;
    let last = last_day(scan, day);
    scan.one_of(&[" day of ", " of ", " of\n", ". ", " - ", " ", "-", "/", "."]);
    let name = scan.peek_word();
    let month = month_name(scan)?;
    // In "for 2 March 5th" and "2 March 5, 2019" the day follows, and in "2 may be late" there is none.
    let day_follows = scan.sees(|scan| {
        let (_, is_ordinal) = scan.spaced(day_number)?;
        (is_ordinal || scan.sees(|scan| scan.eat(", ").and_then(|()| scan.digits(4..=4)))).then_some(())
    });
    let is_verb = name == "may" && scan.rest().starts_with(' ') && !scan.ends_phrase();
    if !is_ordinal && (day_follows || is_verb) {
        return None;
    }
    Some(with_year(scan, month, [Some(day), last], name.len() == 3 && !is_ordinal))
}

/// `December 25, 2018`, `Dec. 25th`
fn month_first(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let month = month_name(scan)?;
    let separator = scan.one_of(&[" the ", ". ", " ", "\n", "-", "/", "."]);
    let (day, _) = day_number(scan).filter(|_| !scan.at_letter() && !scan.rest().starts_with('%'))?;
    let last = scan.attempt(|scan| {
        let last = last_day(scan, day).filter(|_| separator != Some("-"))?;
        (scan.ends_phrase() && !scan.sees(|scan| scan.then(&["in the"]))).then_some(last)
    });
    Some(with_year(scan, month, [Some(day), last], false))
}

/// `2018-Dec-25`
fn year_first(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let year = scan.digits(4..=4).filter(|year| (1000..2200).contains(year))?;
    let separator = scan.one_of(&[" ", "-", "/", "."]).unwrap_or("");
    let month = month_name(scan)?;
    scan.eat(separator)?;
    let (day, _) = day_number(scan)?;
    let has_own_year = scan.sees(|scan| scan.one_of(&[", ", " "]).and_then(|_| scan.digits(4..=4)));
    (!has_own_year).then(|| WrittenDate::certain([Day::On { year, month, day }]))
}

/// `the 5th`, `5th of next month`
fn day_alone(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let is_introduced = scan.before().ends_with("on the ") || (scan.at_digit() && !scan.before().ends_with(is_letter));
    let (day, _) = day_number(scan).filter(|(_, is_ordinal)| *is_ordinal)?;
    let months = scan.attempt(|scan| {
        scan.one_of(&[" of ", ", ", " "])?;
        scan.look_up(NEARBY_MONTHS)
    });
    (months.is_some() || (is_introduced && scan.ends_phrase()))
        .then(|| WrittenDate::possible(Day::OfMonth { day, months }))
}

/// `tomorrow`
fn nearby(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let start = *scan;
    let days = scan.look_up(NEARBY_DAYS)?;
    // 明日香 and 今日子 are names, but 明日香港へ is about tomorrow.
    let is_name = matches!(&start.text[start.at..scan.at], "明日" | "今日")
        && scan.rest().starts_with(['香', '美', '菜', '奈', '葉', '子'])
        && !scan.sees(|scan| scan.one_of(&["香港", "香川", "美容", "美術", "奈良", "子供", "子ども"]));
    (!is_name).then(|| WrittenDate::possible(Day::After { months: 0, days }))
}

/// `in 3 days`, `two weeks ago`, `a week from tomorrow`, `3日後`
fn counted(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let is_ahead = scan.eat("in ").is_some();
    let count = small_number(scan).or_else(|| scan.eat("a").map(|()| 1)).or_else(|| below_hundred(scan))?;
    let (months, days) = scan.spaced(|scan| scan.look_up(PERIODS)).filter(|_| count < 10_000)?;
    let from =
        scan.attempt(|scan| scan.then(&["from", "after"]).and_then(|_| scan.spaced(|scan| scan.look_up(NEARBY_DAYS))));
    let count = if scan.earlier().is_some() {
        -count
    } else {
        (scan.then(&["from now", "後", "후", "뒤"]).is_some() || is_ahead || from.is_some()).then_some(count)?
    };
    Some(WrittenDate::possible(Day::After { months: months * count, days: days * count + from.unwrap_or(0) }))
}

/// `next Friday`, `Monday next week`, `来週の金曜日`
fn weekday(scan: &mut Scan<'_>) -> Option<WrittenDate> {
    let before = scan.look_up(WEEKS);
    if before.is_some() {
        scan.one_of(&[" on ", ", ", "'s ", " ", "の"]);
    }
    let weekday = scan.look_up(WEEKDAYS)?;
    let after = scan.attempt(|scan| {
        if scan.eat(" after next").is_some() {
            return Some(Which::Week(2));
        }
        scan.one_of(&[" of ", ", ", " "])?;
        scan.look_up(WEEKS).filter(|which| matches!(which, Which::Week(_)))
    });
    Some(WrittenDate::possible(Day::OfWeek { weekday, which: after.or(before).unwrap_or(Which::This) }))
}
