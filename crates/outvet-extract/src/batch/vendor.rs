//! The forms of OpenAI's and Anthropic's batch APIs, as pure functions.

use std::io::{self, Write};

use outvet_providers::batch::{BatchApi, Outcome};
use serde_json::Value;

use super::ledger::Mark;

/// More than a request's line, and the wrapping of a whole batch, add to its body.
pub const LINE_OVERHEAD: usize = 256;

pub const CANCELLED: &str = "the batch was cancelled";
const EXPIRED: &str = "the batch expired before the request was run";

/// For one batch.
pub struct Limits {
    pub requests: usize,
    pub bytes: usize,
}

pub fn limits(api: BatchApi) -> Limits {
    match api {
        BatchApi::OpenAi(_) => Limits { requests: 50_000, bytes: 200_000_000 },
        BatchApi::Anthropic => Limits { requests: 100_000, bytes: 256_000_000 },
    }
}

/// The path of the list of batches, followed by `more`.
pub fn path<'p>(api: BatchApi, more: &[&'p str]) -> Vec<&'p str> {
    let list: &[&str] = if api == BatchApi::Anthropic { &["messages", "batches"] } else { &["batches"] };
    [list, more].concat()
}

/// A line of OpenAI's file, or an item of Anthropic's list.
pub fn write_request(out: &mut impl Write, api: BatchApi, is_first: bool, id: &str, body: &str) -> io::Result<()> {
    match api {
        BatchApi::OpenAi(url) => writeln!(out, r#"{{"custom_id":"{id}","method":"POST","url":"{url}","body":{body}}}"#),
        BatchApi::Anthropic => {
            let comma = if is_first { "" } else { "," };
            writeln!(out, r#"{comma}{{"custom_id":"{id}","params":{body}}}"#)
        }
    }
}

/// The media type of a batch's requests, and what goes before and after them.
pub fn wrapping(api: BatchApi) -> (&'static str, &'static str, &'static str) {
    match api {
        // No line of JSON starts with dashes, so the boundary cannot be among the requests.
        BatchApi::OpenAi(_) => (
            "multipart/form-data; boundary=outvet-batch-boundary",
            "--outvet-batch-boundary\r\nContent-Disposition: form-data; name=\"purpose\"\r\n\r\nbatch\r\n\
             --outvet-batch-boundary\r\nContent-Disposition: form-data; name=\"file\"; filename=\"outvet.jsonl\"\r\n\
             Content-Type: application/octet-stream\r\n\r\n",
            "\r\n--outvet-batch-boundary--\r\n",
        ),
        BatchApi::Anthropic => ("application/json", r#"{"requests":["#, "]}"),
    }
}

#[derive(PartialEq)]
pub enum Phase {
    Running,
    Ended,
    Cancelled,
    /// Nothing was run. OpenAI's queue may have room later.
    Failed {
        reason: String,
        is_queue_full: bool,
    },
}

/// What a provider says of a batch.
pub struct Status {
    pub mark: Mark,
    pub phase: Phase,
    pub requests: u64,
    pub succeeded: u64,
    pub input_file: Option<String>,
    /// The paths of its results. Anthropic's `results_url` is not among them, since it could lead a key elsewhere.
    pub results: Vec<Vec<String>>,
}

impl Status {
    pub fn read(api: BatchApi, batch: &Value) -> Option<Self> {
        let id = batch["id"].as_str().filter(|id| !id.is_empty())?;
        let count = |name: &str| batch["request_counts"][name].as_u64().unwrap_or(0);
        let owned = |path: &[&str]| path.iter().map(|segment| (*segment).to_owned()).collect();
        if api == BatchApi::Anthropic {
            let counts = ["processing", "succeeded", "errored", "canceled", "expired"].map(count);
            return Some(Self {
                // Fractions of a second come in any length, and would not sort.
                mark: Mark { id: id.to_owned(), created: text(&batch["created_at"]).chars().take(19).collect() },
                phase: if batch["processing_status"].as_str()? == "ended" { Phase::Ended } else { Phase::Running },
                requests: counts.into_iter().fold(0, u64::saturating_add),
                succeeded: count("succeeded"),
                input_file: None,
                results: vec![owned(&path(api, &[id, "results"]))],
            });
        }
        let files = ["output_file_id", "error_file_id"].map(|name| text(&batch[name]));
        let files = files.into_iter().filter(|file| !file.is_empty());
        let results: Vec<Vec<String>> = files.map(|file| owned(&["files", file, "content"])).collect();
        let phase = match batch["status"].as_str()? {
            "failed" if results.is_empty() => failure(&batch["errors"]["data"]),
            "completed" | "expired" | "failed" => Phase::Ended,
            "cancelled" => Phase::Cancelled,
            _ => Phase::Running,
        };
        Some(Self {
            mark: Mark { id: id.to_owned(), created: format!("{:020}", batch["created_at"].as_u64().unwrap_or(0)) },
            phase,
            requests: count("total"),
            succeeded: count("completed"),
            input_file: batch["input_file_id"].as_str().map(str::to_owned),
            results,
        })
    }
}

fn failure(errors: &Value) -> Phase {
    let error = &errors[0];
    let reason = if error.is_null() { "no reason was given".to_owned() } else { describe(error) };
    Phase::Failed { reason, is_queue_full: error["code"] == "token_limit_exceeded" }
}

fn describe(error: &Value) -> String {
    format!("{} ({})", text(&error["message"]), text(&error["code"]))
}

/// Reads a line of the results.
pub fn outcome(api: BatchApi, line: &Value) -> Option<Outcome> {
    let answered = |status, body: &Value| Outcome::Answered { status, body: body.to_string() };
    if api == BatchApi::Anthropic {
        let result = &line["result"];
        return Some(match result["type"].as_str()? {
            "succeeded" => answered(200, &result["message"]),
            "errored" => answered(anthropic_status(text(&result["error"]["error"]["type"])), &result["error"]),
            "expired" => Outcome::Lost(EXPIRED.to_owned()),
            "canceled" => Outcome::Dropped(CANCELLED.to_owned()),
            other => Outcome::Dropped(format!("the request ended as `{other}`")),
        });
    }
    let response = &line["response"];
    if let Some(status) = response["status_code"].as_u64().and_then(|status| u16::try_from(status).ok()) {
        return Some(answered(status, &response["body"]));
    }
    Some(match line.get("error").filter(|error| error.is_object())?["code"].as_str() {
        Some("batch_expired") => Outcome::Lost(EXPIRED.to_owned()),
        Some("batch_cancelled") => Outcome::Dropped(CANCELLED.to_owned()),
        _ => Outcome::Lost(format!("the request was not run: {}", describe(&line["error"]))),
    })
}

/// The HTTP status that a direct request would have had with this type of error.
fn anthropic_status(kind: &str) -> u16 {
    match kind {
        "authentication_error" => 401,
        "billing_error" => 402,
        "permission_error" => 403,
        "not_found_error" => 404,
        "request_too_large" => 413,
        "rate_limit_error" => 429,
        "api_error" => 500,
        "timeout_error" => 504,
        "overloaded_error" => 529,
        _ => 400,
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
