//! `outvet extract`: what it asks for, what it keeps, and when it stops.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use outvet_testkit::{Scripted, Step};
use serde_json::{Value, json};

use crate::{Finished, KEY, Scratch, outvet};

pub const ORDER: &str = "
outvet: 1
schema:
  type: object
  properties: {order: {type: string}, total: {type: number, minimum: 1}}
  required: [order, total]
  additionalProperties: false
";

/// One request, as the server saw it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Asked {
    pub model: String,
    pub text: String,
    pub attempt: usize,
    pub has_schema: bool,
}

/// A scratch folder with a contract and rows, and a server that answers for them.
pub struct Job {
    pub scratch: Scratch,
    server: Scripted,
    pub asked: Arc<Mutex<Vec<Asked>>>,
}

impl Job {
    pub fn new(contract: &str, answer: impl Fn(&Asked) -> Step + Send + Sync + 'static) -> Self {
        let asked = Arc::new(Mutex::new(Vec::new()));
        let log = asked.clone();
        let server = Scripted::answering(move |request| {
            let Some(messages) = request.body["messages"].as_array() else {
                return Step::text(400, "text/plain", "torn");
            };
            let asked = Asked {
                model: request.body["model"].as_str().unwrap().to_owned(),
                text: messages[1]["content"].as_str().unwrap().to_owned(),
                attempt: messages.len() / 2,
                has_schema: request.body["response_format"]["type"] == "json_schema",
            };
            log.lock().unwrap().push(asked.clone());
            answer(&asked)
        });
        let scratch = Scratch::new();
        scratch.write("contract.yaml", contract);
        Self { scratch, server, asked }
    }

    pub fn with_texts<T: AsRef<str>>(self, texts: impl IntoIterator<Item = T>) -> Self {
        self.set_texts(texts);
        self
    }

    pub fn set_texts<T: AsRef<str>>(&self, texts: impl IntoIterator<Item = T>) {
        let row =
            |(place, text): (usize, T)| format!("{}\n", json!({"id": format!("d{place}"), "text": text.as_ref()}));
        self.scratch.write("rows.jsonl", texts.into_iter().enumerate().map(row).collect::<String>());
    }

    pub fn arguments(&self, out: &str, more: &[&str]) -> Vec<String> {
        let [contract, rows, out] = ["contract.yaml", "rows.jsonl", out].map(|name| self.scratch.path(name));
        let mut all =
            vec!["extract", &contract, &rows, "--out", &out, "--base-url", &self.server.url, "--retries", "0"];
        if !more.contains(&"--model") {
            all.extend(["--model", "openai-chat:first"]);
        }
        all.iter().chain(more).map(|&argument| argument.to_owned()).collect()
    }

    pub fn run_into(&self, out: &str, more: &[&str]) -> Finished {
        outvet(&self.arguments(out, more).iter().map(String::as_str).collect::<Vec<_>>(), "")
    }

    pub fn run(&self, more: &[&str]) -> Finished {
        self.run_into("out", more)
    }

    /// The requests since the last call.
    pub fn take_asked(&self) -> Vec<Asked> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.scratch.path(name)).unwrap()
    }

    pub fn results(&self) -> Vec<Value> {
        self.read("out/results.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn statuses(&self) -> Vec<String> {
        self.results().iter().map(|line| line["status"].as_str().unwrap().to_owned()).collect()
    }

    /// Runs again, and sees that nothing is sent and nothing changes.
    #[track_caller]
    fn assert_settled(&self, more: &[&str]) {
        let files = || [self.read("out/results.jsonl"), self.read("out/accepted.csv")];
        let before = files();
        self.take_asked();
        self.run(more).says("0 new replies");
        assert_eq!(self.take_asked(), []);
        assert_eq!(files(), before);
    }
}

pub fn order(number: usize) -> String {
    format!("Order A{number} comes to {}.50 in all", number + 1)
}

pub fn reply(text: &str) -> Step {
    Step::chat(text, "stop")
}

