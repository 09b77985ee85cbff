//! Reads a time of day, in any usual spelling.

use jiff::civil::Time;

use super::numerals::{below_hundred, native_korean, small_number};
use super::scan::{Scan, is_letter};
use super::zones;

#[derive(Clone, Copy, PartialEq)]
enum Period {
    Am,
    Pm,
    Midday,
    Night,
}

const BEFORE: &[(&[&str], Period)] = &[
    (&["morning", "午前", "朝", "오전", "아침", "새벽"], Period::Am),
    (&["afternoon", "evening", "午後", "夕方", "오후", "저녁"], Period::Pm),
    (&["昼", "낮", "점심"], Period::Midday),
    (&["tonight", "night", "夜", "夜中", "晩", "밤"], Period::Night),
];

const AFTER: &[(&[&str], Period)] = &[
    (&["a.m.", "a.m", "am", "in the morning", "in morning"], Period::Am),
    (&["p.m.", "p.m", "pm", "in the afternoon", "in the evening", "in afternoon", "in evening"], Period::Pm),
    (&["noon"], Period::Midday),
    (&["at night", "in the night", "midnight"], Period::Night),
];

/// The parts of a day that may follow a word such as "tomorrow".
const OF_DAY: &[(&[&str], Period)] =
    &[(&["morning"], Period::Am), (&["afternoon", "evening"], Period::Pm), (&["tonight", "night"], Period::Night)];

const NAMED: &[(&[&str], i32)] = &[(&["noon", "midday", "正午", "정오"], 12), (&["midnight", "자정"], 0)];

pub(super) struct WrittenTime {
    /// Where it starts, which is before the hour in `午後6時`.
    pub start: usize,
    /// The time as it is written, and then the one twelve hours on if the text leaves that open.
    pub times: Vec<Time>,
    pub has_seconds: bool,
    /// Each offset that the text can mean, in minutes ahead of UTC, if it states one.
    pub zones: Vec<i32>,
    /// Its digits can be nothing else, so they are no amounts.
    pub is_certain: bool,
}

#[derive(Default)]
struct Clock {
    hour: i32,
    /// Negative in "quarter to six".
    minute: i32,
    second: Option<(i32, i32)>,
    /// It is a time even with no word such as "pm" beside it.
    stands_alone: bool,
    is_24_hour: bool,
}

