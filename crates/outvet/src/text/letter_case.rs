//! Whether a change of case is only style. In a word it is; in a symbol such as `mW` or `Co` it is the meaning.

/// A run of up to this many letters may be a symbol.
const LONGEST_SYMBOL: usize = 4;
/// Words that are written `No` as well as `NO`. Other pairs of letters may be an element and a compound.
const TWO_LETTER_WORDS: [&str; 12] = ["no", "ok", "on", "up", "go", "in", "to", "of", "do", "by", "or", "at"];

const PREFIXES: [&str; 9] = ["", "p", "n", "μ", "m", "k", "M", "G", "T"];
const PREFIXED_UNITS: [&str; 34] = [
    "m", "g", "s", "sec", "A", "Ah", "mol", "L", "Hz", "N", "Pa", "bar", "J", "eV", "W", "Wh", "V", "VA", "F", "Ω",
    "ohm", "S", "Bq", "Gy", "Sv", "U", "IU", "b", "B", "bit", "bps", "Bps", "iB", "ib",
];
const OTHER_UNITS: [&str; 16] =
    ["t", "T", "mT", "Mt", "h", "H", "M", "mM", "μM", "nM", "pM", "Nm", "cal", "Cal", "Pb", "PB"];

pub(crate) fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

/// The runs of letters that have a case, each with its offset.
pub(crate) fn cased_words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = text.split(|c| !is_cased(c)).filter(|word| !word.is_empty());
    words.map(|word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}

/// Whether `written` is `known`, in the same case or in one that cannot mean something else.
pub(crate) fn differs_only_in_style(written: &str, known: &str) -> bool {
    if written.to_lowercase() != known.to_lowercase() {
        return false;
    }
    let is_shouted = is_all_capitals(written) || is_all_capitals(known);
    cased_words(written).zip(cased_words(known)).all(|((_, ours), (start, theirs))| {
        if ours == theirs {
            return true;
        }
        let length = theirs.chars().count();
        let is_deliberate = length <= LONGEST_SYMBOL && has_inner_capital(ours);
        let may_be_element = length == 2 && !is_shouted && is_element_or_compound(ours, theirs);
        let may_be_unit = length > 1 || stands_as_unit(known, start, theirs);
        !(is_deliberate || may_be_element || (may_be_unit && names_several_units(theirs)))
    })
}

/// `ACME CO` is all in capitals by style, which `CO` alone does not show.
fn is_all_capitals(text: &str) -> bool {
    !text.contains(char::is_lowercase) && cased_words(text).any(|(_, word)| word.chars().count() > 2)
}

/// True for `mW`, and false for `mw`, `Mw` and `MW`.
fn has_inner_capital(word: &str) -> bool {
    word.contains(char::is_lowercase) && word.chars().skip(1).any(char::is_uppercase)
}

fn is_element_or_compound(a: &str, b: &str) -> bool {
    a.starts_with(char::is_uppercase)
        && b.starts_with(char::is_uppercase)
        && !TWO_LETTER_WORDS.iter().any(|word| word.eq_ignore_ascii_case(a))
}

/// One letter is a unit in `5 m` and `km/h`, and a label in `Plan B`.
fn stands_as_unit(text: &str, start: usize, letter: &str) -> bool {
    text == letter || text[..start].trim_end().ends_with(|c: char| c.is_numeric() || c == '/' || c == '(')
}

/// Whether only their case tells which unit these letters are.
fn names_several_units(letters: &str) -> bool {
    let letters = letters.replace('µ', "μ").to_lowercase();
    let named = |units: &[&str], letters: &str| units.iter().filter(|unit| unit.to_lowercase() == letters).count();
    let unprefixed = PREFIXES.iter().filter_map(|prefix| letters.strip_prefix(&prefix.to_lowercase()));
    let prefixed: usize = unprefixed.map(|unit| named(&PREFIXED_UNITS, unit)).sum();
    prefixed + named(&OTHER_UNITS, &letters) > 1
}
