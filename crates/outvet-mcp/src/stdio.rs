//! One client, on standard input and output.

use rmcp::model::ErrorCode;
use rmcp::transport::async_rw::JsonRpcMessageCodecError;
use tokio::sync::mpsc::{self, Sender, WeakSender};

use crate::lines::{self, Lines};
use crate::message::{MAX_BYTES, Message};
use crate::session::{self, QUEUE};
use crate::{Error, Proxy};

pub async fn serve(proxy: &Proxy) -> Result<(), Error> {
    let (to_session, from_client) = mpsc::channel(QUEUE);
    let (to_client, from_session) = mpsc::channel(QUEUE);
    tokio::spawn(read(to_session, to_client.downgrade()));
    let writing = tokio::spawn(lines::write(from_session, tokio::io::stdout()));
    let ending = session::run(proxy, from_client, to_client).await;
    tokio::select! {
        _ = writing => {}
        () = proxy.stopped() => {}
    }
    ending
}

async fn read(to_session: Sender<Message>, to_client: WeakSender<Message>) {
    let mut lines = Lines::new(tokio::io::stdin());
    while let Some(line) = lines.next().await {
        match line.map_err(|error| unreadable(&error)).and_then(|line| Message::read_from_client(line.get())) {
            Ok(message) => _ = to_session.send(message).await,
            Err(answer) => {
                let Some(to_client) = to_client.upgrade() else { return };
                _ = to_client.send(answer).await;
            }
        }
    }
}

fn unreadable(error: &JsonRpcMessageCodecError) -> Message {
    let reason = match error {
        JsonRpcMessageCodecError::Serde(error) => format!("the message is not JSON: {error}"),
        _ => format!("the message is larger than the limit of {} MiB", MAX_BYTES >> 20),
    };
    Message::error(None, ErrorCode::PARSE_ERROR, &reason)
}
