//! Lists the files under the inputs, and names them.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

pub(super) struct Found {
    pub path: PathBuf,
    /// Its path under the folder that was given, or else its file name.
    pub name: String,
}

pub(super) fn files(inputs: &[PathBuf], out: &Path) -> Result<Vec<Found>, String> {
    let out = out.canonicalize().ok();
    let mut listed = HashSet::new();
    let mut groups = Vec::new();
    for input in inputs {
        input.metadata().map_err(|error| format!("cannot read {}: {error}", input.display()))?;
        let real = input.canonicalize().unwrap_or_else(|_| input.clone());
        if out.as_ref() == Some(&real) {
            return Err(format!("{} is both an input and the folder for the results", input.display()));
        }
        let mut group = Vec::new();
        for path in walk(input, out.as_deref()) {
            let below = path.strip_prefix(input).ok().filter(|below| !below.as_os_str().is_empty());
            // A file that two inputs lead to is read once.
            if inputs.len() == 1 || listed.insert(below.map_or_else(|| real.clone(), |below| real.join(below))) {
                let name = with_slashes(below.or(path.file_name().map(Path::new)).unwrap_or(&path));
                group.push(Found { path, name });
            }
        }
        groups.push(group);
    }
    if groups.len() > 1 {
        lengthen_shared_names(&mut groups);
    }
    let files: Vec<Found> = groups.into_iter().flatten().collect();
    if files.is_empty() { Err("the inputs hold no files".to_owned()) } else { Ok(files) }
}

/// What cannot be entered or followed is listed too, so that it fails with its cause when it is read.
fn walk(input: &Path, out: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let is_out = move |entry: &DirEntry| {
        entry.file_type().is_dir() && entry.path().canonicalize().is_ok_and(|real| Some(real.as_path()) == out)
    };
    let entries = WalkDir::new(input).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(move |entry| entry.depth() == 0 || !(is_hidden(entry.path()) || is_out(entry)));
    entries.filter_map(move |entry| match entry {
        Ok(entry) => (!entry.file_type().is_dir()).then(|| entry.into_path()),
        Err(error) if error.loop_ancestor().is_some() => None,
        Err(error) => Some(error.path().unwrap_or(input).to_owned()).filter(|path| path == input || !is_hidden(path)),
    })
}

/// With the files that Windows, Office and macOS leave in a folder.
fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.starts_with('.') || name.starts_with("~$") || ["thumbs.db", "desktop.ini", "__macosx"].contains(&&*name)
}

/// Where two inputs have a name in common, all the files of both go by their paths as given.
fn lengthen_shared_names(groups: &mut [Vec<Found>]) {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for file in groups.iter().flatten() {
        *uses.entry(file.name.clone()).or_default() += 1;
    }
    for group in groups {
        if group.iter().any(|file| uses[&file.name] > 1) {
            for file in group {
                file.name = with_slashes(&file.path);
            }
        }
    }
}

/// So that an id is the same on every system.
fn with_slashes(path: &Path) -> String {
    let plain: PathBuf = path.components().filter(|step| *step != Component::CurDir).collect();
    plain.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
