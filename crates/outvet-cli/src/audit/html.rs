//! An audit's summary as a page.

use super::{Summary, ToolCounts};
use crate::page::{Bar, Page, Tone, percent};

const BARS: usize = 10;

pub fn page(contract: &str, summary: &Summary) -> String {
    let Summary { total, valid, invalid, unreadable, repaired, stages, .. } = summary;
    let bar = |label: String, lines: u64, of: u64, tone| {
        Bar::new(label, lines as f64 / of.max(1) as f64, format!("{lines} ({})", percent(lines, *total)), tone)
    };
    let mut page = Page::new(&format!("Audit of {contract}"));
    if let Some(warning) = summary.warning() {
        page.warning(&warning);
    }
    page.figures(&[
        ("valid", percent(*valid, *total)),
        ("lines", total.to_string()),
        ("invalid", invalid.to_string()),
        ("unreadable", unreadable.to_string()),
    ]);
    page.heading("Outcomes");
    page.note("A full bar is all lines.");
    let outcomes = [
        ("Valid as written", valid - repaired, Tone::Good),
        ("Valid after repair", *repaired, Tone::Good),
        ("Failed on syntax", stages.syntax, Tone::Bad),
        ("Failed on schema", stages.schema, Tone::Bad),
        ("Failed on meaning", stages.semantic, Tone::Bad),
        ("Unreadable", *unreadable, Tone::Plain),
    ];
    page.bars(outcomes.map(|(label, lines, tone)| bar(label.to_owned(), lines, *total, tone)));
    if !summary.tools.is_empty() {
        page.heading("Calls");
        let rows = summary.tools.iter().map(|ToolCounts { name, calls, valid, review, refused }| {
            vec![name.clone(), calls.to_string(), valid.to_string(), review.to_string(), refused.to_string()]
        });
        page.table(&["Tool", "Calls", "Valid", "Review", "Refused"], rows);
    }
    for (title, groups) in summary.rankings() {
        let Some(top) = groups.first() else { continue };
        let tone = if title == "Failures" { Tone::Bad } else { Tone::Plain };
        page.heading(title);
        let which = if groups.len() > BARS { format!("the first {BARS} kinds") } else { "the kinds".to_owned() };
        page.note(&format!("The bars compare {which} with the most frequent one. Percentages are of all lines."));
        let shown = groups.iter().take(BARS);
        page.bars(shown.map(|group| bar(format!("{} {}", group.code(), group.place()), group.lines, top.lines, tone)));
        let rows = groups.iter().map(|group| {
            let examples = group.examples.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
            vec![group.lines.to_string(), group.stage.to_owned(), group.code(), group.place(), examples]
        });
        page.table(&["Lines", "Stage", "Type", "Path", "Examples"], rows);
    }
    page.finish()
}
