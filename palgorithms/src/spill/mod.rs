//! Sorting data that is larger than memory.
//!
//! A sorter takes lines or rows one after another. Whenever its memory is full, it sorts what it holds
//! and writes that to a temporary file as a *run*. At the end, the runs of all locations are merged,
//! and the result comes in [`Batches`]. Data that fits is sorted in memory, and no file is written.
//!
//! [`Spill`] has the settings. It sorts a file of lines in one call, and makes the sorters:
//!
//! ```
//! use palgorithms::spill::Spill;
//!
//! armi::Runtime::threads(3).run(|world| {
//!     let mut sorter = Spill::new().memory(64 << 10).rows_by_key(world, |row: &(u64, u64)| row.1)?;
//!     for id in (world.rank() as u64..30_000).step_by(world.size()) {
//!         sorter.push((id, id * id % 1009))?;
//!     }
//!     let mut count = 0;
//!     for batch in sorter.finish()? {
//!         let rows = batch?;
//!         assert!(rows.is_sorted_by_key(|row| row.1));
//!         count += rows.len();
//!     }
//!     assert_eq!(world.all_reduce(count, |a, b| a + b)?, 30_000);
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```

mod batches;
mod budget;
mod items;
mod lines;
mod merge;
mod rows;
mod run_file;
mod settings;
mod sorter;

pub use batches::Batches;
pub use lines::LineSorter;
pub use rows::RowSorter;
pub use settings::Spill;
