//! An evaluation as a page.

use super::Summary;
use super::summary::Share;
use crate::page::{Bar, Page, Tone};

const BARS: usize = 20;

pub fn page(contract: &str, results: &[Summary], warning: Option<&str>) -> String {
    let mut page = Page::new(&format!("Evaluation of {contract}"));
    if let Some(warning) = warning {
        page.warning(warning);
    }
    comparison(&mut page, results);
    let bar = |label: String, share: &Share, arm: &Summary| match arm.left_out {
        0 => Bar::new(label, share.rate, share.to_string(), Tone::Good),
        runs => Bar::new(label, share.rate, format!("{share}, {runs} left out"), Tone::Plain),
    };
    page.heading("Valid, by attempt");
    page.bars(results.iter().flat_map(|arm| {
        (1..)
            .zip(&arm.valid_by_attempt)
            .map(|(attempt, share)| bar(format!("{}, within {attempt}", arm.name()), share, arm))
    }));
    if results.iter().any(|arm| arm.expected_values.is_some()) {
        page.heading("Expected values right");
        page.bars(results.iter().filter_map(|arm| Some(bar(arm.name(), arm.expected_values.as_ref()?, arm))));
    }
    costs(&mut page, "Tokens per valid value", results, |arm| arm.tokens_per_valid, 0);
    costs(&mut page, "Seconds per valid value", results, |arm| arm.seconds_per_valid, 2);
    for arm in results.iter().filter(|arm| !arm.persistent_errors.is_empty()) {
        page.heading(&format!("Errors that persist: {}", arm.name()));
        let kinds = arm.persistent_errors.len();
        let which = if kinds > BARS { format!("the first {BARS} of {kinds} errors") } else { "the errors".to_owned() };
        page.note(&format!("The bars compare {which} with the most frequent one."));
        let most = arm.persistent_errors[0].persisted as f64;
        page.bars(arm.persistent_errors.iter().take(BARS).map(|error| {
            Bar::new(
                format!("{} {}", error.code, error.path),
                error.persisted as f64 / most,
                error.caption(),
                Tone::Bad,
            )
        }));
    }
    page.finish()
}

/// A table with a row for each fact and a column for each arm.
fn comparison(page: &mut Page, results: &[Summary]) {
    let names: Vec<String> = results.iter().map(Summary::name).collect();
    page.note("Shares have their 95% intervals in brackets.");
    let mut headings = vec!["Measure"];
    headings.extend(names.iter().map(String::as_str));
    let mut rows: Vec<Vec<String>> = Vec::new();
    for arm in results {
        for (row, (label, fact)) in arm.facts().into_iter().enumerate() {
            if row == rows.len() {
                rows.push(vec![label.to_owned()]);
            }
            rows[row].push(fact);
        }
    }
    page.table(&headings, rows);
}

fn costs(page: &mut Page, title: &str, results: &[Summary], cost: fn(&Summary) -> Option<f64>, places: usize) {
    let most = results.iter().filter_map(cost).fold(f64::MIN_POSITIVE, f64::max);
    page.heading(title);
    page.note("The bars compare each figure with the largest. Shorter is better.");
    page.bars(results.iter().map(|arm| match cost(arm) {
        Some(own) => Bar::new(arm.name(), own / most, format!("{own:.places$}"), Tone::Plain),
        None => Bar::new(arm.name(), 0.0, "no valid value".to_owned(), Tone::Plain),
    }));
}
