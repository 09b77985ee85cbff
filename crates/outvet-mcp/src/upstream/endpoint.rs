//! The address of an HTTP server, and the headers that it is sent. Either may hold a key, so no error quotes them.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, Url};

use crate::Error;

const TIME_TO_CONNECT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;

#[derive(Clone)]
pub struct Endpoint {
    pub(super) url: Arc<str>,
    pub(super) client: Client,
}

impl Endpoint {
    /// Each header is written as `Name: value`.
    pub fn new(url: &str, headers: &[String]) -> Result<Self, Error> {
        let usage = |message: &str| Error::Usage(message.to_owned());
        let origin = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| usage("--url must start with http:// or https://"))?
            .origin();
        let headers: Option<HeaderMap> = headers.iter().map(|line| header(line)).collect();
        // The headers would follow a redirect to another site.
        let redirect = move |attempt: Attempt| {
            let is_safe = attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS;
            if is_safe { attempt.follow() } else { attempt.stop() }
        };
        let client = Client::builder()
            .default_headers(headers.ok_or_else(|| usage("write each header as `Name: value`"))?)
            .redirect(Policy::custom(redirect))
            .connect_timeout(TIME_TO_CONNECT)
            .build()
            .map_err(|error| usage(&format!("cannot set up HTTP: {}", cause(error))))?;
        Ok(Self { url: url.into(), client })
    }
}

fn header(line: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':')?;
    let mut value: HeaderValue = value.trim().parse().ok()?;
    value.set_sensitive(true);
    Some((name.trim().parse().ok()?, value))
}

/// The innermost cause, without the URL.
pub(super) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}
