//! A server that is a child process. Its standard error is outvet's own.

use std::ffi::{OsStr, OsString};
use std::process::Stdio;
use std::time::Duration;

use rmcp::transport::async_rw::JsonRpcMessageCodecError;
use tokio::process::{ChildStdout, Command};
use tokio::sync::mpsc::{Receiver, Sender};
use tokio::time::{sleep, timeout};

use super::Event;
use crate::Error;
use crate::lines::{self, Lines};
use crate::message::{MAX_BYTES, Message};

/// How long a server has to exit by itself before it is killed.
const TIME_TO_EXIT: Duration = Duration::from_secs(1);

pub async fn run(
    program: &OsStr,
    arguments: &[OsString],
    input: Receiver<Message>,
    output: Sender<Event>,
    log: fn(&str),
) -> Result<(), Error> {
    let cannot_start = |cause: String| Error::Start { program: program.to_string_lossy().into_owned(), cause };
    let mut child = Command::new(program)
        .args(arguments)
        .env_remove("OUTVET_API_KEY")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| cannot_start(error.to_string()))?;
    let (Some(stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) else {
        return Err(cannot_start("it has no pipes".to_owned()));
    };
    let writing = tokio::spawn(lines::write(input, stdin));
    // A process that the server started may keep its output open after it has died.
    let died = async {
        _ = child.wait().await;
        sleep(TIME_TO_EXIT).await;
        while output.capacity() < output.max_capacity() {
            sleep(TIME_TO_EXIT).await;
        }
    };
    let reading = tokio::select! {
        biased;
        reading = read(stdout, &output, log) => reading,
        () = output.closed() => Ok(()),
        () = died => Ok(()),
    };
    writing.abort();
    let status = timeout(TIME_TO_EXIT, child.wait()).await;
    _ = child.kill().await;
    reading?;
    match status {
        Ok(Ok(status)) if status.success() => Ok(()),
        Ok(Ok(status)) => Err(Error::Server(format!("died ({status})"))),
        _ => Err(Error::Server("stopped answering".to_owned())),
    }
}

async fn read(stdout: ChildStdout, output: &Sender<Event>, log: fn(&str)) -> Result<(), Error> {
    let mut lines = Lines::new(stdout);
    while let Some(line) = lines.next().await {
        if matches!(line, Err(JsonRpcMessageCodecError::MaxLineLengthExceeded)) {
            return Err(Error::Server(format!("sent a message over the limit of {} MiB", MAX_BYTES >> 20)));
        }
        match line.ok().and_then(|line| Message::read(line.get()).ok()) {
            Some(message) => _ = output.send(Event::Message(message)).await,
            None => log("The MCP server wrote a line that is no message. Its logs belong on standard error."),
        }
    }
    Ok(())
}
