//! Tokens from a command of the user's. What it prints may be secret, so no error quotes it.

use std::process::Stdio;

use outvet_providers::{Token, TokenSource};
use tokio::process::Command;

pub fn source(line: String) -> TokenSource {
    TokenSource::new(move || fetch(shell(&line)))
}

async fn fetch(mut command: Command) -> Result<Token, String> {
    // The standard input may hold the document.
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.map_err(|error| format!("--token-command cannot be started: {error}"))?;
    if !output.status.success() {
        return Err(format!("--token-command ended with {}; run it by hand to see why", output.status));
    }
    let printed = String::from_utf8_lossy(&output.stdout);
    let printed = printed.trim_start_matches('\u{feff}').trim();
    if !printed.starts_with(['{', '[', '"']) {
        return Ok(printed.to_owned().into());
    }
    let value = serde_json::from_str(printed).map_err(|_| "--token-command printed JSON that cannot be read")?;
    Ok(Token::read(&value)?)
}

#[cfg(not(windows))]
fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(line);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.args(["/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}
