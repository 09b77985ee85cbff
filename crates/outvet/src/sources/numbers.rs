//! The amounts that a text holds: whole numerals, with their signs, that are no part of a code or a phone number.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::folded::GROUP_SPACE;
use super::numerals::{self, digit, unit};
use super::scan::{Scan, is_hangul, is_kanji, is_letter};
use crate::json::decimal::Decimal;
use crate::json::rational::{PRECISION, Rational};

const CURRENCIES: &[&str] = &[
    "$", "€", "£", "¥", "₩", "₹", "₫", "円", "원", "aed", "aud", "brl", "cad", "chf", "cny", "dkk", "eur", "gbp",
    "hkd", "idr", "inr", "jpy", "kr", "krw", "mxn", "myr", "nok", "ntd", "nzd", "php", "pln", "rm", "rmb", "rp", "rs",
    "sek", "sgd", "thb", "twd", "usd", "vnd", "zar",
];

/// Currencies whose users write a point between thousands.
const POINT_GROUPED: &[&str] = &["€", "₫", "brl", "dkk", "eur", "euro", "euros", "idr", "kr", "rp", "vnd"];

/// Letters that may follow a whole number without making it a code.
const UNITS: &[&str] = &[
    "cc", "cl", "cm", "ct", "d", "day", "days", "ea", "ft", "g", "gb", "ghz", "gm", "h", "hr", "hrs", "hz", "in", "kb",
    "kcal", "kg", "kgs", "km", "kw", "kwh", "l", "lb", "lbs", "m", "mah", "mb", "mcg", "mg", "mhz", "mi", "min",
    "mins", "ml", "mm", "mph", "ms", "nd", "oz", "pax", "pc", "pcs", "pk", "pt", "pts", "px", "rd", "s", "sec", "sqft",
    "sqm", "st", "t", "tb", "th", "v", "w", "x", "yen", "yr", "yrs",
];

/// What shows that kanji before it are a number and not part of a word, as they are in 一般 and 千葉.
const JAPANESE_COUNTERS: &str = "円人名個件回台枚本冊歳才年月日週泊階点倍匹頭社箱部杯席室割度つかヶカ";

const KOREAN_COUNTERS: &[&str] = &[
    "원", "명", "개", "건", "번", "살", "장", "권", "마리", "잔", "병", "대", "분", "사람", "시간", "달", "박", "년",
    "층", "곳", "가지",
];

/// Each way in which [`comma_balance`] can compare with zero.
pub(super) const COMMA_BALANCES: [Ordering; 3] = [Ordering::Less, Ordering::Equal, Ordering::Greater];

static PHONE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let labelled = r"(?:(?-u:\b)(?:tel|telephone|phone|fax|mobile)|電話(?:番号)?|전화(?:번호)?|연락처)(?: no)?[ .:]*[+(]?[0-9](?:[ ()-]{0,2}[0-9]){6,14}";
    let international = r"\+[1-9](?:[ ()-]{0,2}[0-9]){8,14}";
    let national = r"(?:\([0-9]{2,4}\) ?|(?-u:\b)0[0-9]{1,4}[ (-])[0-9]{3,4}[ )-][0-9]{3,4}";
    Regex::new(&format!(r"(?:{labelled}|{international}|{national})(?-u:\b)")).ok()
});

pub(super) fn is_currency(token: &str) -> bool {
    CURRENCIES.contains(&token)
}

