//! Expressions: CEL's syntax and macros, over exact numbers and the reply's tape, within a cost limit.

mod bind;
#[cfg(test)]
mod cache_tests;
mod calls;
mod eval;
mod failure;
mod functions;
mod history;
mod index;
mod lets;
mod lexer;
mod loops;
mod numerals;
mod operators;
mod parser;
mod reads;
mod selector;
mod shape;
mod sharing;
mod template;
mod value;

pub(crate) use bind::{Binder, Scope};
pub(crate) use eval::{Env, Key, Stop};
pub(crate) use failure::Describer;
pub(crate) use history::{EarlierCall, History, HistoryList, ReadArguments};
pub(crate) use lets::{DEEPEST_LET, Let, MOST_LETS, check_name};
pub(crate) use reads::Reads;
pub(crate) use selector::Selector;
pub(crate) use shape::{NoField, Shape};
pub(crate) use template::Template;
pub(crate) use value::Val;

use std::cmp::Ordering;

use crate::error::Problem;
use crate::schema::Pattern;
use functions::Function;

/// The values that are the same for every reply to one request: `params`, `vocab`, then each `let`.
pub(crate) type Bindings = std::sync::Arc<[Val<'static>]>;

/// A mistake in an expression, and the byte of its source where it is.
pub(crate) type Flaw = (usize, Problem);

pub(crate) struct Expr {
    pub op: Op,
    /// Where it is in its source.
    at: usize,
    /// How many operations it has, which is what one evaluation costs.
    weight: usize,
    uses: sharing::Uses,
    /// It is reached more often than its value changes.
    is_shared: bool,
}

impl Expr {
    fn new(op: Op, at: usize) -> Self {
        Self { op, at, weight: 1, uses: 0, is_shared: false }
    }
}

pub(crate) enum Op {
    Literal(Val<'static>),
    /// A name as parsed. Binding turns it into a variable.
    Name(String),
    Variable(Variable),
    /// A name from the rule's own `let`. It depends on whatever its value does.
    Let(std::sync::Arc<Let>),
    Field {
        of: Box<Expr>,
        name: String,
        optional: bool,
    },
    Index {
        of: Box<Expr>,
        index: Box<Expr>,
        optional: bool,
    },
    Has(Box<Expr>, String),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Compare(Comparison, Box<Expr>, Box<Expr>),
    /// One of `+ - * / %`.
    Arithmetic(char, Box<Expr>, Box<Expr>),
    In(Box<Expr>, Box<Expr>),
    Choose(Box<[Expr; 3]>),
    List(Vec<Expr>),
    /// Key, value, key, value.
    Map(Vec<Expr>),
    Call(&'static Function, Vec<Expr>),
    Matches(Box<Expr>, Pattern),
    Loop(Box<Loop>),
}

impl Op {
    fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Literal(_) | Self::Name(_) | Self::Variable(_) | Self::Let(_) => Vec::new(),
            Self::Field { of, .. } | Self::Has(of, _) | Self::Not(of) | Self::Negate(of) | Self::Matches(of, _) => {
                vec![of]
            }
            Self::Index { of: a, index: b, .. }
            | Self::And(a, b)
            | Self::Or(a, b)
            | Self::Compare(_, a, b)
            | Self::Arithmetic(_, a, b)
            | Self::In(a, b) => vec![a, b],
            Self::Choose(parts) => parts.iter_mut().collect(),
            Self::List(parts) | Self::Map(parts) | Self::Call(_, parts) => parts.iter_mut().collect(),
            Self::Loop(each) => [&mut each.over].into_iter().chain(&mut each.test).chain(&mut each.transform).collect(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Variable {
    This,
    Key,
    Root,
    Messages,
    Calls,
    /// `params`, `vocab`, then each `let`.
    Binding(usize),
    /// The variable of an enclosing macro, outermost first.
    Local(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    #[inline]
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }

    #[inline]
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Macro {
    All,
    Exists,
    ExistsOne,
    /// `map`, `filter` and `transformList`.
    Collect,
    /// `transformMap`.
    MapValues,
    /// `transformMapEntry`.
    MapEntries,
    SortBy,
    GroupBy,
    /// `cel.bind`.
    Bind,
    /// `optMap` and `optFlatMap`.
    IfPresent,
}

pub(crate) struct Loop {
    kind: Macro,
    variable: String,
    /// With two variables, the first is the index or the key, and this is the value.
    second: Option<String>,
    over: Expr,
    test: Option<Expr>,
    transform: Option<Expr>,
}

impl Loop {
    fn variable_count(&self) -> usize {
        1 + usize::from(self.second.is_some())
    }
}
