//! `save` and `load` of each container.

use std::hash::Hash;
use std::path::Path;

use armi::{Group, Result, Wire};
use serde::Serialize;

use super::{Reader, Writer};
use crate::{Distribution, PBag, PMap, PSet, PUnionFind, PVector};

/// Writes a file of one section.
#[track_caller]
fn save<T: Wire>(
    group: &Group,
    path: &Path,
    (kind, section): (&str, &str),
    items: impl IntoIterator<Item: Serialize>,
) -> Result<()> {
    let mut file = Writer::create(group, path, kind)?;
    file.items::<T>(section, items)?;
    file.commit()
}

/// Calls `f` on this member's share of a file of one section.
#[track_caller]
fn load<T: Wire>(
    group: &Group,
    path: &Path,
    (kind, section): (&str, &str),
    f: impl FnMut(T),
) -> Result<()> {
    Reader::open(group, path, kind)?.for_each(section, f)
}

const MAP: (&str, &str) = ("PMap", "entries");
const SET: (&str, &str) = ("PSet", "keys");
const BAG: (&str, &str) = ("PBag", "items");
const UNION_FIND: (&str, &str) = ("PUnionFind", "parents");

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
        self.fence()?;
        let items = self.local();
        let mut file = Writer::create(self.group(), path, "PVector")?;
        file.value("distribution", self.distribution())?;
        file.items::<T>("elements", items.iter())?;
        file.commit()
    }

    /// Reads a vector that any number of locations saved. It keeps its distribution, except that a
    /// user-given one becomes balanced blocks on another number of locations.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let file = Reader::open(group, path, "PVector")?;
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
                collect(&file, &saved, own)?
            }
        })?;
        vector.redistribute(saved.adapted_to(group.size()))?;
        Ok(vector)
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

/// The methods of a container that places its items by their keys.
macro_rules! keyed {
    ($format:ident: $item:ty, |$container:ident, $parts:pat_param| $insert:expr) => {
        /// Writes it to one file, atomically, as [`PVector::save`] does.
        ///
        /// Collective; fences this container.
        #[track_caller]
        pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
            self.fence()?;
            save::<$item>(self.group(), path.as_ref(), $format, self.local().iter())
        }

        /// Reads what any number of locations saved, and places its keys by their hash.
        ///
        /// Collective; waits.
        #[track_caller]
        pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
            Self::new(group).filled_from(path.as_ref())
        }

        /// Like [`load`](Self::load), and places the keys as
        /// [`with_partitioner`](Self::with_partitioner) does.
        ///
        /// Collective; waits.
        #[track_caller]
        pub fn load_with_partitioner(
            group: &Group,
            path: impl AsRef<Path>,
            partitioner: impl Fn(&K) -> usize + 'static,
        ) -> Result<Self> {
            Self::with_partitioner(group, partitioner)?.filled_from(path.as_ref())
        }

        #[track_caller]
        fn filled_from(self, path: &Path) -> Result<Self> {
            let $container = &self;
            load(self.group(), path, $format, |$parts: $item| $insert)?;
            self.fence().map(|()| self)
        }
    };
}

impl<K: Wire + Hash + Eq, V: Wire> PMap<K, V> {
    keyed!(MAP: (K, V), |map, (key, value)| map.insert(key, value));
}

impl<K: Wire + Hash + Eq> PSet<K> {
    keyed!(SET: K, |set, key| set.insert(key));
}

impl<T: Wire> PBag<T> {
    /// Writes the bag to one file, atomically, as [`PVector::save`] does.
    ///
    /// Collective; fences this bag.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.fence()?;
        save::<T>(self.group(), path.as_ref(), BAG, self.local().iter())
    }

    /// Reads a bag that any number of locations saved. It comes back balanced.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let (kind, section) = BAG;
        Ok(Self::from_local(group, Reader::open(group, path, kind)?.share(section)?))
    }
}

impl<K: Wire + Hash + Ord + Clone> PUnionFind<K> {
    /// Writes the sets to one file, atomically, as [`PVector::save`] does.
    ///
    /// Collective; fences these sets.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.fence()?;
        save::<(K, K)>(self.group(), path.as_ref(), UNION_FIND, self.parents.local().iter())
    }

    /// Reads sets that any number of locations saved.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        // The trees are grown anew: they follow `Hash`, which may differ in the build that saved them.
        let sets = Self::new(group);
        load(group, path.as_ref(), UNION_FIND, |(element, parent)| sets.union(element, parent))?;
        sets.fence().map(|()| sets)
    }
}
