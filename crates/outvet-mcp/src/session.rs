//! Moves messages between one client, its guard and its server.

use std::time::Duration;

use rmcp::model::ErrorCode;
use tokio::sync::mpsc::{self, OwnedPermit, Receiver, Sender};
use tokio::time::{Instant, sleep_until, timeout};

use crate::guard::Guard;
use crate::message::Message;
use crate::upstream::Event;
use crate::{Error, Proxy};

/// How many messages may wait for a peer before the other one is no longer read.
pub const QUEUE: usize = 32;
/// How long a server may go on after its client has no more to say.
const TIME_TO_FINISH: Duration = Duration::from_secs(10);
/// How long requests are still told why the server is gone. The first one may be on its way when it fails to start.
const TIME_TO_EXPLAIN: Duration = Duration::from_millis(500);

pub async fn run(proxy: &Proxy, mut from_client: Receiver<Message>, to_client: Sender<Message>) -> Result<(), Error> {
    let (to_server, server_input) = mpsc::channel(QUEUE);
    let (server_output, from_server) = mpsc::channel(QUEUE);
    let mut guard = Guard::new(proxy.config.contract.clone(), proxy.config.log);
    let (ending, server_ending) = tokio::join!(
        relay(proxy, &mut guard, &mut from_client, &to_client, from_server, to_server),
        proxy.config.server.run(server_input, server_output, proxy.config.log),
    );
    let outcome = match (ending, server_ending) {
        (_, Err(error @ Error::Start { .. })) | (Ending::ServerLeft, Err(error)) => Err(error),
        (Ending::ServerLeft, Ok(())) => Err(Error::Server("ended while it was in use".to_owned())),
        (Ending::Finished, Err(error)) if guard.has_open_requests() => Err(error),
        (Ending::Finished, _) => Ok(()),
    };
    let reason = outcome.as_ref().err().map_or("the session has ended".to_owned(), Error::to_string);
    guard.fail_open_requests(&reason);
    for message in guard.to_client.drain(..) {
        if timeout(TIME_TO_FINISH, to_client.send(message)).await.is_err() {
            break;
        }
    }
    if outcome.is_err() {
        _ = timeout(TIME_TO_EXPLAIN, explain(&reason, from_client, &to_client)).await;
    }
    outcome
}

enum Ending {
    Finished,
    ServerLeft,
}

async fn room(peer: Option<Sender<Message>>) -> Option<OwnedPermit<Message>> {
    peer?.reserve_owned().await.ok()
}

/// It never waits for one peer alone, since that peer may itself be waiting to be read.
async fn relay(
    proxy: &Proxy,
    guard: &mut Guard,
    from_client: &mut Receiver<Message>,
    to_client: &Sender<Message>,
    mut from_server: Receiver<Event>,
    to_server: Sender<Message>,
) -> Ending {
    let mut to_server = Some(to_server);
    let mut deadline = None;
    loop {
        if deadline.is_some() && guard.to_server.is_empty() && !guard.is_waiting_for_tools() {
            to_server = None;
        }
        let has_room = guard.to_client.len() < QUEUE;
        tokio::select! {
            permit = room(to_server.clone()), if !guard.to_server.is_empty() => {
                if let (Some(message), Some(permit)) = (guard.to_server.pop_front(), permit) {
                    permit.send(message);
                }
            }
            permit = to_client.reserve(), if !guard.to_client.is_empty() => match (guard.to_client.pop_front(), permit) {
                (Some(message), Ok(permit)) => permit.send(message),
                _ => return Ending::Finished,
            },
            message = from_client.recv(), if deadline.is_none() && has_room && guard.to_server.len() < QUEUE => {
                match message {
                    Some(message) => guard.handle_client(message),
                    None => deadline = Some(Instant::now() + TIME_TO_FINISH),
                }
            }
            event = from_server.recv(), if has_room => match event {
                Some(Event::Message(message)) => guard.handle_server(message),
                Some(Event::Lost(id, reason)) => guard.handle_loss(&id, &reason),
                None if deadline.is_some() => return Ending::Finished,
                None => return Ending::ServerLeft,
            },
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => return Ending::Finished,
            () = proxy.stopped() => return Ending::Finished,
        }
    }
}

async fn explain(reason: &str, mut from_client: Receiver<Message>, to_client: &Sender<Message>) {
    while let Some(message) = from_client.recv().await {
        if let Some(id) = message.request_id() {
            _ = to_client.send(Message::error(Some(id), ErrorCode::INTERNAL_ERROR, reason)).await;
        }
    }
}
