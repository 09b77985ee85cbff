//! The numbers of rules: exact fractions, so that `0.1 + 0.2 == 0.3` and `1 / 3 * 3 == 1`.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use num_bigint::{BigInt, Sign};
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};

use super::decimal::{Decimal, POWERS_OF_TEN, Small};
use super::parse::parse_within;
use super::tape::Kind;

/// A number that needs more digits than this cannot be computed with. It is never rounded.
pub(crate) const PRECISION: usize = 300;
const PRECISION_BITS: u64 = 1000;

#[derive(Clone, Debug)]
pub(crate) enum Rational {
    /// Not always in lowest terms. The denominator is positive.
    Small(i64, i64),
    Big(Arc<BigRational>),
}

impl From<i64> for Rational {
    fn from(whole: i64) -> Self {
        Self::Small(whole, 1)
    }
}

impl Rational {
    /// `text` is a JSON number.
    #[inline]
    pub fn from_json(text: &str) -> Option<Self> {
        match Small::parse(text.as_bytes()) {
            Some(small) => Some(Self::Small(small.units, POWERS_OF_TEN[usize::from(small.scale)])),
            None => Self::from_decimal(Decimal::parse(text)),
        }
    }

    /// `None` unless `text` is a JSON number.
    pub fn from_text(text: &str) -> Option<Self> {
        parse_within(text, 0)
            .ok()
            .filter(|tape| tape.kind(0) == Kind::Number)
            .and_then(|tape| Self::from_json(tape.text(0)))
    }

    fn from_decimal(decimal: Decimal<'_>) -> Option<Self> {
        let shift = decimal.exponent.unsigned_abs() as usize;
        if decimal.digit_count().max(shift) > PRECISION {
            return None;
        }
        let digits = BigInt::from_biguint(if decimal.negative { Sign::Minus } else { Sign::Plus }, decimal.magnitude());
        let scale = BigInt::from(10).pow(shift as u32);
        Self::from_big(if decimal.exponent < 0 { BigRational::new(digits, scale) } else { (digits * scale).into() })
    }

    fn from_big(value: BigRational) -> Option<Self> {
        match (value.numer().to_i64(), value.denom().to_i64()) {
            (Some(numerator), Some(denominator)) => Some(Self::Small(numerator, denominator)),
            _ => (value.numer().bits().max(value.denom().bits()) <= PRECISION_BITS).then(|| Self::Big(Arc::new(value))),
        }
    }

    fn big(&self) -> Cow<'_, BigRational> {
        match self {
            Self::Small(numerator, denominator) => {
                Cow::Owned(BigRational::new((*numerator).into(), (*denominator).into()))
            }
            Self::Big(value) => Cow::Borrowed(value),
        }
    }

    /// About how many steps of the cost limit an operation on it takes, beyond the usual.
    #[inline]
    pub fn cost(&self) -> usize {
        match self {
            Self::Small(..) => 0,
            Self::Big(value) => 200 + 2 * (value.numer().bits() + value.denom().bits()) as usize,
        }
    }

    /// Applies `small` to the terms of `a/b` and `c/d`, and falls back on `big` if the result does not fit.
    #[inline]
    fn combine(
        &self,
        other: &Self,
        small: impl FnOnce(i128, i128, i128, i128) -> (i128, i128),
        big: impl FnOnce(&BigRational, &BigRational) -> BigRational,
    ) -> Option<Self> {
        if let (&Self::Small(a, b), &Self::Small(c, d)) = (self, other) {
            let (numerator, denominator) = small(a.into(), b.into(), c.into(), d.into());
            let fitted = |n: i128, d: i128| Some(Self::Small(n.try_into().ok()?, d.try_into().ok()?));
            let reduced = || {
                let lowest = num_rational::Ratio::new(numerator, denominator);
                fitted(*lowest.numer(), *lowest.denom())
            };
            if let Some(result) = fitted(numerator, denominator).or_else(reduced) {
                return Some(result);
            }
        }
        Self::from_big(big(&self.big(), &other.big()))
    }

    pub fn add(&self, other: &Self) -> Option<Self> {
        self.combine(other, |a, b, c, d| if b == d { (a + c, b) } else { (a * d + c * b, b * d) }, |a, b| a + b)
    }

    pub fn subtract(&self, other: &Self) -> Option<Self> {
        self.combine(other, |a, b, c, d| if b == d { (a - c, b) } else { (a * d - c * b, b * d) }, |a, b| a - b)
    }

    pub fn multiply(&self, other: &Self) -> Option<Self> {
        self.combine(other, |a, b, c, d| (a * c, b * d), |a, b| a * b)
    }

    /// `None` for a divisor of zero too.
    pub fn divide(&self, other: &Self) -> Option<Self> {
        if other.is_zero() {
            return None;
        }
        self.combine(other, |a, b, c, d| (a * d * c.signum(), b * c.abs()), |a, b| a / b)
    }

    /// With the sign of the dividend, as in CEL.
    pub fn remainder(&self, other: &Self) -> Option<Self> {
        self.subtract(&self.divide(other)?.truncate().multiply(other)?)
    }

    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Small(0, _))
    }

    pub fn is_negative(&self) -> bool {
        match self {
            Self::Small(numerator, _) => *numerator < 0,
            Self::Big(value) => value.is_negative(),
        }
    }

    pub fn negate(&self) -> Self {
        match self {
            Self::Small(numerator, denominator) if *numerator != i64::MIN => Self::Small(-numerator, *denominator),
            _ => Self::Big(Arc::new(-self.big().into_owned())),
        }
    }

    pub fn floor(&self) -> Self {
        match self {
            Self::Small(numerator, denominator) => numerator.div_euclid(*denominator).into(),
            Self::Big(value) => Self::from_big(value.floor()).unwrap_or_else(|| self.clone()),
        }
    }

    pub fn ceil(&self) -> Self {
        self.negate().floor().negate()
    }

    pub fn truncate(&self) -> Self {
        if self.is_negative() { self.ceil() } else { self.floor() }
    }

    /// To `places` decimals, with halves away from zero.
    pub fn round(&self, places: i64) -> Option<Self> {
        let scale = Self::from_text(&format!("1e{places}"))?;
        let half = Self::Small(if self.is_negative() { -1 } else { 1 }, 2);
        self.multiply(&scale)?.add(&half)?.truncate().divide(&scale)
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Self::Small(numerator, denominator) => (numerator % denominator == 0).then(|| numerator / denominator),
            Self::Big(value) if value.is_integer() => value.numer().to_i64(),
            Self::Big(_) => None,
        }
    }

    /// With a comma between thousands.
    pub fn grouped(&self) -> String {
        let mut text = self.to_string();
        let first_digit = usize::from(text.starts_with('-'));
        let mut at = text.find('.').unwrap_or(text.len());
        while at > first_digit + 3 {
            at -= 3;
            text.insert(at, ',');
        }
        text
    }

    /// A text that is the same for equal numbers and different for others, to serve as a key.
    pub fn identity(&self) -> String {
        match self.as_i64() {
            Some(whole) => whole.to_string(),
            None => self.big().to_string(),
        }
    }
}

