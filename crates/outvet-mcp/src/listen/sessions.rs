//! The sessions of HTTP clients. Each has its own history, and its own session with the server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{interval, sleep};

use super::Refusal;
use super::streams::Streams;
use crate::message::{Id, random_name};
use crate::session::{self, QUEUE};
use crate::{Error, Proxy};

const MAX_SESSIONS: usize = 100;
const MAX_IDLE: Duration = Duration::from_secs(30 * 60);
const SWEEP_PERIOD: Duration = Duration::from_millis(250);
/// Lets the last errors reach their clients before the process ends.
const TIME_TO_FLUSH: Duration = Duration::from_millis(100);

pub struct Sessions {
    pub proxy: Arc<Proxy>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    /// By id. The session without one serves all stateless clients.
    open: HashMap<Option<String>, Streams>,
    tasks: JoinSet<Result<(), Error>>,
}

impl Sessions {
    pub fn new(proxy: Arc<Proxy>) -> Self {
        Self { proxy, table: Mutex::default() }
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        let mut table = self.table.lock().unwrap_or_else(PoisonError::into_inner);
        table.open.retain(|_, streams| streams.is_alive(MAX_IDLE));
        table
    }

    pub fn find(&self, name: &str) -> Result<Streams, Refusal> {
        self.table().open.get(&Some(name.to_owned())).cloned().ok_or_else(Streams::ended)
    }

    pub fn end(&self, name: &str) {
        self.table().open.remove(&Some(name.to_owned()));
    }

    pub fn start(&self, request: Option<&Id>) -> Result<(String, Streams), Refusal> {
        let name = random_name();
        Ok((name.clone(), self.find_or_start(Some(name), request)?))
    }

    pub fn shared(&self, request: Option<&Id>) -> Result<Streams, Refusal> {
        self.find_or_start(None, request)
    }

    fn find_or_start(&self, name: Option<String>, request: Option<&Id>) -> Result<Streams, Refusal> {
        let mut table = self.table();
        if let Some(streams) = table.open.get(&name) {
            return Ok(streams.clone());
        }
        if table.tasks.len() >= MAX_SESSIONS {
            let reason = format!("{MAX_SESSIONS} sessions are open, which is the limit");
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, request, &reason));
        }
        let (to_session, from_client) = mpsc::channel(QUEUE);
        let (to_client, from_session) = mpsc::channel(QUEUE);
        let streams = Streams::new(to_session, name.is_none());
        let delivering = streams.deliver(from_session);
        let proxy = self.proxy.clone();
        table.tasks.spawn(async move { tokio::join!(session::run(&proxy, from_client, to_client), delivering).0 });
        table.open.insert(name, streams.clone());
        Ok(streams)
    }

    /// A server that dies ends only its own session. One that cannot start would fail them all, so that ends the proxy.
    pub async fn supervise(&self) -> Result<(), Error> {
        let mut outcome = Ok(());
        let mut sweep = interval(SWEEP_PERIOD);
        while !(*self.proxy.stopping.borrow() && self.table().tasks.is_empty()) {
            sweep.tick().await;
            while let Some(ending) = self.table().tasks.try_join_next() {
                match ending {
                    Ok(Err(error @ Error::Start { .. })) => {
                        outcome = Err(error);
                        self.proxy.stopping.send_replace(true);
                    }
                    Ok(Err(error)) => (self.proxy.config.log)(&format!("A session ended: {error}")),
                    _ => {}
                }
            }
        }
        sleep(TIME_TO_FLUSH).await;
        outcome
    }
}
