//! Writes a value of the contract's in wire shape, as a model would have to.

use super::Wire;
use super::form::{Body, ENTRY, Form, Presence, Record, Slot, WRAPPER, place_name};
use crate::json::{Map, Value, path};

impl Wire {
    /// The error is the path of a key that the wire schema has no place for.
    pub fn encode(&self, value: &Value) -> Result<Value, String> {
        let encoded = self.write(&self.forms[0], value, "$")?;
        Ok(if self.is_wrapped { Map(vec![(WRAPPER.to_owned(), encoded)]).into() } else { encoded })
    }

    fn child(&self, slot: Option<&Slot>, value: &Value, path: &str) -> Result<Value, String> {
        match slot {
            Some(slot) => self.write(&self.forms[slot.form], value, path),
            None => Ok(value.clone()),
        }
    }

    fn write(&self, form: &Form, value: &Value, path: &str) -> Result<Value, String> {
        match (form, value) {
            (Form::Json, _) => return Ok(value.to_string().into()),
            (Form::Nullable(_), Value::Null) => return Ok(Vec::new().into()),
            (Form::Nullable(slot), _) => return Ok(vec![self.child(Some(slot), value, path)?].into()),
            (_, Value::Object(members)) => {
                let has_tag = |name: &str, tags: &[Value]| members.get(name).map(|own| tags.contains(own));
                if let Some(record) = form.records().max_by_key(|record| record.fit(members.keys(), has_tag)) {
                    return self.record(record, members, path);
                }
            }
            _ => {}
        }
        let item = |slot, (i, item)| self.child(slot, item, &format!("{path}[{i}]"));
        for branch in form.branches() {
            match (&branch.body, value) {
                (Body::List(prefix, rest), Value::Array(items)) => {
                    let each = items.iter().enumerate().map(|own| item(prefix.get(own.0).or(rest.as_ref()), own));
                    return each.collect::<Result<_, _>>().map(Value::Array);
                }
                (Body::Tuple(places), Value::Array(items)) => {
                    let each =
                        items.iter().enumerate().map(|own| Ok((place_name(own.0), item(places.get(own.0), own)?)));
                    return each.collect::<Result<_, _>>().map(|members| Map(members).into());
                }
                (Body::Entries(slot), Value::Object(members)) => {
                    return Ok(entries(self.members(Some(slot), members.iter(), path)?));
                }
                _ => {}
            }
        }
        Ok(value.clone())
    }

    fn members<'v>(
        &self,
        slot: Option<&Slot>,
        members: impl Iterator<Item = (&'v str, &'v Value)>,
        path: &str,
    ) -> Result<Vec<(String, Value)>, String> {
        let member = |(key, value): (&str, _)| {
            let path = below(path, key);
            Ok((key.to_owned(), self.child(Some(slot.ok_or(&path)?), value, &path)?))
        };
        members.map(member).collect()
    }

    fn record(&self, record: &Record, members: &Map, path: &str) -> Result<Value, String> {
        let mut written = Vec::new();
        for (name, field) in &record.fields {
            let own =
                members.get(name).map(|value| self.child(Some(&field.slot), value, &below(path, name))).transpose()?;
            let value = match &field.presence {
                Presence::Required | Presence::Optional | Presence::Nullable => own,
                Presence::Sentinel(sentinel) => own.or_else(|| Some(sentinel.clone())),
                Presence::Boxed => Some(Value::Array(own.into_iter().collect())),
            };
            written.extend(value.map(|value| (name.clone(), value)));
        }
        let others = members.iter().filter(|(key, _)| !record.fields.contains_key(*key));
        let others = self.members(record.others.as_ref(), others, path)?;
        match &record.entries {
            Some(name) => written.push((name.clone(), entries(others))),
            None => written.extend(others),
        }
        Ok(Map(written).into())
    }
}

fn below(path: &str, key: &str) -> String {
    let mut path = path.to_owned();
    path::push_key(&mut path, key);
    path
}

fn entries(members: Vec<(String, Value)>) -> Value {
    let entry = |(key, value): (String, Value)| Value::Object(ENTRY.into_iter().zip([key.into(), value]).collect());
    Value::Array(members.into_iter().map(entry).collect())
}
