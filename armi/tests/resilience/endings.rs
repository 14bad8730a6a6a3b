//! How a job starts and ends: its exit status, its cause, and what a run leaves behind.

use std::time::Duration;

use armi::{Error, Group, Result, Runtime};
use testkit::{Output, Program};

/// This process's rank, which is known before MPI has started.
fn process() -> usize {
    armi::Launcher::of_this_process().expect("a launcher").rank
}

fn sleep_for_ever() -> ! {
    loop {
        std::thread::park();
    }
}

#[track_caller]
fn assert_fails(output: &Output, status: i32, cause: &str) {
    assert_eq!(output.code, Some(status), "{output}");
    assert_eq!(output.stderr.matches(cause).count(), 1, "the cause is printed once: {output}");
    assert!(output.stderr.matches("Error:").count() <= 1, "{output}");
}

#[test]
fn start_up_can_be_given_a_time_limit() {
    let job =
        testkit::job(|| if process() == 1 { sleep_for_ever() } else { armi::run(Group::fence) });
    let output = job.env("ARMI_STARTUP", "0.5").mpirun(2).run();
    assert_fails(&output, 1, "have not found each other within 500ms (ARMI_STARTUP)");
}

#[test]
fn resilient_runs_give_their_shared_memory_back() {
    let job = testkit::job(|| {
        let mappings_after = |program: fn(&Group) -> Result<()>| -> Result<usize> {
            _ = Runtime::from_env()?.resilient(true).run(program);
            Ok(std::fs::read_to_string("/proc/self/maps")?.matches(" rw-s ").count())
        };
        let at_first = mappings_after(Group::fence)?;
        for _ in 0..3 {
            mappings_after(|_| Err(Error::other("on purpose")))?;
            assert_eq!(mappings_after(Group::fence)?, at_first);
        }
        Ok(())
    });
    job.mpirun(2).run().assert_survivors(2);
}

mod real_kills {
    use super::*;

    fn kill_this_process() -> ! {
        testkit::signals::kill_after(Duration::ZERO);
        sleep_for_ever()
    }

    fn is_set(variable: &str) -> bool {
        std::env::var_os(variable).is_some()
    }

    /// With `LOSS`, rank 1 dies. Returns the survivors.
    fn maybe_lose_a_rank(world: &Group) -> Result<Group> {
        // A death while another process is still starting would fail the job.
        world.recover()?;
        if is_set("LOSS") && world.rank() == 1 {
            world.die();
        }
        world.recover()
    }

    fn with_and_without_a_loss(job: Program) -> [Program; 2] {
        [job.clone(), job.env("LOSS", "1")]
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn an_error_or_a_panic_of_every_rank_is_reported_once() {
        let job = testkit::job(|| {
            armi::run(|world| {
                maybe_lose_a_rank(world)?;
                assert!(!is_set("PANIC"), "out of cheese");
                Err(Error::other("out of cheese"))
            })
        });
        for job in with_and_without_a_loss(job.mpirun_ulfm(8)) {
            for (job, status) in [(job.clone(), 1), (job.env("PANIC", "1"), 101)] {
                let output = job.run();
                assert_fails(&output, status, "out of cheese");
                assert!(!output.stdout.contains('\0'), "{output}");
                assert!(!output.stderr.contains("MPI_"), "{output}");
            }
        }
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn the_only_survivors_error_fails_the_job() {
        let job = testkit::job(|| {
            armi::run(|world| maybe_lose_a_rank(world).and(Err(Error::other("out of cheese"))))
        });
        assert_fails(&job.env("LOSS", "1").mpirun_ulfm(2).run(), 1, "out of cheese");
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn a_job_whose_ranks_die_one_after_another_fails() {
        let job = testkit::job(|| {
            armi::run(|world| {
                while world.recover()?.rank() > 0 {}
                world.die()
            })
        });
        assert_fails(&job.mpirun_ulfm(3).run(), 137, "no rank has survived");
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn a_death_after_the_run_fails_the_job() {
        let job = testkit::job(|| {
            armi::run(|world| maybe_lose_a_rank(world).map(drop))?;
            // A survivor that is still in the run when a process dies takes that for a loss.
            let left = |process: usize| std::env::temp_dir().join(format!("left-{process}"));
            std::fs::write(left(process()), "")?;
            if process() == 0 {
                while !(left(2).exists() && left(3).exists()) {
                    std::thread::sleep(Duration::from_millis(10));
                }
                kill_this_process();
            }
            Ok(())
        });
        for job in with_and_without_a_loss(job.mpirun_ulfm(4)) {
            assert_fails(&job.run(), 1, "lost rank 0: a job cannot survive a death after a run");
        }
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn a_death_during_start_up_fails_the_job() {
        let job = testkit::job(|| {
            if std::env::var("VICTIM") == Ok(process().to_string()) {
                kill_this_process();
            }
            armi::run(Group::fence)
        });
        for victim in ["0", "2"] {
            let output = job.clone().env("VICTIM", victim).mpirun_ulfm(4).run();
            let cause = format!("lost rank {victim}: a job cannot survive a death during start-up");
            assert_fails(&output, 1, &cause);
        }
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn an_exit_with_a_failure_ends_the_job_at_any_time() {
        let job = testkit::job(|| {
            let exit = |moment: &str| {
                if process() == 1 && std::env::var("MOMENT").is_ok_and(|now| now == moment) {
                    std::process::exit(7);
                }
            };
            exit("before");
            armi::run(|world| {
                world.recover()?;
                exit("inside");
                world.recover().map(drop)
            })?;
            exit("after");
            sleep_for_ever()
        });
        for moment in ["before", "inside", "after"] {
            let output = job.clone().env("MOMENT", moment).mpirun_ulfm(4).run();
            assert_eq!(output.code, Some(7), "{output}");
        }
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn open_mpis_advice_is_shown_when_no_death_is_to_blame() {
        // A warning, because the text of a fatal error may be lost with the process.
        let job = testkit::job(|| armi::run(Group::fence)).over_tcp();
        let output = job.env("OMPI_MCA_btl_tcp_if_include", "lo,nonesuch/8").mpirun_ulfm(1).run();
        assert!(output.assert_survivors(1).stderr.contains("nonesuch/8"), "{output}");
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn open_mpi_adds_nothing_to_the_output() {
        let output = testkit::job(|| armi::run(Group::fence)).mpirun_ulfm(3).run();
        assert!(!output.assert_survivors(3).stdout.contains('\0'), "{output}");
        // The NUL byte comes with this warning, though not every time.
        assert!(!output.stderr.contains("post-failure"), "{output}");
    }
}
