//! Finds the profile that a user names. It may change in any release.

use outvet::{Error, Profile};

/// A built-in profile. `openai-chat` and `azure-chat` have those of `openai` and `azure`.
///
/// It never opens a file, so it is the one to use for a name from a request or a log.
pub fn named(name: &str) -> Result<Profile, Error> {
    Profile::named(name.strip_suffix("-chat").unwrap_or(name))
}

/// A built-in profile, or the file of a profile if the text has a dot or a slash.
pub fn resolve(name_or_path: &str) -> Result<Profile, Error> {
    if name_or_path.contains(['.', '/']) { Profile::load(name_or_path) } else { named(name_or_path) }
}
