//! What a run does when a provider rejects the form of its request, or another provider takes over.

use super::{Run, system_prompt};
use crate::engine::Engine;
use crate::error::Error;
use crate::json::Value;
use crate::wire::Profile;

/// How a request tells the provider the shape of the reply, from the most that it can enforce to the least.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Full,
    Weakened,
    JsonMode,
    PromptOnly,
    /// The caller's own schema or none, which is never changed.
    Fixed,
}

impl<T> Run<T> {
    /// For a provider that rejects the request's schema: changes the request to a weaker schema, then to JSON mode, and
    /// then to the prompt alone. It returns false when nothing is left to try. Replies are checked in full all the same.
    pub fn step_down(&mut self, reason: &str) -> bool {
        let Some(what) = self.next_format() else { return false };
        self.warn(format!("the provider rejected the request's format, so it was sent again with {what}: {reason}"));
        true
    }

    /// For probing a provider: the request has exactly this system prompt and schema, and does not step down.
    #[doc(hidden)]
    pub fn fix_request(&mut self, system: &str, schema: Option<Value>) {
        system.clone_into(&mut self.request.system);
        self.request.schema = schema;
        self.format = Format::Fixed;
    }

    /// Goes on with another provider's model, which is shown the same history.
    pub fn change_provider(&mut self, profile: &Profile) -> Result<(), Error> {
        self.switch_to(Format::Full, self.engine.for_provider(profile)?)
    }

    /// Changes the request, and names what it has now.
    fn next_format(&mut self) -> Option<&'static str> {
        if self.is_over || self.format == Format::Fixed {
            return None;
        }
        if self.abandon_patch() || self.take_rules_out() {
            return Some("the plain schema");
        }
        let (format, engine, what) = match (self.format, self.weakened()) {
            (Format::Full, Some(weaker)) => (Format::Weakened, weaker, "a weaker schema"),
            (Format::Full | Format::Weakened, _) => {
                (Format::JsonMode, self.engine.for_provider(&Profile::json_mode().ok()?).ok()?, "JSON mode")
            }
            (Format::JsonMode, _) => (Format::PromptOnly, self.engine.without_provider(), "the prompt alone"),
            (Format::PromptOnly | Format::Fixed, _) => return None,
        };
        self.switch_to(format, engine).ok()?;
        Some(what)
    }

    /// The engine for a weaker schema, if there is one.
    fn weakened(&self) -> Option<Engine> {
        let weaker = self.engine.for_provider(&self.engine.wire.as_ref()?.profile.weakened()).ok()?;
        (weaker.wire_schema() != self.engine.wire_schema()).then_some(weaker)
    }

    /// It reports whether that changes the request.
    fn take_rules_out(&mut self) -> bool {
        let mut strategy = self.engine.strategy;
        strategy.puts_rules_in_schema = false;
        strategy.puts_candidates_in_schema = false;
        self.engine.set_strategy(strategy);
        // The candidates move to the prompt.
        if let Ok(system) = system_prompt(&self.engine, &self.result.conversation.messages) {
            self.request.system = system;
        }
        let plain = self.engine.wire_schema();
        match &mut self.request.schema {
            Some(sent) if sent != plain => {
                *sent = plain.clone();
                true
            }
            _ => false,
        }
    }

    fn switch_to(&mut self, format: Format, engine: Engine) -> Result<(), Error> {
        self.request.system = system_prompt(&engine, &self.result.conversation.messages)?;
        self.abandon_patch();
        self.request.schema = match format {
            Format::Full | Format::Weakened => Some(engine.wire_schema().clone()),
            Format::JsonMode | Format::PromptOnly | Format::Fixed => None,
        };
        self.request.json_mode = format == Format::JsonMode;
        self.format = format;
        self.engine = engine;
        Ok(())
    }
}
