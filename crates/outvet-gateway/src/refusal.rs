//! Errors, in OpenAI's shape or in Anthropic's.

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::CONTENT_LENGTH;
use axum::middleware::Next;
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

#[derive(Clone, Serialize)]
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
        let advice = match self.retry {
            Retry::Never => Some([("x-should-retry", "false".to_owned())]),
            Retry::AfterSeconds(seconds) => Some([("retry-after", seconds.to_string())]),
            Retry::Later => None,
        };
        let mut response = (self.status, advice, crate::json(&Envelope { kind: None, error: &self })).into_response();
        response.extensions_mut().insert(self);
        response
    }
}

#[derive(Serialize)]
struct Envelope<'e> {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    error: &'e Refusal,
}

/// Gives Anthropic's shape to the errors of its routes, and to those of its SDKs on any route, whichever layer refused.
pub async fn reshape_for_anthropic(request: Request, next: Next) -> Response {
    let is_anthropics =
        request.uri().path().starts_with("/v1/messages") || request.headers().contains_key("anthropic-version");
    let mut response = next.run(request).await;
    let Some(mut refusal) = response.extensions_mut().remove::<Refusal>().filter(|_| is_anthropics) else {
        return response;
    };
    refusal.kind = match refusal.status.as_u16() {
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        408 => "timeout_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let body = serde_json::to_vec(&Envelope { kind: Some("error"), error: &refusal }).unwrap_or_default();
    response.headers_mut().remove(CONTENT_LENGTH);
    response.map(|_| Body::from(body))
}
