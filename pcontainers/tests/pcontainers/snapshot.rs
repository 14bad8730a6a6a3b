use std::fs;
use std::path::Path;

use armi::sim::Simulation;
use armi::{Error, Group, Result, Runtime};
use pcontainers::graph::Direction;
use pcontainers::matrix::{Dense, Layout, Sparse};
use pcontainers::saved::Writer;
use pcontainers::snapshot::{Checkpoint, Placement, Restore, Snapshot, Store};
use pcontainers::{
    Distribution, DupMatrix, DupVector, PBag, PGraph, PMap, PMatrix, PSet, PUnionFind, PVector,
};

use crate::matrix::{filled, whole};
use crate::support::{assert_mentions, sorted_union};

const LEN: usize = 40;
const SHAPE: (usize, usize) = (9, 10);

/// A user's type with every container in it, and a part of its own.
struct Everything {
    vectors: (PVector<u64>, PVector<String>, DupVector),
    matrices: (PMatrix, PMatrix<Sparse>, DupMatrix),
    keyed: (PMap<usize, String>, PSet<usize>, PUnionFind<usize>),
    bag: PBag<usize>,
    graph: PGraph<usize, usize>,
    own: Vec<usize>,
}

impl Everything {
    fn new(group: &Group) -> Result<Self> {
        let (size, own) = (group.size(), Vec::from_iter((group.rank()..LEN).step_by(group.size())));
        let dealt = Distribution::block_cyclic(LEN, size, 3)?;
        let all = Everything {
            vectors: (
                PVector::from_fn(group, LEN, |i| i as u64)?,
                PVector::from_distribution(group, dealt, |i| i.to_string())?,
                DupVector::new(group, vec![1.5, 2.5])?,
            ),
            matrices: (
                filled(group, Layout::new(SHAPE, size)?)?,
                filled(group, Layout::by_rows(SHAPE, size)?)?,
                DupMatrix::new(group, whole(SHAPE))?,
            ),
            keyed: (PMap::new(group), PSet::new(group), PUnionFind::new(group)),
            bag: PBag::from_local(group, own.clone()),
            graph: PGraph::new(group, Direction::Undirected),
            own,
        };
        for &i in &all.own {
            all.keyed.0.insert(i, i.to_string());
            all.keyed.1.insert(i / 2);
            all.keyed.2.union(i, i % 4);
            all.graph.insert_vertex(i as u64, 2 * i);
            all.graph.insert_edge(i as u64, 100, i);
        }
        Ok(all)
    }

    fn check(&self) -> Result<()> {
        let (group, all) = (self.bag.group(), Vec::from_iter(0..LEN));
        assert_eq!(self.vectors.0.get_range(..)?, Vec::from_iter(0..LEN as u64));
        assert_eq!(self.vectors.1.get_range(..)?, Vec::from_iter(all.iter().map(usize::to_string)));
        assert_eq!(*self.vectors.2, [1.5, 2.5]);
        assert_eq!((self.matrices.0.to_whole()?, &*self.matrices.2), (whole(SHAPE), &whole(SHAPE)));
        assert_eq!(self.matrices.1.to_whole()?, whole(SHAPE));
        assert_eq!((self.keyed.0.global_len()?, self.keyed.0.get(&7)?), (LEN, Some("7".into())));
        assert_eq!((self.keyed.1.global_len()?, self.keyed.2.set_count()?), (LEN / 2, 4));
        assert_eq!((self.graph.vertex_count()?, self.graph.edge_count()?), (LEN + 1, LEN));
        assert_eq!((self.graph.vertex(9)?, self.graph.edge(100, 9)?), (Some(18), Some(9)));
        assert_eq!(sorted_union(group, self.bag.local().clone())?, all);
        assert_eq!(sorted_union(group, self.own.clone())?, all);
        Ok(())
    }
}

impl Snapshot for Everything {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.save("numbers", &self.vectors.0)?;
        to.save("texts", &self.vectors.1)?;
        to.save("copied vector", &self.vectors.2)?;
        to.save("dense", &self.matrices.0)?;
        to.save("sparse", &self.matrices.1)?;
        to.save("copied matrix", &self.matrices.2)?;
        to.save("map", &self.keyed.0)?;
        to.save("set", &self.keyed.1)?;
        to.save("sets", &self.keyed.2)?;
        to.save("bag", &self.bag)?;
        to.save("graph", &self.graph)?;
        to.items::<usize>("own", &self.own)
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        Ok(Everything {
            vectors: (from.load("numbers")?, from.load("texts")?, from.load("copied vector")?),
            matrices: (from.load("dense")?, from.load("sparse")?, from.load("copied matrix")?),
            keyed: (from.load("map")?, from.load("set")?, from.load("sets")?),
            bag: from.load("bag")?,
            graph: from.load("graph")?,
            own: from.items("own")?.into_iter().flat_map(|part| part.1).collect(),
        })
    }
}

