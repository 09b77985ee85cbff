//! What a rule sees of the conversation: `messages` and `calls`.

use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use super::functions::Function;
use super::{Env, Expr, Op, Shape, Val, Variable};
use crate::json::parse::parse_strict;
use crate::json::tape::Kind;
use crate::json::{Types, Value};

/// The conversation before one reply or call. A list that no rule reads may be incomplete.
#[derive(Clone)]
pub(crate) struct History {
    pub messages: HistoryList,
    pub calls: HistoryList,
}

/// `messages` or `calls`. It shares its items with the transcript, and copies them only for a rule that takes them all.
#[derive(Clone)]
pub(crate) struct HistoryList {
    items: Arc<Vec<Val<'static>>>,
    copy: OnceLock<Arc<[Val<'static>]>>,
}

impl HistoryList {
    pub fn new(items: &Arc<Vec<Val<'static>>>) -> Self {
        Self { items: items.clone(), copy: OnceLock::new() }
    }

    pub(super) fn whole(&self) -> Val<'static> {
        Val::List(self.copy.get_or_init(|| self.items[..].into()).clone())
    }
}

/// Short cuts, so that a rule pays only for what it reads of the conversation. `None` means the usual way.
impl<'a> Env<'a> {
    pub(super) fn history_items(&self, list: &Expr) -> Option<&'a [Val<'static>]> {
        match list.op {
            Op::Variable(Variable::Messages) => Some(&self.history?.messages.items),
            Op::Variable(Variable::Calls) => Some(&self.history?.calls.items),
            _ => None,
        }
    }

    /// The size of `messages` or `calls`, or the item at an end.
    #[inline]
    pub(super) fn of_history(&self, function: &Function, arguments: &[Expr]) -> Option<Val<'a>> {
        let items = self.history_items(arguments.first()?)?;
        match function.name {
            "size" => Some((items.len() as i64).into()),
            "first" => items.first().cloned(),
            "last" => items.last().cloned(),
            _ => None,
        }
    }

    /// `c.result.name`, where `c` is a macro's variable for a call.
    #[inline]
    pub(super) fn of_result(&self, result: &Expr, name: &str, optional: bool) -> Option<Val<'a>> {
        let Op::Field { of, name: field, .. } = &result.op else { return None };
        let Op::Variable(Variable::Local(slot)) = of.op else { return None };
        let (Ok(Val::Call(call)), "result") = (&self.locals[slot].value, &**field) else { return None };
        call.result_member(name).filter(|member| optional || !matches!(member, Val::Absent))
    }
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
    result_members: OnceLock<Box<ResultMember>>,
}

/// A member of a result that a rule has read, and then the others. Building a whole result takes far longer than parsing it.
#[derive(Clone)]
struct ResultMember {
    name: Box<str>,
    /// `None` if the result is JSON and no object.
    value: Option<Val<'static>>,
    next: OnceLock<Box<Self>>,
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
            result_members: OnceLock::new(),
        }
    }

    pub fn answer(&mut self, text: &str, is_error: bool) {
        self.text = Some(text.into());
        self.is_error = is_error;
        self.result = OnceLock::new();
        self.result_members = OnceLock::new();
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

    fn result_member(&self, name: &str) -> Option<Val<'static>> {
        let read = || ResultMember { name: name.into(), value: self.parse_member(name), next: OnceLock::new() };
        let mut members = &self.result_members;
        loop {
            let member = members.get_or_init(|| Box::new(read()));
            if *member.name == *name {
                return member.value.clone();
            }
            members = &member.next;
        }
    }

    fn parse_member(&self, name: &str) -> Option<Val<'static>> {
        let Some(Ok(tape)) = self.text.as_deref().map(parse_strict) else { return Some(Val::Absent) };
        let member = (tape.kind(0) == Kind::Object).then(|| tape.member(0, name))?;
        Some(member.map_or(Val::Absent, |member| Val::from_value(&tape.to_value(member))))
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
