//! The built-in functions.

use std::rc::Rc;

use foldhash::HashSet;

use super::eval::{Env, Outcome, STORAGE_COST, error, exact};
use super::{Shape, Val, time};
use crate::date::parse_date;
use crate::error::Problem;
use crate::json::Types;
use crate::json::rational::Rational;
use crate::schema::Pattern;

const ANY: Types = Types::ALL;
const BOOLEAN: Types = Types::BOOLEAN;
const NUMBER: Types = Types::NUMBER;
const STRING: Types = Types::STRING;
const LIST: Types = Types::ARRAY;
const OBJECT: Types = Types::OBJECT;

struct Signature {
    name: &'static str,
    function: Function,
    /// How many arguments are required.
    least: usize,
    arguments: &'static [Types],
    result: Types,
}

macro_rules! functions {
    ($($function:ident $name:literal $least:literal [$($argument:expr),*] $result:expr;)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Function { $($function),* }

        const SIGNATURES: &[Signature] = &[$(
            Signature { name: $name, function: Function::$function, least: $least, arguments: &[$($argument),*], result: $result }
        ),*];
    };
}

functions! {
    Size "size" 1 [ANY] NUMBER;
    Sum "sum" 1 [LIST] NUMBER;
    Min "min" 1 [ANY, ANY, ANY, ANY, ANY, ANY, ANY, ANY] ANY;
    Max "max" 1 [ANY, ANY, ANY, ANY, ANY, ANY, ANY, ANY] ANY;
    Abs "abs" 1 [NUMBER] NUMBER;
    Ceil "ceil" 1 [NUMBER] NUMBER;
    Floor "floor" 1 [NUMBER] NUMBER;
    Round "round" 1 [NUMBER, NUMBER] NUMBER;
    Grouped "grouped" 1 [NUMBER] STRING;
    Keys "keys" 1 [OBJECT] LIST;
    Values "values" 1 [OBJECT] LIST;
    Unique "unique" 1 [LIST] LIST;
    IsSorted "isSorted" 1 [LIST] BOOLEAN;
    IsDate "isDate" 1 [ANY] BOOLEAN;
    DaysBetween "daysBetween" 2 [STRING, STRING] NUMBER;
    Contains "contains" 2 [STRING, STRING] BOOLEAN;
    StartsWith "startsWith" 2 [STRING, STRING] BOOLEAN;
    EndsWith "endsWith" 2 [STRING, STRING] BOOLEAN;
    Matches "matches" 2 [STRING, STRING] BOOLEAN;
    LowerAscii "lowerAscii" 1 [STRING] STRING;
    UpperAscii "upperAscii" 1 [STRING] STRING;
    Trim "trim" 1 [STRING] STRING;
    Split "split" 2 [STRING, STRING] LIST;
    Join "join" 1 [LIST, STRING] STRING;
    Replace "replace" 3 [STRING, STRING, STRING] STRING;
    Substring "substring" 2 [STRING, NUMBER, NUMBER] STRING;
    IndexOf "indexOf" 2 [ANY, ANY] NUMBER;
    Int "int" 1 [ANY] NUMBER;
    Uint "uint" 1 [ANY] NUMBER;
    Double "double" 1 [ANY] NUMBER;
    String "string" 1 [ANY] STRING;
    Bool "bool" 1 [ANY] BOOLEAN;
    Dyn "dyn" 1 [ANY] ANY;
    OrValue "orValue" 2 [ANY, ANY] ANY;
    HasValue "hasValue" 1 [ANY] BOOLEAN;
    Timestamp "timestamp" 1 [ANY] ANY;
    Duration "duration" 1 [STRING] ANY;
    GetFullYear "getFullYear" 1 [ANY] NUMBER;
    GetMonth "getMonth" 1 [ANY] NUMBER;
    GetDate "getDate" 1 [ANY] NUMBER;
    GetDayOfMonth "getDayOfMonth" 1 [ANY] NUMBER;
    GetDayOfWeek "getDayOfWeek" 1 [ANY] NUMBER;
    GetDayOfYear "getDayOfYear" 1 [ANY] NUMBER;
    GetHours "getHours" 1 [ANY] NUMBER;
    GetMinutes "getMinutes" 1 [ANY] NUMBER;
    GetSeconds "getSeconds" 1 [ANY] NUMBER;
}

