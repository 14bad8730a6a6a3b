//! A type's serde shape, as text: what stays the same when `TypeId` and `type_name` change.
//!
//! The shape is what the type's `Deserialize` asks for, with the names of fields and variants but not
//! of types: `{id: u64, tags: [string], parent: ^1?}`. `docs/saved-format.md` has the notation.
//!
//! `Deserialize` shows one path through a type at a time. So each node of the shape is found by a run
//! of its own, which a [`Probe`] steers to that node and abandons there.

mod aliases;
mod probe;
mod text;

use std::ops::Range;

use serde::de::DeserializeOwned;

use probe::{ANY, Found, Name, Node, Probe, Step, Stop, WARY};
use text::Shape;

pub(crate) use probe::Stop as ProbeError;

/// Types that refer to each other can unfold into very many nodes. The rest is shown as `..`.
const MOST_NODES: usize = 4096;
const MOST_DEPTH: usize = 64;
/// How many kinds of made-up values are tried, to get past the parts that come before a node.
const ATTEMPTS: usize = 64;

pub(crate) fn shape_of<T: DeserializeOwned>() -> String {
    walk::<T>(Aliases::Grouped).to_string()
}

/// Whether data that was saved with the shape `stored` can be read as `T`.
pub(crate) fn has_shape<T: DeserializeOwned>(stored: &str) -> bool {
    walk::<T>(Aliases::Grouped).fits(stored) || walk::<T>(Aliases::AsParts).to_string() == stored
}

/// A part of a type that asks the data what it is, which the codec cannot tell it.
pub(crate) struct UntypedPart {
    /// The fields and variants that lead to it.
    pub fields: Vec<String>,
    /// Whether it is a struct with a flattened field, which asks that about its keys.
    pub is_flattening: bool,
}

/// The first such part of `T`, as far as it can be found without running the program's own parsers.
pub(crate) fn untyped_part<T: DeserializeOwned>() -> Option<UntypedPart> {
    let probe = |path: &[Step]| answer::<T>(path, WARY);
    let mut walk = Walk::new(&probe, Aliases::Grouped);
    walk.describe();
    walk.untyped
}

/// Serde lists the aliases of fields and variants among their names.
#[derive(Clone, Copy, PartialEq)]
enum Aliases {
    Grouped,
    /// Each name counts as a part of its own. The files of the first release have such shapes.
    AsParts,
}

fn walk<T: DeserializeOwned>(aliases: Aliases) -> Shape {
    let probe = |path: &[Step]| (0..ATTEMPTS).find_map(|attempt| answer::<T>(path, attempt));
    Walk::new(&probe, aliases).describe()
}

fn answer<T: DeserializeOwned>(path: &[Step], attempt: usize) -> Option<Stop> {
    T::deserialize(Probe::along(path, attempt)).err().filter(|stop| !matches!(stop, Stop::Refused))
}

struct Walk<'a> {
    probe: &'a dyn Fn(&[Step]) -> Option<Stop>,
    aliases: Aliases,
    path: Vec<Step>,
    ancestors: Vec<Found>,
    nodes: usize,
    untyped: Option<UntypedPart>,
}

impl<'a> Walk<'a> {
    fn new(probe: &'a dyn Fn(&[Step]) -> Option<Stop>, aliases: Aliases) -> Self {
        Walk { probe, aliases, path: Vec::new(), ancestors: Vec::new(), nodes: 0, untyped: None }
    }

    fn describe(&mut self) -> Shape {
        self.nodes += 1;
        if self.nodes > MOST_NODES || self.path.len() > MOST_DEPTH {
            return Shape::text("..");
        }
        let Some(Stop::Found(found)) = (self.probe)(&self.path) else { return Shape::text("_") };
        if found.rust_type.is_some()
            && let Some(at) = self.ancestors.iter().position(|ancestor| *ancestor == found)
        {
            let shown = self.ancestors[at..].iter().filter(|above| above.node != Node::Newtype);
            return Shape::text(format!("^{}", shown.count()));
        }
        if found.node == Node::Leaf(ANY) && self.untyped.is_none() {
            self.untyped = Some(self.as_untyped_part());
        }
        self.ancestors.push(found.clone());
        let shape = match found.node {
            Node::Leaf(name) => Shape::text(name),
            Node::Plain(text) => Shape::text(text),
            Node::Newtype => self.part(0),
            Node::Option => Shape::list("", [self.part(0)], "", "?"),
            Node::Sequence => Shape::list("[", [self.part(0)], "", "]"),
            Node::Map => Shape::list("[", [self.part(0), self.part(1)], " => ", "]"),
            Node::Tuple(len) => self.tuple(len),
            Node::Struct(fields) => Shape::list("{", self.named(fields), ", ", "}"),
            Node::Enum(variants) => Shape::list("<", self.named(variants), " | ", ">"),
        };
        self.ancestors.pop();
        shape
    }

    fn as_untyped_part(&self) -> UntypedPart {
        let name = |(above, step): (&Found, &Step)| match (&above.node, *step) {
            (Node::Struct(names) | Node::Enum(names), Step::Enter { name_at, .. }) => {
                Some(names[name_at].to_owned())
            }
            (Node::Tuple(_), Step::Enter { position, .. }) => Some(position.to_string()),
            _ => None,
        };
        let is_struct = |above: &Found| {
            above.node == Node::Map && above.rust_type.is_some_and(|name| !name.contains("Map<"))
        };
        let is_key = matches!(self.path[..], [.., Step::Enter { position: 0, .. }]);
        UntypedPart {
            fields: self.ancestors.iter().zip(&self.path).filter_map(name).collect(),
            is_flattening: is_key && self.ancestors.last().is_some_and(is_struct),
        }
    }

    fn part(&mut self, position: usize) -> Shape {
        self.after(Step::Enter { position, name_at: position }, Self::describe)
    }

    fn after<R>(&mut self, step: Step, f: impl FnOnce(&mut Self) -> R) -> R {
        self.path.push(step);
        let result = f(self);
        self.path.pop();
        result
    }

    fn tuple(&mut self, len: usize) -> Shape {
        let mut parts: Vec<Shape> = (0..len).map(|position| self.part(position)).collect();
        if len > 2 && parts.iter().all(|part| *part == parts[0]) {
            return Shape::list("(", [parts.swap_remove(0)], "", &format!("; {len})"));
        }
        Shape::list("(", parts, ", ", ")")
    }

    fn named(&mut self, names: &'static [Name]) -> Vec<Shape> {
        let groups = self.groups(names).into_iter().enumerate();
        let part = |(position, group): (usize, Range<usize>)| {
            let step = Step::Enter { position, name_at: group.start };
            self.after(step, Self::describe).named(&names[group])
        };
        groups.map(part).collect()
    }

    /// Where the names of each field or variant lie in `names`.
    fn groups(&mut self, names: &[Name]) -> Vec<Range<usize>> {
        let is_asked = self.aliases == Aliases::Grouped;
        aliases::groups(names, |name| {
            let ask = |walk: &mut Self| is_asked.then(|| (walk.probe)(&walk.path)).flatten();
            match self.after(Step::Identify(name), ask) {
                Some(Stop::Identified(part)) => Some(part),
                _ => None,
            }
        })
    }
}

#[cfg(test)]
mod tests;
