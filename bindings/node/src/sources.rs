//! The sources and the conversation of one call, which its checks share.

use napi_derive::napi;
use outvet_bridge::Handle;

#[napi]
pub struct Sources {
    pub(crate) holder: Option<Handle>,
}

#[napi]
impl Sources {
    /// Frees the texts and their indexes, whose size the garbage collector does not know.
    #[napi(catch_unwind)]
    pub fn release(&mut self) {
        self.holder = None;
    }
}
