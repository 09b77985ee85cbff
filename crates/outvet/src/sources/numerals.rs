//! Numbers in words: `one hundred and five`, `五十万`, `1억 2천만`, `열두`.

use super::scan::{Scan, is_hangul};
use crate::json::rational::Rational;

/// The value of a Japanese or Sino-Korean digit.
pub(crate) fn digit(c: char) -> Option<i64> {
    match c {
        '〇' | '零' | '영' => Some(0),
        '一' | '壱' | '일' => Some(1),
        '二' | '弐' | '이' => Some(2),
        '三' | '参' | '삼' => Some(3),
        '四' | '사' => Some(4),
        '五' | '오' => Some(5),
        '六' | '육' => Some(6),
        '七' | '칠' => Some(7),
        '八' | '팔' => Some(8),
        '九' | '구' => Some(9),
        _ => None,
    }
}

/// The value of a Japanese or Sino-Korean multiplier.
pub(crate) fn unit(c: char) -> Option<i64> {
    match c {
        '十' | '拾' | '십' => Some(10),
        '百' | '백' => Some(100),
        '千' | '천' => Some(1000),
        '万' | '萬' | '만' => Some(10_000),
        '億' | '억' => Some(100_000_000),
        '兆' | '조' => Some(1_000_000_000_000),
        _ => None,
    }
}

/// A numeral of digits and multipliers. `first` is the value of the Arabic digits that were already read, if any.
pub(super) fn east_asian(scan: &mut Scan<'_>, mut first: Option<Rational>) -> Option<Rational> {
    let mut total = Rational::from(0);
    // What has been read since the last multiplier of 10,000 or more.
    let mut section = Rational::from(0);
    let mut last_unit = i64::MAX;
    let mut last_large_unit = i64::MAX;
    loop {
        let mut ahead = *scan;
        let has_begun = last_unit < i64::MAX;
        let is_apart = has_begun && ahead.eat(" ").is_some();
        let is_korean = ahead.rest().starts_with(is_hangul);
        let count = first.take().or_else(|| coefficient(&mut ahead));
        let fits = |factor: &i64| match *factor {
            10_000.. => *factor < last_large_unit && (count.is_some() || !section.is_zero() || !has_begun),
            _ => *factor < last_unit && (count.is_some() || !is_apart),
        };
        let mut after_unit = ahead;
        let Some(factor) = multiplier(&mut after_unit).filter(fits) else {
            // The 이 of 5만이 is a particle, and the 30 of 5万 30個 another number.
            let is_closed = ahead.sees(|scan| scan.then(&["원", "円", "달러"]));
            let belongs =
                |count: &Rational| !has_begun || (*count < last_unit.into() && (is_closed || !(is_apart || is_korean)));
            let Some(count) = count.filter(belongs) else { return total.add(&section).filter(|_| has_begun) };
            *scan = ahead;
            return total.add(&section)?.add(&count);
        };
        if factor < 10_000 {
            section = section.add(&count.unwrap_or(1.into()).multiply(&factor.into())?)?;
        } else {
            let count = count.unwrap_or(i64::from(section.is_zero()).into());
            total = total.add(&section.add(&count)?.multiply(&factor.into())?)?;
            section = 0.into();
            last_large_unit = factor;
        }
        last_unit = factor;
        *scan = after_unit;
    }
}

fn multiplier(scan: &mut Scan<'_>) -> Option<i64> {
    let spaced =
        scan.rest().strip_prefix(' ').filter(|rest| rest.starts_with(['万', '億']) || rest.starts_with("만원"));
    let mut rest = spaced.unwrap_or(scan.rest()).chars();
    let c = rest.next()?;
    let factor = unit(c)?;
    scan.at = scan.text.len() - rest.as_str().len();
    // 3조 is also article 3, or team 3.
    let is_amount = c != '조'
        || scan.sees(|scan| scan.then(&["원", "달러", "엔", "여"]))
        || scan
            .rest()
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ' || c == ',')
            .starts_with(['천', '억']);
    is_amount.then_some(factor)
}

