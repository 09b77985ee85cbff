//! CEL's `format` and `strings.quote`.

use std::fmt::Write;

use super::numbers::{abs, half_even, with_places};
use super::{Function, LIST, STRING};
use crate::expr::Val;
use crate::expr::eval::{Env, Outcome, STORAGE_COST, error};
use crate::json::rational::Rational;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("format", &[STRING, LIST], STRING, format).checking(|place, _, literal| match (place, literal) {
        (0, Some(template)) => clauses(template).map(|_| ()),
        _ => Ok(()),
    }),
    Function::new("strings.quote", &[STRING], STRING, quote),
];

/// Text, and then the place of a value.
struct Clause<'t> {
    before: &'t str,
    precision: u32,
    verb: char,
}

/// The clauses of a template, and the text after the last.
fn clauses(mut rest: &str) -> Result<(Vec<Clause<'_>>, &str), String> {
    let invalid = || "a `%` has to start one of %s, %d, %f, %.2f, %e, %b, %o, %x, %X and %%".to_owned();
    let mut clauses = Vec::new();
    while let Some((before, clause)) = rest.split_once('%') {
        let (precision, clause) = match clause.strip_prefix('.') {
            Some(digits) => {
                let (digits, clause) = digits.split_at(digits.bytes().take_while(u8::is_ascii_digit).count());
                (digits.parse().map_err(|_| invalid())?, clause)
            }
            None => (6, clause),
        };
        let verb = clause.chars().next().filter(|verb| "sdfeboxX%".contains(*verb)).ok_or_else(invalid)?;
        clauses.push(Clause { before, precision, verb });
        rest = &clause[1..];
    }
    Ok((clauses, rest))
}

fn format<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let template = env.text(&arguments[0])?;
    env.spend(2 * STORAGE_COST * template.matches('%').count())?;
    let (clauses, end) = clauses(template).or_else(error)?;
    let values = env.list(&arguments[1])?;
    let mut values = values.iter();
    let mut text = String::new();
    for clause in clauses {
        text.push_str(clause.before);
        if clause.verb == '%' {
            text.push('%');
            continue;
        }
        let Some(value) = values.next() else { return error("a text has more places to fill than there are values") };
        text.push_str(&fill(env, &clause, value)?);
    }
    Ok((text + end).into())
}

fn fill<'a>(env: &mut Env<'a>, clause: &Clause<'_>, value: &Val<'a>) -> Outcome<String> {
    match (clause.verb, value) {
        ('s', _) => unquoted(env, value),
        ('d', _) => env.number(value).map(Rational::to_string),
        ('f', _) => {
            let number = env.number(value)?;
            with_places(env, number, clause.precision, half_even, Rational::to_string)
        }
        ('e', _) => scientific(env, value, clause.precision),
        ('X', _) => fill(env, &Clause { verb: 'x', ..*clause }, value).map(|text| text.to_ascii_uppercase()),
        ('b', Val::Bool(value)) => Ok(u8::from(*value).to_string()),
        ('x', Val::Str(_) | Val::Text(_)) => {
            let text = env.text(value)?;
            env.spend(text.len())?;
            Ok(text.bytes().fold(String::new(), |mut hex, byte| {
                _ = write!(hex, "{byte:02x}");
                hex
            }))
        }
        (verb, _) => {
            let integer = env.integer(value)?;
            let sign = if integer < 0 { "-" } else { "" };
            let magnitude = integer.unsigned_abs();
            Ok(match verb {
                'b' => format!("{sign}{magnitude:b}"),
                'o' => format!("{sign}{magnitude:o}"),
                _ => format!("{sign}{magnitude:x}"),
            })
        }
    }
}

fn scientific<'a>(env: &mut Env<'a>, value: &Val<'a>, places: u32) -> Outcome<String> {
    let mut mantissa = env.number(value)?.clone();
    let mut exponent = 0_i32;
    loop {
        env.spend(20 + mantissa.cost())?;
        let is_small = !mantissa.is_zero() && abs(&mantissa) < 1.into();
        let is_large = half_even(&abs(&mantissa), places.into()).is_some_and(|rounded| rounded >= 10.into());
        let (factor, step) = match (is_small, is_large) {
            (_, true) => (Rational::Small(1, 10), 1),
            (true, _) => (10.into(), -1),
            _ => break,
        };
        let Some(next) = mantissa.multiply(&factor) else { return env.mismatch(&Val::TooPrecise, "a number") };
        mantissa = next;
        exponent += step;
        // 9.99 may round up to 10, and is then written as 1.0 of the next power.
        if is_large && abs(&mantissa) < 1.into() {
            break;
        }
    }
    Ok(format!("{}e{exponent:+03}", with_places(env, &mantissa, places, half_even, Rational::to_string)?))
}

/// What `%s` gives: no string has quotes, and an object's keys are sorted.
fn unquoted<'a>(env: &mut Env<'a>, value: &Val<'a>) -> Outcome<String> {
    env.spend(STORAGE_COST)?;
    let text = if env.is_list(value) {
        let items = env.list(value)?.iter().map(|item| unquoted(env, item)).collect::<Outcome<Vec<_>>>()?;
        format!("[{}]", items.join(", "))
    } else if env.is_map(value) {
        let mut members = Vec::new();
        for (key, member) in env.elements(value)?.iter().zip(env.values(value)?.iter()) {
            members.push((env.display(key)?, unquoted(env, member)?));
        }
        members.sort_unstable();
        format!("{{{}}}", members.iter().map(|(key, member)| format!("{key}: {member}")).collect::<Vec<_>>().join(", "))
    } else if let Val::Duration(duration) = value {
        let fraction = Rational::Small(duration.subsec_nanos().into(), 1_000_000_000);
        format!("{}s", fraction.add(&duration.as_secs().into()).unwrap_or(fraction))
    } else {
        env.display(value)?
    };
    env.spend(text.len() / 8).map(|()| text)
}

fn quote<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let text = env.text(&arguments[0])?;
    env.spend(text.len() / 4)?;
    let mut quoted = String::from('"');
    for character in text.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(character) {
            Some(place) => quoted.extend(['\\', char::from(b"abfnrtv\\\""[place])]),
            None => quoted.push(character),
        }
    }
    Ok((quoted + "\"").into())
}
