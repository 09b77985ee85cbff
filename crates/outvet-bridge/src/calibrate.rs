//! `outvet calibrate`, with labels from the host's memory.

use std::collections::HashMap;
use std::path::PathBuf;

use outvet::Value;
use outvet_extract::save_threshold;
use serde::Deserialize;

use crate::{Failure, from_json, to_json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    folder: PathBuf,
    max_error: f64,
    /// The expected value for each id. Without it, the folder's reviews are the labels.
    labels: Option<HashMap<String, Value>>,
}

/// `request` has the fields of `Request`. The folder keeps the threshold, if one is found.
pub fn calibrate(request: &str) -> Result<String, Failure> {
    let Request { folder, max_error, labels } = from_json(request)?;
    let calibration = outvet_extract::calibrate::calibrate(&folder, labels.as_ref(), max_error)?;
    if let Some(threshold) = calibration.threshold {
        save_threshold(&folder, threshold)?;
    }
    Ok(to_json(&calibration))
}
