//! The shared window of a node: when it cannot be had, and when a process that used it is lost.

use std::io::Write;
use std::{env, fs, thread};

use armi::{Group, Result, Runtime};
use testkit::{Output, Program};

use crate::{compute_until_sign, give_sign, job};

const WARNING: &str = "armi: warning:";

/// Each rank sends the next one 3 MB, in calls of many lengths.
fn exchange(world: &Group) -> Result<()> {
    const LENGTHS: [usize; 5] = [1, 100, 5000, 300_000, 2_700_000];
    let received = world.register(Vec::new());
    let check = |lengths: &mut Vec<usize>, (), bytes: &[u8]| {
        assert!(bytes == vec![7; bytes.len()]);
        lengths.push(bytes.len());
    };
    for length in LENGTHS {
        received.slice_rmi((world.rank() + 1) % world.size(), check, (), &vec![7_u8; length]);
        world.flush();
    }
    assert_eq!(received.into_inner()?, LENGTHS);
    Ok(())
}

/// Two runs, in which each process says which way it has used.
fn two_exchanges() -> Program {
    testkit::job(|| {
        (0..2).try_for_each(|_| {
            Runtime::from_env()?.run_here(|world| {
                println!("[shared: {}]", world.uses_shared_memory());
                exchange(world)
            })
        })
    })
}

#[track_caller]
fn assert_went_through_mpi(output: &Output, processes: usize, cause: &str) {
    output.assert_survivors(processes);
    assert_eq!(output.stdout.matches("[shared: false]").count(), 2 * processes, "{output}");
    assert_eq!(output.stderr.matches(WARNING).count(), 1, "{output}");
    assert!(output.stderr.contains(cause), "{output}");
}

fn is_open_mpi() -> bool {
    Program::new("mpirun").arg("--version").run().stdout.contains("Open MPI")
}

#[test]
fn a_program_learns_whether_memory_is_shared() {
    let job = two_exchanges().mpirun(2);
    for (setting, answer) in [("1", "[shared: true]"), ("0", "[shared: false]")] {
        let output = job.clone().env("ARMI_SHM", setting).run();
        assert_eq!(output.assert_survivors(2).stdout.matches(answer).count(), 4, "{output}");
        assert!(!output.stderr.contains(WARNING), "{output}");
    }
}

#[test]
fn an_mpi_without_shared_windows_costs_one_warning() {
    let job = two_exchanges().mpirun(3);
    if !is_open_mpi() {
        return eprintln!("skipped: only Open MPI can be told to do without shared windows");
    }
    assert_went_through_mpi(&job.env("OMPI_MCA_osc", "^sm,ucx").run(), 3, "MPI_Win_");
}

/// Runs the current test again with a `/dev/shm` of this size, where it calls `test`.
fn with_small_dev_shm(size: &str, test: impl FnOnce()) {
    const INSIDE: &str = "TEST_SMALL_DEV_SHM";
    if env::var_os(INSIDE).is_some() {
        return test();
    }
    let script = format!("mount -t tmpfs -o size={size} tmpfs /dev/shm && exec \"$0\" \"$@\"");
    let unshare = Program::new("unshare").args(["--map-root-user", "--mount", "sh", "-c", &script]);
    if unshare.clone().arg("true").run().code != Some(0) {
        assert!(env::var_os("CI").is_none(), "this test needs a mount namespace");
        return eprintln!("skipped: this test needs a mount namespace");
    }
    let name = thread::current().name().unwrap().to_owned();
    let again = unshare.arg(env::current_exe().unwrap()).args([&name, "--exact"]);
    let output = again.env(INSIDE, "1").run();
    assert!(output.assert_success().stdout.contains("1 passed"), "{output}");
}

#[test]
fn a_small_dev_shm_costs_one_warning() {
    let job = two_exchanges().over_tcp().mpirun(3);
    with_small_dev_shm("16m", || assert_went_through_mpi(&job.run(), 3, "/dev/shm"));
}

#[test]
fn a_dev_shm_that_fills_up_during_the_run_loses_nothing() {
    let job = job(|world| {
        if world.rank() == 0 {
            let mut file = fs::File::create("/dev/shm/filler")?;
            while file.write_all(&[0; 4096]).is_ok() {}
        }
        world.barrier()?;
        exchange(world)
    });
    with_small_dev_shm("24m", || {
        let output = job.over_tcp().mpirun(2).run();
        assert!(output.assert_survivors(2).stderr.contains("/dev/shm"), "{output}");
    });
}

mod real_kills {
    use testkit::signals::{HEARTBEAT, NAP, freeze};

    use super::*;

    /// Rank 0 fills its shared memory with calls to rank 2, which is then lost. A long call to rank 1
    /// can arrive while rank 0 computes only if that memory has come back.
    fn lend_and_lose(world: &Group, get_lost: fn(&Group)) -> Result<Group> {
        let target = world.register(());
        world.barrier()?;
        if world.rank() == 2 {
            give_sign("computing");
            get_lost(world);
        } else if world.rank() == 0 {
            compute_until_sign("computing");
            let check = |(): &mut (), (), bytes: &[u8]| {
                if bytes != vec![1; bytes.len()] {
                    give_sign("overwritten");
                }
            };
            (0..80).for_each(|_| target.slice_rmi(2, check, (), &vec![1_u8; 120_000]));
            world.flush();
            give_sign("lent");
        }
        while world.lost().is_empty() {
            _ = world.wait_timeout(NAP / 100);
        }
        let survivors = world.recover()?;
        let target = survivors.register(());
        survivors.barrier()?;
        if survivors.rank() == 0 {
            target.slice_rmi(1, |(), (), _| give_sign("arrived"), (), &vec![2_u8; 2 << 20]);
            survivors.flush();
            compute_until_sign("arrived");
        }
        survivors.fence().map(|()| survivors)
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn memory_lent_to_a_dead_process_comes_back() {
        let die = |world: &Group| {
            compute_until_sign("lent");
            world.die()
        };
        let job = job(|world| lend_and_lose(world, die).map(drop));
        job.env("ARMI_MEMORY", "32M").mpirun_ulfm(3).run().assert_survivors(2);
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn memory_lent_to_a_stopped_process_comes_back_and_is_not_read_when_it_wakes() {
        let job = job(|world| {
            let survivors = lend_and_lose(world, |_| freeze(true))?;
            survivors.wait_until_timeout(2 * NAP, || false)?;
            assert!(!env::temp_dir().join("overwritten").exists());
            Ok(())
        });
        let job = job.env("ARMI_MEMORY", "32M").env("ARMI_HEARTBEAT", HEARTBEAT);
        let output = job.mpirun_ulfm(3).run();
        assert!(output.assert_survivors(2).stderr.contains("rank 2 stops"), "{output}");
    }
}
