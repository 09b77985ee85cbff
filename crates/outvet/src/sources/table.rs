//! The numbers, dates or times of a text, each under its one plain spelling.

use std::cmp::Ordering;
use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use jiff::civil::{Date, Time};

use super::calendar::DateOrder;
use super::moments::{Moment, Moments};
use super::numbers;
use super::times::WrittenTime;

/// In the order of their first places.
#[derive(Default)]
pub(super) struct Table(pub IndexMap<String, Vec<Entry>, RandomState>);

#[derive(Default)]
pub(super) struct Entry {
    pub span: Range<usize>,
    /// Each offset that the text can mean, if it states one.
    pub zones: Vec<i32>,
    /// The text has seconds that this spelling leaves out.
    pub is_cut: bool,
}

impl Table {
    pub fn numbers(text: &str, moments: &Moments, comma_balance: Option<Ordering>) -> Self {
        let mut table = Self::default();
        for (value, span) in numbers::find_all(text, moments.certain(), comma_balance) {
            table.add(value, Entry { span, ..Entry::default() });
        }
        table
    }

    pub fn dates(moments: &Moments, order: Option<DateOrder>, today: Option<Date>) -> Self {
        let mut table = Self::default();
        for (moment, span) in &moments.0 {
            let Moment::Date(written) = moment else { continue };
            for date in written.dates(order, today) {
                table.add(date.to_string(), Entry { span: span.clone(), ..Entry::default() });
            }
        }
        table
    }

    pub fn times(moments: &Moments) -> Self {
        let mut table = Self::default();
        for (moment, span) in &moments.0 {
            if let Moment::Time(written) = moment {
                table.add_times(None, written, span);
            }
        }
        table
    }

    pub fn date_times(text: &str, moments: &Moments, order: Option<DateOrder>, today: Option<Date>) -> Self {
        let mut table = Self::default();
        for (written, time, span) in moments.pairs(text) {
            for date in written.dates(order, today) {
                table.add_times(Some(date), time, &span);
            }
        }
        table
    }

    fn add_times(&mut self, date: Option<Date>, written: &WrittenTime, span: &Range<usize>) {
        for time in &written.times {
            let entry = |is_cut| Entry { span: span.clone(), zones: written.zones.clone(), is_cut };
            self.add(spell_time(date, *time), entry(false));
            if let Ok(minute) = Time::new(time.hour(), time.minute(), 0, 0)
                && minute != *time
            {
                self.add(spell_time(date, minute), entry(true));
            }
        }
    }

    fn add(&mut self, value: String, entry: Entry) {
        self.0.entry(value).or_default().push(entry);
    }
}

/// `18:30`, `18:30:05` or `2018-12-25T18:30:00`.
pub(super) fn spell_time(date: Option<Date>, time: Time) -> String {
    match date {
        Some(date) => date.to_datetime(time).to_string(),
        None if time.second() == 0 && time.subsec_nanosecond() == 0 => {
            format!("{:02}:{:02}", time.hour(), time.minute())
        }
        None => time.to_string(),
    }
}