/// The one spelling of a JSON number's value: `1200` for `1.20e3`. `None` if that would be absurdly long.
pub(super) fn plain(number: &str) -> Option<String> {
    let decimal = Decimal::parse(number);
    let places = usize::try_from(decimal.exponent.unsigned_abs()).ok().filter(|places| *places <= PRECISION)?;
    decimal.integer_text().or_else(|| {
        let mantissa = number.split(['e', 'E']).next()?.replace(['-', '.'], "");
        let digits = format!("{:0>width$}", mantissa.trim_matches('0'), width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        Some(format!("{}{whole}.{fraction}", if decimal.negative { "-" } else { "" }))
    })
}

/// Every amount with its place, in order. `taken` are the dates and times, whose parts are no amounts.
/// `balance` stands in for the text's own [`comma_balance`].
pub(super) fn find_all(text: &str, taken: Vec<Range<usize>>, balance: Option<Ordering>) -> Vec<(String, Range<usize>)> {
    let taken = with_phones(text, taken);
    let balance = balance.unwrap_or_else(|| comma_balance(text, &taken).cmp(&0));
    let has_decimal_comma = balance.is_ne().then_some(balance.is_gt());
    let mut reader = Reader { has_decimal_comma, last_end: None, found: Vec::new() };
    walk(text, &taken, |scan| reader.read(scan));
    reader.found
}

/// The places that hold no amounts, in order.
pub(super) fn with_phones(text: &str, mut taken: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let phones = PHONE.iter().flat_map(|phone| phone.find_iter(text));
    taken.extend(phones.filter(|phone| !Scan { text, at: phone.end() }.goes_on(&['.'])).map(|phone| phone.range()));
    taken.sort_by_key(|range| range.start);
    taken
}

/// Calls `read` at each word, run of digits or other character that is not taken and that it has not passed itself.
fn walk<'t>(text: &'t str, taken: &[Range<usize>], mut read: impl FnMut(&mut Scan<'t>)) {
    let mut scan = Scan::new(text);
    let mut taken = taken.iter().peekable();
    while scan.at < text.len() {
        let start = scan.at;
        if let Some(range) = taken.next_if(|range| range.start <= start) {
            scan.at = start.max(range.end);
            continue;
        }
        read(&mut scan);
        if scan.at == start {
            scan.skip();
        }
    }
}

/// Of the numerals that can be read in only one way, how many more have a decimal comma than a decimal point.
pub(super) fn comma_balance(text: &str, taken: &[Range<usize>]) -> i64 {
    let mut balance = 0_i64;
    walk(text, taken, |scan| {
        let run = run_of(scan, &['.', ',']);
        if run.contains(['.', ',']) {
            // "pages 3,4" says nothing about decimals.
            let is_telling = run.rfind(',').is_some_and(|comma| run.len() - comma > 2);
            match (ungroup(run, '.'), ungroup(run, ',')) {
                (Some(_), None) => balance -= 1,
                (None, Some(_)) if is_telling => balance += 1,
                _ => {}
            }
        }
    });
    balance
}

/// Passes digits, and each of the marks that stands between two of them.
fn run_of<'t>(scan: &mut Scan<'t>, marks: &[char]) -> &'t str {
    let start = scan.at;
    while scan.at_digit() || (scan.at > start && scan.goes_on(marks)) {
        scan.skip();
    }
    &scan.text[start..scan.at]
}

/// A run as a JSON number, if it is well formed with that decimal mark.
fn ungroup(run: &str, decimal_mark: char) -> Option<String> {
    let (whole, fraction) = run.split_once(decimal_mark).unwrap_or((run, "0"));
    let groups: Vec<&str> = whole.split(|c: char| !c.is_ascii_digit()).collect();
    let is_well_formed = match groups[..] {
        // More leading zeros make an identifier.
        [only] => only.len() <= 3 || !only.starts_with('0'),
        [first, ref middle @ .., last] => {
            let all = |length: usize| middle.iter().all(|group| group.len() == length) && first.len() <= length;
            let is_indian = all(2) && whole.contains(',');
            !first.starts_with('0') && last.len() == 3 && (all(3) || is_indian)
        }
        [] => false,
    };
    (is_well_formed && fraction.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| format!("{}.{fraction}", groups.concat()))
}

struct Reader {
    has_decimal_comma: Option<bool>,
    /// Where the last numeral ended.
    last_end: Option<usize>,
    found: Vec<(String, Range<usize>)>,
}

impl Reader {
    fn read(&mut self, scan: &mut Scan<'_>) {
        let start = *scan;
        if scan.at_digit() {
            if scan.attempt(code).is_none() {
                self.in_digits(scan);
            }
        } else if let Some(value) = scan.attempt(in_words) {
            self.add(&value.to_string(), start, *scan);
        } else if scan.at_letter() {
            let word = scan.peek_word();
            scan.skip();
            let is_code = scan.at_digit() || scan.goes_on(&['_']);
            if is_code && !is_currency(word) && word != "x" && !(word.len() > 2 && scan.sees(price)) {
                skip_code(scan);
            }
        }
    }

