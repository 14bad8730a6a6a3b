//! Replies as futures.

use std::cell::{Cell, RefCell};

use armi::{Error, ErrorKind, Group, Handle, Reply, Result, Runtime};
use futures::channel::oneshot;
use futures::future::{Either, join_all, select};
use futures::stream::{FuturesUnordered, StreamExt};

use crate::support::*;

/// Asks the owner of `number` for the next one.
fn successor(ranks: &Handle<usize>, number: usize) -> Reply<usize> {
    let answer = |rank: &usize, (number, size): (usize, usize)| {
        assert_eq!(number % size, *rank);
        number + 1
    };
    ranks.read_rmi(number % ranks.size(), answer, (number, ranks.size()))
}

async fn add_three(ranks: &Handle<usize>, number: usize) -> Result<usize> {
    successor(ranks, successor(ranks, successor(ranks, number).await?).await?).await
}

fn the_combinators_of_the_futures_crate_work(world: &Group) -> Result<()> {
    let ranks = world.register(world.rank());
    // `join_all` gives the futures wakers of its own only if they are many.
    for count in [5, 70] {
        let sums = world.block_on(join_all((0..count).map(|number| add_three(&ranks, number))))?;
        assert_eq!(sums.into_iter().collect::<Result<Vec<_>>>()?, Vec::from_iter(3..count + 3));
    }
    let all = FuturesUnordered::from_iter((0..50).map(|number| successor(&ranks, number)));
    let sum = all.fold(0, async |sum, next| sum + next.unwrap());
    assert_eq!(world.block_on(sum)?, 50 * 51 / 2);

    let (responder, promised) = world.promise();
    let Either::Right((first, promised)) =
        world.block_on(select(promised, successor(&ranks, 1)))?
    else {
        panic!("nobody has answered the promise");
    };
    responder.respond('x');
    assert_eq!((first?, promised.value()?), (2, 'x'));
    Ok(())
}

fn a_future_may_block_and_start_other_futures(world: &Group) -> Result<()> {
    let ranks = world.register(world.rank());
    let sums = world.map_async(0..3, async |number| {
        let (first, early) = (successor(&ranks, number).await?, successor(&ranks, 10));
        let inner = world.block_on(add_three(&ranks, first))??;
        Ok(successor(&ranks, inner).value()? + early.await?)
    })?;
    assert_eq!(sums, [16, 17, 18]);
    Ok(())
}

fn the_first_error_ends_a_loop_of_futures(world: &Group) -> Result<()> {
    let ranks = world.register(world.rank());
    let outcome =
        world.for_each_async(0..50, async |number| match add_three(&ranks, number).await? {
            20 => Err(Error::other("twenty")),
            _ => Ok(()),
        });
    assert_mentions(&outcome.unwrap_err(), &["twenty"]);
    assert_eq!(world.map_async([4], async |number| add_three(&ranks, number).await)?, [7]);
    Ok(())
}

fn and_then_makes_a_chain_that_a_fence_covers(world: &Group) -> Result<()> {
    let (object, last) = (world.register(world.rank()), Log::default());
    let (ranks, noted) = (object.handle(), last.clone());
    let next = move |number| successor(&ranks, number);
    assert_eq!(world.block_on(next(0).and_then(next).map(|n| 10 * n).and_then(next))??, 21);
    next(0).and_then(next).and_then(next).then(move |number| noted.borrow_mut().push(number));
    world.fence()?;
    assert_eq!(*last.borrow(), [3]);
    Ok(())
}

fn another_executor_works_too(world: &Group) -> Result<()> {
    let ranks = world.register(world.rank());
    assert_eq!(futures::executor::block_on(add_three(&ranks, 1))?, 4);
    // It takes over a set that has left its wakers with the replies.
    let (responder, promised) = world.promise();
    let mut set = FuturesUnordered::from_iter([promised, successor(&ranks, 1)]);
    assert_eq!(world.block_on(set.next())?, Some(Ok(2)));
    responder.respond(9);
    assert_eq!(futures::executor::block_on(set.next()), Some(Ok(9)));
    Ok(())
}

testkit::everywhere!(
    the_combinators_of_the_futures_crate_work,
    a_future_may_block_and_start_other_futures,
    the_first_error_ends_a_loop_of_futures,
    and_then_makes_a_chain_that_a_fence_covers,
    another_executor_works_too,
);

#[test]
fn thousands_are_in_flight_and_their_calls_are_coarsened() -> Result<()> {
    const ITEMS: usize = 10_000;
    let stats = Runtime::threads(2).run(|world| {
        let (ranks, running, most) = (world.register(world.rank()), Cell::new(0), Cell::new(0));
        let sums = world.map_async(0..ITEMS, async |number| {
            running.set(running.get() + 1);
            most.set(most.get().max(running.get()));
            let sum = add_three(&ranks, number).await;
            running.set(running.get() - 1);
            sum
        })?;
        assert!(sums.into_iter().eq(3..ITEMS + 3));
        assert!((2000..=2048).contains(&most.get()), "{most:?}");
        Ok(world.stats())
    })?;
    assert!(stats.iter().all(|it| it.calls_sent > 20 * it.messages_sent), "{stats:?}");
    Ok(())
}

