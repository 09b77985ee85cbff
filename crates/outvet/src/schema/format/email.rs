//! Email addresses. The `email_address` crate reads their structure, but takes too much for a domain.

use std::net::{Ipv4Addr, Ipv6Addr};

use email_address::EmailAddress;

use super::Test;
use super::hostname::{is_hostname, is_idn_hostname};

pub(super) fn is_email(text: &str) -> bool {
    parse(text).is_some_and(|address| address.local_part().is_ascii() && is_domain(address.domain(), is_hostname))
}

pub(super) fn is_idn_email(text: &str) -> bool {
    if let Some(address) = parse(text) {
        return is_domain(address.domain(), is_idn_hostname);
    }
    // The crate counts lengths in bytes and lets no label end in a combining mark, so it is shown an ASCII likeness.
    let likeness = text.replace(|c: char| !c.is_ascii(), "x");
    parse(&likeness).is_some() && text.rsplit_once('@').is_some_and(|(_, domain)| is_domain(domain, is_idn_hostname))
}

fn parse(text: &str) -> Option<EmailAddress> {
    // RFC 5321 allows empty quotes before the `@`, and the crate does not.
    match text.strip_prefix(r#"""@"#) {
        Some(domain) => format!(r#""x"@{domain}"#).parse().ok(),
        None => text.parse().ok(),
    }
}

/// A domain is a host's name, or its IP address in brackets.
fn is_domain(text: &str, is_name: Test) -> bool {
    let Some(literal) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else { return is_name(text) };
    match literal.split_once(':') {
        Some((tag, address)) => tag.eq_ignore_ascii_case("IPv6") && address.parse::<Ipv6Addr>().is_ok(),
        None => literal.parse::<Ipv4Addr>().is_ok(),
    }
}
