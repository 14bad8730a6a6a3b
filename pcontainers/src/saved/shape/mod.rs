//! A type's serde shape, as text: what stays the same when `TypeId` and `type_name` change.
//!
//! The shape is what the type's `Deserialize` asks for, with the names of fields and variants but not
//! of types: `{id: u64, tags: [string], parent: ^1?}`. `docs/saved-format.md` has the notation.
//!
//! `Deserialize` shows one path through a type at a time. So each node of the shape is found by a run
//! of its own, which a [`Probe`] steers to that node and abandons there.

mod probe;

use serde::de::DeserializeOwned;

use probe::{Found, Node, Probe, Stop};

/// Types that refer to each other can unfold into very many nodes. The rest is shown as `..`.
const MOST_NODES: usize = 4096;
const MOST_DEPTH: usize = 64;
/// How many kinds of made-up values are tried, to get past the parts that come before a node.
const ATTEMPTS: usize = 64;

pub(crate) fn shape_of<T: DeserializeOwned>() -> String {
    let probe = |path: &[usize]| {
        (0..ATTEMPTS).find_map(|attempt| match T::deserialize(Probe::along(path, attempt)) {
            Err(Stop::Found(found)) => Some(found),
            _ => None,
        })
    };
    Walk { probe: &probe, path: Vec::new(), ancestors: Vec::new(), nodes: 0 }.describe()
}

struct Walk<'a> {
    probe: &'a dyn Fn(&[usize]) -> Option<Found>,
    path: Vec<usize>,
    ancestors: Vec<Found>,
    nodes: usize,
}

impl Walk<'_> {
    fn describe(&mut self) -> String {
        self.nodes += 1;
        if self.nodes > MOST_NODES || self.path.len() > MOST_DEPTH {
            return "..".into();
        }
        let Some(found) = (self.probe)(&self.path) else { return "_".into() };
        if found.rust_type.is_some()
            && let Some(at) = self.ancestors.iter().position(|ancestor| *ancestor == found)
        {
            let shown = self.ancestors[at..].iter().filter(|above| above.node != Node::Newtype);
            return format!("^{}", shown.count());
        }
        self.ancestors.push(found.clone());
        let text = match found.node {
            Node::Leaf(name) => name.to_owned(),
            Node::Plain(text) => text,
            Node::Newtype => self.part(0),
            Node::Option => format!("{}?", self.part(0)),
            Node::Sequence => format!("[{}]", self.part(0)),
            Node::Map => format!("[{} => {}]", self.part(0), self.part(1)),
            Node::Tuple(len) => self.tuple(len),
            Node::Struct(fields) => format!("{{{}}}", self.named(fields, ", ")),
            Node::Enum(variants) => format!("<{}>", self.named(variants, " | ")),
        };
        self.ancestors.pop();
        text
    }

    fn part(&mut self, position: usize) -> String {
        self.path.push(position);
        let text = self.describe();
        self.path.pop();
        text
    }

    fn tuple(&mut self, len: usize) -> String {
        let parts: Vec<String> = (0..len).map(|position| self.part(position)).collect();
        if len > 2 && parts.iter().all(|part| *part == parts[0]) {
            return format!("({}; {len})", parts[0]);
        }
        format!("({})", parts.join(", "))
    }

    fn named(&mut self, names: &[&str], separator: &str) -> String {
        let parts = names.iter().enumerate().map(|(at, name)| format!("{name}: {}", self.part(at)));
        parts.collect::<Vec<_>>().join(separator)
    }
}

#[cfg(test)]
mod tests;