/// What may stand before a multiplier inside a numeral.
fn coefficient(scan: &mut Scan<'_>) -> Option<Rational> {
    if let Some(lead) = scan.digits(1..=8) {
        let group = scan.attempt(|scan| scan.eat(",").and_then(|()| scan.digits(3..=3)));
        let whole = group.map_or(i64::from(lead), |group| i64::from(lead) * 1000 + i64::from(group));
        let Some(fraction) = scan.attempt(|scan| scan.eat(".").map(|()| scan.peek_digits()).filter(|d| !d.is_empty()))
        else {
            return Some(whole.into());
        };
        scan.at += fraction.len();
        return Rational::from_json(&format!("{whole}.{fraction}"));
    }
    // Kanji may be written digit by digit, as in 二〇二六.
    let most = if scan.rest().starts_with(is_hangul) { 1 } else { 16 };
    let mut value = None;
    for (c, digit) in scan.rest().chars().map_while(|c| Some((c, digit(c)?))).take(most) {
        value = Some(value.unwrap_or(0) * 10 + digit);
        scan.at += c.len_utf8();
    }
    value.map(Rational::from)
}

/// A part of a Japanese or Korean date or time: Arabic digits, or a numeral in words.
pub(super) fn small_number(scan: &mut Scan<'_>) -> Option<i32> {
    if scan.at_digit() {
        return scan.digits(1..=4);
    }
    let is_numeral = |c: char| digit(c).or(unit(c)).is_some();
    scan.rest().chars().next().filter(|c| !is_hangul(*c) && is_numeral(*c) && !scan.before().ends_with(is_numeral))?;
    scan.attempt(|scan| i32::try_from(east_asian(scan, None)?.as_i64()?).ok())
}

/// A native Korean number, from 하나 to 아흔아홉.
pub(super) fn native_korean(scan: &mut Scan<'_>) -> Option<i32> {
    const TENS: &[(&[&str], i32)] = &[
        (&["열"], 10),
        (&["스물", "스무"], 20),
        (&["서른"], 30),
        (&["마흔"], 40),
        (&["쉰"], 50),
        (&["예순"], 60),
        (&["일흔"], 70),
        (&["여든"], 80),
        (&["아흔"], 90),
    ];
    const ONES: &[(&[&str], i32)] = &[
        (&["하나", "한"], 1),
        (&["둘", "두"], 2),
        (&["셋", "세"], 3),
        (&["넷", "네"], 4),
        (&["다섯"], 5),
        (&["여섯"], 6),
        (&["일곱"], 7),
        (&["여덟"], 8),
        (&["아홉"], 9),
    ];
    if !scan.rest().starts_with(is_hangul) || scan.before().ends_with(is_hangul) {
        return None;
    }
    match scan.look_up(TENS) {
        Some(tens) => Some(tens + scan.spaced(|scan| scan.look_up(ONES)).unwrap_or(0)),
        None => scan.look_up(ONES),
    }
}

/// From `zero` to `nineteen`, and the tens.
pub(crate) fn cardinal(word: &str) -> Option<i32> {
    const SMALL: [&str; 20] = [
        "zero",
        "one",
        "two",
        "three",
        "four",
        "five",
        "six",
        "seven",
        "eight",
        "nine",
        "ten",
        "eleven",
        "twelve",
        "thirteen",
        "fourteen",
        "fifteen",
        "sixteen",
        "seventeen",
        "eighteen",
        "nineteen",
    ];
    const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
    let tens = || TENS.iter().position(|own| *own == word).map(|place| 20 + 10 * place);
    SMALL.iter().position(|own| *own == word).or_else(tens).map(|value| value as i32)
}

fn ordinal(word: &str) -> Option<i32> {
    match word {
        "first" => Some(1),
        "second" => Some(2),
        "third" => Some(3),
        "fifth" => Some(5),
        "eighth" => Some(8),
        "ninth" => Some(9),
        "twelfth" => Some(12),
        "twentieth" => Some(20),
        "thirtieth" => Some(30),
        _ => cardinal(word.strip_suffix("th")?),
    }
}