fn every_container_moves_to_another_group(world: &Group) -> Result<()> {
    let (mut store, all) = (Store::new(), Everything::new(world)?);
    store.checkpoint(world, |to| to.save("all", &all))?;
    let is_chosen = world.rank() >= world.size() / 2;
    let half = world.split(is_chosen.into(), world.size() - world.rank())?;
    let team = is_chosen.then_some(&half);
    let check = |from: &Restore<'_>| from.load::<Everything>("all")?.check();
    assert_eq!(store.restore_on(world, team, Placement::KeepBlocks, check)?.is_some(), is_chosen);
    assert!(store.restore(world, Placement::Rebalance, check)?.is_some());
    Ok(())
}

fn a_failed_checkpoint_leaves_the_last_and_misuse_is_named(world: &Group) -> Result<()> {
    let mut store = Store::new();
    assert_eq!(store.restore(world, Placement::Rebalance, |_| Ok(()))?, None);
    store.checkpoint(world, |to| to.value("step", &1))?;
    let twice = store.checkpoint(world, |to| to.value("step", &2).and(to.value("step", &3)));
    assert_mentions(&twice.unwrap_err(), &["\"step\" already", file!()]);
    let elsewhere = PBag::<u8>::new(&world.split(0, 0)?);
    let error = store.checkpoint(world, |to| to.save("bag", &elsewhere)).unwrap_err();
    assert_mentions(&error, &["another group", file!()]);
    let step = store.restore(world, Placement::Rebalance, |from| {
        assert_mentions(&from.value::<f32>("step").unwrap_err(), &["i32", "f32", file!()]);
        assert_mentions(&from.load::<PBag<u8>>("bag").unwrap_err(), &["no \"bag/items\""]);
        from.value::<i32>("step")
    });
    assert_eq!(step?, Some(1));
    Ok(())
}

fn read_only_data_is_copied_once(world: &Group) -> Result<()> {
    let (mut store, table) = (Store::new(), PVector::from_fn(world, 20_000, |i| i as u64)?);
    let mut save = |step: u32| {
        let before = world.stats().bytes_sent;
        store
            .checkpoint(world, |to| to.save_read_only("table", &table).and(to.value("n", &step)))?;
        let own = [world.stats().bytes_sent - before, store.bytes() as u64];
        world.all_reduce(own, |a, b| [a[0] + b[0], a[1] + b[1]])
    };
    let ([_, held], [sent_again, held_again]) = (save(1)?, save(2)?);
    assert_eq!((held / 160_000, held_again), (world.size().min(2) as u64, held));
    assert!(sent_again < 80_000, "{sent_again}");
    Ok(())
}

testkit::everywhere!(
    a_failed_checkpoint_leaves_the_last_and_misuse_is_named,
    read_only_data_is_copied_once
);
mod slow {
    use super::every_container_moves_to_another_group;
    testkit::everywhere!(slow: every_container_moves_to_another_group);
}

#[test]
fn every_container_moves_to_half_of_five_and_back() -> Result<()> {
    Runtime::threads(5).run(every_container_moves_to_another_group).map(drop)
}

#[test]
fn a_mismatch_names_the_function_that_the_program_called() {
    type Call = fn(&mut Store, &Group) -> Result<()>;
    let calls: [(&str, Call); 5] = [
        ("Store::checkpoint", |store, world| store.checkpoint(world, |_| Ok(()))),
        ("Store::restore", |store, world| {
            store.restore(world, Placement::Rebalance, |_| Ok(())).map(drop)
        }),
        ("Store::restore_on", |store, world| {
            store.restore_on(world, Some(world), Placement::Rebalance, |_| Ok(())).map(drop)
        }),
        // In these two, the members part ways only inside the closure.
        ("Checkpoint::save", |store, world| {
            let vector = PVector::from_fn(world, LEN, |i| i)?;
            store.checkpoint(world, |to| match world.rank() {
                0 => to.save("vector", &vector),
                _ => world.barrier(),
            })
        }),
        ("Restore::count", |store, world| {
            store.checkpoint(world, |to| to.items::<u8>("items", [1_u8]))?;
            let load = |from: &Restore<'_>| match world.rank() {
                0 => from.count("items").map(drop),
                _ => world.barrier(),
            };
            store.restore(world, Placement::Rebalance, load).map(drop)
        }),
    ];
    for (name, call) in calls {
        let outcome = Runtime::threads(2).run(|world| match world.rank() {
            1 if name.starts_with("Store") => world.barrier(),
            _ => call(&mut Store::new(), world),
        });
        assert_mentions(&outcome.unwrap_err(), &[&format!("rank 0 is in {name} at {}", file!())]);
    }
}

