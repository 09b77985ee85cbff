//! Between text and tokens.

use std::path::Path;

use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use tokenizers::Tokenizer;

use crate::Error;
use crate::config::Config;
use crate::files::read_text;
use crate::repetition::TokenRole;

pub struct Vocabulary {
    tokenizer: Tokenizer,
    trie: TokTrie,
    pub roles: Vec<TokenRole>,
    /// Whether text is tokenised as it stands. SentencePiece puts a space first.
    keeps_text: bool,
}

impl Vocabulary {
    /// `end_of_turn` is the token that the chat template ends a turn with, which `config.json` may not list.
    pub fn load(path: &Path, config: &Config, end_of_turn: Option<&str>) -> Result<Self, Error> {
        let text = read_text(path)?;
        let mut tokenizer: Tokenizer = text.parse().map_err(|error| Error::file(path, error))?;
        tokenizer.set_encode_special_tokens(true);
        tokenizer.with_padding(None).with_truncation(None).map_err(|error| Error::file(path, error))?;

        let json = serde_json::from_str(&text).map_err(|error| Error::file(path, error))?;
        let mut token_bytes =
            llguidance::token_bytes_from_tokenizer_json(&json).map_err(|error| Error::file(path, error))?;
        token_bytes.resize(config.vocab_size, Vec::new());

        let mut end_tokens = Vec::from_iter(end_of_turn.and_then(|token| tokenizer.token_to_id(token)));
        end_tokens.extend(config.end_tokens());
        end_tokens.retain(|&token| (token as usize) < config.vocab_size);
        let &first_end =
            end_tokens.first().ok_or_else(|| Error::Unsupported("it has no token to end a reply".into()))?;
        let info = TokRxInfo::new(config.vocab_size as u32, first_end);
        let trie = TokTrie::from(&info, &token_bytes).with_eos_tokens(&end_tokens);

        let roles =
            (0..).zip(&token_bytes).map(|(token, bytes)| TokenRole::new(bytes, end_tokens.contains(&token))).collect();

        let mut vocabulary = Self { tokenizer, trie, roles, keeps_text: false };
        vocabulary.keeps_text = vocabulary.encode_exactly("a").is_some();
        Ok(vocabulary)
    }

    /// Tokenises text as text: the spelling of a special token does not become that token.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>, Error> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(Error::inference)?.get_ids().to_vec())
    }

    fn encode_exactly(&self, text: &str) -> Option<Vec<u32>> {
        self.encode(text).ok().filter(|tokens| self.trie.decode_raw(tokens) == text.as_bytes())
    }

    /// What a token adds to a reply: nothing, for a special one.
    pub fn bytes(&self, token: u32) -> &[u8] {
        if self.trie.is_special_token(token) { &[] } else { self.trie.token(token) }
    }

    pub fn ends_reply(&self, token: u32) -> bool {
        self.trie.eos_tokens().contains(&token)
    }

    pub fn special_tokens(&self) -> Vec<(String, u32)> {
        let added = self.tokenizer.get_added_tokens_decoder().into_iter();
        added.filter(|(_, token)| token.special).map(|(id, token)| (token.content, id)).collect()
    }
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| {
            self.encode_exactly(text).unwrap_or_else(|| self.trie.greedy_tokenize(text.as_bytes()))
        })
    }

    fn tokenize_is_canonical(&self) -> bool {
        self.keeps_text
    }
}
