//! What only the Python and Node packages ask of the engine.

use super::Engine;
use crate::checks::Findings;
use crate::feedback::Voice;
use crate::report::{Report, Stage};
use crate::text::shorten;

impl Engine {
    pub fn with_history_of(&self, first: &Self) -> Self {
        Self { history: first.history.clone().or_else(|| self.history.clone()), ..self.clone() }
    }

    pub fn refuse_number(&self, written: &str, is_call: bool) -> Report {
        let language = self.language();
        let issue =
            language.issue(Stage::Schema, "number_rounded", "number_rounded", &[("found", &shorten(written, 80))]);
        Findings::of_error(issue).into_report(written, None, Voice { language, is_call }, None)
    }
}
