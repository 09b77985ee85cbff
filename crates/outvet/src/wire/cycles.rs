//! For a provider that takes recursion only through a property that is not required.

use super::form::{Form, FormId, Presence};

/// Makes a property on each cycle optional, or else leaves the place untyped. Either only allows more.
pub(super) fn loosen(forms: &mut Vec<Form>) {
    let untyped = forms.len();
    forms.push(Form::Any);
    let firm = |form: &mut Form| -> Vec<FormId> {
        let slots = form.slots_mut().into_iter();
        slots
            .filter(|(_, presence)| presence.as_deref() != Some(&Presence::Optional))
            .map(|(slot, _)| slot.form)
            .collect()
    };
    let mut edges: Vec<Vec<FormId>> = forms.iter_mut().map(firm).collect();
    // From the leaves up, so that it is the property which leads back that gives way.
    for (only_fields, owner) in [true, false].into_iter().flat_map(|pass| (0..untyped).rev().map(move |id| (pass, id)))
    {
        for (slot, presence) in forms[owner].slots_mut() {
            match presence {
                Some(presence @ Presence::Required) if leads_to(&edges, slot.form, owner) => {
                    *presence = Presence::Optional
                }
                None if !only_fields && leads_to(&edges, slot.form, owner) => slot.form = untyped,
                _ => {}
            }
        }
        edges[owner] = firm(&mut forms[owner]);
    }
}

fn leads_to(edges: &[Vec<FormId>], from: FormId, goal: FormId) -> bool {
    let (mut pending, mut seen) = (vec![from], foldhash::HashSet::default());
    while let Some(id) = pending.pop() {
        if id == goal {
            return true;
        }
        pending.extend(edges[id].iter().filter(|next| seen.insert(**next)));
    }
    false
}
