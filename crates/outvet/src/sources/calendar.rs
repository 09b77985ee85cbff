//! The days that a written date can mean.

use jiff::Span;
use jiff::civil::Date;

/// The order in which a source writes the parts of a date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

/// A day as a text names it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Day {
    On {
        year: i32,
        month: i32,
        day: i32,
    },
    /// `March 5`, so many years from this one if the text says so.
    OfYear {
        month: i32,
        day: i32,
        years: Option<i32>,
    },
    /// `the 5th`, so many months from this one if the text says so.
    OfMonth {
        day: i32,
        months: Option<i32>,
    },
    /// The weekday counts from Monday, which is 0.
    OfWeek {
        weekday: i32,
        which: Which,
    },
    After {
        months: i32,
        days: i32,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Which {
    This,
    Next,
    Last,
    /// In the week that is so many from this one.
    Week(i32),
}

pub(super) fn date(year: i32, month: i32, day: i32) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

impl Day {
    /// The dates that it can mean. Without `today`, only a whole date means any.
    pub fn dates(self, today: Option<Date>) -> Vec<Date> {
        let mut dates: Vec<Date> = match (self, today) {
            (Self::On { year, month, day }, _) => date(year, month, day).into_iter().collect(),
            (_, Some(today)) => self.seen_from(today).into_iter().flatten().collect(),
            (_, None) => Vec::new(),
        };
        dates.sort_unstable();
        dates.dedup();
        dates
    }

    fn seen_from(self, today: Date) -> [Option<Date>; 2] {
        let after =
            |months: i32, days: i32| today.checked_add(Span::new().try_months(months).ok()?.try_days(days).ok()?).ok();
        match self {
            Self::On { year, month, day } => [date(year, month, day), None],
            Self::After { months, days } => [after(months, days), None],
            Self::OfYear { month, day, years } => {
                let in_year = |years: i32| date(i32::from(today.year()) + years, month, day);
                let distance = |date: &Date| date.duration_since(today).abs();
                match years {
                    Some(years) => [in_year(years), None],
                    None => [
                        (-1..=1).filter_map(in_year).min_by_key(distance),
                        (0..=1).filter_map(in_year).find(|date| *date >= today),
                    ],
                }
            }
            Self::OfMonth { day, months } => {
                let in_month =
                    |months: i32| after(months, 0).and_then(|then| date(then.year().into(), then.month().into(), day));
                match months {
                    Some(months) => [in_month(months), None],
                    None => [in_month(0), (0..=2).filter_map(in_month).find(|date| *date >= today)],
                }
            }
            Self::OfWeek { weekday, which } => {
                let in_this_week = weekday - i32::from(today.weekday().to_monday_zero_offset());
                let offsets = match which {
                    Which::This => [in_this_week, in_this_week.rem_euclid(7)],
                    Which::Next => [in_this_week + 7, (in_this_week - 1).rem_euclid(7) + 1],
                    Which::Last => [in_this_week - 7, in_this_week.rem_euclid(7) - 7],
                    Which::Week(weeks) => [in_this_week + 7 * weeks; 2],
                };
                offsets.map(|days| after(0, days))
            }
        }
    }
}
