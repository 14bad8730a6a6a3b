//! Names a method in a way that holds in every process of one build, and runs it by that name.
//!
//! A method is a value of a zero-sized type. Its name is the place in the image of a trampoline
//! made for that type, which makes the value anew and calls it.

#![allow(unsafe_code)]

use std::ops::Range;
use std::rc::Rc;

use super::format::{REPLIES, SOURCE};
use super::{Entry, GroupState, Location, image};
use crate::error::{Error, ErrorKind, Result};

/// Lets code lie on either side of the anchor.
pub(super) const BIAS: usize = 1 << 30;

/// Consecutive calls of one method, from one caller, on one piece.
pub(crate) struct Run<'a> {
    pub entry: &'a Entry,
    pub count: u32,
    pub bytes: &'a [u8],
    /// The caller's rank in the group.
    pub caller: usize,
    pub group: &'a Rc<GroupState>,
    pub location: &'a Location,
    /// Set by the method, for statistics.
    pub name: &'static str,
}

#[derive(PartialEq)]
pub(crate) enum Outcome {
    Ran,
    /// A guard is in the way, and none of the calls has run.
    Blocked,
}

type Trampoline = fn(&mut Run<'_>) -> Result<Outcome>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Method(usize);

impl Method {
    pub const REPLIES: Self = Self(REPLIES as usize);

    #[inline(always)]
    pub fn new<F>(_: F) -> Self
    where
        F: Fn(&mut Run<'_>) -> Result<Outcome> + Copy + Send + 'static,
    {
        fn trampoline<F: Fn(&mut Run<'_>) -> Result<Outcome> + Copy>(
            run: &mut Run<'_>,
        ) -> Result<Outcome> {
            // SAFETY: the trampoline's name exists only if `new` was given an `F`, and found it
            // zero-sized. `F` is `Copy + Send + 'static`, so this is a copy of that value.
            let method = unsafe { std::mem::zeroed::<F>() };
            method(run)
        }
        assert!(size_of::<F>() == 0, "a method captures nothing");
        Self(
            (trampoline::<F> as Trampoline as usize)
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

    /// Runs the method that another location named `code`.
    #[inline(always)]
    pub fn run(self, code: u32, run: &mut Run<'_>) -> Result<Outcome> {
        if !self.has(code as usize) {
            return Err(Error::new(
                ErrorKind::Transport,
                "a message names a method outside this program",
            ));
        }
        let address = (code as usize).wrapping_sub(BIAS).wrapping_add(image::anchor());
        // SAFETY: ranks run one build and trust each other, and a run's header is written only by
        // the lanes, from a `Method`; user data stays inside the run's length. So this is the
        // address of a `trampoline`.
        let trampoline = unsafe {
            std::mem::transmute::<*const (), Trampoline>(std::ptr::with_exposed_provenance(address))
        };
        trampoline(run)
    }
}
