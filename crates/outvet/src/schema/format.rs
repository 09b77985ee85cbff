//! The formats that are asserted. The checks are the `jsonschema` crate's.

use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::json::parse::parse_strict;

/// Each format, and a value to show the model.
const FORMATS: [(&str, &str); 19] = [
    ("date", "2031-04-17"),
    ("date-time", "2031-04-17T09:30:00Z"),
    ("time", "09:30:00Z"),
    ("duration", "P3DT4H"),
    ("email", "name@example.com"),
    ("idn-email", "name@example.com"),
    ("hostname", "example.com"),
    ("idn-hostname", "example.com"),
    ("ipv4", "192.0.2.1"),
    ("ipv6", "2001:db8::1"),
    ("uri", "https://example.com/page"),
    ("uri-reference", "/page#top"),
    ("iri", "https://example.com/page"),
    ("iri-reference", "/page#top"),
    ("uri-template", "/users/{id}"),
    ("uuid", "3f2b8c1e-6a4d-4e7b-9c05-d1a2b3c4e5f6"),
    ("json-pointer", "/items/0"),
    ("relative-json-pointer", "1/items"),
    ("regex", "^[a-z]+$"),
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
        FORMATS.iter().map(|(name, _)| *name)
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
            Self::Named(place) => FORMATS[place],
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
        static CHECKS: [OnceLock<Option<jsonschema::Validator>>; FORMATS.len()] = [const { OnceLock::new() }; _];
        let place = match self {
            Self::Named(place) => place,
            Self::Base64 => return BASE64_STANDARD.decode(text).is_ok(),
            Self::Json => return parse_strict(text).is_ok(),
            Self::Base64Json => {
                let decoded = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                return decoded.is_some_and(|text| Self::Json.allows(&text));
            }
        };
        let check = CHECKS[place].get_or_init(|| {
            let schema = serde_json::json!({"format": self.name()});
            jsonschema::draft202012::options().should_validate_formats(true).build(&schema).ok()
        });
        check.as_ref().is_some_and(|check| check.is_valid(&text.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_accepts_its_example_and_refuses_nonsense() {
        for format in Format::names().filter_map(Format::from_name) {
            assert!(format.allows(format.example()), "{}", format.name());
            assert!(!format.allows("( {\\"), "{}", format.name());
        }
    }
}
