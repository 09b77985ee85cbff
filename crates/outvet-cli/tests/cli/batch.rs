//! `outvet extract --batch`, against a scripted server with both vendors' batch APIs.

use std::collections::HashSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use outvet_testkit::{BatchServer, Fate, Received, Scripted, Step, repository};
use serde_json::{Value, json};

use crate::{Finished, KEY, Scratch, outvet_with};

const PROVIDERS: [&str; 3] = ["openai", "openai-chat", "anthropic"];
const VENDORS: [&str; 2] = ["openai", "anthropic"];
const KEYS: [(&str, &str); 2] = [("OPENAI_API_KEY", KEY), ("ANTHROPIC_API_KEY", KEY)];
const CONTRACT: &str = "outvet: 1
schema: {type: object, required: [number], additionalProperties: false, properties: {number: {type: integer, minimum: 100}}}
";

/// The exit status while documents wait for a batch.
const WAITING: i32 = 4;

/// Orders that are numbered from 100.
struct Job {
    scratch: Scratch,
    provider: &'static str,
    url: String,
}

impl Job {
    fn new(provider: &'static str, server: &BatchServer, orders: u64) -> Self {
        let scratch = Scratch::new();
        scratch.write("order.yaml", CONTRACT);
        let row = |number| format!("{}\n", json!({"id": format!("o{number}"), "text": format!("Order No. {number}")}));
        scratch.write("orders.jsonl", (100..100 + orders).map(row).collect::<String>());
        Self { scratch, provider, url: format!("{}/v1", server.url) }
    }

    fn arguments(&self, more: &[&str]) -> Vec<String> {
        let [contract, orders, out] = ["order.yaml", "orders.jsonl", "out"].map(|name| self.scratch.path(name));
        let model = format!("{}:first", self.provider);
        let usual = ["extract", &contract, &orders, "--out", &out, "--model", &model, "--base-url", &self.url];
        usual.iter().chain(more).map(|argument| (*argument).to_owned()).collect()
    }

    fn direct(&self, more: &[&str]) -> Finished {
        outvet_with(&KEYS, &Vec::from_iter(self.arguments(more).iter().map(String::as_str)), "")
    }

    fn batch(&self, more: &[&str]) -> Finished {
        self.direct(&[&["--batch", "--poll", "0.01"], more].concat())
    }

    fn results(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.scratch.path("out/results.jsonl")).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn has_every_order(&self, orders: u64) {
        let numbers = self.results().into_iter().map(|line| line["value"]["number"].as_u64());
        assert_eq!(Vec::from_iter(numbers), Vec::from_iter((100..100 + orders).map(Some)));
    }

    /// Kills the command at its HTTP request number `moment`, before or after the server acts on it.
    /// False if the command ended first.
    fn kill_at(&self, server: &BatchServer, moment: usize, is_acted_on: bool) -> bool {
        let (arrived, arrival) = mpsc::channel();
        let seen = AtomicUsize::new(0);
        server.intercept(move |_, usual| {
            if seen.fetch_add(1, Ordering::SeqCst) != moment {
                return usual();
            }
            let step = if is_acted_on { usual().hang() } else { Step::silence() };
            _ = arrived.send(());
            step
        });
        let mut command = Command::new(env!("CARGO_BIN_EXE_outvet"));
        command.args(self.arguments(&["--batch", "--poll", "0.01"])).envs(KEYS);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while arrival.recv_timeout(Duration::from_millis(10)).is_err() {
            if child.try_wait().unwrap().is_some() {
                return false;
            }
        }
        child.kill().unwrap();
        child.wait().unwrap();
        true
    }
}

fn order_in(body: &Value) -> u64 {
    body.to_string().split_once("Order No. ").unwrap().1[..3].parse().unwrap()
}

fn turns(body: &Value) -> &Vec<Value> {
    body["input"].as_array().or(body["messages"].as_array()).unwrap()
}

fn is_feedback(body: &Value) -> bool {
    turns(body).iter().any(|turn| turn["role"] == "assistant")
}

fn reply(api: &str, number: u64) -> Fate {
    Fate::Answered(Step::reply(api, &json!({"number": number}).to_string(), "stop"))
}

