//! A regular expression that starts on an engine that compiles quickly, and moves to one that matches quickly.

use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use regex::Regex;

/// By about this many bytes, the slower matching has cost as much as the faster engine's compilation.
const SLOW_BYTES: usize = 2000;
const CONSTANT: &str = "the cues are constants, and a test compiles them";

/// Compiling every cue in full takes longer than all else that `outvet check` does, so a light engine goes first.
pub(super) struct Cue {
    parts: &'static [&'static str],
    matched_bytes: AtomicUsize,
    light: OnceLock<regex_lite::Regex>,
    full: OnceLock<Regex>,
}

impl Cue {
    pub const fn new(parts: &'static [&'static str]) -> Self {
        Self { parts, matched_bytes: AtomicUsize::new(0), light: OnceLock::new(), full: OnceLock::new() }
    }

    fn pattern(&self) -> String {
        self.parts.concat().replace(r"\w", "[a-z0-9'&-]").replace(r"\d", "[0-9]")
    }

    pub fn light(&self) -> &regex_lite::Regex {
        self.light.get_or_init(|| regex_lite::Regex::new(&self.pattern()).expect(CONSTANT))
    }

    pub fn is_match(&self, text: &str) -> bool {
        let is_new = || self.matched_bytes.fetch_add(text.len() + 1, Ordering::Relaxed) + text.len() < SLOW_BYTES;
        if self.full.get().is_none() && is_new() { self.light().is_match(text) } else { (**self).is_match(text) }
    }
}

impl Deref for Cue {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.full.get_or_init(|| compile(&self.pattern()))
    }
}

/// Several cues as one expression, which rules them all out in one pass.
pub(super) struct Screen {
    cues: &'static [&'static Cue],
    screened_bytes: AtomicUsize,
    any: OnceLock<Regex>,
}

impl Screen {
    pub const fn new(cues: &'static [&'static Cue]) -> Self {
        Self { cues, screened_bytes: AtomicUsize::new(0), any: OnceLock::new() }
    }

    /// It rules nothing out in a process that has checked too little to pay for the compilation.
    pub fn rules_out(&self, text: &str) -> bool {
        if self.any.get().is_none() && self.screened_bytes.fetch_add(text.len() + 1, Ordering::Relaxed) < SLOW_BYTES {
            return false;
        }
        let pattern = || self.cues.iter().map(|cue| cue.pattern()).collect::<Vec<_>>().join("|");
        !self.any.get_or_init(|| compile(&pattern())).is_match(text)
    }
}

fn compile(pattern: &str) -> Regex {
    Regex::new(&pattern.replace(r"\b", r"(?-u:\b)")).expect(CONSTANT)
}
