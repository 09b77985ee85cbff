//! A server with OpenAI's and Anthropic's batch APIs, whose model is a function. It answers direct requests too.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::{Received, Scripted, Step};

/// What becomes of one request of a batch.
#[derive(Clone)]
pub enum Fate {
    Answered(Step),
    Expired,
    Cancelled,
    /// The results have no line for it.
    Missing,
}

type Model = dyn Fn(&str, &Value) -> Fate + Send + Sync;
type Fault = dyn Fn(&Received, &dyn Fn() -> Step) -> Step + Send + Sync;

/// Few enough that a client has to turn pages.
const PAGE: usize = 2;

struct Batch {
    id: String,
    api: &'static str,
    /// OpenAI's request for the batch.
    order: Value,
    bodies: Vec<Value>,
    fates: Vec<(String, Fate)>,
    /// The code with which it fails as a whole.
    failure: Option<String>,
    /// It ends when it is looked at, or the batches are listed, for the second time.
    looks: usize,
}

#[derive(Default)]
struct State {
    files: HashMap<String, String>,
    batches: Vec<Batch>,
    is_held: bool,
    next_failures: Vec<Option<String>>,
    fault: Option<Arc<Fault>>,
}

pub struct BatchServer {
    /// The base URL for Anthropic. OpenAI's has `/v1` after it.
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl BatchServer {
    /// `model` is given the API (`responses`, `chat` or `anthropic`) and the body of each request.
    pub fn start(model: impl Fn(&str, &Value) -> Fate + Send + Sync + 'static) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = Scripted::answering(move |request| {
            let usual = || shared.lock().unwrap().answer(request, &model);
            let fault = shared.lock().unwrap().fault.clone();
            fault.map_or_else(usual, |fault| fault(request, &usual))
        });
        Self { url: server.url, state }
    }

    /// From now on `fault` answers each HTTP request. Calling its second argument does what the server usually does.
    pub fn intercept(&self, fault: impl Fn(&Received, &dyn Fn() -> Step) -> Step + Send + Sync + 'static) {
        self.state.lock().unwrap().fault = Some(Arc::new(fault));
    }

    /// While it is held, no batch ends.
    pub fn hold(&self, is_held: bool) {
        self.state.lock().unwrap().is_held = is_held;
    }

    /// For each of the next batches of OpenAI's, the code with which it fails as a whole, if it does.
    pub fn fail_next(&self, codes: &[Option<&str>]) {
        self.state.lock().unwrap().next_failures = codes.iter().rev().map(|code| code.map(str::to_owned)).collect();
    }

    /// The bodies of the requests in each batch that was run, and so paid for.
    pub fn batches(&self) -> Vec<Vec<Value>> {
        let state = self.state.lock().unwrap();
        state.batches.iter().filter(|batch| batch.failure.is_none()).map(|batch| batch.bodies.clone()).collect()
    }
}

impl State {
    fn answer(&mut self, request: &Received, model: &Model) -> Step {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let segments: Vec<&str> = path.trim_start_matches("/v1/").split('/').collect();
        let is_anthropic = segments[0] == "messages";
        let api = if is_anthropic { "anthropic" } else { "responses" };
        let has = |name: &str| request.headers.contains_key(name);
        let has_key = has("authorization") || (is_anthropic && has("x-api-key"));
        if !has_key || (is_anthropic && !has("anthropic-version")) {
            return Step::error(api, 401, "a header is missing");
        }
        let answer = match (request.method.as_str(), &segments[..]) {
            ("POST", ["files"]) => self.upload(request),
            ("POST", ["batches"]) => self.create_from_file(&request.body, model),
            ("POST", ["messages", "batches"]) => {
                let lines = request.body["requests"].as_array().cloned().unwrap_or_default();
                self.create("anthropic", Value::Null, &lines, model)
            }
            ("POST", _) => api_at(path).and_then(|api| match model(api, &request.body) {
                Fate::Answered(step) => Some(step),
                _ => None,
            }),
            (_, ["batches"] | ["messages", "batches"]) => Some(self.list(is_anthropic, query, request)),
            (_, ["batches", id] | ["messages", "batches", id]) => {
                let is_held = self.is_held;
                self.batch(id).map(|batch| {
                    batch.looks += usize::from(!is_held);
                    Step::json(200, batch.describe(request))
                })
            }
            (_, ["messages", "batches", id, "results"]) => self.batch(id).and_then(|batch| batch.results(|_| true)),
            (_, ["files", id, "content"]) => id
                .split_once('-')
                .and_then(|(kind, id)| self.batch(id)?.results(|fate| fate.is_success() == (kind == "output"))),
            _ => None,
        };
        let status = if request.method == "POST" { 400 } else { 404 };
        answer.unwrap_or_else(|| Step::error(api, status, "the batch server does not take this request"))
    }