fn right(api: &str, body: &Value) -> Fate {
    reply(api, order_in(body))
}

/// Gets even orders wrong until it is told so.
fn careless(api: &str, body: &Value) -> Fate {
    if order_in(body).is_multiple_of(2) && !is_feedback(body) { reply(api, 1) } else { right(api, body) }
}

#[test]
fn a_reply_keeps_the_price_of_the_way_that_it_came() {
    let server = BatchServer::start(right);
    let job = Job::new("openai", &server, 2);
    let direct = job.scratch.write("direct.yaml", "first: {input: 2, output: 20}");
    let both = job.scratch.write("both.yaml", "first: {input: 2, output: 20, batch: {input: 1, output: 10}}");
    job.batch(&["--prices", &direct, "--cost-budget", "1"]).exits(2).says("needs the `batch` prices of `openai:first`");
    job.batch(&["--prices", &both, "--total-cost-budget", "1"]).exits(2).says("cannot be kept in batches");
    job.batch(&["--prices", &both]).exits(0).says("the cost is 0.0004");
    job.direct(&["--prices", &both]).exits(0).says("0 new replies");
    assert_eq!(job.results()[0]["cost"], 0.0002);
    job.direct(&["--prices", &direct]).exits(0);
    assert_eq!(job.results()[0]["cost"], "unknown");
}

fn sizes(server: &BatchServer) -> Vec<usize> {
    server.batches().iter().map(Vec::len).collect()
}

fn creates_a_batch(request: &Received) -> bool {
    request.method == "POST" && request.path.ends_with("/batches")
}

fn downloads(request: &Received) -> bool {
    request.path.ends_with("/results") || request.path.ends_with("/content")
}

/// `fault` answers the first request for which `is_hit` holds.
fn fail_once(server: &BatchServer, is_hit: fn(&Received) -> bool, fault: fn(&dyn Fn() -> Step) -> Step) {
    let hits = AtomicUsize::new(0);
    server.intercept(
        move |request, usual| {
            if is_hit(request) && hits.fetch_add(1, Ordering::SeqCst) == 0 { fault(usual) } else { usual() }
        },
    );
}

fn holds(folder: &Path, words: &str) -> bool {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| match path.is_dir() {
        true => holds(&path, words),
        false => String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(words),
    })
}

#[test]
fn batches_give_the_results_of_a_direct_run_from_the_same_requests() {
    for provider in PROVIDERS {
        let asked = Arc::new(Mutex::new(HashSet::new()));
        let log = asked.clone();
        let server = BatchServer::start(move |api, body| {
            log.lock().unwrap().insert(body.to_string());
            careless(api, body)
        });
        let second = format!("{provider}:second");
        // Without stored responses, a direct run sends the whole history too.
        let options = ["--second-model", &second, "--option", "store=false"];
        let direct = Job::new(provider, &server, 5);
        direct.direct(&options).exits(0);
        let asked_directly = asked.lock().unwrap().clone();

        let job = Job::new(provider, &server, 5);
        job.batch(&options).exits(0).says("5 requests sent to first as batch_");
        job.has_every_order(5);
        assert_eq!(job.results(), direct.results());
        assert_eq!(sizes(&server), [5, 5, 3, 3], "{provider}");
        // Only a direct run sends the Responses API's own items back.
        let is_comparable = |body: &&Value| provider != "openai" || !is_feedback(body);
        for body in server.batches().iter().flatten().filter(is_comparable) {
            assert!(asked_directly.contains(&body.to_string()), "{body}");
        }

        let paid = asked.lock().unwrap().len();
        asked.lock().unwrap().clear();
        job.batch(&options).exits(0);
        job.direct(&options).exits(0);
        direct.batch(&options).exits(0);
        assert!(paid > 0 && asked.lock().unwrap().is_empty(), "{provider} was asked again");
    }
}

#[test]
fn feedback_carries_the_whole_history() {
    let server = BatchServer::start(careless);
    Job::new("openai", &server, 1).batch(&["--stream"]).exits(0);
    let feedback = &server.batches()[1][0];
    assert!(feedback["previous_response_id"].is_null() && turns(feedback).len() == 3, "{feedback}");
}

