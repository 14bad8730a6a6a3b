//! An error of MPI's that is not a death ends the job, also where deaths are survived.

mod real_kills {
    use std::time::Duration;

    use armi::{Group, Result};
    use testkit::{Output, Program};

    use crate::{assert_fails_with, job, through_mpi};

    /// The lengths of the calls that set off the faults of `faulty_mpi.c`.
    const SEND_FAILS: usize = 7000;
    const PROBES_FAIL: usize = 9000;

    fn run_on_faulty_mpi(job: Program) -> Output {
        let folder = tempfile::tempdir().unwrap();
        let library = folder.path().join("faulty_mpi.so");
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/transport/faulty_mpi.c");
        let compiler = Program::new("cc").args(["-shared", "-fPIC", source, "-ldl", "-o"]);
        compiler.arg(&library).run().assert_success();
        let job = through_mpi(job).env("LD_PRELOAD", library).mpirun_ulfm(4);
        job.time_limit(Duration::from_secs(40)).run()
    }

    /// Rank 1 of `group` calls rank 0. If that costs a rank, the others recover and succeed.
    fn send_and_carry_on(group: &Group, length: usize) -> Result<()> {
        let target = group.register(());
        group.barrier()?;
        if group.rank() == 1 {
            target.slice_rmi(0, |(), (), _| (), (), &vec![0_u8; length]);
        }
        _ = group.fence();
        group.recover()?.barrier()
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn a_send_that_fails_is_not_a_death() {
        let job = job(|world| send_and_carry_on(world, SEND_FAILS));
        for job in [job.clone(), job.env("ARMI_HEARTBEAT", testkit::signals::HEARTBEAT)] {
            let output = run_on_faulty_mpi(job);
            assert_fails_with(&output, "MPI_Isend failed with code 17: MPI_ERR_INTERN");
        }
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn a_probe_that_fails_after_a_death_is_not_ignored() {
        let output = run_on_faulty_mpi(job(|world| {
            // A death while another process is still starting would fail the job.
            world.recover()?;
            if world.rank() == 3 {
                world.die();
            }
            send_and_carry_on(&world.recover()?, PROBES_FAIL)
        }));
        assert_fails_with(&output, "MPI_Improbe failed with code 17: MPI_ERR_INTERN");
    }
}
