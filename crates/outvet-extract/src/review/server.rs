//! The page's files and routes, which may change in any release, and the task that keeps the table up to date.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Router, middleware};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use super::desk::{Desk, Progress, Refusal};
use super::guard::{self, Key};
use crate::{Error, publish};

const MOST_BODY_BYTES: usize = 32 << 20;
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 9] = [
    ("/", "text/html; charset=utf-8", include_str!("../../page/index.html")),
    ("/style.css", "text/css; charset=utf-8", include_str!("../../page/style.css")),
    ("/app.js", SCRIPT, include_str!("../../page/app.js")),
    ("/dom.js", SCRIPT, include_str!("../../page/dom.js")),
    ("/drafts.js", SCRIPT, include_str!("../../page/drafts.js")),
    ("/fields.js", SCRIPT, include_str!("../../page/fields.js")),
    ("/keys.js", SCRIPT, include_str!("../../page/keys.js")),
    ("/server.js", SCRIPT, include_str!("../../page/server.js")),
    ("/source.js", SCRIPT, include_str!("../../page/source.js")),
];

pub struct Config {
    pub dir: PathBuf,
    pub listen: SocketAddr,
    /// What the page must send. Without it, only this machine is served.
    pub key: Option<String>,
    /// How many documents to draw at random.
    pub sample: usize,
}

/// It listens, and has not yet begun to answer.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    key: Key,
    shared: Arc<Shared>,
}

struct Shared {
    dir: PathBuf,
    desk: Desk,
    /// Changes when the table is out of date.
    decided: watch::Sender<()>,
    /// Why the table could not be written the last time.
    trouble: watch::Sender<Option<String>>,
}

impl Server {
    pub async fn bind(Config { dir, listen, key, sample }: Config) -> Result<Self, Error> {
        if key.is_none() && !listen.ip().is_loopback() {
            return Err(Error::Usage(format!(
                "to listen on {listen}, set OUTVET_API_KEY to the key that opens the page"
            )));
        }
        let desk = Desk::open(&dir, sample)?;
        let listener = TcpListener::bind(listen).await.map_err(Error::io(format!("listen on {listen}")))?;
        let address = listener.local_addr().unwrap_or(listen);
        let shared = Shared { dir, desk, decided: watch::Sender::new(()), trouble: watch::Sender::new(None) };
        Ok(Self { listener, address, key: key.map(Arc::from), shared: Arc::new(shared) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// How many documents the queue has, and how many of them are decided.
    pub fn counts(&self) -> (usize, usize) {
        let Progress { total, decided, .. } = self.shared.desk.progress(0);
        (total, decided)
    }

    /// Serves until SIGTERM or Ctrl-C, and then brings the table up to date.
    pub async fn serve(self) -> Result<(), Error> {
        let Self { listener, key, shared, .. } = self;
        let stop = stop_signal().map_err(Error::io("watch for signals"))?;
        tokio::select! {
            served = axum::serve(listener, routes(shared.clone(), key)).into_future() => served.map_err(Error::io("serve"))?,
            () = keep_table(&shared) => {}
            () = stop => {}
        }
        if shared.desk.has_decisions() { write_table(&shared).await } else { Ok(()) }
    }
}

/// A large table takes seconds to write, so the page does not wait. One pass takes in all the decisions made during
/// the one before.
async fn keep_table(shared: &Shared) {
    let mut decided = shared.decided.subscribe();
    // An earlier server may have been killed between a decision and the table.
    if shared.desk.has_decisions() {
        decided.mark_changed();
    }
    while decided.changed().await.is_ok() {
        shared.trouble.send_replace(write_table(shared).await.err().map(|error| error.to_string()));
    }
}

async fn write_table(shared: &Shared) -> Result<(), Error> {
    let dir = shared.dir.clone();
    let written = spawn_blocking(move || publish(&dir).map(drop)).await;
    written.map_err(|panic| Error::io("write the table")(panic.into()))?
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

fn routes(shared: Arc<Shared>, key: Key) -> Router {
    let private = Router::new()
        .route("/api/progress/{from}", get(progress))
        .route("/api/documents/{place}", get(show))
        .route("/api/documents/{place}/check", post(check))
        .route("/api/documents/{place}/decision", post(decide))
        .route_layer(middleware::from_fn_with_state(key.clone(), guard::authorise));
    FILES
        .into_iter()
        .fold(private, |router, (path, kind, text)| router.route(path, get(([(CONTENT_TYPE, kind)], text))))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
        .layer(middleware::from_fn_with_state(key, guard::refuse_other_sites))
        .with_state(shared)
}

#[derive(Serialize)]
struct Overview {
    #[serde(flatten)]
    progress: Progress,
    #[serde(skip_serializing_if = "Option::is_none")]
    trouble: Option<String>,
}

impl Shared {
    fn overview(&self, from: usize) -> Overview {
        Overview { progress: self.desk.progress(from), trouble: self.trouble.borrow().clone() }
    }
}

async fn progress(State(shared): State<Arc<Shared>>, Path(from): Path<usize>) -> Response {
    answer(move || Ok(shared.overview(from))).await
}

async fn show(State(shared): State<Arc<Shared>>, Path(place): Path<usize>) -> Response {
    answer(move || shared.desk.show(place)).await
}

async fn check(State(shared): State<Arc<Shared>>, Path(place): Path<usize>, body: String) -> Response {
    answer(move || shared.desk.check(place, &read(&body)?)).await
}

async fn decide(State(shared): State<Arc<Shared>>, Path(place): Path<usize>, body: String) -> Response {
    answer(move || {
        shared.desk.decide(place, &read(&body)?)?;
        shared.decided.send_replace(());
        Ok(shared.overview(place))
    })
    .await
}

fn read<T: DeserializeOwned>(body: &str) -> Result<T, Refusal> {
    serde_json::from_str(body).map_err(|error| Refusal::Invalid(format!("The request cannot be read: {error}")))
}

/// The work reads and writes files, so it gets a thread of its own.
async fn answer<T: Serialize>(work: impl FnOnce() -> Result<T, Refusal> + Send + 'static) -> Response {
    let stale = "The queue has changed since this document was opened. Reload the page.";
    match spawn_blocking(move || work().map(|body| serde_json::to_vec(&body).unwrap_or_default())).await {
        Ok(Ok(body)) => ([(CONTENT_TYPE, "application/json")], body).into_response(),
        Ok(Err(Refusal::Stale)) => (StatusCode::CONFLICT, stale).into_response(),
        Ok(Err(Refusal::Invalid(reason))) => (StatusCode::UNPROCESSABLE_ENTITY, reason).into_response(),
        Ok(Err(Refusal::Failed(error))) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        Err(panic) => (StatusCode::INTERNAL_SERVER_ERROR, panic.to_string()).into_response(),
    }
}