    fn in_digits(&mut self, scan: &mut Scan<'_>) {
        let mut start = *scan;
        let run = self.numeral(scan);
        let mut values = self.readings(run, start, *scan);
        let is_list = match (start.before().as_bytes(), scan.rest().as_bytes()) {
            ([.., b'[' | b','], [b']', ..]) => true,
            ([.., b'['], [b',', next, ..]) => *next != b' ',
            _ => false,
        };
        if run.contains(',') && (is_list || values.is_empty()) {
            // 1,234,50 is a mistyped amount, and 1,2,3 a list.
            if is_list || run.split(',').nth(1).is_some_and(|second| second.len() != 3) {
                self.add_items(run, start);
            }
            return;
        }
        let before_point = start.before().strip_suffix('.');
        if before_point
            .is_some_and(|text| text.is_empty() || text.ends_with([' ', '\n', '\0', '$', '€', '£', '-', '(', ':', '=']))
            && !run.contains(['.', ','])
        {
            start.at -= 1;
            values = vec![format!("0.{run}")];
        }
        if let Some(decimal) = scan.attempt(|scan| with_raised_point(scan, run)) {
            values = vec![decimal];
        } else if let Some(mixed) = scan.attempt(|scan| with_fraction(scan, run)) {
            values = mixed;
        } else if let [low] = &values[..]
            && scan.attempt(|scan| self.scaled_range(scan, low, start)).is_some()
        {
            return;
        }
        let after_digits = *scan;
        for value in values {
            *scan = after_digits;
            match scan.attempt(|scan| scaled(scan, &value, start)) {
                Some(value) => self.add(&value, start, *scan),
                None => skip_code(scan),
            }
        }
    }

    /// Reads the rest of `$2-3 million` or `2~3万`, where the scale belongs to both ends.
    fn scaled_range(&mut self, scan: &mut Scan<'_>, low: &str, start: Scan<'_>) -> Option<()> {
        let low_end = *scan;
        let mark = scan.one_of(&["-", "~", " - ", " ~ ", " to ", " and ", "から", "에서 "])?;
        let (lead, currency) = split_currency(start.before());
        // "Option 1 - 5 million" is no range.
        if (mark == " - " && currency.is_empty()) || (mark == " and " && !lead.trim_end().ends_with("between")) {
            return None;
        }
        scan.eat(currency);
        let high_start = Some(*scan).filter(Scan::at_digit)?;
        let run = self.numeral(scan);
        let high = self.readings(run, high_start, *scan).pop()?;
        let mut high_end = *scan;
        let scaled_high = scaled(scan, &high, start)?;
        let scale = &scan.text[high_end.at..scan.at];
        // In `500-2 million` the first end is whole.
        let rises = low.parse::<f64>().ok()? < high.parse::<f64>().ok()?;
        if !rises || scale.is_empty() || scale.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        self.add(&scaled(&mut high_end, low, start)?, start, low_end);
        self.add(&scaled_high, high_start, *scan);
        Some(())
    }

    fn add_items(&mut self, list: &str, mut start: Scan<'_>) {
        for item in list.split(',') {
            let end = Scan { at: start.at + item.len(), ..start };
            if let Some(value) = ungroup(item, '.') {
                self.add(&value, start, end);
            }
            start.at = end.at + 1;
        }
    }

