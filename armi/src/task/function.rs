//! How a task's function is named across processes.
//!
//! No address is sent. A location that knows a function *introduces* it to another with a method
//! made for that function, which leaves there the means to run it and to introduce it further.

use std::any::{TypeId, type_name};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;

use super::node::Node;
use super::packed::Packed;
use super::{Tasks, mentions};
use crate::{Handle, Result, Wire, codec};

pub(super) type FunctionId = u64;

/// A hash that is the same in all processes of one build.
pub(super) fn fixed_hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

pub(super) trait Function {
    fn name(&self) -> &'static str;
    fn run(&self, tasks: &Tasks<'_>, args: Packed) -> Result<Packed>;
    fn introduce(&self, nodes: Handle<Rc<Node>>, to: usize);
}

struct Typed<F, A, R>(F, std::marker::PhantomData<fn(A) -> R>);

impl<A: Wire, R: Wire, F> Function for Typed<F, A, R>
where
    F: Fn(&Tasks<'_>, A) -> Result<R> + Copy + Send + 'static,
{
    fn name(&self) -> &'static str {
        type_name::<F>()
    }

    fn run(&self, tasks: &Tasks<'_>, packed: Packed) -> Result<Packed> {
        let args = codec::unpack(&packed)?;
        drop(packed);
        mentions::pack_result(&self.0(tasks, args)?, self.name())
    }

    fn introduce(&self, nodes: Handle<Rc<Node>>, to: usize) {
        let f = self.0;
        nodes.async_rmi(to, move |node, ()| _ = node.state().functions.learn(f), ());
    }
}

#[derive(Default)]
pub(super) struct Functions {
    known: BTreeMap<FunctionId, Rc<dyn Function>>,
    introduced: BTreeSet<(FunctionId, usize)>,
}

impl Functions {
    pub fn learn<A: Wire, R: Wire, F>(&mut self, f: F) -> FunctionId
    where
        F: Fn(&Tasks<'_>, A) -> Result<R> + Copy + Send + 'static,
    {
        let id = fixed_hash(TypeId::of::<Typed<F, A, R>>());
        self.known.entry(id).or_insert_with(|| Rc::new(Typed(f, std::marker::PhantomData)));
        id
    }

    pub fn get(&self, id: FunctionId) -> &Rc<dyn Function> {
        &self.known[&id]
    }

    /// The function, if this location has yet to introduce it to `rank`.
    pub fn new_to(&mut self, rank: usize, id: FunctionId) -> Option<Rc<dyn Function>> {
        self.introduced.insert((id, rank)).then(|| self.get(id).clone())
    }
}
