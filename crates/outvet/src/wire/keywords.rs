//! Decides for each keyword whether it is sent, and whether it is enforced, and keeps the record for `--explain`.

use std::cmp::Ordering;

use indexmap::IndexSet;

use super::form::Keywords;
use super::profile::{Capabilities, Construct, SchemaLimits};
use super::shape::Term;
use super::size::member_length;
use super::{Constraint, Enforcement};
use crate::json::Types;
use crate::json::Value;
use crate::schema::{Bound, Schema, Size};
use crate::text::shorten;

/// What a provider does with one value of a keyword that it knows.
#[derive(Clone, Copy, PartialEq)]
enum Support {
    Refused,
    /// The provider accepts the value, and then ignores it.
    WithoutEffect,
    Accepted,
}

impl Support {
    fn accepted_if(condition: bool) -> Self {
        if condition { Self::Accepted } else { Self::Refused }
    }
}

/// Sends the keywords that a provider takes, and turns the others into hints in a description.
pub(super) struct KeywordFilter<'s> {
    pub schema: &'s Schema,
    pub capabilities: &'s Capabilities,
    /// What is left of the provider's limits.
    pub remaining: SchemaLimits,
    /// The place that is being lowered.
    pub path: String,
    pub constraints: IndexSet<Constraint>,
}

