//! Results go to standard output and everything else to standard error. Text from a model never drives the terminal.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use crate::diagnostics;

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Valid = 0,
    Invalid = 1,
    Usage = 2,
    Provider = 3,
    Waiting = 4,
}

impl Exit {
    pub fn of(valid: bool) -> Self {
        if valid { Self::Valid } else { Self::Invalid }
    }
}

/// A command that could not do its job.
pub enum Failure {
    Library(outvet::Error),
    Other(Exit, String),
}

impl Failure {
    pub fn usage(message: impl Into<String>) -> Self {
        Self::Other(Exit::Usage, message.into())
    }

    pub fn io(doing: impl Display) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::usage(format!("cannot {doing}: {error}"))
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Library(error) => error.fmt(out),
            Self::Other(_, message) => message.fmt(out),
        }
    }
}

impl From<outvet::Error> for Failure {
    fn from(error: outvet::Error) -> Self {
        Self::Library(error)
    }
}

/// Characters that a terminal would obey: controls, and those that reorder text.
fn is_active(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with active characters as JSON escapes, which keeps JSON the same value.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { shown += &format!("\\u{:04x}", u32::from(c)) } else { shown.push(c) }
    }
    shown
}

/// `text` on one line, so that a name which a model chose cannot pass for another line of output.
pub fn one_line(text: &str) -> String {
    inert(text).replace('\n', "\\n")
}

/// A line on standard error.
pub fn note(text: impl Display) {
    _ = writeln!(io::stderr(), "{}", inert(&text.to_string()));
}

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// A reader that closes the pipe has seen enough, which is no failure.
    pub fn print(self, text: impl Display) -> Result<(), Failure> {
        match writeln!(io::stdout(), "{}", inert(&text.to_string())) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::io("write the result")(error)),
            _ => Ok(()),
        }
    }

    pub fn print_json(self, value: &impl Serialize) -> Result<(), Failure> {
        self.print(serde_json::to_string_pretty(value).map_err(|error| Failure::usage(error.to_string()))?)
    }

    pub fn fail(self, failure: &Failure) -> Exit {
        let (exit, error) = match failure {
            Failure::Library(error) => {
                diagnostics::show_problems(error.problems(), &diagnostics::ERROR);
                (Exit::Usage, json!({"message": error.to_string(), "problems": error.problems()}))
            }
            Failure::Other(exit, message) => {
                diagnostics::show_error(message);
                (*exit, json!({"message": message}))
            }
        };
        if self.json {
            _ = self.print_json(&json!({"error": error}));
        }
        exit
    }
}
