//! The built-in functions. Each file here has a table of those on one kind of value, and their code.

mod collections;
mod conversions;
mod numbers;
mod strings;
pub(super) mod time;

use super::eval::{Env, Outcome};
use super::{Shape, Val};
use crate::error::Problem;
use crate::json::Types;

const TABLES: [&[Function]; 5] =
    [collections::FUNCTIONS, numbers::FUNCTIONS, strings::FUNCTIONS, conversions::FUNCTIONS, time::FUNCTIONS];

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

pub(crate) struct Function {
    pub(super) name: &'static str,
    pub(super) arguments: &'static [Types],
    required: usize,
    result: Types,
    /// For a result of which the arguments tell more than its type.
    shape: Option<ResultShape>,
    pub(super) code: Code,
}

impl Function {
    const fn new(name: &'static str, arguments: &'static [Types], result: Types, code: Code) -> Self {
        Self { name, arguments, required: arguments.len(), result, shape: None, code }
    }

    /// Makes the arguments after the first `count` optional.
    const fn requiring(self, count: usize) -> Self {
        Self { required: count, ..self }
    }

    const fn shaped(self, shape: ResultShape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    pub(super) fn all() -> impl Iterator<Item = &'static Self> {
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
