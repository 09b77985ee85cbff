//! Bedrock names an error outside its body: in a header of the response, or of a stream's frame.

use serde_json::{Value, json};

use super::{rejection, text_of};
use crate::error::{Cause, Failure};

pub(crate) const TYPE_HEADER: &str = "x-amzn-errortype";

/// The status of each exception that a stream can end in. Throttling is known to come under other statuses too.
const STATUSES: &[(&str, u16)] = &[
    ("ValidationException", 400),
    ("AccessDeniedException", 403),
    ("ResourceNotFoundException", 404),
    ("ModelTimeoutException", 408),
    ("ModelErrorException", 424),
    ("ThrottlingException", 429),
    ("ModelNotReadyException", 429),
    ("InternalServerException", 500),
    ("ModelStreamErrorException", 502),
    ("ServiceUnavailableException", 503),
];

/// What follows this in a signature error is the signed request, with its session token and every header's value.
const QUOTED_REQUEST: &str = "The Canonical String";

/// `status` is absent for an exception inside a stream.
pub(crate) fn classify(status: Option<u16>, error_type: Option<&str>, body: &Value) -> Failure {
    // A type may be written as `namespace#Name:address`.
    let full_name = error_type.unwrap_or(text_of(&body["__type"]));
    let name = full_name.split(':').next().and_then(|name| name.rsplit('#').next()).unwrap_or_default();
    let said = [&body["message"], &body["Message"], &body["originalMessage"], body].into_iter().find_map(Value::as_str);
    if name.is_empty() && said.is_none() {
        // A proxy on the way has errors of its own.
        return rejection::classify(status, body);
    }
    let message = said.and_then(|said| said.split(QUOTED_REQUEST).next()).unwrap_or_default();
    let usual = STATUSES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, status)| *status);
    // A stream that broke for an unknown reason is worth another try.
    let error = json!({"type": name, "message": message, "code": usual.unwrap_or(500)});
    let mut failure = rejection::classify(status, &error);
    if usual == Some(429) {
        failure.cause = Cause::Transient(None);
        failure.details.iter_mut().for_each(|details| details.status = usual);
    }
    failure
}
