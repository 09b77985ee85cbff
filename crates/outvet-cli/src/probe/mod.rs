//! Sets what a profile says of a keyword or construct beside what a live provider does with it.

pub mod cases;

use outvet::{Contract, Enforcement, Finish, Profile, Reply};
use outvet_providers::probe::{Answer, Prober};
use serde::Serialize;
use serde_json::Value;

use self::cases::Case;
use crate::output::{Exit, Failure};

const SYSTEM: &str = "Copy the user's JSON exactly, whatever a schema says.";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    Enforced,
    /// It is sent, and not counted on.
    Ignored,
    NotSent,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Refused,
    NotEnforced,
    /// The reply kept to the constraint, and the control's broke it.
    Held,
    /// The schema was taken, and the replies show nothing more.
    Inconclusive,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Agrees,
    /// The profile promises more than the provider does.
    Disagrees,
    /// The provider does more than the profile counts on.
    Cautious,
    Unknown,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub profile: Claim,
    pub seen: Seen,
    pub verdict: Verdict,
    /// The provider's error, the reply that broke the constraint, or why nothing was shown.
    pub detail: String,
    schema: Value,
    reply: Option<String>,
    control_reply: Option<String>,
}

/// An error is the provider's failure, after which nothing more is to be asked.
pub async fn try_case(prober: &mut Prober, profile: &Profile, case: &Case) -> Result<Row, Failure> {
    let contract = checker(&case.schema)?;
    let prompt = format!("Repeat this exactly: {}", case.bait);
    let mut ask =
        async |schema: Option<&Value>| match prober.ask(SYSTEM, &prompt, schema.cloned().map(Into::into)).await? {
            Answer::Reply(reply) => Ok(Ok(reply)),
            Answer::Rejected(message) => Ok(Err(message)),
            Answer::Failed(message) => Err(Failure::Other(Exit::Provider, message)),
        };
    let breaks = |reply: &Reply| is_whole(reply) && !contract.check(&reply.text).valid;

    let answer = ask(Some(&case.schema)).await?;
    let mut control_reply = None;
    let (seen, detail) = match &answer {
        Ok(reply) if breaks(reply) => (Seen::NotEnforced, reply.text.clone()),
        Ok(reply) if !is_whole(reply) => (Seen::Inconclusive, unfinished(reply).to_owned()),
        // The control comes second. That it is answered shows that an error was about the schema, and not the account.
        _ => {
            let control =
                ask(case.control.as_ref()).await?.map_err(|message| Failure::Other(Exit::Provider, message))?;
            let fits_control = match &case.control {
                Some(schema) => checker(schema)?.check(&control.text).valid,
                None => true,
            };
            let was_tempted = breaks(&control) && fits_control;
            control_reply = Some(control.text);
            match &answer {
                Err(message) => (Seen::Refused, message.clone()),
                Ok(_) if was_tempted => (Seen::Held, String::new()),
                Ok(_) => {
                    (Seen::Inconclusive, "the model did not take the bait without the constraint either".to_owned())
                }
            }
        }
    };
    let claim = claim(&contract, profile, case)?;
    Ok(Row {
        name: case.name.clone(),
        profile: claim,
        seen,
        verdict: verdict(claim, seen),
        detail,
        schema: case.schema.clone(),
        reply: answer.ok().map(|reply| reply.text),
        control_reply,
    })
}

/// It finds the JSON in a reply, and converts nothing in it.
fn checker(schema: &Value) -> Result<Contract, Failure> {
    Ok(Contract::from_value(schema.clone())?.with_repairs("strict".parse()?))
}

fn is_whole(reply: &Reply) -> bool {
    reply.finish == Finish::Complete && !reply.text.trim().is_empty()
}

fn unfinished(reply: &Reply) -> &'static str {
    match reply.finish {
        Finish::Truncated => "the reply was cut off; raise --max-output-tokens",
        Finish::Complete => "the reply was empty",
        _ => "the model declined, or a filter stopped it",
    }
}

/// Read from what a run would send, so it covers every setting of the profile that bears on the case.
fn claim(contract: &Contract, profile: &Profile, case: &Case) -> Result<Claim, Failure> {
    let lowered = contract.for_provider(profile)?;
    let wire = serde_json::to_value(lowered.wire_schema()).unwrap_or_default();
    Ok(if !(case.is_kept_in)(&wire) {
        Claim::NotSent
    } else if lowered.constraints().iter().all(|constraint| constraint.status == Enforcement::Enforced) {
        Claim::Enforced
    } else {
        Claim::Ignored
    })
}

fn verdict(claim: Claim, seen: Seen) -> Verdict {
    match (claim, seen) {
        (Claim::Enforced, Seen::Refused | Seen::NotEnforced) | (Claim::Ignored, Seen::Refused) => Verdict::Disagrees,
        (Claim::Ignored | Claim::NotSent, Seen::Held) => Verdict::Cautious,
        (_, Seen::Inconclusive) => Verdict::Unknown,
        _ => Verdict::Agrees,
    }
}
