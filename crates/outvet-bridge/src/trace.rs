//! Where a job's spans belong, as the host's OpenTelemetry has it.

use outvet_providers::trace::Parent;
use serde::Deserialize;

use crate::channel::{Channel, Step};
use crate::to_json;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct HostTrace {
    traceparent: String,
    tracestate: String,
    /// The host has set up an SDK, which can take the spans.
    has_sdk: bool,
}

impl HostTrace {
    pub fn parent(&self, channel: &Channel) -> Parent {
        let through_host = || {
            let steps = channel.steps.clone();
            Parent::in_host(move |span| _ = steps.send(to_json(&Step::Span { span })))
        };
        self.has_sdk.then(through_host).flatten().unwrap_or_else(|| Parent::new(&self.traceparent, &self.tracestate))
    }
}
