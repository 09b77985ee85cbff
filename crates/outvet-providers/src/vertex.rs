//! Vertex AI, which serves Gemini's and Anthropic's own APIs under a project and a location.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};

use crate::credentials::{self, Cloud};
use crate::environment::{filled, variable};
use crate::error::Failure;
use crate::{Options, SetupError};

/// The newer version refuses `temperature`, as it does at Anthropic.
const ANTHROPIC_VERSION: &str = "vertex-2023-10-16";
/// It stands in the place of a model.
pub(crate) const TOKEN_COUNTER: &str = "count-tokens";
pub(crate) const URL_VERSIONS: &[&str] = &["v1", "v1beta1"];

pub(crate) static GOOGLE: Cloud = Cloud {
    address: |options, given| given.map_or_else(|| Publisher::Google.host(options), Ok),
    owns: is_own,
    ambient: credentials::google,
};
pub(crate) static ANTHROPIC: Cloud = Cloud {
    address: |options, given| given.map_or_else(|| Publisher::Anthropic.host(options), Ok),
    owns: is_own,
    ambient: credentials::google,
};

fn is_own(domain: &str) -> bool {
    let Some(service) = domain.trim_end_matches('.').strip_suffix(".googleapis.com") else { return false };
    matches!(service, "aiplatform" | "aiplatform.us.rep" | "aiplatform.eu.rep") || service.ends_with("-aiplatform")
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Publisher {
    Google,
    Anthropic,
}

impl Publisher {
    pub fn of(model: &str) -> Self {
        if short_name(model).to_lowercase().starts_with("claude") { Self::Anthropic } else { Self::Google }
    }

    /// The variable of the publisher's own SDK comes first, and then the other's.
    fn setting(self, given: Option<&str>, mut variables: [&str; 2]) -> Option<String> {
        if self == Self::Anthropic {
            variables.reverse();
        }
        filled(given).or_else(|| variables.into_iter().find_map(variable))
    }

    fn location(self, options: &Options) -> Result<String, SetupError> {
        let location = self.setting(options.region.as_deref(), ["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"]);
        let location = location.unwrap_or_else(|| "global".to_owned());
        // It becomes part of the host's name.
        if !location.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err(SetupError::Usage("the location must be a name such as us-central1, eu or global".to_owned()));
        }
        Ok(location)
    }

    fn host(self, options: &Options) -> Result<String, SetupError> {
        Ok(match self.location(options)?.as_str() {
            "global" => "https://aiplatform.googleapis.com".to_owned(),
            area @ ("us" | "eu") => format!("https://aiplatform.{area}.rep.googleapis.com"),
            region => format!("https://{region}-aiplatform.googleapis.com"),
        })
    }
}

fn short_name(model: &str) -> &str {
    let prefixes = ["publishers/google/models/", "publishers/anthropic/models/", "google/", "anthropic/", "models/"];
    prefixes.iter().find_map(|prefix| model.strip_prefix(prefix)).unwrap_or(model)
}

/// Where on Vertex AI a client's models are.
pub(crate) struct Place {
    pub publisher: Publisher,
    project: String,
    location: String,
}

impl Place {
    pub fn find(publisher: Publisher, options: &Options) -> Result<Self, SetupError> {
        let variables = ["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"];
        let project = publisher.setting(options.project.as_deref(), variables).or_else(credentials::google_project);
        let missing = "vertex needs a project: set GOOGLE_CLOUD_PROJECT, or the option `project`";
        let project = project.ok_or_else(|| SetupError::Usage(missing.to_owned()))?;
        if !project.starts_with(|first: char| first.is_ascii_alphanumeric()) || project.contains(['/', ' ']) {
            return Err(SetupError::Usage("the project must be an id or a number, such as my-project".to_owned()));
        }
        Ok(Self { publisher, project, location: publisher.location(options)? })
    }

    /// The segments that follow the API's version.
    pub fn path(&self, model: &str, stream: bool) -> Vec<String> {
        let (publisher, verb) = match (self.publisher, stream) {
            (Publisher::Google, false) => ("google", "generateContent"),
            (Publisher::Google, true) => ("google", "streamGenerateContent"),
            (Publisher::Anthropic, false) => ("anthropic", "rawPredict"),
            (Publisher::Anthropic, true) => ("anthropic", "streamRawPredict"),
        };
        let call = format!("{}:{verb}", short_name(model));
        ["projects", &self.project, "locations", &self.location, "publishers", publisher, "models", &call]
            .map(str::to_owned)
            .into()
    }
}

/// A request of Anthropic's as Vertex AI takes it, and whether it asks for a stream. Members keep their exact text.
///
/// `model` is for a request whose URL does not name it.
pub(crate) fn claude_body(body: &str, version: Option<&str>, model: Option<&str>) -> Result<(String, bool), Failure> {
    let unreadable = |_| Failure::permanent("the request is not a JSON object");
    let version = to_raw_value(version.unwrap_or(ANTHROPIC_VERSION)).map_err(unreadable)?;
    let model = model.map(|model| to_raw_value(short_name(model))).transpose().map_err(unreadable)?;
    let mut members: BTreeMap<String, &RawValue> = serde_json::from_str(body).map_err(unreadable)?;
    members.remove("model");
    members.extend(model.as_deref().map(|model| ("model".to_owned(), model)));
    members.entry("anthropic_version".to_owned()).or_insert(&version);
    let stream = members.get("stream").is_some_and(|stream| stream.get() == "true");
    Ok((serde_json::to_string(&members).map_err(unreadable)?, stream))
}
