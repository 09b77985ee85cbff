//! Host names: those of RFC 1123, and the internationalised ones of RFC 5890 to 5892.

use std::ops::RangeInclusive;

use idna::punycode;
use idna::uts46::{AsciiDenyList, DnsLength, Hyphens, Uts46};
use unicode_general_category::{GeneralCategory, get_general_category};

const LONGEST_NAME: usize = 253;
const LONGEST_LABEL: usize = 63;

const GREEK: RangeInclusive<char> = '\u{370}'..='\u{3FF}';
const HEBREW: RangeInclusive<char> = '\u{590}'..='\u{5FF}';
const ARABIC_DIGITS: RangeInclusive<char> = '\u{660}'..='\u{669}';
const PERSIAN_DIGITS: RangeInclusive<char> = '\u{6F0}'..='\u{6F9}';

/// The signs that silence a consonant's vowel, which a zero-width joiner may follow.
const VIRAMAS: &str = "\u{94D}\u{9CD}\u{A4D}\u{ACD}\u{B4D}\u{BCD}\u{C4D}\u{CCD}\u{D4D}\u{DCA}\u{E3A}\u{F84}\u{1039}\
    \u{1714}\u{1734}\u{17D2}\u{1A60}\u{1B44}\u{1BAA}\u{1BF2}\u{1BF3}\u{2D7F}\u{A806}\u{A8C4}\u{A953}\u{ABED}\u{10A3F}\
    \u{11046}\u{1107F}\u{110B9}\u{11133}\u{111C0}\u{11235}\u{112EA}\u{1134D}\u{11442}\u{114C2}\u{115BF}\u{1163F}\
    \u{116B6}\u{1172B}\u{11839}\u{119E0}\u{11A34}\u{11A47}\u{11A99}\u{11C3F}\u{11D44}\u{11D45}\u{11D97}";

pub(super) fn is_hostname(text: &str) -> bool {
    text.len() <= LONGEST_NAME && text.split('.').all(is_ascii_label)
}

pub(super) fn is_idn_hostname(text: &str) -> bool {
    let ascii = Uts46::new().to_ascii(text.as_bytes(), AsciiDenyList::STD3, Hyphens::Check, DnsLength::Verify);
    ascii.is_ok_and(|ascii| is_hostname(&ascii))
}

fn is_ascii_label(label: &str) -> bool {
    let is_well_formed = (1..=LONGEST_LABEL).contains(&label.len())
        && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        && !label.starts_with('-')
        && !label.ends_with('-');
    if !is_well_formed {
        return false;
    }
    match label.strip_prefix("xn--") {
        Some(encoded) => punycode::decode(encoded).is_some_and(|decoded| is_unicode_label(&decoded)),
        // Hyphens in the third and fourth places are reserved for encodings such as `xn--`.
        None => label.get(2..4) != Some("--"),
    }
}

fn is_unicode_label(label: &[char]) -> bool {
    (0..label.len()).all(|place| is_allowed_at(label, place))
}

/// Applies RFC 5892: the contextual rules of its appendix A, then its exceptions, and then the general categories.
fn is_allowed_at(label: &[char], place: usize) -> bool {
    let before = label[..place].last();
    let after = label.get(place + 1);
    match label[place] {
        // These are the zero-width joiner, the Catalan dot, the Greek and Hebrew numeral signs, and the Katakana dot.
        '\u{200D}' => before.is_some_and(|c| VIRAMAS.contains(*c)),
        '\u{B7}' => before == Some(&'l') && after == Some(&'l'),
        '\u{375}' => after.is_some_and(|c| GREEK.contains(c)),
        '\u{5F3}' | '\u{5F4}' => before.is_some_and(|c| HEBREW.contains(c)),
        '\u{30FB}' => label.iter().any(|c| is_japanese(*c)),
        c if ARABIC_DIGITS.contains(&c) => !label.iter().any(|other| PERSIAN_DIGITS.contains(other)),
        '\u{640}' | '\u{7FA}' | '\u{302E}' | '\u{302F}' | '\u{3031}'..='\u{3035}' | '\u{303B}' => false,
        '\u{6FD}' | '\u{6FE}' | '\u{F0B}' | '\u{200C}' | '\u{3007}' => true,
        c => match get_general_category(c) {
            GeneralCategory::NonspacingMark | GeneralCategory::SpacingMark => place > 0,
            GeneralCategory::UppercaseLetter
            | GeneralCategory::LowercaseLetter
            | GeneralCategory::TitlecaseLetter
            | GeneralCategory::ModifierLetter
            | GeneralCategory::OtherLetter
            | GeneralCategory::DecimalNumber => true,
            _ => c == '-' || is_japanese(c),
        },
    }
}

/// Whether `c` is kana or a common Han character. The Katakana dot is left out, since it needs one of these beside it.
fn is_japanese(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}' | '\u{4E00}'..='\u{9FFF}')
}
