//! Watches a reply as it arrives: values for display, and whether it can still become valid.

mod prefix;

use serde::Serialize;

use crate::engine::Engine;
use crate::json::Value;
use crate::json::parse::{Cause, parse_within};
use crate::json::path::Paths;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::reply::Unreadable;
use crate::report::Report;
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
    engine: Engine,
    text: String,
    read: usize,
    shown: Option<Value>,
    /// Where the last item that was given out ends.
    items_end: usize,
    is_hopeless: bool,
    /// False when the request asked for a patch. A patch cannot be checked until it is merged, so nothing is shown.
    is_whole: bool,
}

impl Watcher {
    pub(crate) fn new(engine: Engine, is_whole: bool) -> Self {
        Self { engine, text: String::new(), read: 0, shown: None, items_end: 0, is_hopeless: false, is_whole }
    }

    /// Takes more of the reply, and gives what is new to show.
    pub fn push(&mut self, text: &str) -> Vec<Provisional> {
        if self.is_whole && self.text.len() <= self.engine.limits.reply_bytes {
            self.text.push_str(text);
        }
        if self.text.len() - self.read > self.read / GROWTH { self.flush() } else { Vec::new() }
    }

    /// Gives what [`Self::push`] has held back. Call it when the reply ends.
    pub fn flush(&mut self) -> Vec<Provisional> {
        self.read = self.text.len();
        self.is_hopeless = self.is_hopeless || refuse_prefix::<()>(&self.engine, &self.text).is_some();
        let Some(prefix) = Prefix::find(&self.text) else { return Vec::new() };
        let with_open_string = prefix.with_open_string();
        let closed = prefix.closed();
        let parse = |text| parse_within(text, self.engine.limits.depth).ok();
        let Some(written) = with_open_string.as_deref().and_then(parse).or_else(|| parse(&closed)) else {
            return Vec::new();
        };
        let lifted = self.engine.lifter().map(|wire| wire.lift(&written, self.engine.limits.depth).tape);
        let tape = lifted.as_ref().unwrap_or(&written);
        let paths = Paths::new(tape);
        let mut news = Vec::new();
        let is_new = |item: &NodeId| (self.items_end + 1..=prefix.cut).contains(&tape.node(*item).span().end);
        let items: Vec<NodeId> = outermost_items(tape, 0).into_iter().filter(is_new).collect();
        for item in items {
            self.items_end = self.items_end.max(tape.node(item).span().end);
            news.push(Provisional::Item { path: paths.of(item), value: tape.to_value(item) });
        }
        let value = tape.to_value(0);
        // Until the wrapper has its value, it is all there is.
        if self.shown.as_ref() != Some(&value) && self.engine.compiled.schema[0].possible.admits(tape.kind(0)) {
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

/// The report on an unfinished reply, if it has faults that nothing later could mend.
pub(crate) fn refuse_prefix<U>(engine: &Engine, reply: &str) -> Option<Report<U>> {
    if reply.len() > engine.limits.reply_bytes {
        return Some(engine.refuse_unreadable(reply, &Unreadable::TooLong(engine.limits.reply_bytes)));
    }
    let prefix = Prefix::find(reply)?;
    if !prefix.is_answer || !prefix.is_open() || engine.compiled.schema.has_unevaluated() {
        return None;
    }
    match parse_within(&prefix.closed(), engine.limits.depth) {
        Ok(closed) => engine.check_prefix(reply, closed, prefix.cut),
        Err(error) if matches!(error.cause, Cause::DuplicateKey(_)) => {
            Some(engine.refuse_unreadable(reply, &error.into()))
        }
        Err(_) => None,
    }
}
