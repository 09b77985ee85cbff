//! From a schema document to the graph of nodes.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};

use super::format::Format;
use super::keywords::{self, Draft, Lint};
use super::resolve::{self, Resolver, Site};
use super::{
    ArrayRules, Bound, Constant, FEW, Logic, Members, NumberRules, ObjectRules, Pattern, Property, Schema, SchemaId,
    SchemaNode, Size, StringRules, Types, loops,
};
use crate::definition::{Diagnostics, Location};
use crate::error::Problem;
use crate::json::Value;
use crate::text::{near_miss, shorten};
use crate::vocabulary;
use crate::vocabulary::NamedVocabulary;

#[derive(Clone, Copy)]
pub(crate) struct Options<'o> {
    pub vocabularies: &'o [NamedVocabulary],
    /// The schema was written for outvet, so what looks like a slip is an error and not a warning.
    pub strict: bool,
}

/// The result is only fit for use if no error was added to `diagnostics`.
pub(crate) fn compile(document: &Value, options: Options<'_>, diagnostics: &mut Diagnostics) -> Schema {
    let meta_schemas = resolve::meta_schemas(document);
    let mut resolver = Resolver::new(document);
    for (uri, schema) in &meta_schemas {
        resolver.include(uri, schema);
    }
    let mut compiler = Compiler {
        resolver: &resolver,
        options,
        diagnostics,
        sites: Vec::new(),
        ids: HashMap::default(),
        patterns: HashMap::default(),
    };
    for &site in &resolver.sites {
        compiler.lint(site);
    }
    compiler.child(Site { value: document, resource: 0 }, document);
    let anchors = resolver.dynamic_anchors.iter();
    let dynamic_anchors = anchors.map(|&(name, site)| ((site.resource, name.to_owned()), compiler.id(site))).collect();
    // `sites` is a work list in place of recursion, because a chain of references can be as long as the document.
    let mut nodes = Vec::new();
    while let Some(&site) = compiler.sites.get(nodes.len()) {
        nodes.push(compiler.node(site));
    }
    let has_vocabulary = nodes.iter().any(SchemaNode::has_vocabulary);
    let mut schema = Schema { nodes, dynamic_anchors, has_vocabulary, has_quoted_numbers: false };
    if let Err((id, problem)) = loops::check_cycles_and_infer_types(&mut schema)
        .and_then(|()| schema.refuse_hidden_vocabulary())
        .and_then(|()| schema.refuse_idle_marks())
    {
        let site = compiler.sites[id as usize].value;
        compiler.diagnostics.error(Location::value(site.get("$ref").unwrap_or(site)), problem);
        schema.nodes = vec![SchemaNode { types: Types::ALL, possible: Types::ALL, ..SchemaNode::default() }];
    }
    schema.has_quoted_numbers = schema.nodes.iter().any(SchemaNode::is_number_or_string);
    schema
}

fn note(keyword: &str, value: &Value) -> String {
    format!("{keyword}: {}", shorten(&value.to_string(), 400))
}

/// The last step of a `$ref` such as `#/$defs/line`.
fn definition_named(schema: &Value) -> Option<String> {
    let (holder, name) = schema.get("$ref")?.as_str()?.rsplit_once('/')?;
    (holder.ends_with("/$defs") || holder.ends_with("/definitions")).then(|| name.to_owned())
}

struct Compiler<'c, 'd> {
    resolver: &'c Resolver<'d>,
    options: Options<'c>,
    diagnostics: &'c mut Diagnostics,
    sites: Vec<Site<'d>>,
    ids: HashMap<*const Value, SchemaId>,
    patterns: HashMap<&'d str, Pattern>,
}

