//! Finds the reply in one line of a log or of a batch's results, and checks it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use outvet::internal::{self, Kind, View};
use outvet::{Contract, Error, Finish, Map, Profile, Report, Value};
use serde::Serialize;
use serde_json::json;

use super::batches::Batch;
use super::ending::{self, Unfinished};
use super::non_finite;
use super::summary::{Place, Tally};

/// Why a line has no reply to check.
#[derive(Clone)]
pub struct Unreadable {
    pub kind: &'static str,
    pub message: String,
}

impl Unreadable {
    pub fn new(kind: &'static str, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }
}

/// What a line says. Each thread has one, whose buffer is used again.
#[derive(Clone, Default)]
struct Entry {
    id: Option<Value>,
    reply: String,
    unfinished: Option<Unfinished>,
    terms: Terms,
    is_from_provider: bool,
}

/// What a line changes in the contract.
#[derive(Clone, Default, PartialEq)]
struct Terms {
    params: Map,
    profile: Option<String>,
}

#[derive(Clone)]
pub struct Auditor {
    contract: Contract,
    params: Map,
    field: Option<Vec<String>>,
    writes_reports: bool,
    entry: Entry,
    /// The contract for the last line, which the next is likely to share.
    bound: (Terms, Result<Contract, Unreadable>),
}

#[derive(Serialize)]
struct Row<'r, R> {
    #[serde(flatten)]
    place: Place<'r>,
    #[serde(flatten)]
    report: R,
}

impl Auditor {
    /// A line's own `params` go over those given here.
    pub fn new(contract: &Contract, params: Map, field: Option<&str>, writes_reports: bool) -> Result<Self, Error> {
        let bound = match contract.with_params(params.clone()) {
            // The lines may yet bring what is missing.
            Err(error) if error.problems().iter().all(|problem| problem.message.ends_with("is missing")) => {
                Err(Unreadable::new("params", error))
            }
            bound => Ok(bound?),
        };
        let steps = |path: &str| {
            let steps = path.trim_start_matches('$').split(['.', '[', ']']);
            steps.filter(|step| !step.is_empty()).map(str::to_owned).collect()
        };
        let (contract, field, bound) = (contract.clone(), field.map(steps), (Terms::default(), bound));
        Ok(Self { contract, params, field, writes_reports, entry: Entry::default(), bound })
    }

    pub(super) fn audit(&mut self, batch: &Batch, reports: &mut Vec<u8>) -> Tally {
        let (mut tally, mut line, mut start) = (Tally::default(), batch.first_line, 0);
        for end in memchr::memchr_iter(b'\n', &batch.text) {
            let text = batch.text[start..end].trim_ascii();
            let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii();
            if !text.is_empty() {
                // The other threads wait for this batch, so even a bug must not end it.
                let outcome = catch_unwind(AssertUnwindSafe(|| self.check(text)))
                    .unwrap_or_else(|_| Err(Unreadable::new("internal", "outvet failed on this line")));
                self.record(outcome, &batch.file, line, &mut tally, reports);
            }
            (line, start) = (line + 1, end + 1);
        }
        if let Some(trouble) = &batch.trouble {
            self.record(Err(trouble.clone()), &batch.file, line, &mut tally, reports);
        }
        tally
    }

    fn record(
        &mut self,
        outcome: Result<Report, Unreadable>,
        file: &str,
        line: u64,
        tally: &mut Tally,
        reports: &mut Vec<u8>,
    ) {
        let id = self.entry.id.take();
        let place = Place { file, line, id: id.as_ref() };
        tally.count(&outcome, place, std::mem::take(&mut self.entry.is_from_provider));
        if !self.writes_reports {
            return;
        }
        // Writing to memory cannot fail.
        _ = match outcome {
            Ok(report) => serde_json::to_writer(&mut *reports, &Row { place, report }),
            Err(Unreadable { kind, message }) => {
                let errors = [json!({"stage": "input", "path": "$", "type": kind, "message": message})];
                let report = json!({"valid": false, "stage": "input", "errors": errors, "warnings": [], "repairs": []});
                serde_json::to_writer(&mut *reports, &Row { place, report })
            }
        };
        reports.push(b'\n');
    }

    fn check(&mut self, line: &[u8]) -> Result<Report, Unreadable> {
        let line = simdutf8::basic::from_utf8(line)
            .map_err(|_| Unreadable::new("not_utf8", "the line is not UTF-8 text; save the file as UTF-8"))?;
        self.entry.parse(line, self.field.as_deref())?;
        if self.bound.0 != self.entry.terms {
            self.bound = (self.entry.terms.clone(), self.bind(&self.entry.terms));
        }
        let (contract, reply) = (self.bound.1.as_ref().map_err(Unreadable::clone)?, &self.entry.reply);
        let Some(Unfinished { finish, reason }) = &self.entry.unfinished else {
            return Ok(if self.writes_reports {
                contract.check(reply)
            } else {
                internal::check_without_value(contract, reply)
            });
        };
        let mut report = contract.refuse_unfinished(reply, *finish);
        if let (Some(reason), Some(error)) = (reason, report.errors.first_mut()) {
            error.message = format!("The log does not show that the reply is complete: {reason}.");
        }
        Ok(report)
    }

    fn bind(&self, terms: &Terms) -> Result<Contract, Unreadable> {
        let mut params = self.params.clone();
        terms.params.iter().for_each(|(name, value)| params.insert(name, value.clone()));
        let contract = self.contract.with_params(params).map_err(|error| Unreadable::new("params", error))?;
        let Some(name) = &terms.profile else { return Ok(contract) };
        let lowered = Profile::named(name).and_then(|profile| contract.for_provider(&profile));
        lowered.map_err(|error| Unreadable::new("wire_profile", error))
    }
}

