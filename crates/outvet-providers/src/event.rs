//! What an observer is told during a run.

use std::ops::ControlFlow;
use std::time::Duration;

use outvet::{Attempt, Profile, Provisional, Reply, Run, Watcher};

use crate::Options;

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
    /// A reply has arrived in the wire shape of `profile`, and its check follows. Parts that were asked for again are in
    /// their places. A reply that is asked for again with a larger cap is not reported here.
    #[non_exhaustive]
    Answered { reply: &'e Reply, profile: Option<&'e Profile> },
    /// A reply has been checked.
    Checked(&'e Attempt),
}

pub(crate) type OnEvent<'o> = dyn FnMut(Event<'_>) + Send + 'o;

/// Passes the text of one request on to the observer as it arrives.
pub(crate) struct Relay<'r, 'o> {
    observer: &'r mut OnEvent<'o>,
    watcher: Option<Watcher>,
    may_abort: bool,
    has_shown: bool,
}

impl<'r, 'o> Relay<'r, 'o> {
    pub fn new<T>(observer: &'r mut OnEvent<'o>, run: &Run<T>, options: &Options) -> Self {
        let watcher = options.stream.then(|| run.watcher());
        Self { observer, watcher, may_abort: options.early_abort, has_shown: false }
    }

    /// Breaks once the rest of the reply is not worth waiting for.
    pub fn push(&mut self, text: &str) -> ControlFlow<()> {
        if text.is_empty() {
            return ControlFlow::Continue(());
        }
        self.has_shown = true;
        (self.observer)(Event::Text(text));
        let Some(watcher) = &mut self.watcher else { return ControlFlow::Continue(()) };
        for part in watcher.push(text) {
            (self.observer)(Event::Provisional(&part));
        }
        if self.may_abort && watcher.is_hopeless() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn finish(self) {
        let Some(mut watcher) = self.watcher else { return };
        for part in watcher.flush() {
            (self.observer)(Event::Provisional(&part));
        }
    }

    pub fn discard(self) {
        if self.has_shown {
            (self.observer)(Event::Discard);
        }
    }
}
