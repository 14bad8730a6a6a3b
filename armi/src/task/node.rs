//! Connects a location's [`State`] to the others'.

use std::any::Any;
use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;

use super::state::{FunctionId, Message, Outgoing, State};
use crate::{Handle, uninterrupted};

/// A hash that is the same in all processes of one build.
pub(super) fn fixed_hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Makes the call that teaches a function to the node of a rank.
type Introduce = Box<dyn Fn(Handle<Rc<Node>>, usize)>;
/// A function, of whatever type, and the way to pass it on.
type Known = (Rc<dyn Any>, Introduce);

/// A location's piece of the pool.
pub(super) struct Node {
    nodes: Handle<Rc<Node>>,
    state: RefCell<State>,
    /// A node only keeps functions and passes them on, so it need not know their type.
    functions: RefCell<BTreeMap<FunctionId, Known>>,
}

impl Node {
    pub fn new(nodes: Handle<Rc<Self>>, is_resilient: bool) -> Rc<Self> {
        let state = State::new(fixed_hash(nodes.id()), nodes.rank(), nodes.size(), is_resilient);
        Rc::new(Self { nodes, state: RefCell::new(state), functions: RefCell::default() })
    }

    pub fn knows(&self, id: FunctionId) -> bool {
        self.functions.borrow().contains_key(&id)
    }

    pub fn add_function(
        &self,
        id: FunctionId,
        name: &'static str,
        function: Rc<dyn Any>,
        introduce: Introduce,
    ) {
        self.state().function_names.insert(id, name);
        self.functions.borrow_mut().insert(id, (function, introduce));
    }

    pub fn function(&self, id: FunctionId) -> Rc<dyn Any> {
        self.functions.borrow()[&id].0.clone()
    }

    /// Never to be held while methods may run, or a task.
    pub fn state(&self) -> RefMut<'_, State> {
        self.state.borrow_mut()
    }

    /// Changes the state, and sends what that gave rise to.
    pub fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let result = change(&mut self.state());
        self.send();
        result
    }

    /// Sends what the state has put out, in order.
    pub fn send(&self) {
        if self.state().outbox.is_empty() {
            return;
        }
        uninterrupted(|| {
            for (to, outgoing) in self.state().outbox.drain(..) {
                match outgoing {
                    Outgoing::Introduction(id) => (self.functions.borrow()[&id].1)(self.nodes, to),
                    Outgoing::Message(message) => self.nodes.async_rmi(to, Self::receive, message),
                }
            }
        });
    }

    fn receive(node: &mut Rc<Self>, message: Message) {
        node.update(|state| state.receive(crate::caller(), message));
    }
}
