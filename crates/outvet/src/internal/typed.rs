//! A check whose one foreign rule is the host's own type, which can often read the reply as it stands.

use std::borrow::Cow;

use super::View;
use crate::checks::Verdicts;
use crate::contract::Contract;
use crate::engine::Begun;
use crate::error::Error;
use crate::json::parse::parse_within;
use crate::json::tape::Tape;
use crate::json::write::to_json;
use crate::limits::Limits;
use crate::schema::passes;

/// A reply that has passed the schema and the vocabularies.
pub struct Sound<'t> {
    tape: &'t Tape<'t>,
    unchanged: Option<&'t str>,
}

impl<'t> Sound<'t> {
    pub fn value(&self) -> View<'t> {
        View::of_root(self.tape)
    }

    /// The value as strict JSON, with each number as it was written. Where it can be, it is a slice of the reply.
    pub fn json(&self) -> Cow<'t, str> {
        self.unchanged.map_or_else(|| to_json(self.tape, 0).into(), Cow::from)
    }

    /// Whether the value passes the schema of `other` too, without a repair.
    pub fn fits(&self, other: &Contract) -> bool {
        let mut fuel = other.engine.limits.fuel(self.tape.source.len());
        passes(&other.engine.compiled.schema, 0, self.tape, 0, &mut fuel) && !fuel.is_spent()
    }
}

/// As [`begin_check`](super::begin_check), but if only the type's verdict on a sound reply is missing, `judge` may give
/// it at once.
pub fn check_as_type(contract: &Contract, reply: &str, judge: impl FnOnce(Sound<'_>) -> Option<Verdicts>) -> Begun {
    contract.engine.check_as_type(reply, |tape, unchanged| judge(Sound { tape, unchanged }))
}

/// Reads what [`Sound::json`] gave, however deep its contract let it be.
pub fn reread<U>(json: &str, read: impl FnOnce(View<'_>) -> U) -> Result<U, Error> {
    let deepest = Limits { depth: usize::MAX, ..Limits::default() }.clamped().depth;
    let tape = parse_within(json, deepest).map_err(|error| Error::json(json, &error))?;
    Ok(read(View::of_root(&tape)))
}