/// The right value for the text of an [`order`].
pub fn read_order(asked: &Asked) -> Step {
    let words: Vec<&str> = asked.text.split(' ').collect();
    reply(&format!(r#"{{"order": "{}", "total": {}}}"#, words[1], words[4]))
}

#[test]
fn each_document_gets_its_status_in_input_order() {
    let contract =
        format!("{ORDER}rules: [{{id: large, assert: self.total < 4, level: review, message: It is large.}}]");
    let job = Job::new(&contract, |asked| match asked.text.as_str() {
        text if text == order(0) => {
            std::thread::sleep(Duration::from_millis(100));
            read_order(asked)
        }
        text if text == order(1) => reply(r#"{"order": "made up", "total": 2.5}"#),
        text if text == order(2) => reply(r#"{"order": "A2", "total": 0}"#),
        _ => read_order(asked),
    });
    let job = job.with_texts([order(0), order(1), order(2), order(3), String::new()]);
    let summary = job.run(&["--json", "--attempts", "2"]).exits(1).json();
    assert_eq!(job.statuses(), ["accepted", "review", "failed", "review", "failed"]);
    let counts = ["documents", "accepted", "review", "failed", "replies"].map(|name| summary[name].as_u64().unwrap());
    assert_eq!(counts, [5, 1, 2, 2, 5]);
    let results = job.results();
    assert_eq!(results[0]["fields"][1]["evidence"]["text"], "1.50");
    assert_eq!(results[1]["review"][0]["path"], "$.order");
    assert_eq!(results[2].get("value"), None);
    assert_eq!(results[2]["usage"]["input_tokens"], 200);
    assert!(results[2]["error"].as_str().unwrap().contains("$.total"));
    assert_eq!(results[3]["review"], json!([{"path": "$", "reason": "It is large."}]));
    assert_eq!(job.read("out/accepted.csv"), "\u{feff}id,order,total\r\nd0,A0,1.50\r\n");
    job.assert_settled(&["--attempts", "2"]);
    for entry in fs::read_dir(job.scratch.path("out/state")).unwrap() {
        assert!(!fs::read_to_string(entry.unwrap().path()).unwrap().contains(KEY));
    }
}

#[test]
fn a_later_run_asks_only_for_what_has_changed() {
    let job = Job::new(ORDER, read_order).with_texts([order(0), order(1), order(1)]);
    let models_asked = |more: &[&str]| {
        job.run(more).exits(0);
        job.take_asked().into_iter().map(|asked| asked.model).collect::<Vec<_>>()
    };
    assert_eq!(models_asked(&[]), ["first", "first"]);
    job.set_texts([order(7), order(0), order(1)]);
    assert_eq!(models_asked(&[]), ["first"]);
    assert_eq!(models_asked(&["--second-model", "openai-chat:second"]), ["second"; 3]);
    assert!(models_asked(&["--threshold", "1", "--header", "x-api-key: renewed"]).is_empty());
    assert_eq!(job.statuses(), ["review"; 3]);
    assert_eq!(models_asked(&["--model", "openai-chat:other"]), ["other"; 3]);
    assert_eq!(models_asked(&["--temperature", "0.3"]), ["first"; 3]);
    job.scratch.write("contract.yaml", format!("{ORDER}instructions: Read the order."));
    assert_eq!(models_asked(&[]), ["first"; 3]);
}

#[test]
fn stored_replies_are_held_to_the_present_contract() {
    let job = Job::new(ORDER, |_| reply(r#"{"order": "A0", "total": "1.50"}"#)).with_texts([order(0)]);
    job.run(&[]).exits(0);
    job.take_asked();
    job.run(&["--repairs", "off", "--attempts", "2"]).exits(1);
    assert_eq!(job.take_asked().iter().map(|asked| asked.attempt).collect::<Vec<_>>(), [2]);
}

#[test]
fn a_saved_threshold_yields_only_to_the_flag() {
    let job = Job::new(ORDER, read_order).with_texts([order(0)]);
    let out = job.scratch.path("out");
    job.run(&["--threshold", "0.2"]).exits(0);
    outvet_extract::save_threshold(Path::new(&out), 1.0).unwrap();
    assert_eq!(job.statuses(), ["review"]);
    job.run(&["--threshold", "0.2"]).exits(0);
    outvet_extract::publish(Path::new(&out)).unwrap();
    assert_eq!(job.statuses(), ["accepted"]);
    job.run(&[]).says("1 for review");
}

#[test]
fn a_provider_error_is_asked_again_from_where_it_came() {
    let is_down = Arc::new(AtomicBool::new(true));
    let switch = is_down.clone();
    let job = Job::new(ORDER, move |asked| match asked.attempt {
        1 if asked.text == order(1) => reply("{}"),
        2 if is_down.load(SeqCst) => Step::error("chat", 500, "overloaded"),
        _ => read_order(asked),
    });
    let job = job.with_texts([order(0), order(1)]);
    job.run(&[]).exits(3).says("overloaded");
    assert_eq!(job.statuses(), ["accepted", "failed"]);
    job.take_asked();
    switch.store(false, SeqCst);
    job.run(&[]).exits(0);
    assert_eq!(job.take_asked().iter().map(|asked| asked.attempt).collect::<Vec<_>>(), [2]);
}

#[test]
fn a_second_model_that_fails_makes_no_field_look_better() {
    let job = Job::new(ORDER, |asked| match asked.model.as_str() {
        "down" => Step::error("chat", 500, "overloaded"),
        "wrong" => reply("{}"),
        _ => read_order(asked),
    });
    let job = job.with_texts([order(0)]);
    let score = |more: &[&str], status| {
        job.run(more).exits(status);
        job.results()[0]["fields"][0]["score"].as_f64().unwrap()
    };
    let alone = score(&[], 0);
    assert!(score(&["--second-model", "openai-chat:right"], 0) > alone);
    assert!(score(&["--second-model", "openai-chat:wrong"], 0) < alone);
    assert!(score(&["--second-model", "openai-chat:down"], 3) < alone);
    job.run(&["--second-model", "openai-chat:first"]).exits(2).says("named twice");
}

#[test]
fn weaker_formats_larger_caps_and_the_fallback_are_replayed() {
    let is_first = AtomicBool::new(true);
    let job = Job::new(ORDER, move |asked| match asked.model.as_str() {
        "first" if asked.has_schema => Step::error("chat", 400, "response_format is not supported"),
        "first" if is_first.swap(false, SeqCst) => Step::chat("{", "length"),
        "first" => reply("{}"),
        _ => read_order(asked),
    });
    let job = job.with_texts([order(0)]);
    let flags = "--fallback-model openai-chat:spare --max-output-tokens 10 --output-token-bound 99 --attempts 3";
    let flags: Vec<&str> = flags.split(' ').collect();
    job.run(&flags).exits(0).says("3 new replies");
    job.assert_settled(&flags);
}

#[test]
fn a_bad_key_or_a_dead_server_stops_the_run_and_leaves_the_results() {
    let job = Job::new(ORDER, |asked| match asked.model.parse() {
        Ok(0) => reply("{}").cut(),
        Ok(status) => Step::error("chat", status, "no entry"),
        Err(_) => read_order(asked),
    });
    job.set_texts([order(0)]);
    job.run(&[]).exits(0);
    job.set_texts((0..500).map(order));
    for (model, cause) in [(401, "no entry"), (400, "no entry"), (404, "HTTP 404"), (503, "HTTP 503"), (0, "was lost")]
    {
        job.take_asked();
        job.run(&["--model", &format!("openai-chat:{model}")]).exits(3).says("stopped").says(cause);
        assert!(job.take_asked().len() < 40);
        assert_eq!(job.statuses(), ["accepted"]);
    }
}

#[test]
fn documents_that_the_provider_refuses_do_not_stop_the_rest() {
    let job = Job::new(ORDER, |asked| match asked.text.starts_with("Order") {
        true => read_order(asked),
        false => Step::error("chat", 400, "unreadable"),
    });
    let job = job.with_texts((0..32).map(|place| if place % 31 == 0 { order(place) } else { format!("junk {place}") }));
    job.run(&["--concurrency", "1"]).exits(3).says("2 accepted").says("30 failed");
}

#[test]
fn requests_in_flight_stay_within_the_concurrency() {
    let in_flight = AtomicUsize::new(0);
    let peak = Arc::new(AtomicUsize::new(0));
    let seen = peak.clone();
    let job = Job::new(LIST, move |asked| {
        seen.fetch_max(in_flight.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(30));
        in_flight.fetch_sub(1, SeqCst);
        read_list(asked)
    });
    job.with_texts((1..5).map(|number| list(number * 1000..number * 1000 + 60)))
        .run(&["--concurrency", "3", "--context", "300"])
        .exits(0);
    assert!((2..=3).contains(&peak.load(SeqCst)), "{peak:?}");
}

#[test]
fn files_that_are_not_ours_stay_and_bad_usage_sends_nothing() {
    let job = Job::new(ORDER, read_order).with_texts([order(0)]);
    for (out, name) in [("a", "results.jsonl"), ("b", "accepted.csv"), ("c/state", "texts.jsonl")] {
        fs::create_dir_all(job.scratch.path(out)).unwrap();
        job.scratch.write(&format!("{out}/{name}"), "mine");
        job.run_into(&out[..1], &[]).exits(2).says("not from an extraction");
        assert_eq!(job.read(&format!("{out}/{name}")), "mine");
    }
    job.run(&["--threshold", "1.5"]).exits(2).says("from 0 to 1");
    job.run(&["--concurrency", "0"]).exits(2).says("concurrency");
    job.scratch.write("contract.yaml", format!("{ORDER}params: {{limit: {{type: number}}}}"));
    job.run(&[]).exits(2).says("limit");
    assert_eq!(job.take_asked(), []);
    job.run(&["-p", "limit=3"]).exits(0);
    fs::rename(job.scratch.path("out/state/outvet-format-1"), job.scratch.path("out/state/outvet-format-2")).unwrap();
    job.run(&["-p", "limit=3"]).exits(2).says("later version");
}

#[test]
fn a_torn_last_line_costs_only_its_own_request() {
    let job = Job::new(ORDER, read_order).with_texts((0..3).map(order));
    job.run(&[]).exits(0);
    for name in ["out/state/replies.jsonl", "out/state/texts.jsonl"] {
        let whole = job.read(name);
        job.scratch.write(name, &whole[..whole.len() - 9]);
    }
    job.run(&[]).exits(0).says("1 new reply");
    job.assert_settled(&[]);
    let folder = outvet_extract::Folder::open(Path::new(&job.scratch.path("out"))).unwrap();
    let texts = folder.records().map(|stored| folder.text(stored.unwrap().0).unwrap().unwrap().text);
    assert_eq!(texts.collect::<Vec<_>>(), [order(0), order(1), order(2)]);
}

#[test]
fn the_folder_keeps_a_contract_that_needs_no_other_file() {
    let contract = "
outvet: 1
params: {most: {type: number, default: 1}}
vocabularies: {orders: {file: orders.csv}}
schema: {type: object, properties: {order: {type: string, x-vocabulary: orders}, total: {type: number}}}
rules: [{id: most, assert: self.?total.orValue(0) <= params.most}]
evidence: [{at: $.order, in: ledger}]
";
    let job = Job::new(contract, read_order).with_texts([order(0)]);
    let orders = job.scratch.write("orders.csv", "name\nA0\nA1\n");
    let ledger = job.scratch.write("ledger.txt", "A0 and A2");
    job.run(&["-p", "most=5", "--source", &format!("ledger={ledger}")]).exits(0);
    for file in [orders, ledger] {
        fs::remove_file(file).unwrap();
    }
    let folder = outvet_extract::Folder::open(Path::new(&job.scratch.path("out"))).unwrap();
    let is_valid = |order, total| folder.contract().check(&json!({"order": order, "total": total}).to_string()).valid;
    assert_eq!(
        [is_valid("A0", 5), is_valid("A0", 6), is_valid("A1", 5), is_valid("A2", 5)],
        [true, false, false, false]
    );
}

#[test]
fn an_image_goes_to_the_model_and_is_asked_for_again_when_it_changes() {
    let server = Scripted::start([reply(r#"{"order": "A0", "total": 2}"#)]);
    let scratch = Scratch::new();
    let contract = scratch.write("contract.yaml", ORDER);
    let run = |last_byte: u8| {
        let image = scratch.write("scan.png", [&b"\x89PNG\r\n\x1a\n"[..], &[last_byte]].concat());
        let flags = ["--out", &scratch.path("out"), "--model", "openai-chat:first", "--base-url", &server.url];
        outvet(&[&["extract", &contract, &image], &flags[..]].concat(), "").exits(0);
        server.received().len()
    };
    assert_eq!([run(1), run(1), run(2)], [1, 1, 2]);
    assert!(server.received()[0].text.contains("data:image/png;base64,"));
}

const LIST: &str = "
outvet: 1
schema:
  type: object
  properties:
    items:
      type: array
      items: {type: object, properties: {code: {type: string}}, required: [code], additionalProperties: false}
  required: [items]
  additionalProperties: false
";

fn list(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|number| format!("品目 C{number} is in stock\n")).collect()
}

fn read_list(asked: &Asked) -> Step {
    let codes = asked.text.split(' ').filter(|word| word.starts_with('C'));
    reply(&json!({"items": codes.map(|code| json!({"code": code})).collect::<Vec<_>>()}).to_string())
}

#[test]
fn a_long_document_comes_back_whole_however_the_limit_shows() {
    let text = list(0..300);
    let job = Job::new(LIST, |asked| match asked.model.as_str() {
        "short" if asked.text.len() > 1500 => Step::error("chat", 400, "the maximum context length is 500 tokens"),
        "terse" if asked.text.len() > 1500 => Step::chat(r#"{"items": [{"code": "C0"}]}"#, "length"),
        _ => read_list(asked),
    });
    let job = job.with_texts([&text]);
    let characters: Vec<char> = text.chars().collect();
    for flags in [["--context", "500"], ["--model", "openai-chat:short"], ["--model", "openai-chat:terse"]] {
        job.run(&flags).exits(0);
        assert!(job.take_asked().len() > 5);
        let result = &job.results()[0];
        assert_eq!(
            result["value"]["items"],
            Value::from_iter((0..300).map(|number| json!({"code": format!("C{number}")})))
        );
        let last = &result["fields"][299]["evidence"];
        let span = last["start"].as_u64().unwrap() as usize..last["end"].as_u64().unwrap() as usize;
        assert_eq!(String::from_iter(&characters[span]), "C299");
        job.assert_settled(&flags);
    }
}

#[test]
fn a_failed_part_or_a_broken_whole_fails_the_document() {
    let job = Job::new(LIST, |asked| match asked.model.as_str() {
        "cut" => Step::chat("{", "length"),
        _ if asked.text.contains("C1050 ") => reply("no idea"),
        _ => read_list(asked),
    });
    let error_with = |flags: &[&str]| {
        job.run(flags).exits(1);
        job.assert_settled(flags);
        job.results()[0]["error"].as_str().unwrap().to_owned()
    };
    job.set_texts([list(1000..1100)]);
    assert!(error_with(&["--context", "300"]).contains("in the part from character"));
    assert!(error_with(&["--model", "openai-chat:cut"]).contains("cut off"));
    job.set_texts([list(0..100)]);
    job.scratch.write("contract.yaml", LIST.replace("type: array", "type: array\n      maxItems: 99"));
    assert!(error_with(&["--context", "300"]).contains("the joined parts break the contract; $.items"));
}
