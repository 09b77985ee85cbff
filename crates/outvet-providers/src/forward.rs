//! What the gateway needs to serve an API, and to pass a request on unchanged. It may change in any release.

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use crate::Client;
pub use crate::api::chat::Chat;
pub use crate::api::responses::Responses;
pub use crate::api::served::{API_PREFIXES, BadRequest, CheckedAnswer, ServedApi, Turns};
use crate::client::Backend;
use crate::http::Exchange;

pub struct Forwarded {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: BoxStream<'static, Result<Vec<u8>, &'static str>>,
}

/// The model's name, without `PROVIDER:`.
pub fn model(client: &Client) -> &str {
    &client.model
}

/// Sends `body` once, with the client's own credentials.
pub async fn forward(client: &Client, body: String) -> Result<Forwarded, String> {
    let (pool, endpoint) = match &client.backend {
        Backend::Http(pool, endpoint) => (pool, endpoint),
        #[cfg(feature = "local")]
        Backend::Local(_) => return Err("the embedded model takes no requests but outvet's".to_owned()),
    };
    let exchange =
        Exchange { pool, endpoint, api: endpoint.provider.api, model: &client.model, options: &client.options };
    let mut response = exchange.send(body).await.map_err(|failure| endpoint.for_display(&failure.message))?;
    let status = response.status();
    let headers = std::mem::take(response.headers_mut());
    let body = if status.is_success() {
        response.bytes_stream().map_ok(Vec::from).map_err(|_| "the upstream connection was lost").boxed()
    } else {
        let bytes = exchange.read_whole(&mut response).await.unwrap_or_default();
        stream::iter([Ok(endpoint.without_secrets(&String::from_utf8_lossy(&bytes)).into_bytes())]).boxed()
    };
    Ok(Forwarded { status, headers, body })
}