    fn batch(&mut self, id: &str) -> Option<&mut Batch> {
        self.batches.iter_mut().find(|batch| batch.id == id)
    }

    fn upload(&mut self, request: &Received) -> Option<Step> {
        let boundary = request.headers.get("content-type")?.strip_prefix("multipart/form-data; boundary=")?;
        let form = request.text.strip_suffix(&format!("\r\n--{boundary}--\r\n"))?;
        let part = |name: &str| {
            let start = format!("\r\nContent-Disposition: form-data; name=\"{name}\"");
            let part = form.split(&format!("--{boundary}")).find(|part| part.starts_with(&start))?;
            let (head, content) = part.split_once("\r\n\r\n")?;
            Some((head.to_owned(), content.trim_end_matches("\r\n").to_owned()))
        };
        let (head, content) = part("file")?;
        if part("purpose")?.1 != "batch" || !head.contains(".jsonl\"") {
            return None;
        }
        let id = format!("file-{}", self.files.len());
        let file = json!({"id": id, "object": "file", "bytes": content.len(), "created_at": 1, "filename": "in.jsonl",
            "purpose": "batch", "status": "processed"});
        self.files.insert(id, content);
        Some(Step::json(200, file))
    }

    fn create_from_file(&mut self, order: &Value, model: &Model) -> Option<Step> {
        let file = self.files.get(order["input_file_id"].as_str()?)?;
        let lines: Vec<Value> = file.lines().map(|line| serde_json::from_str(line).ok()).collect::<Option<_>>()?;
        let fits = |line: &Value| {
            line["method"] == "POST"
                && line["url"] == order["endpoint"]
                && line["body"]["model"] == lines[0]["body"]["model"]
        };
        if order["completion_window"] != "24h" || !lines.iter().all(fits) {
            return None;
        }
        self.create(api_at(order["endpoint"].as_str()?)?, order.clone(), &lines, model)
    }

    fn create(&mut self, api: &'static str, order: Value, lines: &[Value], model: &Model) -> Option<Step> {
        let ids: Vec<&str> = lines.iter().map(|line| line["custom_id"].as_str()).collect::<Option<_>>()?;
        let is_valid = |id: &&str| {
            (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        };
        let field = if api == "anthropic" { "params" } else { "body" };
        let bodies: Vec<Value> = lines.iter().map(|line| line[field].clone()).collect();
        let are_whole = bodies.iter().all(|body| body.is_object() && body["stream"].is_null());
        if ids.is_empty()
            || !ids.iter().all(is_valid)
            || HashSet::<&&str>::from_iter(&ids).len() < ids.len()
            || !are_whole
        {
            return None;
        }
        let failure = self.next_failures.pop().flatten();
        let run = ids.iter().zip(&bodies).filter(|_| failure.is_none());
        let fates = run.map(|(id, body)| ((*id).to_owned(), model(api, body))).collect();
        let batch = Batch { id: format!("batch_{}", self.batches.len()), api, order, bodies, fates, failure, looks: 0 };
        let description = batch.describe_at("");
        self.batches.push(batch);
        Some(Step::json(200, description))
    }

    /// The newest come first.
    fn list(&mut self, is_anthropic: bool, query: &str, request: &Received) -> Step {
        for batch in &mut self.batches {
            batch.looks += usize::from(!self.is_held);
        }
        let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let mut batches = self.batches.iter().rev().filter(|batch| (batch.api == "anthropic") == is_anthropic);
        if let Some(after) = parameter(if is_anthropic { "after_id" } else { "after" }) {
            batches.find(|batch| batch.id == after);
        }
        let limit = parameter("limit").map_or(PAGE, |limit| PAGE.min(limit.parse().unwrap()));
        let data: Vec<Value> = batches.by_ref().take(limit).map(|batch| batch.describe(request)).collect();
        let id = |batch: Option<&Value>| batch.map(|batch| batch["id"].clone());
        let has_more = batches.next().is_some();
        Step::json(
            200,
            json!({"data": data, "first_id": id(data.first()), "last_id": id(data.last()), "has_more": has_more}),
        )
    }
}

fn api_at(path: &str) -> Option<&'static str> {
    let apis = [("/v1/responses", "responses"), ("/v1/chat/completions", "chat"), ("/v1/messages", "anthropic")];
    apis.into_iter().find(|(known, _)| *known == path).map(|(_, api)| api)
}

