//! The contents of maps, sets, bags and disjoint sets, whose items can be read in any order.

use std::hash::Hash;
use std::path::Path;

use armi::{Group, Result, Wire};

use super::file::{load, save};
use super::traits::{Contents, SectionSink, SectionSource};
use crate::saved::Reader;
use crate::snapshot::Restore;
use crate::{PBag, PMap, PSet, PUnionFind};

/// Its keys are placed by their hash, whatever the [`Placement`](crate::snapshot::Placement).
impl<K: Wire + Hash + Eq, V: Wire> Contents for PMap<K, V> {
    const KIND: &'static str = "PMap";

    fn group(&self) -> &Group {
        PMap::group(self)
    }

    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
        let _operation = armi::operation("PMap::write_contents");
        self.fence()?;
        to.items::<(K, V)>("entries", self.local().iter())
    }

    fn read_contents(from: &impl SectionSource) -> Result<Self> {
        let _operation = armi::operation("PMap::read_contents");
        Self::new(from.group()).filled_from(from)
    }
}

impl<K: Wire + Hash + Eq, V: Wire> PMap<K, V> {
    #[track_caller]
    fn filled_from(self, from: &impl SectionSource) -> Result<Self> {
        self.reserve(from.count("entries")?);
        from.for_each("entries", |(key, value)| self.insert(key, value))?;
        self.fence().map(|()| self)
    }
}

// A file has a set's keys in a section of their own. A checkpoint has it as a map without values.
impl<K: Wire + Hash + Eq> Contents for PSet<K> {
    const KIND: &'static str = "PSet";

    fn group(&self) -> &Group {
        self.map.group()
    }

    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
        let _operation = armi::operation("PSet::write_contents");
        if !to.is_file() {
            return self.map.write_contents(to);
        }
        self.fence()?;
        to.items::<K>("keys", self.local().iter())
    }

    fn read_contents(from: &impl SectionSource) -> Result<Self> {
        let _operation = armi::operation("PSet::read_contents");
        Self::new(from.group()).filled_from(from)
    }
}

impl<K: Wire + Hash + Eq> PSet<K> {
    #[track_caller]
    fn filled_from(self, from: &impl SectionSource) -> Result<Self> {
        if !from.is_file() {
            return Ok(PSet { map: self.map.filled_from(from)? });
        }
        from.for_each("keys", |key| self.insert(key))?;
        self.fence().map(|()| self)
    }
}

/// It comes back balanced from a file, and from a checkpoint if blocks are cut anew.
impl<T: Wire> Contents for PBag<T> {
    const KIND: &'static str = "PBag";

    fn group(&self) -> &Group {
        PBag::group(self)
    }

    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
        let _operation = armi::operation("PBag::write_contents");
        self.fence()?;
        to.items::<T>("items", self.local().iter())
    }

    fn read_contents(from: &impl SectionSource) -> Result<Self> {
        let _operation = armi::operation("PBag::read_contents");
        let bag = Self::from_local(from.group(), from.share("items")?);
        if from.needs_rebalance("items")? {
            bag.rebalance()?;
        }
        Ok(bag)
    }
}

impl<K: Wire + Hash + Ord + Clone> Contents for PUnionFind<K> {
    const KIND: &'static str = "PUnionFind";

    fn group(&self) -> &Group {
        self.parents.group()
    }

    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
        let _operation = armi::operation("PUnionFind::write_contents");
        self.fence()?;
        to.items::<(K, K)>("parents", self.parents.local().iter())
    }

    fn read_contents(from: &impl SectionSource) -> Result<Self> {
        let _operation = armi::operation("PUnionFind::read_contents");
        // The trees are grown anew: they follow `Hash`, which may differ in the build that saved them.
        let sets = Self::new(from.group());
        from.for_each("parents", |(element, parent)| sets.union(element, parent))?;
        sets.fence().map(|()| sets)
    }
}

/// `save`, and a `load` with the given description.
macro_rules! save_and_load {
    ($name:literal, $(#[$load_doc:meta])+) => {
        /// Writes the container to one file, atomically, as [`PVector::save`](crate::PVector::save) does.
        ///
        /// Collective; fences this container.
        #[track_caller]
        pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
            let _operation = armi::operation(concat!($name, "::save"));
            save(self, path)
        }

        $(#[$load_doc])+
        ///
        /// Collective; waits.
        #[track_caller]
        pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
            let _operation = armi::operation(concat!($name, "::load"));
            load(group, path)
        }
    };
}

/// The methods of a container that places its items by their keys.
macro_rules! keyed {
    ($name:literal) => {
        save_and_load! {
            $name,
            /// Reads what any number of locations saved, and places its keys by their hash.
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
            let _operation = armi::operation(concat!($name, "::load_with_partitioner"));
            let empty = Self::with_partitioner(group, partitioner)?;
            empty.filled_from(&Reader::open(group, path, Self::KIND)?)
        }

        /// Like [`Snapshot::restore`](crate::snapshot::Snapshot::restore), but places the keys as
        /// [`with_partitioner`](Self::with_partitioner) does. To get `from`, call [`Restore::within`] with the name
        /// under which the container was saved.
        ///
        /// Collective; waits.
        #[track_caller]
        pub fn restore_with_partitioner(
            from: &Restore<'_>,
            partitioner: impl Fn(&K) -> usize + 'static,
        ) -> Result<Self> {
            let _operation = armi::operation(concat!($name, "::restore_with_partitioner"));
            Self::with_partitioner(from.group(), partitioner)?.filled_from(from)
        }
    };
}

impl<K: Wire + Hash + Eq, V: Wire> PMap<K, V> {
    keyed!("PMap");
}

impl<K: Wire + Hash + Eq> PSet<K> {
    keyed!("PSet");
}

impl<T: Wire> PBag<T> {
    save_and_load! {
        "PBag",
        /// Reads a bag that any number of locations saved. It comes back balanced.
    }
}

impl<K: Wire + Hash + Ord + Clone> PUnionFind<K> {
    save_and_load! {
        "PUnionFind",
        /// Reads sets that any number of locations saved.
    }
}
