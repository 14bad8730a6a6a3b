//! All the `unsafe` code of this crate, behind safe functions. No sorting is done here.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(avx512)]
mod avx512;
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
mod lanes;
mod memory;
mod types;

pub(super) use lanes::{InstructionSet, Job, Lanes, Word};
pub(super) use memory::{populate, prefetch};
pub(super) use types::KeyWriter;
