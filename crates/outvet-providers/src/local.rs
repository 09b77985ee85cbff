//! The embedded model, run on a thread of its own.

use std::ops::ControlFlow;
use std::sync::Arc;

use outvet::{Finish, Reply, Request, Usage};
use outvet_local::{Error, Generation, LocalModel};

use crate::error::{Cause, Failure};
use crate::{Options, SetupError};

pub(crate) struct Local(Arc<LocalModel>);

impl Local {
    pub fn load(source: &str, options: &Options) -> Result<Self, SetupError> {
        let source = if source.is_empty() { outvet_local::DEFAULT_MODEL } else { source };
        let load = || {
            LocalModel::load(source, &mut |file, done, all| {
                options.on_download.iter().for_each(|tell| tell(file, done, all))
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
        options: &Options,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Reply, Failure> {
        let (model, request, options) = (self.0.clone(), request.clone(), options.clone());
        let (pieces, mut arriving) = tokio::sync::mpsc::unbounded_channel();
        let generating = tokio::task::spawn_blocking(move || {
            let turns = request.messages.iter().map(|message| (message.role.as_str(), message.content.as_str()));
            let messages: Vec<_> = [("system", request.system.as_str())].into_iter().chain(turns).collect();
            let schema = request.schema.as_ref().map(ToString::to_string);
            let generation = Generation {
                messages: &messages,
                schema: schema.as_deref(),
                max_tokens: options.max_output_tokens.map(|tokens| tokens as usize),
                temperature: options.temperature,
                seed: Some(options.seed.unwrap_or(0).wrapping_add(request.attempt as u64 - 1)),
            };
            model.generate(&generation, &mut |piece| {
                pieces.send(piece.to_owned()).map_or(ControlFlow::Break(()), ControlFlow::Continue)
            })
        });
        while let Some(piece) = arriving.recv().await {
            on_text(&piece);
        }
        let completion = generating.await.map_err(|panic| Failure::new(Cause::Permanent, panic.to_string()))?;
        let completion = completion.map_err(|error| Failure::new(Cause::Permanent, error.to_string()))?;
        let finish =
            if completion.finish == outvet_local::Finish::Complete { Finish::Complete } else { Finish::Truncated };
        Ok(Reply::new(completion.text, finish, Usage::new(completion.input_tokens, completion.output_tokens)))
    }
}