#[test]
fn a_survivor_and_a_spare_may_restore_from_different_functions() -> Result<()> {
    let lengths = Runtime::threads(3).resilient(true).run(|world| {
        let (mut store, is_spare) = (Store::new(), world.rank() == 2);
        let team = world.split(is_spare.into(), world.rank())?;
        if !is_spare {
            let vector = PVector::from_fn(&team, LEN, |i| i)?;
            store.checkpoint(&team, |to| to.save("vector", &vector))?;
        }
        let all = after_deaths(world, &[1])?;
        let vector: Option<PVector<usize>> = if is_spare {
            let _operation = armi::operation("stand_in");
            let load = |from: &Restore<'_>| PVector::restore(&from.within("vector"));
            store.restore_on(&all, Some(&all), Placement::KeepBlocks, load)?
        } else {
            store.restore(&all, Placement::KeepBlocks, |from| from.load("vector"))?
        };
        let vector = vector.expect("a checkpoint");
        assert_eq!(vector.get_range(..)?, Vec::from_iter(0..LEN));
        Ok(vector.into_local()?.len())
    })?;
    assert_eq!(lengths, [LEN / 2; 2]);
    Ok(())
}

/// The survivors, once all have come here and the `victims` among the world ranks have died.
fn after_deaths(world: &Group, victims: &[usize]) -> Result<Group> {
    world.recover()?;
    if victims.contains(&world.world_rank(world.rank())) {
        world.die();
    }
    world.recover()
}

#[test]
fn redundancy_is_rebuilt_after_each_death() -> Result<()> {
    let survivors = Runtime::threads(4).resilient(true).run(|world| {
        let (mut store, mut group) = (Store::new(), world.clone());
        store.checkpoint(world, |to| to.save("all", &Everything::new(world)?))?;
        for victim in [0, 2, 3] {
            group = after_deaths(&group, &[victim])?;
            let all = store.restore(&group, Placement::KeepBlocks, |from| from.load("all"))?;
            Everything::check(&all.expect("a checkpoint"))?;
        }
        Ok(world.rank())
    });
    survivors.map(|survivors| assert_eq!(survivors, [1]))
}

/// Rank 1 dies when its first part has arrived, and before it has sent its second.
fn a_death_during_a_checkpoint_falls_back_to_the_previous_one(world: &Group) -> Result<()> {
    let mut store = Store::new();
    let mut save = |step: u64| {
        let vector = PVector::from_fn(world, LEN, |_| step)?;
        store.checkpoint(world, |to| {
            to.save("first", &vector)?;
            world.fence()?;
            if (step, world.rank()) == (2, 1) {
                world.die();
            }
            to.save("second", &vector)
        })
    };
    save(1)?;
    assert_eq!(save(2).unwrap_err().lost_ranks(), [1]);
    let load = |from: &Restore<'_>| {
        let cells = |name| from.load::<PVector<u64>>(name)?.get_range(..);
        Ok([cells("first")?, cells("second")?].concat())
    };
    assert_eq!(
        store.restore(&world.recover()?, Placement::KeepBlocks, load)?,
        Some(vec![1; 2 * LEN])
    );
    Ok(())
}

testkit::with_deaths!(a_death_during_a_checkpoint_falls_back_to_the_previous_one: 2 of 3);

#[test]
fn survivors_keep_their_blocks_or_get_equal_shares() -> Result<()> {
    let run = Runtime::threads(4).resilient(true).run(|world| {
        let (mut store, old) = (Store::new(), Layout::new((48, 48), 4)?);
        store.checkpoint(world, |to| to.save("a", &filled::<Dense>(world, old.clone())?))?;
        let group = after_deaths(world, &[3])?;
        let mut layout = |how| store.restore(&group, how, |from| from.load::<PMatrix>("a"));
        let kept = layout(Placement::KeepBlocks)?.expect("a matrix").layout().clone();
        assert_eq!(kept.block(), old.block());
        for (i, j) in (0..48 * 48).map(|at| (at / 48, at % 48)) {
            assert!(old.owner(i, j) == Some(3) || kept.owner(i, j) == old.owner(i, j));
        }
        let recut = layout(Placement::Rebalance)?.expect("a matrix");
        assert_eq!(recut.local_panels()[0].shape(), (16, 48));
        Ok(())
    });
    run.map(drop)
}

