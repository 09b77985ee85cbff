//! Reads a reply from AWS's binary event stream, whose frames each have headers, a JSON payload and checksums.

use std::fmt::Display;
use std::pin::pin;

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use futures_util::{Stream, StreamExt};
use serde_json::{Value, json};

use crate::api::{Answer, converse_errors};
use crate::error::Failure;
use crate::stream::{Reader, ended_early};

pub(crate) const CONTENT_TYPE: &str = "application/vnd.amazon.eventstream";

impl Reader<'_, '_, '_> {
    pub async fn read_frames(
        mut self,
        chunks: impl Stream<Item = Result<Vec<u8>, Failure>>,
    ) -> Result<Answer, Failure> {
        let mut chunks = pin!(chunks);
        let mut decoder = MessageFrameDecoder::new();
        let mut buffer = Vec::new();
        while let Some(chunk) = chunks.next().await {
            buffer.append(&mut chunk?);
            let mut unread = buffer.as_slice();
            while let DecodedFrame::Complete(frame) = decoder.decode_frame(&mut unread).map_err(malformed)? {
                let header = |name: &str| {
                    let header = frame.headers().iter().find(|header| header.name().as_str() == name)?;
                    Some(header.value().as_string().ok()?.as_str())
                };
                if let Some(answer) = self.read(&event_in(header, frame.payload())?.to_string())? {
                    return Ok(answer);
                }
            }
            let read = buffer.len() - unread.len();
            buffer.drain(..read);
        }
        Err(ended_early())
    }
}

/// A frame's payload under the name of its type, or the error that the frame reports.
fn event_in<'f>(header: impl Fn(&str) -> Option<&'f str>, payload: &[u8]) -> Result<Value, Failure> {
    let payload = if payload.is_empty() { Some(json!({})) } else { serde_json::from_slice(payload).ok() };
    match (header(":message-type"), header(":event-type"), payload) {
        (Some("event"), Some(kind), Some(payload @ Value::Object(_))) => Ok(json!({kind: payload})),
        (Some("exception"), _, payload) => {
            Err(converse_errors::classify(None, header(":exception-type"), &payload.unwrap_or_default()))
        }
        (Some("error"), ..) => {
            Err(converse_errors::classify(None, header(":error-code"), &header(":error-message").into()))
        }
        // Skipping it could drop words from the middle of a reply.
        _ => Err(malformed("a frame is neither an event in JSON nor an error")),
    }
}

fn malformed(reason: impl Display) -> Failure {
    Failure::transient(format!("the stream is malformed: {reason}"))
}
