//! What takes real processes: signals at any instant, exit statuses, and what is said at start-up.

use std::rc::Rc;
use std::time::Duration;

use armi::{Error, Group, Result, Runtime};
use testkit::signals::{HEARTBEAT, NAP, freeze, kill_after};
use testkit::{Output, Program};

use crate::ring_rounds;

fn job(program: impl Fn(&Group) -> Result<()> + Sync) -> Program {
    testkit::job(|| Runtime::from_env()?.run(program).map(drop))
}

#[track_caller]
fn assert_says(output: &Output, status: i32, text: &str) {
    assert!(output.code == Some(status) && output.stderr.contains(text), "{output}");
}

#[test]
fn an_mpi_that_cannot_survive_says_so_at_start_up() {
    let job = job(|world| {
        eprintln!("the program has begun");
        world.barrier()
    });
    let warning = "this MPI cannot survive the death of a process";
    let output = job.clone().env("ARMI_RESILIENT", "1").mpirun(2).run();
    assert_eq!(output.assert_survivors(2).stderr.matches(warning).count(), 1, "{output}");
    let output = job.mpirun(2).run();
    assert!(!output.assert_survivors(2).stderr.contains(warning), "{output}");
}

#[test]
fn long_computing_is_not_silence() {
    let job = job(|world| {
        if world.rank() == 1 {
            std::thread::sleep(NAP);
        }
        world.barrier()
    });
    job.env("ARMI_HEARTBEAT", HEARTBEAT).mpirun(3).run().assert_survivors(3);
}

#[test]
fn without_resilience_silence_ends_the_run_and_is_named() {
    let job = job(|world| {
        if world.rank() == 1 {
            freeze(false);
        }
        world.barrier()
    });
    let output = job.env("ARMI_HEARTBEAT", HEARTBEAT).mpirun(3).run();
    assert_says(&output, 1, "lost rank 1: it has been silent");
}

mod real_kills {
    use super::*;

