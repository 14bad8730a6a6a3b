//! The file format of `save` and `load`, for containers of your own.
//!
//! [`Contents`](crate::contents::Contents) is the shorter way, and serves checkpoints too. Use this
//! module where each member must choose the items that it reads.
//!
//! A file has a kind and named sections. A section is a sequence of items: the members' items joined
//! in rank order. Any number of locations can read it back, each taking the part that it wants.
//! Every location writes and reads its own bytes, so all must see the same file under the same path.
//!
//! A save is atomic, and every byte is under a checksum. A failure is returned on every member.
//!
//! ```
//! use pcontainers::saved::{Reader, Writer};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("particles.armi");
//! armi::Runtime::threads(3).run(|world| {
//!     let mut file = Writer::create(world, &path, "Particles")?;
//!     file.value("step", &40_u32)?;
//!     file.items::<f64>("positions", &[0.5, 1.5])?;
//!     file.commit()
//! })?;
//! armi::Runtime::threads(2).run(|world| {
//!     let file = Reader::open(world, &path, "Particles")?;
//!     assert_eq!(file.value::<u32>("step")?, 40);
//!     assert_eq!(file.share::<f64>("positions")?.len(), 3);
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```

mod file;
mod format;
mod item;
mod reader;
mod shape;
mod writer;

pub(crate) use item::{append_item, take_item};
pub use reader::Reader;
pub(crate) use shape::{ProbeError, UntypedPart, has_shape, shape_of, untyped_part};
pub use writer::Writer;
