//! What a client takes from the process's environment.

use std::path::PathBuf;

/// A blank variable counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    filled(std::env::var(name).ok().as_deref())
}

pub(crate) fn filled(text: Option<&str>) -> Option<String> {
    text.map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

/// The token that `hf auth login` has stored.
pub(crate) fn hugging_face_token() -> Option<String> {
    let path = |name| variable(name).map(PathBuf::from);
    let cache = path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let home = path("HF_HOME").or_else(|| Some(cache?.join("huggingface")));
    let file = path("HF_TOKEN_PATH").or_else(|| Some(home?.join("token")))?;
    filled(std::fs::read_to_string(file).ok().as_deref())
}
