//! What the host asks of a run.

use std::io::Write;
use std::sync::Arc;

use outvet::Conversation;
use outvet_providers::{Options, profile};
use serde::Deserialize;

use crate::Failure;
use crate::own_client::Description;

/// A smaller file arrives too soon to need a notice.
const LARGE_DOWNLOAD_BYTES: u64 = 10 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct RunOptions {
    pub conversation: Conversation,
    /// `PROVIDER:NAME`; or with `client`, the name for that client.
    pub model: Option<String>,
    /// The host calls the model. `base_url` is then its SDK's address.
    pub client: Option<Description>,
    /// The host is told of each attempt as it is checked.
    pub report_attempts: bool,
    /// A name, or the file of a profile.
    profile: Option<String>,
    /// The fields of [`Options`], which refuses any that it does not know.
    #[serde(flatten)]
    rest: serde_json::Map<String, serde_json::Value>,
}

impl RunOptions {
    pub fn client_options(&self) -> Result<Options, Failure> {
        let mut options = Options::deserialize(&self.rest).map_err(|error| Failure::new("usage", error))?;
        options.profile = self.profile.as_deref().map(profile::resolve).transpose()?;
        options.on_download = Some(Arc::new(|file, done, all| {
            if done == 0 && all > LARGE_DOWNLOAD_BYTES {
                _ = writeln!(std::io::stderr(), "outvet: downloading {file} ({} MB), once", all / 1_000_000);
            }
        }));
        Ok(options)
    }
}
