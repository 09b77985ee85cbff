//! Accepts connections, and closes those that bring no request.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::watch;

/// How long a client may take to send its request.
#[derive(Clone, Copy)]
pub struct TimeLimits {
    /// It counts from the start of the connection, or from the end of the previous answer.
    pub headers: Duration,
    pub body: Duration,
}

impl Default for TimeLimits {
    fn default() -> Self {
        Self { headers: Duration::from_secs(30), body: Duration::from_secs(60) }
    }
}

/// Serves until `stop`, and then until each connection has had its answer. `axum::serve` has no limit for headers.
pub async fn serve(mut listener: TcpListener, routes: Router, limits: TimeLimits, stop: impl Future<Output = ()>) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limits.headers);
    let stopping = watch::Sender::new(());
    let mut stop = pin!(stop);
    loop {
        // Unlike tokio's, axum's `accept` waits out an error such as running out of sockets.
        let (stream, _) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            () = &mut stop => break,
        };
        _ = stream.set_nodelay(true);
        let connection = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone()));
        let mut stopped = stopping.subscribe();
        tokio::spawn(async move {
            let mut connection = pin!(connection);
            tokio::select! {
                _ = connection.as_mut() => return,
                _ = stopped.changed() => connection.as_mut().graceful_shutdown(),
            }
            _ = connection.await;
        });
    }
    drop(listener);
    stopping.send_replace(());
    stopping.closed().await;
}
