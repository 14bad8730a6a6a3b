//! One container of every kind, with known contents.

use std::collections::BTreeMap;
use std::path::Path;

use armi::{Group, Result, Wire};
use pcontainers::graph::Direction;
use pcontainers::matrix::{Dense, Layout, Shape, Sparse, Storage};
use pcontainers::snapshot::{Checkpoint, Restore, Snapshot};
use pcontainers::{
    Distribution, DupMatrix, DupVector, PBag, PGraph, PMap, PMatrix, PSet, PUnionFind, PVector,
};
use serde::{Deserialize, Serialize};

const LEN: u64 = 500;
/// Enough for a section of several blocks.
const NUMBERS: usize = 400_000;
const SHAPE: Shape = (37, 23);

/// Has every form that serde gives a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    #[serde(alias = "number")]
    id: u64,
    name: Option<String>,
    state: State,
    bytes: Vec<u8>,
    counts: BTreeMap<char, (i16, bool)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum State {
    Resting,
    Moving([f32; 3]),
    Split(u8, i128),
    Merged { into: Box<State> },
}

fn record(index: usize) -> Record {
    let states = [
        State::Resting,
        State::Moving([index as f32, 0.5, -1.0]),
        State::Split(index as u8, -(index as i128)),
        State::Merged { into: Box::new(State::Resting) },
    ];
    Record {
        id: index as u64,
        name: (index % 3 == 1).then(|| format!("n°{index}")),
        state: states[index % 4].clone(),
        bytes: vec![index as u8; index % 7],
        counts: "añ".chars().take(index % 3).map(|c| (c, (-(index as i16), true))).collect(),
    }
}

fn cell(row: usize, column: usize) -> f64 {
    if (row + column).is_multiple_of(3) { (100 * row + column) as f64 + 0.25 } else { 0.0 }
}

fn cells<S: Storage>() -> S {
    Dense::from_fn(SHAPE, cell).convert()
}

/// All members' items, sorted.
fn everyones<T: Wire + Ord>(group: &Group, own: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = Vec::from_iter(group.all_gather(Vec::from_iter(own))?.into_iter().flatten());
    all.sort();
    Ok(all)
}

macro_rules! containers {
    ($($name:ident: $kind:ty),+ $(,)?) => {
        pub struct Containers {
            $($name: $kind),+
        }

        impl Containers {
            pub fn save(&self, folder: &Path) -> Result<()> {
                $(self.$name.save(folder.join(stringify!($name)))?;)+
                Ok(())
            }

            pub fn load(group: &Group, folder: &Path) -> Result<Self> {
                Ok(Self { $($name: <$kind>::load(group, folder.join(stringify!($name)))?),+ })
            }
        }

        impl Snapshot for Containers {
            fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
                $(to.save(stringify!($name), &self.$name)?;)+
                Ok(())
            }

            fn restore(from: &Restore<'_>) -> Result<Self> {
                Ok(Self { $($name: from.load(stringify!($name))?),+ })
            }
        }
    };
}

containers! {
    numbers: PVector<u64>,
    records: PVector<Record>,
    map: PMap<String, Record>,
    set: PSet<u64>,
    bag: PBag<(u64, String)>,
    sets: PUnionFind<u64>,
    graph: PGraph<String, u64>,
    dense: PMatrix<Dense>,
    sparse: PMatrix<Sparse>,
    copied_vector: DupVector,
    copied_dense: DupMatrix<Dense>,
    copied_sparse: DupMatrix<Sparse>,
}

impl Containers {
    pub fn new(group: &Group) -> Result<Self> {
        let (size, own) = (group.size(), (0..LEN).skip(group.rank()).step_by(group.size()));
        let dealt = Distribution::block_cyclic(LEN as usize, size, 7)?;
        let all = Self {
            numbers: PVector::from_fn(group, NUMBERS, |index| 3 * index as u64)?,
            records: PVector::from_distribution(group, dealt, record)?,
            map: PMap::new(group),
            set: PSet::new(group),
            bag: PBag::from_local(group, own.clone().map(|n| (n, n.to_string())).collect()),
            sets: PUnionFind::new(group),
            graph: PGraph::new(group, Direction::Directed),
            dense: PMatrix::from_fn(group, SHAPE, cell)?,
            sparse: PMatrix::from_layout(group, Layout::by_rows(SHAPE, size)?, cell)?.convert()?,
            copied_vector: DupVector::new(group, vec![1.5, -2.5])?,
            copied_dense: DupMatrix::new(group, cells())?,
            copied_sparse: DupMatrix::new(group, cells())?,
        };
        for n in own {
            all.map.insert(n.to_string(), record(n as usize));
            all.set.insert(n * n);
            all.sets.union(n, n % 4);
            all.graph.insert_vertex(n, format!("v{n}"));
            all.graph.insert_edge(n, n / 2, n + 1);
        }
        Ok(all)
    }

    pub fn check(&self) -> Result<()> {
        let (group, all) = (self.bag.group(), 0..LEN);
        let records = Vec::from_iter((0..LEN as usize).map(record));
        assert!(self.numbers.get_range(..)?.into_iter().eq((0..NUMBERS as u64).map(|n| 3 * n)));
        assert_eq!(self.records.get_range(..)?, records);

        let keys = Vec::from_iter(all.clone().map(|n| n.to_string()));
        assert!(self.map.gather(&keys)?.into_iter().eq(records.into_iter().map(Some)));
        assert_eq!(self.map.global_len()?, LEN as usize);
        let set = Vec::from_iter(self.set.local().iter().copied());
        assert!(everyones(group, set)?.into_iter().eq(all.clone().map(|n| n * n)));
        let bag = self.bag.local().to_vec();
        assert!(everyones(group, bag)?.into_iter().eq(all.clone().zip(keys)));
        let sets = everyones(group, self.sets.representatives()?)?;
        assert!(sets.iter().copied().eq(all.clone().map(|n| (n, sets[n as usize % 4].1))));
        assert_eq!(self.sets.set_count()?, 4);

        let local = self.graph.local();
        let vertices = Vec::from_iter(local.vertices().map(|(id, name)| (id, name.clone())));
        let edges =
            Vec::from_iter(local.edges().map(|edge| (edge.source, edge.target, *edge.data)));
        drop(local);
        assert!(
            everyones(group, vertices)?.into_iter().eq(all.clone().map(|n| (n, format!("v{n}"))))
        );
        assert!(everyones(group, edges)?.into_iter().eq(all.map(|n| (n, n / 2, n + 1))));

        assert_eq!((self.dense.to_whole()?, self.sparse.to_whole()?), (cells(), cells()));
        assert_eq!(*self.copied_vector, [1.5, -2.5]);
        assert_eq!((&*self.copied_dense, &*self.copied_sparse), (&cells(), &cells()));
        Ok(())
    }
}
