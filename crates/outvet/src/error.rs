//! Mistakes of the caller's own: in a contract, its parameters or an option. A bad reply is a report, not an error.

use std::fmt;

use crate::text::{Cursor, listed, near_miss, shorten};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The contract, or a file that it names, cannot be read or has a mistake.
    Contract,
    /// A parameter is missing, misspelt or invalid.
    Params,
    /// Another argument is wrong.
    Usage,
}

/// Every mistake that was found, each with its place and what to do about it.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    problems: Vec<Problem>,
}

/// One mistake.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Problem {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Counts from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// Counts code points from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    #[serde(skip)]
    pub(crate) kind: ProblemKind,
}

/// Tells apart the problems that outvet's own code has to treat specially.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ProblemKind {
    MissingParam,
    #[default]
    Other,
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    pub(crate) fn new(kind: ErrorKind, problems: Vec<Problem>) -> Self {
        Self { kind, problems }
    }

    pub(crate) fn contract(problem: Problem) -> Self {
        Self::new(ErrorKind::Contract, vec![problem])
    }

    pub(crate) fn usage(problem: Problem) -> Self {
        Self::new(ErrorKind::Usage, vec![problem])
    }
}

impl Problem {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub(crate) fn suggest(self, suggestion: impl Into<String>) -> Self {
        Self { suggestion: Some(suggestion.into()), ..self }
    }

    pub(crate) fn did_you_mean(self, name: &str) -> Self {
        self.suggest(format!("did you mean `{name}`?"))
    }

    pub(crate) fn at(self, line: usize, column: usize) -> Self {
        Self { line: Some(line), column: Some(column), ..self }
    }

    pub(crate) fn at_offset(self, text: &str, offset: usize) -> Self {
        let mut cursor = Cursor::new(text);
        cursor.advance(offset);
        self.at(cursor.line, cursor.column)
    }

    pub(crate) fn in_file(self, file: Option<&str>) -> Self {
        Self { file: self.file.or(file.map(str::to_owned)), ..self }
    }

    /// A name that is not among the `known`, with the nearest of them or else the list.
    pub(crate) fn unknown<'k>(what: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let problem = Self::new(format!("unknown {what} `{}`", shorten(name, 80)));
        match near_miss(name, known.iter().copied()) {
            Some(meant) => problem.did_you_mean(meant),
            None if known.is_empty() => problem.suggest("there are none to choose from"),
            None => problem.suggest(format!("use one of: {}", listed(known, 30))),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(out, "{file}:{line}: ")?,
            (Some(file), None) => write!(out, "{file}: ")?,
            (None, Some(line)) => write!(out, "line {line}: ")?,
            (None, None) => {}
        }
        out.write_str(&self.message)?;
        if let Some(suggestion) = &self.suggestion {
            write!(out, " ({suggestion})")?;
        }
        Ok(())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.problems.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Error {}
