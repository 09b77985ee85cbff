//! The embedded model, run on a thread of its own.

use std::ops::ControlFlow;
use std::sync::Arc;

use outvet::{Finish, Request, Usage};
use outvet_local::{Error, Generation, LocalModel};

use crate::api::{Answer, part};
use crate::error::{Cause, Failure};
use crate::event::Relay;
use crate::{Options, SetupError};

#[derive(Clone)]
pub(crate) struct Local(Arc<LocalModel>);

pub(crate) fn check(options: &Options) -> Result<(), SetupError> {
    let Some(name) = options.extra.keys().next() else { return Ok(()) };
    Err(SetupError::Usage(format!("the embedded model takes no provider options, such as `{name}`")))
}

impl Local {
    pub fn load(source: &str, options: &Options) -> Result<Self, SetupError> {
        check(options)?;
        let source = if source.is_empty() { outvet_local::DEFAULT_MODEL } else { source };
        let load = || {
            LocalModel::load(source, &mut |file, done, all| {
                if let Some(on_download) = &options.on_download {
                    on_download(file, done, all);
                }
            })
        };
        // The download blocks, which is not allowed on a thread of an async runtime.
        match std::thread::scope(|scope| scope.spawn(load).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        {
            Ok(model) => Ok(Self(Arc::new(model))),
            Err(error @ Error::Source(_)) => Err(SetupError::Usage(error.to_string())),
            Err(error) => Err(SetupError::Model(error.to_string())),
        }
    }

    /// Dropping the future stops the generation.
    pub async fn complete(
        &self,
        request: &Request,
        cap: Option<u64>,
        options: &Options,
        relay: &mut Relay<'_, '_>,
    ) -> Result<Answer, Failure> {
        let mut turns = vec![("system", request.system.clone())];
        for message in &request.messages {
            turns.push((message.role.as_str(), part::plain_text(message).map_err(Failure::permanent)?));
        }
        let schema = request.schema.as_ref().map(ToString::to_string);
        let schema = schema.or_else(|| request.json_mode.then(|| "{}".to_owned()));
        let model = self.0.clone();
        let temperature = options.temperature;
        let seed = Some(options.seed.unwrap_or(0).wrapping_add(request.attempt as u64 - 1));
        let (pieces, mut arriving) = tokio::sync::mpsc::unbounded_channel();
        let generating = tokio::task::spawn_blocking(move || {
            let messages: Vec<_> = turns.iter().map(|(role, text)| (*role, text.as_str())).collect();
            let max_tokens = cap.map(|tokens| usize::try_from(tokens).unwrap_or(usize::MAX));
            let generation =
                Generation { messages: &messages, schema: schema.as_deref(), max_tokens, temperature, seed };
            model.generate(&generation, &mut |piece| {
                pieces.send(piece.to_owned()).map_or(ControlFlow::Break(()), ControlFlow::Continue)
            })
        });
        while let Some(piece) = arriving.recv().await {
            if relay.push(&piece).is_break() {
                break;
            }
        }
        drop(arriving);
        let completion = generating.await.map_err(|panic| Failure::permanent(panic.to_string()))?.map_err(|error| {
            let cause = match error {
                Error::Schema(_) => Cause::Format,
                Error::PromptTooLong { .. } => Cause::Context,
                _ => Cause::Permanent,
            };
            Failure::new(cause, error.to_string())
        })?;
        let usage = Usage::new(completion.input_tokens, completion.output_tokens);
        Ok(match completion.finish {
            outvet_local::Finish::Complete => Answer::new(completion.text, Finish::Complete, usage),
            outvet_local::Finish::Stopped => Answer::new(completion.text, Finish::Aborted, usage),
            _ => Answer::capped(completion.text, usage),
        })
    }
}