/// Rank 0 and its partner on one node die together.
fn lose_two(runtime: Runtime, store: impl Fn() -> Store + Sync) -> Result<Vec<u64>> {
    runtime.resilient(true).run(|world| {
        let (mut store, v) = (store(), PVector::from_fn(world, LEN, |i| i as u64)?);
        store.checkpoint(world, |to| to.save("v", &v))?;
        let last = |from: &Restore<'_>| from.load::<PVector<u64>>("v")?.get(1);
        Ok(store.restore(&after_deaths(world, &[0, 2])?, Placement::KeepBlocks, last)?.unwrap_or(0))
    })
}

#[test]
fn both_copies_gone_means_the_folder_or_an_error_but_a_whole_node_may_go() -> Result<()> {
    assert_mentions(&lose_two(Runtime::threads(4), Store::new).unwrap_err(), &["both copies"]);
    let dir = tempfile::tempdir()?;
    assert_eq!(lose_two(Runtime::threads(4), || Store::with_folder(dir.path(), "v"))?, [1, 1]);
    let two_nodes = Runtime::simulation(Simulation::new(4, 0).nodes(|rank| rank % 2));
    assert_eq!(lose_two(two_nodes, Store::new)?, [1, 1]);
    Ok(())
}

fn files_in(dir: &Path) -> Result<Vec<String>> {
    let names = fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().display().to_string()));
    names.collect::<Result<std::collections::BTreeSet<_>, Error>>().map(Vec::from_iter)
}

fn damage(path: &Path) -> Result<()> {
    let mut bytes = fs::read(path)?;
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    Ok(fs::write(path, bytes)?)
}

#[test]
fn a_folder_keeps_two_checkpoints_that_any_number_of_ranks_can_resume() -> Result<()> {
    let dir = tempfile::tempdir()?;
    Runtime::threads(3).run(|world| {
        let (mut store, all) = (Store::with_folder(dir.path(), "job"), Everything::new(world)?);
        (1..=4).try_for_each(|step: u32| {
            store.checkpoint(world, |to| to.save_read_only("all", &all).and(to.value("n", &step)))
        })
    })?;
    let names =
        ["checkpoint-00000003", "checkpoint-00000004", "read-only-00000001", "read-only-00000002"];
    assert_eq!(files_in(dir.path())?, names.map(|name| format!("{name}.armi")));
    let resume = |locations, identity| {
        let load =
            |from: &Restore<'_>| from.load::<Everything>("all")?.check().and(from.value("n"));
        let run = |world: &Group| {
            Store::with_folder(dir.path(), identity).restore(world, Placement::KeepBlocks, load)
        };
        Runtime::threads(locations).run(run).map(|steps: Vec<Option<u32>>| steps[0])
    };
    assert_eq!(resume(5, "job")?, Some(4));
    assert_mentions(&resume(2, "other").unwrap_err(), &["another program or input", "\"other\""]);
    let overwrite =
        |world: &Group| Store::with_folder(dir.path(), "other").checkpoint(world, |_| Ok(()));
    assert_mentions(&Runtime::threads(2).run(overwrite).unwrap_err(), &["another program"]);
    damage(&dir.path().join("read-only-00000002.armi"))?;
    assert_eq!(resume(2, "job")?, Some(3));
    damage(&dir.path().join("checkpoint-00000003.armi"))?;
    assert_mentions(&resume(1, "job").unwrap_err(), &["no checkpoint here is sound", "00000003"]);
    Ok(())
}

#[test]
#[cfg(target_endian = "little")]
fn a_folder_of_version_1_still_opens() -> Result<()> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/checkpoints-version-1");
    let load = |from: &Restore<'_>| from.load::<Everything>("all")?.check().and(from.value("n"));
    let steps = Runtime::threads(3).run(|world| {
        Store::with_folder(folder, "sample").restore(world, Placement::Rebalance, load)
    })?;
    assert_eq!(steps, [Some(1_u32); 3]);
    Ok(())
}

#[test]
fn a_later_version_is_refused_and_kept() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("checkpoint-00000001.armi");
    Runtime::threads(2).run(|world| {
        let mut file = Writer::create(world, &path, "checkpoint")?;
        file.value("label", &(2_u64, "job".to_owned()))?;
        file.commit()?;
        let mut store = Store::with_folder(dir.path(), "job");
        let read = store.restore(world, Placement::Rebalance, |_| Ok(())).unwrap_err();
        for error in [read, store.checkpoint(world, |_| Ok(())).unwrap_err()] {
            assert_mentions(&error, &["has version 2", "00000001"]);
        }
        Ok(())
    })?;
    assert!(path.exists());
    Ok(())
}
