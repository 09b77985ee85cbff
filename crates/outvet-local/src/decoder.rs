//! The loop that writes one reply, token by token.

use std::ops::ControlFlow;

use crate::grammar::Grammar;
use crate::llama::Llama;
use crate::repetition::{Choice, RepetitionGuard};
use crate::sampler::Sampler;
use crate::utf8::Utf8Stream;
use crate::vocabulary::Vocabulary;
use crate::{Error, Finish};

/// Large enough to share the cost of fetching the weights, small enough that a stop is prompt.
const READ_CHUNK: usize = 32;

pub struct Decoder<'a> {
    llama: &'a mut Llama,
    vocabulary: &'a Vocabulary,
    grammar: Option<Grammar>,
    sampler: Sampler,
    repetition: RepetitionGuard<'a>,
    utf8: Utf8Stream,
    pub tokens: Vec<u32>,
    pub text: String,
}

impl<'a> Decoder<'a> {
    pub fn new(
        llama: &'a mut Llama,
        vocabulary: &'a Vocabulary,
        grammar: Option<Grammar>,
        sampler: Sampler,
        messages: &'a [(&'a str, &'a str)],
    ) -> Self {
        Self {
            llama,
            vocabulary,
            grammar,
            sampler,
            repetition: RepetitionGuard::new(&vocabulary.roles, messages),
            utf8: Utf8Stream::default(),
            tokens: Vec::new(),
            text: String::new(),
        }
    }

    /// Reads the rest of the prompt, which must not be empty, and writes the reply.
    pub fn run(
        &mut self,
        prompt: &[u32],
        max_tokens: usize,
        on_text: &mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Finish, Error> {
        let mut unread = prompt.to_vec();
        while self.tokens.len() < max_tokens {
            let mut hidden = Vec::new();
            for (index, chunk) in unread.chunks(READ_CHUNK).enumerate() {
                if (index > 0 || self.tokens.is_empty()) && on_text("").is_break() {
                    return Ok(Finish::Stopped);
                }
                hidden = self.llama.read(chunk)?;
            }
            let token = self.pick(&hidden)?;
            if self.vocabulary.ends_reply(token) {
                return Ok(Finish::Complete);
            }
            unread = vec![token];
            if let Some(grammar) = &mut self.grammar {
                // Forced tokens are read as one batch, which costs little more than one token.
                unread.extend(grammar.advance(token)?);
            }
            let room = max_tokens - self.tokens.len();
            let piece = self.append(&unread[..unread.len().min(room)]);
            if !piece.is_empty() && on_text(&piece).is_break() {
                return Ok(Finish::Stopped);
            }
            if unread.len() <= room && self.grammar.as_ref().is_some_and(Grammar::is_complete) {
                return Ok(Finish::Complete);
            }
        }
        Ok(Finish::Length)
    }

    fn pick(&mut self, hidden: &[f32]) -> Result<u32, Error> {
        let mut logits = self.llama.logits(hidden)?;
        let choice = match &mut self.grammar {
            Some(grammar) => grammar.mask(&mut logits)?,
            None => Choice::FreeText,
        };
        self.repetition.adjust(&mut logits, choice);
        let token = self.sampler.pick(&logits)?;
        self.repetition.record(token, self.vocabulary.bytes(token), choice);
        Ok(token)
    }

    /// Adds tokens to the reply and returns the text that they complete.
    fn append(&mut self, tokens: &[u32]) -> String {
        let piece: String = tokens.iter().map(|&token| self.utf8.push(self.vocabulary.bytes(token))).collect();
        self.tokens.extend_from_slice(tokens);
        self.text.push_str(&piece);
        piece
    }
}
