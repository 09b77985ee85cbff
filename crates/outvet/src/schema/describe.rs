//! Says in a few words what a schema allows: "a number from 0 to 1".

use std::cmp::Ordering;

use super::{Bound, Schema, SchemaId, SchemaNode};
use crate::json::Types;
use crate::json::Value;
use crate::messages::Language;
use crate::text::listed;

/// How many members or field names a message lists.
pub(super) const MOST_LISTED: usize = 30;

pub(super) fn describe_members<'v>(members: impl IntoIterator<Item = &'v Value>, language: Language) -> String {
    let members: indexmap::IndexSet<String> = members.into_iter().map(Value::to_string).collect();
    let text = listed(&members, MOST_LISTED);
    if members.len() == 1 { text } else { language.say("one_of_members", &[("members", &text)]) }
}

impl Schema {
    pub(super) fn describe(&self, id: SchemaId, language: Language) -> String {
        self.describe_within(id, language, 2)
    }

    fn describe_within(&self, id: SchemaId, language: Language, depth: usize) -> String {
        if let Some(members) = self.members(id) {
            return describe_members(&members.values, language);
        }
        let parts: Vec<&SchemaNode> = self.conjuncts(&[id]).into_iter().map(|part| &self[part]).collect();
        let mut unions = parts.iter().filter_map(|part| part.logic.as_ref()).flat_map(|logic| [&logic.any, &logic.one]);
        if depth > 0
            && let Some(branches) = unions.find(|branches| (1..=6).contains(&branches.len()))
        {
            let each = branches.iter().map(|&branch| self.describe_within(branch, language, depth - 1));
            return language.either(each.collect::<indexmap::IndexSet<_>>().into_iter());
        }
        let constrained = |part: &&SchemaNode| {
            let kinds = [
                (part.number.is_some(), Types::NUMBER),
                (part.string.is_some(), Types::STRING),
                (part.object.is_some(), Types::OBJECT),
                (part.array.is_some(), Types::ARRAY),
            ];
            kinds.into_iter().find(|(present, _)| *present).map(|(_, types)| types)
        };
        let types = match self[id].possible {
            Types::ALL => parts.iter().find_map(constrained).unwrap_or(Types::ALL),
            types => types,
        };
        if types == Types::ALL {
            return language.say("any_value", &[]);
        }
        language.either(types.names().map(|name| {
            let noun = language.say(&format!("type_{name}"), &[]);
            match name {
                "number" | "integer" => describe_number(noun, &parts, language),
                "string" => describe_string(noun, &parts, language),
                "object" => self.describe_object(noun, &parts, language, depth),
                _ => noun,
            }
        }))
    }

    fn describe_object(&self, noun: String, parts: &[&SchemaNode], language: Language, depth: usize) -> String {
        let mut fields = Vec::new();
        for rules in parts.iter().filter_map(|part| part.object.as_ref()) {
            for property in &rules.properties {
                match self.members(property.schema).filter(|members| members.values.len() == 1 && depth > 0) {
                    Some(only) => fields.push(format!("{} = {}", property.name, only.values[0])),
                    None => fields.extend(property.required.then(|| property.name.clone())),
                }
            }
            fields.extend(rules.also_required.iter().cloned());
        }
        if fields.is_empty() {
            noun
        } else {
            language.say("with_fields", &[("noun", &noun), ("fields", &listed(fields, 12))])
        }
    }
}

fn describe_number(noun: String, parts: &[&SchemaNode], language: Language) -> String {
    let rules = || parts.iter().filter_map(|part| part.number.as_ref());
    let tightest = |side: Ordering| {
        let bounds = rules().flat_map(|rules| &rules.bounds).filter(|bound| bound.side == side);
        bounds.reduce(|best, bound| if bound.allows(best.limit.number.as_str(), None) { best } else { bound })
    };
    let phrase =
        |bound: &Bound| language.say(&format!("bound_{}", bound.kind()), &[("limit", &bound.limit.number.as_str())]);
    let bounded = |bounds: String| language.say("bounded", &[("noun", &noun), ("bounds", &bounds)]);
    let ranged = match (tightest(Ordering::Greater), tightest(Ordering::Less)) {
        (Some(low), Some(high)) if !low.exclusive && !high.exclusive => language.say(
            "from_to",
            &[("noun", &noun), ("low", &low.limit.number.as_str()), ("high", &high.limit.number.as_str())],
        ),
        (Some(low), Some(high)) => bounded(language.say("both", &[("a", &phrase(low)), ("b", &phrase(high))])),
        (Some(only), None) | (None, Some(only)) => bounded(phrase(only)),
        (None, None) => noun.clone(),
    };
    match rules().find_map(|rules| rules.multiple_of.as_ref()) {
        Some(step) => language.say("in_steps", &[("noun", &ranged), ("step", &step.number.as_str())]),
        None => ranged,
    }
}

fn describe_string(noun: String, parts: &[&SchemaNode], language: Language) -> String {
    let rules = || parts.iter().filter_map(|part| part.string.as_ref());
    if let Some(format) = rules().find_map(|rules| rules.format) {
        return language.say("in_format", &[("format", &format.name()), ("example", &format.example())]);
    }
    match rules().find_map(|rules| rules.pattern.as_ref()) {
        Some(pattern) => match pattern.readable() {
            Some(source) => language.say("matching", &[("pattern", &source)]),
            None => language.say("in_required_form", &[]),
        },
        None => noun,
    }
}

impl Bound {
    /// The type of the error for a value that is beyond this bound.
    pub fn kind(&self) -> &'static str {
        match (self.side, self.exclusive) {
            (Ordering::Greater, true) => "greater_than",
            (Ordering::Greater, false) => "greater_than_equal",
            (_, true) => "less_than",
            (_, false) => "less_than_equal",
        }
    }
}
