//! What JavaScript is told of a check, which `results.ts` and `pending.ts` read.
//!
//! A parcel is `[head, …]`, with the lists of [`parcel::pack`] after the head. Values that cannot be packed go in a
//! plain object in JSON instead.

use outvet::internal::{self, Passed, Pending};
use outvet::{Contract, Report, Value};
use outvet_bridge::{Site, to_json};

use crate::parcel;

/// The form in which the value of a valid reply crosses.
pub enum Crossing {
    /// It stays behind, since `JSON.parse` of the reply gives it exactly.
    AsWritten,
    Packed(String),
    InReport(Value),
}

impl Crossing {
    /// A value that JavaScript has no need of yet is worth no plan.
    pub fn of(passed: &Passed<'_>, is_bare: bool, plan: &mut [f64], is_needed: bool) -> Self {
        let value = passed.value;
        let can_stay = || is_bare && passed.is_clean && parcel::has_only_safe_numbers(value);
        let is_worth_a_plan = is_needed && !plan.is_empty() && parcel::has_rows(value);
        if !is_worth_a_plan && can_stay() {
            return Self::AsWritten;
        }
        match parcel::pack(&[value], plan) {
            Some(lists) => Self::Packed(lists),
            None if can_stay() => Self::AsWritten,
            None => Self::InReport(value.to_value()),
        }
    }
}

pub fn is_bare(reply: &str) -> bool {
    matches!(reply.trim_matches([' ', '\t', '\r', '\n']).as_bytes(), [b'{', .., b'}'] | [b'[', .., b']'])
}

pub fn check(contract: &Contract, reply: &str, plan: &mut [f64]) -> Option<String> {
    written(internal::check_into(contract, reply, |passed| Crossing::of(&passed, is_bare(reply), plan, true)))
}

/// The head is the report without its value, or `null` if it says only that the reply is valid. There is no parcel if
/// that is so and the reply is its own value.
pub fn written(mut report: Report<Crossing>) -> Option<String> {
    let value = report.value.take();
    let mut report: Report = internal::without_value(report);
    let is_plain = report.valid
        && report.repairs.is_empty()
        && report.warnings.is_empty()
        && report.evidence.is_empty()
        && report.review.is_empty();
    match value {
        Some(Crossing::AsWritten) if is_plain => None,
        Some(Crossing::AsWritten) | None => Some(["[", &to_json(&report), "]"].concat()),
        Some(Crossing::Packed(lists)) if is_plain => Some(["[null,", &lists, "]"].concat()),
        Some(Crossing::Packed(lists)) => Some(["[", &to_json(&report), ",", &lists, "]"].concat()),
        Some(Crossing::InReport(value)) => {
            report.value = Some(value);
            Some(to_json(&report))
        }
    }
}

/// `{ticket, sites}`, where a site is `{rule, value, sound}`. In a parcel, the values follow that head.
pub fn begun(pending: &mut Pending, ticket: u32, plan: &mut [f64]) -> String {
    let Some(lists) = internal::view_sites(pending, |values| parcel::pack(values, plan)) else {
        return format!(r#"{{"ticket":{ticket},"sites":{}}}"#, to_json(&Site::all(pending.sites())));
    };
    let head = |site: &internal::Site| format!(r#"{{"rule":{},"sound":{}}}"#, site.rule, site.is_sound);
    let sites: Vec<String> = pending.sites().iter().map(head).collect();
    format!(r#"[{{"ticket":{ticket},"sites":[{}]}},{lists}]"#, sites.join(","))
}
