//! Credentials that expire, and so are added to each request just before it is sent.

#[cfg(feature = "aws")]
pub(crate) mod aws;
#[cfg(feature = "azure")]
mod entra;
#[cfg(feature = "google")]
mod google;
pub(crate) mod renewing;
mod token;

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::future::BoxFuture;
use reqwest::Request;
use reqwest::header::HeaderMap;

use crate::error::Failure;
use crate::providers::Provider;
use crate::{Options, SetupError};
#[cfg(feature = "azure")]
pub(crate) use entra::{ambient as entra, is_set_up as is_entra_set_up};
#[cfg(feature = "google")]
pub(crate) use google::{ambient as google, project as google_project};
pub use token::{Token, TokenSource};

pub(crate) trait Authorizer: Send + Sync {
    /// Adds a token or a signature to a request that is otherwise final.
    fn authorize<'a>(&'a self, request: &'a mut Request) -> BoxFuture<'a, Result<(), Failure>>;

    /// Forgets the credential in the headers of a request that was refused.
    fn discard(&self, sent: &HeaderMap);

    fn without_secrets(&self, text: String) -> String;

    /// Where the credential came from and what to set, for the error of a request that stays refused.
    fn sources(&self) -> String;
}

/// A provider whose address depends on the customer, and whose credentials are found around the process.
pub(crate) struct Cloud {
    /// The base URL, given the one that the options or the provider's variable name.
    pub address: fn(&Options, Option<String>) -> Result<String, SetupError>,
    /// Whether a domain is one of the cloud's own.
    pub owns: fn(&str) -> bool,
    /// It asks no server, since a client may be made outside a runtime.
    pub ambient: fn(&Options) -> Result<Arc<dyn Authorizer>, SetupError>,
}

/// The ambient credentials of a client and of all that are derived from it, for each region.
#[derive(Default)]
pub(crate) struct Ambient(Mutex<HashMap<Option<String>, Found>>);

struct Found {
    authorizer: Arc<dyn Authorizer>,
    variables: Vec<(OsString, OsString)>,
}

/// The packages keep their clients, and a program may choose another account or region between two calls.
fn cloud_variables() -> Vec<(OsString, OsString)> {
    let is_clouds = |name: &str| ["AWS_", "AZURE_", "GOOGLE_"].iter().any(|start| name.starts_with(start));
    std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_clouds)).collect()
}

impl Ambient {
    pub fn get(&self, cloud: &Cloud, options: &Options) -> Result<Arc<dyn Authorizer>, SetupError> {
        let variables = cloud_variables();
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = known.get(&options.region).filter(|found| found.variables == variables) {
            return Ok(found.authorizer.clone());
        }
        let authorizer = (cloud.ambient)(options)?;
        known.insert(options.region.clone(), Found { authorizer: authorizer.clone(), variables });
        Ok(authorizer)
    }
}

pub(crate) static AZURE: Cloud = Cloud {
    address: |_, given| {
        given.ok_or_else(|| SetupError::Usage("Azure needs an address: set AZURE_OPENAI_ENDPOINT or a base URL".into()))
    },
    owns: |domain| Provider::at(domain).is_some_and(|owner| owner.name == "azure"),
    ambient: entra,
};

#[cfg(not(feature = "azure"))]
fn entra(_: &Options) -> Result<Arc<dyn Authorizer>, SetupError> {
    let advice = "azure needs a key: set AZURE_OPENAI_API_KEY or AZURE_OPENAI_AD_TOKEN";
    Err(SetupError::Usage(format!("{advice}; this build lacks Entra's credentials (the feature `azure`)")))
}

#[cfg(not(feature = "azure"))]
pub(crate) fn is_entra_set_up() -> bool {
    false
}

#[cfg(not(feature = "google"))]
pub(crate) fn google(_: &Options) -> Result<Arc<dyn Authorizer>, SetupError> {
    let lack = "this build lacks Google's credentials (the feature `google`)";
    Err(SetupError::Usage(format!("vertex needs a bearer token or a source of tokens, since {lack}")))
}

#[cfg(not(feature = "google"))]
pub(crate) fn google_project() -> Option<String> {
    None
}