impl Function {
    fn signature(self) -> &'static Signature {
        &SIGNATURES[self as usize]
    }

    pub(super) fn names<'n>() -> impl Iterator<Item = &'n str> {
        SIGNATURES.iter().map(|signature| signature.name)
    }

    pub(super) fn from_name(name: &str) -> Option<Self> {
        SIGNATURES.iter().find(|signature| signature.name == name).map(|signature| signature.function)
    }

    pub(super) fn check_count(self, count: usize) -> Result<(), Problem> {
        let Signature { name, least, arguments, .. } = self.signature();
        let wanted =
            if *least == arguments.len() { least.to_string() } else { format!("{least} to {}", arguments.len()) };
        let problem = || Problem::new(format!("`{name}` is given {count} arguments, and it takes {wanted}"));
        (*least..=arguments.len()).contains(&count).then_some(()).ok_or_else(problem)
    }

    pub(super) fn wants(self, argument: usize) -> Types {
        if self == Self::Size { STRING | LIST | OBJECT } else { self.signature().arguments[argument] }
    }

    pub(super) fn shape<'s>(self, arguments: &[Shape<'s>]) -> Shape<'s> {
        match self {
            Self::Values => Shape::List(Rc::new(arguments[0].child())),
            Self::Keys | Self::Split => Shape::List(Rc::new(Shape::Of(STRING))),
            Self::Unique => arguments[0].clone(),
            _ => Shape::Of(self.signature().result),
        }
    }

    pub(super) fn call<'a>(self, env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
        let (first, second) = (&arguments[0], arguments.get(1).unwrap_or(&Val::Absent));
        Ok(match self {
            Self::Size => size(env, first)?,
            Self::Sum => list(env, first)?.iter().try_fold(0.into(), |sum, item| env.arithmetic('+', &sum, item))?,
            Self::Min | Self::Max => {
                let items = if arguments.len() == 1 { list(env, first)? } else { arguments.into() };
                let Some(mut best) = items.first() else { return error("an empty list has no least or greatest item") };
                for item in items.iter() {
                    let order = env.order(item, best)?;
                    best = if order.is_ne() && order.is_lt() == (self == Self::Min) { item } else { best };
                }
                best.clone()
            }
            Self::Abs => env
                .number(first)
                .map(|number| Val::Number(if number.is_negative() { number.negate() } else { number.clone() }))?,
            Self::Ceil => Val::Number(env.number(first)?.ceil()),
            Self::Floor => Val::Number(env.number(first)?.floor()),
            Self::Round => exact(env.number(first)?.round(if arguments.len() == 1 { 0 } else { whole(env, second)? }))?,
            Self::Grouped => env.number(first)?.grouped().into(),
            Self::Keys if env.is_map(first) => Val::List(env.elements(first)?),
            Self::Keys => return env.mismatch(first, "an object"),
            Self::Values => Val::List(env.values(first)?),
            Self::Unique => {
                let (mut seen, mut kept) = (HashSet::default(), Vec::new());
                for item in list(env, first)?.iter() {
                    kept.extend(seen.insert(env.render(item, true)?).then(|| item.clone()));
                }
                Val::List(kept.into())
            }
            Self::IsSorted => Val::Bool(
                list(env, first)?
                    .windows(2)
                    .try_fold(true, |sorted, pair| Ok(sorted && env.order(&pair[0], &pair[1])?.is_le()))?,
            ),
            Self::IsDate => Val::Bool(first.as_str().and_then(parse_date).is_some()),
            Self::DaysBetween => {
                (time::date(env, second)?.duration_since(time::date(env, first)?).as_hours() / 24).into()
            }
            Self::Join => {
                let items = list(env, first)?.iter().map(|item| env.display(item)).collect::<Outcome<Vec<_>>>()?;
                let separator = if arguments.len() == 1 { "" } else { env.text(second)? };
                env.spend(items.len() * separator.len() / 8).map(|()| items.join(separator).into())?
            }
            Self::IndexOf if env.is_list(first) => env.position(first, second)?.map_or(-1, |index| index as i64).into(),
            Self::Int | Self::Uint | Self::Double => number(env, first, self)?,
            Self::String => env.display(first)?.into(),
            Self::Bool => match (first, first.as_str().and_then(|text| text.to_lowercase().parse().ok())) {
                (&Val::Bool(value), _) | (_, Some(value)) => Val::Bool(value),
                _ => return env.mismatch(first, "true or false"),
            },
            Self::Dyn => first.clone(),
            Self::OrValue => (if matches!(first, Val::Absent) { second } else { first }).clone(),
            Self::HasValue => Val::Bool(!matches!(first, Val::Absent)),
            Self::Contains
            | Self::StartsWith
            | Self::EndsWith
            | Self::Matches
            | Self::LowerAscii
            | Self::UpperAscii
            | Self::Trim
            | Self::Split
            | Self::Replace
            | Self::Substring
            | Self::IndexOf => self.call_on_text(env, arguments)?,
            _ => time::call(self, env, first)?,
        })
    }

    fn call_on_text<'a>(self, env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
        let text = env.text(&arguments[0])?;
        if self == Self::Substring {
            let length = text.chars().count() as i64;
            let (from, to) = (whole(env, &arguments[1])?, arguments.get(2).map_or(Ok(length), |to| whole(env, to))?);
            if !(0 <= from && from <= to && to <= length) {
                return error(format!("{from} to {to} is not within a string of length {length}"));
            }
            return Ok(text.chars().take(to as usize).skip(from as usize).collect::<String>().into());
        }
        let other = arguments.get(1).map_or(Ok(""), |other| env.text(other))?;
        Ok(match self {
            Self::Contains => Val::Bool(text.contains(other)),
            Self::StartsWith => Val::Bool(text.starts_with(other)),
            Self::EndsWith => Val::Bool(text.ends_with(other)),
            Self::Matches => {
                // A pattern that is not a constant has to be compiled for this call.
                env.spend(20_000 + 1000 * other.len())?;
                let matches = Pattern::new(other).or_else(error)?.matches(text, &mut env.fuel);
                env.spend(0).map(|()| Val::Bool(matches))?
            }
            Self::LowerAscii => text.to_ascii_lowercase().into(),
            Self::UpperAscii => text.to_ascii_uppercase().into(),
            Self::Trim => text.trim().to_owned().into(),
            Self::Split => {
                env.spend(2 * STORAGE_COST * text.matches(other).count())?;
                Val::List(
                    text.split(other)
                        .filter(|part| !other.is_empty() || !part.is_empty())
                        .map(|part| Val::Text(part.into()))
                        .collect(),
                )
            }
            Self::Replace => {
                let replacement = env.text(&arguments[2])?;
                env.spend(text.matches(other).count() * (1 + replacement.len() / 8))
                    .map(|()| text.replace(other, replacement).into())?
            }
            _ => text.find(other).map_or(-1, |offset| text[..offset].chars().count() as i64).into(),
        })
    }
}