    /// Passes one numeral in digits. A plain space parts two numerals, as in `2 100.00`, unless the groups show otherwise.
    fn numeral<'t>(&self, scan: &mut Scan<'t>) -> &'t str {
        let start = *scan;
        let spaced = scan.attempt(|scan| {
            scan.digits(1..=3)?;
            let mut is_one = self.has_decimal_comma == Some(true);
            let mut groups = 0;
            while let Some((mark, group)) =
                scan.attempt(|scan| Some((scan.one_of(&[" ", "'", "\u{a0}"])?, scan.digits(3..=3)?)))
            {
                is_one |= mark != " " || group < 100;
                groups += 1;
                if groups > 5 {
                    return None;
                }
            }
            let has_comma = scan.goes_on(&[',']);
            if has_comma || scan.goes_on(&['.']) {
                scan.skip();
                let places = run_of(scan, &['.', ',']).len();
                is_one |= has_comma && places <= 2;
            }
            is_one |= scan.sees(|scan| scan.then(POINT_GROUPED)) && !start.text[start.at..scan.at].contains('.');
            (groups > 0 && is_one).then_some(())
        });
        if spaced.is_none() {
            run_of(scan, &['.', ',']);
        }
        &start.text[start.at..scan.at]
    }

    fn readings(&self, run: &str, start: Scan<'_>, end: Scan<'_>) -> Vec<String> {
        match (ungroup(run, '.'), ungroup(run, ',')) {
            (Some(point), Some(comma)) if point != comma => match self.has_decimal_comma {
                _ if run.contains([' ', '\'', GROUP_SPACE]) => vec![if run.contains(',') { comma } else { point }],
                Some(true) => vec![comma],
                None if run.contains('.')
                    && (end.sees(|scan| scan.then(POINT_GROUPED))
                        || POINT_GROUPED.contains(&split_currency(start.before()).1)) =>
                {
                    vec![comma, point]
                }
                _ => vec![point],
            },
            (point, comma) => point.or(comma).into_iter().collect(),
        }
    }

    /// Records an amount with the sign that stands around it.
    fn add(&mut self, magnitude: &str, start: Scan<'_>, end: Scan<'_>) {
        let (lead, currency) = split_currency(start.before());
        let written = &start.text[start.at..end.at];
        let has_cents = written.rfind(['.', ',']).is_some_and(|mark| written.len() - mark == 3);
        let mut span = start.at..end.at;
        let mut signs: &[&str] = &[""];
        if let Some(before) = lead.strip_suffix('-') {
            // The dash of 10-20 or 10kg-20kg, or the end of a ruled line.
            let follows_number = self.last_end.and_then(|end| before.get(end..)).is_some_and(|between| {
                between.len() <= 6 && !between.contains([' ', '\n', '\0', ',', ':', '(', '=', '~', '|', '、', ';', '/'])
            });
            if !follows_number && !before.ends_with(|c: char| c == '-' || c.is_ascii_digit()) {
                // INV-2024 is a code, and of DISCOUNT-5.00 the sign is unknown.
                let follows_word = before.ends_with(is_letter) && split_currency(before).1.is_empty();
                signs = if follows_word { &[] } else { &["-"] };
                span.start = before.len();
            }
        } else if let Some(before) = negation(lead) {
            signs = &["-"];
            span.start = before.len();
        } else if has_cents
            && end.rest().strip_prefix('-').is_some_and(|rest| rest.is_empty() || rest.starts_with(['\n', '\0']))
        {
            signs = &["-"];
            span.end += 1;
        } else if lead.ends_with('(')
            && end.rest().starts_with(')')
            && (written.contains(['.', ',']) || !currency.is_empty())
        {
            // Accounts write a loss so, and prose an aside.
            signs = &["", "-"];
        }
        self.last_end = Some(end.at);
        let values = signs.iter().filter_map(|sign| plain(&format!("{sign}{magnitude}")));
        self.found.extend(values.map(|value| (value, span.clone())));
    }
}

/// The text before a minus sign that is a word, a triangle, or a dash that cannot be a bullet.
fn negation(lead: &str) -> Option<&str> {
    let tight = lead.strip_suffix(' ').unwrap_or(lead);
    let ends_with_digit = |text: &str| text.trim_end_matches(' ').ends_with(|c: char| c.is_ascii_digit());
    if let Some(before) = tight.strip_suffix('-') {
        let (label, currency) = split_currency(before);
        return (before.ends_with(": ") || (!currency.is_empty() && !ends_with_digit(label))).then_some(before);
    }
    if let Some(before) = tight.strip_suffix("minus").or_else(|| tight.strip_suffix("negative")) {
        // "10 minus 3" subtracts.
        return (!before.ends_with(is_letter) && !ends_with_digit(before)).then_some(before);
    }
    ["▲", "△", "マイナス", "마이너스", "영하"].iter().find_map(|sign| tight.strip_suffix(sign))
}