    /// Ranks 0 and 1 are flooded with messages of every kind that a ring carries, by the others,
    /// which do little but write them, and read the long answers, until they are killed.
    fn flood(world: &Group) -> Result<()> {
        const LENGTHS: [usize; 5] = [1, 9, 500, 20_000, 700_000];
        let group = world.tolerant()?;
        let heard = Rc::new(group.register(vec![0_u64; group.size()]));
        world.recover()?;
        if group.rank() > 1 {
            let mut pages = LENGTHS.map(|length| vec![0_u64; length]);
            for number in 0.. {
                let page = &mut pages[number as usize % LENGTHS.len()];
                page.iter_mut().rev().step_by(100).for_each(|word| *word = number);
                let check = |heard: &mut Vec<u64>, (), page: &[u64]| {
                    let next = &mut heard[armi::caller()];
                    assert_eq!(page.len(), LENGTHS[*next as usize % LENGTHS.len()]);
                    assert!(page.iter().rev().step_by(100).all(|word| word == next));
                    *next += 1;
                };
                (0..2).for_each(|to| heard.slice_rmi(to, check, (), page));
                if number == 0 {
                    (0..2).try_for_each(|to| heard.sync_rmi(to, |_, ()| (), ()))?;
                    kill_after(Duration::from_millis(23 * group.rank() as u64));
                }
            }
        }
        let page = vec![0_u64; LENGTHS[4]];
        while group.lost().len() < group.size() - 2 {
            (2..group.size()).for_each(|to| heard.slice_rmi(to, |_, (), _| (), (), &page));
            group.poll()?;
        }
        assert!(heard.local().iter().sum::<u64>() > 0);
        assert_eq!(ring_rounds(world, |_, _| ())?, [0, 1]);
        Ok(())
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn a_death_while_writing_tears_no_call() {
        let job = job(flood).mpirun_ulfm(6);
        job.run().assert_survivors(2);
        job.clone().env("ARMI_SHM", "0").run().assert_survivors(2);
        job.env("ARMI_SHM", "0").over_tcp().run().assert_survivors(2);
    }

    /// All but the last two are killed from outside, moments apart, while they recover again and again.
    fn churn(world: &Group) -> Result<()> {
        world.recover()?;
        if world.rank() < world.size() - 2 {
            kill_after(Duration::from_micros(20_000 + 1500 * world.rank() as u64));
        }
        let mut group = world.clone();
        while ring_rounds(&group, |_, _| ())?.len() > 2 {
            group = group.recover()?;
        }
        Ok(())
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn coordinators_are_killed_at_any_instant() {
        let job = job(churn).mpirun_ulfm(6);
        job.run().assert_survivors(2);
        let threaded = job.clone().env("ARMI_COMM_THREAD", "1").env("ARMI_HEARTBEAT", "5").run();
        assert!(!threaded.assert_survivors(2).stderr.contains("armi:"), "{threaded}");
        job.env("ARMI_SHM", "0").over_tcp().run().assert_survivors(2);
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn a_process_takes_all_its_locations_with_it() {
        let job = testkit::job(|| {
            let results = Runtime::from_env()?.run(|world| {
                ring_rounds(world, |group, round| {
                    if (world.rank(), round) == (1, 1) {
                        group.die();
                    }
                })
            })?;
            assert_eq!(results, [[2, 3, 4, 5]; 2]);
            let next = Runtime::from_env()?.run(|_| Ok(())).unwrap_err();
            assert!(next.to_string().contains("an earlier one has lost processes"), "{next}");
            Ok(())
        });
        let output = job.env("ARMI_THREADS", "2").mpirun_ulfm(3).run();
        assert!(!output.assert_survivors(2).stderr.contains("warning"), "{output}");
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn an_error_or_a_panic_after_a_loss_still_fails_the_job() {
        let job = job(|world| {
            // A death while another process is still starting would fail the job.
            world.recover()?;
            if world.rank() == 0 {
                world.die();
            }
            let survivors = world.recover()?;
            if world.rank() == 2 {
                assert!(std::env::var_os("PANIC").is_none(), "a bug");
                return Err(Error::other("a bug"));
            }
            survivors.barrier()
        });
        let job = job.mpirun_ulfm(4);
        assert_says(&job.run(), 1, "rank 2: a bug");
        assert_says(&job.env("PANIC", "1").run(), 101, "a bug");
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn without_resilience_a_death_fails_the_job() {
        let job = job(|world| if world.rank() == 1 { world.die() } else { world.barrier() });
        let output = job.env("ARMI_RESILIENT", "0").mpirun_ulfm(4).run();
        assert_says(&output, 1, "lost rank 1");
        assert_eq!(output.stderr.matches("Error:").count(), 1, "{output}");
    }

    /// The survivors go on until after rank 0 has woken, and none of its later calls may run.
    #[test]
    #[ignore = "needs Open MPI 5"]
    fn a_stopped_process_is_lost_and_stays_shut_out_when_it_wakes() {
        let job = job(|world| {
            let group = world.tolerant()?;
            let target = group.register(());
            world.recover()?;
            if world.rank() == 0 {
                freeze(true);
                target.async_rmi(1, |(), ()| panic!("it is shut out"), ());
                group.flush();
            }
            assert_eq!(ring_rounds(world, |_, _| ())?, [1, 2]);
            group.wait_until_timeout(2 * NAP, || false)?;
            assert_eq!(ring_rounds(&world.recover()?, |_, _| ())?, [1, 2]);
            Ok(())
        });
        for shm in ["1", "0"] {
            let job = job.clone().env("ARMI_HEARTBEAT", HEARTBEAT).env("ARMI_SHM", shm);
            assert_says(job.mpirun_ulfm(3).run().assert_survivors(2), 0, "rank 0 stops");
        }
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn the_job_ends_although_a_process_never_wakes() {
        let job = testkit::job(|| {
            let ranks = Runtime::from_env()?.run(|world| {
                if world.rank() == 1 {
                    freeze(false);
                }
                assert_eq!(ring_rounds(world, |_, _| ())?, [0, 2]);
                Ok(world.rank())
            })?;
            // The other survivor gives up waiting for this one in `MPI_Finalize`.
            if ranks == [0] {
                std::thread::sleep(NAP);
            }
            Ok(())
        });
        job.env("ARMI_HEARTBEAT", HEARTBEAT).mpirun_ulfm(3).run().assert_survivors(2);
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn half_of_the_processes_do_not_carry_on() {
        let job = job(|world| {
            world.recover()?;
            if world.rank() >= 2 {
                freeze(true);
            }
            ring_rounds(world, |_, _| ()).map(drop)
        });
        let output = job.env("ARMI_HEARTBEAT", HEARTBEAT).mpirun_ulfm(4).run();
        assert_says(&output, 137, "it cannot hear a majority");
        assert_says(&output, 137, "no rank has survived");
    }
}
