//! AWS's usual credentials and settings, and Signature Version 4.

use std::error::Error;
use std::sync::Arc;
use std::time::SystemTime;

use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Body, Request};

use super::Authorizer;
use super::renewing::{Credential, Renewing};
use crate::environment::filled;
use crate::error::Failure;

const SESSION_TOKEN: &str = "x-amz-security-token";
/// A proxy that joins a trace rewrites these, which would void a signature over them.
const UNSIGNED: [&str; 2] = ["traceparent", "tracestate"];
const SOURCES: &str = "outvet tried, in order, AWS_BEARER_TOKEN_BEDROCK, AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY, \
    the profile (AWS_PROFILE), a web identity token, the container's endpoint and the instance's role; set or renew \
    one of them, as with `aws sso login`";

/// A setting of the selected profile. AWS's reader of its files is async in name only, so this needs no runtime.
pub(crate) fn profile_setting(name: &str) -> Option<String> {
    let (files, environment, paths) = Default::default();
    let profiles = aws_config::profile::load(&files, &environment, &paths, None).now_or_never()?.ok()?;
    filled(profiles.get(name))
}

pub(crate) fn signer(region: String) -> Arc<dyn Authorizer> {
    let region = Region::new(region);
    let for_roles = region.clone();
    Arc::new(Signer { region, credentials: Renewing::new(move || load(for_roles.clone())) })
}

/// The chain is built anew each time, so that it sees files that have changed.
async fn load(region: Region) -> Result<Credentials, Failure> {
    let chain = DefaultCredentialsChain::builder().region(region).build().await;
    match chain.provide_credentials().await {
        Ok(found) if found.expiry().is_some_and(|expiry| expiry <= SystemTime::now()) => {
            Err(Failure::permanent(format!("the AWS credentials have expired: {SOURCES}")))
        }
        Ok(found) => Ok(found),
        Err(CredentialsError::CredentialsNotLoaded(_)) => {
            Err(Failure::permanent(format!("there are no AWS credentials: {SOURCES}")))
        }
        Err(error) => {
            let message = format!("cannot get AWS credentials ({:.280}): {SOURCES}", reason(&error));
            let is_lasting = matches!(error, CredentialsError::InvalidConfiguration(_));
            Err(if is_lasting { Failure::permanent(message) } else { Failure::transient(message) })
        }
    }
}

/// The innermost cause, without what a `credential_process` printed, which may hold a secret.
fn reason(error: &(dyn Error + 'static)) -> String {
    let cause = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string();
    cause.split(". Stderr:").next().unwrap_or_default().to_owned()
}

impl Credential for Credentials {
    fn expires_at(&self) -> Option<SystemTime> {
        self.expiry()
    }

    fn secrets(&self) -> Vec<String> {
        let secrets = [self.secret_access_key(), self.access_key_id()].into_iter().chain(self.session_token());
        // Some writers of JSON escape a slash.
        secrets.flat_map(|secret| [secret.to_owned(), secret.replace('/', "\\/")]).collect()
    }
}

struct Signer {
    region: Region,
    credentials: Renewing<Credentials>,
}

impl Signer {
    fn sign(&self, request: &mut Request, credentials: &Credentials) -> Result<(), Box<dyn Error>> {
        let identity = credentials.clone().into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(self.region.as_ref())
            .name("bedrock")
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let signed = request.headers().iter().filter(|(name, _)| !UNSIGNED.contains(&name.as_str()));
        let headers = signed.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body = SignableBody::Bytes(request.body().and_then(Body::as_bytes).unwrap_or_default());
        let signable = SignableRequest::new(request.method().as_str(), request.url().as_str(), headers, body)?;
        let (instructions, _) = sign(signable, &params.into())?.into_parts();
        for header in instructions.into_parts().0 {
            let mut value = HeaderValue::from_str(header.value())?;
            value.set_sensitive(true);
            request.headers_mut().insert(header.name(), value);
        }
        Ok(())
    }
}

impl Authorizer for Signer {
    fn authorize<'a>(&'a self, request: &'a mut Request) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            let credentials = self.credentials.get().await?;
            // The signer panics on a character that a header cannot hold.
            let mut sent = credentials.session_token().into_iter().chain([credentials.access_key_id()]);
            if !sent.all(|text| text.bytes().all(|byte| byte.is_ascii_graphic())) {
                let message = format!("the AWS credentials have a character that HTTP does not allow: {SOURCES}");
                return Err(Failure::permanent(message));
            }
            self.sign(request, &credentials)
                .map_err(|error| Failure::permanent(format!("cannot sign the request: {error}")))
        })
    }

    fn discard(&self, sent: &HeaderMap) {
        let header = |name: &str| sent.get(name).and_then(|value| value.to_str().ok());
        let authorization = header(AUTHORIZATION.as_str()).unwrap_or_default();
        self.credentials.discard(|held| {
            authorization.contains(held.access_key_id()) && header(SESSION_TOKEN) == held.session_token()
        });
    }

    fn without_secrets(&self, text: String) -> String {
        without_signatures(&self.credentials.without_secrets(text))
    }

    fn sources(&self) -> String {
        SOURCES.to_owned()
    }
}

/// An error may quote the `Authorization` header, whose signature lets its request be replayed for some minutes.
fn without_signatures(text: &str) -> String {
    const MARK: &str = "Signature=";
    const DIGITS: usize = 64;
    let pieces = text.split(MARK).enumerate().map(|(place, piece)| match piece.split_at_checked(DIGITS) {
        Some((digits, rest)) if place > 0 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            format!("[hidden]{rest}")
        }
        _ => piece.to_owned(),
    });
    pieces.collect::<Vec<_>>().join(MARK)
}
