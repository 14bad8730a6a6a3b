//! Tables of numbers as people save them: with or without a title, a header and an index column.
//!
//! [`Top`] finds the header among the first lines, and [`Columns`] what separates the cells. Edge
//! lists and dense matrices share both.

mod assumption;
mod columns;
mod matrix;
mod numbers;
mod parts;
mod top;

pub use assumption::Assumption;
pub use numbers::{NumberTable, TablePart};

pub(super) use columns::{Columns, Settings};
pub(crate) use matrix::{TextMatrix, read_text_matrix};
pub(super) use parts::Tops;
pub(super) use top::Top;
