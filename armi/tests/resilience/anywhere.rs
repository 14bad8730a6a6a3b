//! Deaths at chosen points, on every transport.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use armi::{ErrorKind, Group, Handle, Result};

use crate::ring_rounds;

fn rank_0_dies_and_then_its_successor(world: &Group) -> Result<()> {
    let members = ring_rounds(world, |group, round| {
        if group.rank() == 0 && group.size() > 3 && round == 1 {
            group.die();
        }
    })?;
    assert_eq!(members, [2, 3, 4]);
    Ok(())
}

/// Rank 1 dies inside `recover`, as the coordinator, while it waits for rank 4.
fn another_dies_during_the_recovery(world: &Group) -> Result<()> {
    let lasting = world.tolerant()?;
    world.recover()?;
    match world.rank() {
        0 => world.die(),
        1 => {
            lasting.wait_until(|| lasting.is_lost(0))?;
            let doomed = lasting.clone();
            let _timer = lasting.after(Duration::from_millis(20), move || doomed.die());
            world.recover()?;
            unreachable!("rank 4 has not come");
        }
        4 => lasting.wait_until(|| lasting.is_lost(1))?,
        _ => {}
    }
    assert_eq!(ring_rounds(&world.recover()?, |_, _| ())?, [2, 3, 4]);
    Ok(())
}

fn every_kind_of_wait_names_the_lost_rank(world: &Group) -> Result<()> {
    let (object, pair) = (world.register(7), world.split(world.rank() / 2, 0)?);
    world.recover()?;
    if world.rank() == 2 {
        world.die();
    }
    let (_never_answered, promised) = world.promise::<()>();
    let errors = [
        world.wait_until(|| false).err(),
        world.poll().err(),
        world.wait().err(),
        promised.value().err(),
        object.sync_rmi(0, |_, ()| (), ()).err(),
        object.fence().err(),
        pair.barrier().err(),
    ];
    for error in errors.map(Option::unwrap) {
        assert_eq!((error.to_string().as_str(), error.lost_ranks()), ("lost rank 2", &[2][..]));
    }
    assert_eq!((world.lost(), *object.local()), (vec![2], 7));
    Ok(())
}

fn only_replies_from_the_dead_and_collectives_fail(world: &Group) -> Result<()> {
    let group = world.tolerant()?;
    world.recover()?;
    if group.rank() == 0 {
        group.die();
    }
    let (object, other) = (group.register(group.rank()), 3 - group.rank());
    let mourned = Rc::new(Cell::new(0));
    let _watch = group.on_loss({
        let mourned = mourned.clone();
        move |rank| mourned.set(mourned.get() + 1 + rank)
    });
    let (responder, promised) = group.promise();
    let from_the_dead = object.future_rmi(0, |rank, ()| *rank, ());
    object.future_rmi(0, |_, ()| (), ()).then(|()| panic!("the dead do not answer"));
    // More than the budget: this ends only if the credit comes back.
    let page = vec![0_u8; 1 << 20];
    (0..20).for_each(|_| object.slice_rmi(0, |_, (), _| (), (), &page));
    assert_eq!(from_the_dead.value().unwrap_err().lost_ranks(), [0]);
    assert_eq!(object.sync_rmi(0, |_, ()| (), ()).unwrap_err().kind(), ErrorKind::Lost);
    assert_eq!(object.sync_rmi(other, |rank, ()| *rank, ())?, other);
    let answer = |rank: &mut usize, responder: armi::Responder<usize>| responder.respond(*rank);
    object.async_rmi(other, answer, responder);
    assert_eq!(promised.value()?, other);
    assert_eq!(group.barrier().unwrap_err().kind(), ErrorKind::Lost);
    group.poll()?;
    assert_eq!(mourned.get(), 1);
    Ok(())
}

/// Between processes the message is far more than a ring holds, so only its first parts are written.
fn a_message_that_was_cut_short_never_runs_in_part(world: &Group) -> Result<()> {
    const WORDS: usize = 6 << 20;
    let group = world.tolerant()?;
    let lengths = group.register(Vec::new());
    world.recover()?;
    if group.rank() == 1 {
        let note = |lengths: &mut Vec<usize>, (), words: &[u64]| {
            assert_eq!(words.last(), Some(&7));
            lengths.push(words.len());
        };
        lengths.slice_future_rmi(0, note, (), &[7]).value()?;
        lengths.slice_rmi(0, note, (), &vec![7; WORDS]);
        group.die();
    }
    group.wait_until(|| group.is_lost(1))?;
    assert!(group.rank() != 0 || matches!(lengths.local()[..], [1] | [1, WORDS]));
    assert_eq!(ring_rounds(world, |_, _| ())?, [0, 2]);
    Ok(())
}

/// Rank 1 forwards far more than rank 0's budget to rank 2, and rank 0 hears of the death first.
fn credit_for_calls_forwarded_to_the_dead_comes_back(world: &Group) -> Result<()> {
    let compute = |group: &Group, milliseconds| {
        let time = Duration::from_millis(milliseconds);
        if group.is_simulated() { group.charge(time) } else { std::thread::sleep(time) }
    };
    let page = vec![0_u8; 1 << 20];
    let group = world.tolerant()?;
    let relay = group.register(group.clone());
    world.recover()?;
    if group.rank() == 0 {
        let forward = move |group: &mut Group, this: Handle<Group>, page: &[u8]| {
            this.async_rmi(2, |group, ()| group.die(), ());
            group.flush();
            compute(group, 50);
            (0..40).for_each(|_| this.slice_rmi(2, |_, (), _| (), (), page));
        };
        relay.slice_rmi(1, forward, relay.handle(), &page);
    }
    group.wait_until(|| group.is_lost(2))?;
    let survivors = world.recover()?;
    let sink = survivors.register(());
    (0..20).for_each(|_| sink.slice_rmi(1 - survivors.rank(), |_, (), _| (), (), &page));
    survivors.fence()
}

fn retry_repeats_until_nobody_is_lost(world: &Group) -> Result<()> {
    let ranks = world.retry(|survivors| {
        if survivors.rank() == 0 && survivors.size() > 2 {
            world.die();
        }
        survivors.all_gather(world.rank())
    })?;
    assert_eq!(ranks, [2, 3]);
    assert_eq!(
        world.retry(|_| "x".parse::<u8>().map_err(Into::into)).unwrap_err().kind(),
        ErrorKind::Parse
    );
    Ok(())
}

fn the_last_survivor_finishes_alone(world: &Group) -> Result<()> {
    // A death while another process is still starting would fail the job.
    world.recover()?;
    if world.rank() != 2 {
        world.die();
    }
    assert_eq!(ring_rounds(world, |_, _| ())?, [2]);
    Ok(())
}

fn a_death_after_the_others_have_returned(world: &Group) -> Result<()> {
    world.recover()?;
    if world.rank() == 0 {
        world.wait_until_timeout(Duration::from_millis(30), || false)?;
        world.die();
    }
    Ok(())
}

testkit::with_deaths! {
    rank_0_dies_and_then_its_successor: 3 of 5,
    another_dies_during_the_recovery: 3 of 5,
    every_kind_of_wait_names_the_lost_rank: 2 of 3,
    only_replies_from_the_dead_and_collectives_fail: 2 of 3,
    a_message_that_was_cut_short_never_runs_in_part: 2 of 3,
    credit_for_calls_forwarded_to_the_dead_comes_back: 2 of 3,
    retry_repeats_until_nobody_is_lost: 2 of 4,
    the_last_survivor_finishes_alone: 1 of 4,
    a_death_after_the_others_have_returned: 2 of 3,
}
