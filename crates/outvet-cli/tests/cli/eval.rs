use outvet_testkit::{Scripted, Step};
use serde_json::json;

use crate::{BAD, FINDINGS, Finished, GOOD, Scratch, outvet};

const PROMPTS: &str = "\u{feff}{\"prompt\": \"One\", \"expected\": [{\"severity\": \"low\", \"confidence\": 0.90}]}\r\n\r\n\
    {\"prompt\": \"Two\", \"expected\": [{\"severity\": \"high\"}]}\r\n{\"prompt\": \"Three\"}";

fn eval(server: &Scripted, flags: &[&str]) -> Finished {
    let usual = ["eval", FINDINGS, "-", "--model", "openai-chat:m", "--base-url", &server.url, "--concurrency", "1"];
    outvet(&[&usual[..], &["--retries", "0"], flags].concat(), PROMPTS)
}

fn replies<const N: usize>(texts: [&str; N]) -> [Step; N] {
    texts.map(|text| Step::chat(text, "stop"))
}

#[test]
fn it_reports_validity_correctness_cost_and_what_persists() {
    let server = Scripted::start(replies([GOOD, BAD, GOOD, BAD]));
    let scratch = Scratch::new();
    let results = eval(&server, &["--json", "--html", &scratch.path("page.html")]).exits(0).json();
    let own = &results["results"][0];
    let by_attempt: Vec<_> = own["valid_by_attempt"].as_array().unwrap().iter().map(|share| &share["count"]).collect();
    assert_eq!(by_attempt, [1, 2, 2]);
    let interval = |end: usize| (own["valid"]["interval"][end].as_f64().unwrap() * 1000.0).round();
    assert_eq!((interval(0), interval(1), &own["tokens_per_valid"]), (208.0, 939.0, &json!(330.0)));
    let counts = [
        &own["correct"]["count"],
        &own["correct"]["of"],
        &own["expected_values"]["count"],
        &own["expected_values"]["of"],
    ];
    assert_eq!(counts, [1, 2, 4, 5]);
    assert_eq!(
        own["persistent_errors"],
        json!([{"code": "low_cannot_block", "path": "$[*].blocking", "seen": 2, "persisted": 1}])
    );
    assert!(std::fs::read_to_string(scratch.path("page.html")).unwrap().contains("66.6% (2 of 3; 21 to 94%)"));
}

