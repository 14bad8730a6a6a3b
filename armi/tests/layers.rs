//! No layer imports from above, no files import each other in a circle, and the services use the
//! public API alone. Read from the sources.

use std::collections::{BTreeMap, BTreeSet};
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
/// Each part of the engine, and the others that it may name.
const ENGINE_PARTS: [(&str, &[&str]); 7] = [
    ("membership", &[]),
    ("messages", &["membership"]),
    ("protocols", &["membership", "messages"]),
    ("outbox", &["membership", "messages", "protocols"]),
    ("dispatch", &["hash", "user_call", "membership", "messages", "protocols", "outbox"]),
    (
        "collectives",
        &["hash", "user_call", "membership", "messages", "protocols", "outbox", "dispatch"],
    ),
    ("observe", &["user_call"]),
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
            && !["tests.rs", "fuzz.rs", "test_network.rs"].iter().any(|name| path.ends_with(name))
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

#[test]
fn no_part_of_the_engine_imports_a_later_one() {
    for (part, earlier) in ENGINE_PARTS {
        for Source { path, code, .. } in sources(&format!("engine/{part}")) {
            for name in names_after("engine::", &code) {
                assert!(name == part || earlier.contains(&name), "{} uses {name}", path.display());
            }
            assert!(part != "protocols" || !code.contains("transport"), "{}", path.display());
        }
    }
}

/// Every path in a tree such as `a::{b, c::{d, e}}`, by its segments.
fn expand(tree: &str) -> Vec<Vec<&str>> {
    let (prefix, inner) = tree.split_once('{').unwrap_or((tree, ""));
    let prefix = Vec::from_iter(prefix.split("::").map(first_word).filter(|word| !word.is_empty()));
    let Some((inner, _)) = inner.rsplit_once('}') else { return vec![prefix] };
    let mut open = 0;
    let branches = inner.split(|c| {
        open += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && open == 0
    });
    let paths = branches.filter(|branch| !branch.trim().is_empty()).flat_map(expand);
    paths.map(|path| [&prefix[..], &path].concat()).collect()
}

/// The modules of a layer by their paths from the crate's root, with their code.
struct Modules(BTreeMap<Vec<String>, String>);

impl Modules {
    fn of(layer: &str) -> Self {
        let module = |Source { path, code, .. }| {
            let path = path.strip_prefix(root()).unwrap().with_extension("");
            let names = path.iter().map(|name| name.to_str().unwrap().to_owned());
            (names.filter(|name| name != "mod").collect(), code)
        };
        Self(sources(layer).into_iter().map(module).collect())
    }

    /// What follows each `use` of a module, and whether that is a re-export.
    fn uses(&self, module: &[String]) -> Vec<(Vec<&str>, bool)> {
        let code = &self.0[module];
        let starts = code.match_indices("use ").map(|(start, _)| start);
        let statements = starts.filter_map(|start| {
            let before = code[..start].rsplit('\n').next()?.trim();
            let tree = code[start + 4..].split(';').next()?;
            (before.is_empty() || before.starts_with("pub")).then_some((tree, !before.is_empty()))
        });
        statements
            .flat_map(|(tree, is_public)| {
                expand(tree).into_iter().map(move |path| (path, is_public))
            })
            .collect()
    }

    /// The module that defines what `path` names in `from`, if that is one of these.
    fn resolve(&self, from: &[String], path: &[&str]) -> Option<Vec<String>> {
        let mut at = from.to_vec();
        for (index, &segment) in path.iter().enumerate() {
            let child = [&at[..], &[segment.to_owned()]].concat();
            match segment {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => at = child,
                _ if index == 0 || !self.0.contains_key(&at) => return None,
                _ => {
                    let source =
                        self.uses(&at).into_iter().find(|(path, _)| path.last() == Some(&segment));
                    return source.map_or(Some(at.clone()), |(path, _)| self.resolve(&at, &path));
                }
            }
        }
        self.0.contains_key(&at).then_some(at)
    }

    /// The modules that remain when those that import none of the rest are taken away, again and again.
    fn in_or_above_circles(&self) -> Vec<String> {
        let imports = |module: &Vec<String>| {
            let private = self.uses(module).into_iter().filter(|(_, is_public)| !is_public);
            let targets = private.filter_map(|(path, _)| self.resolve(module, &path));
            (module.clone(), BTreeSet::from_iter(targets.filter(|target| target != module)))
        };
        let mut left = BTreeMap::from_iter(self.0.keys().map(imports));
        while let Some((leaf, _)) =
            left.iter().find(|(_, targets)| !targets.iter().any(|it| left.contains_key(it)))
        {
            left.remove(&leaf.clone());
        }
        left.keys().map(|module| module.join("::")).collect()
    }
}

#[test]
fn a_circle_is_found_through_re_exports() {
    let with = |in_b: &str| {
        let files =
            [("x", "pub use a::A;\npub use b::B;"), ("x/a", "use super::{B, b};"), ("x/b", in_b)];
        Modules(
            files
                .map(|(path, code)| (path.split('/').map(String::from).collect(), code.to_owned()))
                .into(),
        )
    };
    assert_eq!(with("use std::fmt;").in_or_above_circles(), [""; 0]);
    assert_eq!(with("use crate::{Error, x::A};").in_or_above_circles(), ["x::a", "x::b"]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(Modules::of("engine").in_or_above_circles(), [""; 0]);
    assert_eq!(Modules::of("task").in_or_above_circles(), [""; 0]);
}