#[test]
fn the_parts_of_a_long_document_share_a_batch() {
    let server = BatchServer::start(|api, _| reply(api, 100));
    let job = Job::new("anthropic", &server, 0);
    let text: String = (0..600).map(|line| format!("Line {line} says that this is Order No. 100.\n")).collect();
    job.scratch.write("orders.jsonl", json!({"id": "long", "text": text}).to_string());
    job.batch(&["--context", "4000"]).exits(0);
    job.has_every_order(1);
    assert!(matches!(sizes(&server)[..], [parts] if parts > 1), "{:?}", sizes(&server));
}

#[test]
fn a_kill_at_any_request_costs_nothing_twice() {
    std::thread::scope(|scope| {
        for (provider, is_acted_on) in VENDORS.into_iter().flat_map(|provider| [(provider, false), (provider, true)]) {
            scope.spawn(move || {
                let was_killed = |moment: &usize| {
                    let server = BatchServer::start(careless);
                    let job = Job::new(provider, &server, 3);
                    let was_killed = job.kill_at(&server, *moment, is_acted_on);
                    server.intercept(|_, usual| usual());
                    job.batch(&[]).exits(0);
                    job.has_every_order(3);
                    assert_eq!(sizes(&server), [3, 2], "{provider}, at request {moment}, {is_acted_on}");
                    was_killed
                };
                assert!((0..).take_while(was_killed).count() >= 10);
            });
        }
    });
}

#[test]
fn a_batch_whose_id_was_lost_is_told_from_others_of_its_size() {
    for (provider, is_acted_on) in VENDORS.into_iter().flat_map(|provider| [(provider, false), (provider, true)]) {
        let server = BatchServer::start(right);
        server.hold(true);
        let stranger = || Job::new(provider, &server, 2).batch(&["--no-wait"]).exits(WAITING);
        stranger();
        let job = Job::new(provider, &server, 2);
        assert!(job.kill_at(&server, if provider == "openai" { 2 } else { 1 }, is_acted_on));
        (0..3).for_each(|_| drop(stranger()));
        if provider == "anthropic" {
            job.batch(&["--no-wait"]).exits(WAITING).says("its id was not noted; the results of batch_");
        }
        server.hold(false);
        job.batch(&[]).exits(0);
        job.has_every_order(2);
        assert_eq!(sizes(&server), [2; 5], "{provider}, {is_acted_on}");
    }
}

#[test]
fn faults_in_transit_cost_nothing_twice() {
    type Fault = (fn(&Received) -> bool, fn(&dyn Fn() -> Step) -> Step);
    let faults: [Fault; 7] = [
        (creates_a_batch, |usual| usual().cut()),
        (creates_a_batch, |usual| Step::text(502, "text/html", &usual().status().to_string())),
        (creates_a_batch, |_| Step::error("chat", 500, "Sorry")),
        (creates_a_batch, |_| Step::error("chat", 429, "Slow down")),
        (|request| request.path.ends_with("batch_0"), |_| Step::error("chat", 503, "Busy")),
        (downloads, |usual| usual().cut()),
        (downloads, |usual| Step::text(200, "text/plain", usual().body().lines().next().unwrap())),
    ];
    for provider in VENDORS {
        for (number, (is_hit, fault)) in faults.into_iter().enumerate() {
            let server = BatchServer::start(right);
            fail_once(&server, is_hit, fault);
            let job = Job::new(provider, &server, 3);
            job.batch(&[]).exits(0);
            job.has_every_order(3);
            assert_eq!(sizes(&server), [3], "{provider}, fault {number}");
        }
    }
}

