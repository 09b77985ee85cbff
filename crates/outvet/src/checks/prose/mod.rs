//! Checks that a text agrees with the amounts beside it.
//!
//! The text is normalised and its names masked (`text`), its amounts are found (`money`), each is given a role by the
//! words around it (`role`, `cues`) and tied to names (`pairing`), and the ties are compared with the JSON (`judge`).

mod compile;
mod cue;
mod cues;
mod currency;
mod judge;
mod money;
mod pairing;
mod rate;
mod role;
mod text;

pub(super) use compile::compile;

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::Arc;

use super::{Check, Constraint, Enforcement, Findings, Prompt, Subject};
use crate::error::Error;
use crate::json::path::{self, Step};
use crate::json::rational::Rational;
use crate::json::tape::{Kind, NodeId};
use crate::messages::Arguments;
use crate::report::{Issue, Stage};
use crate::text::shorten;
use crate::vocabulary::Table;
use currency::Currency;
use judge::{DeclaredAmounts, Discrepancy};

struct Prose {
    id: String,
    text: Vec<Step>,
    amounts: Vec<Step>,
    names: Arc<Table>,
    currency: Option<Currency>,
}

/// A text longer than this is refused, so that the check stays quick.
const LONGEST_TEXT: usize = 2 << 20;

impl Check for Prose {
    fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        let (Some(text), Some(amounts)) = (find(subject, &self.text), find(subject, &self.amounts)) else { return };
        let mut fail = |issue: Issue, node| {
            findings.error(|| Issue { rule: Some(self.id.clone()), ..subject.place(issue, node, &[]) })
        };
        let declared = match self.declared_amounts(subject, amounts) {
            Ok(declared) => declared,
            Err((node, reason)) => return fail(subject.rule_error(&self.id, node, reason), node),
        };
        let words = match text.map(|node| (node, subject.tape.kind(node))) {
            Some((node, Kind::String)) if subject.tape.len(node) <= LONGEST_TEXT => subject.tape.text(node),
            Some((node, Kind::String)) => {
                return fail(
                    subject.language.issue(
                        Stage::Semantic,
                        "limit_exceeded",
                        "prose_too_long",
                        &[("limit", &LONGEST_TEXT)],
                    ),
                    node,
                );
            }
            Some((node, _)) => return fail(subject.rule_error(&self.id, node, "it is not a string"), node),
            None => "",
        };
        let offsets = LazyCell::new(|| subject.tape.written_offsets(text?));
        for (quote, discrepancy) in judge::judge(words, &self.names, &declared, self.currency) {
            findings.error(|| {
                let mut issue = subject.place(self.explain(&discrepancy, words, quote.clone(), subject), 0, &self.text);
                if !quote.is_empty()
                    && let Some(offsets) = &*offsets
                {
                    issue.span = offsets[quote.start]..offsets[quote.end];
                }
                Issue { rule: Some(self.id.clone()), ..issue }
            });
        }
    }

    fn hints(&self, prompt: &Prompt<'_>) -> Result<Vec<String>, Error> {
        let paths: Arguments<'_> = &[("amounts", &path::render(&self.amounts)), ("text", &path::render(&self.text))];
        Ok(vec![prompt.language.say("prompt_prose", paths)])
    }

    fn constraints(&self, _enforced: &[String]) -> Vec<Constraint> {
        let constraint = format!("prose {}", self.id);
        vec![Constraint { path: path::render(&self.text), constraint, status: Enforcement::Hinted }]
    }
}

impl Prose {
    fn declared_amounts(
        &self,
        subject: &Subject<'_>,
        amounts: Option<NodeId>,
    ) -> Result<DeclaredAmounts, (NodeId, &'static str)> {
        let tape = subject.tape;
        let mut declared = DeclaredAmounts { is_complete: true, ..DeclaredAmounts::default() };
        let Some(amounts) = amounts else { return Ok(declared) };
        if tape.kind(amounts) != Kind::Object {
            return Err((amounts, "it is not an object"));
        }
        declared.is_complete = !subject.contains_failure(amounts);
        for (id, node) in tape.members(amounts).filter(|(_, node)| !subject.contains_failure(*node)) {
            let amount = match tape.kind(node) {
                Kind::Null => Some(0.into()),
                Kind::Number => Rational::from_json(tape.text(node)),
                _ => None,
            };
            let entry = self.names.place_of(id).ok_or((node, "its key is not an id of the vocabulary"))?;
            declared.amounts.insert(entry, amount.ok_or((node, "it is not an amount"))?);
        }
        Ok(declared)
    }

    fn explain(&self, discrepancy: &Discrepancy, words: &str, quote: Range<usize>, subject: &Subject<'_>) -> Issue {
        let language = subject.language;
        let quote = shorten(words[quote].trim(), 200);
        let money = |amount: &Rational| {
            self.currency.map_or_else(|| amount.grouped(), |currency| currency.write(amount, language))
        };
        let name = |entry: &usize| &self.names.entries[*entry].name;
        let issue = |kind, key, arguments: Arguments<'_>| {
            language.issue(Stage::Semantic, kind, key, &[arguments, &[("quote", &quote)]].concat())
        };
        match discrepancy {
            Discrepancy::Amount(entry, amount) => {
                let key = if amount.is_zero() { "prose_unfunded" } else { "prose_amount" };
                issue("prose_amount", key, &[("name", name(entry)), ("amount", &money(amount))])
            }
            Discrepancy::Total(sum) => issue("prose_amount", "prose_total", &[("amount", &money(sum))]),
            Discrepancy::Unknown => issue("prose_unknown", "prose_unknown", &[]),
            Discrepancy::Alias(entry) => issue("prose_name", "prose_name", &[("name", name(entry))]),
            Discrepancy::Missing(entry, amount) => {
                issue("prose_missing", "prose_missing", &[("name", name(entry)), ("amount", &money(amount))])
            }
        }
    }
}

/// The value at `steps`, or `Some(None)` if it is rightly absent or null, or `None` if the schema has failed it.
fn find(subject: &Subject<'_>, steps: &[Step]) -> Option<Option<NodeId>> {
    let (node, missing) = path::follow(subject.tape, 0, steps);
    let failed = subject
        .failed_nodes
        .is_some_and(|failed| failed.is_unreadable(node) || (!missing.is_empty() && failed.is_incomplete(node)));
    if failed {
        return None;
    }
    let is_present = missing.is_empty() && subject.tape.kind(node) != Kind::Null;
    Some(is_present.then_some(node))
}