impl Entry {
    fn parse(&mut self, line: &str, field: Option<&[String]>) -> Result<(), Unreadable> {
        let error = match internal::parse(line, |view| self.read(view, line, field)) {
            Ok(outcome) => return outcome,
            Err(error) => error,
        };
        let Some(with_nulls) = non_finite::as_null(line) else { return Err(not_json(line, &error)) };
        internal::parse(&with_nulls, |view| self.read(view, &with_nulls, field))
            .map_err(|error| not_json(line, &error))??;
        // Inside the reply they are the reply's fault, so there they are put back.
        let (marked, mut again) = (non_finite::as_placeholders(line), Self::default());
        if let Ok(Ok(())) = internal::parse(&marked, |view| again.read(view, &marked, field))
            && again.reply != self.reply
        {
            self.reply = non_finite::restore(&again.reply);
        }
        Ok(())
    }

    fn read<'l>(&mut self, line: View<'l>, text: &str, field: Option<&[String]>) -> Result<(), Unreadable> {
        // If the whole line is the reply, none of its keys is about it.
        let is_bare = field.is_some_and(<[String]>::is_empty);
        let present = |name: &str| line.get(name).filter(|member| member.kind() != Kind::Null && !is_bare);
        self.id = ["custom_id", "key", "id"].into_iter().find_map(present).and_then(|id| {
            (matches!(id.kind(), Kind::String | Kind::Number) && id.text().len() <= 256).then(|| id.to_value())
        });
        self.terms.profile = present("wire_profile").and_then(View::as_str).map(str::to_owned);
        self.terms.params = match present("params").map(View::to_value) {
            None => Map::default(),
            Some(Value::Object(params)) => params,
            Some(_) => return Err(Unreadable::new("params", "`params` must be an object of names and values")),
        };
        self.unfinished = None;
        let is_message_text = field.and_then(<[String]>::last).is_some_and(|step| step == "content" || step == "text");
        let mut enter = |holder: View<'l>, step: &str| {
            self.unfinished = ending::of(holder, is_message_text).or(self.unfinished.take());
            holder.get(step)
        };
        let found = match field {
            Some(steps) => steps.iter().try_fold(line, |view, step| enter(view, step)),
            None => enter(line, "reply"),
        };
        match found {
            Some(reply) if reply.kind() == Kind::String => reply.text().clone_into(&mut self.reply),
            Some(reply) if reply.kind() == Kind::Null => return Err(Unreadable::new("no_reply", "the reply is null")),
            // It was logged after it had been parsed.
            Some(value) => self.reply = value.to_value().to_string(),
            None if field.is_none() => return self.read_result(line, text),
            None => return Err(no_reply(line, &field.unwrap_or_default().join("."))),
        }
        Ok(())
    }

    /// A line of OpenAI's, Anthropic's or Gemini's batch results, or a whole response.
    fn read_result(&mut self, view: View<'_>, text: &str) -> Result<(), Unreadable> {
        let line: serde_json::Value = serde_json::from_str(text).map_err(|error| Unreadable::new("not_json", error))?;
        let has_id = ["custom_id", "key", "metadata"].iter().any(|name| line.get(name).is_some());
        let failed = |what: &dyn ToString| Unreadable::new("provider_error", what.to_string());
        let (response, result) = (&line["response"], &line["result"]);
        let body = match result["type"].as_str().filter(|_| has_id) {
            Some("succeeded") => &result["message"],
            Some("errored") => &result["error"],
            Some(ending) => return Err(failed(&format!("the request ended as `{ending}`"))),
            None if !line["error"].is_null() || !response.is_object() => &line,
            None => match (response.get("body"), response["status_code"].as_u64()) {
                (Some(body), Some(status @ 300..)) if body["error"].is_null() => {
                    return Err(failed(&format!("HTTP {status}")));
                }
                (body, _) => body.unwrap_or(response),
            },
        };
        let is_known = has_id && (response.is_object() || result.is_object() || !line["error"].is_null());
        if ["choices", "candidates"].iter().any(|name| !body[name][1].is_null()) {
            return Err(Unreadable::new("no_reply", "the response has several choices; name one with --field"));
        }
        let reply = outvet_providers::read_reply(body)
            .map_err(|reason| if is_known { failed(&reason) } else { no_reply(view, "reply") })?;
        if reply.finish != Finish::Complete {
            self.unfinished = Some(Unfinished { finish: reply.finish, reason: None });
        }
        self.reply = reply.text;
        self.is_from_provider = true;
        Ok(())
    }
}

fn not_json(line: &str, error: &Error) -> Unreadable {
    let problem = error.problems().first().map(|problem| (problem.column.unwrap_or(1), problem.message.as_str()));
    let message = match problem.unwrap_or_default() {
        _ if line.ends_with("},") => {
            "the line is not JSON, since it ends with a comma; JSONL has none there".to_owned()
        }
        (column, reason) => format!("the line is not JSON, at column {column}: {reason}"),
    };
    Unreadable::new("not_json", message)
}

fn no_reply(line: View<'_>, field: &str) -> Unreadable {
    let message = if line.kind() == Kind::Object {
        let keys: Vec<&str> = line.members().map(|(key, _)| key).filter(|key| key.len() <= 60).take(10).collect();
        format!("the line has no `{field}`; name the reply's place with --field (its keys: {})", keys.join(", "))
    } else {
        "the line is not an object; use --field '$' if it is the reply, or `jq -c '.[]'` if it lists records".to_owned()
    };
    Unreadable::new("no_reply", message)
}
