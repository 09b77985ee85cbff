//! The gateway in front of a scripted upstream: the time that it adds, its memory, and its answers under faults.
//!
//!     cargo build --release -p outvet-cli -p outvet-benches && target/release/gateway-load

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::StatusCode;
use axum::serve::ListenerExt;
use serde_json::{Value, json};
use tokio::sync::Barrier;
use tokio::task::JoinSet;

const HELD: usize = 500;
const UNDER_FAULTS: usize = 10_000;

struct Upstream {
    /// How often each prompt has been sent.
    calls: Mutex<HashMap<String, usize>>,
    faults: AtomicUsize,
    all_held: Barrier,
}

/// 4 KB of findings, whose titles name the prompt.
fn findings(prompt: &str, severity: &str) -> String {
    let title =
        format!("{prompt}: the retention period of the invoices is not stated, and nobody is named to decide it");
    let finding = json!({"title": title, "severity": severity, "confidence": 0.9, "blocking": true, "tags": ["legal", "records"]});
    format!("{{\"value\": [{}]}}", vec![finding.to_string(); 20].join(", "))
}

async fn answer(
    State(upstream): State<Arc<Upstream>>,
    body: String,
) -> (StatusCode, [(&'static str, &'static str); 1], String) {
    let request: Value = serde_json::from_str(&body).unwrap();
    let prompt = request["messages"].as_array().unwrap().iter().find(|turn| turn["role"] == "user").unwrap();
    let prompt = prompt["content"].as_str().unwrap();
    let call = *upstream.calls.lock().unwrap().entry(prompt.to_owned()).and_modify(|calls| *calls += 1).or_default();
    if prompt.starts_with("slow") {
        upstream.all_held.wait().await;
    }
    // A third of the calls with a faulty prompt meet one of six faults.
    let draw = BuildHasherDefault::<DefaultHasher>::default().hash_one((prompt, call)) % 18;
    let fault = (draw < 6 && prompt.starts_with("faulty")).then_some(draw);
    upstream.faults.fetch_add(usize::from(fault.is_some()), Ordering::Relaxed);
    let good = findings(prompt, "high");
    let headers = [("retry-after-ms", "1")];
    let content = match fault {
        Some(0) => return (StatusCode::INTERNAL_SERVER_ERROR, headers, "{}".to_owned()),
        Some(1) => return (StatusCode::TOO_MANY_REQUESTS, headers, "{}".to_owned()),
        Some(2) => return (StatusCode::OK, headers, "<html>".to_owned()),
        Some(3) => findings(prompt, "low"),
        Some(4) => findings(prompt, "severe"),
        Some(_) => good[..good.len() / 2].to_owned(),
        None => good,
    };
    let choice = json!({"message": {"role": "assistant", "content": content}, "finish_reason": "stop"});
    (StatusCode::OK, headers, json!({"choices": [choice]}).to_string())
}

#[derive(Clone)]
struct Caller {
    client: reqwest::Client,
    url: String,
}

impl Caller {
    async fn ask(&self, prompt: &str) -> (u16, String) {
        let body = json!({"model": "m", "messages": [{"role": "user", "content": prompt}]}).to_string();
        let request =
            self.client.post(format!("{}/v1/chat/completions", self.url)).header("x-outvet-contract", "findings");
        let response = request.body(body).send().await.expect("a request was lost");
        (response.status().as_u16(), response.text().await.expect("an answer was lost"))
    }

    /// The status. A value has to be exactly the valid one that the upstream has for this prompt.
    async fn verify(&self, prompt: &str) -> u16 {
        let (status, text) = self.ask(prompt).await;
        let body: Value = serde_json::from_str(&text).unwrap();
        if status == 200 {
            let value: Value =
                serde_json::from_str(body["choices"][0]["message"]["content"].as_str().unwrap()).unwrap();
            assert_eq!(value, serde_json::from_str::<Value>(&findings(prompt, "high")).unwrap()["value"]);
        } else {
            assert!(matches!(status, 422 | 502) && body["error"]["message"].is_string(), "{status}: {text}");
        }
        status
    }
}