#[test]
fn it_goes_on_after_an_interruption_and_after_the_provider_failed() {
    let good = Step::chat(GOOD, "stop");
    let scratch = Scratch::new();
    let server = Scripted::start([good.clone(), Step::error("chat", 500, "Down"), good]);
    let out = scratch.path("runs.jsonl");
    eval(&server, &["--out", &out]).exits(3).says("failed in 1 runs");
    let kept = std::fs::read(&out).unwrap();
    scratch.write("runs.jsonl", &kept[..kept.len() - 20]);
    eval(&server, &["--out", &out]).exits(0).says("1 runs are done already").says("100.0% (3 of 3");
    eval(&server, &["--out", &out]).exits(0);
    assert_eq!(server.received().len(), 5);
    eval(&server, &["--out", &out, "--temperature", "0.1"]).exits(0);
    assert_eq!(server.received().len(), 8);
    eval(&server, &["--out", &scratch.write("notes.txt", r#"{"key":"abc"}"#)]).exits(2).says("something other");
    assert_eq!(std::fs::read(scratch.path("notes.txt")).unwrap(), br#"{"key":"abc"}"#);
}

#[test]
fn models_and_strategies_stand_side_by_side() {
    let server = Scripted::start(replies([BAD]));
    let flags = ["--model", "openai-chat:n", "--strategy", "resend,full", "--seeds", "2", "--attempts", "2"];
    eval(&server, &flags).exits(0).says("openai-chat:m, resend").says("openai-chat:n, full");
    let received = server.received();
    assert_eq!((received.len(), &received[0].body["messages"]), (48, &received[1].body["messages"]));
    assert_eq!(received[..4].iter().map(|request| &request.body["seed"]).collect::<Vec<_>>(), [1, 2, 1001, 1002]);
}

#[test]
fn a_bad_line_is_named_before_any_model_is_asked() {
    for (line, words) in
        [(r#"{"promt": "x"}"#, "unknown key `promt`"), ("{", "not JSON"), (r#"{"prompt": " "}"#, "is text")]
    {
        outvet(&["eval", FINDINGS, "-"], format!("{{\"prompt\": \"x\"}}\n{line}")).exits(2).says("-:2: ").says(words);
    }
}

#[test]
fn the_syntax_of_another_format_is_never_sent_as_prompts() {
    let server = Scripted::start(replies([GOOD]));
    let scratch = Scratch::new();
    let indented = format!("{:#}", json!([{"prompt": "a"}, {"prompt": "b"}]));
    let flags = ["--model", "openai-chat:m", "--base-url", &server.url];
    let eval = |name, text| outvet(&[&["eval", FINDINGS, &scratch.write(name, text)], &flags[..]].concat(), "");
    for (name, text, cause) in [
        ("p.txt", indented.as_str(), "one JSON array"),
        ("p.json", indented.as_str(), "one JSON array"),
        ("p.txt", "[\n  \"a\",\n  \"b\",\n]", "one JSON array"),
        ("p.txt", "[\"a\", \"b\"]", "one JSON array"),
        ("p.txt", "{\n  \"prompt\": \"a\"\n}", "several lines"),
        ("p.txt", "// Prompts\n[\n\"a\"\n]", "several lines"),
        ("p.txt", "{'prompt': 'a'}", "not JSON"),
        ("p.yaml", "- a\n- b", "YAML"),
        ("p.txt", "- id: 1\n- prompt: b", "YAML"),
        ("p.txt", "id,prompt\n1,a", "a table"),
        ("p.txt", "```\na\n```", "code fence"),
        ("p.txt", "a\0b\0\n\0", "UTF-8"),
    ] {
        eval(name, text).exits(2).says(cause);
    }
    assert!(server.received().is_empty());
    eval("p.txt", "Be brief, prompt, and clear.\r[Draft] Two\r- Three\r{x} is four\r???").exits(0).says("(5 of 5");
}

#[test]
fn the_page_says_which_runs_its_figures_leave_out() {
    let scratch = Scratch::new();
    let refusal = Step::error("chat", 400, "<b>No such model</b>");
    let page = |steps: Vec<Step>| {
        eval(&Scripted::start(steps), &["--html", &scratch.path("page.html")]).exits(3);
        std::fs::read_to_string(scratch.path("page.html")).unwrap()
    };
    let some = page(vec![Step::chat(GOOD, "stop"), refusal.clone()]);
    assert!(some.find("failed in 2 runs").unwrap() < some.find("<table>").unwrap());
    assert!(some.contains("2 left out") && !some.contains("<b>"));
    let all = page(vec![refusal]);
    assert!(all.contains("n/a, 3 left out") && !all.contains("0 of 0") && !all.contains(">0.0%"));
}

#[test]
fn the_earlier_page_stays_until_there_is_a_new_one() {
    let scratch = Scratch::new();
    let server = Scripted::start([Step::silence()]);
    let page = scratch.write("page.html", "Earlier");
    let prompts = scratch.write("p.txt", "One");
    let flags = ["--model", "openai-chat:m", "--base-url", &server.url, "--html", &page];
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_outvet"));
    command.args(["eval", FINDINGS, &prompts]).args(flags).current_dir(outvet_testkit::repository(""));
    let mut running = command.spawn().unwrap();
    while server.received().is_empty() && running.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    running.kill().unwrap();
    running.wait().unwrap();
    assert_eq!((server.received().len(), std::fs::read_to_string(page).unwrap().as_str()), (1, "Earlier"));
}
