//! Groups whose failure is contained.

use std::rc::Rc;
use std::time::Duration;

use armi::sim::{Moment, Simulation};
use armi::{Error, ErrorKind, Group, Handle, Result, Runtime};
use testkit::Setup;

use crate::support::*;

/// Every member gets the same error from `job`, and the run goes on with its data.
#[track_caller]
fn failure_of(world: &Group, job: impl Fn(&Group) -> Result<()>) -> Result<Error> {
    let total = world.register(0);
    total.async_rmi(0, add, 1);
    let error = world.contain(job).unwrap_err();
    world.agree("the error", error.clone())?;
    total.async_rmi(0, add, 1);
    world.fence()?;
    assert_eq!(total.read_rmi(0, get, ()).value()?, 2 * world.size() as u64);
    assert_eq!(world.contain(|next| next.all_reduce(1, |a, b| a + b))?, world.size());
    Ok(error)
}

/// Keeps calls in flight for ever.
fn bounce(_: &mut Rc<()>, this: Handle<Rc<()>>) {
    this.async_rmi((this.rank() + 1) % this.size(), bounce, this);
}

fn a_success_is_fenced_and_its_objects_stay_usable(world: &Group) -> Result<()> {
    let total = world.contain(|job| {
        let total = job.register(0);
        total.async_rmi(next(job), add, 1);
        Ok(total)
    })?;
    assert_eq!(*total.local(), 1);
    total.async_rmi(next(world), add, 1);
    world.fence()?;
    assert_eq!(total.into_inner()?, 2);
    Ok(())
}

fn an_error_or_a_panic_reaches_members_whatever_they_do(world: &Group) -> Result<()> {
    for panics in [false, true] {
        let piece = Rc::new(());
        let error = failure_of(world, |job| {
            let ring = job.register(piece.clone());
            ring.async_rmi(0, bounce, ring.handle());
            match (last(job) - job.rank()) % 4 {
                0 if panics => panic!("on purpose"),
                0 => Err(Error::other("on purpose")),
                1 => job.split(0, 0)?.fence(),
                2 => job.promise::<()>().1.value(),
                _ => loop {
                    ring.slice_rmi(0, |_, (), _| (), (), &[0_u8; 1000]);
                },
            }
        })?;
        assert_eq!(error.kind(), if panics { ErrorKind::Panic } else { ErrorKind::Other });
        assert_mentions(&error, &["on purpose", "rank "]);
        assert_eq!(Rc::strong_count(&piece), 1, "the group's pieces are freed");
    }
    Ok(())
}

fn so_does_one_in_a_method_a_continuation_or_a_timer(world: &Group) -> Result<()> {
    let outer = world.register(());
    let jobs: [&dyn Fn(&Group); 4] = [
        &|job| job.register(()).async_rmi(last(job), |(), ()| panic!("on purpose"), ()),
        &|job| job.register(()).try_rmi(0, |(), ()| Err(Error::other("on purpose")), ()),
        &|_| outer.future_rmi(0, |(), ()| (), ()).then(|()| panic!("on purpose")),
        &|job| drop(job.after(MOMENT, || armi::fail(Error::other("on purpose")))),
    ];
    for start in jobs {
        let error = failure_of(world, |job| {
            start(job);
            job.wait_until_timeout(AGES, || false).map(drop)
        })?;
        assert_mentions(&error, &["on purpose"]);
    }
    Ok(())
}

fn members_that_disagree_get_both_lines(world: &Group) -> Result<()> {
    if world.size() > 1 {
        let job = |job: &Group| if job.rank() == 0 { job.barrier() } else { Ok(()) }; // line: barrier
        let error = failure_of(world, job)?;
        assert_eq!(error.kind(), ErrorKind::Mismatch);
        assert_mentions(&error, &["barrier", "the end of contain"]);
        assert_names_lines(&error, &["barrier"]);
    }
    Ok(())
}

fn collectives_and_objects_of_outer_groups_are_refused(world: &Group) -> Result<()> {
    let misuses: [fn(&Group) -> Result<()>; 3] =
        [Group::fence, |outer| outer.recover().map(drop), |outer| outer.register(()).into_inner()];
    for misuse in misuses {
        assert_mentions(&failure_of(world, |_| misuse(world))?, &["from outside `contain`"]);
    }
    Ok(())
}

