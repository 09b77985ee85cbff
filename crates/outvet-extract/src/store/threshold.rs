//! The score that a field needs, and where it comes from.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files::{Draft, cannot};
use super::publish::lock_for_publishing;
use super::{STATE, THRESHOLD};
use crate::Error;
use crate::score::DEFAULT_THRESHOLD;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Thresholds {
    /// The last run's own, which reviews of that run have to go on using.
    pub given: Option<f64>,
    pub calibrated: Option<f64>,
}

impl Thresholds {
    pub fn in_force(self) -> f64 {
        self.given.or(self.calibrated).unwrap_or(DEFAULT_THRESHOLD)
    }

    pub fn read(dir: &Path) -> Result<Self, Error> {
        let path = dir.join(STATE).join(THRESHOLD);
        match fs::read(&path) {
            Ok(json) => serde_json::from_slice(&json).map_err(cannot("read", &path)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(cannot("read", &path)(error)),
        }
    }

    pub fn update(dir: &Path, change: impl FnOnce(&mut Self)) -> Result<(), Error> {
        let state = dir.join(STATE);
        fs::create_dir_all(&state).map_err(cannot("create", &state))?;
        let _lock = lock_for_publishing(dir)?;
        let mut thresholds = Self::read(dir)?;
        change(&mut thresholds);
        let mut draft = Draft::new(&state, state.join(THRESHOLD))?;
        serde_json::to_writer(&mut draft.out, &thresholds).map_err(cannot("write", &draft.path))?;
        draft.commit()
    }
}
