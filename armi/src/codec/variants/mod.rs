//! Finds the variant that a written index stands for. `README.md` says why and how.

mod facts;
mod known;
mod search;

pub(super) use facts::{Discriminant, EnumType};
pub(super) use known::Key;
pub(super) use search::{Search, Verdict};

#[cfg(test)]
mod tests;
