//! One request with a schema exactly as given, for `outvet probe`. It may change in any release.

use outvet::{Contract, Reply};

use crate::{Client, Session, SetupError};

pub enum Answer {
    Reply(Reply),
    /// The provider objects to the request itself, which a different schema might cure.
    Rejected(String),
    /// A key, a quota, the rate, the network or the server has failed. This says nothing about the schema.
    Failed(String),
}

/// Asks without the remedies of a run: no weaker schema, no feedback, no larger cap and no other model.
pub struct Prober(Client);

impl Prober {
    /// `cap` applies unless the client has one.
    pub fn new(client: &Client, cap: u64) -> Result<Self, SetupError> {
        if let Some(endpoint) = client.backend.endpoint().filter(|endpoint| endpoint.provider.is_json_mode_only) {
            let name = endpoint.provider.name;
            return Err(SetupError::Usage(format!("outvet sends `{name}` no schema, so there is nothing to probe")));
        }
        let plain = client.with_changes(|options| {
            options.max_output_tokens.get_or_insert(cap);
            options.temperature.get_or_insert(0.0);
            options.output_token_bound = None;
            options.fallback_model = None;
            options.stream = false;
        });
        plain.map(Self)
    }

    pub fn cap(&self) -> u64 {
        self.0.options.max_output_tokens.unwrap_or_default()
    }

    pub async fn ask(
        &mut self,
        system: &str,
        prompt: &str,
        schema: Option<outvet::Value>,
    ) -> Result<Answer, SetupError> {
        let mut run = Contract::from_value(serde_json::json!({"type": "object"}))?.start(prompt)?;
        run.fix_request(system, schema);
        let mut session = Session::new(self.0.clone(), 1, &mut run);
        let reply = session.ask(&mut run, &mut |_| {}).await;
        // It remembers an option that the model has refused, such as the temperature.
        self.0 = session.client().clone();
        let message = run.finish().error.unwrap_or_default();
        Ok(match reply {
            Some(reply) => Answer::Reply(reply),
            None if session.is_rejected => Answer::Rejected(message),
            None => Answer::Failed(message),
        })
    }
}
