//! Which turns of a run the provider already holds under a response id.

use outvet::{Message, Request};

pub(crate) struct Chain {
    is_on: bool,
    /// An id from this run, and the number of the request's messages that it stands for.
    link: Option<(String, usize)>,
}

impl Chain {
    pub fn new(is_on: bool) -> Self {
        Self { is_on, link: None }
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

    /// Replays history from now on. False if the id in use was the caller's, whose history only the provider has.
    pub fn abandon(&mut self) -> bool {
        self.is_on = false;
        self.link.take().is_some()
    }
}
