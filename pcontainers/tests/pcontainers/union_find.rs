//! `PUnionFind` against labels that are merged one pair at a time.

use std::collections::BTreeMap;

use armi::{Group, Result, Runtime};
use pcontainers::PUnionFind;
use testkit::Dice;

use crate::support::{on_subgroups, sorted_union};

testkit::everywhere!(random_unions, random_unions_on_subgroups, a_long_path_takes_few_calls);

fn random_unions(group: &Group) -> Result<()> {
    let (sets, mut labels) = (PUnionFind::new(group), BTreeMap::new());
    assert_eq!((sets.set_count()?, sets.find(&0)?), (0, None));
    group.barrier()?;
    let mut random = Dice::new(group.size() as u64);
    for count in [1, 25, 25, 60] {
        for _ in 0..count {
            let (a, b) = (random.below(90), random.below(90));
            let b = if b % 8 == 0 { a } else { b };
            let (from, to) = (*labels.entry(a).or_insert(a), *labels.entry(b).or_insert(b));
            labels.values_mut().filter(|label| **label == from).for_each(|label| *label = to);
            match random.below(2 * group.size()).checked_sub(2 * group.rank()) {
                Some(0) if a == b => sets.insert(a),
                Some(0) => sets.union(a, b),
                Some(1) => sets.handle().union(a, b),
                _ => {}
            }
        }
        assert_eq!(sets.global_len()?, labels.len());
        let roots = sets.gather(&Vec::from_iter(0..90))?;
        for (element, root) in roots.iter().enumerate() {
            assert_eq!(root.map(|root| &labels[&root]), labels.get(&element));
            assert_eq!(*root, labels.get(&element).and_then(|&label| roots[label]));
        }
        let (a, b) = (random.below(90), random.below(90));
        assert_eq!(sets.same_set(&a, &b)?, a == b || (roots[a].is_some() && roots[a] == roots[b]));
        assert_eq!(sets.set_count()?, labels.iter().filter(|(a, label)| a == label).count());
        let expected: Vec<_> = labels.keys().map(|&a| (a, roots[a].unwrap())).collect();
        assert_eq!(sorted_union(group, sets.representatives()?)?, expected);
    }
    Ok(())
}

fn random_unions_on_subgroups(world: &Group) -> Result<()> {
    on_subgroups(world, random_unions)
}

fn a_long_path_takes_few_calls(world: &Group) -> Result<()> {
    let sets = PUnionFind::new(world);
    (world.rank()..2000).step_by(world.size()).for_each(|n| sets.union(n, n + 1));
    assert_eq!(sets.set_count()?, 1);
    assert!(world.all_reduce(world.stats().calls_sent, |a, b| a + b)? < 8 * 2000);
    Ok(())
}

#[test]
fn representatives_do_not_depend_on_the_schedule_or_the_locations() -> Result<()> {
    let run = |locations, seed| {
        Runtime::simulated(locations, seed).run(|world| {
            let sets = PUnionFind::new(world);
            for n in (world.rank()..60).step_by(world.size()) {
                sets.union(n.to_string(), (n * n % 47).to_string());
            }
            sorted_union(world, sets.representatives()?)
        })
    };
    let alone = run(1, 0)?.remove(0);
    for seed in 0..20 {
        assert_eq!(run(2 + seed as usize % 4, seed)?[0], alone);
    }
    Ok(())
}
