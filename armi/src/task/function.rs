//! How a task's function is named across processes.
//!
//! No address is sent. A location that knows a function *introduces* it to another with a method
//! made for that function, which leaves there the means to run it and to introduce it further.

use std::any::{TypeId, type_name};
use std::rc::Rc;

use super::node::{Node, fixed_hash};
use super::packed::Packed;
use super::state::FunctionId;
use super::{Tasks, shared_refs};
use crate::{Handle, Result, Wire, codec};

type Body = dyn Fn(&Tasks<'_>, Packed) -> Result<Packed>;

/// A task's function, from packed arguments to a packed result.
pub(super) struct Function {
    name: &'static str,
    body: Box<Body>,
}

impl Function {
    /// Makes `f` known on this location, unless it is already.
    pub fn learn<A: Wire, R: Wire, F>(node: &Node, f: F) -> FunctionId
    where
        F: Fn(&Tasks<'_>, A) -> Result<R> + Copy + Send + 'static,
    {
        let id = fixed_hash(TypeId::of::<(F, A, R)>());
        if !node.knows(id) {
            let name = type_name::<F>();
            let body = Box::new(move |tasks: &Tasks<'_>, packed: Packed| {
                let args = codec::unpack(&packed)?;
                drop(packed);
                shared_refs::pack_result(&f(tasks, args)?, name)
            });
            let introduce = Box::new(move |nodes: Handle<Rc<Node>>, to: usize| {
                nodes.async_rmi(to, move |node, ()| _ = Self::learn::<A, R, F>(node, f), ());
            });
            node.add_function(id, name, Rc::new(Self { name, body }), introduce);
        }
        id
    }

    /// One that this location has learnt.
    pub fn find(node: &Node, id: FunctionId) -> Rc<Self> {
        node.function(id).downcast().expect("only `learn` adds functions")
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn run(&self, tasks: &Tasks<'_>, args: Packed) -> Result<Packed> {
        (self.body)(tasks, args)
    }
}
