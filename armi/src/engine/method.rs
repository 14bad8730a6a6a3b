//! Names a method in a way that holds in every process of one build, and runs it by that name.
//!
//! A method is a value of a zero-sized type. Its name is the place in the image of a trampoline
//! made for that type, which makes the value anew and calls it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use super::format::{REPLIES, SOURCE, malformed};
use super::{Entry, GroupState, Location, image};
use crate::error::{Error, Result};

/// Lets code lie on either side of the anchor.
const BIAS: usize = 1 << 30;

/// Consecutive calls of one method, from one caller, on one piece.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub entry: &'a Entry,
    pub count: u32,
    pub bytes: &'a [u8],
    pub scene: &'a Scene<'a>,
}

/// What the runs from one caller have in common.
pub(crate) struct Scene<'a> {
    /// The caller's rank in the group.
    pub caller: usize,
    pub group: &'a Rc<GroupState>,
    pub location: &'a Location,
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
/// `None` says that there is an error: the scene takes both.
type Trampoline = fn(&Entry, u32, &[u8], &Scene<'_>) -> Option<Outcome>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Method(usize);

impl Method {
    pub const REPLIES: Self = Self(REPLIES as usize);

    /// `Name` stands for it in statistics.
    #[inline(always)]
    pub fn new<Name, F>(_: F) -> Self
    where
        F: Fn(Run<'_>) -> Result<Outcome> + Copy + Send + 'static,
    {
        fn trampoline<Name, F: Fn(Run<'_>) -> Result<Outcome> + Copy>(
            entry: &Entry,
            count: u32,
            bytes: &[u8],
            scene: &Scene<'_>,
        ) -> Option<Outcome> {
            if count == 0 {
                return scene.take_name(std::any::type_name::<Name>());
            }
            // SAFETY: the trampoline's name exists only if `new` was given an `F`, and found it
            // zero-sized. `F` is `Copy + Send + 'static`, so this is a copy of that value.
            let method = unsafe { std::mem::zeroed::<F>() };
            method(Run { entry, count, bytes, scene })
                .map_or_else(|error| scene.take_error(error), Some)
        }
        assert!(size_of::<F>() == 0, "a method captures nothing");
        Self(
            (trampoline::<Name, F> as Trampoline as usize)
                .wrapping_sub(image::anchor())
                .wrapping_add(BIAS),
        )
    }

    /// The name, as it stands in messages. It is a valid one only if [`Codes`] has it.
    #[inline(always)]
    pub(super) fn code(self) -> usize {
        self.0
    }
}

/// The method codes that lie inside the image.
#[derive(Clone, Copy)]
pub(super) struct Codes {
    first: usize,
    count: usize,
}

impl Codes {
    pub const NONE: Self = Self { first: 0, count: 0 };

    pub fn of_image() -> Self {
        let Range { start, end } = image::code();
        let code = |address: usize| {
            (address as i128 - image::anchor() as i128 + BIAS as i128).clamp(0, SOURCE.into())
                as usize
        };
        Self { first: code(start), count: code(end) - code(start) }
    }

    #[inline(always)]
    pub fn has(self, code: usize) -> bool {
        code.wrapping_sub(self.first) < self.count
    }
}

impl<'a> Scene<'a> {
    #[inline]
    pub(super) fn new(location: &'a Location, group: &'a Rc<GroupState>, caller: u32) -> Self {
        let (codes, name, error) = (super::lanes::codes(), Cell::new(""), Cell::new(None));
        Self { caller: caller as usize, group, location, codes, name, error }
    }

    #[inline(always)]
    pub(super) fn has_method(&self, code: u32) -> bool {
        self.codes.has(code as usize)
    }

    /// Runs the method that another location named `code`.
    #[inline(always)]
    pub(super) fn run(
        &self,
        code: u32,
        entry: &Entry,
        count: u32,
        bytes: &[u8],
    ) -> Result<Outcome> {
        if !self.has_method(code) {
            return Err(malformed("it names a method outside this program"));
        }
        let address = (code as usize).wrapping_sub(BIAS).wrapping_add(image::anchor());
        // SAFETY: ranks run one build and trust each other, and a run's header is written only by
        // the engine, from a `Method`; user data stays inside the run's length. So this is the
        // address of a `trampoline`.
        let trampoline = unsafe {
            std::mem::transmute::<*const (), Trampoline>(std::ptr::with_exposed_provenance(address))
        };
        trampoline(entry, count, bytes, self)
            .ok_or_else(|| self.error.take().expect("it was left here"))
    }

    pub(super) fn name_of(&self, code: u32) -> Result<&'static str> {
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
