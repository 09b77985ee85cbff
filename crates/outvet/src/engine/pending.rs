//! A check that waits for rules in Python or JavaScript, which may be async.

use super::Engine;
use super::pipeline::Examined;
use crate::checks::{Findings, Site, Subject, Verdicts};
use crate::json::tape::{DetachedTape, Tape};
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

struct Parked {
    tape: DetachedTape,
    written: Option<DetachedTape>,
    failed_nodes: Option<FailedNodes>,
}

impl Engine {
    pub fn begin_check(&self, reply: String) -> Pending {
        let mut sites = Vec::new();
        let (findings, value) = match self.run_pipeline(&reply) {
            Ok(Examined { tape, written, failed_nodes, findings }) => {
                sites.extend(findings.unjudged.iter().map(|value| value.site(&tape)));
                (findings, Some(Parked { tape: tape.detach(), written: written.map(Tape::detach), failed_nodes }))
            }
            Err(findings) => (*findings, None),
        };
        Pending { engine: self.clone(), reply, sites, findings, value }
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
