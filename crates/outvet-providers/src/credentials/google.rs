//! Google's Application Default Credentials.
//!
//! The library renews a token by itself, but at most every ten seconds, never after a refusal, and without telling the
//! expiry. So it is kept for as long as it keeps up, and is otherwise made anew.

use std::error::Error;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use google_cloud_auth::credentials::{Builder, CacheableResource, Credentials};
use google_cloud_auth::errors::CredentialsError;
use reqwest::Request;
use reqwest::header::{AUTHORIZATION, HeaderMap};
use serde_json::Value;

use super::Authorizer;
use super::renewing::{Credential, Renewing, lock};
use crate::environment::{filled, variable};
use crate::error::Failure;
use crate::{Options, SetupError};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const LIBRARY_PAUSE: Duration = Duration::from_secs(10);
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// A token server's answer may quote a secret, so only these words of it are shown.
const OAUTH_ERRORS: [&str; 6] =
    ["invalid_rapt", "invalid_grant", "invalid_client", "invalid_scope", "unauthorized_client", "access_denied"];

/// The library's credentials, and when they were made.
type Kept = Arc<Mutex<Option<(Credentials, Instant)>>>;

struct Google {
    issued: Renewing<Issued>,
    kept: Kept,
}

struct Issued {
    /// The token, and the quota project if there is one.
    headers: HeaderMap,
    by: Credentials,
}

pub(crate) fn ambient(_: &Options) -> Result<Arc<dyn Authorizer>, SetupError> {
    let kept = Kept::default();
    let shared = kept.clone();
    Ok(Arc::new(Google { issued: Renewing::new(move || fetch(shared.clone())), kept }))
}

/// The project that the file of credentials names.
pub(crate) fn project() -> Option<String> {
    let file: Value = serde_json::from_slice(&std::fs::read(file()?).ok()?).ok()?;
    ["project_id", "quota_project_id"].iter().find_map(|name| filled(file[name].as_str()))
}

fn file() -> Option<PathBuf> {
    let (home, folder) = if cfg!(windows) { ("APPDATA", "gcloud") } else { ("HOME", ".config/gcloud") };
    let login =
        variable(home).map(|home| PathBuf::from(home).join(folder).join("application_default_credentials.json"));
    std::env::var_os(FILE_VARIABLE).map(PathBuf::from).or(login.filter(|login| login.exists()))
}

/// The variable's value is not shown, since some put the key itself there.
fn source() -> &'static str {
    match file() {
        Some(_) if std::env::var_os(FILE_VARIABLE).is_some() => {
            "the file in GOOGLE_APPLICATION_CREDENTIALS (set it to a valid key or configuration)"
        }
        Some(_) => "gcloud's login (run `gcloud auth application-default login`)",
        None => {
            "the metadata server, since GOOGLE_APPLICATION_CREDENTIALS is not set and gcloud has no login (set that \
             variable, or run `gcloud auth application-default login`)"
        }
    }
}

async fn fetch(kept: Kept) -> Result<Issued, Failure> {
    let earlier = lock(&kept).clone();
    if let Some((by, made)) = &earlier
        && made.elapsed() > LIBRARY_PAUSE
        && let Some(headers) = at_hand(by)
    {
        return Ok(Issued { headers, by: by.clone() });
    }
    let message = |reason: &str| format!("no Google token came from {}: {reason}", source());
    let by = Builder::default().with_scopes([SCOPE]).build().map_err(|error| {
        let reason =
            if error.is_loading() { "the file cannot be read" } else { "the file holds no usable credentials" };
        Failure::permanent(message(reason))
    })?;
    let (reason, may_pass) = match tokio::time::timeout(TIME_LIMIT, by.headers(Default::default())).await {
        Ok(Ok(CacheableResource::New { data: headers, .. })) => {
            *lock(&kept) = Some((by.clone(), Instant::now()));
            return Ok(Issued { headers, by });
        }
        Ok(Err(error)) => (reason(&error), error.is_transient()),
        _ => (format!("there was no answer within {} s", TIME_LIMIT.as_secs()), true),
    };
    // A metadata server that has never answered is most likely not there.
    let is_known = earlier.is_some() || file().is_some();
    Err(if may_pass && is_known { Failure::transient(message(&reason)) } else { Failure::permanent(message(&reason)) })
}

/// The library answers at once if it holds a token that has not expired.
fn at_hand(credentials: &Credentials) -> Option<HeaderMap> {
    match credentials.headers(Default::default()).now_or_never()? {
        Ok(CacheableResource::New { data, .. }) => Some(data),
        _ => None,
    }
}

fn reason(error: &CredentialsError) -> String {
    let causes = || std::iter::successors(Some(error as &(dyn Error + 'static)), |&error| error.source());
    let said: String = causes().map(ToString::to_string).collect();
    if let Some(code) = OAUTH_ERRORS.iter().find(|code| said.contains(**code)) {
        return format!("the credentials have expired or were refused ({code})");
    }
    match causes().find_map(|cause| cause.downcast_ref::<reqwest::Error>()) {
        Some(error) if error.is_connect() => "the server cannot be reached".to_owned(),
        error => match error.and_then(reqwest::Error::status) {
            Some(status) => format!("the server answered HTTP {}", status.as_u16()),
            None => "the credentials were refused, or cannot be used".to_owned(),
        },
    }
}

impl Credential for Issued {
    fn expires_at(&self) -> Option<SystemTime> {
        None
    }

    fn secrets(&self) -> Vec<String> {
        let header = self.headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok());
        Vec::from_iter(header.and_then(|header| header.rsplit(' ').next()).map(str::to_owned))
    }

    fn has_lapsed(&self) -> bool {
        at_hand(&self.by).is_none_or(|headers| headers != self.headers)
    }
}

impl Authorizer for Google {
    fn authorize<'a>(&'a self, request: &'a mut Request) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            // A quota project among the caller's headers stands.
            for (name, value) in &self.issued.get().await?.headers {
                request.headers_mut().entry(name).or_insert_with(|| value.clone());
            }
            Ok(())
        })
    }

    fn discard(&self, sent: &HeaderMap) {
        self.issued.discard(|held| {
            let is_refused = held.headers.get(AUTHORIZATION) == sent.get(AUTHORIZATION);
            // Marked as new, they are not asked again.
            if let Some((_, made)) = lock(&self.kept).as_mut().filter(|_| is_refused) {
                *made = Instant::now();
            }
            is_refused
        });
    }

    fn without_secrets(&self, text: String) -> String {
        self.issued.without_secrets(text)
    }

    fn sources(&self) -> String {
        format!("the token came from {}", source())
    }
}