impl Ord for Rational {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (&Self::Small(a, b), &Self::Small(c, d)) => {
                (i128::from(a) * i128::from(d)).cmp(&(i128::from(c) * i128::from(b)))
            }
            _ => self.big().cmp(&other.big()),
        }
    }
}

impl PartialOrd for Rational {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Rational {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Rational {}

/// Every digit of a decimal that ends. One that does not, such as a third, is shown to ten places.
impl fmt::Display for Rational {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(whole) = self.as_i64() {
            return write!(out, "{whole}");
        }
        // A decimal of at most 18 places needs no long arithmetic.
        if let &Self::Small(numerator, denominator) = self
            && let Some(places) = POWERS_OF_TEN.iter().position(|power| power % denominator == 0)
        {
            let sign = if numerator < 0 { "-" } else { "" };
            let whole = (numerator / denominator).unsigned_abs();
            let fraction = (numerator % denominator).abs() * (POWERS_OF_TEN[places] / denominator);
            return out.write_str(format!("{sign}{whole}.{fraction:0places$}").trim_end_matches('0'));
        }
        let value = self.big();
        let enough = value.denom().bits() as usize;
        let ends = (BigInt::from(10).pow(enough as u32) % value.denom()).is_zero();
        let places = if ends { enough } else { 10 };
        let scaled = (value.abs() * BigInt::from(10).pow(places as u32)).round().to_integer();
        let digits = format!("{scaled:0width$}", width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let fraction = fraction.trim_end_matches('0');
        let sign = if value.is_negative() { "-" } else { "" };
        let point = if fraction.is_empty() { "" } else { "." };
        write!(out, "{sign}{whole}{point}{fraction}")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn fraction() -> impl Strategy<Value = Rational> {
        let term = || prop_oneof![-1000_i64..1000, any::<i64>(), Just(i64::MIN), Just(i64::MAX)];
        (term(), term())
            .prop_map(|(numerator, denominator)| Rational::Small(numerator, denominator.saturating_abs().max(1)))
    }

    proptest! {
            #![proptest_config(crate::testing::seeded(1000))]
            #[test]
            fn the_small_path_agrees_with_big_fractions(a in fraction(), b in fraction()) {
    let x = a.big().into_owned();
    let y = b.big().into_owned();
                let big = |result: Option<Rational>| result.map(|result| result.big().into_owned());
                prop_assert_eq!(big(a.add(&b)), Some(&x + &y));
                prop_assert_eq!(big(a.subtract(&b)), Some(&x - &y));
                prop_assert_eq!(big(a.multiply(&b)), Some(&x * &y));
                prop_assert_eq!(big(a.divide(&b)), (!y.is_zero()).then(|| &x / &y));
                prop_assert_eq!(big(Some(a.ceil())), Some(x.ceil()));
                prop_assert_eq!(a.cmp(&b), x.cmp(&y));
            }

            #[test]
            fn a_small_decimal_is_written_as_a_big_one_is(numerator in prop_oneof![-999_i64..999, any::<i64>()], twos in 0_u32..20, fives in 0_u32..19) {
                let small = Rational::Small(numerator, 2_i64.pow(twos) * 5_i64.pow(fives));
                prop_assert_eq!(small.to_string(), Rational::Big(Arc::new(small.big().into_owned())).to_string());
            }
        }
}