/// Splits off the currency that ends a text, which is empty if there is none.
fn split_currency(text: &str) -> (&str, &str) {
    let tight = text.strip_suffix(' ').unwrap_or(text);
    let sign_length = tight.chars().next_back().filter(|c| "$€£¥₩₹".contains(*c)).map_or(0, char::len_utf8);
    let unsigned = &tight[..tight.len() - sign_length];
    let letters = unsigned.bytes().rev().take(4).take_while(u8::is_ascii_alphabetic).count();
    match sign_length {
        0 if is_currency(&tight[tight.len() - letters..]) => tight.split_at(tight.len() - letters),
        0 => (text, ""),
        // US$ and S$.
        _ => (&unsigned[..unsigned.len() - if letters <= 2 { letters } else { 0 }], &tight[unsigned.len()..]),
    }
}

/// Applies what follows the digits. `None` if that makes them part of a code.
fn scaled(scan: &mut Scan<'_>, value: &str, start: Scan<'_>) -> Option<String> {
    let has_fraction = start.text[start.at..scan.at].contains('.');
    if scan.rest().trim_start_matches(' ').starts_with(|c| unit(c).is_some()) {
        return Some(numerals::east_asian(scan, Some(Rational::from_json(&plain(value)?)?))?.to_string());
    }
    let exponent = scan.attempt(|scan| {
        scan.rest().starts_with('e').then(|| scan.at += 1)?;
        let sign = scan.one_of(&["-", "+"]);
        let power = scan.digits(1..=2).filter(|_| (has_fraction || sign.is_some()) && !scan.at_letter())?;
        Some(format!("{value}e{}{power}", sign.unwrap_or("")))
    });
    if exponent.is_some() {
        return exponent;
    }
    let mut factor = 1_i64;
    while let Some(scale) = numerals::english_scale(scan) {
        factor = factor.checked_mul(scale)?;
    }
    let is_money = || !split_currency(start.before()).1.is_empty();
    if factor == 1 {
        let abbreviated = scan.word(|word| match word {
            "k" => Some(1000),
            "mn" => Some(1_000_000),
            "bn" => Some(1_000_000_000),
            "m" | "mm" if is_money() => Some(1_000_000),
            "b" if is_money() => Some(1_000_000_000),
            _ => None,
        });
        factor = abbreviated.unwrap_or(1);
    }
    let suffix = scan.peek_word();
    let is_unit = suffix.is_empty() || has_fraction || UNITS.contains(&suffix) || is_currency(suffix);
    let after = Scan { at: scan.at + suffix.len(), ..*scan };
    let is_code = (after.at_digit() && suffix != "x") || after.goes_on(&['_']);
    if !is_unit || is_code || scan.rest().starts_with(['½', '¼', '¾', '⅓', '⅔']) {
        return None;
    }
    if factor == 1 {
        return Some(value.to_owned());
    }
    Some(Rational::from_json(&plain(value)?)?.multiply(&factor.into())?.to_string())
}

/// Passes the decimals of `2·5`, as medical texts write it. In `1·2위` and `3·4·5` the dot parts the items of a list.
fn with_raised_point(scan: &mut Scan<'_>, whole: &str) -> Option<String> {
    let is_first = !scan.before().strip_suffix(whole)?.ends_with('·');
    (is_first && !whole.contains('.') && scan.goes_on(&['·'])).then(|| scan.skip())?;
    let decimals = scan.peek_digits();
    scan.skip();
    let is_list = scan.goes_on(&['·']) || scan.rest().starts_with(|c| is_hangul(c) || is_kanji(c));
    let whole = ungroup(whole, '.').filter(|_| !is_list)?;
    Some(format!("{}.{decimals}", whole.strip_suffix(".0")?))
}

/// Passes the fraction of `1 1/2` or `1½`, and gives the sum, or no value if no decimal is equal to it.
fn with_fraction(scan: &mut Scan<'_>, whole: &str) -> Option<Vec<String>> {
    const SIGNS: &[(&[&str], (i32, i32))] =
        &[(&["½"], (1, 2)), (&["¼"], (1, 4)), (&["¾"], (3, 4)), (&["⅓"], (1, 3)), (&["⅔"], (2, 3))];
    let whole: u32 = whole.parse().ok()?;
    let (above, below) = scan.spaced(|scan| scan.look_up(SIGNS)).or_else(|| {
        scan.one_of(&[" ", "\u{a0}"])?;
        let above = scan.digits(1..=2)?;
        scan.one_of(&["/", "⁄"])?;
        Some((above, scan.digits(1..=2)?)).filter(|_| !scan.goes_on(&['/', '.']))
    })?;
    match below {
        _ if above >= below => None,
        3 => Some(Vec::new()),
        // These are exact in binary.
        2 | 4 | 8 | 16 if above % 2 == 1 => {
            Some(vec![(f64::from(whole) + f64::from(above) / f64::from(below)).to_string()])
        }
        _ => None,
    }
}

