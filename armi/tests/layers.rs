//! No layer imports from above, and the services use the public API alone. Read from the sources.

use std::fs;
use std::path::{Path, PathBuf};

/// Stands for all that `lib.rs` exports by name.
const EXPORTS: &str = "the exports of lib.rs";

/// Each module of the crate, and what it may name besides itself.
const LAYERS: [(&str, &[&str]); 10] = [
    ("error", &[]),
    ("ranges", &[]),
    ("codec", &["error"]),
    ("transport", &["error", "ranges", "codec"]),
    ("engine", &["error", "ranges", "codec", "transport"]),
    ("api", &["error", "codec", "engine", EXPORTS]),
    ("runtime", &["error", "codec", "transport", "engine", "api", EXPORTS]),
    ("stream", &["codec", EXPORTS]),
    ("survey", &["codec", EXPORTS]),
    ("task", &["codec", EXPORTS]),
];
const SERVICES: [&str; 3] = ["stream", "survey", "task"];

struct Source {
    path: PathBuf,
    /// How many `super`s lead from it to the crate's root.
    depth: usize,
    /// Without comments and tests.
    code: String,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn sources(layer: &str) -> Vec<Source> {
    fn collect(path: PathBuf, depth: usize, found: &mut Vec<Source>) {
        if path.is_dir() {
            for entry in fs::read_dir(path).unwrap() {
                collect(entry.unwrap().path(), depth + 1, found);
            }
        } else if path.extension().is_some_and(|extension| extension == "rs")
            && !["tests.rs", "fuzz.rs"].iter().any(|name| path.ends_with(name))
        {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let code = lines.filter_map(|line| line.split("//").next()).collect::<Vec<_>>();
            let depth = depth - usize::from(path.ends_with("mod.rs"));
            found.push(Source { path, depth, code: code.join("\n") });
        }
    }
    let (path, mut found) = (root().join(layer), Vec::new());
    collect(if path.is_dir() { path } else { path.with_extension("rs") }, 1, &mut found);
    assert!(!found.is_empty(), "there is no module {layer}");
    found
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or("")
}

/// What follows `prefix` in each path of `code`: `a` and `b` for `prefix{a::{x, y}, b}`.
fn names_after<'a>(prefix: &str, code: &'a str) -> Vec<&'a str> {
    let mut names = Vec::new();
    for (start, _) in code.match_indices(prefix) {
        let rest = &code[start + prefix.len()..];
        names.push(first_word(rest));
        let mut open = 0;
        for (at, c) in rest.char_indices() {
            open += i32::from(c == '{') - i32::from(c == '}');
            match (open, c) {
                (0, _) => break,
                (1, '{' | ',') => names.push(first_word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

fn is_layer(name: &str) -> bool {
    LAYERS.iter().any(|(layer, _)| *layer == name)
}

#[test]
fn paths_are_found_in_every_form() {
    let code = "use crate::{a::{x, y},\n B,\n};\nuse crate::c::{z, w}; f(crate::D::new(), e)";
    assert_eq!(names_after("crate::", code), ["a", "B", "c", "D"]);
}

#[test]
fn every_module_has_its_place() {
    for entry in fs::read_dir(root()).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(name == "lib" || is_layer(name), "add {name} to LAYERS");
    }
}

#[test]
fn no_layer_imports_from_above() {
    for (layer, below) in LAYERS {
        for Source { path, depth, code } in sources(layer) {
            let by_super = names_after(&"super::".repeat(depth), &code);
            for name in [names_after("crate::", &code), by_super].concat() {
                let used = if is_layer(name) { name } else { EXPORTS };
                assert!(used == layer || below.contains(&used), "{} uses {name}", path.display());
            }
        }
    }
}

/// The compiler would let them reach what is `pub(crate)` in a public type or module.
#[test]
fn services_use_nothing_that_a_user_cannot() {
    let mut private = Vec::new();
    for (layer, owner) in [("error", "Error"), ("api", "Group"), ("runtime", "Runtime")] {
        for source in sources(layer) {
            for rest in source.code.split("    pub(crate) fn ").skip(1) {
                let takes_self = rest.split([',', ')']).next().unwrap().ends_with("self");
                let before = if takes_self { ".".to_owned() } else { format!("{owner}::") };
                private.push(format!("{before}{}(", first_word(rest)));
            }
        }
    }
    assert!(private.contains(&"Error::misuse_at(".to_owned()), "{private:?}");
    let codec = fs::read_to_string(root().join("codec/mod.rs")).unwrap();
    let exports = codec.lines().filter(|line| line.starts_with("pub(crate) use"));
    let in_codec: Vec<&str> = exports.flat_map(|line| names_after("::", line)).collect();
    assert!(in_codec.contains(&"Decoder"), "{in_codec:?}");

    for Source { path, code, .. } in SERVICES.into_iter().flat_map(sources) {
        let call = private.iter().map(String::as_str).find(|call| code.contains(call));
        let item = names_after("codec::", &code).into_iter().find(|name| in_codec.contains(name));
        assert_eq!(call.or(item), None, "in {}", path.display());
    }
}
