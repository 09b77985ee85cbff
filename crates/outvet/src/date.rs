//! Reads dates.

use jiff::civil::Date;

pub(crate) fn parse_date(text: &str) -> Option<Date> {
    text.parse().ok()
}
