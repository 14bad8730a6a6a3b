//! Random programs on objects that keep moving.
//!
//! Every call carries its number among the calls from its sender to its object, and the object checks that they come
//! one by one. Calls come from the program, from objects, and from the methods of a ring that never rests, so some
//! are made in the middle of a move.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use armi::{Group, Handle, Result, Runtime};
use pcontainers::objects::{Balancer, Loads, ObjectsHandle, PObjects, Strategy};
use serde::{Deserialize, Serialize};
use testkit::Dice;

testkit::everywhere!(calls_run_once_and_in_order);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Sender {
    Location(usize),
    Object(usize),
}

type Objects = ObjectsHandle<usize, Counter>;

#[derive(Default, Serialize, Deserialize)]
struct Counter {
    key: usize,
    sent: BTreeMap<usize, u32>,
    received: BTreeMap<Sender, u32>,
}

#[derive(Serialize, Deserialize)]
struct Call {
    objects: Objects,
    sender: Sender,
    number: u32,
    /// It decides the calls that this one causes.
    seed: u64,
    depth: u32,
}

fn send(
    objects: Objects,
    sender: Sender,
    sent: &mut BTreeMap<usize, u32>,
    dice: &mut Dice,
    depth: u32,
) {
    let key = dice.below(objects.len());
    let number = sent.entry(key).or_default();
    *number += 1;
    let call = Call { objects, sender, number: *number, seed: dice.below(1 << 30) as u64, depth };
    match dice.below(3) {
        0 => objects.async_rmi(&key, Counter::receive, call),
        1 => drop(objects.future_rmi(&key, Counter::receive, call)),
        _ => objects.slice_rmi(
            &key,
            |it, call, _| it.receive(call),
            call,
            &vec![0_u8; dice.below(3000)],
        ),
    }
}

impl Counter {
    fn receive(&mut self, call: Call) {
        let count = self.received.entry(call.sender).or_default();
        *count += 1;
        assert_eq!(*count, call.number, "from {:?} to {}", call.sender, self.key);
        let mut dice = Dice::new(call.seed);
        for _ in 0..dice.below(3).min(call.depth as usize) {
            send(call.objects, Sender::Object(self.key), &mut self.sent, &mut dice, call.depth - 1);
        }
    }
}

/// What a location has sent, from its program and from its stop on the ring.
struct Stop {
    ring: Handle<Stop>,
    objects: Objects,
    sent: BTreeMap<usize, u32>,
    dice: Dice,
    is_open: bool,
}

impl Stop {
    fn call(&mut self) {
        send(self.objects, Sender::Location(self.ring.rank()), &mut self.sent, &mut self.dice, 3);
    }

    fn visit(&mut self, visits_left: u32) {
        if self.is_open && visits_left > 0 {
            self.call();
            self.ring.async_rmi(self.dice.below(self.ring.size()), Stop::visit, visits_left - 1);
        }
    }
}

struct Anywhere(RefCell<Dice>);

impl Strategy for Anywhere {
    /// Two objects on one location have all the load. Parting them makes any answer pay.
    fn assign(&self, group: &Group, loads: &Loads<'_>) -> Result<Vec<usize>> {
        let mut heavy = 0..;
        let mut dice = self.0.borrow_mut();
        let target = |&load: &f64| {
            if load > 0.0 {
                (group.rank() + heavy.next().unwrap()) % group.size()
            } else {
                dice.below(group.size())
            }
        };
        Ok(loads.objects.iter().map(target).collect())
    }
}

/// Returns how many objects have moved.
fn run(world: &Group, seed: u64) -> Result<usize> {
    let mut common = Dice::new(seed);
    let len = world.size() + 1 + common.below(6);
    let mut objects = PObjects::from_fn(world, len, |key| Counter { key, ..Counter::default() })?;
    let (handle, dice) = (objects.handle(), || Dice::new(seed << 16 | world.rank() as u64));
    let ring = world.register_with(|ring| Stop {
        ring,
        objects: handle,
        sent: BTreeMap::new(),
        dice: dice(),
        is_open: true,
    });
    let mut moved = 0;
    for _ in 0..4 {
        ring.async_rmi(world.rank(), Stop::visit, 10 + common.below(60) as u32);
        (0..common.below(8)).for_each(|_| ring.local_mut().call());
        // Some location has two objects, since there are more objects than locations.
        let own = Vec::from_iter(objects.local().iter().map(|(&key, _)| key).take(2));
        let pair = world.all_reduce(own, |a, b| if a.len() == 2 { a } else { b })?;
        let settings = Balancer::new().load(|key, _| f64::from(pair.contains(key)));
        moved += objects
            .balance_with(&settings.strategy(Anywhere(
                Dice::new(common.below(99) as u64 + world.rank() as u64).into(),
            )))?
            .moved;
    }
    ring.local_mut().is_open = false;
    world.fence()?;

    let (local, own) = (objects.local(), Sender::Location(world.rank()));
    let mut sent = Vec::from_iter(ring.local().sent.iter().map(|(&to, &count)| (own, to, count)));
    let mut received = Vec::new();
    for (&key, counter) in local.iter() {
        assert_eq!(key, counter.key);
        sent.extend(counter.sent.iter().map(|(&to, &count)| (Sender::Object(key), to, count)));
        received.extend(counter.received.iter().map(|(&from, &count)| (from, key, count)));
    }
    assert_eq!(
        crate::support::sorted_union(world, sent)?,
        crate::support::sorted_union(world, received)?
    );
    Ok(moved)
}

fn calls_run_once_and_in_order(world: &Group) -> Result<()> {
    let moved = (0..3).map(|seed| run(world, seed)).sum::<Result<usize>>()?;
    assert!(moved >= 12 || world.size() == 1);
    Ok(())
}

fn simulate(seeds: Range<u64>) {
    for seed in seeds {
        Runtime::simulated(2 + seed as usize % 5, seed)
            .run(|world| run(world, seed))
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}

#[test]
fn some_schedules_keep_the_order() {
    simulate(0..40);
}

#[test]
#[ignore = "slow"]
fn many_schedules_keep_the_order() {
    simulate(40..10_000);
}
