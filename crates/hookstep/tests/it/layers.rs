//! Imports point down, and name the module that owns the item.

use std::fs;
use std::path::{Path, PathBuf};

/// Lowest first.
const LAYERS: [(&str, &str); 3] = [
    (
        "crates/hookstep-store/src",
        "error engine tx events lines access webhooks delivery cluster write retention admin",
    ),
    (
        "crates/hookstep-server/src",
        "brand limits metrics spans egress dispatch background ops api svix console service",
    ),
    ("bench/src", "http relay target load scenario report options runs"),
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then(|| path.to_owned())),
    }
}

#[test]
fn no_layer_uses_one_above_it() {
    for (root, layers) in LAYERS {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(root);
        let rank = |name: &str| layers.split(' ').position(|layer| layer == name);
        for file in sources(&root) {
            let top =
                file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
            if ["lib", "main", "tests"].contains(&top) {
                continue;
            }
            let own = rank(top).unwrap_or_else(|| panic!("{} is in no layer", file.display()));
            let text = fs::read_to_string(&file).unwrap();
            assert!(!text.contains("super::super"), "{} must name what it uses from `crate::`", file.display());
            for path in text.split("crate::").skip(1) {
                let used = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                assert!(rank(used).is_some_and(|used| used <= own), "{} uses `crate::{used}`", file.display());
            }
        }
    }
}