#[test]
fn a_long_chain_does_not_overflow_the_stack() -> Result<()> {
    fn count_up(ranks: Handle<usize>, from: usize) -> Reply<usize> {
        match from {
            30_000 => Reply::from_value(from),
            _ => successor(&ranks, from).and_then(move |next| count_up(ranks, next)),
        }
    }
    let counted = Runtime::threads(1).run(|world| {
        let ranks = world.register(0);
        count_up(*ranks, 0).value()
    })?;
    assert_eq!(counted, [30_000]);
    Ok(())
}

#[test]
fn a_deadlock_names_the_lines_that_wait() {
    let run = Runtime::simulated(2, 0).run(|world| {
        let (_responder, promised) = world.promise::<()>();
        let waiting = async {
            promised.await?; // line: await
            Ok(())
        };
        world.block_on(waiting)? // line: block_on
    });
    let error = run.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Deadlock);
    assert_names_lines(&error, &["await", "block_on"]);
}

#[test]
fn a_contained_group_that_awaits_a_reply_from_outside_is_not_deadlocked() -> Result<()> {
    let answers = Runtime::simulated(2, 0).run(|world| {
        let (responder, promised) = world.promise();
        world.after(AGES, || responder.respond(7));
        world.contain(|job| job.block_on(promised)?)
    })?;
    assert_eq!(answers, [7, 7]);
    Ok(())
}

#[test]
fn calls_leave_although_the_future_never_had_to_wait() -> Result<()> {
    let runtime = Runtime::threads(2).buffer(armi::BufferSize::Bytes(4096));
    let sent = runtime.run(|world| {
        let sum = world.register(0);
        world.block_on(async { sum.async_rmi(next(world), add, 1) })?;
        world.for_each_async([1], async |one| {
            sum.async_rmi(next(world), add, one);
            Ok(())
        })?;
        Ok(world.stats().messages_sent)
    })?;
    assert_eq!(sent, [2, 2]);
    Ok(())
}

#[test]
fn another_thread_wakes_a_future_whose_location_keeps_a_waker() -> Result<()> {
    let answers = Runtime::threads(2).run(|world| {
        let ((sender, receiver), waker) = (oneshot::channel(), world.waker());
        std::thread::spawn(move || {
            std::thread::sleep(20 * MOMENT);
            sender.send(7).unwrap();
            drop(waker);
        });
        world.block_on(receiver)
    })?;
    assert_eq!(answers, [Ok(7), Ok(7)]);
    Ok(())
}

#[test]
fn a_lost_rank_fails_what_awaits_it_and_nothing_else() -> Result<()> {
    for seed in 0..20 {
        let survivors = Runtime::simulated(3, seed).resilient(true).run(|world| {
            let group = world.tolerant()?;
            let ranks = group.register(group.rank());
            let _held = (group.rank() == 2).then(|| ranks.local_mut());
            world.recover()?;
            if group.rank() == 2 {
                world.wait_until_timeout(MOMENT, || false)?;
                world.die();
            }
            let handle = *ranks;
            let chain = successor(&ranks, 1).and_then(move |number| successor(&handle, number));
            let many = FuturesUnordered::from_iter([successor(&ranks, 5)]).collect::<Vec<_>>();
            let all =
                async { futures::join!(successor(&ranks, 2), chain, many, successor(&ranks, 0)) };
            let (direct, chained, mut many, unharmed) = group.block_on(all)?;
            for failed in [direct, chained, many.remove(0)] {
                assert_eq!(failed.unwrap_err().lost_ranks(), [2]);
            }
            unharmed
        })?;
        assert_eq!(survivors, [1, 1]);
    }
    Ok(())
}

#[test]
fn the_simulator_replays_the_order_in_which_futures_end() -> Result<()> {
    let order = |seed| {
        Runtime::simulated(4, seed).run(|world| {
            let (ranks, ended) = (world.register(world.rank()), RefCell::new(Vec::new()));
            world.for_each_async(0..40, async |number| {
                let both =
                    FuturesUnordered::from_iter([number, 50].map(|it| add_three(&ranks, it)));
                let sums: Vec<Result<usize>> = both.collect().await;
                ended.borrow_mut().push((sums, world.now()));
                Ok(())
            })?;
            Ok(ended.into_inner())
        })
    };
    assert!(order(1)? == order(1)? && order(1)? != order(2)?);
    Ok(())
}

#[test]
fn a_method_cannot_block_on_a_future() {
    let run = Runtime::simulated(1, 0).run(|world| {
        world.register(world.clone()).try_rmi(0, |world, ()| world.block_on(async {}), ());
        Ok(())
    });
    assert_mentions(&run.unwrap_err(), &["block_on inside a method"]);
}
