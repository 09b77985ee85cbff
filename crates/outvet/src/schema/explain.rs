//! Puts schema faults into words: what was written, what is allowed, and each way out.

use super::describe::{MOST_LISTED, describe_members};
use super::fault::{Fault, FaultKind};
use super::{Pattern, Schema, SchemaId, Size};
use crate::json::Types;
use crate::json::path::{Paths, push_key};
use crate::json::rational::Rational;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::json::{Value, quoted};
use crate::messages::{Arguments, Language};
use crate::report::{Issue, Stage};
use crate::text::{listed, near_miss, shorten};

pub(crate) struct Explainer<'e> {
    pub schema: &'e Schema,
    pub tape: &'e Tape<'e>,
    pub paths: &'e Paths<'e>,
    pub language: Language,
}

/// An object's keys are searched for misspellings only this far.
const MOST_KEYS: usize = 100;

impl Explainer<'_> {
    pub fn explain(&self, fault: &Fault<'_>) -> Issue {
        let mut path = self.paths.of(fault.node);
        let mut span = self.tape.node(fault.node).span();
        match fault.kind {
            FaultKind::Missing(name) | FaultKind::MissingTag(name, _) | FaultKind::Dependent(name, _) => {
                push_key(&mut path, name);
            }
            FaultKind::ExtraProperty => span = self.tape.node(fault.node - 1).span(),
            _ => {}
        }
        let mut issue = self.wording(fault).at(path, span);
        if let Some(reason) = fault.condition.and_then(|condition| self.reason(condition)) {
            issue.message = self.language.say("because", &[("message", &issue.message), ("reason", &reason)]);
        }
        issue
    }

    fn issue(&self, kind: &'static str, key: &str, node: NodeId, arguments: Arguments<'_>) -> Issue {
        let found = self.tape.excerpt(node);
        self.language.issue(Stage::Schema, kind, key, &[arguments, &[("found", &found)]].concat())
    }

    fn advise(&self, issue: Issue, key: &str, arguments: Arguments<'_>) -> Issue {
        issue.suggest(self.language.say(key, arguments))
    }

    fn describe(&self, id: SchemaId) -> String {
        self.schema.describe(id, self.language)
    }

    fn wording(&self, fault: &Fault<'_>) -> Issue {
        let node = fault.node;
        let id = fault.schema;
        let rules = &self.schema[id];
        let plain = |kind, arguments: Arguments<'_>| self.issue(kind, kind, node, arguments);
        match &fault.kind {
            FaultKind::Type(Types::NONE) | FaultKind::Member([]) => plain("forbidden", &[]),
            FaultKind::Union(Types::NONE, members) if members.is_empty() => plain("forbidden", &[]),
            FaultKind::Type(types) => self.wrong_type(fault, *types, &self.describe(id)),
            FaultKind::Member(members) => {
                let is_const = rules.members.as_ref().is_some_and(|members| members.is_const);
                let kind = if is_const { "literal_error" } else { "enum" };
                match self.allowed_members(fault, members) {
                    allowed if allowed.is_empty() => self.issue(kind, "forbidden", node, &[]),
                    allowed => self.not_a_member(fault, kind, &allowed, Types::NONE),
                }
            }
            FaultKind::Union(types, members) if members.is_empty() => {
                self.wrong_type(fault, *types, &self.describe(id))
            }
            FaultKind::Union(types, members) => self.not_a_member(fault, "enum", members, *types),
            FaultKind::Tag(members) => self.not_a_member(fault, "union_tag_invalid", members, Types::NONE),
            FaultKind::Bound(bound) => {
                let issue =
                    plain(bound.kind(), &[("limit", &bound.limit.number.as_str()), ("expected", &self.describe(id))]);
                self.with_percentage(issue, fault, self.tape.text(node))
            }
            FaultKind::MultipleOf => self.not_a_multiple(fault),
            FaultKind::Length(length) => self.wrong_size(
                node,
                *length,
                rules.string.as_ref().map(|rules| rules.length),
                ["string_too_short", "string_too_long"],
                "",
            ),
            FaultKind::ItemCount => self.wrong_size(
                node,
                self.tape.len(node),
                rules.array.as_ref().map(|rules| rules.size),
                ["too_short", "too_long"],
                "list_",
            ),
            FaultKind::PropertyCount => self.wrong_size(
                node,
                self.tape.len(node),
                rules.object.as_ref().map(|rules| rules.size),
                ["too_short", "too_long"],
                "object_",
            ),
            FaultKind::Pattern => self.pattern_mismatch(fault),
            FaultKind::Format => {
                let format = rules.string.as_ref().and_then(|rules| rules.format);
                let (name, example) = format.map_or(("", ""), |format| (format.name(), format.example()));
                if format.is_some_and(|format| format.lacks_offset(self.tape.text(node))) {
                    // An example in UTC would invite the model to label a local time as UTC.
                    let example = example.replace('Z', "+09:00");
                    return self.issue("format", "no_offset", node, &[("format", &name), ("example", &example)]);
                }
                plain("format", &[("format", &name), ("example", &example)])
            }
            FaultKind::Duplicate(first) => plain("unique_items", &[("first", &self.paths.of(*first))]),
            FaultKind::Contains(count) => {
                let (schema, size) = rules.array.as_ref().and_then(|rules| rules.contains).unwrap_or((id, Size::ANY));
                let (key, limit) =
                    if *count < size.min { ("contains_too_few", size.min) } else { ("contains_too_many", size.max) };
                let expected = self.describe(schema);
                self.issue(
                    "contains",
                    key,
                    node,
                    &[("count", count), ("limit", &limit), ("gap", &count.abs_diff(limit)), ("expected", &expected)],
                )
            }
            FaultKind::ExtraItem => self.issue("too_long", "extra_item", node, &[]),
            FaultKind::Missing(name) | FaultKind::MissingTag(name, _) => self.missing(fault, name, None),
            FaultKind::Dependent(name, cause) => self.missing(fault, name, Some(cause)),
            FaultKind::ExtraProperty => self.extra_property(node, id),
            FaultKind::PropertyName => self.property_name(node, id),
            FaultKind::Not => plain("not", &[("expected", &self.describe(id))]),
            FaultKind::ManyBranches(count) => plain("one_of", &[("count", count), ("expected", &self.describe(id))]),
        }
    }

    fn pattern_mismatch(&self, fault: &Fault<'_>) -> Issue {
        let rules = &self.schema[fault.schema];
        let issue = |key, arguments: Arguments<'_>| self.issue("string_pattern_mismatch", key, fault.node, arguments);
        let pattern = rules.string.as_ref().and_then(|rules| rules.pattern.as_ref());
        if let Some(pattern) = pattern.and_then(Pattern::readable) {
            return issue("string_pattern_mismatch", &[("pattern", &pattern)]);
        }
        let format = rules.string.as_ref().and_then(|rules| rules.format);
        let description = rules.description.as_deref().map(|text| shorten(text, 300).into_owned());
        match description.or_else(|| format.map(|_| self.describe(fault.schema))) {
            Some(description) => issue("described_pattern", &[("description", &description)]),
            None => issue("long_pattern", &[]),
        }
    }

    fn null(&self, fault: &Fault<'_>, kind: &'static str, expected: &str) -> Issue {
        let issue = self.issue(kind, "null", fault.node, &[("expected", &expected)]);
        if fault.optional { self.advise(issue, "leave_out", &[]) } else { issue }
    }

    fn wrong_type(&self, fault: &Fault<'_>, types: Types, expected: &str) -> Issue {
        let node = fault.node;
        let arguments: Arguments<'_> = &[("expected", &expected), ("types", &types.describe(self.language))];
        let issue = |key| self.issue(types.error_kind(), key, node, arguments);
        match self.tape.kind(node) {
            Kind::Null => self.null(fault, types.error_kind(), expected),
            Kind::Number if types.overlaps(Types::INTEGER) => {
                self.issue("int_from_float", "int_from_float", node, arguments)
            }
            Kind::String if types.overlaps(Types::NUMBER) => {
                let percentage = self.tape.text(node).strip_suffix(['%', '％']).unwrap_or_default().trim();
                self.with_percentage(issue("quoted_number"), fault, percentage)
            }
            Kind::String if types.overlaps(Types::BOOLEAN) => issue("quoted_boolean"),
            Kind::String
                if types.overlaps(Types::ARRAY | Types::OBJECT) && self.tape.text(node).starts_with(['[', '{']) =>
            {
                issue("quoted_json")
            }
            _ if types.overlaps(Types::ARRAY) => self.advise(issue("wrong_type"), "wrap_in_list", &[]),
            _ => issue("wrong_type"),
        }
    }

    /// Where the range ends at 1 and `written` could be a percentage, does the division for the model.
    fn with_percentage(&self, issue: Issue, fault: &Fault<'_>, written: &str) -> Issue {
        let mut bounds = self.schema[fault.schema].number.iter().flat_map(|rules| &rules.bounds);
        if !bounds.any(|bound| bound.side.is_lt() && Rational::from_json(bound.limit.number.as_str()) == Some(1.into()))
        {
            return issue;
        }
        let share = Rational::from_text(written).and_then(|percentage| percentage.divide(&100.into()));
        let share = share.filter(|share| !share.is_negative()).map(|share| share.to_string());
        match share.filter(|share| self.allows_number(fault, share)) {
            Some(share) => self.advise(issue, "percentage", &[("written", &written), ("share", &share)]),
            None => issue,
        }
    }

    fn not_a_member(&self, fault: &Fault<'_>, kind: &'static str, members: &[&Value], types: Types) -> Issue {
        let listed = describe_members(members.iter().copied(), self.language);
        let expected = self
            .language
            .either([listed].into_iter().chain((types != Types::NONE).then(|| types.describe(self.language))));
        if self.tape.kind(fault.node) == Kind::Null {
            return self.null(fault, kind, &expected);
        }
        let issue = self.issue(kind, "enum", fault.node, &[("expected", &expected)]);
        let written = (self.tape.kind(fault.node) == Kind::String).then(|| self.tape.text(fault.node));
        match written
            .and_then(|written| near_miss(written, members.iter().take(2000).filter_map(|member| member.as_str())))
        {
            Some(meant) if members.len() > 1 => self.advise(issue, "if_you_meant", &[("meant", &quoted(meant))]),
            _ => issue,
        }
    }

    fn not_a_multiple(&self, fault: &Fault<'_>) -> Issue {
        let node = fault.node;
        let id = fault.schema;
        let rules = self.schema[id].number.as_deref();
        let step = rules.and_then(|rules| rules.multiple_of.as_ref()).map_or("1", |step| step.number.as_str());
        let neighbours = || {
            let step = Rational::from_text(step)?;
            let below = Rational::from_text(self.tape.text(node))?.divide(&step)?.floor().multiply(&step)?;
            Some([below.to_string(), below.add(&step)?.to_string()])
        };
        let is_allowed = |number: &String| self.allows_number(fault, number);
        let nearest = self.language.either(neighbours().into_iter().flatten().filter(is_allowed));
        let expected = if nearest.is_empty() { self.describe(id) } else { nearest };
        self.issue("multiple_of", "multiple_of", node, &[("step", &step), ("expected", &expected)])
    }

    fn wrong_size(
        &self,
        node: NodeId,
        count: usize,
        size: Option<Size>,
        kinds: [&'static str; 2],
        prefix: &str,
    ) -> Issue {
        let size = size.unwrap_or(Size::ANY);
        let (kind, limit) = if count < size.min { (kinds[0], size.min) } else { (kinds[1], size.max) };
        self.issue(
            kind,
            &format!("{prefix}{kind}"),
            node,
            &[("count", &count), ("limit", &limit), ("gap", &count.abs_diff(limit))],
        )
    }

    fn missing(&self, fault: &Fault<'_>, name: &str, cause: Option<&str>) -> Issue {
        // A schema that only requires a field, as under `then`, leaves it to another to describe it.
        let mut schemas = self.property_schemas(&[fault.schema], name);
        if schemas.is_empty() {
            schemas = self.property_schemas(&self.schemas_at(fault.node), name);
        }
        let schema = schemas.first().copied();
        // The branches of a union may each allow other members.
        let members: Option<Vec<_>> = schemas.iter().map(|&id| self.schema.members(id)).collect();
        let expected = match (&fault.kind, schema, members) {
            (FaultKind::MissingTag(_, tags), ..) => describe_members(tags.iter().copied(), self.language),
            (_, None, _) => self.language.say("any_value", &[]),
            (_, _, Some(each)) => describe_members(each.iter().flat_map(|members| &members.values), self.language),
            (_, Some(schema), None) => self.describe(schema),
        };
        let arguments: Arguments<'_> =
            &[("name", &quoted(name)), ("expected", &expected), ("cause", &quoted(cause.unwrap_or("")))];
        let key = if cause.is_some() { "dependent" } else { "missing" };
        let mut issue = self.language.issue(Stage::Schema, "missing", key, arguments);
        let declared =
            |key: &&str| self.schema[fault.schema].object.as_ref().is_some_and(|rules| rules.property(key).is_some());
        let undeclared_keys =
            self.tape.members(fault.node).take(MOST_KEYS).map(|(key, _)| key).filter(|key| !declared(key));
        if let Some(written) = near_miss(name, undeclared_keys) {
            issue
                .suggestions
                .insert(0, self.language.say("rename", &[("written", &quoted(written)), ("meant", &quoted(name))]));
        }
        match schema.map(|schema| self.schema[schema].possible) {
            Some(types) if types != Types::ALL && types.overlaps(Types::NULL) => {
                self.advise(issue, "write_null", arguments)
            }
            _ => issue,
        }
    }

    fn extra_property(&self, node: NodeId, id: SchemaId) -> Issue {
        let written = self.tape.text(node - 1);
        let object = self.paths.parent(node);
        let name = quoted(&shorten(written, 80));
        let mut issue = self.issue("extra_forbidden", "extra_forbidden", node, &[("name", &name)]);
        let parts = self.schema.conjuncts(&[id]).into_iter().filter_map(|part| self.schema[part].object.as_deref());
        let declared = parts.clone().flat_map(|rules| &rules.properties).map(|property| property.name.as_str());
        let is_absent = |meant: &&str| self.tape.members(object).take(MOST_KEYS).all(|(key, _)| key != *meant);
        if let Some(meant) = near_miss(written, declared.clone().take(MOST_KEYS * 5)).filter(is_absent) {
            issue.suggestions.insert(0, self.language.say("rename", &[("written", &name), ("meant", &quoted(meant))]));
            return issue;
        }
        let patterns = parts.flat_map(|rules| &rules.patterns).filter_map(|(pattern, _)| pattern.readable());
        match listed(declared.chain(patterns), MOST_LISTED) {
            fields if fields.is_empty() => issue,
            fields => self.advise(issue, "allowed_fields", &[("fields", &fields)]),
        }
    }

    /// Explains a key as if it were a value of the schema for keys.
    fn property_name(&self, key: NodeId, names: SchemaId) -> Issue {
        let mut issue = self.issue("property_name", "property_name", key, &[]);
        let tape = Tape::from_value(&self.tape.to_value(key));
        let validated =
            super::validate(self.schema, names, &tape, crate::repair::Repairs::OFF, &crate::limits::Limits::default())
                .unwrap_or_default();
        let explainer = Explainer { tape: &tape, paths: &Paths::new(&tape), ..*self };
        let ways_out = validated.faults.iter().flat_map(|fault| explainer.wording(fault).suggestions);
        issue.suggestions.splice(0..0, ways_out);
        issue
    }
}
