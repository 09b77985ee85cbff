//! The wire schema: a contract's schema lowered to what one provider accepts, and replies lifted back.
//!
//! A wire schema is made in four steps:
//!
//! 1. `shape` multiplies the schema out into alternatives.
//! 2. `lower` and `keywords` give each place a form that is within the provider's limits.
//! 3. `render` writes the forms as a schema. `encode` and `lift` follow them to the wire shape and back.
//! 4. `request_schema` writes simple rules into the forms for each request, with `narrow`, `partition` and
//!    `rule_evaluation`, and what the sources hold with `candidates`.

mod candidates;
mod cycles;
mod days;
mod encode;
mod form;
mod keywords;
mod lift;
mod lower;
mod narrow;
mod partition;
mod profile;
mod render;
mod request_schema;
mod rule_evaluation;
mod shape;
mod size;

pub(crate) use lift::as_written;
pub use profile::Profile;
pub(crate) use request_schema::{Narrowed, schema_of_parts};

use std::sync::{Arc, Mutex, PoisonError};

use crate::checks::{Constraint, Enforcement, Rule};
use crate::error::{Error, Problem};
use crate::json::{Types, Value};
use crate::messages::Language;
use crate::schema::Schema;
use form::{Form, Slot};
use profile::Recursion;

/// The parts of a contract that its wire schemas are made from.
pub(crate) struct Input<'c> {
    pub schema: &'c Schema,
    pub rules: Vec<&'c Rule>,
    pub language: Language,
    pub has_params: bool,
}

pub(crate) struct Wire {
    pub profile: Profile,
    /// The wire schema without the rules. The prompt shows this one, since hints say a rule in fewer words.
    pub schema: Value,
    /// False when a reply is already in the contract's shape, and needs no lifting.
    pub reshapes: bool,
    /// The wire schema alone does not tell the model what some part must look like.
    pub hides_structure: bool,
    /// What a reply may be at its root, beyond the contract's own types.
    pub root_types: Types,
    forms: Vec<Form>,
    root: Slot,
    variants: request_schema::Variants,
    /// The value stands in an object of one property, because the provider wants an object at the root.
    is_wrapped: bool,
    pub constraints: Vec<Constraint>,
    /// The paths of the parts that the model has to write as strings of JSON.
    pub json_strings: Vec<String>,
}

/// A contract's latest wire schemas.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Vec<Arc<Wire>>>);

const MOST_CACHED: usize = 16;

impl Wire {
    fn new(input: &Input<'_>, profile: &Profile) -> Result<Self, Error> {
        let impossible =
            || Error::contract(Problem::new("no value satisfies the schema, so there is nothing to ask for"));
        let mut lowered = lower::lower(input.schema, &profile.0, input.language).ok_or_else(impossible)?;
        if profile.0.recursion == Recursion::Optional {
            cycles::loosen(&mut lowered.forms);
        }
        let lower::Lowered { mut forms, root, is_wrapped, constraints, json_strings, hides_structure } = lowered;
        let schema = render::render(&mut forms, &root, is_wrapped, &profile.0, input.language);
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
            variants: request_schema::Variants::default(),
            is_wrapped,
            constraints,
            json_strings,
        })
    }
}

impl Cache {
    pub fn get(&self, input: &Input<'_>, profile: &Profile) -> Result<Arc<Wire>, Error> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(wire) = lock().iter().find(|wire| wire.profile == *profile) {
            return Ok(wire.clone());
        }
        let wire = Arc::new(Wire::new(input, profile)?);
        let mut wires = lock();
        wires.truncate(MOST_CACHED - 1);
        wires.insert(0, wire.clone());
        Ok(wire)
    }
}
