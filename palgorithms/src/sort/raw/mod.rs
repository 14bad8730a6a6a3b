//! The `unsafe` code of the sorts, behind safe functions.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(avx512)]
mod avx512;
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
mod lanes;
mod merging;
mod types;

pub(super) use lanes::{InstructionSet, Job, Lanes, Word};
pub(super) use merging::{Merge, merge_ends};
pub(super) use types::KeyWriter;
