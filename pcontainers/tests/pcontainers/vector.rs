//! `PVector` against `Vec`.

use armi::{Group, Result};
use pcontainers::{Distribution, PMap, PVector, VectorHandle};
use testkit::{Dice, Setup};

use crate::support::{Wide, assert_mentions, distributions, on_subgroups};

testkit::everywhere!(
    random_operations,
    random_operations_on_subgroups,
    updates_from_everyone_all_land,
    local_parts_join_in_rank_order,
    redistributing_keeps_every_element,
    assigning_keeps_the_distribution,
    bulk_operations_span_many_parcels,
    methods_write_through_handles,
    reads_pass_a_shared_guard,
    bad_arguments_are_returned,
    a_bad_index_in_a_write_ends_the_run,
    members_must_agree_on_the_length,
);

fn assert_holds(vector: &PVector<String>, model: &[String]) -> Result<()> {
    vector.fence()?;
    assert_eq!(vector.get_range(..)?, model);
    assert_eq!(vector.local().len(), vector.local_indices().count());
    for (index, element) in vector.local().indexed() {
        assert_eq!((element, vector.owner(index)), (&model[index], vector.group().rank()));
    }
    vector.group().barrier()
}

fn named(len: usize) -> Vec<String> {
    (0..len).map(|index| index.to_string()).collect()
}

/// Members take turns. The one whose turn it is must see its own writes without a fence.
fn random_operations(group: &Group) -> Result<()> {
    let mut random = Dice::new(group.size() as u64);
    for len in [2, 41] {
        for distribution in distributions(len, group.size())? {
            let mut model = named(len);
            let vector = PVector::from_distribution(group, distribution, |i| i.to_string())?;
            let acts = random.below(group.size()) == group.rank();
            for _ in 0..30 {
                random_operation(acts.then_some(&vector), &mut model, &mut random)?;
            }
            assert_holds(&vector, &model)?;
        }
    }
    Ok(())
}

fn random_operation(
    vector: Option<&PVector<String>>,
    model: &mut [String],
    random: &mut Dice,
) -> Result<()> {
    let (index, text) = (random.below(model.len()), random.below(1000).to_string());
    let range = index..index + random.below(model.len() - index + 1);
    let indices: Vec<usize> = (0..random.below(9)).map(|_| random.below(model.len())).collect();
    let texts = |count: usize| (0..count).map(|n| format!("{text}.{n}"));
    let append = |element: &mut String, text: String| element.push_str(&text);
    let operation = random.below(8);
    if let Some(vector) = vector {
        match operation {
            0 => vector.set(index, text.clone()),
            1 => vector.update(index, append, text.clone()),
            2 => vector.handle().update(index, append, text.clone()),
            3 => vector.scatter(&indices, texts(indices.len()))?,
            4 => vector.set_range(index, texts(range.len()))?,
            5 => assert_eq!(
                vector.visit(index, std::mem::replace, text.clone()).value()?,
                model[index]
            ),
            6 => {
                let expected: Vec<_> = indices.iter().map(|&index| model[index].clone()).collect();
                assert_eq!(vector.gather(&indices)?, expected);
                assert_eq!(vector.get_range(range.clone())?, model[range.clone()]);
            }
            _ => {
                let len = vector.read(index, |element, ()| element.len(), ());
                assert_eq!(
                    (vector.get(index)?, len.value()?),
                    (model[index].clone(), model[index].len())
                );
            }
        }
    }
    match operation {
        0 | 5 => model[index].clone_from(&text),
        1 | 2 => model[index].push_str(&text),
        3 => indices.iter().zip(texts(indices.len())).for_each(|(&i, text)| model[i] = text),
        4 => range.clone().zip(texts(range.len())).for_each(|(i, text)| model[i] = text),
        _ => {}
    }
    Ok(())
}

fn random_operations_on_subgroups(world: &Group) -> Result<()> {
    on_subgroups(world, random_operations)
}

fn updates_from_everyone_all_land(world: &Group) -> Result<()> {
    let vector = PVector::from_fn(world, 29, |_| 0_usize)?;
    let (mut random, mut model) = (Dice::new(2), vec![0; 29]);
    for step in 0..2000 {
        let index = random.below(29);
        model[index] += step;
        if step % world.size() == world.rank() {
            vector.update(index, |sum, step| *sum += step, step);
        }
    }
    let own: Vec<_> = vector.local_indices().map(|index| model[index]).collect();
    assert_eq!(vector.into_local()?, own);
    Ok(())
}

fn local_parts_join_in_rank_order(world: &Group) -> Result<()> {
    let part = |rank: usize| vec![rank.to_string(); rank % 3 * 4];
    let mut model: Vec<String> = (0..world.size()).flat_map(part).collect();
    let mut vector = PVector::from_local(world, part(world.rank()))?;
    assert_eq!(*vector.local(), part(world.rank()));
    assert_holds(&vector, &model)?;
    vector.rebalance()?;
    assert!(vector.local().len().abs_diff(model.len() / world.size()) <= 1);
    vector.local_mut().indexed_mut().for_each(|(index, element)| *element += &index.to_string());
    model.iter_mut().enumerate().for_each(|(index, element)| *element += &index.to_string());
    assert_holds(&vector, &model)
}

