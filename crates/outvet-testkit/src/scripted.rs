//! An HTTP server that plays a script. It writes raw bytes, so that it can break the protocol too.

mod replies;

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

/// The answer to one request.
#[derive(Clone)]
pub struct Step {
    status: u16,
    headers: String,
    body: String,
    ending: Ending,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Whole,
    Cut,
    Hang,
    Silent,
}

impl Step {
    pub fn text(status: u16, content_type: &str, body: &str) -> Self {
        Self {
            status,
            headers: format!("content-type: {content_type}\r\n"),
            body: body.to_owned(),
            ending: Ending::Whole,
        }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, "application/json", &body.to_string())
    }

    /// Server-sent events, each named after its `type` if it has one.
    pub fn events(events: &[Value]) -> Self {
        let event = |data: &Value| match (data["type"].as_str(), data.as_str()) {
            (Some(name), _) => format!("event: {name}\ndata: {data}\n\n"),
            (_, Some(sentinel)) => format!("data: {sentinel}\n\n"),
            _ => format!("data: {data}\n\n"),
        };
        Self::text(200, "text/event-stream", &events.iter().map(event).collect::<String>())
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    /// Closes the connection before the body is complete.
    pub fn cut(self) -> Self {
        Self { ending: Ending::Cut, ..self }
    }

    /// Keeps the connection open, and the body incomplete, until the client gives up.
    pub fn hang(self) -> Self {
        Self { ending: Ending::Hang, ..self }
    }

    /// Sends nothing at all, until the client gives up.
    pub fn silence() -> Self {
        Self { ending: Ending::Silent, ..Self::text(200, "", "") }
    }

    /// With every `from` in the body changed to `to`.
    pub fn replacing(self, from: &str, to: &str) -> Self {
        assert!(self.body.contains(from), "no `{from}` in {}", self.body);
        Self { body: self.body.replace(from, to), ..self }
    }

    pub fn status(&self) -> u16 {
        self.status
    }

    pub fn body(&self) -> &str {
        &self.body
    }
}

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    /// With the query.
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
    /// The body as it was sent, digit for digit.
    pub text: String,
}

pub struct Scripted {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    closed: Arc<AtomicUsize>,
}

impl Scripted {
    /// The last step answers every request beyond the script.
    pub fn start(steps: impl IntoIterator<Item = Step>) -> Self {
        let steps: Vec<Step> = steps.into_iter().collect();
        Self::serve(true, move |turn, _| steps[turn.min(steps.len() - 1)].clone())
    }

    /// Answers each request with a function of it, and keeps none.
    pub fn answering(answer: impl Fn(&Received) -> Step + Send + Sync + 'static) -> Self {
        Self::serve(false, move |_, request| answer(request))
    }

    fn serve(keeps_requests: bool, step_for: impl Fn(usize, &Received) -> Step + Send + Sync + 'static) -> Self {
        let step_for = Arc::new(step_for);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            received: Arc::default(),
            closed: Arc::default(),
        };
        let received = server.received.clone();
        let closed = server.closed.clone();
        std::thread::spawn(move || {
            for (turn, stream) in listener.incoming().flatten().enumerate() {
                let step_for = step_for.clone();
                let received = received.clone();
                let closed = closed.clone();
                std::thread::spawn(move || {
                    _ = answer(stream, |request| {
                        let step = step_for(turn, &request);
                        received.lock().unwrap().extend(keeps_requests.then_some(request));
                        step
                    });
                    closed.fetch_add(1, Ordering::SeqCst);
                });
            }
        });
        server
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// How many connections have ended. One that hangs ends only when the client drops it.
    pub fn closed(&self) -> usize {
        self.closed.load(Ordering::SeqCst)
    }
}

fn answer(mut stream: TcpStream, step_for: impl FnOnce(Received) -> Step) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let pairs = head.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<String, String> = pairs.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default().to_owned();
    let method = head.first().and_then(|line| line.split(' ').next()).unwrap_or_default().to_owned();
    let text = String::from_utf8_lossy(&body).into_owned();
    let step =
        step_for(Received { method, path, headers, body: serde_json::from_str(&text).unwrap_or_default(), text });
    if step.ending == Ending::Silent {
        return reader.read_to_end(&mut Vec::new()).map(drop);
    }
    let length = step.body.len() + usize::from(step.ending != Ending::Whole);
    write!(
        stream,
        "HTTP/1.1 {} Scripted\r\n{}content-length: {length}\r\nconnection: close\r\n\r\n{}",
        step.status, step.headers, step.body
    )?;
    if step.ending == Ending::Hang {
        reader.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}
