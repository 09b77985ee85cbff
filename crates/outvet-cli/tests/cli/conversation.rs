use outvet_testkit::{Scripted, Step};
use serde_json::Value;

use crate::{BAD, FINDINGS, Finished, GOOD, Scratch, outvet};

fn run(server: &Scripted, file: &str, prompt: &str) -> Finished {
    let model = ["--model", "openai-chat:m", "--base-url", &server.url];
    outvet(&[&["run", FINDINGS, prompt, "--conversation", file], &model[..]].concat(), "")
}

fn prompts_in(file: &str) -> Vec<String> {
    let saved: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let turns = saved["messages"].as_array().unwrap().iter().filter(|turn| turn["role"] == "user");
    turns.map(|turn| turn["content"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn runs_on_one_conversation_take_turns() {
    let scratch = Scratch::new();
    let server = Scripted::start([Step::chat(GOOD, "stop")]);
    let file = scratch.path("talk.json");
    let prompts = ["a", "b", "c", "d", "e", "f"];
    std::thread::scope(|scope| {
        for prompt in prompts {
            scope.spawn(|| run(&server, &file, prompt).exits(0));
        }
    });
    let mut saved = prompts_in(&file);
    saved.sort();
    assert_eq!(saved, prompts);
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1);
}

#[test]
fn a_run_without_a_value_leaves_no_file_and_a_bad_path_costs_no_request() {
    let scratch = Scratch::new();
    let server = Scripted::start([Step::chat(BAD, "stop")]);
    run(&server, &scratch.path("missing/talk.json"), "a").exits(2).says("cannot use");
    run(&server, &scratch.path(""), "a").exits(2).says("not a regular file");
    assert!(server.received().is_empty());
    run(&server, &scratch.path("talk.json"), "a").exits(1);
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn saving_keeps_a_link_and_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let scratch = Scratch::new();
    let server = Scripted::start([Step::chat(GOOD, "stop")]);
    let link = scratch.path("link.json");
    let target = scratch.path("target.json");
    let mode = || std::fs::metadata(&target).unwrap().permissions().mode() & 0o777;
    symlink("target.json", &link).unwrap();
    run(&server, &link, "a").exits(0);
    assert_eq!(mode(), 0o600);
    std::fs::set_permissions(&target, PermissionsExt::from_mode(0o664)).unwrap();
    run(&server, &link, "b").exits(0);
    assert!(std::fs::symlink_metadata(link).unwrap().is_symlink());
    assert_eq!((prompts_in(&target), mode()), (vec!["a".to_owned(), "b".to_owned()], 0o664));
}
