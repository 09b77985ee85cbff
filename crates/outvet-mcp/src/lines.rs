//! The stdio transport: one message on each line.

use std::io;

use rmcp::transport::async_rw::{JsonRpcMessageCodec, JsonRpcMessageCodecError};
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::Receiver;
use tokio_util::bytes::BytesMut;
use tokio_util::codec::Decoder;

use crate::message::{MAX_BYTES, Message};

const READ_BYTES: usize = 64 << 10;

/// Unlike `FramedRead`, it goes on after a bad line.
pub struct Lines<R> {
    input: R,
    codec: JsonRpcMessageCodec<Box<RawValue>>,
    buffer: BytesMut,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input, codec: JsonRpcMessageCodec::new_with_max_length(MAX_BYTES), buffer: BytesMut::new() }
    }

    pub async fn next(&mut self) -> Option<Result<Box<RawValue>, JsonRpcMessageCodecError>> {
        loop {
            if let Some(line) = self.codec.decode(&mut self.buffer).transpose() {
                return Some(line);
            }
            self.buffer.reserve(READ_BYTES);
            if self.input.read_buf(&mut self.buffer).await.unwrap_or(0) == 0 {
                return self.codec.decode_eof(&mut self.buffer).transpose();
            }
        }
    }
}

pub async fn write(mut messages: Receiver<Message>, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
    while let Some(message) = messages.recv().await {
        output.write_all(format!("{}\n", message.text()).as_bytes()).await?;
        output.flush().await?;
    }
    Ok(())
}
