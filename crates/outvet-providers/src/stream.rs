//! Reads a reply as it arrives, from server-sent events or from Ollama's lines of JSON.

use std::pin::pin;

use futures_util::{Stream, StreamExt};
use outvet::Finish;
use serde_json::Value;
use sse_stream::SseByteStream;

use crate::api::{Answer, Api, Partial, rejection};
use crate::error::Failure;
use crate::event::Relay;

pub(crate) struct Reader<'p, 'r, 'o> {
    pub api: &'static dyn Api,
    pub partial: &'p mut Partial,
    pub relay: &'p mut Relay<'r, 'o>,
}

impl Reader<'_, '_, '_> {
    pub async fn read_events(
        mut self,
        chunks: impl Stream<Item = Result<Vec<u8>, Failure>>,
    ) -> Result<Answer, Failure> {
        let mut events = pin!(SseByteStream::new(chunks.map(|chunk| chunk.map(std::io::Cursor::new))));
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| match error {
                sse_stream::Error::Body(error) => match error.downcast() {
                    Ok(failure) => *failure,
                    Err(other) => Failure::transient(other.to_string()),
                },
                error => Failure::transient(format!("the stream is malformed: {error}")),
            })?;
            let name = event.event.as_deref().unwrap_or_default().to_ascii_lowercase();
            let data = event.data.as_deref().unwrap_or_default();
            if name.contains("error") || name.contains("exception") {
                return Err(rejection::classify(None, &serde_json::from_str(data).unwrap_or_else(|_| data.into())));
            }
            if let Some(answer) = self.read(data)? {
                return Ok(answer);
            }
        }
        Err(ended_early())
    }

    pub async fn read_lines(mut self, chunks: impl Stream<Item = Result<Vec<u8>, Failure>>) -> Result<Answer, Failure> {
        // The last line need not end in a line break.
        let mut chunks = pin!(chunks.chain(futures_util::stream::iter([Ok(vec![b'\n'])])));
        let mut line = Vec::new();
        while let Some(chunk) = chunks.next().await {
            for text_piece in chunk?.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(text_piece);
                if !line.ends_with(b"\n") {
                    continue;
                }
                let text = str::from_utf8(&line).map_err(|_| Failure::transient("the stream is not UTF-8 text"))?;
                if let Some(answer) = self.read(text)? {
                    return Ok(answer);
                }
                line.clear();
            }
        }
        Err(ended_early())
    }

    /// Gives the answer if this event is the last, or the last that is worth reading.
    pub fn read(&mut self, data: &str) -> Result<Option<Answer>, Failure> {
        let event = match data.trim() {
            "" => return Ok(None),
            "[DONE]" => Value::from("[DONE]"),
            // Skipping it could drop words from the middle of a reply.
            data => serde_json::from_str(data)
                .map_err(|_| Failure::transient(format!("an event of the stream is not JSON: {data}")))?,
        };
        self.partial.response.keep_event(&event, data.trim());
        let shown = self.partial.text.len();
        let ending = self.api.read_any_event(self.partial, &event)?;
        let flow = self.relay.push(&self.partial.text[shown..]);
        let aborted = || Answer::new(&self.partial.text, Finish::Aborted, self.partial.usage);
        Ok(ending.or_else(|| flow.is_break().then(aborted)))
    }
}

pub(crate) fn ended_early() -> Failure {
    Failure::transient("the stream ended before the reply did")
}
