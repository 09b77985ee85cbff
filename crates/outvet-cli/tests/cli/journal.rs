//! What `outvet eval --out` runs again, and what it does not.

use outvet_testkit::{Scripted, Step, repository};

use crate::{FINDINGS, Finished, GOOD, Scratch, outvet_with};

/// The server is chosen as most users choose it, by the provider's variable.
fn eval(server: &Scripted, contract: &str, prompts: &str, flags: &[&str]) -> Finished {
    let usual = ["eval", contract, "-", "--model", "openai-chat:m", "--json"];
    outvet_with(&[("OPENAI_BASE_URL", &server.url)], &[&usual[..], flags].concat(), prompts).exits(0)
}

fn server() -> Scripted {
    Scripted::start([Step::chat(GOOD, "stop")])
}

#[test]
fn a_prompt_that_has_moved_is_not_run_again_and_keeps_what_it_expects() {
    let server = server();
    let scratch = Scratch::new();
    let out = ["--out", &scratch.path("runs.jsonl")];
    let old =
        "{\"prompt\": \"One\", \"expected\": [{\"severity\": \"low\"}]}\n{\"prompt\": \"Two\"}\n{\"prompt\": \"Two\"}";
    eval(&server, FINDINGS, old, &out);
    assert_eq!(server.received().len(), 3);
    let results = eval(&server, FINDINGS, &format!("{{\"prompt\": \"New\"}}\n\n\n\n{old}"), &out).json();
    assert_eq!(server.received().len(), 4);
    assert_eq!([&results["results"][0]["valid"]["of"], &results["results"][0]["correct"]["count"]], [4, 1]);
}

#[test]
fn another_server_is_asked_anew() {
    let first = server();
    let second = server();
    let scratch = Scratch::new();
    let out = ["--out", &scratch.path("runs.jsonl")];
    for server in [&first, &second, &first] {
        eval(server, FINDINGS, "One", &out);
        assert_eq!(server.received().len(), 1);
    }
    eval(&first, FINDINGS, "One", &[out[0], out[1], "--base-url", &second.url]);
    assert_eq!((first.received().len(), second.received().len()), (1, 1));
}

#[test]
fn a_journal_of_the_first_release_resumes() {
    let server = server();
    let scratch = Scratch::new();
    let file = |name| repository("crates/outvet-cli/tests/journal-0.1.0").join(name).display().to_string();
    let read = |name| std::fs::read_to_string(file(name)).unwrap();
    let contract = file("contract.yaml");
    let prompts = read("prompts.jsonl");
    let profile = file("profile.yaml");
    let out = ["--out", &scratch.write("runs.jsonl", read("runs.jsonl"))];
    let flags = "--repairs strict,comment --max-cost 9000 --max-depth 9 --option a.b=0.5 --option c=[1,\"x\",null,true] \
        --header X-Team:red --temperature 1 --seed 7 --time-budget 90.5 --max-output-tokens 99 --attempts 2 \
        --strategy no-parts --fallback-model openai-chat:n";
    let flags: Vec<&str> = flags.split(' ').chain(["--profile", &profile]).chain(out).collect();
    eval(&server, &contract, &prompts, &out).says("3 runs are done already");
    eval(&server, &contract, &prompts, &flags).says("3 runs are done already");
    assert!(server.received().is_empty());
    for _ in 0..2 {
        eval(&server, &contract, &format!("{{\"prompt\": \"New\"}}\n{prompts}"), &out);
        assert_eq!(server.received().len(), 1);
    }
    eval(&server, &contract, &prompts, &[out[0], out[1], "--temperature", "0.5"]);
    assert_eq!(server.received().len(), 4);
}
