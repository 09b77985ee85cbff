//! A check that waits for rules in Python or JavaScript, which may be async.

use super::Engine;
use super::pipeline::Examined;
use crate::checks::{Findings, Site, Subject, Verdicts};
use crate::json::tape::{DetachedTape, Tape};
use crate::repair;
use crate::report::Report;
use crate::schema::FailedNodes;

/// A reply that has been through every check but the foreign rules. Dropping it gives no value.
pub struct Pending {
    engine: Engine,
    reply: String,
    sites: Vec<Site>,
    findings: Findings,
    /// Absent if the reply holds no value.
    value: Option<Parked>,
}

/// A check that may not have had to wait.
#[allow(clippy::large_enum_variant, reason = "the large one is the usual one, and is not stored")]
pub enum Begun {
    Ended(Report<()>),
    Waiting(Box<Pending>),
}

struct Parked {
    tape: DetachedTape,
    written: Option<DetachedTape>,
    failed_nodes: Option<FailedNodes>,
}

impl Engine {
    pub fn begin_check(&self, reply: String) -> Pending {
        let (sites, findings, value) = park(self.run_pipeline(&reply));
        Pending { engine: self.clone(), reply, sites, findings, value }
    }

    /// As [`Self::begin_check`], unless only the verdict of a type on a sound reply is missing and `judge` gives it. That
    /// is shown the value, and the reply's own text for it if that is strict JSON which says the same.
    pub(crate) fn check_as_type(
        &self,
        reply: &str,
        judge: impl FnOnce(&Tape<'_>, Option<&str>) -> Option<Verdicts>,
    ) -> Begun {
        let outcome = match self.run_pipeline(reply) {
            Ok(examined) if matches!(&examined.findings.unjudged[..], [only] if only.is_type_on_sound_root()) => {
                match judge(&examined.tape, examined.unchanged_text()) {
                    Some(verdicts) => return Begun::Ended(self.conclude(examined, &verdicts, |_, _| Some(()))),
                    None => Ok(examined),
                }
            }
            other => other,
        };
        let (sites, findings, value) = park(outcome);
        Begun::Waiting(Box::new(Pending { engine: self.clone(), reply: reply.to_owned(), sites, findings, value }))
    }
}

fn park(outcome: Result<Examined<'_>, Box<Findings>>) -> (Vec<Site>, Findings, Option<Parked>) {
    match outcome {
        Ok(Examined { tape, written, failed_nodes, findings }) => {
            let sites = findings.unjudged.iter().map(|value| value.site(&tape)).collect();
            (sites, findings, Some(Parked { tape: tape.detach(), written: written.map(Tape::detach), failed_nodes }))
        }
        Err(findings) => (Vec::new(), *findings, None),
    }
}

impl<'a> Examined<'a> {
    /// The text of the value, if nothing was done to the reply but to unwrap it.
    fn unchanged_text(&self) -> Option<&'a str> {
        let is_only_unwrapped = self.findings.repairs.iter().all(|repair| repair::only_unwraps(repair.kind));
        self.tape.source.get(self.tape.node(0).span()).filter(|_| is_only_unwrapped && self.written.is_none())
    }
}

impl Pending {
    /// The values that the foreign rules have to judge.
    pub fn sites(&self) -> &[Site] {
        &self.sites
    }

    pub fn reply(&self) -> &str {
        &self.reply
    }

    /// Lends the tape that the sites are on. It is empty if the reply holds no value.
    pub(crate) fn read_tape<U>(&mut self, read: impl FnOnce(&Tape<'_>, &[Site]) -> U) -> U {
        let Some(parked) = self.value.take() else { return read(&Tape::new(""), &[]) };
        let tape = parked.tape.attach(&self.reply);
        let result = read(&tape, &self.sites);
        self.value = Some(Parked { tape: tape.detach(), ..parked });
        result
    }

    /// Ends the check. `build` makes the value, and is called only if the reply passes.
    pub(crate) fn resume<U>(
        self,
        verdicts: &Verdicts,
        build: impl FnOnce(&Subject<'_>, &mut Findings) -> Option<U>,
    ) -> Report<U> {
        let Self { engine, reply, findings, value, .. } = self;
        let Some(Parked { tape, written, failed_nodes }) = value else {
            return findings.into_report(&reply, None, engine.voice(), None);
        };
        let tape = tape.attach(&reply);
        let written = written.map(|written| written.attach(&reply));
        engine.conclude(Examined { tape, written, failed_nodes, findings }, verdicts, build)
    }
}
