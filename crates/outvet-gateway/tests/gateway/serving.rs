//! A gateway in a process of its own, which gives it its own environment and log.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use outvet::Contract;
use outvet_gateway::{Config, TimeLimits, Upstream};
use outvet_providers::{Client, Options};
use outvet_testkit::{Scripted, Step};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;

pub const KEY: &str = "sk-upstream-0123456789";
const SETUP_VARIABLE: &str = "OUTVET_TEST_GATEWAY";

#[derive(Default, Serialize, Deserialize)]
pub struct Setup {
    pub model: String,
    pub fallback_model: Option<String>,
    /// Names and texts, for the served folder.
    pub files: Vec<(String, String)>,
    pub variables: Vec<(String, String)>,
    /// For a request's headers, and for its body.
    pub read_time: Option<Duration>,
    pub upstream_time: Option<Duration>,
    /// One, unless it is given.
    pub max_concurrent: Option<u32>,
}

impl Setup {
    pub fn of(model: &str) -> Self {
        Self { model: model.to_owned(), ..Self::default() }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "the other tests run it as their gateway"]
async fn gateway_process() {
    let Ok(given) = std::env::var(SETUP_VARIABLE) else { return };
    let (setup, folder, url): (Setup, PathBuf, String) = serde_json::from_str(&given).unwrap();
    let mut options = Options::default();
    options.base_url = Some(url);
    options.api_key = Some(KEY.to_owned());
    options.retries = 0;
    options.fallback_model = setup.fallback_model;
    options.timeout = setup.upstream_time.unwrap_or(options.timeout);
    let config = Config {
        folder,
        listen: "127.0.0.1:0".parse().unwrap(),
        upstream: Upstream::hosted(Client::with_options(&setup.model, options).unwrap()),
        api_key: None,
        max_body_bytes: 1 << 20,
        max_concurrent: setup.max_concurrent.unwrap_or(1),
        reply_folder: None,
        adjust: Box::new(Contract::clone),
    };
    let limits = setup.read_time.map(|time| TimeLimits { headers: time, body: time }).unwrap_or_default();
    assert!(outvet_gateway::serve_with_limits(config, limits).await.is_ok());
}

pub struct Gateway {
    pub upstream: Scripted,
    pub folder: TempDir,
    process: Child,
    log: Mutex<Receiver<String>>,
    address: String,
}

impl Gateway {
    pub fn start(setup: Setup, script: impl IntoIterator<Item = Step>) -> Self {
        Self::in_front_of(setup, Scripted::start(script))
    }

    pub fn in_front_of(setup: Setup, upstream: Scripted) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in &setup.files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let mut process = Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "--exact", "serving::gateway_process", "--nocapture"])
            .env(SETUP_VARIABLE, serde_json::to_string(&(&setup, folder.path(), &upstream.url)).unwrap())
            .envs(setup.variables)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A full pipe would stop the gateway.
        let (sender, log) = mpsc::channel();
        let lines = BufReader::new(process.stderr.take().unwrap()).lines();
        std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let log = Mutex::new(log);
        let mut gateway = Self { upstream, folder, process, log, address: String::new() };
        gateway.address = gateway.next_event("listening")["url"].as_str().unwrap().replace("http://", "");
        gateway
    }

    /// Reads the log up to the next event of this name.
    pub fn next_event(&mut self, name: &str) -> Value {
        for line in self.log.get_mut().unwrap().iter() {
            match serde_json::from_str::<Value>(&line) {
                Ok(event) if event["event"] == name => return event,
                _ => println!("{line}"),
            }
        }
        panic!("the gateway ended without logging `{name}`");
    }

    /// Sends raw text, and gives all that comes until the gateway closes the connection.
    pub fn exchange(&self, sent: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        let mut received = String::new();
        stream.read_to_string(&mut received).expect("the gateway keeps the connection open");
        received
    }

    pub fn get(&self, route: &str) -> Answer {
        Answer::read(&self.exchange(&format!("GET {route} HTTP/1.0\r\n\r\n")))
    }

    /// HTTP/1.0 has no chunks to decode.
    pub fn post(&self, route: &str, body: &Value) -> Answer {
        let body = body.to_string();
        Answer::read(&self.exchange(&format!("POST {route} HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len())))
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    head: String,
    pub text: String,
}

impl Answer {
    pub fn read(received: &str) -> Self {
        let (head, text) = received.split_once("\r\n\r\n").unwrap();
        Self { status: head.split(' ').nth(1).unwrap().parse().unwrap(), head: head.to_owned(), text: text.to_owned() }
    }

    /// Each value that the header has.
    pub fn header(&self, name: &str) -> Vec<&str> {
        self.head.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).collect()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    /// The JSON of a stream of server-sent events, or of lines.
    pub fn events(&self) -> Vec<Value> {
        self.text.lines().filter_map(|line| serde_json::from_str(line.trim_start_matches("data: ")).ok()).collect()
    }
}