pub(super) fn read(scan: &mut Scan<'_>) -> Option<WrittenTime> {
    if !scan.rest().starts_with(char::is_alphanumeric) || scan.went_before(&[':', '.']) {
        return None;
    }
    let start = *scan;
    let forms: [fn(&mut Scan<'_>) -> Option<Clock>; 5] = [digital, east_asian, relative, named, spoken];
    let clock = forms.iter().find_map(|form| scan.attempt(form))?;
    let after = scan.spaced(|scan| scan.look_up(AFTER));
    let before = period_before(start.before()).filter(|_| after.is_none());
    let own_period = after.or(before.map(|(period, _)| period)).or_else(|| period_of_day(*scan));
    let shared_period = if own_period.is_none() { period_of_range(&clock, start, *scan) } else { None };
    let period = own_period.or(shared_period);
    let is_certain = clock.stands_alone || after.is_some() || shared_period.is_some();
    let is_introduced = before.is_some() || ends_with_word(start.before(), "at ").is_some();
    if !is_certain && !(is_introduced && (scan.ends_phrase() || period_of_day(*scan).is_some())) {
        return None;
    }
    let (second, nanosecond) = clock.second.unwrap_or_default();
    let time = |hour: i32| {
        let minutes = (hour * 60 + clock.minute).rem_euclid(24 * 60);
        Time::new((minutes / 60) as i8, (minutes % 60) as i8, second.try_into().ok()?, nanosecond).ok()
    };
    let hours = match (period, clock.hour) {
        (_, 24) if clock.minute == 0 => vec![0],
        (_, 24..) => return None,
        (None, hour) if clock.is_24_hour || hour == 0 => vec![hour],
        (None, 12) => vec![12],
        (None, hour @ ..12) => vec![hour, hour + 12],
        (Some(Period::Am), 12) if clock.minute < 0 => vec![12],
        (Some(Period::Am | Period::Night), 12) => vec![0],
        (Some(Period::Pm), hour @ ..12) | (Some(Period::Midday), hour @ ..7) | (Some(Period::Night), hour @ 5..12) => {
            vec![hour + 12]
        }
        (_, hour) => vec![hour],
    };
    // The end of `14:05 -05:00` is far likelier an offset than the next morning.
    let is_stamp =
        clock.second.is_some() || start.went_before(&['t']) || (clock.hour > 12 && scan.rest().starts_with(" -0"));
    Some(WrittenTime {
        start: before.map_or(start.at, |(_, start)| start),
        times: hours.into_iter().map(time).collect::<Option<_>>().filter(|_| clock.minute < 60)?,
        has_seconds: clock.second.is_some(),
        zones: zones::after(scan, is_stamp),
        is_certain,
    })
}

/// The part of the day that the start of `2-4pm` or `from 11 to 1 pm` takes from its end.
fn period_of_range(first: &Clock, start: Scan<'_>, mut scan: Scan<'_>) -> Option<Period> {
    let follows = |word: &str| ends_with_word(start.before(), word).is_some();
    let mark = scan.one_of(&["-", "~", " - ", " ~ ", " to ", " until ", " till ", " and "])?;
    // In "room 2 - 4pm" the first number is no hour.
    let follows_noun =
        start.before().trim_end_matches(' ').ends_with(is_letter) && !follows("from ") && !follows("at ");
    let is_range = match mark {
        " and " => follows("between "),
        _ => first.stands_alone || mark.len() == 1 || !follows_noun,
    };
    if !is_range || first.hour > 12 || start.rest().starts_with('0') || start.went_before(&['-']) {
        return None;
    }
    let last = scan.attempt(digital).or_else(|| spoken(&mut scan))?;
    let is_same_half = (first.hour % 12, first.minute) < (last.hour % 12, last.minute);
    match (scan.spaced(|scan| scan.look_up(AFTER))?, is_same_half) {
        (Period::Pm, true) | (Period::Am, false) => Some(Period::Pm),
        (Period::Am, true) | (Period::Pm, false) => Some(Period::Am),
        _ => None,
    }
}

/// The text before `word`, if that is its last word.
fn ends_with_word<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    text.strip_suffix(word).filter(|before| !(word.starts_with(is_letter) && before.ends_with(is_letter)))
}

/// The part of the day that is named just before the hour, and where that name starts.
fn period_before(text: &str) -> Option<(Period, usize)> {
    let gap = [" at ", " around ", " ", "の", ""].iter().find_map(|gap| text.strip_suffix(gap))?;
    let named = BEFORE
        .iter()
        .find_map(|(words, period)| Some((*period, words.iter().find_map(|word| ends_with_word(gap, word))?)));
    // Japanese and Korean write PM 6:30, but in "5 pm 6:30" it belongs to the time before.
    let abbreviated = || {
        let (period, before) = [("am", Period::Am), ("pm", Period::Pm)]
            .iter()
            .find_map(|(word, period)| Some((*period, ends_with_word(gap, word)?)))?;
        let is_free = !before.trim_end_matches(' ').ends_with(|c: char| c.is_ascii_alphanumeric());
        is_free.then_some((period, before))
    };
    named
        .or_else(abbreviated)
        .filter(|(_, before)| !before.ends_with("good "))
        .map(|(period, before)| (period, before.len()))
}

/// The part of the day in "6 tomorrow evening". The words are left for the reader of dates.
fn period_of_day(mut scan: Scan<'_>) -> Option<Period> {
    scan.then(&["this", "tomorrow", "yesterday", "last"]);
    scan.spaced(|scan| scan.look_up(OF_DAY))
}

/// `18:30`, `6:30:05.25`, `18h30`, `6.30 pm`, and the `183005` of `20181225T183005`
fn digital(scan: &mut Scan<'_>) -> Option<Clock> {
    let clock = Clock { stands_alone: true, is_24_hour: true, ..Clock::default() };
    if scan.went_before(&['t'])
        && let Some(digits) = scan.digits(6..=6)
    {
        return Some(Clock {
            hour: digits / 10_000,
            minute: digits / 100 % 100,
            second: Some((digits % 100, 0)),
            ..clock
        });
    }
    let is_short = scan.peek_digits().len() == 1;
    let hour = scan.digits(1..=2)?;
    let separator = scan.rest().chars().next().filter(|c| matches!(c, ':' | '.' | 'h'))?;
    scan.at += 1;
    let minute = scan.digits(2..=2)?;
    let second = scan.attempt(|scan| {
        scan.eat(":")?;
        let second = scan.digits(2..=2)?;
        let fraction = scan.attempt(|scan| {
            scan.eat(".")?;
            let length = scan.peek_digits().len() as u32;
            Some(scan.digits(1..=9)? * 10_i32.pow(9 - length))
        });
        Some((second, fraction.unwrap_or(0)))
    });
    let is_price = separator == '.' && !scan.sees(|scan| scan.spaced(|scan| scan.look_up(AFTER)));
    let is_24_hour = !is_short || second.is_some() || separator == 'h';
    (!is_price && !scan.goes_on(&[':', '.'])).then_some(Clock { hour, minute, second, is_24_hour, ..clock })
}

/// `6時半`, `6시 30분`, `여섯 시 10분 전`
fn east_asian(scan: &mut Scan<'_>) -> Option<Clock> {
    let start = *scan;
    let hour = small_number(scan).or_else(|| native_korean(scan))?;
    scan.then(&["時", "시"])
        .filter(|_| !scan.sees(|scan| scan.one_of(&["間", "的", "代", "点", "간", "즌", "리즈", "장", "민", "대"])))?;
    // 一時 by itself mostly means "for a while".
    let is_idiom = &start.text[start.at..scan.at] == "一時" && period_before(start.before()).is_none();
    let counted = |scan: &mut Scan<'_>, marks: &[&'static str]| {
        scan.spaced(|scan| small_number(scan).filter(|_| scan.then(marks).is_some()))
    };
    let half = scan.attempt(|scan| scan.then(&["半", "반"]).filter(|_| !scan.rest().starts_with(['드', '납', '환'])));
    let minute = half.map(|_| 30).or_else(|| counted(scan, &["分", "분"]));
    let second = counted(scan, &["秒", "초"]).map(|second| (second, 0));
    let is_before = minute.is_some_and(|minute| minute < 30) && scan.earlier().is_some();
    let is_24_hour = start.rest().starts_with('0');
    let clock = Clock {
        hour,
        minute: minute.unwrap_or(0) * if is_before { -1 } else { 1 },
        second,
        stands_alone: true,
        is_24_hour,
    };
    (!is_idiom || minute.is_some()).then_some(clock)
}

