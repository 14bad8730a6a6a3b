//! The manual cannot rot unseen: its programs are all compiled, and its links all lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

/// The README and each page, by its path from the root, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let in_folder = |folder: &'static str| {
        let entries = fs::read_dir(root().join(folder)).unwrap();
        entries.map(move |entry| Path::new(folder).join(entry.unwrap().file_name()))
    };
    let names = in_folder("docs").chain(in_folder("docs/how-to"));
    let names = names.filter(|name| name.extension().is_some_and(|extension| extension == "md"));
    let with_text = |name: PathBuf| (name.clone(), fs::read_to_string(root().join(name)).unwrap());
    names.chain(["README.md".into(), "CHANGELOG.md".into()]).map(with_text).collect()
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// What a link names a heading by.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
}

#[test]
fn every_program_is_compiled() {
    let doctests = concat!(include_str!("../src/lib.rs"), include_str!("../../serve/src/lib.rs"));
    for (name, text) in pages() {
        let name = name.display();
        for fence in text.lines().filter(|line| line.starts_with("```rust")) {
            assert!(!fence.contains("ignore"), "{name} has a program that is ignored");
            assert!(doctests.contains(&format!("../../{name}")), "add {name} to src/lib.rs");
        }
    }
}

#[test]
fn every_link_leads_somewhere() {
    for (name, text) in pages() {
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let page = root().join(&name);
            let target = if file.is_empty() { page } else { page.with_file_name(file) };
            assert!(target.exists(), "{} links to {link}", name.display());
            if !section.is_empty() {
                let text = fs::read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|line| anchor(line) == section), "{}: {link}", name.display());
            }
        }
    }
}
