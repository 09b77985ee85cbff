//! A turn in its API's own form, kept beside the common one.

use serde::{Deserialize, Serialize};

use super::is_default;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NativeApi {
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NativeTurn {
    /// The APIs that take it as it is. Chat Completions and Anthropic spell a list of texts alike.
    pub apis: Vec<NativeApi>,
    /// JSON text, so that no program on the way rounds a number.
    pub turn: String,
    /// It and the message before it were one turn, which was split at a tool's result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub joins_previous: bool,
    /// What the common form lacks and another API can do without, such as a cache mark.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extras: Vec<String>,
    /// What the common form lacks and the turn cannot do without, such as the id of an uploaded file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub essentials: Vec<String>,
}
