//! The bulk exchange of items.

use std::fmt::Debug;

use armi::{ErrorKind, Exchange, Group, Result, Runtime, Wire};
use serde::{Deserialize, Serialize, Serializer};
use testkit::Setup;

use crate::support::*;

/// Short and long slices in turn, so that items which wait in an outbox could be overtaken.
const LENGTHS: [usize; 8] = [1, 0, 3, 700, 2, 5, 40, 1];

/// Each member sends slices of `lengths` to each, also to itself, and changes the tag now and then.
fn arrives_in_order<T: Wire + Clone + PartialEq + Debug>(
    world: &Group,
    lengths: &[usize],
    item: fn(usize) -> T,
) -> Result<()> {
    let slice = |from: usize, to: usize, number: usize| -> Vec<T> {
        (0..lengths[number]).map(|at| item(at + 3 * from + 50 * to + 7 * number)).collect()
    };
    let inbox = vec![Vec::new(); world.size()];
    let mut exchange = Exchange::<T, _>::new(world, inbox, |inbox, batch| {
        let mut items = Vec::new();
        batch.append_to(&mut items);
        assert!(batch.count() > 0 && batch.count() == items.len() && *batch.items() == items);
        inbox[batch.sender()].extend(items.into_iter().map(|item| (batch.tag(), item)));
    });
    for number in 0..lengths.len() {
        for to in 0..world.size() {
            let send = if number == 6 { Exchange::send_batch } else { Exchange::send };
            send(&mut exchange, to, number / 5, &slice(world.rank(), to, number))?;
        }
    }
    for (from, arrived) in exchange.finish()?.into_iter().enumerate() {
        let tagged = |n| slice(from, world.rank(), n).into_iter().map(move |item| (n / 5, item));
        assert!(arrived == Vec::from_iter((0..lengths.len()).flat_map(tagged)), "from {from}");
    }
    Ok(())
}

fn items_of_any_type_arrive_in_order_with_their_tags(world: &Group) -> Result<()> {
    arrives_in_order(world, &LENGTHS, |n| n as u8)?;
    arrives_in_order(world, &LENGTHS, |n| n as f64 - 0.5)?;
    arrives_in_order(world, &LENGTHS, |n| (n as u16, n % 2 == 0))?;
    arrives_in_order(world, &LENGTHS, |_| ())?;
    arrives_in_order(world, &[2, 30, 1], |n| n.to_string().repeat(n % 3 * 1500))
}

/// The size of each batch that `send` causes on rank 1.
fn batches<T: Wire>(send: fn(&mut Exchange<T, Vec<usize>>) -> Result<()>) -> Vec<usize> {
    let counts = Runtime::threads(2).run(|world| {
        let mut exchange = Exchange::new(world, Vec::new(), |all, batch| all.push(batch.count()));
        if world.rank() == 0 {
            send(&mut exchange)?;
        }
        exchange.finish_all_or_none()
    });
    counts.unwrap().remove(1)
}

#[test]
fn short_slices_are_joined_and_long_ones_cut_but_a_batch_stays_whole() {
    assert_eq!(batches(|it| (0..9000).try_for_each(|n: u64| it.send(1, 0, &[n]))), [8192, 808]);
    assert_eq!(batches(|it| (0..5).try_for_each(|n| it.send(1, n / 3, &[n]))), [3, 2]);
    assert_eq!(batches(|it| it.send(1, 0, &vec![0_u64; 20_000])), [16_384, 3616]);
    assert_eq!(batches(|it| it.send(1, 0, &vec!["x".repeat(40_000); 5])), [2, 2, 1]);
    assert_eq!(batches(|it| it.send_batch(1, 0, &vec![0_u64; 20_000])), [20_000]);
    assert_eq!(batches(|it| it.send_batch(1, 0, &vec!["x".repeat(40_000); 5])), [5]);
    assert_eq!(batches::<u8>(|it| it.send_batch(1, 0, &[])), [0_usize; 0]);
}

#[test]
fn long_slices_of_numbers_are_read_where_they_arrive() -> Result<()> {
    let borrowed = Runtime::threads(2).run(|world| {
        let mut exchange = Exchange::new(world, 0, |borrowed, batch| {
            if let std::borrow::Cow::Borrowed(items) = batch.items() {
                *borrowed += items.len();
            }
        });
        exchange.send(next(world), 0, &vec![1_u64; 3 << 14])?;
        exchange.finish()
    })?;
    assert_eq!(borrowed, [3 << 14; 2]);
    Ok(())
}

