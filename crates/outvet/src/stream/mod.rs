//! Watches a reply as it arrives: values for display, and whether it can still become valid.

mod prefix;

use serde::Serialize;

use crate::check::{Findings, Subject};
use crate::contract::Contract;
use crate::expr::Gate;
use crate::json::Value;
use crate::json::parse::{Cause, parse_within};
use crate::json::path::Paths;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::report::Report;
use crate::schema::{Explainer, Fault, FaultKind};
use crate::vocabulary::Matcher;
use crate::wire::as_written;
use crate::{reply, rules};
use prefix::Prefix;

/// The text is read again each time it has grown by this share, which keeps the whole work linear.
const GROWTH: usize = 32;

/// Part of a reply that **has not been checked**. Show it; never act on it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Provisional {
    /// All that has arrived, in the contract's shape, with what is open closed.
    Value(Value),
    /// An item of an outermost list has arrived whole.
    Item { path: String, value: Value },
}

/// Follows one reply. [`Run::watcher`](crate::Run::watcher) makes it.
pub struct Watcher {
    contract: Contract,
    text: String,
    read: usize,
    shown: Option<Value>,
    /// Where the last item that was given out ends.
    items_end: usize,
    is_hopeless: bool,
    /// Otherwise the reply is only parts of an earlier one, and nothing can be said of it yet.
    is_whole: bool,
}

impl Watcher {
    pub(crate) fn new(contract: Contract, is_whole: bool) -> Self {
        Self { contract, text: String::new(), read: 0, shown: None, items_end: 0, is_hopeless: false, is_whole }
    }

    /// Takes more of the reply, and gives what is new to show.
    pub fn push(&mut self, text: &str) -> Vec<Provisional> {
        if self.is_whole && self.text.len() <= self.contract.limits.reply_bytes {
            self.text.push_str(text);
        }
        if self.text.len() - self.read > self.read / GROWTH { self.flush() } else { Vec::new() }
    }

    /// Gives what [`Self::push`] has held back. Call it when the reply ends.
    pub fn flush(&mut self) -> Vec<Provisional> {
        self.read = self.text.len();
        self.is_hopeless = self.is_hopeless || self.contract.refuse_prefix::<()>(&self.text).is_some();
        let Some(prefix) = Prefix::find(&self.text) else { return Vec::new() };
        let (generous, careful) = (prefix.with_open_string(), prefix.closed());
        let parse = |text| parse_within(text, self.contract.limits.depth).ok();
        let Some(written) = generous.as_deref().and_then(parse).or_else(|| parse(&careful)) else { return Vec::new() };
        let lifted = self.contract.lifter().map(|wire| wire.lift(&written, self.contract.limits.depth).tape);
        let tape = lifted.as_ref().unwrap_or(&written);
        let (paths, mut news) = (Paths::new(tape), Vec::new());
        let is_new = |item: &NodeId| (self.items_end + 1..=prefix.cut).contains(&tape.node(*item).span().end);
        let items: Vec<NodeId> = outermost_items(tape, 0).into_iter().filter(is_new).collect();
        for item in items {
            self.items_end = self.items_end.max(tape.node(item).span().end);
            news.push(Provisional::Item { path: paths.of(item), value: tape.to_value(item) });
        }
        let value = tape.to_value(0);
        // Until the wrapper has its value, it is all there is.
        if self.shown.as_ref() != Some(&value) && self.contract.compiled.schema[0].possible.admits(tape.kind(0)) {
            news.push(Provisional::Value(self.shown.insert(value).clone()));
        }
        news
    }

    /// Whether no ending could make the reply valid. It is then passed on with [`Finish::Aborted`](crate::Finish::Aborted).
    pub fn is_hopeless(&self) -> bool {
        self.is_hopeless
    }
}

fn outermost_items(tape: &Tape<'_>, node: NodeId) -> Vec<NodeId> {
    match tape.kind(node) {
        Kind::Array => tape.items(node).collect(),
        Kind::Object => tape.keys(node).flat_map(|key| outermost_items(tape, key + 1)).collect(),
        _ => Vec::new(),
    }
}

impl<T> Contract<T> {
    /// The report on an unfinished reply, if it has faults that nothing later could mend.
    pub(crate) fn refuse_prefix<U>(&self, reply: &str) -> Option<Report<U>> {
        let (compiled, limits) = (&*self.compiled, &self.limits);
        let (schema, language) = (&compiled.schema, compiled.language);
        if reply.len() > limits.reply_bytes {
            return Some(
                self.refuse(reply, reply::explain(reply, &reply::Unreadable::TooLong(limits.reply_bytes), language)),
            );
        }
        let prefix =
            Prefix::find(reply).filter(|prefix| prefix.is_answer && prefix.is_open() && !schema.has_unevaluated())?;
        let closed = prefix.closed();
        let written = match parse_within(&closed, limits.depth) {
            Ok(written) => written,
            Err(error) if matches!(error.cause, Cause::DuplicateKey(_)) => {
                return Some(self.refuse(reply, reply::explain_parse_error(reply, &error, language)));
            }
            Err(_) => return None,
        };
        let mut tape = Tape::new(&closed);
        match self.lifter().map(|wire| wire.lift(&written, limits.depth)) {
            Some(lifted) if lifted.is_unsure || !lifted.flaws.is_empty() => return None,
            Some(lifted) => tape = lifted.tape,
            None => tape.copy(&written, 0, &Default::default()),
        }
        let (mut findings, mut matcher) =
            (Findings::default(), Matcher::new(&compiled.vocabularies, language, limits.fuel(0)));
        let settled = self.settle(&mut tape, &mut matcher, &mut findings).ok()?;
        let gate = Gate::new(&settled.faults, &settled.marks, &tape);
        let subject =
            Subject { tape: &tape, paths: Paths::new(&tape), gate: Some(&gate), language, limits, arrived: prefix.cut };
        let is_final = |fault: &&Fault<'_>| {
            let is_overlong =
                || schema[fault.schema].array.as_ref().is_some_and(|rules| tape.len(fault.node) > rules.size.max);
            fault.is_certain()
                && (subject.has_arrived(fault.node) || (matches!(fault.kind, FaultKind::ItemCount) && is_overlong()))
        };
        let explainer = Explainer { schema, tape: &tape, paths: &subject.paths, language };
        settled.faults.iter().filter(is_final).for_each(|fault| findings.add(false, || explainer.explain(fault)));
        rules::run(&compiled.rules, self.bindings.as_ref().ok()?, &subject, &mut findings);
        let rewrite = |errors: &[_]| as_written(errors, &tape, &written);
        (!findings.errors.is_empty()).then(|| findings.into_report(reply, None, language, Some(&rewrite)))
    }
}
