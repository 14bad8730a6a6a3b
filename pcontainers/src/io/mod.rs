//! Parallel input and output: every location reads and writes its own part of a file.
//!
//! | Data | Read | Write |
//! |---|---|---|
//! | raw lines | [`read_lines`], [`for_each_line`], [`try_for_each_line`] | [`Lines::write_file`], [`write_lines`], [`write_bytes`] |
//! | whole files, for a parser of your own | [`for_each_file`] | |
//! | one number a line | [`read_numbers`] | [`write_numbers`] |
//! | rows, in the format that the extension names | [`read_rows`] | [`write_rows`] |
//! | CSV, as serde types | [`read_csv`], [`Csv`] | [`write_csv`] |
//! | JSON lines, as serde types | [`read_jsonl`] | [`write_jsonl`] |
//! | a dense table of numbers | [`NumberTable`] | |
//! | NumPy arrays | [`read_npy`], [`read_npy_header`] | [`write_npy`], [`write_npy_shaped`] |
//! | Matrix Market | [`read_matrix_market`], [`read_matrix_market_stored`] | [`write_matrix_market`] |
//! | graphs | [`read_edge_list`], [`EdgeList`], [`read_adjacency_list`], [`read_graphalytics`], [`for_each_dimacs_edge`], [`for_each_metis`], [`for_each_matrix_edge`] | |
//!
//! All of these are collective and wait, and every member must see the same file under the same
//! path. The parts that a reader returns, joined in rank order, are in the order of the file. Each
//! function takes a group, or a container that brings its own, and then the path. A reader also takes
//! a folder, a pattern, an archive or a pipe: see [`Source`].
//!
//! A failure is returned on every member. A bad record reads `path:line: cause`, and is the first
//! bad one of the file on any number of locations. A file that is written appears whole or not at
//! all.
//!
//! ```
//! use pcontainers::io;
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("squares.txt");
//! armi::Runtime::threads(3).run(|world| {
//!     io::write_lines(world, &path, [world.rank() * world.rank()])?;
//!     let squares = io::read_numbers::<u64>(world, &path)?;
//!     assert_eq!(squares.get(2)?, 4);
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```

mod by_extension;
mod compression;
mod csv;
mod cursor;
mod described;
mod disk;
mod draft;
mod fields;
mod graph;
mod in_order;
mod input;
mod jsonl;
mod leftovers;
mod line_buffer;
mod lines;
mod matrix_market;
mod npy;
mod number;
mod outcome;
mod output;
mod owner;
mod pages;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;
mod records;
mod rows;
mod sink;
mod source;
mod spans;
mod table;
mod warning;

pub use self::csv::{Csv, for_each_csv_row, read_csv, try_for_each_csv_row, write_csv};
#[cfg(feature = "parquet")]
pub use self::parquet::*;
pub use by_extension::{
    check_rows_writable, for_each_row, read_rows, try_for_each_row, write_rows,
};
pub use described::SelfDescribing;
pub use graph::*;
pub use jsonl::{for_each_jsonl_row, read_jsonl, try_for_each_jsonl_row, write_jsonl};
pub use line_buffer::LineBuffer;
pub use lines::{Lines, for_each_line, read_lines, try_for_each_block, try_for_each_line};
pub use matrix_market::{
    MatrixEntry, MatrixField, MatrixFormat, MatrixHeader, MatrixPart, MatrixSymmetry,
    for_each_matrix_entry, read_matrix_market, read_matrix_market_stored, write_matrix_market,
};
pub use npy::{
    NpyArray, NpyElement, NpyHeader, NpyOutput, NpyStart, NpyType, read_npy, read_npy_header,
    try_for_each_npy_element, write_npy, write_npy_shaped,
};
pub use number::{
    Decimal, Number, for_each_number, read_numbers, try_for_each_number, write_numbers,
};
pub use output::{Output, check_writable, write_bytes, write_lines};
pub use rows::{ElementRows, RowVisitor, Rows};
pub use source::{BadRecord, Skipped, Source, for_each_file};
pub use table::{Assumption, NumberTable, TablePart};

pub(crate) use compression::format_extension;
pub(crate) use disk::{drop_cached_pages, is_local, revalidate, sync_folder};
pub(crate) use draft::SharedDraft;
pub(crate) use input::length;
pub(crate) use npy::read_npy_if;
pub(crate) use outcome::{about, everywhere, on_every_member, unfit};
pub(crate) use owner::{Liveness, Owner, unique_number};
pub(crate) use table::{TextMatrix, read_text_matrix};
pub(crate) use warning::warn;
