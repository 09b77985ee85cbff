//! Loading a model and generating with it.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;

use crate::chat::{self, ChatTemplate, Piece};
use crate::config::Config;
use crate::decoder::Decoder;
use crate::files::{read_json, read_text};
use crate::grammar::GrammarCompiler;
use crate::llama::Llama;
use crate::sampler::Sampler;
use crate::source::Source;
use crate::vocabulary::Vocabulary;
use crate::weights::Weights;
use crate::{Completion, Error, Generation};

const DEFAULT_MAX_TOKENS: usize = 2048;

/// A language model in this process. Threads may share it; their generations take turns.
pub struct LocalModel {
    vocabulary: Arc<Vocabulary>,
    template: ChatTemplate,
    grammars: GrammarCompiler,
    context: usize,
    llama: Mutex<Llama>,
}

impl LocalModel {
    /// Loads a model from a hub repository, such as [`DEFAULT_MODEL`](crate::DEFAULT_MODEL), or from a folder.
    ///
    /// Files are downloaded once. `progress` gets a file's name, the bytes done and the bytes in all. This blocks, so
    /// call it outside an async runtime's own threads.
    pub fn load(source: &str, progress: &mut dyn FnMut(&str, u64, u64)) -> Result<Self, Error> {
        // The small files come first, so that an unsuitable model is refused before its weights are downloaded.
        let mut source = Source::open(source, progress)?;
        let config_path = source.required("config.json")?;
        let config = Config::new(&read_json(&config_path)?, &config_path)?;
        let settings: Value = read_json(&source.required("tokenizer_config.json")?)?;
        let template = match chat::template_in(&settings) {
            Some(template) => template.to_owned(),
            None => match source.optional("chat_template.jinja")? {
                Some(path) => read_text(&path)?,
                None => return Err(Error::Unsupported("it has no chat template".into())),
            },
        };
        let end_of_turn = chat::token_in(&settings, "eos_token");
        let vocabulary = Arc::new(Vocabulary::load(&source.required("tokenizer.json")?, &config, end_of_turn)?);
        let template = ChatTemplate::new(template, &settings, vocabulary.special_tokens())?;
        let grammars = GrammarCompiler::new(&(vocabulary.clone() as _))?;
        let weights = Weights::load(&source.shards()?, &Weights::cache_folder())?;
        let context = config.max_position_embeddings;
        Ok(Self { vocabulary, template, grammars, context, llama: Mutex::new(Llama::new(config, weights)?) })
    }

    /// Writes the assistant's next reply, reading only the part of the prompt that differs from the last call's.
    ///
    /// `on_text` is called with each new piece of the reply, and with `""` while the prompt is being read. `Break`
    /// stops promptly with [`Finish::Stopped`](crate::Finish::Stopped). It must not call `generate` on the same model.
    pub fn generate(
        &self,
        request: &Generation<'_>,
        on_text: &mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Completion, Error> {
        let sampler = Sampler::new(request.temperature, request.seed)?;
        let grammar = request.schema.map(|schema| self.grammars.compile(schema)).transpose()?;
        let prompt = self.prompt_tokens(request.messages)?;
        let max_tokens = request.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS).min(self.context - prompt.len());

        // A panic in `on_text` comes between two reads, when the cache is whole.
        let mut llama = self.llama.lock().unwrap_or_else(PoisonError::into_inner);
        // The last token is always read again, since its scores are not kept.
        let cached = llama.keep_common_prefix(&prompt[..prompt.len() - 1]);
        let mut decoder = Decoder::new(&mut llama, &self.vocabulary, grammar, sampler, request.messages);
        let finish = decoder.run(&prompt[cached..], max_tokens, on_text)?;
        Ok(Completion {
            output_tokens: decoder.tokens.len() as u64,
            text: decoder.text,
            finish,
            input_tokens: prompt.len() as u64,
            cached_tokens: cached as u64,
        })
    }

    /// At least one token, and fewer than the context holds.
    fn prompt_tokens(&self, messages: &[(&str, &str)]) -> Result<Vec<u32>, Error> {
        let mut tokens = Vec::new();
        for piece in self.template.render(messages)? {
            match piece {
                Piece::Text(text) => tokens.extend(self.vocabulary.encode(&text)?),
                Piece::Special(token) => tokens.push(token),
            }
        }
        if messages.is_empty() || tokens.is_empty() {
            return Err(Error::Request("there is nothing to reply to".into()));
        }
        if tokens.len() >= self.context {
            return Err(Error::PromptTooLong { tokens: tokens.len(), context: self.context });
        }
        Ok(tokens)
    }
}

impl fmt::Debug for LocalModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("LocalModel").field("context", &self.context).finish_non_exhaustive()
    }
}
