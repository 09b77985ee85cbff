use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Why a model could not be loaded or could not reply.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The schema cannot guide decoding. The same request without it may succeed.
    #[error("the schema cannot guide the local model: {0}")]
    Schema(String),
    /// The source is neither a folder nor the name of a hub repository.
    #[error("`{0}` is neither a folder nor a model name of the form OWNER/MODEL")]
    Source(String),
    /// A file is not in the cache and could not be fetched.
    #[error("cannot download {file} of {repository}: {reason}")]
    #[non_exhaustive]
    Download { repository: String, file: String, reason: String },
    /// A model file is missing, unreadable or malformed.
    #[error("cannot use {}: {reason}", path.display())]
    #[non_exhaustive]
    File { path: PathBuf, reason: String },
    /// The model is not a Llama-architecture chat model in safetensors.
    #[error("unsupported model: {0}; only Llama-architecture chat models in safetensors run in process")]
    Unsupported(String),
    /// The prompt leaves no room for a reply.
    #[error("the prompt has {tokens} tokens, and the model's context holds {context}, reply included")]
    #[non_exhaustive]
    PromptTooLong { tokens: usize, context: usize },
    /// The messages or settings are not ones that the model accepts.
    #[error("invalid request: {0}")]
    Request(String),
    /// The computation itself failed.
    #[error("the local model failed: {0}")]
    Inference(String),
}

impl Error {
    pub(crate) fn file(path: &Path, reason: impl Display) -> Self {
        Self::File { path: path.to_owned(), reason: reason.to_string() }
    }

    pub(crate) fn inference(reason: impl Display) -> Self {
        Self::Inference(reason.to_string())
    }
}