/// Passes whole numbers that are joined into something that is no amount: `3/4`, `16:9`, `555-0123`, `12-34-56`.
fn code(scan: &mut Scan<'_>) -> Option<()> {
    let run = run_of(scan, &['-', '/', ':']);
    let (left, right) = run.split_once(['-', '/', ':'])?;
    let is_pair = right.bytes().all(|byte| byte.is_ascii_digit());
    let is_padded = |side: &str| side.len() > 1 && side.starts_with('0');
    let is_round = left.ends_with('0') && right.ends_with("00");
    let rises = left.len() == right.len() && left < right;
    let is_range = run.contains('-') && !is_padded(left) && !is_padded(right) && (run.len() <= 7 || is_round || rises);
    (!(is_pair && (is_range || scan.goes_on(&['.', ','])))).then(|| skip_code(scan))
}

fn skip_code(scan: &mut Scan<'_>) {
    while scan.at_digit() || scan.at_letter() || scan.goes_on(&['-', '/', '.', '_']) {
        scan.skip();
    }
}

/// Digits with two decimals, which are an amount even where a scan has lost the space before them.
fn price(scan: &mut Scan<'_>) -> Option<i32> {
    scan.digits(1..=9)?;
    scan.eat(".")?;
    scan.digits(2..=2).filter(|_| !scan.goes_on(&['.']))
}

/// `twice`, and `once` where a period shows that it counts.
fn frequency(scan: &mut Scan<'_>) -> Option<Rational> {
    const PERIODS: &[&str] =
        &["daily", "weekly", "monthly", "yearly", "a day", "a week", "a month", "a year", "per", "every"];
    let times = scan.word(|word| (1_i64..).zip(["once", "twice", "thrice"]).find(|(_, known)| *known == word))?.0;
    (times > 1 || scan.sees(|scan| scan.then(PERIODS))).then(|| times.into())
}

fn in_words(scan: &mut Scan<'_>) -> Option<Rational> {
    let start = *scan;
    let first = scan.rest().chars().next()?;
    if first.is_ascii() {
        return scan
            .at_letter()
            .then(|| scan.attempt(frequency).or_else(|| numerals::english(scan)))?
            .filter(|_| !start.before().ends_with("no ") || start.peek_word() != "one");
    }
    let is_numeral = |c: char| digit(c).or(unit(c)).is_some();
    if is_hangul(first) {
        let native = scan.attempt(|scan| {
            let value = numerals::native_korean(scan)?;
            // Without the space, 한번 and 세대 are other words.
            let is_clear = scan.at - start.at > 3 || scan.rest().starts_with([' ', '명']);
            (is_clear && scan.sees(|scan| scan.then(KOREAN_COUNTERS))).then_some(i64::from(value).into())
        });
        if native.is_some() || !is_numeral(first) || matches!(first, '억' | '조') || start.before().ends_with(is_hangul)
        {
            return native;
        }
        let value = numerals::east_asian(scan, None).filter(|value| *value >= 10.into())?;
        let is_clear = scan.at - start.at > 3 || scan.rest().starts_with([' ', '원']);
        return (is_clear && scan.sees(|scan| scan.then(KOREAN_COUNTERS))).then_some(value);
    }
    let continues_word = |c: char| is_numeral(c) || c.is_ascii_digit() || "統唯同均単択画数何".contains(c);
    if !is_numeral(first) || unit(first) >= Some(10_000) || start.before().ends_with(continues_word) {
        return None;
    }
    let value = numerals::east_asian(scan, None)?;
    let is_counted = scan.rest().starts_with(|c| JAPANESE_COUNTERS.contains(c))
        || scan.sees(|scan| scan.one_of(&["時間", "分間", "ドル"]));
    let is_long = scan.at - start.at > 3;
    let is_amount = is_long && start.text[start.at..scan.at].contains(['万', '億']) && !scan.rest().starts_with('川');
    (is_counted || is_amount || (is_long && !scan.rest().starts_with(is_kanji))).then_some(value)
}