/// Rank 0 sends 60 KB to each of 95 others, which is too little to fill a batch for any of them.
/// Returns the most bytes that it has held back.
fn most_held_back<T: Wire>(kilobyte: fn() -> Vec<T>) -> u64 {
    let peaks = Runtime::simulation(armi::sim::Simulation::new(96, 0).steady()).run(|world| {
        let mut exchange = Exchange::new(world, 0, |count, batch| *count += batch.count());
        let (items, mut most) = (kilobyte(), 0);
        if world.rank() == 0 {
            let before = world.stats().bytes_sent;
            for (to, kilobytes) in (0..60).flat_map(|_| 1..world.size()).zip(1_u64..) {
                exchange.send(to, 0, &items)?;
                if to == 1 {
                    world.poll()?;
                    let sent = world.stats().bytes_sent - before;
                    most = most.max((1000 * kilobytes).saturating_sub(sent));
                }
            }
        }
        assert_eq!(exchange.finish()?, 60 * items.len() * world.rank().min(1));
        Ok(most)
    });
    peaks.unwrap()[0]
}

#[test]
fn a_sender_holds_back_little_however_many_members_it_sends_to() {
    for most in [most_held_back(|| vec![1_u64; 125]), most_held_back(|| vec!["x".repeat(992)])] {
        assert!(most < 3 << 20, "{most} of 5.7 MB were held back");
    }
}

#[test]
fn the_runtime_buffers_little_however_much_is_sent() -> Result<()> {
    fn flood<T: Wire>(world: &Group, items: &[T]) -> Result<u64> {
        let mut exchange = Exchange::new(world, 0, |count, batch| *count += batch.count());
        exchange.send(next(world), 0, items)?;
        assert_eq!(exchange.finish()?, items.len());
        Ok(world.stats().peak_buffered_bytes)
    }
    let peaks = Runtime::threads(3).memory(512 << 10).run(|world| {
        flood(world, &vec![0_u64; 1 << 20])?;
        flood(world, &vec!["x".repeat(32 << 10); 256])
    })?;
    assert!(peaks.iter().all(|&peak| peak <= 2 << 20), "{peaks:?} of twice 8 MiB were buffered");
    Ok(())
}

#[derive(Debug, PartialEq, Deserialize)]
struct Even(u8);

impl Serialize for Even {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 % 2 {
            0 => serializer.serialize_newtype_struct("Even", &self.0),
            _ => Err(serde::ser::Error::custom("it is odd")),
        }
    }
}

fn a_bad_rank_or_item_is_an_error_and_the_exchange_goes_on(world: &Group) -> Result<()> {
    let mut exchange = Exchange::new(world, Vec::new(), |inbox, batch| batch.append_to(inbox));
    let error = exchange.send(world.size(), 0, &[Even(0)]).unwrap_err(); // line: no member
    assert_mentions(&error, &["in a group of"]);
    assert_names_lines(&error, &["no member"]);
    let error = exchange.send(next(world), 0, &[Even(2), Even(3), Even(4)]).unwrap_err();
    assert_mentions(&error, &["it is odd"]);
    exchange.send_batch(next(world), 0, &[Even(6), Even(7)]).unwrap_err();
    exchange.send(next(world), 0, &[Even(8)])?;
    assert_eq!(exchange.finish()?, [Even(2), Even(8)]);
    Ok(())
}

fn members_that_differ_in_the_type_of_item_end_the_run(setup: &Setup) {
    fn pass_on<T: Wire>(world: &Group, item: T) -> Result<()> {
        let mut exchange = Exchange::new(world, (), |(), _| ());
        exchange.send(next(world), 0, &[item])?;
        exchange.finish()
    }
    if setup.locations() > 1 {
        let error = setup.failure(|world| {
            if world.rank() == 0 { pass_on(world, 1_u64) } else { pass_on(world, 1.0) }
        });
        assert_eq!(error.kind(), ErrorKind::Mismatch);
        assert_mentions(&error, &["items of another exchange"]);
    }
}

testkit::everywhere!(
    items_of_any_type_arrive_in_order_with_their_tags,
    a_bad_rank_or_item_is_an_error_and_the_exchange_goes_on,
    members_that_differ_in_the_type_of_item_end_the_run,
);
