//! Errors, in OpenAI's shape.

use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use outvet::{ErrorKind, Problem, Report};
use outvet_providers::SetupError;
use serde::Serialize;

#[derive(Serialize)]
pub struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    pub message: String,
    #[serde(rename = "type")]
    kind: &'static str,
    param: Option<&'static str>,
    code: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Problem>,
    /// Of the last attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Box<Report>>,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        let kind = match status.as_u16() {
            401 => "authentication_error",
            422 => "no_valid_value",
            429 => "rate_limit_error",
            500.. => "upstream_error",
            _ => "invalid_request_error",
        };
        Self { status, message: message.to_string(), kind, param: None, code, problems: Vec::new(), report: None }
    }

    pub fn invalid(param: &'static str, message: impl ToString) -> Self {
        Self { param: Some(param), ..Self::new(StatusCode::BAD_REQUEST, "invalid_request", message) }
    }
}

impl From<outvet::Error> for Refusal {
    fn from(error: outvet::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Contract => "invalid_contract",
            ErrorKind::Params => "invalid_params",
            _ => "invalid_request",
        };
        Self { problems: error.problems().to_vec(), ..Self::new(StatusCode::BAD_REQUEST, code, error) }
    }
}

impl From<SetupError> for Refusal {
    fn from(error: SetupError) -> Self {
        match error {
            SetupError::Contract(error) => error.into(),
            SetupError::Usage(message) => Self::new(StatusCode::BAD_REQUEST, "invalid_request", message),
            error => Self::new(StatusCode::BAD_GATEWAY, "provider_error", error),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        #[derive(Serialize)]
        struct Body {
            error: Refusal,
        }
        // The gateway has made its own retries, and an SDK's would multiply them.
        let advice = match self.status {
            StatusCode::TOO_MANY_REQUESTS => ("retry-after", HeaderValue::from_static("1")),
            _ => ("x-should-retry", HeaderValue::from_static("false")),
        };
        (self.status, [advice], crate::json(&Body { error: self })).into_response()
    }
}