/// Reads the word after a space or a hyphen.
fn next_word<'t, T>(scan: &mut Scan<'t>, read: impl FnOnce(&mut Scan<'t>) -> Option<T>) -> Option<T> {
    scan.attempt(|scan| scan.one_of(&[" ", "-", "\n"]).and_then(|_| read(scan)))
}

/// From `zero` to `ninety-nine`.
pub(super) fn below_hundred(scan: &mut Scan<'_>) -> Option<i32> {
    scan.attempt(|scan| {
        let first = scan.word(cardinal)?;
        if first < 20 {
            return Some(first);
        }
        if scan.sees(|scan| next_word(scan, |scan| scan.word(ordinal).filter(|ones| *ones < 10))) {
            return None;
        }
        Some(first + next_word(scan, |scan| scan.word(cardinal).filter(|ones| (1..10).contains(ones))).unwrap_or(0))
    })
}

/// From `first` to `ninety-ninth`.
pub(super) fn english_ordinal(scan: &mut Scan<'_>) -> Option<i32> {
    scan.word(ordinal).or_else(|| {
        scan.attempt(|scan| {
            let tens = scan.word(cardinal).filter(|tens| *tens >= 20)?;
            Some(tens + next_word(scan, |scan| scan.word(ordinal).filter(|ones| *ones < 10))?)
        })
    })
}

/// The word after a number that multiplies it.
pub(super) fn english_scale(scan: &mut Scan<'_>) -> Option<i64> {
    next_word(scan, |scan| {
        scan.word(|word| match word {
            "dozen" => Some(12),
            "hundred" => Some(100),
            "thousand" => Some(1000),
            "lakh" | "lakhs" => Some(100_000),
            "million" => Some(1_000_000),
            "crore" | "crores" => Some(10_000_000),
            "billion" => Some(1_000_000_000),
            "trillion" => Some(1_000_000_000_000),
            _ => None,
        })
    })
}

/// A whole numeral in English words.
pub(super) fn english(scan: &mut Scan<'_>) -> Option<Rational> {
    let mut total = Rational::from(0);
    let mut group = scan.attempt(english_group)?;
    let mut last_scale = i64::MAX;
    while let Some(scale) = english_scale(scan) {
        total = total.add(&group.multiply(&scale.into())?)?;
        last_scale = last_scale.min(scale);
        let next = scan.attempt(|scan| {
            scan.one_of(&[" and ", " ", "-", "\n"]).filter(|_| scale >= 1000)?;
            let group = english_group(scan)?;
            // In "two thousand and three thousand" a new numeral begins.
            (!scan.sees(|scan| english_scale(scan).filter(|scale| *scale >= last_scale))).then_some(group)
        });
        let Some(next) = next else { return Some(total) };
        group = next;
    }
    total.add(&group)
}

/// What may stand before `thousand`.
fn english_group(scan: &mut Scan<'_>) -> Option<Rational> {
    let half = Rational::Small(1, 2);
    let mut value = match scan.one_of(&["half a", "a"]) {
        Some(article) if scan.sees(english_scale) => {
            if article == "a" {
                1.into()
            } else {
                half.clone()
            }
        }
        Some(_) => return None,
        None => Rational::from(i64::from(below_hundred(scan)?)),
    };
    if next_word(scan, |scan| scan.eat("hundred")).is_some() {
        let rest = scan.attempt(|scan| {
            scan.one_of(&[" and ", "-and-", " ", "-", "\n"])?;
            below_hundred(scan).filter(|_| !scan.sees(|scan| scan.eat(" hundred")))
        });
        value = value.multiply(&100.into())?.add(&i64::from(rest.unwrap_or(0)).into())?;
    }
    if scan.one_of(&[" and a half", "-and-a-half"]).is_some() {
        return value.add(&half);
    }
    let next_digit = |scan: &mut Scan<'_>| next_word(scan, |scan| scan.word(cardinal).filter(|digit| *digit < 10));
    if scan.attempt(|scan| scan.eat(" point").filter(|()| scan.sees(next_digit))).is_some() {
        let digits: String = std::iter::from_fn(|| next_digit(scan)).map(|digit| digit.to_string()).collect();
        value = value.add(&Rational::from_json(&format!("0.{digits}"))?)?;
    }
    Some(value)
}
