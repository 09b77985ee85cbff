//! Keeps a small model from repeating itself until the cap.
//!
//! The usual penalty on every repeated token suits JSON badly: keys, punctuation, `true` and the members of an enum
//! are meant to recur, and so is a name that many extracted records share. So only the model's own words in free text
//! are penalised, and a reply that has stopped saying anything new is pushed to end.

use std::collections::{HashSet, VecDeque};

/// How many of the latest free-text words count against their own return.
const WORD_WINDOW: usize = 64;
/// Taken from a word's logit for each recent use.
const WORD_PENALTY: f32 = 1.5;
/// Tokens that may pass with nothing new before the push to end begins.
const STALE_ALLOWANCE: usize = 32;
/// Added to the logit of an ending for each token past the allowance.
const PUSH_PER_TOKEN: f32 = 0.1;
/// Tokens with nothing new after which the loop is taken to be inside one string or number.
const STALE_VALUE_ALLOWANCE: usize = 160;

/// How much choice the model has at one step.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    /// Most tokens may come next, as inside a string or without a grammar.
    FreeText,
    /// The grammar allows only a few.
    Constrained,
}

/// What a token does, as far as repetition goes.
#[derive(Clone, Copy, Default)]
pub struct TokenRole {
    letters: bool,
    digits: bool,
    quote: bool,
    comma: bool,
    bracket: bool,
    ends_reply: bool,
}

impl TokenRole {
    pub fn new(bytes: &[u8], ends_reply: bool) -> Self {
        Self {
            letters: bytes.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii()),
            digits: bytes.iter().any(u8::is_ascii_digit),
            quote: bytes.contains(&b'"'),
            comma: bytes.contains(&b','),
            bracket: bytes.contains(&b']') || bytes.contains(&b'}'),
            ends_reply,
        }
    }

    fn closes_container(self, choice: Choice) -> bool {
        self.ends_reply || (self.bracket && !self.comma && (self.quote || choice == Choice::Constrained))
    }

    fn closes_value(self, choice: Choice) -> bool {
        match choice {
            Choice::FreeText => self.quote,
            Choice::Constrained => self.comma,
        }
    }
}

/// Follows the tokens that one reply samples. Forced tokens are not the model's choice, so it is not shown them.
pub struct RepetitionGuard<'a> {
    /// The role of each token, by its id.
    roles: &'a [TokenRole],
    messages: &'a [(&'a str, &'a str)],
    recent_words: VecDeque<u32>,
    last_three: [u32; 3],
    seen: HashSet<[u32; 3]>,
    /// How many tokens have passed since a word or a number completed a run of three tokens that was new.
    stale: usize,
}

impl<'a> RepetitionGuard<'a> {
    pub fn new(roles: &'a [TokenRole], messages: &'a [(&'a str, &'a str)]) -> Self {
        Self {
            roles,
            messages,
            recent_words: VecDeque::new(),
            last_three: [u32::MAX; 3],
            seen: HashSet::new(),
            stale: 0,
        }
    }

    pub fn adjust(&self, logits: &mut [f32], choice: Choice) {
        if choice == Choice::FreeText {
            for &token in &self.recent_words {
                logits[token as usize] -= WORD_PENALTY;
            }
        }
        if self.stale <= STALE_ALLOWANCE {
            return;
        }
        let push = |allowance| self.stale.saturating_sub(allowance) as f32 * PUSH_PER_TOKEN;
        for (logit, role) in logits.iter_mut().zip(self.roles) {
            if role.closes_container(choice) {
                *logit += push(STALE_ALLOWANCE);
            } else if role.closes_value(choice) {
                *logit += push(STALE_VALUE_ALLOWANCE);
            }
        }
    }

    pub fn record(&mut self, token: u32, bytes: &[u8], choice: Choice) {
        let role = self.roles[token as usize];
        if choice == Choice::FreeText && role.letters && !self.is_copied(bytes) {
            if self.recent_words.len() == WORD_WINDOW {
                self.recent_words.pop_front();
            }
            self.recent_words.push_back(token);
        }
        self.last_three = [self.last_three[1], self.last_three[2], token];
        let is_new = self.seen.insert(self.last_three) && (role.letters || role.digits);
        self.stale = if is_new { 0 } else { self.stale + 1 };
    }

    /// Part of a character counts as copied, since it cannot be looked up.
    fn is_copied(&self, bytes: &[u8]) -> bool {
        let Ok(word) = str::from_utf8(bytes.trim_ascii()) else { return true };
        self.messages.iter().any(|(_, text)| text.contains(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKENS: [&str; 6] = ["word", "9", ",", "]", "},", " Dana"];

    /// The change to each token's logit after a history.
    fn adjustments(history: &[u32], choice: Choice) -> [f32; 6] {
        let roles = TOKENS.map(|token| TokenRole::new(token.as_bytes(), false));
        let mut guard = RepetitionGuard::new(&roles, &[("user", "Dana books the room.")]);
        for &token in history {
            guard.record(token, TOKENS[token as usize].as_bytes(), choice);
        }
        let mut logits = [0.0; 6];
        guard.adjust(&mut logits, choice);
        logits
    }

    #[test]
    fn only_the_models_own_words_in_free_text_are_penalised() {
        assert_eq!(adjustments(&[0, 1, 2, 0, 5], Choice::FreeText), [-2.0 * WORD_PENALTY, 0.0, 0.0, 0.0, 0.0, 0.0]);
        assert_eq!(adjustments(&[0, 1, 2, 0], Choice::Constrained), [0.0; 6]);
    }

    #[test]
    fn a_looping_list_is_pushed_to_close_until_it_says_something_new() {
        let mut history = [0, 4].repeat(40);
        assert_eq!(
            adjustments(&history, Choice::Constrained).map(|change| change > 0.0),
            [false, false, false, true, false, false]
        );
        history.push(1);
        assert_eq!(adjustments(&history, Choice::Constrained), [0.0; 6]);
    }

    #[test]
    fn an_endless_number_is_pushed_to_end() {
        assert!(adjustments(&[1; 200], Choice::Constrained)[2] > 0.0);
    }
}
