//! Finds what a `$ref` points at. Nothing is ever fetched.

use std::ptr;

use foldhash::HashMap;
use referencing::uri;

use super::keywords::{Draft, HOLDS_NAMED_SCHEMAS, HOLDS_SCHEMAS};
use crate::error::Problem;
use crate::json::Value;
use crate::text::shorten;

/// A schema within a document, and the resource that it belongs to.
#[derive(Clone, Copy)]
pub(super) struct Site<'d> {
    pub value: &'d Value,
    pub resource: u32,
}

struct Resource<'d> {
    uri: String,
    root: &'d Value,
    draft: Draft,
}

#[derive(Default)]
pub(super) struct Resolver<'d> {
    resources: Vec<Resource<'d>>,
    roots: HashMap<*const Value, u32>,
    anchors: HashMap<(u32, &'d str), &'d Value>,
    /// `$recursiveAnchor` is the dynamic anchor with no name.
    pub dynamic_anchors: Vec<(&'d str, Site<'d>)>,
    /// Every schema object in the document, referred to or not.
    pub sites: Vec<Site<'d>>,
}

const BASE: &str = "json-schema:///";

fn absolute(base: &str, reference: &str) -> Option<String> {
    let base = uri::from_str(base).ok()?;
    Some(uri::resolve_against(&base.borrow(), reference).ok()?.as_str().trim_end_matches('#').to_owned())
}

impl<'d> Resolver<'d> {
    pub fn new(document: &'d Value) -> Self {
        let mut resolver = Self::default();
        let resource = resolver.add_resource(BASE.to_owned(), document, Draft::V2020);
        resolver.index(document, resource);
        resolver
    }

    pub fn draft(&self, site: Site<'_>) -> Draft {
        self.resources[site.resource as usize].draft
    }

    /// A schema inside the one at `parent`.
    pub fn child(&self, parent: Site<'_>, value: &'d Value) -> Site<'d> {
        Site { value, resource: self.roots.get(&ptr::from_ref(value)).copied().unwrap_or(parent.resource) }
    }

    fn add_resource(&mut self, uri: String, root: &'d Value, inherited: Draft) -> u32 {
        let draft = root["$schema"].as_str().and_then(Draft::from_uri).unwrap_or(inherited);
        self.resources.push(Resource { uri, root, draft });
        let resource = self.resources.len() as u32 - 1;
        self.roots.insert(root, resource);
        resource
    }

    fn index(&mut self, value: &'d Value, mut resource: u32) {
        let Value::Object(members) = value else { return };
        let draft = self.resources[resource as usize].draft;
        let id = value[if draft == Draft::V4 { "id" } else { "$id" }].as_str();
        // Up to draft 7, whatever stands beside `$ref` is ignored.
        let id_counts = draft > Draft::V7 || members.get("$ref").is_none();
        if id_counts && let Some(id) = id {
            let (location, anchor) = id.split_once('#').unwrap_or((id, ""));
            let base = &self.resources[resource as usize].uri;
            if let Some(uri) = absolute(base, location).filter(|uri| uri != base) {
                resource = self.add_resource(uri, value, draft);
            }
            if !anchor.is_empty() {
                self.anchors.insert((resource, anchor), value);
            }
        }
        let site = Site { value, resource };
        let draft = self.draft(site);
        self.sites.push(site);
        for (keyword, child) in members.iter().filter(|(keyword, _)| draft.knows(keyword)) {
            match (keyword, child) {
                ("$anchor" | "$dynamicAnchor", Value::String(anchor)) => {
                    self.anchors.insert((resource, anchor), value);
                    if keyword == "$dynamicAnchor" {
                        self.dynamic_anchors.push((anchor.as_str(), site));
                    }
                }
                ("$recursiveAnchor", Value::Bool(true)) => self.dynamic_anchors.push(("", site)),
                (_, Value::Object(named)) if HOLDS_NAMED_SCHEMAS.contains(&keyword) => {
                    for (_, schema) in named.iter() {
                        self.index(schema, resource);
                    }
                }
                (_, Value::Array(listed)) if HOLDS_SCHEMAS.contains(&keyword) => {
                    for schema in listed {
                        self.index(schema, resource);
                    }
                }
                (_, Value::Object(_)) if HOLDS_SCHEMAS.contains(&keyword) => self.index(child, resource),
                _ => {}
            }
        }
    }

    pub fn resolve(&self, from: Site<'d>, reference: &str) -> Result<Site<'d>, Problem> {
        let shown = shorten(reference, 200);
        let (location, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let resource = if location.is_empty() {
            from.resource
        } else {
            let uri = absolute(&self.resources[from.resource as usize].uri, location);
            let found = self.resources.iter().position(|resource| Some(&resource.uri) == uri.as_ref());
            found.ok_or_else(|| {
                Problem::new(format!(
                    "`$ref` to `{shown}` is refused: remote schemas and other files are never fetched"
                ))
                .suggest("copy that schema under `$defs` and refer to `#/$defs/NAME`")
            })? as u32
        };
        let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8_lossy();
        let dangling = |problem: Problem| Problem { message: format!("`$ref` to `{shown}` leads nowhere"), ..problem };
        let root = Site { value: self.resources[resource as usize].root, resource };
        if !fragment.is_empty() && !fragment.starts_with('/') {
            let anchored = self.anchors.get(&(resource, &fragment)).map(|&value| Site { value, resource });
            return anchored.ok_or_else(|| dangling(Problem::default()));
        }
        fragment.split('/').skip(1).try_fold(root, |site, segment| {
            let name = referencing::unescape_segment(segment);
            let child = match site.value {
                Value::Array(items) => name.parse().ok().and_then(|index: usize| items.get(index)),
                parent => parent.get(&name),
            };
            let names = site.value.as_object().into_iter().flat_map(|members| members.keys());
            child.map(|child| self.child(site, child)).ok_or_else(|| dangling(Problem::unknown("name", &name, names)))
        })
    }
}

/// The published meta-schemas that `document` refers to, which ship with the `referencing` crate.
pub(super) fn meta_schemas(document: &Value) -> Vec<(String, Value)> {
    fn collect(value: &Value, base: &str, found: &mut Vec<(String, Value)>) {
        let children: Vec<&Value> = match value {
            Value::Array(items) => items.iter().collect(),
            Value::Object(members) => members.iter().map(|(_, child)| child).collect(),
            _ => return,
        };
        for child in children {
            collect(child, base, found);
        }
        let location = value["$ref"].as_str().and_then(|reference| reference.split('#').next());
        let Some(location) =
            location.filter(|location| !location.is_empty()).and_then(|location| absolute(base, location))
        else {
            return;
        };
        if !location.contains("//json-schema.org/") || found.iter().any(|(known, _)| *known == location) {
            return;
        }
        let Ok(base) = uri::from_str(BASE) else { return };
        if let Ok(resolved) = referencing::SPECIFICATIONS.resolver(base).lookup(&location) {
            let schema = Value::from(resolved.contents().clone());
            found.push((location.clone(), schema.clone()));
            collect(&schema, &location, found);
        }
    }
    let mut found = Vec::new();
    collect(document, BASE, &mut found);
    found
}

impl<'d> Resolver<'d> {
    /// Makes a meta-schema available to `$ref`, without counting it as part of the document.
    pub fn include(&mut self, uri: &str, schema: &'d Value) {
        let own_sites = self.sites.len();
        let resource = self.add_resource(uri.to_owned(), schema, Draft::V2020);
        self.index(schema, resource);
        self.sites.truncate(own_sites);
    }
}
