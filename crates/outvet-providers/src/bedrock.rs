//! Where Amazon Bedrock is served, and how a request without a key is authorised there.

use std::sync::Arc;

#[cfg(feature = "aws")]
use crate::credentials::aws::{profile_setting, signer};
use crate::credentials::{Authorizer, Cloud};
use crate::environment::{filled, variable};
use crate::{Options, SetupError};

pub(crate) static CLOUD: Cloud = Cloud { address, owns, ambient };

fn address(options: &Options, given: Option<String>) -> Result<String, SetupError> {
    match given.or_else(|| variable("AWS_ENDPOINT_URL")).or_else(|| profile_setting("endpoint_url")) {
        Some(address) => Ok(address),
        None => Ok(format!("https://bedrock-runtime.{}.amazonaws.com", region(options)?)),
    }
}

/// It covers the FIPS and the private endpoints too.
fn owns(domain: &str) -> bool {
    let is_bedrock = |label| matches!(label, "bedrock-runtime" | "bedrock-runtime-fips");
    domain.strip_suffix(".amazonaws.com").is_some_and(|host| match host.split('.').collect::<Vec<_>>()[..] {
        [service, region] => is_bedrock(service) && !region.starts_with("s3"),
        [_, service, _, "vpce"] => is_bedrock(service),
        _ => false,
    })
}

fn region(options: &Options) -> Result<String, SetupError> {
    let in_environment = || ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter().find_map(variable);
    let Some(region) = filled(options.region.as_deref()).or_else(in_environment).or_else(|| profile_setting("region"))
    else {
        return Err(SetupError::Usage(
            "Bedrock needs a region: set AWS_REGION, the option `region`, or `region` in your AWS profile".to_owned(),
        ));
    };
    // It becomes part of the host's name.
    if !region.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-') {
        return Err(SetupError::Usage(format!("{region:?} is not an AWS region; write one such as us-east-1")));
    }
    Ok(region)
}

#[cfg(feature = "aws")]
fn ambient(options: &Options) -> Result<Arc<dyn Authorizer>, SetupError> {
    region(options).map(signer)
}

#[cfg(not(feature = "aws"))]
fn ambient(_: &Options) -> Result<Arc<dyn Authorizer>, SetupError> {
    let lack = "this build lacks AWS's credentials (the feature `aws`)";
    Err(SetupError::Usage(format!("bedrock needs a key: set AWS_BEARER_TOKEN_BEDROCK; {lack}")))
}

#[cfg(not(feature = "aws"))]
fn profile_setting(_: &str) -> Option<String> {
    None
}