impl<'d> Compiler<'_, 'd> {
    fn id(&mut self, site: Site<'d>) -> SchemaId {
        *self.ids.entry(site.value).or_insert_with(|| {
            self.sites.push(site);
            self.sites.len() as SchemaId - 1
        })
    }

    fn child(&mut self, parent: Site<'d>, value: &'d Value) -> SchemaId {
        self.id(self.resolver.child(parent, value))
    }

    /// Reports a likely mistake: as an error in a schema that was written for outvet, and as a warning in any other.
    fn report_likely_mistake(&mut self, location: Location, problem: Problem) {
        self.diagnostics.add(location, problem, self.options.strict);
    }

    fn lint(&mut self, site: Site<'d>) {
        let draft = self.resolver.draft(site);
        let hidden = draft <= Draft::V7 && site.value.get("$ref").is_some();
        for (keyword, value) in site.value.as_object().into_iter().flat_map(|members| members.iter()) {
            match keywords::lint(keyword, value, draft) {
                Some(Lint::Mistake(problem)) => self.report_likely_mistake(Location::key(value), problem),
                Some(Lint::Doubt(problem)) if self.options.strict => {
                    self.diagnostics.add(Location::key(value), problem, false)
                }
                None if hidden && keyword != "$ref" && keywords::constrains(keyword) => {
                    let problem = Problem::new(format!("this draft ignores `{keyword}` beside `$ref`"));
                    self.report_likely_mistake(Location::key(value), problem.suggest("put the `$ref` inside `allOf`"));
                }
                _ => {}
            }
        }
        if let Some(uri) =
            site.value.get("$schema").filter(|uri| uri.as_str().is_some_and(|uri| Draft::from_uri(uri).is_none()))
        {
            let problem = Problem::new("`$schema` names no draft from 4 to 2020-12, so the schema is read as 2020-12");
            self.report_likely_mistake(Location::value(uri), problem);
        }
    }

    fn keyword(&self, site: Site<'d>, keyword: &str) -> Option<&'d Value> {
        if self.resolver.draft(site).knows(keyword) { site.value.get(keyword) } else { None }
    }

    fn read<T>(
        &mut self,
        site: Site<'d>,
        keyword: &str,
        expected: &str,
        reader: impl FnOnce(&'d Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.keyword(site, keyword)?;
        self.diagnostics.expect(value, keyword, expected, reader)
    }

    fn schema(&mut self, site: Site<'d>, keyword: &str) -> Option<SchemaId> {
        self.keyword(site, keyword).map(|value| self.child(site, value))
    }

    fn schemas(&mut self, site: Site<'d>, keyword: &str) -> Vec<SchemaId> {
        let listed = self.read(site, keyword, "a list of schemas", |value| {
            value.as_array().filter(|list| !list.is_empty() || keyword == "items")
        });
        listed.unwrap_or_default().iter().map(|value| self.child(site, value)).collect()
    }

    fn named(&mut self, site: Site<'d>, keyword: &str) -> Vec<(&'d str, &'d Value)> {
        self.read(site, keyword, "an object", Value::as_object).into_iter().flat_map(|members| members.iter()).collect()
    }

    fn size(&mut self, site: Site<'d>, min: &str, max: &str, default: Size) -> Size {
        let mut count = |keyword| {
            self.read(site, keyword, "a whole number, 0 or more", |value| {
                let number = value.as_number()?.decimal();
                let fitted = value.as_i64().and_then(|count| usize::try_from(count).ok());
                (number.is_integer() && !number.negative).then(|| fitted.unwrap_or(usize::MAX))
            })
        };
        Size { min: count(min).unwrap_or(default.min), max: count(max).unwrap_or(default.max) }
    }

    fn pattern(&mut self, source: &'d str, location: Location) -> Option<Pattern> {
        if !self.patterns.contains_key(source) {
            match Pattern::new(source) {
                Ok(pattern) => {
                    self.patterns.insert(source, pattern);
                }
                Err(reason) => self.diagnostics.error(location, Problem::new(reason)),
            }
        }
        self.patterns.get(source).cloned()
    }

    fn node(&mut self, site: Site<'d>) -> SchemaNode {
        let draft = self.resolver.draft(site);
        let mark = site.value.get("x-evidence").filter(|mark| **mark != Value::Bool(false));
        let evidence = mark.cloned().map(Box::new);
        let blank = SchemaNode { types: Types::ALL, evidence, resource: site.resource, ..SchemaNode::default() };
        match site.value {
            Value::Bool(true) => return blank,
            Value::Bool(false) => return SchemaNode { types: Types::NONE, ..blank },
            Value::Object(_) => {}
            other => {
                let problem = Problem::new("a schema must be an object, true or false");
                let problem = match other {
                    Value::String(name) if Types::from_name(name).is_some() => {
                        problem.did_you_mean(&format!("{{type: {name}}}"))
                    }
                    _ => problem,
                };
                self.diagnostics.error(Location::value(other), problem);
                return blank;
            }
        }
        let description = site.value["description"].as_str().map(str::to_owned);
        if draft <= Draft::V7 && site.value.get("$ref").is_some() {
            let all = self.reference(site, "$ref").map(|target| self.id(target)).into_iter().collect();
            let logic = Logic { all, definition: definition_named(site.value), ..Logic::default() };
            return SchemaNode { logic: Some(Box::new(logic)), description, ..blank };
        }
        SchemaNode {
            types: self.types(site),
            plain_integers: draft == Draft::V4,
            members: self.members(site).map(Box::new),
            number: self.number(site, draft).map(Box::new),
            string: self.string(site).map(Box::new),
            array: self.array(site, draft).map(Box::new),
            object: self.object(site).map(Box::new),
            logic: self.logic(site).map(Box::new),
            description,
            default: site
                .value
                .get("default")
                .filter(|value| **value != Value::Null)
                .map(|value| note("default", value)),
            absent_as_null: site.value["x-absent-as-null"] == Value::Bool(true),
            reads_as: self.read(site, "x-reads-as", "date, time or date-time", |value| {
                ["date", "time", "date-time"].into_iter().find(|name| value.as_str() == Some(name))
            }),
            hints: self.hints(site),
            ..blank
        }
    }

    fn hints(&self, site: Site<'d>) -> Vec<(Types, String)> {
        let about = |keyword| match keyword {
            "not" | "if" | "then" | "else" => Some(Types::ALL),
            "contains" | "minContains" | "maxContains" | "unevaluatedItems" => Some(Types::ARRAY),
            "minProperties" | "maxProperties" | "propertyNames" | "patternProperties" | "dependentRequired"
            | "dependentSchemas" | "dependencies" => Some(Types::OBJECT),
            "x-vocabulary" => Some(Types::STRING),
            _ => None,
        };
        let hint = |(keyword, value): (&'d str, &'d Value)| {
            let types = about(keyword)?;
            if !self.resolver.draft(site).knows(keyword) {
                return None;
            }
            // The schemas of the patterns are lowered with the values, so the hint lists only the patterns.
            if keyword == "patternProperties"
                && let Some(patterns) = value.as_object()
            {
                return Some((types, note(keyword, &Value::Array(patterns.keys().map(Value::from).collect()))));
            }
            Some((types, note(keyword, value)))
        };
        site.value.as_object().into_iter().flat_map(|members| members.iter()).filter_map(hint).collect()
    }

    fn types(&mut self, site: Site<'d>) -> Types {
        let types = self.named_types(site);
        let Some(vocabulary) = site.value.get("x-vocabulary") else { return types };
        if !types.overlaps(Types::STRING) {
            self.diagnostics.error(
                Location::key(vocabulary),
                Problem::new("`x-vocabulary` belongs on a string").suggest("for a list of names, put it under `items`"),
            );
        }
        // Without a `type`, a number would get past the vocabulary.
        if types == Types::ALL { Types::STRING } else { types }
    }

    fn named_types(&mut self, site: Site<'d>) -> Types {
        let Some(written) = site.value.get("type") else { return Types::ALL };
        let names = written.as_array().unwrap_or(std::slice::from_ref(written));
        names.iter().fold(Types::NONE, |types, name| {
            // YAML reads the `null` of `[string, null]` as a value, and it can mean nothing else.
            let text = if *name == Value::Null && written != name {
                "null".to_owned()
            } else {
                name.as_str().map_or_else(|| name.to_string(), str::to_owned)
            };
            let named = if *written == Value::Null { None } else { Types::from_name(&text) };
            if named.is_none() {
                self.diagnostics
                    .error(Location::value(name), Problem::unknown("type", &text, Types::NAMED.map(|(name, ..)| name)));
            }
            types | named.unwrap_or(Types::ALL)
        })
    }

    fn members(&mut self, site: Site<'d>) -> Option<Members> {
        match (self.read(site, "enum", "a list", Value::as_array), self.keyword(site, "const")) {
            (listed, Some(only)) => {
                let values = listed.is_none_or(|listed| listed.contains(only)).then(|| only.clone());
                Some(Members::new(values.into_iter().collect(), true))
            }
            (listed, None) => Some(Members::new(listed?.to_vec(), false)),
        }
    }

    fn number(&mut self, site: Site<'d>, draft: Draft) -> Option<NumberRules> {
        let mut bounds = Vec::new();
        for (side, inclusive, exclusive) in
            [(Ordering::Greater, "minimum", "exclusiveMinimum"), (Ordering::Less, "maximum", "exclusiveMaximum")]
        {
            let keywords = if draft == Draft::V4 {
                // In draft 4, `exclusiveMinimum` is a flag on `minimum` and no bound of its own.
                let is_exclusive = self.read(site, exclusive, "true or false in draft 4", Value::as_bool) == Some(true);
                vec![(inclusive, is_exclusive)]
            } else {
                vec![(inclusive, false), (exclusive, true)]
            };
            for (keyword, exclusive) in keywords {
                if let Some(limit) = self.read(site, keyword, "a number", Value::as_number) {
                    bounds.push(Bound { limit: Constant::new(limit), side, exclusive });
                }
            }
        }
        let positive = |value: &'d Value| value.as_number().filter(|step| step.decimal().sign() > 0);
        let multiple_of = self.read(site, "multipleOf", "a number above 0", positive).map(Constant::new);
        (!bounds.is_empty() || multiple_of.is_some()).then_some(NumberRules { bounds, multiple_of })
    }

    fn string(&mut self, site: Site<'d>) -> Option<StringRules> {
        let length = self.size(site, "minLength", "maxLength", Size::ANY);
        let source = self.read(site, "pattern", "a string", Value::as_str);
        let pattern = source.and_then(|source| self.pattern(source, Location::value(&site.value["pattern"])));
        let name = self.read(site, "format", "a string", Value::as_str);
        let format = name.and_then(Format::from_name);
        if format.is_none()
            && let Some(name) = name
        {
            let problem = Problem::new(format!("unknown format `{name}`, which is not checked"));
            let location = Location::value(&site.value["format"]);
            match near_miss(name, Format::names()) {
                Some(meant) => self.report_likely_mistake(location, problem.did_you_mean(meant)),
                None if self.options.strict => self.diagnostics.add(location, problem, false),
                None => {}
            }
        }
        let content =
            || Format::from_content(site.value["contentEncoding"].as_str(), site.value["contentMediaType"].as_str());
        let format = format.or_else(|| matches!(self.resolver.draft(site), Draft::V6 | Draft::V7).then(content)?);
        let named = site.value.get("x-vocabulary");
        let vocabulary = named
            .and_then(|name| vocabulary::find(name, "x-vocabulary", self.options.vocabularies, self.diagnostics))
            .map(|place| place as u32);
        (length != Size::ANY || pattern.is_some() || format.is_some() || vocabulary.is_some()).then_some(StringRules {
            length,
            pattern,
            format,
            vocabulary,
        })
    }

    fn array(&mut self, site: Site<'d>, draft: Draft) -> Option<ArrayRules> {
        let (prefix, rest) = match site.value.get("items") {
            Some(items @ Value::Array(_)) if draft == Draft::V2020 => {
                let problem = Problem::new("in draft 2020-12, `items` is one schema and not a list");
                self.diagnostics.error(Location::key(items), problem.did_you_mean("prefixItems"));
                (Vec::new(), None)
            }
            Some(Value::Array(_)) => (self.schemas(site, "items"), self.schema(site, "additionalItems")),
            _ => (self.schemas(site, "prefixItems"), self.schema(site, "items")),
        };
        let size = self.size(site, "minItems", "maxItems", Size::ANY);
        let unique = self.read(site, "uniqueItems", "true or false", Value::as_bool) == Some(true);
        let wanted = self.size(site, "minContains", "maxContains", Size { min: 1, ..Size::ANY });
        let contains = self.schema(site, "contains").map(|schema| (schema, wanted));
        let any = !prefix.is_empty() || rest.is_some() || size != Size::ANY || unique || contains.is_some();
        any.then_some(ArrayRules { prefix, rest, size, unique, contains })
    }

    fn names(&mut self, value: &'d Value, keyword: &str) -> Vec<&'d str> {
        let names = |value: &'d Value| value.as_array()?.iter().map(Value::as_str).collect();
        self.diagnostics.expect(value, keyword, "a list of property names", names).unwrap_or_default()
    }

    fn object(&mut self, site: Site<'d>) -> Option<ObjectRules> {
        let required = site.value.get("required").map(|names| self.names(names, "required")).unwrap_or_default();
        let mut undeclared: HashSet<&str> = required.iter().copied().collect();
        let declared = self.named(site, "properties").into_iter();
        let properties: Vec<Property> = declared
            .map(|(name, value)| Property {
                name: name.to_owned(),
                schema: self.child(site, value),
                required: undeclared.remove(name),
            })
            .collect();
        let patterns: Vec<_> = (self.named(site, "patternProperties").into_iter())
            .filter_map(|(source, value)| Some((self.pattern(source, Location::key(value))?, self.child(site, value))))
            .collect();
        let mut also_required = Vec::new();
        for (i, name) in required.iter().enumerate().filter(|(_, name)| undeclared.remove(*name)) {
            let declared = || properties.iter().map(|property| property.name.as_str());
            let closed = site.value["additionalProperties"] == Value::Bool(false) && patterns.is_empty();
            let spare = properties.iter().filter(|property| !property.required).map(|property| property.name.as_str());
            if closed || near_miss(name, spare).is_some() {
                self.report_likely_mistake(
                    Location::value(&site.value["required"][i]),
                    Problem::unknown("property", name, declared()),
                );
            }
            also_required.push((*name).to_owned());
        }
        let mut dependent_required = Vec::new();
        for keyword in ["dependentRequired", "dependencies"] {
            for (name, value) in self.named(site, keyword) {
                if keyword == "dependentRequired" || value.as_array().is_some() {
                    dependent_required
                        .push((name.to_owned(), self.names(value, keyword).into_iter().map(str::to_owned).collect()));
                }
            }
        }
        let rules = ObjectRules {
            places: (properties.len() > FEW)
                .then(|| properties.iter().zip(0..).map(|(p, i)| (p.name.as_bytes().into(), i)).collect()),
            required_count: properties.iter().filter(|property| property.required).count(),
            properties,
            also_required,
            patterns,
            additional: self.schema(site, "additionalProperties"),
            names: self.schema(site, "propertyNames"),
            size: self.size(site, "minProperties", "maxProperties", Size::ANY),
            dependent_required,
        };
        let lists =
            [rules.properties.len(), rules.also_required.len(), rules.patterns.len(), rules.dependent_required.len()];
        (lists != [0; 4] || rules.additional.or(rules.names).is_some() || rules.size != Size::ANY).then_some(rules)
    }

    fn reference(&mut self, site: Site<'d>, keyword: &str) -> Option<Site<'d>> {
        let reference = self.read(site, keyword, "a string", Value::as_str)?;
        let target = self.resolver.resolve(site, reference);
        target.map_err(|problem| self.diagnostics.error(Location::value(&site.value[keyword]), problem)).ok()
    }

    fn logic(&mut self, site: Site<'d>) -> Option<Logic> {
        let mut logic = Logic { definition: definition_named(site.value), ..Logic::default() };
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let Some(target) = self.reference(site, keyword) else { continue };
            let anchor =
                site.value[keyword].as_str().and_then(|reference| reference.split_once('#')).map(|(_, anchor)| anchor);
            let is_dynamic = match keyword {
                "$dynamicRef" => anchor.is_some() && target.value["$dynamicAnchor"].as_str() == anchor,
                "$recursiveRef" => target.value["$recursiveAnchor"] == Value::Bool(true),
                _ => false,
            };
            match self.id(target) {
                id if is_dynamic => logic.dynamic = Some((anchor.unwrap_or_default().to_owned(), id)),
                id => logic.all.push(id),
            }
        }
        logic.all.extend(self.schemas(site, "allOf"));
        logic.any = self.schemas(site, "anyOf");
        logic.one = self.schemas(site, "oneOf");
        logic.not = self.schema(site, "not");
        logic.condition = self.schema(site, "if");
        if logic.condition.is_some() {
            logic.then = self.schema(site, "then");
            logic.otherwise = self.schema(site, "else");
        }
        for (name, value) in self.named(site, "dependentSchemas").into_iter().chain(self.named(site, "dependencies")) {
            if value.as_array().is_none() {
                logic.dependent.push((name.to_owned(), self.child(site, value)));
            }
        }
        logic.unevaluated_properties = self.schema(site, "unevaluatedProperties");
        logic.unevaluated_items = self.schema(site, "unevaluatedItems");
        let others = logic.not.or(logic.condition).or(logic.unevaluated_properties).or(logic.unevaluated_items);
        let any = logic.parts().next().or(others).is_some();
        any.then_some(logic)
    }
}
