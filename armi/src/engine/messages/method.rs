//! Names a method in a way that holds in every process of one build: by the place of its code in
//! the executable.

use std::ops::Range;

use super::image;
use super::runs::{REPLIES, SOURCE};

/// Lets code lie on either side of the anchor.
const BIAS: usize = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Method(usize);

impl Method {
    pub const REPLIES: Self = Self(REPLIES as usize);

    /// The name of the code at this address. Receivers jump there, so only `dispatch::method_of`
    /// may call this.
    #[inline(always)]
    pub(in crate::engine) fn at(address: usize) -> Self {
        Self(address.wrapping_sub(image::anchor()).wrapping_add(BIAS))
    }

    /// The address, in this process, that a code stands for.
    #[inline(always)]
    pub(in crate::engine) fn address_of(code: u32) -> usize {
        (code as usize).wrapping_sub(BIAS).wrapping_add(image::anchor())
    }

    /// The name, as it stands in messages. It is a valid one only if [`Codes`] has it.
    #[inline(always)]
    pub(in crate::engine) fn code(self) -> usize {
        self.0
    }
}

/// The method codes that lie inside the image.
#[derive(Clone, Copy)]
pub(crate) struct Codes {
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
