//! Finds the reply in one line of a log or of a batch's results.

use outvet::internal::{self, Kind, View};
use outvet::{Error, Finish, Map, Value};

use super::ending::{self, ReplyPlace, Unfinished};
use super::non_finite;

/// Why a line has nothing to check.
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

/// What was read from one line. Each thread has one entry, whose buffers serve every line.
#[derive(Clone, Default)]
pub(super) struct Entry {
    pub id: Option<Value>,
    pub reply: String,
    pub unfinished: Option<Unfinished>,
    pub overrides: LineOverrides,
    pub sources: Option<Value>,
    pub is_from_provider: bool,
}

/// The parameters, the provider's profile and the tools that a line sets for its own check.
#[derive(Clone, Default, PartialEq)]
pub(super) struct LineOverrides {
    pub params: Map,
    pub profile: Option<String>,
    pub tools: Option<Value>,
}

impl Entry {
    pub fn parse(&mut self, line: &str, field: Option<&[String]>) -> Result<(), Unreadable> {
        let error = match internal::parse(line, |view| self.read(view, line, field)) {
            Ok(outcome) => return outcome,
            Err(error) => error,
        };
        let Some(with_nulls) = non_finite::as_null(line) else { return Err(not_json(line, &error)) };
        internal::parse(&with_nulls, |view| self.read(view, &with_nulls, field))
            .map_err(|error| not_json(line, &error))??;
        // `NaN` and `Infinity` are harmless elsewhere in the line. Inside the reply they are faults, so they are put
        // back.
        let marked = non_finite::as_placeholders(line);
        let mut marked_entry = Self::default();
        if let Ok(Ok(())) = internal::parse(&marked, |view| marked_entry.read(view, &marked, field))
            && marked_entry.reply != self.reply
        {
            self.reply = non_finite::restore(&marked_entry.reply);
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
        self.overrides.profile = present("wire_profile").and_then(View::as_str).map(str::to_owned);
        self.overrides.params = match present("params").map(View::to_value) {
            None => Map::default(),
            Some(Value::Object(params)) => params,
            Some(_) => return Err(Unreadable::new("params", "`params` must be an object of names and values")),
        };
        self.sources = present("sources").map(View::to_value);
        self.unfinished = None;
        let place = match field {
            Some([.., last]) if last == "content" || last == "text" => ReplyPlace::MessageText,
            _ => ReplyPlace::Other,
        };
        let mut enter = |holder: View<'l>, step: &str| {
            if let Some(unfinished) = ending::of(holder, place) {
                self.unfinished = Some(unfinished);
            }
            holder.get(step)
        };
        let found = match field {
            Some(steps) => steps.iter().try_fold(line, |view, step| enter(view, step)),
            None => enter(line, "reply"),
        };
        match found {
            Some(reply) if reply.kind() == Kind::String => reply.text().clone_into(&mut self.reply),
            Some(reply) if reply.kind() == Kind::Null => return Err(Unreadable::new("no_reply", "the reply is null")),
            // The reply was logged as a parsed value, not as text.
            Some(value) => self.reply = value.to_value().to_string(),
            None if field.is_none() => return self.read_result(line, text),
            None => return Err(no_reply(line, &field.unwrap_or_default().join("."))),
        }
        Ok(())
    }

    /// A line of OpenAI's, Anthropic's or Gemini's batch results, or a whole response.
    fn read_result(&mut self, view: View<'_>, text: &str) -> Result<(), Unreadable> {
        let line: serde_json::Value = serde_json::from_str(text).map_err(|error| Unreadable::new("not_json", error))?;
        let body = response_body(&line)?;
        if ["choices", "candidates"].iter().any(|name| !body[name][1].is_null()) {
            return Err(Unreadable::new("no_reply", "the response has several choices; name one with --field"));
        }
        let reply = match outvet_providers::read_reply(body) {
            Ok(reply) => reply,
            Err(reason) if is_batch_result(&line) => return Err(Unreadable::new("provider_error", reason)),
            Err(_) => return Err(no_reply(view, "reply")),
        };
        if reply.finish != Finish::Complete {
            self.unfinished = Some(Unfinished { finish: reply.finish, reason: None });
        }
        self.reply = reply.text;
        self.is_from_provider = true;
        Ok(())
    }
}

fn has_batch_id(line: &serde_json::Value) -> bool {
    ["custom_id", "key", "metadata"].iter().any(|name| line.get(name).is_some())
}

fn is_batch_result(line: &serde_json::Value) -> bool {
    has_batch_id(line) && (line["response"].is_object() || line["result"].is_object() || !line["error"].is_null())
}

/// The provider's response or error inside a batch result. Any other line is taken to be the response itself.
fn response_body(line: &serde_json::Value) -> Result<&serde_json::Value, Unreadable> {
    // Anthropic's results have a `result` with a type.
    let result = &line["result"];
    if has_batch_id(line)
        && let Some(ending) = result["type"].as_str()
    {
        return match ending {
            "succeeded" => Ok(&result["message"]),
            "errored" => Ok(&result["error"]),
            _ => Err(Unreadable::new("provider_error", format!("the request ended as `{ending}`"))),
        };
    }
    let response = &line["response"];
    if !line["error"].is_null() || !response.is_object() {
        return Ok(line);
    }
    // OpenAI wraps the body with its status, and Gemini does not.
    let Some(body) = response.get("body") else { return Ok(response) };
    match response["status_code"].as_u64() {
        Some(status @ 300..) if body["error"].is_null() => {
            Err(Unreadable::new("provider_error", format!("HTTP {status}")))
        }
        _ => Ok(body),
    }
}

fn not_json(line: &str, error: &Error) -> Unreadable {
    if line.ends_with("},") {
        return Unreadable::new("not_json", "the line is not JSON, since it ends with a comma; JSONL has none there");
    }
    let problem = error.problems().first().map(|problem| (problem.column.unwrap_or(1), problem.message.as_str()));
    let (column, reason) = problem.unwrap_or_default();
    let message = format!("the line is not JSON, at column {column}: {reason}");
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