fn redistributing_keeps_every_element(world: &Group) -> Result<()> {
    for len in [0, 2, 50] {
        let mut model = named(len);
        let mut vector = PVector::from_fn(world, len, |index| index.to_string())?;
        let (kinds, early_handle) = (distributions(len, world.size())?, vector.handle());
        for (turn, kind) in [3, 3, 0, 1, 4, 2, 3].into_iter().enumerate() {
            vector.redistribute(kinds[kind].clone())?;
            assert_eq!(vector.distribution(), &kinds[kind]);
            // With no fence after the last move, or before the next.
            for index in (0..len).filter(|index| index % 7 == turn) {
                model[index] += &"+".repeat(world.size());
                early_handle.update(index, |element, ()| element.push('+'), ());
            }
        }
        assert_holds(&vector, &model)?;
    }
    Ok(())
}

fn assigning_keeps_the_distribution(world: &Group) -> Result<()> {
    let (model, kinds) = (named(33), distributions(33, world.size())?);
    for distribution in &kinds {
        let mut vector =
            PVector::from_distribution(world, distribution.clone(), |_| String::new())?;
        assert_eq!(vector.take_local().len(), distribution.local_len(world.rank()));
        vector.assign_local(kinds[3].indices(world.rank()).map(|i| i.to_string()).collect())?;
        assert_eq!(vector.distribution(), distribution);
        assert_holds(&vector, &model)?;
    }
    Ok(())
}

fn bulk_operations_span_many_parcels(world: &Group) -> Result<()> {
    let numbers = |wide: Vec<Wide>| wide.into_iter().map(|(n, _)| n).collect::<Vec<_>>();
    let mut wide = PVector::<Wide>::from_fn(world, 200, |index| (index, None))?;
    if world.rank() == 0 {
        wide.set_range(10, (10..200).map(|index| (2 * index, None)))?;
    }
    wide.redistribute(Distribution::cyclic(200, world.size()))?;
    wide.redistribute(distributions(200, world.size())?.swap_remove(3))?;
    wide.rebalance()?;
    if world.rank() == 0 {
        let expected: Vec<_> = (5..10).chain((10..200).map(|index| 2 * index)).collect();
        assert_eq!(numbers(wide.get_range(5..)?), expected);
    }

    let bytes = PVector::from_fn(world, 251, |index| index as u8)?;
    if world.rank() == world.size() - 1 {
        let indices: Vec<usize> = (0..45_000).map(|n| n * 7 % 251).collect();
        assert!(bytes.gather(&indices)?.into_iter().map(usize::from).eq(indices));
    }
    Ok(())
}

fn methods_write_through_handles(world: &Group) -> Result<()> {
    type Handles = (VectorHandle<usize>, pcontainers::MapHandle<usize, usize>);
    /// Follows the chain to its end through the very vector that it runs on.
    fn follow(next: &mut usize, (chain, visits): Handles) {
        visits.accumulate(*next, 1, |a, b| a + b);
        if *next < chain.len() {
            chain.update(*next, follow, (chain, visits));
        }
    }
    for distribution in distributions(12, world.size())? {
        let chain = PVector::from_distribution(world, distribution, |index| index + 1)?;
        let visits = PMap::new(world);
        chain.update(0, follow, (chain.handle(), visits.handle()));
        world.fence()?;
        assert_eq!(visits.gather(&Vec::from_iter(1..=12))?, [Some(world.size()); 12]);
    }
    Ok(())
}

fn reads_pass_a_shared_guard(world: &Group) -> Result<()> {
    let next = PVector::from_fn(world, 9, |index| (index + 4) % 9)?;
    let own = next.local();
    let expected: Vec<_> = own.iter().map(|index| (index + 4) % 9).collect();
    assert_eq!(next.gather(&own)?, expected);
    assert_eq!(next.fetch(8).value()?, 3);
    world.barrier()
}

fn bad_arguments_are_returned(world: &Group) -> Result<()> {
    let mut vector = PVector::from_fn(world, 5, |index| index.to_string())?;
    let bad_index = ["index 7", "length 5", file!()];
    assert_mentions(&vector.get(7).unwrap_err(), &bad_index);
    assert_mentions(&vector.gather(&[0, 7]).unwrap_err(), &bad_index);
    assert_mentions(&vector.scatter(&[0, 7], named(2)).unwrap_err(), &bad_index);
    assert_mentions(&vector.scatter(&[1], named(2)).unwrap_err(), &["1 indices but 2", file!()]);
    assert_mentions(&vector.get_range(2..=5).unwrap_err(), &["2..6", "length 5", file!()]);
    assert_mentions(&vector.set_range(4, named(2)).unwrap_err(), &["4..6", "length 5", file!()]);
    assert_mentions(&vector.put_local(named(6)).unwrap_err(), &["brought 6", file!()]);
    let longer = vector.redistribute(Distribution::block(6, world.size())).unwrap_err();
    assert_mentions(&longer, &["6 elements", "length 5", file!()]);
    let wider = vector.redistribute(Distribution::block(5, 9)).unwrap_err();
    assert_mentions(&wider, &["9 locations", file!()]);
    let huge = PVector::from_fn(world, usize::MAX, |index| index).unwrap_err();
    assert_mentions(&huge, &["no room", file!()]);
    assert_holds(&vector, &named(5))
}

fn a_bad_index_in_a_write_ends_the_run(setup: &Setup) {
    let error = setup.failure(|world| {
        PVector::from_fn(world, 0, |_| 0_u8)?.set(3, 1);
        Ok(())
    });
    assert_mentions(&error, &["index 3", "length 0", file!()]);
}

fn members_must_agree_on_the_length(setup: &Setup) {
    if setup.locations() > 1 {
        let error = setup
            .failure(|world| PVector::from_fn(world, 70 + world.rank().min(1), |_| ()).map(drop));
        assert_mentions(&error, &["70 elements", "71 elements", file!()]);
    }
}
