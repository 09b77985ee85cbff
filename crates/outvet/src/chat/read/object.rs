//! JSON read one level at a time, so that what lies deeper keeps its exact text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// An object without its null members, of which an SDK's dump has many.
#[derive(Clone, Default)]
pub(super) struct Object<'j>(Vec<(Cow<'j, str>, &'j RawValue)>);

/// It is borrowed unless it has an escape.
#[derive(Deserialize)]
struct Key<'j>(#[serde(borrow)] Cow<'j, str>);

impl<'j> Object<'j> {
    pub fn read(json: &'j RawValue, what: &str) -> Result<Self, String> {
        if !json.get().starts_with('{') {
            return Err(format!("{what} must be an object"));
        }
        parse(json)
    }

    /// Gemini reads each name in snake case too, and its Python SDK dumps them so.
    pub fn get(&self, name: &str) -> Option<&'j RawValue> {
        let exact = self.0.iter().find(|(key, _)| key == name);
        exact.or_else(|| self.0.iter().find(|(key, _)| is_in_snake_case(key, name))).map(|(_, value)| *value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.get() == "true")
    }

    pub fn text(&self, name: &str) -> Result<Option<String>, String> {
        self.get(name).map(|value| as_text(value)?.ok_or_else(|| format!("`{name}` must be text"))).transpose()
    }

    pub fn required_text(&self, name: &str) -> Result<String, String> {
        self.text(name)?.ok_or_else(|| format!("`{name}` is missing"))
    }

    pub fn object(&self, name: &str) -> Result<Self, String> {
        Self::read(self.get(name).ok_or_else(|| format!("`{name}` is missing"))?, &format!("`{name}`"))
    }

    /// A list that is missing is empty.
    pub fn objects(&self, name: &str) -> Result<Vec<Self>, String> {
        let Some(value) = self.get(name) else { return Ok(Vec::new()) };
        let items = as_list(value)?.ok_or_else(|| format!("`{name}` must be a list"))?;
        let what = format!("each item of `{name}`");
        items.into_iter().map(|item| Self::read(item, &what)).collect()
    }

    /// The keys besides these, unless their values are empty.
    pub fn other_keys<'s>(&'s self, known: &'s [&str]) -> impl Iterator<Item = &'s str> {
        let filled = self.0.iter().filter(|(_, value)| !matches!(value.get(), "[]" | "{}" | "\"\""));
        let is_known = |key: &str| known.contains(&key) || known.iter().any(|name| is_in_snake_case(key, name));
        filled.map(|(key, _)| &**key).filter(move |key| !is_known(key))
    }

    pub fn keep_only(&mut self, names: &[&str]) {
        self.0.retain(|(key, _)| names.contains(&&**key));
    }

    /// Its JSON, with the JSON of some members replaced or added.
    pub fn write(&self, changes: &[(&str, &str)]) -> String {
        let kept = self.0.iter().filter(|(key, _)| !changes.iter().any(|(name, _)| name == key));
        let members = kept.map(|(key, value)| (&**key, value.get())).chain(changes.iter().copied());
        let size: usize = members.clone().map(|(key, json)| key.len() + json.len() + "\"\":,".len()).sum();
        let mut written = String::with_capacity(size + "{}".len());
        written.push('{');
        for (index, (key, json)) in members.enumerate() {
            written.extend((index > 0).then_some(','));
            if key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                written.extend(["\"", key, "\":", json]);
            } else {
                written.extend([&serde_json::Value::from(key).to_string(), ":", json]);
            }
        }
        written.push('}');
        written
    }
}

/// Whether `key` is how a name in camel case is spelt in snake case.
fn is_in_snake_case(key: &str, name: &str) -> bool {
    let spell = |byte: u8| byte.is_ascii_uppercase().then_some(b'_').into_iter().chain([byte.to_ascii_lowercase()]);
    key.len() > name.len() && key.bytes().eq(name.bytes().flat_map(spell))
}

pub(super) fn as_text(json: &RawValue) -> Result<Option<String>, String> {
    json.get().starts_with('"').then(|| parse(json)).transpose()
}

pub(super) fn as_list(json: &RawValue) -> Result<Option<Vec<&RawValue>>, String> {
    json.get().starts_with('[').then(|| parse(json)).transpose()
}

pub(super) fn parse<'j, T: Deserialize<'j>>(json: &'j RawValue) -> Result<T, String> {
    serde_json::from_str(json.get()).map_err(|error| {
        // The position counts from the start of this one value, so it would mislead.
        let reason = error.to_string();
        reason.rsplit_once(" at line ").map_or(reason.as_str(), |(reason, _)| reason).to_owned()
    })
}

impl<'j> Deserialize<'j> for Object<'j> {
    fn deserialize<D: Deserializer<'j>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_map(Members)
    }
}

struct Members;

impl<'j> Visitor<'j> for Members {
    type Value = Object<'j>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    /// Readers differ on which of two equal keys counts, so neither does.
    fn visit_map<A: MapAccess<'j>>(self, mut source: A) -> Result<Object<'j>, A::Error> {
        let mut members = Vec::new();
        while let Some((Key(key), value)) = source.next_entry::<Key<'j>, &RawValue>()? {
            members.push((key, value));
        }
        let mut keys: Vec<&str> = members.iter().map(|(key, _)| &**key).collect();
        keys.sort_unstable();
        if let Some([key, _]) = keys.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(A::Error::custom(format!("the key `{key:.80}` is repeated")));
        }
        members.retain(|(_, value)| value.get() != "null");
        Ok(Object(members))
    }
}
