//! What goes into a generation and what comes out.

/// One request for a reply.
#[derive(Clone, Copy, Debug, Default)]
pub struct Generation<'a> {
    /// The conversation, as pairs of role (`system`, `user` or `assistant`) and text.
    pub messages: &'a [(&'a str, &'a str)],
    /// JSON Schema text that guides the reply. Keywords that a grammar cannot express are ignored, so check the reply.
    pub schema: Option<&'a str>,
    /// The most tokens to write: 2048 unless given, and never more than the context has room for.
    pub max_tokens: Option<usize>,
    /// 0.3 unless given; 0 always takes the likeliest token.
    pub temperature: Option<f64>,
    /// Seeds the sampling. It is 0 unless given, so the same request gets the same reply.
    pub seed: Option<u64>,
}

/// A reply and what it cost.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Completion {
    pub text: String,
    pub finish: Finish,
    /// Every token of the prompt, cached or not.
    pub input_tokens: u64,
    /// The prompt tokens that the previous generation had already read.
    pub cached_tokens: u64,
    pub output_tokens: u64,
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finish {
    /// The model ended its turn, or the JSON value is whole.
    Complete,
    /// The reply reached `max_tokens` or the end of the context.
    Length,
    /// The callback asked to stop.
    Stopped,
}
