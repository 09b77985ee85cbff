//! The contract as one provider takes it.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::Engine;
use crate::checks::Constraint;
use crate::compile::LoadContext;
use crate::definition::Definition;
use crate::error::{Error, Problem};
use crate::json::Value;
use crate::json::tape::Tape;
use crate::repair::Repairs;
use crate::wire::{Narrowed, Profile, Wire};

impl Engine {
    pub fn for_provider(&self, profile: &Profile) -> Result<Self, Error> {
        let wire = self.compiled.wires.get(&self.compiled.wire_input(), profile)?;
        Ok(Self { wire: Some(wire), narrowed: OnceLock::new(), ..self.clone() })
    }

    pub fn without_provider(&self) -> Self {
        Self { wire: None, narrowed: OnceLock::new(), ..self.clone() }
    }

    /// The wire schema, if a reply to it is not in the contract's shape.
    #[inline]
    pub fn lifter(&self) -> Option<&Wire> {
        self.wire.as_deref().filter(|wire| wire.reshapes)
    }

    pub(super) fn narrowed(&self) -> Option<&Narrowed> {
        let wire = self.wire.as_ref()?;
        Some(self.narrowed.get_or_init(|| self.narrow(wire)))
    }

    fn narrow(&self, wire: &Wire) -> Arc<Narrowed> {
        let mut input = self.compiled.wire_input();
        if !self.strategy.puts_rules_in_schema {
            input.rules.clear();
        }
        let bindings = self.bindings.as_deref().ok();
        if self.strategy.puts_candidates_in_schema
            && let Ok(candidates) = self.candidates()
            && let Some(limited) = wire.limited(&input, bindings, candidates)
        {
            return limited.into();
        }
        if self.strategy.puts_rules_in_schema { wire.narrowed(&input, bindings) } else { wire.plain().into() }
    }

    pub fn wire_schema(&self) -> &Value {
        self.narrowed().map_or(&self.compiled.document, |narrowed| &narrowed.schema)
    }

    pub fn to_wire(&self, value: &Value) -> Result<Value, Error> {
        let Some(wire) = &self.wire else { return Ok(value.clone()) };
        let encoded = wire.encode(value).map_err(|path| {
            let problem = Problem::new(format!("{path} is not declared, so the wire schema has no place for it"));
            Error::usage(problem.suggest("list it under `properties`, or allow free keys with `additionalProperties`"))
        })?;
        // Null in an optional property, say, would come back as a property left out.
        if wire.lift(&Tape::from_value(&encoded), self.limits.depth).tape.to_value(0) != *value {
            return Err(Error::usage(Problem::new("the value does not fit the schema, so it has no wire shape")));
        }
        let mut of_wire = Self::compile(&Definition::from_value(wire.schema.clone()), &LoadContext::default())?;
        of_wire.repairs = Repairs::OFF;
        match of_wire.check(&encoded.to_string(), |_, _| Some(())).errors.first() {
            Some(issue) => Err(Error::usage(Problem::new(format!(
                "{} does not fit the wire schema: {}",
                issue.path, issue.message
            )))),
            None => Ok(encoded),
        }
    }

    /// Those of the schema, grouped by path, and then those of the checks.
    pub fn constraints(&self) -> Vec<Constraint> {
        let mut rows = self.wire.as_ref().map(|wire| wire.constraints.clone()).unwrap_or_default();
        let mut first_row_of_path = HashMap::default();
        for (place, row) in rows.iter().enumerate() {
            first_row_of_path.entry(row.path.clone()).or_insert(place);
        }
        rows.sort_by_key(|row| first_row_of_path.get(&row.path).copied());
        let enforced = self.narrowed().map_or(&[][..], |narrowed| &narrowed.enforced);
        rows.extend(self.checks.iter().flat_map(|check| check.constraints(enforced)));
        rows
    }
}
