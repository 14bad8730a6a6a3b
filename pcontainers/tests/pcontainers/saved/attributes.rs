//! Types with serde's `skip` and `alias`, in saved files, checkpoints and task logs.

use std::fmt::Debug;
use std::fs;
use std::path::Path;

use armi::task::{Pool, Tasks};
use armi::{Error, Group, Result, Runtime, Wire};
use pcontainers::PVector;
use pcontainers::snapshot::{Placement, Restore, Store};
use serde::{Deserialize, Serialize};

testkit::everywhere!(skipped_variants_are_saved, an_alias_may_come_and_go);

macro_rules! types {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[allow(dead_code)]
        $item
    )*};
}

// Each `USE` is a type of its own, about which the codec has learnt nothing yet.
types! {
    enum Op<const USE: u8> { #[serde(skip)] Local, Deposit(u64), Withdraw(u64), Mark(Light<USE>) }
    enum Light<const USE: u8> { #[serde(skip)] Unknown, Red, Green }

    struct Bare { id: u32, size: BareSize, weight: f64 }
    enum BareSize { Small(u8), Large { tons: u16 } }

    struct Aliased { #[serde(alias = "ID", alias = "key")] id: u32, size: Size, weight: f64 }
    enum Size { #[serde(alias = "S")] Small(u8), Large { #[serde(alias = "t")] tons: u16 } }
}

fn op<const USE: u8>(index: usize) -> Op<USE> {
    [Op::Deposit(5), Op::Mark(Light::Red), Op::Withdraw(6), Op::Mark(Light::Green)][index % 4]
        .clone()
}

fn bare(index: usize) -> Bare {
    let size = [BareSize::Small(1), BareSize::Large { tons: 2 }][index % 2].clone();
    Bare { id: index as u32, size, weight: 0.5 }
}

fn aliased(index: usize) -> Aliased {
    let size = [Size::Small(1), Size::Large { tons: 2 }][index % 2].clone();
    Aliased { id: index as u32, size, weight: 0.5 }
}

const LEN: usize = 9;

/// Saves a file called `name`, and a checkpoint beside it.
fn store<T: Wire + Clone>(
    world: &Group,
    dir: &Path,
    name: &str,
    item: fn(usize) -> T,
) -> Result<()> {
    let vector = PVector::from_fn(world, LEN, item)?;
    vector.save(dir.join(format!("{name}.armi")))?;
    Store::with_folder(dir.join(name), name).checkpoint(world, |to| {
        to.value("first", &item(0))?;
        to.save("all", &vector)
    })
}

fn check_file<T>(world: &Group, dir: &Path, name: &str, item: fn(usize) -> T) -> Result<()>
where
    T: Wire + Clone + PartialEq + Debug,
{
    let vector = PVector::<T>::load(world, dir.join(format!("{name}.armi")))?;
    assert_eq!(vector.len(), LEN);
    assert!(vector.local().indexed().all(|(index, found)| *found == item(index)));
    Ok(())
}

fn check_checkpoint<T>(world: &Group, dir: &Path, name: &str, item: fn(usize) -> T) -> Result<()>
where
    T: Wire + Clone + PartialEq + Debug,
{
    let load =
        |from: &Restore<'_>| Ok((from.value::<T>("first")?, from.load::<PVector<T>>("all")?));
    let mut store = Store::with_folder(dir.join(name), name);
    let (first, all) = store.restore(world, Placement::Rebalance, load)?.unwrap();
    assert_eq!((first, all.get_range(..)?), (item(0), Vec::from_iter((0..LEN).map(item))));
    Ok(())
}

fn skipped_variants_are_saved(world: &Group, dir: &Path) -> Result<()> {
    store(world, dir, "ops", op::<0>)?;
    check_file(world, dir, "ops", op::<0>)?;
    check_checkpoint(world, dir, "ops", op::<0>)
}

fn an_alias_may_come_and_go(world: &Group, dir: &Path) -> Result<()> {
    store(world, dir, "bare", bare)?;
    store(world, dir, "aliased", aliased)?;
    check_file(world, dir, "bare", aliased)?;
    check_file(world, dir, "aliased", bare)?;
    check_checkpoint(world, dir, "bare", aliased)?;
    check_checkpoint(world, dir, "aliased", bare)
}

/// The first release wrote these on one location, with `store` and with tasks called "op" that return
/// `op(index)`. They must never be written again.
const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/attributes-version-1");

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        match entry.file_type()?.is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name()))?,
            false => drop(fs::copy(entry.path(), to.join(entry.file_name()))?),
        }
    }
    Ok(())
}

#[test]
fn what_version_1_stored_opens_right() -> Result<()> {
    let copy = tempfile::tempdir()?;
    let dir = copy.path();
    copy_folder(VERSION_1.as_ref(), dir)?;
    Runtime::threads(3).run(|world| {
        check_file(world, dir, "ops", op::<1>)?;
        check_checkpoint(world, dir, "ops", op::<2>)?;
        check_file(world, dir, "aliased", aliased)?;
        check_checkpoint(world, dir, "aliased", aliased)?;
        Pool::new().log(dir.join("log")).run(world, |tasks| {
            let never = |_: &Tasks, _: usize| Result::<Op<3>>::Err(Error::other("it ran"));
            for index in 0..4 {
                assert_eq!(tasks.named("op").start(never, index).wait()?, op(index));
            }
            Ok(())
        })
    })?;
    Ok(())
}