impl KeywordFilter<'_> {
    pub fn record(&mut self, constraint: &str, status: Enforcement) {
        let constraint = shorten(constraint, 200).into_owned();
        self.constraints.insert(Constraint { path: self.path.clone(), constraint, status });
    }

    pub fn hint(&mut self, keywords: &mut Keywords, hint: String) {
        self.record(&hint, Enforcement::Hinted);
        if !keywords.hints.contains(&hint) {
            keywords.hints.push(hint);
        }
    }

    fn send_or_hint(&mut self, keywords: &mut Keywords, name: &str, value: Value, support: Support) {
        let lists = |names: &[String]| names.iter().any(|known| known == name);
        let is_format = name == "format" && self.capabilities.formats.iter().any(|known| value.as_str() == Some(known));
        let is_enforced = is_format || lists(&self.capabilities.enforced);
        let text = format!("{name}: {value}");
        let is_known = is_enforced || lists(&self.capabilities.ignored);
        if support == Support::Refused || !is_known || keywords.sent.get(name).is_some() {
            return self.hint(keywords, text);
        }
        let takes_effect = is_enforced && support == Support::Accepted;
        self.record(&text, if takes_effect { Enforcement::Enforced } else { Enforcement::Hinted });
        keywords.sent.insert(name, value);
    }

    /// The keywords that every branch starts with: its type, and hints for the keywords that no provider takes.
    pub fn typed(&mut self, name: &str, types: Types, terms: &[Term]) -> Keywords {
        let mut keywords = Keywords::default();
        keywords.sent.insert("type", name);
        let schema = self.schema;
        let is_container = types == Types::OBJECT || types == Types::ARRAY;
        if let [term] = terms {
            keywords.hints.extend(term.described_by.and_then(|id| schema[id].description.clone()));
            let hints = term.nodes(schema).flat_map(|node| &node.hints).filter(|(about, _)| about.overlaps(types));
            for (_, hint) in hints {
                self.hint(&mut keywords, hint.clone());
            }
        } else if is_container {
            self.record("anyOf, oneOf: which branch", Enforcement::Checked);
        }
        let members =
            terms.iter().map(|term| term.members(schema)).collect::<Option<Vec<_>>>().map(|lists| lists.concat());
        if is_container && let Some(members) = members {
            self.hint(&mut keywords, format!("enum: {}", of_types(&members, types)));
        }
        keywords
    }

    /// A branch for each simple type of each alternative. Listed values of one type share a branch.
    pub fn scalars(&mut self, terms: &[Term]) -> Vec<Keywords> {
        let mut branches: Vec<Keywords> = Vec::new();
        let listed: Vec<(&Term, Option<Vec<&Value>>)> =
            terms.iter().map(|term| (term, term.members(self.schema))).collect();
        for (name, types) in
            [("string", Types::STRING), ("number", Types::NUMBER), ("boolean", Types::BOOLEAN), ("null", Types::NULL)]
        {
            let name = |own: Types| if own & types == Types::INTEGER { "integer" } else { name };
            let mut members = Vec::new();
            let mut holders = Vec::new();
            for (term, own) in listed.iter().filter(|(term, _)| term.types.overlaps(types)) {
                if let Some(own) = own {
                    members.extend(own.iter().filter(|value| types.overlaps(Types::of_value(value))));
                    holders.push((*term).clone());
                    continue;
                }
                let mut keywords = self.typed(name(term.types), types, std::slice::from_ref(term));
                match types {
                    Types::STRING => self.string(&mut keywords, term),
                    Types::NUMBER => self.number(&mut keywords, term),
                    Types::NULL => keywords.hints.clear(),
                    _ => {}
                }
                if !branches.contains(&keywords) {
                    branches.push(keywords);
                }
            }
            let is_covered = |keywords: &Keywords| {
                keywords.sent.len() == 1 && keywords.sent.get("type") == Some(&name(types).into())
            };
            if !members.is_empty() && !branches.iter().any(is_covered) {
                let mut keywords = self.typed(name(Types::of_values(members.iter().copied())), types, &holders);
                self.members(&mut keywords, &members, types, &holders);
                branches.push(keywords);
            }
        }
        branches
    }

    fn members(&mut self, keywords: &mut Keywords, members: &[&Value], types: Types, holders: &[Term]) {
        let members = of_types(members, types);
        let values = members.as_array().unwrap_or_default();
        if types == Types::NULL || (types == Types::BOOLEAN && values.len() == 2) {
            return;
        }
        if holders.len() > 1 {
            for holder in holders {
                if let Some(meaning) = holder.described_by.and_then(|id| self.schema[id].description.as_ref()) {
                    let own = holder.members(self.schema).unwrap_or_default();
                    keywords.hints.push(format!("{}: {meaning}", of_types(&own, types)));
                }
            }
        }
        let capabilities = self.capabilities;
        let remaining = &mut self.remaining;
        let characters: usize = values.iter().map(member_length).sum();
        let is_refused = |value: &Value| {
            value.as_str().is_some_and(|text| text.contains(|c| capabilities.refused_in_enums.contains(c)))
        };
        let long_enum_limit = if values.len() > 250 { remaining.long_enum_characters } else { usize::MAX };
        let fits = values.len() <= remaining.enum_values.min(remaining.enum_size)
            && characters <= remaining.characters.min(long_enum_limit)
            && !(types == Types::BOOLEAN && capabilities.refuses_boolean_enums)
            && !values.iter().any(is_refused);
        let text = format!("enum: {members}");
        if fits {
            remaining.enum_values -= values.len();
            remaining.characters -= characters;
            self.record(&text, Enforcement::Enforced);
            keywords.sent.insert("enum", members);
        } else {
            self.hint(keywords, text);
        }
    }

    fn string(&mut self, keywords: &mut Keywords, term: &Term) {
        let schema = self.schema;
        let capabilities = self.capabilities;
        let all = || term.nodes(schema).filter_map(|node| node.string.as_ref());
        // Some grammars follow only one of a format, a pattern and a length.
        let has_room = |keywords: &Keywords| {
            !capabilities.one_string_keyword
                || ["format", "pattern"].iter().all(|name| keywords.sent.get(name).is_none())
        };
        for format in all().filter_map(|rules| rules.format) {
            let is_known = capabilities.formats.iter().any(|known| known == format.name());
            let is_accepted = format.is_named() && (is_known || !capabilities.one_string_keyword);
            self.send_or_hint(keywords, "format", format.name().into(), Support::accepted_if(is_accepted));
        }
        for pattern in all().filter_map(|rules| rules.pattern.as_ref()) {
            let is_refused =
                capabilities.refused_in_patterns.iter().any(|construct| uses(pattern.source(), *construct));
            let support = Support::accepted_if(!is_refused && has_room(keywords));
            self.send_or_hint(keywords, "pattern", pattern.source().into(), support);
        }
        for (name, length) in ends(["minLength", "maxLength"], strictest(all().map(|rules| rules.length))) {
            let support = Support::accepted_if(has_room(keywords) && length <= self.remaining.repetition);
            self.send_or_hint(keywords, name, length.into(), support);
        }
    }

    fn number(&mut self, keywords: &mut Keywords, term: &Term) {
        let schema = self.schema;
        let all = || term.nodes(schema).filter_map(|node| node.number.as_ref());
        let takes_effect = !self.capabilities.bounds_only_integers || !term.types.overlaps(Types::FRACTION);
        for (side, names) in
            [(Ordering::Greater, ["minimum", "exclusiveMinimum"]), (Ordering::Less, ["maximum", "exclusiveMaximum"])]
        {
            let bounds = all().flat_map(|rules| &rules.bounds).filter(|bound| bound.side == side);
            let tightest =
                bounds.reduce(|best, next| if next.allows(best.limit.number.as_str(), None) { best } else { next });
            if let Some(Bound { limit, exclusive, .. }) = tightest {
                let value = Value::Number(limit.number.clone());
                // Servers read bounds as machine numbers.
                let is_accepted = value.as_f64().is_some_and(|limit| limit.abs() < 9e15)
                    && (!self.capabilities.bounds_only_integers || !takes_effect || value.as_i64().is_some());
                let support = if is_accepted && !takes_effect {
                    Support::WithoutEffect
                } else {
                    Support::accepted_if(is_accepted)
                };
                self.send_or_hint(keywords, names[usize::from(*exclusive)], value, support);
            }
        }
        for step in all().filter_map(|rules| rules.multiple_of.as_ref()) {
            self.send_or_hint(keywords, "multipleOf", Value::Number(step.number.clone()), Support::Accepted);
        }
    }

    /// The keywords of an array that has room for `most` items.
    pub fn array(&mut self, terms: &[Term], most: usize) -> Keywords {
        let schema = self.schema;
        let mut keywords = self.typed("array", Types::ARRAY, terms);
        let size = array_size(schema, terms);
        for (name, count) in ends(["minItems", "maxItems"], Size { max: size.max.min(most), ..size }) {
            let limit = if name == "minItems" { self.remaining.min_items } else { self.remaining.max_items_sum };
            let is_accepted = count <= limit.min(self.remaining.repetition);
            self.send_or_hint(&mut keywords, name, count.into(), Support::accepted_if(is_accepted));
            match name {
                "minItems" if !is_accepted && limit > 0 => {
                    self.send_or_hint(&mut keywords, name, 1.into(), Support::Accepted);
                }
                "maxItems" if is_accepted => self.remaining.max_items_sum -= count,
                _ => {}
            }
        }
        if terms.iter().all(|term| term.nodes(schema).any(|node| node.array.as_ref().is_some_and(|rules| rules.unique)))
        {
            self.send_or_hint(&mut keywords, "uniqueItems", true.into(), Support::Accepted);
        }
        keywords
    }
}

