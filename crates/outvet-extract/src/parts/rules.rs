//! The rules that can be judged in a part, while the model can still be told. The others wait for the whole.

use outvet::{Value, internal};

use super::schemas::Schemas;

pub(super) fn rules_for_parts(contract: &Value) -> Vec<Value> {
    let root = Schemas::of_contract(contract);
    contract["rules"].as_array().unwrap_or_default().iter().filter_map(|rule| rule_for_parts(rule, &root)).collect()
}

/// A rule stays if it reads only scalars at its match. It then applies where the part has given all of those.
fn rule_for_parts(rule: &Value, root: &Schemas<'_>) -> Option<Value> {
    let expressions =
        format!("{} {} {}", rule["let"].to_string().replace("\\n", " "), text(rule, "when"), text(rule, "assert"));
    let words: Vec<&str> = expressions.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    if rule.get("tool").is_some() || words.iter().any(|word| ["root", "key"].contains(word)) {
        return None;
    }
    let steps = internal::path_steps(rule["at"].as_str().unwrap_or("$"));
    let matched = steps.iter().try_fold(root.clone(), |at, step| match step.as_str() {
        "*" if at.has_type("array") => Some(at.item()),
        // An index counts from the start of the whole list.
        _ if at.has_type("array") => None,
        name => Some(at.property(name)),
    })?;
    let mut conditions = Vec::new();
    if matched.is_scalar() {
        conditions.push("self != null".to_owned());
    } else {
        let read = members_read(&expressions)?;
        for name in matched.property_names().filter(|name| read.contains(name)) {
            if !matched.property(name).is_scalar() {
                return None;
            }
            conditions.push(format!("self.?{name}.orValue(null) != null"));
        }
        conditions.first()?;
    }
    conditions.extend(rule["when"].as_str().map(|own| format!("({own}\n)")));
    let mut rule = rule.as_object()?.clone();
    rule.insert("when", conditions.join(" && "));
    Some(rule.into())
}

fn text<'r>(rule: &'r Value, key: &str) -> &'r str {
    rule[key].as_str().unwrap_or_default()
}

/// The names after `self.`, or `None` if `self` is also read as a whole.
fn members_read(expressions: &str) -> Option<Vec<&str>> {
    expressions.split("self").skip(1).map(member_named).collect()
}

fn member_named(after_self: &str) -> Option<&str> {
    let rest = after_self.strip_prefix('.')?.trim_start_matches('?');
    let (name, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
    (!after.starts_with('(')).then_some(name)
}
