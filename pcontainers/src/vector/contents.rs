//! A vector in a saved file or a checkpoint.

use std::path::Path;

use armi::{Group, Result, Wire};

use super::{PVector, snapshot};
use crate::Distribution;
use crate::contents::{self, Contents, Positioned, SectionSink, SectionSource};
use crate::saved::Reader;
use crate::snapshot::Restore;

impl<T: Wire> PVector<T> {
    /// Writes the vector to one file, atomically: after a failure or a kill, an earlier file at
    /// `path` is whole.
    ///
    /// Collective; fences this vector.
    ///
    /// ```
    /// use pcontainers::PVector;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("squares.armi");
    /// armi::Runtime::threads(3).run(|world| PVector::from_fn(world, 100, |i| i * i)?.save(&path))?;
    /// armi::Runtime::threads(2).run(|world| {
    ///     assert_eq!(PVector::<usize>::load(world, &path)?.get(9)?, 81);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("PVector::save");
        contents::save(self, path)
    }

    /// Reads a vector that any number of locations saved. It keeps its distribution, except that a
    /// user-given one becomes balanced blocks on another number of locations.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("PVector::load");
        contents::load(group, path)
    }
}

/// A checkpoint copies numbers at the speed of `memcpy`, and packs other elements one by one.
impl<T: Wire> Contents for PVector<T> {
    const KIND: &'static str = "PVector";

    fn group(&self) -> &Group {
        self.object.group()
    }

    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
        let _operation = armi::operation("PVector::write_contents");
        self.fence()?;
        let piece = self.object.local();
        to.value("distribution", self.distribution())?;
        to.elements("elements", &piece.items)
    }

    fn read_contents(from: &impl SectionSource) -> Result<Self> {
        let _operation = armi::operation("PVector::read_contents");
        from.positioned()
    }
}

impl<T: Wire> Positioned for PVector<T> {
    fn from_file(group: &Group, file: &Reader) -> Result<Self> {
        let saved: Distribution = file.value("distribution")?;
        if saved.len() != file.count("elements")? {
            return Err(file.error("its distribution does not fit its elements"));
        }
        let blocks = Distribution::block(saved.len(), group.size());
        let mut vector = Self::from_parts(group, blocks.clone(), {
            let own = blocks.ranges(group.rank()).next().unwrap_or(0..0);
            if saved.is_contiguous() {
                file.share("elements")?
            } else {
                collect(file, &saved, own)?
            }
        })?;
        vector.redistribute(saved.adapted_to(group.size()))?;
        Ok(vector)
    }

    fn from_checkpoint(from: &Restore<'_>) -> Result<Self> {
        snapshot::restore(from)
    }
}

/// The elements at `indices`. The file has them by the rank that saved them, and those of one rank
/// lie together.
#[track_caller]
fn collect<T: Wire>(
    file: &Reader,
    saved: &Distribution,
    indices: std::ops::Range<usize>,
) -> Result<Vec<T>> {
    let holders = saved.holders(&indices);
    let (mut earlier, mut start) = (saved.holders(&(0..saved.len())).into_iter().peekable(), 0);
    let in_file = holders.iter().map(|(rank, offsets)| {
        while let Some((_, all)) = earlier.next_if(|(earlier, _)| earlier < rank) {
            start += all.len();
        }
        start + offsets.start..start + offsets.end
    });
    let mut items = Vec::new();
    file.for_each_in("elements", in_file, |item| items.push(item))?;
    let mut items = items.into_iter();
    let parts = (holders.into_iter())
        .map(|(rank, offsets)| (rank, items.by_ref().take(offsets.len()).collect()))
        .collect();
    drop(items);
    Ok(saved.interleave(std::iter::once(indices), parts))
}
