//! The schemas that a request is sent: the wire schema with the rules in it, and that of a reply's failing parts.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use super::form::{Form, FormId, Slot};
use super::narrow::{MOST_BRANCHES, Narrower};
use super::profile::Recursion;
use super::{Input, Wire, candidates, render, size};
use crate::checks::{Candidates, Level, Rule};
use crate::expr::Val;
use crate::json::path::Step;
use crate::json::{Map, Value};
use crate::limits::Limits;

/// A provider that compiles and keeps each schema is sent this many with one contract's per-request bounds.
const MOST_VARIANTS: usize = 16;

pub(crate) struct Narrowed {
    pub schema: Value,
    /// The ids of the rules that no reply that fits the schema can break.
    pub enforced: Vec<String>,
    /// The indexes of the lists of candidates that it holds.
    pub limited: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Variants {
    /// The schema with only the rules that are the same for every request.
    constant: OnceLock<Arc<Narrowed>>,
    /// The per-request schemas that a provider which keeps schemas has been sent.
    sent: Mutex<Vec<Arc<Narrowed>>>,
}

impl Wire {
    /// The schema for one request, with as many of the rules in it as the provider can take.
    pub fn narrowed(&self, input: &Input<'_>, bindings: Option<&[Val<'static>]>) -> Arc<Narrowed> {
        let shared = if input.has_params { None } else { bindings };
        let constant = || self.variants.constant.get_or_init(|| self.narrow(input, shared).into()).clone();
        if bindings.is_none()
            || shared.is_some()
            || input.rules.iter().all(|rule| rule.conditions().all(|expr| !expr.reads().bindings))
        {
            return constant();
        }
        let own = Arc::new(self.narrow(input, bindings));
        if !self.profile.0.caches_schemas {
            return own;
        }
        let mut sent = self.variants.sent.lock().unwrap_or_else(PoisonError::into_inner);
        if sent.iter().all(|earlier| earlier.schema != own.schema) {
            if sent.len() == MOST_VARIANTS {
                return constant();
            }
            sent.push(own.clone());
        }
        own
    }

    /// The schema with a source's candidates in it, and then the rules. It is new for each source, so a provider that
    /// keeps schemas gets none.
    pub fn limited(
        &self,
        input: &Input<'_>,
        bindings: Option<&[Val<'static>]>,
        lists: &[Candidates],
    ) -> Option<Narrowed> {
        let profile = &*self.profile.0;
        if lists.is_empty() || profile.caches_schemas {
            return None;
        }
        let mut forms = self.forms.clone();
        let (form, limited) = candidates::limit_all(&mut forms, self.root.form, lists);
        let root = Slot { form, ..self.root.clone() };
        let schema = render::render(&mut forms, &root, self.is_wrapped, profile, input.language);
        if limited.is_empty() || !size::fits(&schema, &self.schema, &profile.limits) {
            return None;
        }
        Some(Narrowed { limited, ..self.narrow_from(&forms, form, &schema, input, bindings) })
    }

    /// The schema without rules or candidates.
    pub fn plain(&self) -> Narrowed {
        Narrowed { schema: self.schema.clone(), enforced: Vec::new(), limited: Vec::new() }
    }

    fn narrow(&self, input: &Input<'_>, bindings: Option<&[Val<'static>]>) -> Narrowed {
        self.narrow_from(&self.forms, self.root.form, &self.schema, input, bindings)
    }

