//! The algorithms use only the documented part of pcontainers, as a user's would. Read from the
//! sources.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The code of all files in `folder`, without the lines that are comments.
fn code_in(folder: &Path) -> String {
    let mut code = String::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            code += &code_in(&path);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.split_inclusive('\n');
            code.extend(lines.filter(|line| !line.trim_start().starts_with("//")));
        }
    }
    code
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The names of the items, fields and variants that are marked `doc(hidden)`.
fn hidden_names(code: &str) -> BTreeSet<&str> {
    const KEYWORDS: &str =
        "pub crate super const static async unsafe fn struct enum trait type mod macro_rules";
    let mut names = BTreeSet::new();
    for after in code.split("doc(hidden)").skip(1) {
        let mut item = after;
        // Skips the rest of this attribute, and those that follow it.
        loop {
            item = item.split_once(']').unwrap().1.trim_start();
            if !item.starts_with("#[") {
                break;
            }
        }
        if let Some(paths) = item.strip_prefix("pub use ") {
            let paths = paths.split_once(';').unwrap().0.split(',');
            names.extend(paths.filter_map(|path| words(path).last()));
        } else {
            names.extend(words(item).find(|&word| words(KEYWORDS).all(|keyword| keyword != word)));
        }
    }
    names
}

#[test]
fn the_algorithms_name_no_hidden_item_of_the_containers() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let containers = code_in(&package.join("../pcontainers/src"));
    let algorithms = code_in(&package.join("src"));
    assert!(containers.contains("pub struct PVector") && algorithms.contains("pub trait Elements"));
    let hidden = hidden_names(&containers);
    let named: BTreeSet<_> = words(&algorithms).filter(|word| hidden.contains(word)).collect();
    assert!(named.is_empty(), "palgorithms names hidden items of pcontainers: {named:?}");
}

#[test]
fn each_kind_of_hidden_item_is_found() {
    let code = "
        #[doc(hidden)] pub use census::{greatest, total as sum};
        pub fn shown() {}
        #[doc(hidden)] #[inline] pub const fn spans(block: &[u8]) {}
        #[doc(hidden)] pub const BYTES: usize = 1;
        #[doc(hidden)] pub field: usize,
        #[doc(hidden)] pub mod internal;
    ";
    let expected = ["BYTES", "field", "greatest", "internal", "spans", "sum"];
    assert_eq!(hidden_names(code), expected.into());
}
