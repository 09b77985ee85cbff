//! How a run checks a reply: it merges parts into the earlier reply, sees that no item is lost, and has the engine check
//! the whole.

use super::Run;
use super::earlier::{Earlier, Order};
use super::patch::{Answer, Patch};
use crate::chat::{Finish, Reply};
use crate::checks::{Site, Verdicts};
use crate::engine::{Pending, decode_value};
use crate::json::Value;
use crate::report::{Issue, Repair, Report, Stage};
use crate::stream::refuse_prefix;

/// A reply that a run has checked but for the rules in Python or JavaScript.
pub struct PendingReply {
    reply: Reply,
    /// What the model wrote, if that was only parts.
    parts: Option<String>,
    /// What it took to read those parts.
    repairs: Vec<Repair>,
    check: Progress,
}

enum Progress {
    Refused(Report),
    /// The value is there if later replies have to keep its items.
    Waiting(Box<Pending>, Option<Value>),
}

impl PendingReply {
    /// The whole reply, with any parts in their places.
    pub fn reply(&self) -> &Reply {
        &self.reply
    }

    /// The values that those rules have to judge.
    pub fn sites(&self) -> &[Site] {
        match &self.check {
            Progress::Waiting(pending, _) => pending.sites(),
            Progress::Refused(_) => &[],
        }
    }
}

impl<T> Run<T> {
    /// The first half of [`Self::handle_reply`]. Pass the result to [`Self::resume_reply`] before anything else.
    #[doc(hidden)]
    pub fn begin_reply(&mut self, reply: Reply) -> PendingReply {
        let patch = self.take_patch();
        if let Some(patch) = &patch {
            self.earlier = Some(patch.earlier.clone());
        }
        let unfinished = || self.engine.refuse_unfinished(&reply.text, reply.finish);
        let check = match (reply.finish, &patch) {
            (Finish::Complete, Some(patch)) => return self.begin_parts(patch, reply),
            (Finish::Complete, None) => self.begin_whole(&reply.text),
            (Finish::Aborted, _) => {
                Progress::Refused(refuse_prefix(&self.engine, &reply.text).unwrap_or_else(unfinished))
            }
            _ => Progress::Refused(unfinished()),
        };
        PendingReply { reply, parts: None, repairs: Vec::new(), check }
    }

    /// The second half of [`Self::handle_reply`], with a verdict for each site.
    #[doc(hidden)]
    pub fn resume_reply(&mut self, pending: PendingReply, verdicts: &Verdicts) {
        if self.is_over {
            return;
        }
        let PendingReply { reply, parts, mut repairs, check } = pending;
        let mut report = match check {
            Progress::Refused(report) => report,
            Progress::Waiting(pending, kept) => {
                let report = self.conclude(*pending, verdicts);
                if let Some(value) = kept {
                    self.earlier = Some(Earlier::new(value, &report));
                }
                report
            }
        };
        repairs.retain(|repair| !report.repairs.contains(repair));
        report.repairs.append(&mut repairs);
        self.advance(reply, parts, report);
    }

    /// The typed value goes into the result, and the report has it as JSON.
    fn conclude(&mut self, pending: Pending, verdicts: &Verdicts) -> Report {
        pending.resume(verdicts, |subject, findings| {
            self.result.value = Some(decode_value(self.decode, subject, findings)?);
            Some(subject.tape.to_value(0))
        })
    }

    fn begin_parts(&self, patch: &Patch, mut reply: Reply) -> PendingReply {
        let check = match patch.apply(&self.engine, &reply.text) {
            Answer::Merged(merged, repairs) => match self.begin_keeping_items(&merged, Order::Fixed) {
                Ok(check) => {
                    let parts = Some(std::mem::replace(&mut reply.text, merged));
                    return PendingReply { reply, parts, repairs, check };
                }
                Err(lost) => self.parts_missing(&reply.text, &lost),
            },
            Answer::Other if self.engine.converted(&reply.text).is_some() => self.begin_whole(&reply.text),
            Answer::Other | Answer::Unreadable => self.parts_missing(&reply.text, "$"),
        };
        PendingReply { reply, parts: None, repairs: Vec::new(), check }
    }

    fn begin_whole(&self, text: &str) -> Progress {
        self.begin_keeping_items(text, Order::Free).unwrap_or_else(|lost| self.parts_missing(text, &lost))
    }

    /// A model that was once asked for parts may go on sending parts, and those can be a valid value too. So from then on
    /// each reply has to keep the items of the last good one. The error is the path of one that it does not keep.
    fn begin_keeping_items(&self, text: &str, order: Order) -> Result<Progress, String> {
        let mut kept = None;
        // A reply that cannot be read fails its check, and leaves the earlier one as the measure.
        if let Some(earlier) = &self.earlier
            && let Some(value) = self.engine.converted(text)
        {
            earlier.is_kept_in(&value, order)?;
            kept = Some(value);
        }
        Ok(Progress::Waiting(Box::new(self.engine.begin_check(text.to_owned())), kept))
    }

    fn parts_missing(&self, text: &str, lost: &str) -> Progress {
        let language = self.engine.language();
        let message = match lost {
            "$" => language.say("patch_unusable", &[]),
            path => language.say("patch_loses", &[("path", &path)]),
        };
        let feedback = self.earlier.as_ref().map(|earlier| format!("{message}\n{}", earlier.feedback));
        let report = self.engine.refuse(text, Issue::new(Stage::Syntax, "parts_missing", message));
        Progress::Refused(Report { feedback, ..report })
    }
}