    /// Tries all the rules, then the first half of them, and so on until the schema is small enough. `original` is what
    /// the forms render as.
    fn narrow_from(
        &self,
        forms: &[Form],
        root: FormId,
        original: &Value,
        input: &Input<'_>,
        bindings: Option<&[Val<'static>]>,
    ) -> Narrowed {
        let profile = &*self.profile.0;
        let mut fuel = Limits::default().fuel(0);
        let mut rules: Vec<&Rule> = input.rules.iter().copied().filter(|rule| rule.level == Level::Error).collect();
        while !rules.is_empty() {
            let forms = forms.to_vec();
            let is_unenforced = vec![false; rules.len()];
            let mut narrower = Narrower { forms, profile, rules: &rules, bindings, fuel, is_unenforced };
            let must_stay_one_object = profile.object_root && !self.is_wrapped;
            let most_branches = if must_stay_one_object { 1 } else { MOST_BRANCHES };
            let form = narrower.run(root, most_branches);
            let is_inlined = profile.recursion == Recursion::None;
            let is_small =
                !is_inlined || inlined_size(&mut narrower.forms, form, &mut HashMap::default()) <= size::MOST_PLACES;
            let root = Slot { form, ..self.root.clone() };
            let schema =
                is_small.then(|| render::render(&mut narrower.forms, &root, self.is_wrapped, profile, input.language));
            let is_near_original_size =
                |schema: &Value| schema.to_string().len() <= 8 * original.to_string().len() + 4096;
            if let Some(schema) = schema
                .filter(|schema| is_near_original_size(schema) && size::fits(schema, &self.schema, &profile.limits))
            {
                let sure = rules.iter().zip(narrower.is_unenforced).filter(|(_, is_unenforced)| !is_unenforced);
                let enforced = sure.map(|(rule, _)| rule.id.clone()).collect();
                return Narrowed { schema, enforced, limited: Vec::new() };
            }
            fuel = narrower.fuel;
            rules.truncate(rules.len() / 2);
        }
        Narrowed { schema: original.clone(), enforced: Vec::new(), limited: Vec::new() }
    }
}

/// How many places a form has once every use is written out. Branches within branches multiply.
fn inlined_size(forms: &mut [Form], id: FormId, known: &mut HashMap<FormId, usize>) -> usize {
    if let Some(size) = known.get(&id) {
        return *size;
    }
    let children: Vec<FormId> = forms[id].slots_mut().iter().map(|(slot, _)| slot.form).collect();
    let size =
        children.into_iter().fold(1, |size: usize, child| size.saturating_add(inlined_size(forms, child, known)));
    *known.entry(id).or_insert(size)
}

/// The schemas that `schema` may give its child at `step`, or `None` if it has a keyword that is not followed here.
fn children<'s>(root: &'s Value, schema: &'s Value, step: &Step, hops: usize) -> Option<Vec<&'s Value>> {
    if let Some(reference) = schema["$ref"].as_str() {
        return children(root, size::target(root, reference)?, step, hops.checked_sub(1)?);
    }
    if let Some(branches) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        let each = branches.iter().map(|branch| children(root, branch, step, hops.checked_sub(1)?));
        return each.collect::<Option<Vec<_>>>().map(|found| found.concat());
    }
    let child = match step {
        Step::Key(name) => schema["properties"].get(name).or(schema.get("additionalProperties")),
        Step::Index(index) => {
            schema["prefixItems"].as_array().and_then(|first| first.get(*index)).or(schema.get("items"))
        }
    };
    schema.get("allOf").is_none().then(|| child.into_iter().filter(|child| child.as_object().is_some()).collect())
}

/// Whether `schema` refers to anything but a definition. Such a reference would mean something else in another schema.
fn refers_outside_definitions(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(refers_outside_definitions),
        Value::Object(members) => members.iter().any(|(key, value)| match (key, value.as_str()) {
            ("$ref" | "$dynamicRef", Some(reference)) => !reference.starts_with("#/$defs/"),
            _ => refers_outside_definitions(value),
        }),
        _ => false,
    }
}

/// An object with a property for each named place of `whole`, if there is one that the provider takes.
pub(crate) fn schema_of_parts<'p>(
    whole: &Value,
    parts: impl Iterator<Item = (&'p str, &'p [Step])>,
    wire: Option<&Wire>,
) -> Option<Value> {
    let mut properties = Vec::new();
    for (name, steps) in parts {
        let mut found = vec![whole];
        for step in steps {
            let all = found.iter().map(|schema| children(whole, schema, step, 8)).collect::<Option<Vec<_>>>()?.concat();
            found = all.iter().enumerate().filter(|(i, one)| !all[..*i].contains(one)).map(|(_, one)| *one).collect();
        }
        let schema = match found[..] {
            [] => return None,
            [only] => only.as_object()?.clone(),
            _ => Map(vec![("anyOf".to_owned(), found.into_iter().cloned().collect::<Vec<_>>().into())]),
        };
        properties.push((name.to_owned(), schema, true));
    }
    let mut schema = render::object(properties, false.into());
    if let Some(definitions) = whole.get("$defs") {
        schema.insert("$defs", definitions.clone());
    }
    let schema = Value::Object(schema);
    let is_usable = !refers_outside_definitions(&schema)
        && wire.is_none_or(|wire| size::fits(&schema, whole, &wire.profile.0.limits));
    is_usable.then_some(schema)
}
