//! Exact arithmetic on the text of JSON numbers, without rounding through a float.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use num_bigint::BigUint;
use num_traits::Zero;

/// The most digits, and the largest exponent, that a number may have.
pub(crate) const MAX_DIGITS: usize = 10_000;

pub(crate) const POWERS_OF_TEN: [i64; 19] = {
    let mut powers = [1; 19];
    let mut i = 1;
    while i < powers.len() {
        powers[i] = powers[i - 1] * 10;
        i += 1;
    }
    powers
};

/// `units / 10^scale`: a number of at most 18 digits without an exponent, as nearly all are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Small {
    pub units: i64,
    pub scale: u8,
}

impl Small {
    /// `text` is a JSON number.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (negative, digits) = match text {
            [b'-', rest @ ..] => (true, rest),
            _ => (false, text),
        };
        if digits.len() > 18 {
            return None;
        }
        let mut units = 0_i64;
        let mut scale = 0;
        for (i, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => units = units * 10 + i64::from(byte - b'0'),
                b'.' => scale = (digits.len() - i - 1) as u8,
                _ => return None,
            }
        }
        Some(Self { units: if negative { -units } else { units }, scale })
    }

    #[inline]
    fn aligned(self, other: Self) -> (i128, i128) {
        let widen = |number: Self, by: u8| i128::from(number.units) * i128::from(POWERS_OF_TEN[usize::from(by)]);
        (widen(self, other.scale), widen(other, self.scale))
    }

    #[inline]
    pub fn compare(self, other: Self) -> Ordering {
        let (left, right) = self.aligned(other);
        left.cmp(&right)
    }

    pub fn is_multiple_of(self, step: Self) -> bool {
        let (value, step) = self.aligned(step);
        step != 0 && value % step == 0
    }
}

/// Any JSON number, as its significant digits and a power of ten.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decimal<'a> {
    pub negative: bool,
    /// The significant digits before the point.
    head: &'a str,
    /// The significant digits after the point.
    tail: &'a str,
    /// The value is the digits, read as an integer, times ten to this.
    pub exponent: i64,
}

impl<'a> Decimal<'a> {
    /// `text` is a JSON number within [`MAX_DIGITS`].
    pub fn parse(text: &'a str) -> Self {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let mut head = whole.trim_start_matches('0');
        let mut tail = fraction.trim_end_matches('0');
        let mut exponent = exponent.parse::<i64>().unwrap_or(0) - tail.len() as i64;
        if tail.is_empty() {
            let significant = head.trim_end_matches('0');
            exponent += (head.len() - significant.len()) as i64;
            head = significant;
        } else if head.is_empty() {
            tail = tail.trim_start_matches('0');
        }
        let zero = head.is_empty() && tail.is_empty();
        Self { negative: !zero && mantissa.starts_with('-'), head, tail, exponent: if zero { 0 } else { exponent } }
    }

    fn digits(&self) -> impl Iterator<Item = u8> + 'a {
        self.head.bytes().chain(self.tail.bytes())
    }

    pub fn digit_count(&self) -> usize {
        self.head.len() + self.tail.len()
    }

    pub fn sign(&self) -> i8 {
        if self.negative { -1 } else { i8::from(self.digit_count() > 0) }
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    pub fn magnitude(&self) -> BigUint {
        BigUint::parse_bytes(&self.digits().collect::<Vec<_>>(), 10).unwrap_or_default()
    }

    /// The plain spelling of a whole number: `48` for `48.0` and for `4.8e1`.
    pub fn integer_text(&self) -> Option<String> {
        let zeros = "0".repeat(if self.sign() == 0 { 1 } else { usize::try_from(self.exponent).ok()? });
        Some(format!("{}{}{}{zeros}", if self.negative { "-" } else { "" }, self.head, self.tail))
    }

    pub fn is_multiple_of(&self, step: &Decimal<'_>) -> bool {
        if self.sign() == 0 {
            return true;
        }
        // Neither number's digits end in a zero, so one whose last digit is finer than the step's is no multiple.
        let Ok(shift) = u64::try_from(self.exponent - step.exponent) else { return false };
        let divisor = step.magnitude();
        if divisor.is_zero() {
            return false;
        }
        let scale = BigUint::from(10_u8).modpow(&BigUint::from(shift), &divisor);
        (self.magnitude() * scale % divisor).is_zero()
    }
}

impl Ord for Decimal<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sign().cmp(&other.sign()).then_with(|| {
            let order_of = |number: &Self| number.exponent + number.digit_count() as i64;
            let size = order_of(self).cmp(&order_of(other)).then_with(|| self.digits().cmp(other.digits()));
            if self.negative { size.reverse() } else { size }
        })
    }
}

impl PartialOrd for Decimal<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal<'_> {}

impl Hash for Decimal<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.negative, self.exponent).hash(state);
        for digit in self.digits() {
            state.write_u8(digit);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn spellings_of_one_number_are_equal() {
        for (left, right) in [("48", "4.80e1"), ("0", "-0.0e5"), ("0.001", "1E-3"), ("1200", "12e+2")] {
            assert_eq!(Decimal::parse(left), Decimal::parse(right));
        }
        assert!(Decimal::parse("18014398509481984") < Decimal::parse("18014398509481985"));
        assert_eq!(Decimal::parse("-4.80e1").integer_text().as_deref(), Some("-48"));
        assert_eq!(Decimal::parse("0.5").integer_text(), None);
    }

    proptest! {
            #![proptest_config(crate::testing::seeded(2000))]
            #[test]
            fn the_small_path_agrees_with_the_general_one(
                a in "-?(0|[1-9][0-9]{0,8})(\\.[0-9]{1,8})?",
                b in "-?(0|[1-9][0-9]?)(\\.[0-9]{1,2})?",
            ) {
    let small_a = Small::parse(a.as_bytes()).unwrap();
    let small_b = Small::parse(b.as_bytes()).unwrap();
    let a = Decimal::parse(&a);
    let b = Decimal::parse(&b);
                prop_assert_eq!(small_a.compare(small_b), a.cmp(&b));
                if b.sign() != 0 {
                    prop_assert_eq!(small_a.is_multiple_of(small_b), a.is_multiple_of(&b));
                }
            }
        }
}
