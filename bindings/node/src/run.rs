//! A run, which waits on outvet's own threads and so takes none from libuv's pool.

use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;
use outvet_bridge::{Handle, Job};

use crate::sources::Sources;
use crate::thrown;

#[napi]
pub struct Run {
    job: Job,
    with_sources: Option<Handle>,
}

impl Run {
    pub(crate) fn start(handle: &Handle, options: &str) -> Result<Self> {
        let (job, bound) = Job::start(handle, options).map_err(thrown)?;
        Ok(Self { job, with_sources: Some(bound) })
    }

    pub(crate) fn extract(handle: &Handle, plan: &str) -> Result<Self> {
        Ok(Self { job: Job::extract(handle, plan).map_err(thrown)?, with_sources: None })
    }
}

#[napi]
impl Run {
    #[napi(catch_unwind)]
    pub fn take_sources(&mut self) -> Option<Sources> {
        self.with_sources.take().map(|holder| Sources { holder: Some(holder) })
    }

    /// A promise of the next step. It keeps the process alive only while it is pending.
    #[napi(catch_unwind)]
    pub fn step<'env>(&self, env: &'env Env) -> Result<Object<'env>> {
        let (deferred, promise) = env.create_deferred()?;
        self.job.next_then(move |step| deferred.resolve(move |_| Ok(step)));
        Ok(promise)
    }

    #[napi(catch_unwind)]
    pub fn answer(&self, answer: String) -> Result<()> {
        self.job.answer(&answer).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.job.cancel();
    }
}
