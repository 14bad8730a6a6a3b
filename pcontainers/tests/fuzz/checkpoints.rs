//! A folder of checkpoints in which one file is mutated, and then sealed as in `saved`.

use std::fs;
use std::ops::Range;
use std::path::Path;

use armi::{Group, Result, Runtime};
use pcontainers::graph::Direction;
use pcontainers::matrix::{Dense, Layout, Sparse, Storage};
use pcontainers::snapshot::{Placement, Restore, Store};
use pcontainers::{Distribution, DupMatrix, PBag, PGraph, PMap, PMatrix, PUnionFind, PVector};
use testkit::fuzz::Fuzzer;

use crate::read_within_bounds;
use crate::saved::seal;

crate::quick_and_slow!(60, 4000: manifests, vectors, keyed_containers, matrices);

/// No other two numbers in a file are these.
const SHAPE: (usize, usize) = (13, 3);

/// A matrix takes memory for its blocks and grid, up to their limits, however few its entries.
fn has_a_large_layout(file: &[u8], sample: &[u8]) -> bool {
    let shape = [SHAPE.0 as u64, SHAPE.1 as u64].map(u64::to_le_bytes).concat();
    let starts = (0..sample.len()).filter(|&at| sample[at..].starts_with(&shape));
    let layouts = starts.filter_map(|at| armi::codec::take::<[u64; 6]>(&mut file.get(at..)?).ok());
    layouts.flatten().any(|side| (65..=1 << 32).contains(&side))
}

/// `save` makes checkpoints, of which only the newest is left in the folder.
fn fuzz(
    seeds: Range<u64>,
    save: impl Fn(&Group, &mut Store) -> Result<()> + Sync,
    load: impl Fn(&Restore<'_>) -> Result<()> + Sync,
) {
    let dir = tempfile::tempdir().unwrap();
    let store = || Store::with_folder(dir.path(), "job");
    Runtime::simulated(3, 0).run(|world| save(world, &mut store())).unwrap();
    let mut paths = Vec::from_iter(fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    if paths.len() > 1 {
        // Each kind of file comes twice, the older first.
        paths.iter().step_by(2).for_each(|older| fs::remove_file(older).unwrap());
        paths.retain(|path| path.exists());
    }
    for path in paths {
        let sample = fs::read(&path).unwrap();
        let restores = |file: &[u8], locations| {
            fs::write(&path, file).unwrap();
            let restore =
                |world: &Group, _: &Path| store().restore(world, Placement::Rebalance, &load);
            read_within_bounds(&path, locations, restore, |_| vec![()]).is_ok()
        };
        let fuzzer = Fuzzer::new([sample.clone()], &[]);
        fuzzer.run(seeds.clone(), |bytes, dice| {
            let mut file = bytes.to_vec();
            assert_eq!(restores(&file, 1), file == sample, "damage must be noticed");
            if !dice.one_in(4) {
                // Most changes move the blocks, and end in the saved format's own checks.
                file.clone_from(&sample);
                let word = &mut file[dice.below(sample.len() - 8)..][..8];
                let mut changed = word.to_vec();
                fuzzer.mutate(&mut changed, dice);
                word.iter_mut().zip(changed).for_each(|(byte, new)| *byte = new);
            }
            seal(&mut file);
            !has_a_large_layout(&file, &sample) && restores(&file, dice.pick(&[1, 2, 3, 5]))
        });
        assert!(restores(&sample, 2));
    }
}

/// Its read-only data has been through a restore.
fn manifests(seeds: Range<u64>) {
    let save = |world: &Group, store: &mut Store| {
        let table = PVector::from_fn(world, 7, |at| at as u8)?;
        store.checkpoint(world, |to| to.save_read_only("table", &table))?;
        store.restore(world, Placement::KeepBlocks, |_| Ok(()))?;
        store.checkpoint(world, |to| to.save_read_only("table", &table).and(to.value("step", &2)))
    };
    fuzz(seeds, save, |from| {
        from.load::<PVector<u8>>("table")?.get_range(..)?;
        from.value::<i32>("step").map(drop)
    });
}

fn vectors(seeds: Range<u64>) {
    let save = |world: &Group, store: &mut Store| {
        let (dealt, runs) = (Distribution::block_cyclic(14, 3, 2)?, [(2, 1), (0, 4), (2, 2)]);
        let numbers = PVector::from_distribution(world, dealt, |at| at as u32)?;
        let runs = Distribution::from_runs(3, runs)?;
        let texts = PVector::from_distribution(world, runs, |at| at.to_string())?;
        store.checkpoint(world, |to| to.save("numbers", &numbers).and(to.save("texts", &texts)))
    };
    fuzz(seeds, save, |from| {
        from.load::<PVector<u32>>("numbers")?.get_range(..)?;
        from.load::<PVector<String>>("texts")?.get_range(..).map(drop)
    });
}

fn keyed_containers(seeds: Range<u64>) {
    let save = |world: &Group, store: &mut Store| {
        let (map, sets) = (PMap::new(world), PUnionFind::new(world));
        let graph = PGraph::<u8, bool>::new(world, Direction::Undirected);
        for key in 0..6_u8 {
            map.insert(key, key.to_string());
            sets.union(key, key % 2);
            graph.insert_edge(key.into(), 2, true);
        }
        store.checkpoint(world, |to| {
            to.save("map", &map).and(to.save("sets", &sets))?;
            to.save("graph", &graph).and(to.save("units", &PBag::from_local(world, vec![(); 4])))
        })
    };
    fuzz(seeds, save, |from| {
        from.load::<PMap<u8, String>>("map")?;
        from.load::<PUnionFind<u8>>("sets")?.set_count()?;
        from.load::<PGraph<u8, bool>>("graph")?;
        from.load::<PBag<()>>("units").map(drop)
    });
}

fn matrices(seeds: Range<u64>) {
    let save = |world: &Group, store: &mut Store| {
        let cell = |row, column| ((row + column) % 3) as f64;
        let dense = PMatrix::from_layout(world, Layout::by_rows(SHAPE, 3)?, cell)?;
        let copied =
            DupMatrix::new(world, Sparse::from_entries((2, 4), [(0, 1, 1.0), (1, 3, 2.0)]))?;
        let sparse = dense.redistributed(Layout::new(SHAPE, 3)?)?.convert::<Sparse>()?;
        store.checkpoint(world, |to| {
            to.save("dense", &dense).and(to.save("sparse", &sparse)).and(to.save("copied", &copied))
        })
    };
    fuzz(seeds, save, |from| {
        from.load::<PMatrix<Dense>>("dense")?.to_whole()?;
        from.load::<PMatrix<Sparse>>("sparse")?.to_whole()?;
        from.load::<DupMatrix<Sparse>>("copied")?.entries().for_each(drop);
        Ok(())
    });
}
