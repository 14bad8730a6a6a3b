//! One description of a container, for both saved files and checkpoints.
//!
//! A container that implements [`Contents`] writes its named sections to a [`SectionSink`], and makes
//! itself again from a [`SectionSource`]. In return it works with [`save`] and [`load`], and is a
//! [`Snapshot`](crate::snapshot::Snapshot).
//!
//! ```
//! use armi::{Group, Object, Result};
//! use pcontainers::contents::{self, Contents, SectionSink, SectionSource};
//! use pcontainers::snapshot::Store;
//!
//! /// Each location has the readings that it took.
//! struct Readings {
//!     unit: String,
//!     values: Object<Vec<f64>>,
//! }
//!
//! impl Contents for Readings {
//!     const KIND: &str = "Readings";
//!
//!     fn group(&self) -> &Group {
//!         self.values.group()
//!     }
//!
//!     fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
//!         self.values.fence()?;
//!         let values = self.values.local();
//!         to.value("unit", &self.unit)?;
//!         to.items::<f64>("values", values.iter())
//!     }
//!
//!     fn read_contents(from: &impl SectionSource) -> Result<Self> {
//!         let (unit, values) = (from.value("unit")?, from.share("values")?);
//!         Ok(Readings { unit, values: from.group().register(values) })
//!     }
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("readings.armi");
//! armi::Runtime::threads(3).run(|world| {
//!     let readings = Readings { unit: "kelvin".into(), values: world.register(vec![1.5, 2.5]) };
//!     Store::new().checkpoint(world, |to| to.save("readings", &readings))?;
//!     contents::save(&readings, &path)
//! })?;
//! armi::Runtime::threads(2).run(|world| {
//!     let readings: Readings = contents::load(world, &path)?;
//!     assert_eq!(readings.values.local().len(), 3);
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```

mod checkpoint;
mod file;
mod traits;
mod unordered;

pub use file::{load, save};
pub(crate) use traits::Positioned;
pub use traits::{Contents, SectionSink, SectionSource};
