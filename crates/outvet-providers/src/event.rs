//! What an observer is told during a run.

use std::ops::ControlFlow;
use std::time::Duration;

use outvet::{Attempt, Provisional, Watcher};

/// What happens during a run, for display and logging.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'e> {
    /// The model is about to be asked, and earlier text and provisional output are void. The number counts from 1.
    Asking(usize),
    /// More of the reply, which has not been checked.
    Text(&'e str),
    /// Part of a streamed value, for display only: the whole reply may yet fail.
    Provisional(&'e Provisional),
    /// The text and provisional output of this attempt are void, because the request that brought them failed.
    Discard,
    /// A request failed in transit, and is sent again after `wait`.
    #[non_exhaustive]
    Retrying { reason: &'e str, wait: Duration },
    /// The run goes on in a weaker way. The result has the same text among its warnings.
    Warning(&'e str),
    /// A reply has been checked.
    Checked(&'e Attempt),
}

pub(crate) type Observer<'o> = dyn FnMut(Event<'_>) + Send + 'o;

/// Passes the text of one request on to the observer as it arrives.
pub(crate) struct Relay<'r, 'o> {
    observer: &'r mut Observer<'o>,
    watcher: Option<Watcher>,
    may_abort: bool,
    has_shown: bool,
}

impl<'r, 'o> Relay<'r, 'o> {
    pub fn new(observer: &'r mut Observer<'o>, watcher: Option<Watcher>, may_abort: bool) -> Self {
        Self { observer, watcher, may_abort, has_shown: false }
    }

    /// Breaks once the rest of the reply is not worth waiting for.
    pub fn push(&mut self, text: &str) -> ControlFlow<()> {
        if text.is_empty() {
            return ControlFlow::Continue(());
        }
        self.has_shown = true;
        (self.observer)(Event::Text(text));
        let Some(watcher) = &mut self.watcher else { return ControlFlow::Continue(()) };
        watcher.push(text).iter().for_each(|part| (self.observer)(Event::Provisional(part)));
        if self.may_abort && watcher.is_hopeless() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn finish(self) {
        let rest = self.watcher.map(|mut watcher| watcher.flush()).unwrap_or_default();
        rest.iter().for_each(|part| (self.observer)(Event::Provisional(part)));
    }

    pub fn discard(self) {
        if self.has_shown {
            (self.observer)(Event::Discard);
        }
    }
}