impl Batch {
    fn has_ended(&self) -> bool {
        self.looks >= 2
    }

    fn count(&self, is_counted: impl Fn(&Fate) -> bool) -> usize {
        self.fates.iter().filter(|(_, fate)| self.has_ended() && is_counted(fate)).count()
    }

    fn describe(&self, request: &Received) -> Value {
        self.describe_at(&request.headers["host"])
    }

    fn describe_at(&self, host: &str) -> Value {
        let id = &self.id;
        let total = self.bodies.len();
        let succeeded = self.count(Fate::is_success);
        let expired = self.count(|fate| matches!(fate, Fate::Expired));
        let cancelled = self.count(|fate| matches!(fate, Fate::Cancelled));
        let unsuccessful = self.count(|fate| !fate.is_success());
        if self.api == "anthropic" {
            return json!({
                "id": id, "type": "message_batch",
                "created_at": "2026-01-01T00:00:00Z", "expires_at": "2026-01-02T00:00:00Z",
                "processing_status": if self.has_ended() { "ended" } else { "in_progress" },
                "request_counts": {"processing": total - succeeded - unsuccessful, "succeeded": succeeded,
                    "errored": unsuccessful - expired - cancelled, "expired": expired, "canceled": cancelled},
                "results_url": self.has_ended().then(|| format!("http://{host}/v1/messages/batches/{id}/results")),
            });
        }
        let status = match () {
            () if !self.has_ended() => "in_progress",
            () if self.failure.is_some() => "failed",
            () if cancelled > 0 => "cancelled",
            () if expired > 0 => "expired",
            () => "completed",
        };
        let errors = self.failure.as_ref().filter(|_| self.has_ended()).map(
            |code| json!({"object": "list", "data": [{"code": code, "message": "The batch was not run.", "line": null}]}),
        );
        json!({
            "id": id, "object": "batch", "created_at": 1, "status": status, "errors": errors,
            "endpoint": self.order["endpoint"], "input_file_id": self.order["input_file_id"], "completion_window": "24h",
            "request_counts": {"total": total, "completed": succeeded, "failed": unsuccessful},
            "output_file_id": (succeeded > 0).then(|| format!("output-{id}")),
            "error_file_id": (unsuccessful > 0).then(|| format!("errors-{id}")),
        })
    }

    /// The last request comes first, since neither vendor keeps the order.
    fn results(&self, is_wanted: impl Fn(&Fate) -> bool) -> Option<Step> {
        let fates = self.fates.iter().rev().filter(|(_, fate)| is_wanted(fate));
        let lines = fates.filter_map(|(id, fate)| match self.api {
            "anthropic" => Some(json!({"custom_id": id, "result": fate.anthropic_result()?})),
            _ => fate.openai_line(id),
        });
        let text: String = lines.map(|line| format!("{line}\n")).collect();
        self.has_ended().then(|| Step::text(200, "application/octet-stream", &text))
    }
}

impl Fate {
    fn is_success(&self) -> bool {
        matches!(self, Self::Answered(step) if step.status() == 200)
    }

    fn anthropic_result(&self) -> Option<Value> {
        Some(match self {
            Self::Answered(step) if self.is_success() => json!({"type": "succeeded", "message": body(step)}),
            Self::Answered(step) => json!({"type": "errored", "error": body(step)}),
            Self::Expired => json!({"type": "expired"}),
            Self::Cancelled => json!({"type": "canceled"}),
            Self::Missing => return None,
        })
    }

    fn openai_line(&self, id: &str) -> Option<Value> {
        let unrun = |code: &str| (Value::Null, json!({"code": code, "message": "This request was not run."}));
        let (response, error) = match self {
            Self::Answered(step) => {
                (json!({"status_code": step.status(), "request_id": "req_1", "body": body(step)}), Value::Null)
            }
            Self::Expired => unrun("batch_expired"),
            Self::Cancelled => unrun("batch_cancelled"),
            Self::Missing => return None,
        };
        Some(json!({"id": "batch_req_1", "custom_id": id, "response": response, "error": error}))
    }
}

fn body(step: &Step) -> Value {
    serde_json::from_str(step.body()).unwrap()
}
