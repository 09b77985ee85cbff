//! Writes a source's candidates into the forms, so that a server that enforces the schema decodes only those.

use super::form::{Body, Branch, Form, FormId, Slot};
use crate::checks::Candidates;
use crate::json::path::Step;
use crate::json::{Map, Number, Types, Value};

/// Longer lists slow a grammar down, and narrow little.
const MOST_MEMBERS: usize = 200;
const MOST_MEMBERS_IN_ALL: usize = 2000;
/// A server reads numbers as machine numbers, which keep this many digits.
const MOST_DIGITS: usize = 15;

/// Returns the new root, and the indexes of the lists that it holds. As in `narrow`, a changed form is a copy.
pub(super) fn limit_all(forms: &mut Vec<Form>, mut root: FormId, lists: &[Candidates]) -> (FormId, Vec<usize>) {
    let is_exact = |value: &Value| {
        value.as_number().is_none_or(|number| number.as_str().bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS)
    };
    let mut room = MOST_MEMBERS_IN_ALL;
    let mut limited = Vec::new();
    for (index, list) in lists.iter().enumerate() {
        if list.is_complete
            && list.values.len() <= MOST_MEMBERS.min(room)
            && list.values.iter().all(is_exact)
            && let Some(changed) = limit(forms, root, &list.at.0, list, &mut room)
        {
            root = changed;
            limited.push(index);
        }
    }
    (root, limited)
}

/// The form with the candidates at `steps` below it, or `None` if that changes nothing.
fn limit(
    forms: &mut Vec<Form>,
    id: FormId,
    steps: &[Option<Step>],
    list: &Candidates,
    room: &mut usize,
) -> Option<FormId> {
    let mut form = forms[id].clone();
    match (&mut form, steps.split_first()) {
        (Form::Any | Form::Json, _) => return None,
        (Form::Nullable(slot), _) => slot.form = limit(forms, slot.form, steps, list, room)?,
        (Form::Branches(branches), None) => {
            if !branches.iter().any(|branch| types_of(branch).overlaps(list.types)) {
                return None;
            }
            *room = room.checked_sub(list.values.len())?;
            branches.retain_mut(|branch| keep_candidates(branch, list));
            // Where nothing is left to write, the model writes freely and the check refuses it.
            if branches.is_empty() {
                return None;
            }
        }
        (Form::Branches(branches), Some((step, rest))) => {
            let mut is_changed = false;
            for slot in branches.iter_mut().filter_map(|branch| slot_at(branch, step.as_ref())) {
                if let Some(changed) = limit(forms, slot.form, rest, list, room) {
                    slot.form = changed;
                    is_changed = true;
                }
            }
            if !is_changed {
                return None;
            }
        }
    }
    forms.push(form);
    Some(forms.len() - 1)
}

fn slot_at<'b>(branch: &'b mut Branch, step: Option<&Step>) -> Option<&'b mut Slot> {
    match (&mut branch.body, step) {
        (Body::Record(record), Some(Step::Key(name))) => record.fields.get_mut(name).map(|field| &mut field.slot),
        (Body::Record(record), None) => record.others.as_mut(),
        (Body::Entries(slot), None) => Some(slot),
        (Body::List(_, rest), None) => rest.as_mut(),
        (Body::List(places, _) | Body::Tuple(places), Some(Step::Index(index))) => places.get_mut(*index),
        _ => None,
    }
}

fn types_of(branch: &Branch) -> Types {
    let name = branch.keywords.sent.get("type").and_then(Value::as_str);
    name.and_then(Types::from_name).unwrap_or(Types::NONE)
}

/// Leaves only candidates in a branch of their type, and returns whether the branch still allows anything.
fn keep_candidates(branch: &mut Branch, list: &Candidates) -> bool {
    let types = types_of(branch);
    if !types.overlaps(list.types) {
        return true;
    }
    let sent = &mut branch.keywords.sent;
    let listed = sent.get("enum").and_then(Value::as_array);
    let fits = |value: &&Value| types.overlaps(Types::of_value(value)) && listed.is_none_or(|all| all.contains(value));
    let mut members: Vec<Value> = list.values.iter().filter(fits).cloned().collect();
    members.extend(with_point(&members));
    let has_members = !members.is_empty();
    // Some grammars would follow a format or a bound, and pass over the list.
    *sent = Map(sent.remove("type").map(|name| ("type".to_owned(), name)).into_iter().collect());
    sent.insert("enum", members);
    has_members
}

/// `9.0` for a `9` that stands beside `9.5`. A model that copies "9.00" writes `9.`, and would be forced on to `9.5`.
fn with_point(members: &[Value]) -> Vec<Value> {
    let numbers = || members.iter().filter_map(Value::as_number).map(Number::as_str);
    let has_fraction =
        |whole: &&str| numbers().any(|other| other.split_once('.').is_some_and(|(own, _)| own == *whole));
    numbers().filter(has_fraction).map(|whole| Value::Number(Number::from_checked(format!("{whole}.0")))).collect()
}