fn list<'a>(env: &mut Env<'a>, value: &Val<'a>) -> Outcome<std::sync::Arc<[Val<'a>]>> {
    if env.is_list(value) { env.elements(value) } else { env.mismatch(value, "a list") }
}

fn whole(env: &mut Env<'_>, value: &Val<'_>) -> Outcome<i64> {
    env.number(value)?.as_i64().map_or_else(|| env.mismatch(value, "a whole number"), Ok)
}

fn size<'a>(env: &mut Env<'a>, value: &Val<'a>) -> Outcome<Val<'a>> {
    let size = match value {
        Val::List(items) => items.len(),
        Val::Map(members) => members.len(),
        Val::Table(table) => table.entries.len(),
        Val::Node(node) => env.whole(*node).map(|()| env.tape.len(*node))?,
        _ => env.text(value)?.chars().count(),
    };
    Ok((size as i64).into())
}

fn number<'a>(env: &mut Env<'a>, value: &Val<'a>, function: Function) -> Outcome<Val<'a>> {
    let number = match value {
        Val::Time(time) => Some(super::time::unix_seconds(*time).into()),
        Val::Str(_) | Val::Text(_) => {
            // People pad with zeros, as in the month of a date.
            let text = env.text(value)?;
            let number = text.parse::<i64>().map(Rational::from).ok();
            number.or_else(|| {
                Rational::from_text(text).filter(|number| function == Function::Double || *number == number.floor())
            })
        }
        _ => Some(env.number(value)?.clone()),
    };
    match number {
        Some(number) if function == Function::Double => Ok(Val::Number(number)),
        Some(number) if function == Function::Int || !number.is_negative() => Ok(Val::Number(number.truncate())),
        _ => env.mismatch(value, "a number of that kind"),
    }
}
