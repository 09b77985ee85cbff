//! Which turns of a run the provider already holds under a response id, and what stands for the others.

use outvet::{Message, Request};
use serde_json::Value;

use crate::Options;

/// A reply of the Responses API, in the form in which that API wants it back.
pub(crate) struct Output {
    /// Its place among the request's messages. It stands for that message only while their texts are the same.
    pub place: usize,
    pub text: String,
    pub items: Vec<Value>,
}

pub(crate) struct Chain {
    /// False if responses are not stored, or an id has been refused.
    is_on: bool,
    /// An id from this run, and the number of the request's messages that it stands for.
    link: Option<(String, usize)>,
    pub outputs: Vec<Output>,
}

impl Chain {
    pub fn new(options: &Options) -> Self {
        let store = options.extra.get("store").map(|store| *store != false).or(options.store);
        Self { is_on: store.unwrap_or(true), link: None, outputs: Vec::new() }
    }

    /// The id to name, and the messages that follow it.
    pub fn split<'r>(&'r self, request: &'r Request) -> (Option<&'r str>, &'r [Message]) {
        let linked =
            self.link.as_ref().and_then(|(id, held)| Some((Some(id.as_str()), request.messages.get(*held..)?)));
        linked.unwrap_or((request.previous_response_id.as_deref(), &request.messages))
    }

    /// Records that `id` is the stored reply to `asked` messages.
    pub fn extend(&mut self, id: &str, asked: usize) {
        if self.is_on {
            self.link = Some((id.to_owned(), asked + 1));
        }
    }

    /// Gives up the id, or else the reasoning that was sent back. False if there is neither, as when the id in use is
    /// the caller's, whose history only the provider has.
    pub fn abandon(&mut self) -> bool {
        self.is_on = false;
        if self.link.take().is_some() {
            return true;
        }
        let before = self.outputs.len();
        self.outputs.retain(|output| output.items.iter().all(|item| item["type"] != "reasoning"));
        self.outputs.len() < before
    }
}