fn what_a_failed_group_has_left_never_runs(world: &Group) -> Result<()> {
    let (runs, outer) = (Counter::default(), world.register(()));
    let guard = outer.local_mut();
    let mut escaped = None;
    let outcome = world.contain(|job| {
        let (mut by_timer, mut by_reply) = (runs.clone(), runs.clone());
        job.after(AGES, move || count(&mut by_timer, ()));
        outer.future_rmi(job.rank(), |(), ()| (), ()).then(move |()| count(&mut by_reply, ()));
        let object = escaped.insert(job.register(runs.clone()));
        let _guard = object.local_mut();
        object.async_rmi(job.rank(), count, ());
        job.poll()?;
        Err::<(), _>(Error::other("on purpose"))
    });
    assert!(outcome.is_err());
    drop(guard);
    // A member that heard of the failure before it got so far has nothing.
    if let Some(object) = escaped {
        object.async_rmi(0, count, ());
        assert!(object.sync_rmi(0, count, ()).is_err());
        assert_mentions(&object.fence().unwrap_err(), &["on purpose"]);
    }
    world.fence()?;
    world.fence()?;
    assert_eq!((runs.get(), Rc::strong_count(&runs)), (0, 1));
    Ok(())
}

fn outer_timers_and_late_calls_on_its_handles_outlast_a_failure(world: &Group) -> Result<()> {
    let (mut handle, rung) = (None, Counter::default());
    let outcome = world.contain(|job| {
        let mut bell = rung.clone();
        world.after(MOMENT, move || count(&mut bell, ()));
        handle = Some(job.register(0).handle());
        Err::<(), _>(Error::other("on purpose"))
    });
    assert!(outcome.is_err());
    handle.unwrap().async_rmi(0, add, 1);
    world.wait_until(|| rung.get() == 1)?;
    world.fence()
}

fn a_result_is_freed_with_its_group_if_another_member_fails(world: &Group) -> Result<()> {
    let piece = Rc::new(());
    let outcome = world.contain(|job| {
        let object = job.register(piece.clone());
        if job.rank() == last(job) { Err(Error::other("on purpose")) } else { Ok(object) }
    });
    assert!(outcome.is_err() && Rc::strong_count(&piece) == 1);
    Ok(())
}

fn an_inner_failure_spares_the_outer_group_but_not_the_reverse(world: &Group) -> Result<()> {
    let failures = world.contain(|job| {
        let half = job.split(job.rank() % 2, 0)?;
        let outcome =
            half.contain(|_| if job.rank() == 0 { Err(Error::other("inner")) } else { Ok(()) });
        job.all_reduce(usize::from(outcome.is_err()), |a, b| a + b)
    })?;
    assert_eq!(failures, world.size().div_ceil(2));

    let error = failure_of(world, |job| match job.split(usize::from(job.rank() == 0), 0)? {
        _ if job.rank() == 0 => Err(Error::other("outer")),
        others => others.contain(|inner| inner.wait_until_timeout(AGES, || false).map(drop)),
    })?;
    assert_mentions(&error, &["outer"]);
    Ok(())
}

fn a_failure_in_a_method_of_an_outer_object_ends_the_run(setup: &Setup) {
    let error = setup.failure(|world| {
        let outer = world.register(());
        let outcome = world.contain(|_| {
            outer.try_rmi(0, |(), ()| Err(Error::other("on purpose")), ());
            Ok(())
        });
        drop(outcome);
        world.fence()
    });
    assert_mentions(&error, &["on purpose"]);
}

fn a_deadlock_is_proved_while_the_rest_of_the_run_is_busy(world: &Group) -> Result<()> {
    fn tick(is_stopped: &mut bool, this: Handle<bool>) {
        if !*is_stopped {
            this.async_rmi((this.rank() + 1) % this.size(), tick, this);
        }
    }
    let (_waker, service) = (world.waker(), world.detached()?.register(false));
    if !world.is_simulated() {
        service.async_rmi(0, tick, service.handle());
    }
    let error = failure_of(world, |job| {
        let piece = job.register(());
        let _guard = piece.local_mut(); // line: guard
        job.barrier()?;
        if job.rank() == 0 { piece.sync_rmi(last(job), |(), ()| (), ()) } else { job.barrier() }
    })?;
    *service.local_mut() = true;
    assert_eq!(error.kind(), ErrorKind::Deadlock);
    assert_names_lines(&error, &["guard"]);
    Ok(())
}

