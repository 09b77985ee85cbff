//! Reads the address of a server.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use reqwest::Url;

use crate::providers::Provider;
use crate::{Options, SetupError};

const OLLAMA_PORT: u16 = 11434;

pub(crate) fn base_url(provider: &Provider, options: &Options, given: Option<String>) -> Result<Url, SetupError> {
    let text = match (provider.cloud, given) {
        (Some(cloud), given) => (cloud.address)(options, given)?,
        (None, None) => provider.base_url.to_owned(),
        (None, Some(text)) if provider.is_ollama() => complete_ollama_host(&text),
        (None, Some(text)) => text,
    };
    // The address is not quoted, because it may hold a password.
    let mut url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        SetupError::Usage("the base URL must be an address that starts with http:// or https://".into())
    })?;
    // A server listens on the unspecified address, but not every system can connect to it.
    if let Some(ip) = ip_of(&url).filter(IpAddr::is_unspecified) {
        _ = url.set_ip_host(if ip.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    Ok(url)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.domain() == Some("localhost") || ip_of(url).is_some_and(|ip| ip.is_loopback())
}

fn ip_of(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

/// Ollama's own programs let `OLLAMA_HOST` leave out the scheme, the host and the port.
fn complete_ollama_host(text: &str) -> String {
    let text = text.trim_matches(['"', '\'']).trim();
    let (scheme, rest) = text.split_once("://").map_or((None, text), |(scheme, rest)| (Some(scheme), rest));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    if scheme.is_none() && authority == "ollama.com" {
        return format!("https://{rest}");
    }
    let authority = match authority {
        ip if ip.parse::<Ipv6Addr>().is_ok() => format!("[{ip}]"),
        port if port.is_empty() || port.starts_with(':') => format!("127.0.0.1{port}"),
        named => named.to_owned(),
    };
    let has_port = authority.rsplit([']', '@']).next().is_some_and(|end| end.contains(':'));
    match scheme {
        Some(scheme) => format!("{scheme}://{authority}{path}"),
        None if has_port => format!("http://{authority}{path}"),
        None => format!("http://{authority}:{OLLAMA_PORT}{path}"),
    }
}
