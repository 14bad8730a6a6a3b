//! Exactly once, in order.

use armi::{Group, Handle, Result, caller};

use crate::support::*;

/// For each sender, the number of its next call.
struct Expected(Vec<u32>);

impl Expected {
    fn arrive(&mut self, number: u32) {
        assert_eq!(number, self.0[caller()], "from rank {}", caller());
        self.0[caller()] += 1;
    }
}

fn every_call_runs_once_in_the_order_made(world: &Group) -> Result<()> {
    let expected = world.register(Expected(vec![0; world.size()]));
    for number in 0..200 {
        for to in 0..world.size() {
            expected.async_rmi(to, Expected::arrive, number);
        }
    }
    world.fence()?;
    assert_eq!(expected.local().0, vec![200; world.size()]);
    Ok(())
}

fn order_holds_across_objects(world: &Group) -> Result<()> {
    let log = Log::<usize>::default();
    let objects = [(); 3].map(|()| world.register(log.clone()));
    for number in 0..60 {
        objects[number * number / 7 % 3].async_rmi(next(world), record, number);
    }
    world.fence()?;
    assert_eq!(*log.borrow(), Vec::from_iter(0..60));
    Ok(())
}

fn order_holds_across_kinds_and_sizes_of_call(world: &Group) -> Result<()> {
    let log = Log::<u32>::default();
    let object = world.register(log.clone());
    let to = previous(world);
    let large = vec![7u8; 300_000];
    object.async_rmi(to, record, 0);
    object.slice_rmi(to, |log, number, _: &[u8]| record(log, number), 1, &large);
    object.async_rmi(to, record, 2);
    let future = object.future_rmi(to, record, 3);
    object.async_rmi(
        to,
        |log, (number, _): (u32, String)| record(log, number),
        (4, "x".repeat(100_000)),
    );
    let read = object.read_rmi(to, |log, number| log.borrow_mut().push(number), 5);
    object.try_rmi(
        to,
        |log, number| {
            record(log, number);
            Ok(())
        },
        6,
    );
    object.sync_rmi(to, record, 7)?;
    future.value()?;
    read.value()?;
    world.fence()?;
    assert_eq!(*log.borrow(), Vec::from_iter(0..8));
    Ok(())
}

/// A send may run methods, and they may send too: its own call must be ahead of theirs.
fn calls_of_methods_and_of_main_share_one_order(world: &Group) -> Result<()> {
    struct Numberer {
        sent: Counter,
        log: Handle<Log<u64>>,
    }
    impl Numberer {
        fn send(&self) {
            let number = self.sent.replace(self.sent.get() + 1);
            self.log.async_rmi((self.log.rank() + 1) % self.log.size(), record, number);
        }
    }
    let log = world.register(Log::default());
    let in_main = Numberer { sent: Counter::default(), log: log.handle() };
    let in_methods = world.register(Numberer { sent: in_main.sent.clone(), log: log.handle() });
    for _ in 0..300 {
        in_methods.async_rmi(previous(world), |numberer, ()| numberer.send(), ());
        in_main.send();
    }
    world.fence()?;
    assert_eq!(*log.local().borrow(), Vec::from_iter(0..600));
    Ok(())
}

fn order_holds_in_a_subgroup_beside_traffic_of_its_parent(world: &Group) -> Result<()> {
    let half = world.split(world.rank() % 2, world.size() - world.rank())?;
    let in_world = world.register(Expected(vec![0; world.size()]));
    let in_half = half.register(Expected(vec![0; half.size()]));
    for number in 0..50 {
        (0..half.size()).for_each(|to| in_half.async_rmi(to, Expected::arrive, number));
        (0..world.size()).for_each(|to| in_world.async_rmi(to, Expected::arrive, number));
    }
    world.fence()?;
    assert_eq!(in_half.local().0, vec![50; half.size()]);
    assert_eq!(in_world.local().0, vec![50; world.size()]);
    Ok(())
}

fn a_held_call_does_not_delay_calls_to_other_objects(world: &Group) -> Result<()> {
    let log = Log::<u8>::default();
    let (held, free) = (world.register(log.clone()), world.register(log.clone()));
    let guard = held.local_mut();
    held.async_rmi(next(world), record, 1);
    free.sync_rmi(next(world), record, 2)?;
    world.barrier()?;
    assert_eq!(*log.borrow(), [2]);
    drop(guard);
    world.fence()?;
    assert_eq!(*log.borrow(), [2, 1]);
    Ok(())
}

fn a_held_call_delays_only_its_own_senders_calls_to_that_object(world: &Group) -> Result<()> {
    let (value, free) = (world.register(0), world.register(()));
    let guard = value.local();
    let mut read_behind_the_write = None;
    if world.rank() == last(world) {
        value.async_rmi(0, add, 5);
        read_behind_the_write = Some(value.read_rmi(0, get, ()));
        free.sync_rmi(0, |(), ()| (), ())?;
    }
    world.barrier()?;
    match &read_behind_the_write {
        Some(reply) => assert!(!reply.ready()),
        None => assert_eq!(value.read_rmi(0, get, ()).value()?, 0),
    }
    world.barrier()?;
    drop(guard);
    if let Some(reply) = read_behind_the_write {
        assert_eq!(reply.value()?, 5);
    }
    Ok(())
}

fn held_calls_are_released_in_order_of_arrival(world: &Group) -> Result<()> {
    let (held, free) = (world.register(Vec::new()), world.register(()));
    let turns: Vec<usize> = (0..world.size()).rev().chain(0..world.size()).collect();
    let guard = held.local_mut();
    for &turn in &turns {
        if world.rank() == turn {
            held.async_rmi(0, Vec::push, turn);
            free.sync_rmi(0, |(), ()| (), ())?;
        }
        world.barrier()?;
    }
    drop(guard);
    world.fence()?;
    assert!(world.rank() != 0 || *held.local() == turns, "{:?}", *held.local());
    Ok(())
}

fn a_call_never_overtakes_an_earlier_reply(world: &Group) -> Result<()> {
    let log = Log::<usize>::default();
    let logger = world.register(log.clone());
    let server = world.register(logger.handle());
    let answer = |logger: &mut Handle<Log<usize>>, number: usize| {
        if number % 50 == 49 {
            logger.async_rmi(caller(), record, 2 * number);
        }
        2 * number + 1
    };
    world.barrier()?;
    armi::uninterrupted(|| {
        for number in 0..300 {
            let log = log.clone();
            server
                .future_rmi(next(world), answer, number)
                .then(move |it| log.borrow_mut().push(it));
        }
    });
    world.fence()?;
    let log = log.borrow();
    for (at, &call) in log.iter().enumerate().filter(|(_, entry)| *entry % 2 == 0) {
        assert!(log[at..].iter().all(|&later| later >= call), "{log:?}");
    }
    assert_eq!(log.len(), 306);
    Ok(())
}

testkit::everywhere!(
    a_call_never_overtakes_an_earlier_reply,
    every_call_runs_once_in_the_order_made,
    order_holds_across_objects,
    order_holds_across_kinds_and_sizes_of_call,
    calls_of_methods_and_of_main_share_one_order,
    order_holds_in_a_subgroup_beside_traffic_of_its_parent,
    a_held_call_does_not_delay_calls_to_other_objects,
    a_held_call_delays_only_its_own_senders_calls_to_that_object,
    held_calls_are_released_in_order_of_arrival,
);
