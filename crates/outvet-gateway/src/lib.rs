//! The server behind `outvet serve`. Its interface is HTTP; these types may change in any release.

mod cache;
mod check;
mod completion;
mod connections;
mod contracts;
mod guard;
mod log;
mod metrics;
mod playground;
mod refusal;
mod upstream;

#[doc(hidden)]
pub use connections::TimeLimits;
pub use upstream::Upstream;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Router, middleware};
use outvet::Contract;
use outvet_providers::forward::{Anthropic, Chat, Responses};
use serde::Serialize;
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;

use refusal::Refusal;

pub struct Config {
    pub folder: PathBuf,
    pub listen: SocketAddr,
    pub upstream: Upstream,
    /// What clients must send. Without it, only this machine is served.
    pub api_key: Option<String>,
    pub max_body_bytes: usize,
    pub max_concurrent: u32,
    /// Where replies are kept for `outvet audit`.
    pub reply_folder: Option<PathBuf>,
    /// Applies the operator's settings to each contract.
    pub adjust: Box<dyn Fn(&Contract) -> Contract + Send + Sync>,
}

pub enum StartError {
    Contract(outvet::Error),
    Other(String),
}

struct Gateway {
    config: Config,
    time_limits: TimeLimits,
    contracts: contracts::Contracts,
    cache: cache::Cache,
    metrics: metrics::Metrics,
    slots: Arc<Semaphore>,
}

type Shared = State<Arc<Gateway>>;

/// Serves until SIGTERM or Ctrl-C, and then until the requests in flight are answered.
pub async fn serve(config: Config) -> Result<(), StartError> {
    serve_with_limits(config, TimeLimits::default()).await
}

#[doc(hidden)]
pub async fn serve_with_limits(config: Config, time_limits: TimeLimits) -> Result<(), StartError> {
    let failed = |doing: String| move |error: io::Error| StartError::Other(format!("cannot {doing}: {error}"));
    if config.api_key.is_none() && !config.listen.ip().is_loopback() {
        let message = format!("to listen on {}, set OUTVET_API_KEY to the key that clients must send", config.listen);
        return Err(StartError::Other(message));
    }
    if let Some(folder) = &config.reply_folder {
        std::fs::create_dir_all(folder).map_err(failed(format!("create {}", folder.display())))?;
    }
    let contracts = contracts::Contracts::load(&config.folder)?;
    // A request in flight takes two sockets, and the usual limit is 1,024.
    _ = rlimit::increase_nofile_limit(u64::MAX);
    let listener = listen(config.listen).map_err(failed(format!("listen on {}", config.listen)))?;
    let address = listener.local_addr().unwrap_or(config.listen);
    let stop = stop_signal().map_err(failed("watch for signals".to_owned()))?;
    let slots = Arc::new(Semaphore::new(config.max_concurrent as usize));
    let gateway = Arc::new(Gateway {
        config,
        time_limits,
        contracts,
        cache: Default::default(),
        metrics: Default::default(),
        slots,
    });
    contracts::watch(Arc::downgrade(&gateway));
    log::event("listening", json!({"url": format!("http://{address}"), "contracts": gateway.contracts.names()}));
    let (stopping, stopped) = tokio::sync::oneshot::channel();
    let drain = async {
        stop.await;
        log::event("draining", json!({}));
        _ = stopping.send(());
    };
    tokio::select! {
        () = connections::serve(listener, routes(gateway.clone()), time_limits, drain) => Ok(()),
        () = async { _ = stopped.await; gateway.drained().await } => Ok(()),
    }
}

impl Gateway {
    /// A connection that never finishes its request is not waited for, and a second signal ends the wait at once.
    async fn drained(&self) {
        let idle = async {
            let mut quiet_looks = 0;
            while quiet_looks < 5 {
                tokio::time::sleep(Duration::from_secs(1)).await;
                let is_quiet = self.slots.available_permits() == self.config.max_concurrent as usize;
                quiet_looks = if is_quiet { quiet_looks + 1 } else { 0 };
            }
        };
        match stop_signal() {
            Ok(again) => tokio::select! { () = idle => {}, () = again => {} },
            Err(_) => idle.await,
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(4096)
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}

fn routes(gateway: Arc<Gateway>) -> Router {
    let work = Router::new()
        .route("/v1/chat/completions", post(completion::answer::<Chat>))
        .route("/v1/responses", post(completion::answer::<Responses>))
        .route("/v1/messages", post(completion::answer::<Anthropic>))
        .route("/v1/messages/count_tokens", post(completion::count_tokens))
        .route("/v1/check", post(check::check))
        .route("/playground/inspect", post(playground::inspect))
        .route("/playground/run", post(playground::run))
        .route_layer(middleware::from_fn_with_state(gateway.clone(), guard::limit));
    let private = work
        .route("/v1/contracts", get(contracts::list))
        .route("/v1/models", get(upstream::list))
        .route("/playground/examples", get(playground::examples))
        .route("/metrics", get(metrics::show))
        .route_layer(middleware::from_fn_with_state(gateway.clone(), guard::authorise));
    let unknown = || async { Refusal::new(StatusCode::NOT_FOUND, "not_found", "no such route; see /openapi.json") };
    let other_method = || async { Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", "see /openapi.json") };
    private
        .merge(playground::files())
        .route("/openapi.json", get(([(CONTENT_TYPE, "application/json")], include_str!("openapi.json"))))
        .fallback(unknown)
        .method_not_allowed_fallback(other_method)
        .layer(middleware::from_fn_with_state(gateway.clone(), guard::refuse_other_sites))
        .layer(middleware::from_fn(refusal::reshape_for_anthropic))
        .layer(middleware::from_fn_with_state(gateway.clone(), log::requests))
        .route("/healthz", get(|| async { json(&json!({"status": "ok"})) }))
        .with_state(gateway)
}

fn json(value: &impl Serialize) -> Response {
    let body = serde_json::to_vec(value).unwrap_or_default();
    ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], body).into_response()
}

/// Work on much text leaves the other requests of this thread to another one.
fn offload_if_large<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes > 64 << 10 { tokio::task::block_in_place(work) } else { work() }
}
