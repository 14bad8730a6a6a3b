//! The values of the program's `Local`s on this thread's location.
//!
//! They lie beside the location and not in it, so that a look-up need not find the location first.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

type Value = Option<Rc<dyn Any>>;

thread_local! {
    static VALUES: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
}

#[inline]
pub(crate) fn get(index: usize) -> Value {
    VALUES.try_with(|values| values.borrow().get(index)?.clone()).ok()?
}

/// Returns the earlier value, whose `drop` may use this table.
pub(crate) fn replace(index: usize, value: Rc<dyn Any>) -> Value {
    VALUES.with_borrow_mut(|values| {
        if values.len() <= index {
            values.resize(index + 1, None);
        }
        values[index].replace(value)
    })
}

pub(super) fn take_all() -> Vec<Value> {
    VALUES.take()
}
