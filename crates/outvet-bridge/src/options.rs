//! What the host asks of a run.

use std::io::Write;
use std::sync::Arc;

use outvet::{Attachment, Conversation, Value};
use outvet_providers::{Options, Prices, profile};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::own_client::Description;
use crate::trace::HostTrace;
use crate::{Failure, tokens};

/// A smaller file arrives too soon to need a notice.
const LARGE_DOWNLOAD_BYTES: u64 = 10 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct RunOptions {
    /// Whatever [`Conversation::read`] takes.
    conversation: Option<Box<RawValue>>,
    /// The same, for the turns that follow `conversation`.
    prompt: Option<Box<RawValue>>,
    /// They go with the last turn.
    attachments: Option<Vec<Attachment>>,
    previous_response_id: Option<String>,
    /// Whatever [`Handle::with_sources`](crate::Handle::with_sources) takes.
    pub sources: Option<Box<RawValue>>,
    /// `PROVIDER:NAME`; or with `client`, the name for that client.
    pub model: Option<String>,
    /// The host calls the model. `base_url` is then its SDK's address.
    pub client: Option<Description>,
    /// The host is told of each attempt as it is checked.
    pub report_attempts: bool,
    pub trace: HostTrace,
    /// A name, or the file of a profile.
    profile: Option<String>,
    /// The prices by model, or the name of their file.
    prices: Option<Value>,
    /// The id of a [`HostTokens`](crate::HostTokens).
    token_source: Option<u32>,
    /// The fields of [`Options`], which refuses any that it does not know.
    #[serde(flatten)]
    rest: serde_json::Map<String, serde_json::Value>,
}

impl RunOptions {
    pub fn conversation(&self) -> Result<Conversation, Failure> {
        let mut whole = Conversation::default();
        for json in self.conversation.iter().chain(&self.prompt) {
            let more = Conversation::read(json.get())?;
            whole.messages.extend(more.messages);
            whole.previous_response_id = more.previous_response_id.or(whole.previous_response_id);
        }
        if let Some(last) = whole.messages.last_mut() {
            last.attachments.extend(self.attachments.iter().flatten().cloned());
        }
        whole.previous_response_id = self.previous_response_id.clone().or(whole.previous_response_id);
        Ok(whole)
    }

    pub fn client_options(&self) -> Result<Options, Failure> {
        let mut options = Options::deserialize(&self.rest).map_err(|error| Failure::new("usage", error))?;
        options.profile = self.profile.as_deref().map(profile::resolve).transpose()?;
        options.token_source = self.token_source.map(tokens::source).transpose()?;
        options.prices = match &self.prices {
            Some(Value::String(file)) => Some(Prices::load(file)?),
            written => written.clone().map(Prices::from_value).transpose()?,
        };
        options.on_download = Some(Arc::new(|file, done, all| {
            if done == 0 && all > LARGE_DOWNLOAD_BYTES {
                _ = writeln!(std::io::stderr(), "outvet: downloading {file} ({} MB), once", all / 1_000_000);
            }
        }));
        Ok(options)
    }
}