#[test]
fn unanswered_requests_are_asked_again_a_few_times_and_then_fail_with_the_cause() {
    for provider in VENDORS {
        let seen = Mutex::new(HashSet::new());
        let server = BatchServer::start(move |api, body| {
            let is_first = seen.lock().unwrap().insert(order_in(body));
            match order_in(body) {
                100 if is_first => Fate::Expired,
                101 if is_first => Fate::Missing,
                102 if is_first => Fate::Answered(Step::error(api, 500, "Sorry")),
                103 => Fate::Expired,
                104 => Fate::Answered(Step::error(api, 400, &format!("No good for {KEY}"))),
                _ => right(api, body),
            }
        });
        let job = Job::new(provider, &server, 6);
        let finished = job.batch(&[]);
        assert_eq!(sizes(&server), [6, 4, 1], "{}", finished.stderr);
        let results = job.results();
        let has_failed = results.iter().map(|line| line["status"] == "failed");
        assert_eq!(Vec::from_iter(has_failed), [false, false, false, true, true, false]);
        assert!(results[3]["error"].as_str().unwrap().contains("the batch expired"), "{}", results[3]);
        assert!(results[4]["error"].as_str().unwrap().contains("No good for [hidden]"), "{}", results[4]);
        assert!(!holds(Path::new(&job.scratch.path("out")), KEY) && !finished.stderr.contains(KEY));

        job.batch(&["--retries", "0"]);
        assert_eq!(sizes(&server)[3..], [2], "a later call asks again for what failed, and for nothing else");
    }
}

#[test]
fn a_cancelled_batch_keeps_its_replies_and_is_not_sent_again() {
    for provider in VENDORS {
        let server =
            BatchServer::start(|api, body| if order_in(body) == 139 { right(api, body) } else { Fate::Cancelled });
        let job = Job::new(provider, &server, 40);
        job.batch(&[]).says("the batch was cancelled");
        assert_eq!(sizes(&server), [40]);
        assert_eq!(job.results()[39]["value"]["number"], 139);
    }
}

#[test]
fn a_rejected_schema_and_a_reply_that_is_cut_off_are_handled_as_in_a_direct_run() {
    let server = BatchServer::start(|api, body| match body["max_tokens"].as_u64() {
        _ if !body["output_config"].is_null() => Fate::Answered(Step::error(api, 400, "The schema is too complex")),
        Some(8192) => Fate::Answered(Step::reply(api, "{\"num", "length")),
        Some(16384) if !is_feedback(body) => reply(api, 1),
        _ => right(api, body),
    });
    let direct = Job::new("anthropic", &server, 2);
    direct.direct(&["--attempts", "4"]).exits(0);
    let job = Job::new("anthropic", &server, 2);
    job.batch(&["--attempts", "4"]).exits(0);
    job.has_every_order(2);
    assert_eq!(job.results(), direct.results());
    assert_eq!(sizes(&server), [2; 4]);
    job.batch(&["--attempts", "4"]).exits(0);
    assert_eq!(sizes(&server), [2; 4]);
}

#[test]
fn a_batch_that_fails_as_a_whole_says_why() {
    let server = BatchServer::start(right);
    let job = Job::new("openai", &server, 5);
    server.fail_next(&[Some("model_not_found")]);
    job.batch(&[]).exits(3).says("failed as a whole: The batch was not run. (model_not_found)");
    let full = Some("token_limit_exceeded");
    server.fail_next(&[full; 3]);
    job.batch(&[]).exits(3).says("a smaller --batch-size may fit");
    server.fail_next(&[None, full, full, None, full]);
    job.batch(&["--batch-size", "2"]).exits(0);
    job.has_every_order(5);
    assert_eq!(sizes(&server), [2, 2, 1]);
}

#[test]
fn without_waiting_each_call_takes_one_step() {
    let server = BatchServer::start(careless);
    let job = Job::new("anthropic", &server, 3);
    server.hold(true);
    for _ in 0..3 {
        job.batch(&["--no-wait"]).exits(WAITING).says("3 documents wait");
    }
    assert_eq!(sizes(&server), [3]);
    server.hold(false);
    let statuses = [(); 4].map(|()| job.batch(&["--no-wait"]).status);
    assert_eq!(statuses, [WAITING, WAITING, WAITING, 0]);
    job.has_every_order(3);
    assert_eq!(sizes(&server), [3, 2]);
}

