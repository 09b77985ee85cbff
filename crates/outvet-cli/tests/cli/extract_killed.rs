//! Extractions that are killed, or that meet another in their folder.

use std::collections::HashSet;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use outvet_testkit::Step;

use crate::KEY;
use crate::extract::{Asked, Job, ORDER, order, read_order, reply};

const DOCUMENTS: usize = 1000;
const KILLS: usize = 20;
const CONCURRENCY: usize = 4;

fn start(job: &Job, flags: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_outvet"));
    command.args(job.arguments("out", flags)).env_remove("OUTVET_MODEL").env("OPENAI_API_KEY", KEY);
    command.stdout(Stdio::null()).spawn().unwrap()
}

fn wait_for_requests(job: &Job, child: &mut Child, count: usize) {
    while job.asked.lock().unwrap().len() < count {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before it was killed");
        sleep(Duration::from_micros(200));
    }
}

/// It is small, since every restart checks the stored replies again.
const CODE: &str = "{type: object, properties: {code: {type: string}}, required: [code], additionalProperties: false}";

/// Some documents need a second attempt, some never pass, and some get a value that is not in their text.
fn answer_with_faults(asked: &Asked) -> Step {
    let number: usize = asked.text[1..].parse().unwrap();
    match (number % 25, asked.attempt) {
        (0, _) | (1 | 2, 1) => reply("{}"),
        (3, _) => reply(r#"{"code": "made up"}"#),
        _ => reply(&format!(r#"{{"code": "{}"}}"#, asked.text)),
    }
}

#[test]
fn a_killed_run_ends_as_an_unbroken_one_and_pays_again_only_for_requests_in_flight() {
    let job = Job::new(CODE, answer_with_faults).with_texts((0..DOCUMENTS).map(|number| format!("A{number}")));
    let concurrency = CONCURRENCY.to_string();
    let flags = ["--concurrency", &concurrency];
    job.run_into("unbroken", &flags).exits(1).says("920 accepted, 40 for review, 40 failed");
    let needed = job.take_asked();

    let mut state = 16_u64;
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    // The earlier of two, because a late restart has more to replay.
    let mut moments: Vec<usize> = (0..KILLS).map(|_| random(needed.len()).min(random(needed.len()))).collect();
    moments.sort_unstable();
    for moment in moments {
        let mut child = start(&job, &flags);
        wait_for_requests(&job, &mut child, moment);
        sleep(Duration::from_micros(random(3000) as u64));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    job.run(&flags).exits(1);

    for file in ["results.jsonl", "accepted.csv"] {
        assert!(job.read(&format!("out/{file}")) == job.read(&format!("unbroken/{file}")), "{file} differs");
    }
    let sent = job.take_asked();
    assert_eq!(HashSet::<&Asked>::from_iter(&sent), HashSet::from_iter(&needed));
    println!("{} requests, of which {} were repeats", sent.len(), sent.len() - needed.len());
    assert!(sent.len() - needed.len() <= KILLS * CONCURRENCY);
}

#[test]
fn a_second_run_in_the_same_folder_is_refused_until_the_first_is_gone() {
    let job = Job::new(ORDER, |asked| if asked.model == "silent" { Step::silence() } else { read_order(asked) });
    job.set_texts([order(0)]);
    let mut first = start(&job, &["--model", "openai-chat:silent"]);
    wait_for_requests(&job, &mut first, 1);
    let second = job.run(&[]);
    first.kill().unwrap();
    first.wait().unwrap();
    second.exits(2).says("another extraction is running");
    job.run(&[]).exits(0);
}
