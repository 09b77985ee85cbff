//! Loosens cycles, for a provider that takes recursion only through a property that is not required.

use super::form::{Form, FormId, Presence};

/// Makes a property on each cycle optional, or else leaves the place untyped. Either only allows more.
pub(super) fn loosen(forms: &mut Vec<Form>) {
    let untyped = forms.len();
    forms.push(Form::Any);
    let mut edges: Vec<Vec<FormId>> = forms.iter_mut().map(required_children).collect();
    // The first pass changes only properties, which costs less than leaving a place untyped.
    for may_drop_type in [false, true] {
        // Going from the leaves up means that the property which leads back is the one that gives way.
        for owner in (0..untyped).rev() {
            for (slot, presence) in forms[owner].slots_mut() {
                match presence {
                    Some(presence @ Presence::Required) if leads_to(&edges, slot.form, owner) => {
                        *presence = Presence::Optional
                    }
                    None if may_drop_type && leads_to(&edges, slot.form, owner) => slot.form = untyped,
                    _ => {}
                }
            }
            edges[owner] = required_children(&mut forms[owner]);
        }
    }
}

/// The forms directly under `form`, but for those of optional properties.
fn required_children(form: &mut Form) -> Vec<FormId> {
    let slots = form.slots_mut().into_iter();
    slots.filter(|(_, presence)| presence.as_deref() != Some(&Presence::Optional)).map(|(slot, _)| slot.form).collect()
}

fn leads_to(edges: &[Vec<FormId>], from: FormId, goal: FormId) -> bool {
    let mut pending = vec![from];
    let mut seen = foldhash::HashSet::default();
    while let Some(id) = pending.pop() {
        if id == goal {
            return true;
        }
        pending.extend(edges[id].iter().filter(|next| seen.insert(**next)));
    }
    false
}