#[test]
fn a_batch_that_cannot_be_read_is_given_up_only_by_the_user() {
    let server = BatchServer::start(right);
    let job = Job::new("anthropic", &server, 2);
    server.intercept(|request, usual| if downloads(request) { Step::error("anthropic", 404, "Gone") } else { usual() });
    let note = job.scratch.path("out/state/batches/1.json");
    for _ in 0..2 {
        job.batch(&[]).exits(3).says("Gone").says(&format!("delete {note} to send its 2 requests again"));
    }
    assert_eq!(sizes(&server), [2]);
    std::fs::remove_file(note).unwrap();
    server.intercept(|_, usual| usual());
    job.batch(&[]).exits(0);
    assert_eq!(sizes(&server), [2, 2]);
}

#[test]
fn keys_go_only_to_the_base_url() {
    let elsewhere = Scripted::start([Step::error("anthropic", 404, "Not here")]);
    let server = BatchServer::start(right);
    let (own, other) = (server.url.clone(), elsewhere.url.clone());
    server.intercept(move |_, usual| Step::text(200, "application/json", &usual().body().replace(&own, &other)));
    Job::new("anthropic", &server, 1).batch(&[]).exits(0);

    let other = elsewhere.url.clone();
    server.intercept(move |request, usual| match downloads(request) {
        true => Step::text(307, "text/plain", "").header("location", &other),
        false => usual(),
    });
    let mut job = Job::new("anthropic", &server, 1);
    job.batch(&[]).exits(3).says("redirects are not followed");
    assert!(elsewhere.received().is_empty());

    // Nor does the address in a batch's note get them.
    server.intercept(|_, _| panic!("the earlier address was asked"));
    job.url = BatchServer::start(right).url;
    job.batch(&[]).exits(0).says("batch 1 is left alone");
}

#[test]
fn a_provider_without_batches_is_refused_before_anything_is_sent() {
    let server = BatchServer::start(right);
    for more in [["--second-model", "vllm:m"], ["--fallback-model", "vllm:m"]] {
        Job::new("openai", &server, 1).batch(&more).exits(2).says("batches cannot be sent to `vllm`");
    }
    let job = Job::new("ollama", &server, 1);
    job.batch(&[]).exits(2).says("they work with `openai:`, `openai-chat:` and `anthropic:`");
    assert!(sizes(&server).is_empty() && !Path::new(&job.scratch.path("out")).exists());
    job.direct(&["--no-wait"]).exits(2).says("--batch");
}

/// The SDKs send outvet's requests again, and must make the same calls with the same batch.
#[test]
#[ignore = "needs the vendors' Python SDKs in .venv"]
fn the_vendors_sdks_make_the_same_calls() {
    for provider in PROVIDERS {
        let [ours, theirs] = [(); 2].map(|()| {
            let server = BatchServer::start(right);
            let calls = Arc::new(Mutex::new(Vec::new()));
            let log = calls.clone();
            server.intercept(move |request, usual| {
                let header = |name: &str| request.headers.get(name).cloned();
                let media_type = header("content-type").filter(|_| request.method == "POST");
                let media_type = media_type.map(|name| name.split(';').next().unwrap().to_owned());
                // Anthropic takes a key in either header.
                let key = header("x-api-key").or(header("authorization").map(|value| value.replace("Bearer ", "")));
                let mut body = request.body.clone();
                for line in body.get_mut("requests").and_then(Value::as_array_mut).into_iter().flatten() {
                    line["custom_id"].take();
                }
                log.lock().unwrap().push((request.method.clone(), request.path.clone(), media_type, key, body));
                usual()
            });
            (server, calls)
        });
        let job = Job::new(provider, &ours.0, 2);
        job.batch(&[]).exits(0);
        let bodies = job.scratch.write("bodies.json", json!(ours.0.batches()[0]).to_string());
        let mut python = Command::new(repository(".venv/bin/python"));
        python.arg(repository("crates/outvet-cli/tests/cli/batch_sdks.py")).args([provider, &theirs.0.url, &bodies]);
        assert!(python.envs(KEYS).status().unwrap().success());
        assert_eq!(ours.0.batches(), theirs.0.batches());
        let [ours, theirs] = [ours, theirs].map(|(_, calls)| {
            let mut calls = calls.lock().unwrap().clone();
            calls.dedup();
            calls
        });
        assert_eq!(ours, theirs);
    }
}