fn a_loop_of_waits_is_a_deadlock_while_a_background_timer_ticks(world: &Group) -> Result<()> {
    fn tick(job: Group) {
        job.clone().after(Duration::from_millis(20), move || tick(job)).background();
    }
    let error = failure_of(world, |job| -> Result<()> {
        tick(job.clone());
        loop {
            job.wait()?;
        }
    })?;
    assert_eq!(error.kind(), ErrorKind::Deadlock);
    Ok(())
}

fn a_deadlock_that_involves_the_outside_is_contained_too(world: &Group) -> Result<()> {
    let outer = world.register(());
    let error = failure_of(world, |_| {
        let _guard = outer.local_mut();
        outer.sync_rmi(next(world), |(), ()| (), ())
    })?;
    assert_eq!(error.kind(), ErrorKind::Deadlock);
    Ok(())
}

fn a_deadlock_through_an_outer_job_fails_the_inner_one(world: &Group) -> Result<()> {
    let _waker = world.waker();
    let outcome = world.contain(|job| {
        let piece = job.register(());
        let guard = piece.local_mut();
        let outcome = job.contain(|_| piece.sync_rmi(next(job), |(), ()| (), ()));
        drop(guard);
        Ok(outcome)
    })?;
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Deadlock);
    Ok(())
}

fn waiting_for_the_outside_or_for_a_timer_is_no_deadlock(world: &Group) -> Result<()> {
    const LONG: Duration = Duration::from_millis(700);
    let outer = world.register(7);
    let part = world.split(usize::from(world.rank() == 0), 0)?;
    if world.rank() == 0 {
        compute(world, LONG);
    }
    let asked_before = outer.read_rmi(0, get, ());
    part.contain(|_| asked_before.value())?;
    if world.rank() == 0 {
        compute(world, LONG);
    }
    part.contain(|job| {
        assert_eq!(outer.read_rmi(0, get, ()).value()?, 7);
        let mut rung = Counter::default();
        let watched = rung.clone();
        job.after(LONG, move || count(&mut rung, ()));
        job.wait_until(|| watched.get() == 1)
    })
}

#[test]
fn a_loss_fails_the_group_and_is_survived() {
    for seed in 0..60 {
        let machine = Simulation::new(4, seed).kill_any(Moment::WithinMessages(0..30));
        let run = Runtime::simulation(machine).resilient(true).run(|world| {
            world.retry(|survivors| {
                survivors.contain(|job| (0..10).try_fold(0, |_, _| job.all_reduce(1, |a, b| a + b)))
            })
        });
        let sizes = run.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert!(sizes == [3; 3] || sizes == [4; 3] || sizes == [4; 4], "seed {seed}: {sizes:?}");
    }
}

testkit::everywhere!(
    a_success_is_fenced_and_its_objects_stay_usable,
    an_error_or_a_panic_reaches_members_whatever_they_do,
    so_does_one_in_a_method_a_continuation_or_a_timer,
    members_that_disagree_get_both_lines,
    collectives_and_objects_of_outer_groups_are_refused,
    what_a_failed_group_has_left_never_runs,
    outer_timers_and_late_calls_on_its_handles_outlast_a_failure,
    a_result_is_freed_with_its_group_if_another_member_fails,
    an_inner_failure_spares_the_outer_group_but_not_the_reverse,
    a_failure_in_a_method_of_an_outer_object_ends_the_run,
);
testkit::everywhere!(
    sleepy: a_deadlock_is_proved_while_the_rest_of_the_run_is_busy,
    a_loop_of_waits_is_a_deadlock_while_a_background_timer_ticks,
    a_deadlock_that_involves_the_outside_is_contained_too,
    a_deadlock_through_an_outer_job_fails_the_inner_one,
    waiting_for_the_outside_or_for_a_timer_is_no_deadlock,
);
