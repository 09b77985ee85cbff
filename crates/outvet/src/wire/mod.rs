//! The wire schema: a contract's schema lowered to what one provider accepts, and replies lifted back.
//!
//! A schema is multiplied out into alternatives (`shape`), each place is given a form within the provider's limits
//! (`lower`, `keywords`), and the forms are rendered as a schema (`render`) and followed in both directions (`encode`,
//! `lift`). Simple rules then narrow the forms for each request (`sent`, `narrow`, `cells`, `truth`).

mod cells;
mod cycles;
mod days;
mod encode;
mod form;
mod keywords;
mod lift;
mod lower;
mod narrow;
mod profile;
mod render;
mod sent;
mod shape;
mod size;
mod truth;

pub(crate) use lift::as_written;
pub use profile::Profile;
pub(crate) use sent::{Narrowed, schema_of_parts};

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::Serialize;

use crate::contract::{Compiled, Contract};
use crate::error::{Error, Problem};
use crate::json::tape::Tape;
use crate::json::{Value, path};
use crate::schema::Types;
use crate::{Repairs, Report};
use form::{Form, Slot};
use profile::Recursion;

/// Who holds a reply to a constraint first. outvet checks every one of them in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Enforcement {
    /// The provider holds the model to it while decoding.
    Enforced,
    /// The model is told, and may break it.
    Hinted,
    /// Only outvet checks it.
    Checked,
}

/// A constraint of a contract, and what one provider does about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Constraint {
    pub path: String,
    pub constraint: String,
    pub status: Enforcement,
}

pub(crate) struct Wire {
    pub profile: Profile,
    /// Without the rules. The prompt shows this one, since hints say a rule in fewer words.
    pub schema: Value,
    /// Otherwise a reply is already in the contract's shape.
    pub reshapes: bool,
    pub hides_structure: bool,
    /// What a reply may be at its root, beyond the contract's own types.
    pub root_types: Types,
    forms: Vec<Form>,
    root: Slot,
    variants: sent::Variants,
    is_wrapped: bool,
    constraints: Vec<Constraint>,
    json_strings: Vec<String>,
}

/// A contract's latest wire schemas.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Vec<Arc<Wire>>>);

const MOST_CACHED: usize = 16;

impl Wire {
    fn new(compiled: &Compiled, profile: &Profile) -> Result<Self, Error> {
        let impossible =
            || Error::contract(Problem::new("no value satisfies the schema, so there is nothing to ask for"));
        let mut lowered = lower::lower(&compiled.schema, &profile.0, compiled.language).ok_or_else(impossible)?;
        if profile.0.recursion == Recursion::Optional {
            cycles::loosen(&mut lowered.forms);
        }
        let lower::Lowered { mut forms, root, is_wrapped, constraints, json_strings, hides_structure } = lowered;
        let schema = render::render(&mut forms, &root, is_wrapped, &profile.0, compiled.language);
        let reshapes = is_wrapped || forms.iter().any(Form::reshapes);
        let root_types = if profile.0.object_root { Types::OBJECT } else { Types::OBJECT | Types::ARRAY };
        Ok(Self {
            profile: profile.clone(),
            root_types,
            schema,
            reshapes,
            hides_structure,
            forms,
            root,
            variants: sent::Variants::default(),
            is_wrapped,
            constraints,
            json_strings,
        })
    }

    fn cached(compiled: &Compiled, profile: &Profile) -> Result<Arc<Self>, Error> {
        let cache = || compiled.wires.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(wire) = cache().iter().find(|wire| wire.profile == *profile) {
            return Ok(wire.clone());
        }
        let (wire, mut cache) = (Arc::new(Self::new(compiled, profile)?), cache());
        cache.truncate(MOST_CACHED - 1);
        cache.insert(0, wire.clone());
        Ok(wire)
    }
}

impl<T> Contract<T> {
    /// The contract as one provider takes it. Its runs send the wire schema, and its checks lift each reply first.
    pub fn for_provider(&self, profile: &Profile) -> Result<Self, Error> {
        Ok(Self { wire: Some(Wire::cached(&self.compiled, profile)?), narrowed: OnceLock::new(), ..self.clone() })
    }

    #[inline]
    pub(crate) fn lifter(&self) -> Option<&Wire> {
        self.wire.as_deref().filter(|wire| wire.reshapes)
    }

    fn narrowed(&self) -> Option<&Narrowed> {
        let wire = self.wire.as_ref().filter(|_| self.strategy.puts_rules_in_schema)?;
        Some(self.narrowed.get_or_init(|| wire.narrowed(&self.compiled, self.bindings.as_deref().ok())))
    }

    /// The schema to send, with the rules that it can express. Without [`Self::for_provider`], it is the contract's own.
    pub fn wire_schema(&self) -> &Value {
        let plain = || self.wire.as_ref().map_or(&self.compiled.document, |wire| &wire.schema);
        self.narrowed().map_or_else(plain, |narrowed| &narrowed.schema)
    }

    /// A value as the model would write it under the wire schema.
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
        let report: Report =
            Contract::from_value(wire.schema.clone())?.with_repairs(Repairs::OFF).check(&encoded.to_string());
        match report.errors.first() {
            Some(issue) => Err(Error::usage(Problem::new(format!(
                "{} does not fit the wire schema: {}",
                issue.path, issue.message
            )))),
            None => Ok(encoded),
        }
    }

    /// The paths of the parts that go as a string of JSON, which the provider cannot hold to anything.
    pub fn json_strings(&self) -> Vec<String> {
        self.wire.iter().flat_map(|wire| wire.json_strings.clone()).collect()
    }

    /// Each constraint, and what the provider of [`Self::for_provider`] does about it.
    pub fn constraints(&self) -> Vec<Constraint> {
        let compiled = &self.compiled;
        let rules = compiled.rules.iter().map(|rule| {
            let status = match rule.hint {
                _ if self.narrowed().is_some_and(|narrowed| narrowed.enforced.contains(&rule.id)) => {
                    Enforcement::Enforced
                }
                Some(_) => Enforcement::Hinted,
                None => Enforcement::Checked,
            };
            (rule.at.to_string(), format!("rule {}", rule.id), status)
        });
        let functions =
            self.functions.iter().map(|rule| (rule.at.to_string(), format!("rule {}", rule.id), Enforcement::Checked));
        let prose = compiled
            .prose
            .iter()
            .map(|prose| (path::render(&prose.text), format!("prose {}", prose.id), Enforcement::Hinted));
        let mut all: Vec<Constraint> = self.wire.iter().flat_map(|wire| wire.constraints.clone()).collect();
        let mut order = foldhash::HashMap::default();
        all.iter().enumerate().for_each(|(i, row)| _ = order.entry(row.path.clone()).or_insert(i));
        all.sort_by_key(|row| order.get(&row.path).copied());
        all.extend(rules.chain(functions).chain(prose).map(|(path, constraint, status)| Constraint {
            path,
            constraint,
            status,
        }));
        all
    }
}
