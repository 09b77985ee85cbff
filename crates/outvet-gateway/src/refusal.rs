//! Errors, in OpenAI's shape.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use outvet::{ErrorKind, Problem, Report};
use outvet_providers::forward::BadRequest;
use outvet_providers::{ErrorDetails, SetupError};
use serde::Serialize;

/// What an SDK is told about sending the request again.
#[derive(Clone, Copy)]
enum Retry {
    /// The gateway has made its own retries, and an SDK's would multiply them.
    Never,
    AfterSeconds(u32),
    /// The SDK chooses the wait.
    Later,
}

#[derive(Serialize)]
pub struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    #[serde(skip)]
    retry: Retry,
    pub message: String,
    #[serde(rename = "type")]
    kind: &'static str,
    param: Option<Box<str>>,
    code: Box<str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Problem>,
    /// Of the last attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Box<Report>>,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &str, message: impl ToString) -> Self {
        let kind = match status.as_u16() {
            401 => "authentication_error",
            422 => "no_valid_value",
            429 => "rate_limit_error",
            500.. => "upstream_error",
            _ => "invalid_request_error",
        };
        let retry = if status == StatusCode::TOO_MANY_REQUESTS { Retry::AfterSeconds(1) } else { Retry::Never };
        Self {
            status,
            retry,
            message: message.to_string(),
            kind,
            param: None,
            code: code.into(),
            problems: Vec::new(),
            report: None,
        }
    }

    pub fn invalid(param: &'static str, message: impl ToString) -> Self {
        Self { param: Some(param.into()), ..Self::new(StatusCode::BAD_REQUEST, "invalid_request", message) }
    }

    /// An error that the client can act on keeps its status and code. Any other, such as a 401, is the operator's.
    pub fn of_upstream(details: Option<ErrorDetails>, message: String) -> Self {
        let Some(ErrorDetails { status: Some(status @ (400 | 413 | 429)), code, param, wait, is_quota }) = details
        else {
            return Self::new(StatusCode::BAD_GATEWAY, "provider_error", message);
        };
        let retry = match wait {
            _ if status != 429 || is_quota => Retry::Never,
            Some(wait) => Retry::AfterSeconds(wait.as_secs_f64().ceil() as u32),
            None => Retry::Later,
        };
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
        let code = code.as_deref().unwrap_or("provider_error");
        Self { retry, param: param.map(Box::from), ..Self::new(status, code, message) }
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

impl From<BadRequest> for Refusal {
    fn from(error: BadRequest) -> Self {
        Self::invalid(error.param, error.message)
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
        let advice = match self.retry {
            Retry::Never => Some([("x-should-retry", "false".to_owned())]),
            Retry::AfterSeconds(seconds) => Some([("retry-after", seconds.to_string())]),
            Retry::Later => None,
        };
        (self.status, advice, crate::json(&Body { error: self })).into_response()
    }
}
