//! Finds amounts as people write them: `500,000円`, `五十万円`, `1억 2000만 원`, `$1.2M`, `half a million dollars`.

use std::ops::Range;

use super::Currency;
use super::cues;
use super::text::head;
use crate::json::decimal::POWERS_OF_TEN;
use crate::json::rational::Rational;
use crate::sources::numerals::{cardinal, digit, unit};

pub(super) struct Money {
    pub span: Range<usize>,
    pub value: Rational,
    pub currency: Option<Currency>,
    /// What its last digit is worth, for telling whether it is another amount rounded.
    pub precision: Rational,
    /// Without a currency or a word such as 万, it is a plain number that only a table's header can make money.
    pub is_plain: bool,
}

pub(super) fn find_all(text: &str) -> Vec<Money> {
    let mut found: Vec<Money> = Vec::new();
    let mut at = 0;
    while let Some(c) = text[at..].chars().next() {
        if !may_start_an_amount(c) {
            at += c.len_utf8();
            continue;
        }
        let before = &text[found.last().map_or(0, |last| last.span.end)..at];
        let rest = head(&text[at..], 160);
        let in_word = text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || is_hangul(c));
        let numeral = match c {
            '0'..='9' => numeral(rest),
            'a'..='z' if !in_word => english(rest),
            _ if (digit(c).is_some() || unit(c).is_some()) && !(in_word && is_hangul(c)) => numeral(rest),
            _ => None,
        };
        if let Some((value, precision, length)) = numeral {
            found.extend(money(text, at..at + length, before, value, precision));
            at = found.last().map_or(0, |last| last.span.end).max(at + length);
        } else if (!in_word || !c.is_ascii())
            && let Some(last) = found.last()
            && let Some(same) = cues::SAME_AMOUNT.into_iter().find(|words| rest.starts_with(words))
        {
            found.push(Money {
                span: at..at + same.len(),
                value: last.value.clone(),
                precision: last.precision.clone(),
                ..*last
            });
            at += same.len();
        } else {
            at += c.len_utf8();
        }
    }
    found
}

/// A count in digits or words: `3`, `三`, `three`, `a`.
pub(super) fn count(text: &str) -> Option<Rational> {
    match text {
        "a" | "the" => Some(1.into()),
        _ => numeral(text).or_else(|| english(text)).map(|(value, ..)| value),
    }
}

fn may_start_an_amount(c: char) -> bool {
    c.is_ascii_alphanumeric() || digit(c).is_some() || unit(c).is_some() || matches!(c, '同' | '같' | '동')
}

fn is_hangul(c: char) -> bool {
    ('가'..='힣').contains(&c)
}

fn money(text: &str, mut span: Range<usize>, before: &str, value: Rational, precision: Rational) -> Option<Money> {
    let own = &text[span.clone()];
    let lead = before.strip_suffix(' ').unwrap_or(before);
    let after = &text[span.end..];
    let follows = after.strip_prefix(' ').unwrap_or(after);
    let sign = Currency::before(lead);
    let word = Currency::after(follows);
    let is_scaled = own.contains(|c: char| !c.is_ascii_digit() && c != ',' && c != '.');
    if sign.or(word).is_none() {
        let is_counted = !cues::AFTER_BARE_AMOUNT.is_match(head(after, 40));
        if is_counted
            || !own.starts_with(|c: char| c.is_ascii_digit())
            || before.ends_with(|c: char| c.is_ascii_alphabetic())
        {
            return None;
        }
    } else if own.chars().all(|c| is_hangul(c) && unit(c).is_none()) {
        // 사원 is an employee, not four won.
        return None;
    } else if own.chars().all(|c| unit(c).is_some()) && lead.ends_with(['(', ':']) && sign.is_none() {
        // 予算(万円) names a unit.
        return None;
    }
    let is_plain = sign.or(word).is_none() && !is_scaled && !own.contains(',') && own.len() < 5;
    span.start -= sign.map_or(0, |(_, length)| before.len() - lead.len() + length);
    span.end += word.map_or(0, |(_, length)| after.len() - follows.len() + length);
    Some(Money { span, value, currency: word.or(sign).map(|(currency, _)| currency), precision, is_plain })
}

