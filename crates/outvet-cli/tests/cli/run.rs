use outvet_testkit::{Scripted, Step};
use serde_json::json;

use crate::{BAD, FINDINGS, Finished, GOOD, KEY, Scratch, outvet};

fn run(server: &Scripted, more: &[&str]) -> Finished {
    outvet(&[&["run", FINDINGS, "--model", "openai-chat:m", "--base-url", &server.url], more].concat(), "Review this.")
}

#[test]
fn a_bad_reply_is_shown_and_corrected() {
    let server = Scripted::start([Step::chat(BAD, "stop"), Step::chat(GOOD, "stop")]);
    let finished =
        run(&server, &[]).exits(0).says("attempt 1: invalid").says("attempt 2: valid").says("200 tokens in, 20 out");
    assert_eq!(finished.json()[0]["blocking"], false);
    let second = &server.received()[1];
    assert_eq!(second.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(second.body["messages"][2]["content"], BAD);
    assert!(second.body["messages"][3]["content"].as_str().unwrap().contains("Set blocking to false."));
}

#[test]
fn a_run_fails_closed() {
    let server = Scripted::start([Step::chat(BAD, "stop")]);
    assert_eq!(run(&server, &[]).exits(1).says("no valid value after 3 attempts").stdout, "");
    let result = run(&server, &["--json", "--attempts", "2"]).exits(1).json();
    assert_eq!(
        (&result["outcome"], result.get("value"), result["attempts"].as_array().unwrap().len()),
        (&"exhausted".into(), None, 2)
    );
}

#[test]
fn a_provider_failure_exits_with_3_and_hides_the_key() {
    let server = Scripted::start([Step::json(401, json!({"error": {"message": format!("Incorrect API key: {KEY}")}}))]);
    let finished = run(&server, &["--json"]).exits(3).says("401");
    assert!(!(finished.stdout + &finished.stderr).contains(KEY));
}

#[test]
fn options_headers_and_attachments_reach_the_provider() {
    let scratch = Scratch::new();
    let server = Scripted::start([Step::chat(GOOD, "stop")]);
    let picture = scratch.write("a.png", b"\x89PNG");
    let code = scratch.write("b.ts", "let x = 1;");
    let linked = format!("{}/c.jpg?size=2", server.url);
    let attach = ["--attach", &picture, "--attach", &code, "--attach", &linked];
    let options = ["--option", "metadata.team=red", "--option", "top_p=0.5", "--header", "X-Trace: a=b"];
    run(&server, &[&attach[..], &options].concat()).exits(0);
    let [sent] = &server.received()[..] else { panic!("the URL is for the provider to fetch") };
    assert_eq!((&sent.body["metadata"], &sent.body["top_p"]), (&json!({"team": "red"}), &json!(0.5)));
    assert_eq!(sent.headers["x-trace"], "a=b");
    let parts = &sent.body["messages"][1]["content"];
    assert_eq!(parts[0]["image_url"]["url"], "data:image/png;base64,iVBORw==");
    assert_eq!(parts[1]["text"], "<file name=\"b.ts\">\nlet x = 1;\n</file>");
    assert_eq!(parts[2]["image_url"]["url"], linked);
}

#[test]
fn mistakes_in_the_flags_exit_with_2_before_any_request() {
    let scratch = Scratch::new();
    let server = Scripted::start([Step::chat(GOOD, "stop")]);
    let nameless = scratch.write("blob", b"\xff\0");
    for (flags, words) in [
        (["--option", "messages=[]"], "may not set `messages`"),
        (["--option", "a={b"], "not JSON"),
        (["--header", KEY], "NAME: VALUE"),
        (["--attach", &nameless], "cannot tell the type"),
        (["--attach", "missing.png"], "cannot read missing.png"),
        (["--profile", "missing.yaml"], "missing.yaml"),
        (["--previous-response-id", "resp_1"], "only with the Responses API"),
    ] {
        assert!(!run(&server, &flags).exits(2).says(words).stderr.contains(KEY));
    }
    assert!(server.received().is_empty());
}

#[test]
fn a_streamed_run_shows_items_and_warnings_on_standard_error() {
    let events = |ending| Step::stream("responses", &format!(r#"{{"value": {GOOD}}}"#), ending);
    let server = Scripted::start([events("length"), events("stop")]);
    let model = ["--model", "azure:m", "--base-url", &server.url, "--api-version", "2025-03-01-preview", "--stream"];
    let more = ["--previous-response-id", "resp_0", "--max-output-tokens", "50", "--output-token-bound", "80"];
    let finished = outvet(&[&["run", FINDINGS, "Go"], &model[..], &more].concat(), "").exits(0);
    let finished =
        finished.says("provisional $[0]: {").says("warning: the reply was cut off").says("response id: resp_1");
    assert_eq!(finished.json()[0]["title"], "Typo");
    let last = &server.received()[1];
    assert_eq!(last.path, "/openai/responses?api-version=2025-03-01-preview");
    assert_eq!((&last.body["previous_response_id"], &last.body["max_output_tokens"]), (&json!("resp_0"), &json!(80)));
    assert!(!last.headers.values().any(|value| value.contains(KEY)), "OpenAI's key is not Azure's");
}
