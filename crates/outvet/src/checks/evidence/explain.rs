//! The words for a value that does not stand in its source.

use indexmap::IndexSet;

use super::walk::{Absence, Demand};
use super::{Entry, describe_sources};
use crate::checks::Subject;
use crate::json::quoted;
use crate::json::tape::Kind as NodeKind;
use crate::messages::Arguments;
use crate::report::{Issue, Remedy, Stage};
use crate::sources::{Kind, Search, Sought};
use crate::text::{listed, shorten};

const MOST_SUGGESTED: usize = 3;
const MOST_LABELS: usize = 5;
const LONGEST_SUGGESTION: usize = 300;

/// Without a `search`, it does not look for what the source says instead.
pub(super) fn miss(
    entry: &Entry,
    demand: &Demand<'_>,
    kind: Kind,
    labels: &[String],
    search: Option<&Search<'_>>,
    subject: &Subject<'_>,
) -> Issue {
    let language = subject.language;
    let nearest = search.map(|search| nearest(entry, demand, kind, search, subject)).unwrap_or_default();
    let arguments: Arguments<'_> = &[
        ("found", &subject.tape.excerpt(demand.node)),
        ("source", &describe_sources(&entry.sources, language)),
        ("labels", &language.either(labels.iter().take(MOST_LABELS).map(|label| quoted(label)))),
        ("values", &nearest),
    ];
    let key = if labels.is_empty() { "no_evidence" } else { "no_evidence_near" };
    let mut issue = Issue::new(Stage::Semantic, "no_evidence", language.say(key, arguments));
    let advice = if nearest.is_empty() { "evidence_copy" } else { "evidence_nearest" };
    issue.suggestions.push(language.say(advice, arguments));
    match demand.absence {
        Absence::Null => issue.suggestions.push(language.say("evidence_null", arguments)),
        Absence::LeftOut => {
            issue.suggestions.push(language.say("evidence_omit", arguments));
            // A request for this value alone would leave the model no way to drop it.
            issue.remedy = Remedy::Elsewhere;
        }
        Absence::Impossible => {}
    }
    subject.place(issue, demand.node, &[])
}

/// The nearest things that the sources say, as the model would write them.
fn nearest(entry: &Entry, demand: &Demand<'_>, kind: Kind, search: &Search<'_>, subject: &Subject<'_>) -> String {
    let node_kind = subject.tape.kind(demand.node);
    if !matches!(node_kind, NodeKind::Number | NodeKind::String) {
        return String::new();
    }
    let sought = Sought::read(kind, subject.tape.text(demand.node));
    let is_number = node_kind == NodeKind::Number && matches!(sought, Sought::Typed(_));
    let mut values = IndexSet::new();
    for source in entry.sources.iter().filter_map(|name| subject.sources.source(name)) {
        for said in source.nearest(&sought, search, MOST_SUGGESTED) {
            let value = shorten(&said, LONGEST_SUGGESTION);
            values.insert(if is_number { value.into_owned() } else { quoted(&value) });
        }
    }
    listed(values, 2 * MOST_SUGGESTED)
}
