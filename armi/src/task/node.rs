//! Connects a location's [`State`] to the others'.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use super::state::{Message, Outgoing, State};
use crate::Handle;

/// A location's piece of the pool.
pub(super) struct Node {
    nodes: Handle<Rc<Node>>,
    state: RefCell<State>,
}

impl Node {
    pub fn new(nodes: Handle<Rc<Self>>, is_resilient: bool) -> Rc<Self> {
        let pool = super::function::fixed_hash(nodes.id());
        let state = State::new(pool, nodes.rank(), nodes.size(), is_resilient);
        Rc::new(Self { nodes, state: RefCell::new(state) })
    }

    /// Never to be held while sending, polling or running a task.
    pub fn state(&self) -> RefMut<'_, State> {
        self.state.borrow_mut()
    }

    /// Changes the state, and sends what that gave rise to.
    pub fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let result = change(&mut self.state());
        self.send();
        result
    }

    /// One at a time, since a call may run methods that send too, and the order must hold.
    pub fn send(&self) {
        while let Some((to, outgoing)) = { self.state().outbox.pop_front() } {
            match outgoing {
                Outgoing::Introduction(function) => function.introduce(self.nodes, to),
                Outgoing::Message(message) => self.nodes.async_rmi(to, Self::receive, message),
            }
        }
    }

    fn receive(node: &mut Rc<Self>, message: Message) {
        node.update(|state| state.receive(crate::caller(), message));
    }
}
