//! From a call as it is written to a function or a macro. `f(a, b)` and `a.f(b)` are the same call.

use super::functions::{Function, cycles};
use super::{Expr, Flaw, Loop, Macro, Op};
use crate::error::Problem;

/// Each macro, and how it is written.
const MACROS: [(&str, &str); 17] = [
    ("has", "has(self.field)"),
    ("all", "list.all(item, expression)"),
    ("exists", "list.exists(item, expression)"),
    ("exists_one", "list.exists_one(item, expression)"),
    ("existsOne", "list.existsOne(item, expression)"),
    ("map", "list.map(item, expression)"),
    ("filter", "list.filter(item, expression)"),
    ("transformList", "list.transformList(index, item, expression)"),
    ("transformMap", "object.transformMap(name, value, expression)"),
    ("transformMapEntry", "list.transformMapEntry(index, item, {key: value})"),
    ("sortBy", "list.sortBy(item, expression)"),
    ("groupBy", "list.groupBy(item, expression)"),
    ("hasCycle", "list.hasCycle(item, item.id, item.next)"),
    ("findCycle", "list.findCycle(item, item.id, item.next)"),
    ("optMap", "self.?field.optMap(value, expression)"),
    ("optFlatMap", "self.?field.optFlatMap(value, expression)"),
    ("cel.bind", "cel.bind(name, value, expression)"),
];

/// The names of every function and macro.
pub(super) fn names() -> impl Iterator<Item = &'static str> + Clone {
    Function::all().map(|function| function.name).chain(MACROS.map(|(name, _)| name))
}

pub(super) fn call(name: &str, arguments: Vec<Expr>, at: usize) -> Result<Expr, Flaw> {
    if let Some(function) = Function::all().find(|function| function.name == name) {
        function.check_count(arguments.len()).map_err(|problem| (at, problem))?;
        return Ok(Expr::new(Op::Call(function, arguments), at));
    }
    let Some((_, usage)) = MACROS.iter().find(|(known, _)| *known == name) else {
        let problem = Problem::unknown("function", name, names());
        let is_size = matches!(name, "len" | "length" | "count");
        return Err((at, if is_size { problem.did_you_mean("size") } else { problem }));
    };
    let misused = || Problem::new(format!("`{name}` is not used this way")).suggest(format!("write `{usage}`"));
    expand(name, arguments, at).ok_or_else(|| (at, misused()))
}

fn expand(name: &str, mut arguments: Vec<Expr>, at: usize) -> Option<Expr> {
    let count = arguments.len();
    if name == "cel.bind" && count == 3 {
        arguments.swap(0, 1);
    }
    let mut arguments = arguments.into_iter();
    let over = arguments.next()?;
    if name == "has" {
        let (Op::Field { of, name, .. }, 1) = (over.op, count) else { return None };
        return Some(Expr::new(Op::Has(of, name), over.at));
    }
    let (kind, has_second, has_test) = match (name, count) {
        ("all", 3 | 4) => (Macro::All, count == 4, true),
        ("exists", 3 | 4) => (Macro::Exists, count == 4, true),
        ("exists_one" | "existsOne", 3 | 4) => (Macro::ExistsOne, count == 4, true),
        ("filter", 3) => (Macro::Collect, false, true),
        ("map", 3 | 4) => (Macro::Collect, false, count == 4),
        ("transformList", 4 | 5) => (Macro::Collect, true, count == 5),
        ("transformMap", 4 | 5) => (Macro::MapValues, true, count == 5),
        ("transformMapEntry", 4 | 5) => (Macro::MapEntries, true, count == 5),
        ("sortBy", 3) => (Macro::SortBy, false, false),
        ("groupBy", 3) => (Macro::GroupBy, false, false),
        ("hasCycle" | "findCycle", 4) => (Macro::Collect, false, false),
        ("optMap" | "optFlatMap", 3) => (Macro::IfPresent, false, false),
        ("cel.bind", 3) => (Macro::Bind, false, false),
        _ => return None,
    };
    let mut next_name = || if let Op::Name(name) = arguments.next()?.op { Some(name) } else { None };
    let variable = next_name()?;
    let second = if has_second { Some(next_name().filter(|second| *second != variable)?) } else { None };
    let test = if has_test { arguments.next() } else { None };
    let each = |transform| Expr::new(Op::Loop(Box::new(Loop { kind, variable, second, over, test, transform })), at);
    let of_links = match name {
        "hasCycle" => &cycles::HAS_CYCLE,
        "findCycle" => &cycles::FIND_CYCLE,
        _ => return Some(each(arguments.next())),
    };
    let links = each(Some(Expr::new(Op::List(arguments.collect()), at)));
    Some(Expr::new(Op::Call(of_links, vec![links]), at))
}
