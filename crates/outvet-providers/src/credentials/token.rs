//! Bearer tokens from a callback.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures_util::future::BoxFuture;
use reqwest::Request;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use serde_json::Value;

use super::Authorizer;
use super::renewing::{Credential, Renewing};
use crate::error::Failure;

/// A bearer token. A `String` converts to one, with the expiry that it states if it is a JWT.
#[derive(Clone)]
pub struct Token {
    text: String,
    expires_at: Option<SystemTime>,
}

impl Token {
    pub fn new(text: impl Into<String>, expires_at: SystemTime) -> Self {
        Self { expires_at: Some(expires_at), ..Self::from(text.into()) }
    }

    /// Reads a string, or an object as OAuth servers, Azure's tools and the packages write it.
    #[doc(hidden)]
    pub fn read(value: &Value) -> Result<Self, &'static str> {
        let member = |names: &[&str]| names.iter().map(|name| &value[*name]).find(|member| !member.is_null());
        let text = member(&["token", "access_token", "accessToken"]).unwrap_or(value).as_str();
        let text = text.ok_or("it gave neither a string nor an object with a `token`")?;
        let (start, seconds) = match (member(&["expires_at", "expires_on"]), member(&["expires_in"])) {
            (Some(seconds), _) => (UNIX_EPOCH, seconds),
            (None, Some(seconds)) => (SystemTime::now(), seconds),
            (None, None) => return Ok(text.to_owned().into()),
        };
        Ok(Self::new(text, after(start, seconds).ok_or("the token's expiry is not a number of seconds")?))
    }

    fn header(&self) -> Option<HeaderValue> {
        let is_word = !self.text.is_empty() && self.text.bytes().all(|byte| byte.is_ascii_graphic());
        let mut header = HeaderValue::try_from(format!("Bearer {}", self.text)).ok().filter(|_| is_word)?;
        header.set_sensitive(true);
        Some(header)
    }
}

impl From<String> for Token {
    fn from(text: String) -> Self {
        let text = text.trim().to_owned();
        Self { expires_at: jwt_expiry(&text), text }
    }
}

fn jwt_expiry(text: &str) -> Option<SystemTime> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(text.split('.').nth(1)?).ok()?;
    after(UNIX_EPOCH, &serde_json::from_slice::<Value>(&claims).ok()?["exp"])
}

fn after(start: SystemTime, seconds: &Value) -> Option<SystemTime> {
    let seconds = seconds.as_f64().or_else(|| seconds.as_str()?.parse().ok())?;
    start.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
}

impl Credential for Token {
    fn expires_at(&self) -> Option<SystemTime> {
        self.expires_at
    }

    fn secrets(&self) -> Vec<String> {
        vec![self.text.clone()]
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Token").field("expires_at", &self.expires_at).finish_non_exhaustive()
    }
}

/// Gives tokens from a callback, and renews them before they expire. Clones share one token.
#[derive(Clone)]
pub struct TokenSource(pub(crate) Arc<Bearer>);

impl TokenSource {
    /// `fetch` gives a [`Token`] or a `String`. It is called for one token at a time, and has 30 seconds for each.
    pub fn new<F, T, E>(fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Into<Token>,
        E: fmt::Display,
    {
        let fetch = Arc::new(fetch);
        let sources = "the token came from the token source that was given";
        Self(Arc::new(Bearer::new(sources.to_owned(), move || {
            let fetch = fetch.clone();
            let failed = |error: E| Failure::transient(format!("the token source failed: {error}"));
            async move { fetch().await.map(Into::into).map_err(failed) }
        })))
    }
}

impl fmt::Debug for TokenSource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("TokenSource").finish_non_exhaustive()
    }
}

/// Sends a renewing token as `Authorization: Bearer`.
pub(crate) struct Bearer {
    token: Renewing<Token>,
    sources: String,
}

impl Bearer {
    pub fn new<F>(sources: String, fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Token, Failure>> + Send + 'static,
    {
        // A token that cannot be sent is a failed renewal, so that it does not replace one that works.
        let token = Renewing::new(move || {
            let fetching = fetch();
            async move { fetching.await.and_then(|token| token.header().map(|_| token).ok_or_else(malformed)) }
        });
        Self { token, sources }
    }
}

fn malformed() -> Failure {
    Failure::permanent("the token source gave a token that is empty, or has a space or a character outside ASCII")
}

impl Authorizer for Bearer {
    fn authorize<'a>(&'a self, request: &'a mut Request) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            let header = self.token.get().await?.header().ok_or_else(malformed)?;
            request.headers_mut().insert(AUTHORIZATION, header);
            Ok(())
        })
    }

    fn discard(&self, sent: &HeaderMap) {
        self.token.discard(|held| held.header().as_ref() == sent.get(AUTHORIZATION));
    }

    fn without_secrets(&self, text: String) -> String {
        self.token.without_secrets(text)
    }

    fn sources(&self) -> String {
        self.sources.clone()
    }
}
