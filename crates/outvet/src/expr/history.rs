//! What a rule sees of the conversation: `messages` and `calls`.

use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use super::{Shape, Val, Variable};
use crate::json::parse::parse_strict;
use crate::json::{Types, Value};

/// The conversation before one reply or call. A list that no rule reads is left empty.
#[derive(Clone)]
pub(crate) struct History {
    pub messages: Arc<[Val<'static>]>,
    pub calls: Arc<[Val<'static>]>,
}

/// The variable of that name, and what is known of it.
pub(super) fn variable<'s>(name: &str) -> Option<(Variable, Shape<'s>)> {
    let list = |fields: &[(&str, Types)]| {
        let fields = fields.iter().map(|(name, types)| ((*name).to_owned(), Shape::Of(*types)));
        Shape::List(Rc::new(Shape::Record("field", Rc::new(fields.collect()))))
    };
    match name {
        "messages" => Some((Variable::Messages, list(&[("role", Types::STRING), ("text", Types::STRING)]))),
        "calls" => Some((Variable::Calls, list(&EarlierCall::FIELDS))),
        _ => None,
    }
}

/// Reads a call's arguments as its tool was given them, with any repairs made.
pub(crate) type ReadArguments = Arc<dyn Fn(&str) -> Option<Value> + Send + Sync>;

/// An item of `calls`. Rules look into few of them, so its JSON is parsed only when it is read.
#[derive(Clone)]
pub(crate) struct EarlierCall {
    name: Arc<str>,
    arguments: Arc<str>,
    read_arguments: Option<ReadArguments>,
    /// Absent while the call is pending.
    text: Option<Arc<str>>,
    is_error: bool,
    args: OnceLock<Val<'static>>,
    result: OnceLock<Val<'static>>,
}

impl EarlierCall {
    pub(super) const FIELDS: [(&str, Types); 6] = [
        ("name", Types::STRING),
        ("args", Types::OBJECT),
        ("text", Types::STRING),
        ("result", Types::ALL),
        ("error", Types::BOOLEAN),
        ("pending", Types::BOOLEAN),
    ];

    pub fn pending(name: &str, arguments: &str, read_arguments: Option<ReadArguments>) -> Self {
        Self {
            name: name.into(),
            arguments: arguments.into(),
            read_arguments,
            text: None,
            is_error: false,
            args: OnceLock::new(),
            result: OnceLock::new(),
        }
    }

    pub fn answer(&mut self, text: &str, is_error: bool) {
        self.text = Some(text.into());
        self.is_error = is_error;
        self.result = OnceLock::new();
    }

    pub(super) fn field(&self, name: &str) -> Option<Val<'static>> {
        Some(match name {
            "name" => Val::Text(self.name.clone()),
            "args" => self.args.get_or_init(|| or_empty(self.parse_arguments())).clone(),
            "text" => Val::Text(self.text.clone().unwrap_or_default()),
            "result" => self.result.get_or_init(|| or_empty(self.text.as_deref().and_then(parse))).clone(),
            "error" => Val::Bool(self.is_error),
            "pending" => Val::Bool(self.text.is_none()),
            _ => return None,
        })
    }

    fn parse_arguments(&self) -> Option<Value> {
        let repaired = self.read_arguments.as_ref().and_then(|read| read(&self.arguments));
        repaired.or_else(|| parse(&self.arguments)).filter(|value| value.as_object().is_some())
    }
}

fn parse(text: &str) -> Option<Value> {
    parse_strict(text).ok().map(|tape| tape.to_value(0))
}

fn or_empty(value: Option<Value>) -> Val<'static> {
    value.map_or_else(|| Val::Map(Arc::default()), |value| Val::from_value(&value))
}
