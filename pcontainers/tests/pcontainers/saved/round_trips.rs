//! What one group saves, a group of any other size loads.

use std::path::Path;

use armi::{Group, Result, Runtime};
use pcontainers::{Distribution, PBag, PMap, PSet, PUnionFind, PVector};
use serde::{Deserialize, Serialize};

use crate::support::{distributions, sorted_union};

testkit::everywhere!(vectors, maps_and_sets, bags_and_union_finds, version_1_still_loads);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Particle {
    id: usize,
    name: Option<String>,
    state: State,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum State {
    Resting,
    Moving([f32; 3]),
}

fn particle(id: usize) -> Particle {
    let state = if id % 3 == 1 { State::Moving([id as f32, 0.5, -1.0]) } else { State::Resting };
    Particle { id, name: (id % 2 == 1).then(|| format!("p{id}")), state }
}

/// The first two ranks in one group and the rest in another, so that each is of another size.
fn halves(world: &Group) -> Result<Group> {
    world.split(usize::from(world.rank() < 2), 0)
}

fn vectors(world: &Group, dir: &Path) -> Result<()> {
    let (half, path) = (halves(world)?, dir.join("vector"));
    let mut cases = distributions(23, world.size())?;
    cases.extend([Distribution::block(0, world.size()), Distribution::cyclic(2, world.size())]);
    for distribution in cases {
        let model: Vec<_> = (0..distribution.len()).map(particle).collect();
        PVector::from_distribution(world, distribution.clone(), particle)?.save(&path)?;
        let same = PVector::<Particle>::load(world, &path)?;
        assert_eq!((same.distribution(), &same.get_range(..)?), (&distribution, &model));
        assert_eq!(PVector::<Particle>::load(&half, &path)?.get_range(..)?, model);
    }
    let path = dir.join(format!("half-{}", world.rank() < 2));
    let dealt = |group: &Group| Distribution::block_cyclic(30, group.size(), 4);
    PVector::from_distribution(&half, dealt(&half)?, particle)?.save(&path)?;
    world.barrier()?;
    let grown = PVector::<Particle>::load(world, dir.join("half-true"))?;
    assert_eq!(*grown.local(), Vec::from_iter(dealt(world)?.indices(world.rank()).map(particle)));
    Ok(())
}

fn maps_and_sets(world: &Group, dir: &Path) -> Result<()> {
    let (half, map_path, set_path) = (halves(world)?, dir.join("map"), dir.join("set"));
    for len in [0, 40_usize] {
        let (map, set) = (PMap::new(world), PSet::new(world));
        for key in 0..len {
            map.accumulate(key.to_string(), key, |a, b| a + b);
            set.insert(key);
        }
        map.save(&map_path)?;
        set.save(&set_path)?;

        let map = PMap::<String, usize>::load(&half, &map_path)?;
        let keys: Vec<_> = (0..len).map(|key| key.to_string()).collect();
        assert_eq!(
            map.gather(&keys)?,
            Vec::from_iter((0..len).map(|key| Some(key * world.size())))
        );
        assert_eq!(map.global_len()?, len);
        let set = PSet::<usize>::load(&half, &set_path)?;
        assert_eq!(sorted_union(&half, set.into_local()?)?, Vec::from_iter(0..len));

        let on_first = if world.rank() == 0 { len } else { 0 };
        let map = PMap::<String, usize>::load_with_partitioner(world, &map_path, |_| 0)?;
        let set = PSet::<usize>::load_with_partitioner(world, &set_path, |_| 0)?;
        assert_eq!((map.local().len(), set.local().len()), (on_first, on_first));
    }
    Ok(())
}

fn bags_and_union_finds(world: &Group, dir: &Path) -> Result<()> {
    let (half, path) = (halves(world)?, dir.join("file"));
    let items = vec![world.rank(); world.rank()];
    PBag::from_local(world, items.clone()).save(&path)?;
    let loaded = PBag::<usize>::load(&half, &path)?.into_local()?;
    assert_eq!(sorted_union(&half, loaded)?, sorted_union(world, items)?);

    let sets = PUnionFind::new(world);
    (0..30_u64).for_each(|n| sets.union(n, n % 4));
    sets.insert(99);
    sets.save(&path)?;
    let loaded = PUnionFind::<u64>::load(&half, &path)?.representatives()?;
    assert_eq!(sorted_union(&half, loaded)?, sorted_union(world, sets.representatives()?)?);
    Ok(())
}

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/vector-version-1.armi");

/// Three locations saved that file. It must never be written again.
fn version_1_still_loads(world: &Group) -> Result<()> {
    let vector = PVector::<Particle>::load(world, VERSION_1)?;
    assert_eq!(vector.distribution(), &Distribution::block_cyclic(11, world.size(), 2)?);
    assert_eq!(vector.get_range(..)?, Vec::from_iter((0..11).map(particle)));
    Ok(())
}

#[test]
fn sections_span_many_blocks_and_rounds() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (texts, units) = (dir.path().join("texts"), dir.path().join("units"));
    let text = |index: usize| index.to_string().repeat(30_000);
    Runtime::threads(3).run(|world| {
        let uneven = Distribution::from_runs(3, [(2, 10), (0, 130), (2, 10)])?;
        PVector::from_distribution(world, uneven, text)?.save(&texts)?;
        PBag::from_local(world, vec![(); 70_000]).save(&units)
    })?;
    Runtime::threads(5).run(|world| {
        let vector = PVector::<String>::load(world, &texts)?;
        assert_eq!(vector.local().len(), 30);
        assert!(vector.local().indexed().all(|(index, element)| *element == text(index)));
        assert_eq!(PBag::<()>::load(world, &units)?.local().len(), 42_000);
        Ok(())
    })?;
    Ok(())
}
