//! The currencies that prose may name.

use std::cmp::Reverse;
use std::sync::LazyLock;

use crate::json::rational::Rational;
use crate::messages::Language;

/// Each code, the signs that precede an amount, and the words that follow one; all in lower case.
const CURRENCIES: [(&str, &[&str], &[&str]); 11] = [
    ("AUD", &["a$", "au$"], &["豪ドル", "australian dollars"]),
    ("CAD", &["c$", "ca$"], &["カナダドル", "canadian dollars"]),
    ("HKD", &["hk$"], &["香港ドル"]),
    ("SGD", &["s$"], &["シンガポールドル"]),
    ("USD", &["$", "us$"], &["ドル", "米ドル", "usドル", "달러", "us dollars", "dollars", "dollar", "$"]),
    ("JPY", &["¥", "jp¥"], &["円", "엔", "yen", "japanese yen"]),
    ("KRW", &["₩"], &["원", "ウォン", "won", "korean won"]),
    ("EUR", &["€"], &["ユーロ", "유로", "euros", "euro", "€"]),
    ("GBP", &["£"], &["ポンド", "파운드", "pounds"]),
    ("CNY", &["cn¥", "rmb"], &["人民元", "元", "위안", "yuan"]),
    ("INR", &["₹"], &["ルピー", "루피", "rupees"]),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Currency(usize);

/// Signs or words, with the codes, and the currency of each. The longest come first.
type Marks = Vec<(&'static str, Currency)>;

/// By their last byte, in lower case.
static SIGNS: LazyLock<Vec<Marks>> = LazyLock::new(|| index(|i| CURRENCIES[i].1, <[u8]>::last));
/// By their first byte, in lower case.
static WORDS: LazyLock<Vec<Marks>> = LazyLock::new(|| index(|i| CURRENCIES[i].2, <[u8]>::first));

fn index(marks: fn(usize) -> &'static [&'static str], edge: fn(&[u8]) -> Option<&u8>) -> Vec<Marks> {
    let mut all: Marks = (0..CURRENCIES.len())
        .flat_map(|i| marks(i).iter().chain([&CURRENCIES[i].0]).map(move |mark| (*mark, Currency(i))))
        .collect();
    all.sort_by_key(|(mark, _)| Reverse(mark.len()));
    let mut by_byte = vec![Marks::new(); 256];
    for (mark, currency) in all {
        by_byte[slot(edge(mark.as_bytes()))].push((mark, currency));
    }
    by_byte
}

fn slot(byte: Option<&u8>) -> usize {
    byte.map_or(0, |byte| usize::from(byte.to_ascii_lowercase()))
}

impl Currency {
    pub fn codes() -> Vec<&'static str> {
        CURRENCIES.iter().map(|(code, ..)| *code).collect()
    }

    pub fn from_code(code: &str) -> Option<Self> {
        CURRENCIES.iter().position(|(known, ..)| known.eq_ignore_ascii_case(code)).map(Self)
    }

    fn longest(marks: &Marks, fits: impl Fn(&str) -> bool) -> Option<(Self, usize)> {
        marks.iter().find(|(mark, _)| fits(mark)).map(|(mark, currency)| (*currency, mark.len()))
    }

    /// The currency whose sign ends `text`, and the sign's length.
    pub(super) fn before(text: &str) -> Option<(Self, usize)> {
        Self::longest(&SIGNS[slot(text.as_bytes().last())], |mark| {
            let split = text.len().checked_sub(mark.len()).and_then(|at| text.split_at_checked(at));
            split.is_some_and(|(rest, own)| own.eq_ignore_ascii_case(mark) && !joins(rest, mark))
        })
    }

    /// The currency whose word starts `text`, and the word's length.
    pub(super) fn after(text: &str) -> Option<(Self, usize)> {
        Self::longest(&WORDS[slot(text.as_bytes().first())], |mark| {
            let is_sign_of_next = |rest: &str| {
                mark.chars().count() == 1
                    && !mark.starts_with(char::is_alphabetic)
                    && rest.starts_with(|c: char| c.is_ascii_digit())
            };
            text.split_at_checked(mark.len()).is_some_and(|(own, rest)| {
                own.eq_ignore_ascii_case(mark) && !joins(mark, rest) && !is_sign_of_next(rest)
            })
        })
    }

    /// Whether an amount written in `written` is in this currency. `$` and `¥` are each the sign of several.
    pub(super) fn accepts(self, written: Self, spelling: &str) -> bool {
        let own = CURRENCIES[self.0].0;
        let other = CURRENCIES[written.0].0;
        let is_dollar = own.ends_with('D') && other == "USD" && !spelling.contains("us") && !spelling.contains('米');
        self == written || is_dollar || (own == "CNY" && spelling.starts_with('¥'))
    }

    pub(super) fn write(self, amount: &Rational, language: Language) -> String {
        let (code, signs, words) = CURRENCIES[self.0];
        match (code, language) {
            ("JPY", Language::Japanese) | ("KRW", Language::Korean) => format!("{}{}", amount.grouped(), words[0]),
            _ => format!("{}{}", signs[0].to_uppercase(), amount.grouped()),
        }
    }
}

/// Whether two pieces of text meet inside one Latin word.
fn joins(left: &str, right: &str) -> bool {
    left.ends_with(|c: char| c.is_ascii_alphabetic()) && right.starts_with(|c: char| c.is_ascii_alphabetic())
}

#[test]
fn every_mark_is_found_whole() {
    for (i, (code, signs, words)) in CURRENCIES.into_iter().enumerate() {
        for sign in signs.iter().chain([&code]) {
            assert!(
                Currency::before(&format!("at {}", sign.to_lowercase())) == Some((Currency(i), sign.len())),
                "{sign}"
            );
        }
        for word in words.iter().chain([&code]) {
            assert!(
                Currency::after(&format!("{} each", word.to_lowercase())) == Some((Currency(i), word.len())),
                "{word}"
            );
        }
    }
}
