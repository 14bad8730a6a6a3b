//! Turns a function into a [`Method`], and runs a method by that name.
//!
//! A method is a value of a zero-sized type. Its name is the place in the image of a trampoline
//! made for that type, which makes the value anew and calls it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::rc::Rc;

use super::piece::Entry;
use crate::engine::membership::GroupInfo;
use crate::engine::messages::{Codes, Method, malformed};
use crate::error::{Error, Result};

/// Consecutive calls of one method, from one caller, on one piece.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub entry: &'a Entry,
    pub count: u32,
    pub bytes: &'a [u8],
    pub context: &'a DispatchContext<'a>,
}

/// What the runs from one caller have in common.
pub(crate) struct DispatchContext<'a> {
    /// The caller's rank in the group.
    pub caller: usize,
    pub group: &'a Rc<GroupInfo>,
    codes: Codes,
    name: Cell<&'static str>,
    error: Cell<Option<Error>>,
}

#[derive(PartialEq)]
pub(crate) enum Outcome {
    Ran,
    /// A guard is in the way, and none of the calls has run.
    Blocked,
}

/// All that goes in and out is in registers. A count of zero asks for the method's name, and
/// `None` says that there is an error: the context takes both.
type Trampoline = fn(&Entry, u32, &[u8], &DispatchContext<'_>) -> Option<Outcome>;

/// The compiler puts a type's functions into one unit of code. So a trampoline that is a function of its
/// argument's type lies beside that type's `Deserialize`, which can then be inlined.
trait Argument {
    fn trampoline<Name, F: Fn(Run<'_>) -> Result<Outcome> + Copy>(
        entry: &Entry,
        count: u32,
        bytes: &[u8],
        context: &DispatchContext<'_>,
    ) -> Option<Outcome>;
}

impl<A> Argument for A {
    fn trampoline<Name, F: Fn(Run<'_>) -> Result<Outcome> + Copy>(
        entry: &Entry,
        count: u32,
        bytes: &[u8],
        context: &DispatchContext<'_>,
    ) -> Option<Outcome> {
        if count == 0 {
            return context.take_name(std::any::type_name::<Name>());
        }
        // SAFETY: the trampoline's name exists only if `method_of` was given an `F`, and found it
        // zero-sized. `F` is `Copy + Send + 'static`, so this is a copy of that value.
        let method = unsafe { std::mem::zeroed::<F>() };
        method(Run { entry, count, bytes, context })
            .map_or_else(|error| context.take_error(error), Some)
    }
}

/// The method that calls `f`, with arguments of type `A`. `Name` stands for it in statistics.
#[inline(always)]
pub(crate) fn method_of<Name, A, F>(_: F) -> Method
where
    F: Fn(Run<'_>) -> Result<Outcome> + Copy + Send + 'static,
{
    assert!(size_of::<F>() == 0, "a method captures nothing");
    Method::at(A::trampoline::<Name, F> as Trampoline as usize)
}

impl<'a> DispatchContext<'a> {
    #[inline]
    pub(in crate::engine) fn new(group: &'a Rc<GroupInfo>, caller: u32, codes: Codes) -> Self {
        let (name, error) = (Cell::new(""), Cell::new(None));
        Self { caller: caller as usize, group, codes, name, error }
    }

    #[inline(always)]
    pub(in crate::engine) fn has_method(&self, code: u32) -> bool {
        self.codes.has(code as usize)
    }

    /// Runs the method that another location named `code`.
    #[inline(always)]
    pub(in crate::engine) fn run(
        &self,
        code: u32,
        entry: &Entry,
        count: u32,
        bytes: &[u8],
    ) -> Result<Outcome> {
        if !self.has_method(code) {
            return Err(malformed("it names a method outside this program"));
        }
        let address = Method::address_of(code);
        // SAFETY: ranks run one build and trust each other, and a run's header is written only by
        // the engine, from a `Method`; user data stays inside the run's length. So this is the
        // address of a `trampoline`.
        let trampoline = unsafe {
            std::mem::transmute::<*const (), Trampoline>(std::ptr::with_exposed_provenance(address))
        };
        trampoline(entry, count, bytes, self)
            .ok_or_else(|| self.error.take().expect("it was left here"))
    }

    pub(in crate::engine) fn name_of(&self, code: u32) -> Result<&'static str> {
        self.run(code, &*Entry::of_runtime(), 0, &[]).map(|_| self.name.get())
    }

    #[cold]
    fn take_name(&self, name: &'static str) -> Option<Outcome> {
        self.name.set(name);
        Some(Outcome::Ran)
    }

    #[cold]
    fn take_error(&self, error: Error) -> Option<Outcome> {
        self.error.set(Some(error));
        None
    }
}
