//! Finds the playground's editor, CodeMirror, for the crate to include.
//!
//! `scripts/build.sh` bundles it once for every profile. An installation runs no script, so it is then bundled here,
//! and without npm the playground gets a plain text area.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs, io};

const SOURCES: [&str; 3] = ["package.json", "package-lock.json", "editor.js"];
const BUNDLE: &str = "dist/editor.js";
const PLAIN_EDITOR: &str = "plain-editor.js";

fn main() -> io::Result<()> {
    for name in SOURCES.into_iter().chain([PLAIN_EDITOR]) {
        println!("cargo::rerun-if-changed=playground/{name}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let editor = out.join("editor.js");
    if has_current_bundle() {
        fs::copy(in_playground(BUNDLE), editor)?;
    } else if let Err(error) = bundle(&out.join("npm"), &editor) {
        println!("cargo::warning=the playground gets a plain editor, since npm could not bundle CodeMirror: {error}");
        fs::copy(in_playground(PLAIN_EDITOR), editor)?;
    }
    Ok(())
}

fn in_playground(name: &str) -> PathBuf {
    Path::new("playground").join(name)
}

fn modified(name: &str) -> io::Result<SystemTime> {
    fs::metadata(in_playground(name))?.modified()
}

fn has_current_bundle() -> bool {
    let Ok(bundled) = modified(BUNDLE) else { return false };
    SOURCES.iter().all(|source| modified(source).is_ok_and(|edited| edited <= bundled))
}

/// Works on a copy of the sources, because a build may write only under `OUT_DIR`.
fn bundle(work: &Path, bundled: &Path) -> io::Result<()> {
    fs::create_dir_all(work)?;
    for name in SOURCES {
        fs::copy(in_playground(name), work.join(name))?;
    }
    for arguments in ["ci --ignore-scripts --no-audit --no-fund --fetch-retries=0", "run bundle"] {
        let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
        // An `npm install` that builds outvet passes its own settings down.
        npm.args(arguments.split(' ')).args(["--global=false", "--dry-run=false", "--prefix", "."]).current_dir(work);
        let output = npm.output()?;
        if !output.status.success() {
            return Err(io::Error::other(format!("`npm {arguments}` failed")));
        }
    }
    fs::rename(work.join(BUNDLE), bundled)?;
    fs::remove_dir_all(work)
}
