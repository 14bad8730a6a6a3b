//! The kinds of method and of call.

use std::collections::BTreeSet;

use armi::{BufferSize, Group, Handle, Result, Wire, caller};
use testkit::Setup;

use crate::support::*;

fn functions_closures_and_generics_are_methods(world: &Group) -> Result<()> {
    fn push_twice<E: Clone>(list: &mut Vec<E>, item: E) {
        list.extend([item.clone(), item]);
    }
    fn fill<E: Wire + Clone>(world: &Group, item: E) -> Result<Vec<E>> {
        let list = world.register(Vec::new());
        list.async_rmi(next(world), Vec::push, item.clone());
        list.async_rmi(next(world), push_twice, item.clone());
        list.async_rmi(
            next(world),
            |list, (item, len): (E, usize)| list.resize(len, item),
            (item, 5),
        );
        list.into_inner()
    }
    assert_eq!(fill(world, 7u8)?, [7; 5]);
    assert_eq!(fill(world, "seven".to_owned())?, ["seven"; 5]);
    Ok(())
}

fn a_method_that_wraps_a_method_is_a_method(world: &Group) -> Result<()> {
    fn update(
        table: Handle<[u64; 2]>,
        index: usize,
        f: impl Fn(&mut u64, u64) + Copy + Send + 'static,
    ) {
        table.async_rmi(
            0,
            move |table, (index, value): (usize, u64)| f(&mut table[index], value),
            (index, 3),
        );
    }
    let table = world.register([0, 1]);
    update(table.handle(), 0, add);
    update(table.handle(), 1, |cell, factor| *cell *= factor);
    let table = table.into_inner()?;
    assert!(world.rank() != 0 || table == [3 * world.size() as u64, 3u64.pow(world.size() as u32)]);
    Ok(())
}

fn calls_without_arguments_are_all_counted(setup: &Setup) {
    let send = |world: &Group| {
        let runs = world.register(0u64);
        // More than fit a 16-bit count, in no bytes at all.
        let calls = if world.rank() == last(world) { 66_000 } else { 0 };
        (0..calls).for_each(|_| runs.async_rmi(0, |runs, ()| *runs += 1, ()));
        assert_eq!(runs.into_inner()?, if world.rank() == 0 { 66_000 } else { 0 });
        Ok(())
    };
    if setup.locations() == 2 {
        setup.runtime().buffer(BufferSize::Auto).run(send).unwrap();
    }
}

fn a_handle_is_an_argument_and_an_answer(world: &Group) -> Result<()> {
    let total = world.register(0);
    let directory = world.register(total.handle());
    let handle = directory.read_rmi(next(world), get, ()).value()?;
    assert_eq!(handle.rank(), world.rank(), "a handle counts from where it is");
    directory.async_rmi(
        next(world),
        |_, total: Handle<u64>| total.async_rmi(caller(), add, total.rank() as u64),
        handle,
    );
    world.fence()?;
    assert_eq!(*total.local(), next(world) as u64);
    Ok(())
}

fn broadcast_rmi_runs_once_on_every_member(world: &Group) -> Result<()> {
    let half = world.split(world.rank() % 2, 0)?;
    for group in [world, &half] {
        let callers = group.register(BTreeSet::new());
        let note =
            |callers: &mut BTreeSet<usize>, from| assert!(from == caller() && callers.insert(from));
        callers.broadcast_rmi(note, group.rank());
        assert_eq!(callers.into_inner()?, BTreeSet::from_iter(0..group.size()));
    }
    Ok(())
}

fn reduce_rmi_combines_answers_in_rank_order_for_any_caller(world: &Group) -> Result<()> {
    let rank = world.register(world.rank());
    let reply =
        rank.reduce_rmi(|rank, offset: usize| vec![*rank + offset], 10, |a, b| [a, b].concat());
    assert_eq!(reply.value()?, Vec::from_iter(10..10 + world.size()));
    Ok(())
}

fn slices_of_any_length_arrive_whole_and_aligned(world: &Group) -> Result<()> {
    fn checksum(items: &[u128]) -> u128 {
        assert!(items.as_ptr().is_aligned());
        items
            .iter()
            .step_by(97)
            .chain(items.last())
            .fold(items.len() as u128, |sum, item| sum.rotate_left(1) ^ item)
    }
    let all = Vec::from_iter(0..20_000u128);
    let sums = world.register(Vec::new());
    let lengths = [0, 1, 2, 255, 4096, 20_000];
    for len in lengths {
        let (items, to) = (&all[..len], next(world));
        // The one-byte argument puts the slice at an odd offset, unless the runtime pads.
        sums.slice_rmi(to, |sums, _: u8, items: &[u128]| sums.push(checksum(items)), 1, items);
        let written = sums.slice_future_rmi(to, |_, (), items: &[u128]| checksum(items), (), items);
        let read =
            sums.slice_read_rmi(to, |sums, _: u16, _: &[u8]| sums.last().copied(), 2, &[1, 2, 3]);
        assert_eq!((written.value()?, read.value()?), (checksum(items), Some(checksum(items))));
    }
    assert_eq!(sums.into_inner()?, lengths.map(|len| checksum(&all[..len])));
    Ok(())
}

fn arguments_of_every_size_around_a_buffers_arrive(world: &Group) -> Result<()> {
    let lengths = Vec::from_iter(
        (0..70).chain((7..18).flat_map(|bits| [-41, -9, 0, 1].map(|off| (1 << bits) + off))),
    );
    let seen = world.register(Vec::new());
    for &len in &lengths {
        seen.async_rmi(
            next(world),
            |seen, text: String| seen.push(text.len() as i32),
            "x".repeat(len as usize),
        );
    }
    assert_eq!(seen.into_inner()?, lengths);
    Ok(())
}

testkit::everywhere!(
    functions_closures_and_generics_are_methods,
    a_method_that_wraps_a_method_is_a_method,
    calls_without_arguments_are_all_counted,
    a_handle_is_an_argument_and_an_answer,
    broadcast_rmi_runs_once_on_every_member,
    reduce_rmi_combines_answers_in_rank_order_for_any_caller,
    slices_of_any_length_arrive_whole_and_aligned,
    arguments_of_every_size_around_a_buffers_arrive,
);