/// Digits in any script: their value, the worth of the last, and their length.
fn digits(text: &str) -> Option<(Rational, Rational, usize)> {
    let bytes = text.as_bytes();
    let run = |from: usize| bytes[from.min(bytes.len())..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = run(0);
    if end == 0 {
        let written: Vec<(char, i64)> = text.chars().map_while(|c| Some((c, digit(c)?))).take(12).collect();
        let written = &written[..if written.first().is_some_and(|(c, _)| is_hangul(*c)) { 1 } else { written.len() }];
        let value = written.iter().fold(0, |value, (_, digit)| value * 10 + digit);
        return (!written.is_empty())
            .then(|| (value.into(), 1.into(), written.iter().map(|(c, _)| c.len_utf8()).sum()));
    }
    while bytes.get(end) == Some(&b',') && run(end + 1) == 3 {
        end += 4;
    }
    let places = if bytes.get(end) == Some(&b'.') { run(end + 1) } else { 0 };
    end += places + usize::from(places > 0);
    let (value, precision) = small_decimal(&text[..end], places).or_else(|| any_decimal(&text[..end], places))?;
    Some((value, precision, end))
}

/// The value of ASCII digits with separators, of which `places` follow the point, and the worth of the last.
fn any_decimal(written: &str, places: usize) -> Option<(Rational, Rational)> {
    let plain = written.replace([',', '.'], "");
    let precision = Rational::from_text(&format!("1e-{places}"))?;
    let whole =
        Rational::from_json(Some(plain.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0"))?;
    Some((whole.multiply(&precision)?, precision))
}

/// As [`any_decimal`], for a number that fits in 64 bits.
fn small_decimal(written: &str, places: usize) -> Option<(Rational, Rational)> {
    let scale = *POWERS_OF_TEN.get(places)?;
    let mut digits = written.bytes().filter(u8::is_ascii_digit);
    let units = digits.try_fold(0_i64, |units, digit| units.checked_mul(10)?.checked_add(i64::from(digit - b'0')))?;
    Some((Rational::Small(units, scale), Rational::Small(1, scale)))
}

/// A number with its multipliers: its value, the worth of its last digit, and its length.
fn numeral(text: &str) -> Option<(Rational, Rational, usize)> {
    if let Some((value, precision, length)) = digits(text)
        // Asking for groups allocates, even where nothing matches.
        && text[length..].starts_with(|c: char| c.is_ascii())
        && cues::ENGLISH_SCALE.is_match(&text[length..])
        && let Some(scale) = cues::ENGLISH_SCALE.captures(&text[length..])
    {
        let factor = Rational::from(english_scale(&scale[1])?);
        return Some((value.multiply(&factor)?, precision.multiply(&factor)?, length + scale[0].len()));
    }
    // `section` is what stands since the last unit of 10,000 or more; `best` is the reading so far.
    let mut total = Rational::from(0);
    let mut section = Rational::from(0);
    let mut best: Option<(Rational, Rational, usize)> = None;
    let mut at = 0;
    let mut small_limit = i64::MAX;
    let mut large_limit = i64::MAX;
    let spaced = |at: usize| at + usize::from(text[at..].starts_with(' '));
    loop {
        let start = if at == 0 { 0 } else { spaced(at) };
        let written = digits(&text[start..]);
        let end = written.as_ref().map_or(at, |(.., length)| start + length);
        let marker = if written.is_some() && !text[spaced(end)..].starts_with('조') { spaced(end) } else { end };
        let found = text[marker..].chars().next().and_then(|c| Some((unit(c)?, marker + c.len_utf8())));
        let Some((factor, after)) =
            found.filter(|(factor, _)| *factor < if *factor < 10_000 { small_limit } else { large_limit })
        else {
            // Digits after a unit belong to it only if the currency follows them: 1万5000円, but not 50만 이상.
            let closes = at == 0 || Currency::after(&text[spaced(end)..]).is_some();
            return match written {
                Some((value, precision, _)) if closes => Some((total.add(&section)?.add(&value)?, precision, end)),
                _ => best,
            };
        };
        let implied = Rational::from(i64::from(factor < 10_000 || section.is_zero()));
        let (value, precision) = match (written, &best) {
            (Some((value, precision, _)), _) => (value, precision),
            (None, Some((_, precision, _))) if !section.is_zero() => (implied, precision.clone()),
            (None, _) => (implied, 1.into()),
        };
        if factor < 10_000 {
            section = section.add(&value.multiply(&factor.into())?)?;
            small_limit = factor;
        } else {
            total = total.add(&section.add(&value)?.multiply(&factor.into())?)?;
            section = 0.into();
            small_limit = i64::MAX;
            large_limit = factor;
        }
        at = after;
        best = Some((total.add(&section)?, precision.multiply(&factor.into())?, at));
    }
}

fn english_scale(word: &str) -> Option<i64> {
    match word {
        "k" | "thousand" | "grand" => Some(1000),
        "m" | "mm" | "mn" | "mil" | "million" => Some(1_000_000),
        "b" | "bn" | "billion" => Some(1_000_000_000),
        _ => None,
    }
}

/// A number in English words.
fn english(text: &str) -> Option<(Rational, Rational, usize)> {
    // `total` and `group` count halves, so that "half a million" is a whole number.
    let mut total = 0_i64;
    let mut group = 0_i64;
    let mut at = 0;
    let mut end = 0;
    for word in text.split([' ', '-']).take(16) {
        let bare = word.trim_end_matches([',', '.']);
        match (bare, cardinal(bare).map(i64::from)) {
            ("a", _) => {}
            ("and", _) if end > 0 => {}
            ("half", _) => group += 1,
            (_, Some(value)) => group += 2 * value,
            ("hundred", _) => group = group.max(2).checked_mul(100)?,
            ("thousand" | "million" | "billion", _) => {
                total = total.checked_add((if group == 0 { 2 } else { group }).checked_mul(english_scale(bare)?)?)?;
                group = 0;
            }
            _ => break,
        }
        if !matches!(bare, "a" | "and" | "half") {
            end = at + bare.len();
        }
        at += word.len() + 1;
    }
    (end > 0).then(|| (Rational::Small(total.saturating_add(group), 2), 1.into(), end))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    #[test]
    fn no_word_for_the_same_amount_is_passed_over() {
        assert!(super::cues::SAME_AMOUNT.iter().all(|words| words.starts_with(super::may_start_an_amount)));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]
        #[test]
        fn a_small_decimal_agrees_with_the_general_one(written in "[0-9]{1,12}(,[0-9]{3}){0,3}(\\.[0-9]{1,20})?") {
            let places = written.split_once('.').map_or(0, |(_, fraction)| fraction.len());
            match super::small_decimal(&written, places) {
                Some(small) => prop_assert_eq!(Some(small), super::any_decimal(&written, places)),
                None => prop_assert!(written.len() > 18),
            }
        }
    }
}
