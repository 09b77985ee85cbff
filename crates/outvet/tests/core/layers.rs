//! Each module of the library imports only from those that `lib.rs` declares before it.

use std::path::{Path, PathBuf};

use crate::repository;

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().filter(|extension| *extension == "rs").map(|_| path.to_owned()).into_iter().collect()
        }
    }
}

/// The first name of each path that starts at the crate's root, for a file `depth` modules below that root.
fn imports(code: &str, depth: usize) -> Vec<String> {
    let (code, unit_tests) = code.split_once("#[cfg(test)]\nmod tests").unwrap_or((code, ""));
    let mut names = Vec::new();
    for (text, depth) in [(code, depth), (unit_tests, depth + 1)] {
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            for root in ["crate::".to_owned(), "super::".repeat(depth)] {
                let paths = line.split(&root).skip(1);
                names.extend(paths.map(|path| path.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect()));
            }
        }
    }
    names
}

#[test]
fn no_module_imports_from_one_above_it() {
    let source = repository("crates/outvet/src");
    let lib = std::fs::read_to_string(source.join("lib.rs")).unwrap();
    let modules: Vec<&str> = lib
        .lines()
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'))
        .collect();
    let mut checked = 0;
    for file in rust_files(&source).into_iter().filter(|file| !file.ends_with("lib.rs")) {
        let path = file.strip_prefix(&source).unwrap().with_extension("");
        let module = path.iter().next().unwrap();
        let layer = modules.iter().position(|name| module == *name).unwrap();
        let depth = path.iter().filter(|part| *part != "mod").count();
        for name in imports(&std::fs::read_to_string(&file).unwrap(), depth) {
            assert!(modules[..=layer].contains(&name.as_str()), "{} imports `crate::{name}`", path.display());
            checked += 1;
        }
    }
    assert!(checked > 100, "only {checked} imports were found");
}

#[test]
fn imports_through_the_root_are_seen() {
    let code =
        "use crate::{A, B};\nuse super::super::run::Run;\n// crate::no\nlet a = crate::Value::Null;\nuse super::x;";
    assert_eq!(imports(code, 2), ["", "run", "Value"]);
}
