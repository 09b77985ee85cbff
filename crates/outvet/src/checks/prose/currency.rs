//! The currencies that prose may name.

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

impl Currency {
    pub fn codes() -> Vec<&'static str> {
        CURRENCIES.iter().map(|(code, ..)| *code).collect()
    }

    pub fn from_code(code: &str) -> Option<Self> {
        CURRENCIES.iter().position(|(known, ..)| known.eq_ignore_ascii_case(code)).map(Self)
    }

    fn longest(marks: impl Fn(usize) -> &'static [&'static str], fits: impl Fn(&str) -> bool) -> Option<(Self, usize)> {
        let all = (0..CURRENCIES.len())
            .flat_map(|i| marks(i).iter().chain([&CURRENCIES[i].0]).map(move |mark| (Self(i), *mark)));
        all.filter(|(_, mark)| fits(mark))
            .map(|(currency, mark)| (currency, mark.len()))
            .max_by_key(|(_, length)| *length)
    }

    /// The currency whose sign ends `text`, and the sign's length.
    pub(super) fn before(text: &str) -> Option<(Self, usize)> {
        Self::longest(
            |i| CURRENCIES[i].1,
            |mark| {
                let split = text.len().checked_sub(mark.len()).and_then(|at| text.split_at_checked(at));
                split.is_some_and(|(rest, own)| own.eq_ignore_ascii_case(mark) && !joins(rest, mark))
            },
        )
    }

    /// The currency whose word starts `text`, and the word's length.
    pub(super) fn after(text: &str) -> Option<(Self, usize)> {
        Self::longest(
            |i| CURRENCIES[i].2,
            |mark| {
                let is_sign_of_next = |rest: &str| {
                    mark.chars().count() == 1
                        && !mark.starts_with(char::is_alphabetic)
                        && rest.starts_with(|c: char| c.is_ascii_digit())
                };
                text.split_at_checked(mark.len()).is_some_and(|(own, rest)| {
                    own.eq_ignore_ascii_case(mark) && !joins(mark, rest) && !is_sign_of_next(rest)
                })
            },
        )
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
