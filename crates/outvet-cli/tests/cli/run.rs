use outvet_testkit::{Scripted, Step};
use serde_json::json;

use crate::{BAD, FINDINGS, Finished, GOOD, KEY, outvet};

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