fn number(scan: &mut Scan<'_>) -> Option<i32> {
    scan.digits(1..=2).or_else(|| below_hundred(scan))
}

/// `half past 6`, `quarter to ten`, `20 minutes past noon`
fn relative(scan: &mut Scan<'_>) -> Option<Clock> {
    let in_digits = scan.at_digit();
    let fraction = scan.look_up(&[(&["half"], 30), (&["quarter"], 15)]);
    let minutes = fraction.or_else(|| number(scan)).filter(|minutes| (1..60).contains(minutes))?;
    let is_marked = scan.then(&["minutes", "minute", "mins"]).is_some() || fraction.is_some();
    scan.one_of(&[" ", "-"])?;
    let direction = scan.one_of(&["past", "after", "to", "till", "before"])?;
    scan.one_of(&[" ", "-"])?;
    let mut clock = scan.attempt(named).or_else(|| Some(Clock { hour: number(scan)?, ..Clock::default() }))?;
    scan.then(&["o'clock"]);
    // "5 to 6" and "five to six" are ranges.
    let is_clear =
        is_marked || direction == "past" || (!in_digits && minutes % 5 == 0 && minutes > clock.hour && clock.hour > 0);
    clock.minute = if matches!(direction, "past" | "after") { minutes } else { -minutes };
    clock.stands_alone = true;
    (is_clear && !scan.goes_on(&[':', '.'])).then_some(clock)
}

fn named(scan: &mut Scan<'_>) -> Option<Clock> {
    Some(Clock { hour: scan.look_up(NAMED)?, stands_alone: true, is_24_hour: true, ..Clock::default() })
}

/// `6`, `six thirty`, `6 o'clock`
fn spoken(scan: &mut Scan<'_>) -> Option<Clock> {
    let in_code = scan.before().ends_with(is_letter) || scan.went_before(&[',', '/']);
    let in_words = !scan.at_digit();
    let hour = number(scan).filter(|hour| !in_code && !scan.goes_on(&[',']) && *hour <= 24)?;
    let minute = scan.attempt(|scan| {
        scan.one_of(&[" ", "-"]).filter(|_| in_words)?;
        let has_zero = scan.one_of(&["oh ", "oh-"]).is_some();
        below_hundred(scan).filter(|minute| has_zero == (*minute < 10))
    });
    let stands_alone = scan.then(&["o'clock", "o' clock", "o clock", "oclock"]).is_some();
    (stands_alone || (1..=12).contains(&hour)).then_some(Clock {
        hour,
        minute: minute.unwrap_or(0),
        stands_alone,
        ..Clock::default()
    })
}
