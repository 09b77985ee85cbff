//! An amount of money, which may be unknown.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign};
use std::str::FromStr;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{Error, Problem};
use crate::json::{Number, Value};

const PLACES: usize = 18;
const UNITS_IN_ONE: u128 = 10_u128.pow(PLACES as u32);
const UNKNOWN: &str = "unknown";

/// An exact amount of money, in the currency of the prices that it came from. A sum with an unknown part is unknown.
///
/// It prints, and is serialised, as a number or as `unknown`. Read an amount with [`str::parse`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cost(Option<u128>);

impl Cost {
    pub const ZERO: Self = Self(Some(0));
    pub const UNKNOWN: Self = Self(None);

    /// The nearest float, or `None` if the cost is unknown.
    pub fn to_f64(self) -> Option<f64> {
        self.0.and_then(|_| self.to_string().parse().ok())
    }

    /// A unit is 10^-18 of the currency.
    #[doc(hidden)]
    pub fn from_units(units: Option<u128>) -> Self {
        Self(units)
    }

    #[doc(hidden)]
    pub fn units(self) -> Option<u128> {
        self.0
    }

    /// Adds to a total that stays `None` for as long as there are no prices.
    #[doc(hidden)]
    pub fn accrue(total: &mut Option<Self>, part: Option<Self>) {
        if let Some(part) = part {
            *total.get_or_insert(Self::ZERO) += part;
        }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.zip(other.0).and_then(|(left, right)| left.checked_add(right)))
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(units) = self.0 else { return out.write_str(UNKNOWN) };
        let digits = format!("{}.{:0PLACES$}", units / UNITS_IN_ONE, units % UNITS_IN_ONE);
        out.write_str(digits.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl fmt::Debug for Cost {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Cost({self})")
    }
}

impl FromStr for Cost {
    type Err = Error;

    /// Reads a number that is 0 or above, and rounds it to 18 decimal places.
    fn from_str(text: &str) -> Result<Self, Error> {
        units_of(text).map(|units| Self(Some(units))).map_err(|mistake| Error::usage(Problem::new(mistake)))
    }
}

fn units_of(text: &str) -> Result<u128, &'static str> {
    let Ok(Value::Number(number)) = text.parse() else {
        return Err("an amount of money is a plain number, such as 0.25");
    };
    let decimal = number.decimal();
    if decimal.negative {
        return Err("an amount of money cannot be negative");
    }
    let shift = decimal.exponent.saturating_add(PLACES as i64);
    let whole_digits = shift.saturating_add(decimal.digit_count() as i64);
    if whole_digits > 36 {
        return Err("the amount of money is too large");
    }
    if whole_digits <= 0 {
        return Err("the amount of money is too small");
    }
    let scale = num_bigint::BigUint::from(10_u8).pow(shift.unsigned_abs() as u32);
    let units = if shift < 0 { (decimal.magnitude() + &scale / 2_u8) / scale } else { decimal.magnitude() * scale };
    units.try_into().map_err(|_| "the amount of money is too large")
}

impl Serialize for Cost {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(_) => Number::from_checked(self.to_string()).serialize(out),
            None => out.serialize_str(UNKNOWN),
        }
    }
}

/// A string may hold the number too, for one with more digits than a float has.
impl<'de> Deserialize<'de> for Cost {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let text = match serde_json::Value::deserialize(source)? {
            serde_json::Value::String(text) if text == UNKNOWN => return Ok(Self::UNKNOWN),
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        };
        units_of(&text).map(|units| Self(Some(units))).map_err(D::Error::custom)
    }
}
