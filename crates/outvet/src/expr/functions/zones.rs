//! Time zones, from the database that is built in.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};

pub(super) const A_ZONE: &str = "a time zone such as Asia/Tokyo or +09:00";

static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

pub(super) fn find(name: &str) -> Option<TimeZone> {
    let Some((hours, minutes)) = name.split_once(':') else {
        return ZONES.get(name).ok().filter(|zone| !zone.is_unknown());
    };
    let two_digits = |text: &str, most: i32| {
        let is_numeral = text.len() == 2 && text.bytes().all(|byte| byte.is_ascii_digit());
        text.parse::<i32>().ok().filter(|number| is_numeral && *number <= most)
    };
    let sign = if hours.starts_with('-') { -1 } else { 1 };
    let hours = two_digits(hours.strip_prefix(['+', '-']).unwrap_or(hours), 23)?;
    Offset::from_seconds(sign * (3600 * hours + 60 * two_digits(minutes, 59)?)).ok().map(TimeZone::fixed)
}

/// `time` is in UTC.
pub(super) fn local(time: DateTime, zone: &TimeZone) -> Option<DateTime> {
    // The first and last days of the calendar are past jiff's range of instants.
    let nearest = if time.year() < 0 { Timestamp::MIN } else { Timestamp::MAX };
    let instant = Offset::UTC.to_timestamp(time).unwrap_or(nearest);
    time.checked_add(zone.to_offset(instant).duration_since(Offset::UTC)).ok()
}
