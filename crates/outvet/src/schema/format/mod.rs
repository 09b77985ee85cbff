//! The formats that are asserted. The tests hold their verdicts to those of the `jsonschema` crate.

mod email;
mod hostname;
#[cfg(test)]
mod tests;
mod time;
mod uri_template;

use std::net::{Ipv4Addr, Ipv6Addr};

use base64::prelude::{BASE64_STANDARD, Engine};
use referencing::{Iri, IriRef, Uri, UriRef};

use crate::json::parse::parse_strict;

type Test = fn(&str) -> bool;

/// Each format's name, a value to show the model, and the test that a text must pass.
const FORMATS: [(&str, &str, Test); 19] = [
    ("date", "2031-04-17", time::is_date),
    ("date-time", "2031-04-17T09:30:00Z", time::is_date_time),
    ("time", "09:30:00Z", time::is_time),
    ("duration", "P3DT4H", time::is_duration),
    ("email", "name@example.com", email::is_email),
    ("idn-email", "name@example.com", email::is_idn_email),
    ("hostname", "example.com", hostname::is_hostname),
    ("idn-hostname", "example.com", hostname::is_idn_hostname),
    ("ipv4", "192.0.2.1", |text| text.parse::<Ipv4Addr>().is_ok()),
    ("ipv6", "2001:db8::1", |text| text.parse::<Ipv6Addr>().is_ok()),
    ("uri", "https://example.com/page", |text| Uri::parse(text).is_ok()),
    ("uri-reference", "/page#top", |text| UriRef::parse(text).is_ok()),
    ("iri", "https://example.com/page", |text| Iri::parse(text).is_ok()),
    ("iri-reference", "/page#top", |text| IriRef::parse(text).is_ok()),
    ("uri-template", "/users/{id}", uri_template::is_uri_template),
    ("uuid", "3f2b8c1e-6a4d-4e7b-9c05-d1a2b3c4e5f6", is_uuid),
    ("json-pointer", "/items/0", is_json_pointer),
    ("relative-json-pointer", "1/items", is_relative_json_pointer),
    ("regex", "^[a-z]+$", jsonschema_regex::is_valid_ecma_regex),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Named(usize),
    /// Drafts 6 and 7 assert `contentEncoding` and `contentMediaType`.
    Base64,
    Json,
    Base64Json,
}

impl Format {
    pub fn names() -> impl Iterator<Item = &'static str> {
        FORMATS.iter().map(|(name, ..)| *name)
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::names().position(|known| known == name).map(Self::Named)
    }

    pub fn from_content(encoding: Option<&str>, media_type: Option<&str>) -> Option<Self> {
        match (encoding, media_type) {
            (Some("base64"), Some("application/json")) => Some(Self::Base64Json),
            (Some("base64"), _) => Some(Self::Base64),
            (None, Some("application/json")) => Some(Self::Json),
            _ => None,
        }
    }

    fn entry(self) -> (&'static str, &'static str) {
        match self {
            Self::Named(place) => {
                let (name, example, _) = FORMATS[place];
                (name, example)
            }
            Self::Base64 => ("base64", "aGVsbG8="),
            Self::Json => ("JSON", "[1]"),
            Self::Base64Json => ("base64 JSON", "WzFd"),
        }
    }

    /// Whether it comes from `format`.
    pub fn is_named(self) -> bool {
        matches!(self, Self::Named(_))
    }

    pub fn name(self) -> &'static str {
        self.entry().0
    }

    pub fn example(self) -> &'static str {
        self.entry().1
    }

    /// Whether `text` has a time of day and, where this format needs one, no UTC offset.
    pub fn lacks_offset(self, text: &str) -> bool {
        matches!(self.name(), "date-time" | "time")
            && text.split_once(':').is_some_and(|(_, rest)| !rest.contains(['Z', 'z', '+', '-']))
    }

    pub fn allows(self, text: &str) -> bool {
        match self {
            Self::Named(place) => {
                let (.., test) = FORMATS[place];
                test(text)
            }
            Self::Base64 => BASE64_STANDARD.decode(text).is_ok(),
            Self::Json => parse_strict(text).is_ok(),
            Self::Base64Json => {
                let decoded = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                decoded.is_some_and(|text| Self::Json.allows(&text))
            }
        }
    }
}

fn is_uuid(text: &str) -> bool {
    let fits = |(place, byte): (usize, u8)| match place {
        8 | 13 | 18 | 23 => byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}

fn is_json_pointer(text: &str) -> bool {
    let starts_well = text.is_empty() || text.starts_with('/');
    starts_well && text.split('~').skip(1).all(|escaped| escaped.starts_with(['0', '1']))
}

fn is_relative_json_pointer(text: &str) -> bool {
    let (levels, rest) = split_digits(text);
    (levels == "0" || is_positive_integer(levels)) && (rest == "#" || is_json_pointer(rest))
}

/// Splits a text after the ASCII digits that it starts with.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_positive_integer(text: &str) -> bool {
    is_digits(text) && !text.starts_with('0')
}