pub(super) fn array_size(schema: &Schema, terms: &[Term]) -> Size {
    let each =
        terms.iter().map(|term| strictest(term.nodes(schema).filter_map(|node| Some(node.array.as_ref()?.size))));
    each.reduce(|a, b| Size { min: a.min.min(b.min), max: a.max.max(b.max) }).unwrap_or(Size::ANY)
}

fn strictest(sizes: impl Iterator<Item = Size>) -> Size {
    sizes.fold(Size::ANY, |a, b| Size { min: a.min.max(b.min), max: a.max.min(b.max) })
}

/// The keyword and the value of each end of `size` that limits anything.
fn ends([min, max]: [&'static str; 2], size: Size) -> impl Iterator<Item = (&'static str, usize)> {
    [(min, size.min, 0), (max, size.max, usize::MAX)]
        .into_iter()
        .filter(|(_, own, none)| own != none)
        .map(|(name, own, _)| (name, own))
}

fn of_types(members: &[&Value], types: Types) -> Value {
    let mut seen = foldhash::HashSet::default();
    let own = members.iter().filter(|value| types.overlaps(Types::of_value(value)) && seen.insert(value.to_string()));
    Value::Array(own.map(|value| (*value).clone()).collect())
}

/// Whether `pattern` uses `construct`. It errs towards yes, which only turns a pattern into a hint.
fn uses(pattern: &str, construct: Construct) -> bool {
    let escapes = |letters: &str| pattern.split('\\').skip(1).any(|rest| rest.starts_with(|c| letters.contains(c)));
    match construct {
        Construct::Lookaround => pattern.split("(?").skip(1).any(|rest| !rest.starts_with(':')),
        Construct::Backreference => escapes("123456789k"),
        Construct::WordBoundary => escapes("bB"),
        Construct::UnicodeClass => escapes("pP"),
        Construct::ShorthandClass => escapes("dDsSwW"),
        Construct::LargeRepeat => {
            pattern.split('{').skip(1).filter_map(|rest| rest.split_once('}')).any(|(counts, _)| {
                counts.split(',').any(|count| count.trim().parse::<u64>().is_ok_and(|count| count > 99))
            })
        }
        Construct::Unanchored => {
            let inside = pattern.strip_prefix('^').and_then(|rest| rest.strip_suffix('$'));
            inside.is_none_or(|inside| {
                inside.ends_with('\\') || inside.replace("[^", "").contains(['^', '$']) || has_bare_choice(inside)
            })
        }
    }
}

/// Whether a `|` stands outside all parentheses. In `^a|b$`, neither side is anchored at both ends.
fn has_bare_choice(pattern: &str) -> bool {
    let mut depth = 0;
    pattern.chars().any(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == '|' && depth <= 0
    })
}
