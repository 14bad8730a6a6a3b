//! Programs whose types change on a trip, and programs whose types only seem to.

use std::cell::Cell;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::marker::PhantomData;
use std::sync::Mutex;
use std::time::Duration;

use armi::{Group, Plain, Result, Wire, task};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

fn there_and_back<V: Wire>(world: &Group, value: V) -> Result<V> {
    world.register(()).sync_rmi((world.rank() + 1) % world.size(), |(), value: V| value, value)
}

fn to_millis<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    Ok(u64::deserialize(deserializer)? * 1000)
}

macro_rules! read_as_millis {
    ($($name:ident),*) => {$(
        #[derive(Serialize, Deserialize)]
        struct $name {
            #[serde(deserialize_with = "to_millis")]
            time: u64,
        }
    )*};
}

read_as_millis!(Millis, InList, InReply, InTask, Late);

#[derive(Serialize)]
struct Rounded(f64);

impl<'de> Deserialize<'de> for Rounded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(f64::deserialize(deserializer)?.round()))
    }
}

#[derive(Serialize, Deserialize)]
struct Cached {
    id: u32,
    name: String,
    #[serde(skip)]
    length: usize,
}

#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Key(u32);

#[derive(Serialize, Deserialize)]
struct Tags(HashSet<Key>);

fn tags() -> Tags {
    Tags((0..50).map(Key).collect())
}

pub fn lossy_types(world: &Group) -> Result<()> {
    assert_eq!(there_and_back(world, Millis { time: 2 })?.time, 2_000_000);
    there_and_back(world, vec![(tags(), Some(Millis { time: 1 }))])?;
    there_and_back(world, Vec::from_iter((0..9).map(|time| (tags(), InList { time }))))?;
    let cached = Cached { id: 1, name: "one".into(), length: 3 };
    assert_eq!(there_and_back(world, cached)?.length, 0);
    world.all_gather(Rounded(0.5))?;
    let object = world.register(());
    object.sync_rmi(0, |(), ()| InReply { time: 1 }, ())?;
    // Zero does not change, and comes until the first checks are used up.
    for call in 0..2000 {
        object.async_rmi(0, |(), _: Late| (), Late { time: call / 1800 });
    }
    task::run(world, |tasks| tasks.start(|_, _: InTask| Ok(()), InTask { time: 1 }).wait())
}

#[derive(Serialize, Deserialize)]
struct Ordinary<T> {
    small: u8,
    #[serde(alias = "label")]
    name: String,
    flag: bool,
    #[serde(deserialize_with = "to_millis", serialize_with = "to_seconds")]
    time: u64,
    #[serde(skip)]
    marker: PhantomData<T>,
}

fn to_seconds<S: Serializer>(millis: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    (millis / 1000).serialize(serializer)
}

#[derive(Serialize, Deserialize)]
#[repr(C, align(16))]
struct Padded(u8, u64, u8, u64, u8);

/// Packs as a `Vec`, in the order of its table.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Listed", into = "Listed")]
struct Table(HashSet<u32>);

#[derive(Serialize, Deserialize)]
struct Listed {
    keys: Vec<u32>,
}

impl From<Table> for Listed {
    fn from(table: Table) -> Self {
        Self { keys: table.0.into_iter().collect() }
    }
}

impl From<Listed> for Table {
    fn from(listed: Listed) -> Self {
        Self(listed.keys.into_iter().collect())
    }
}

/// Packing empties it.
#[derive(Deserialize)]
struct Moved(Cell<u64>);

impl Serialize for Moved {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.take().serialize(serializer)
    }
}

thread_local! {
    static DROPS: Cell<u32> = const { Cell::new(0) };
}

#[derive(Serialize, Deserialize)]
struct Dropped(Option<u8>);

impl Drop for Dropped {
    fn drop(&mut self) {
        DROPS.set(DROPS.get() + 1);
    }
}

pub fn faithful_types(world: &Group) -> Result<()> {
    let nested = |key: u32| (key.to_string(), Vec::from_iter((0..key).map(|_| tags())));
    there_and_back(world, HashMap::<_, _>::from_iter((0..9).map(nested)))?;
    there_and_back(world, (f64::NAN, -0.0_f32, BinaryHeap::from(vec![1, 5, 3]), tags()))?;
    there_and_back(world, (1..=2_u64, Duration::MAX, Mutex::new(1), Plain(vec![0.5; 9])))?;
    there_and_back(world, (world.register(0).handle(), Padded(1, 2, 3, 4, 5), vec![(); 3]))?;
    there_and_back(world, Table((0..50).collect()))?;
    let (name, marker) = ("one".to_owned(), PhantomData::<u64>);
    there_and_back(world, Ordinary { small: 1, name, flag: true, time: 1500, marker })?;
    assert_eq!(there_and_back(world, Moved(Cell::new(7)))?.0.get(), 7);
    // One is dropped for each of the three that exist: the call's, the reply's and the result.
    drop(there_and_back(world, Dropped(Some(1)))?);
    world.fence()?;
    assert_eq!(DROPS.get(), 3);
    Ok(())
}
