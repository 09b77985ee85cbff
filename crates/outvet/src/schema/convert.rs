//! The conversions of the `safe` preset. Each is drawn from a fault, so a value that is valid as written never changes.

use foldhash::HashMap;

use super::fault::{Certainty, Fault, FaultKind};
use super::{Exhausted, Schema, Validated, validate};
use crate::json::Types;
use crate::json::parse::parse_within;
use crate::json::path::Paths;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::json::{Number, Value};
use crate::limits::Limits;
use crate::repair::{RepairKind, Repairs};
use crate::report::Repair;
use crate::text::letter_case::differs_only_in_style;

/// JSON inside a string may hold more that needs converting, this many times over.
pub(crate) const CONVERSION_ROUNDS: usize = 6;

/// Validates `tape`, converting what the faults allow until none does. The faults returned are those of the final tape.
#[inline]
pub(crate) fn conform<'s>(
    schema: &'s Schema,
    tape: &mut Tape<'_>,
    repairs: Repairs,
    limits: &Limits,
    made: &mut Vec<Repair>,
) -> Result<Validated<'s>, Exhausted> {
    let mut validated = validate(schema, 0, tape, repairs, limits)?;
    for _ in 0..CONVERSION_ROUNDS {
        if validated.faults.is_empty() {
            break;
        }
        let (values, kinds) = plan(&validated.faults, tape, repairs, limits.depth);
        if kinds.is_empty() {
            break;
        }
        let paths = Paths::new(tape);
        made.extend(kinds.into_iter().map(|(node, kind)| {
            let scalar = values.get(&node).filter(|_| kind != RepairKind::Stringified);
            let conversion = scalar.map(|value| format!("{} → {value}", tape.excerpt(node)));
            Repair { conversion, ..Repair::new(kind.name(), paths.of(node)) }
        }));
        let mut converted = Tape::new(tape.source);
        converted.copy(tape, 0, &values);
        *tape = converted;
        if tape.depth() > limits.depth {
            return Err(Exhausted(0));
        }
        validated = validate(schema, 0, tape, repairs, limits)?;
    }
    Ok(validated)
}

/// What the string at `node` plainly stands for, where one of `types` or `members` is wanted.
pub(super) fn conversion<'m>(
    tape: &Tape<'_>,
    node: NodeId,
    types: Types,
    members: impl Iterator<Item = &'m Value> + Clone,
    repairs: Repairs,
    max_depth: usize,
) -> Option<(RepairKind, Value)> {
    if tape.kind(node) != Kind::String || repairs == Repairs::OFF {
        return None;
    }
    let text = tape.text(node);
    let types = types | Types::of_values(members.clone());
    let lowercase = text.to_lowercase();
    let mut fitting = members.filter(|member| member.as_str().is_some_and(|member| member.to_lowercase() == lowercase));
    let by_case = fitting.next();
    if by_case.is_some() && fitting.any(|other| Some(other) != by_case) {
        return None;
    }
    if by_case.and_then(Value::as_str).is_some_and(|member| !differs_only_in_style(text, member)) {
        return None;
    }
    let parsed = parse_within(text, max_depth).ok().filter(|inner| types.admits(inner.kind(0)));
    let by_parsing = parsed.and_then(|inner| match inner.kind(0) {
        Kind::Array | Kind::Object => Some((RepairKind::Stringified, inner.to_value(0))),
        _ if inner.node(0).span().len() < text.len() => None,
        Kind::True | Kind::False => Some((RepairKind::BooleanString, inner.to_value(0))),
        Kind::Number if may_be_thousands(text) => None,
        Kind::Number => {
            let number = Number::from_checked(text);
            let whole = (!types.overlaps(Types::FRACTION) && number.decimal().exponent < 40)
                .then(|| number.decimal().integer_text());
            Some((RepairKind::NumberString, Value::Number(whole.flatten().map_or(number, Number::from_checked))))
        }
        Kind::Null | Kind::String => None,
    });
    let converted = match (by_case, by_parsing) {
        (Some(member), None) => (RepairKind::EnumCase, member.clone()),
        (None, Some(parsed)) => parsed,
        _ => return None,
    };
    repairs.allows(converted.0).then_some(converted)
}

/// Whether the point may separate thousands. In much of the world, `25.000` is twenty-five thousand.
fn may_be_thousands(number: &str) -> bool {
    let Some((whole, fraction)) = number.trim_start_matches('-').split_once('.') else { return false };
    whole != "0" && whole.len() <= 3 && fraction.len() == 3 && fraction.bytes().all(|byte| byte.is_ascii_digit())
}

/// The conversion that answers a fault.
pub(super) fn conversion_for(
    fault: &Fault<'_>,
    tape: &Tape<'_>,
    repairs: Repairs,
    max_depth: usize,
) -> Option<(RepairKind, Value)> {
    let (types, members) = match fault.kind {
        _ if fault.certainty == Certainty::Guess => return None,
        FaultKind::Type(types) => (types, &[][..]),
        FaultKind::Member(members) => (Types::NONE, members),
        _ => return None,
    };
    conversion(tape, fault.node, types, members.iter(), repairs, max_depth)
}

/// The new values for one round of conversions, and the repair that each is.
fn plan(
    faults: &[Fault<'_>],
    tape: &Tape<'_>,
    repairs: Repairs,
    max_depth: usize,
) -> (HashMap<NodeId, Value>, Vec<(NodeId, RepairKind)>) {
    let mut values = HashMap::default();
    let mut made = Vec::new();
    for certainty in [Certainty::Certain, Certainty::Conditional] {
        for fault in faults.iter().filter(|fault| fault.certainty == certainty) {
            if !values.contains_key(&fault.node)
                && let Some((kind, value)) = conversion_for(fault, tape, repairs, max_depth)
            {
                values.insert(fault.node, value);
                made.push((fault.node, kind));
            }
        }
        if !made.is_empty() {
            break;
        }
    }
    (values, made)
}
