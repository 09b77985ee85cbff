//! The built-in functions. Each file here has a table of those on one kind of value, and their code.

pub(super) mod collections;
mod conversions;
pub(super) mod cycles;
mod format;
pub(super) mod lists;
mod numbers;
pub(super) mod optionals;
mod strings;
pub(super) mod time;
pub(super) mod vocabularies;
mod zones;

use super::eval::{Env, Outcome};
use super::{Shape, Val};
use crate::error::Problem;
use crate::json::Types;

const TABLES: [&[Function]; 9] = [
    collections::FUNCTIONS,
    lists::FUNCTIONS,
    numbers::FUNCTIONS,
    strings::FUNCTIONS,
    format::FUNCTIONS,
    conversions::FUNCTIONS,
    optionals::FUNCTIONS,
    time::FUNCTIONS,
    vocabularies::FUNCTIONS,
];

const ANY: Types = Types::ALL;
const BOOLEAN: Types = Types::BOOLEAN;
const NUMBER: Types = Types::NUMBER;
const STRING: Types = Types::STRING;
const LIST: Types = Types::ARRAY;
const OBJECT: Types = Types::OBJECT;

/// It is given as many arguments as its row allows. Their types are known only where the schema states them, so it reads
/// each through [`Env::number`], [`Env::text`] or the like, which also charge the cost limit.
type Code = for<'a> fn(&mut Env<'a>, &[Val<'a>]) -> Outcome<Val<'a>>;
type ResultShape = for<'s> fn(&[Shape<'s>]) -> Shape<'s>;
/// Is given an argument's place, its shape, and its text if it is a literal. It says why the call is sure to fail.
type Check = fn(usize, &Shape<'_>, Option<&str>) -> Result<(), String>;

pub(crate) struct Function {
    pub(super) name: &'static str,
    pub(super) arguments: &'static [Types],
    required: usize,
    result: Types,
    /// For a result of which the arguments tell more than its type.
    shape: Option<ResultShape>,
    pub(super) check: Check,
    /// Its result may be missing.
    pub(super) is_optional: bool,
    /// The second argument is evaluated only if the first is missing or null.
    pub(super) falls_back: bool,
    pub(super) code: Code,
}

impl Function {
    pub(super) const fn new(name: &'static str, arguments: &'static [Types], result: Types, code: Code) -> Self {
        Self {
            name,
            arguments,
            required: arguments.len(),
            result,
            shape: None,
            check: |_, _, _| Ok(()),
            is_optional: false,
            falls_back: false,
            code,
        }
    }

    /// Makes the arguments after the first `count` optional.
    const fn requiring(self, count: usize) -> Self {
        Self { required: count, ..self }
    }

    const fn shaped(self, shape: ResultShape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    const fn checking(self, check: Check) -> Self {
        Self { check, ..self }
    }

    const fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    const fn falling_back(self) -> Self {
        Self { falls_back: true, ..self }
    }

    pub(super) fn all() -> impl Iterator<Item = &'static Self> + Clone {
        TABLES.into_iter().flatten()
    }

    pub(super) fn check_count(&self, count: usize) -> Result<(), Problem> {
        let most = self.arguments.len();
        if (self.required..=most).contains(&count) {
            return Ok(());
        }
        let wanted = if self.required == most { most.to_string() } else { format!("{} to {most}", self.required) };
        Err(Problem::new(format!("`{}` is given {count} arguments, and it takes {wanted}", self.name)))
    }

    pub(super) fn result_shape<'s>(&self, arguments: &[Shape<'s>]) -> Shape<'s> {
        self.shape.map_or(Shape::Of(self.result), |shape| shape(arguments))
    }
}