struct Gateway(Child);

impl Drop for Gateway {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

async fn start_gateway(upstream: &str) -> (Gateway, String) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap().with_file_name("outvet"));
    command.arg("serve").arg(outvet_testkit::repository("cases")).env_remove("OUTVET_API_KEY");
    command.args(["--listen", "0", "--model", "openai-chat:m", "--base-url", upstream]).env("OPENAI_API_KEY", "unused");
    let gateway = Gateway(command.stderr(log.reopen().unwrap()).spawn().unwrap());
    for _ in 0..500 {
        if let Ok(started) = serde_json::from_slice::<Value>(&std::fs::read(log.path()).unwrap()) {
            return (gateway, started["url"].as_str().unwrap().to_owned());
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("the gateway did not start");
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let upstream =
        Arc::new(Upstream { calls: Mutex::default(), faults: AtomicUsize::new(0), all_held: Barrier::new(HELD) });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(120)).build().unwrap();
    let direct = Caller { client, url: format!("http://{}", listener.local_addr().unwrap()) };
    let routes = axum::Router::new().fallback(answer).with_state(upstream.clone());
    tokio::spawn(axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), routes).into_future());
    let (gateway, url) = start_gateway(&format!("{}/v1", direct.url)).await;
    let through = Caller { url, ..direct.clone() };

    measure_latency(&direct, &through).await;
    measure_memory(&through, &gateway).await;
    count_answers_under_faults(&through, &upstream).await;
}

async fn measure_latency(direct: &Caller, through: &Caller) {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..3000 {
        for (caller, times) in [direct, through].into_iter().zip(&mut times) {
            let started = Instant::now();
            assert_eq!(caller.ask("quick").await.0, 200);
            times.push(started.elapsed().as_secs_f64() * 1e3);
        }
    }
    for times in &mut times {
        times.sort_by(f64::total_cmp);
    }
    for (name, place) in [("median", 1500), ("99th percentile", 2970)] {
        let alone = times[0][place];
        let with = times[1][place];
        println!("{name}: {alone:.2} ms directly, {with:.2} ms through the gateway, {:.2} ms added", with - alone);
    }
}

async fn measure_memory(through: &Caller, gateway: &Gateway) {
    let mut tasks = JoinSet::new();
    for number in 0..HELD {
        let caller = through.clone();
        tasks.spawn(async move { caller.verify(&format!("slow {number}")).await });
    }
    assert_eq!(tasks.join_all().await, [200; HELD]);
    let status = std::fs::read_to_string(format!("/proc/{}/status", gateway.0.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    println!("{HELD} requests held at once: peak memory {}", peak.trim());
}

async fn count_answers_under_faults(through: &Caller, upstream: &Upstream) {
    let mut tasks = JoinSet::new();
    let next = Arc::new(AtomicUsize::new(0));
    for _ in 0..200 {
        let caller = through.clone();
        let next = next.clone();
        tasks.spawn(async move {
            let mut statuses = Vec::new();
            while let number @ ..UNDER_FAULTS = next.fetch_add(1, Ordering::Relaxed) {
                statuses.push(caller.verify(&format!("faulty {number}")).await);
            }
            statuses
        });
    }
    let statuses = tasks.join_all().await.concat();
    let [valid, exhausted, failed] =
        [200, 422, 502].map(|wanted| statuses.iter().filter(|status| **status == wanted).count());
    assert_eq!(valid + exhausted + failed, UNDER_FAULTS);
    let calls = upstream.calls.lock().unwrap();
    let replies: usize =
        calls.iter().filter(|(prompt, _)| prompt.starts_with("faulty")).map(|(_, calls)| calls + 1).sum();
    println!(
        "{UNDER_FAULTS} requests, with {} of {replies} upstream replies bad or failing: {valid} valid, {exhausted} with 422, \
         {failed} with 502; none invalid, lost or crossed",
        upstream.faults.load(Ordering::Relaxed)
    );
}
