//! The real binary, run as a user would.

mod airline;
mod audit;
mod audit_calls;
mod batch;
mod calibrate;
mod chain;
mod check;
mod conversation;
mod cost;
mod eval;
mod evidence;
mod extract;
mod extract_input;
mod extract_killed;
mod extract_parts;
mod extract_table;
mod guard;
mod journal;
mod probe;
mod real_models;
mod recorded;
mod run;
mod score;

use std::io::Write;
use std::process::{Command, Stdio};

use outvet_testkit::repository;
use serde_json::Value;

const FINDINGS: &str = "cases/findings.yaml";

struct Finished {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Finished {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(
            self.stderr.contains(words) || self.stdout.contains(words),
            "no `{words}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

const ENTRA_SIGNS: [&str; 4] =
    ["AZURE_TOKEN_CREDENTIALS", "AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE", "IDENTITY_ENDPOINT"];
const KEY: &str = "sk-test-0123456789abcdef";

fn outvet(arguments: &[&str], stdin: impl AsRef<[u8]>) -> Finished {
    outvet_with(&[], arguments, stdin)
}

fn outvet_with(variables: &[(&str, &str)], arguments: &[&str], stdin: impl AsRef<[u8]>) -> Finished {
    let mut command = Command::new(env!("CARGO_BIN_EXE_outvet"));
    command
        .args(arguments)
        .current_dir(repository(""))
        .env_remove("OUTVET_MODEL")
        // An empty one counts as unset, so no source of Entra tokens is asked.
        .envs(ENTRA_SIGNS.map(|name| (name, "")))
        .env("OPENAI_API_KEY", KEY)
        .env("NO_COLOR", "1")
        .envs(variables.iter().copied());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that fails early never reads it.
    _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// A scratch folder.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }
}

const BAD: &str = r#"[{"title": "Typo", "severity": "low", "confidence": 0.9, "blocking": true}]"#;
const GOOD: &str = r#"[{"title": "Typo", "severity": "low", "confidence": 0.9, "blocking": false}]"#;
