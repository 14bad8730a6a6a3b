//! Communicators that MPI forbids us to use are refused, where using them would be undefined.

use armi::{ErrorKind, Runtime};
use mpi::Threading;
use mpi::topology::{Color, InterCommunicator, SimpleCommunicator};
use mpi::traits::{AsRaw, Communicator};
use testkit::Program;

use crate::support::assert_mentions;

const IN_JOB: &str = "TEST_HANDS_OVER_COMMUNICATORS";

#[track_caller]
fn assert_refused(comm: &impl Communicator, cause: &str) {
    let error = Runtime::from_communicator(comm).run(|_| Ok(())).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Setup);
    assert_mentions(&error, &[cause]);
}

#[allow(unsafe_code)]
fn between_two_processes(world: &SimpleCommunicator) -> InterCommunicator {
    let alone = world.split_by_color(Color::with_value(world.rank())).unwrap();
    // SAFETY: both communicators are valid, and MPI writes a new one that nobody else owns.
    unsafe {
        let (mut raw, other) = (mpi::ffi::RSMPI_COMM_NULL, 1 - world.rank());
        mpi::ffi::MPI_Intercomm_create(alone.as_raw(), 0, world.as_raw(), other, 0, &mut raw);
        mpi::raw::FromRaw::from_raw(raw)
    }
}

#[test]
fn under_mpirun_a_communicator_that_cannot_be_used_is_refused() {
    if std::env::var_os(IN_JOB).is_none() {
        let test = std::thread::current().name().unwrap().to_owned();
        let output = Program::this_test(&test).env(IN_JOB, "1").mpirun(2).run();
        assert_eq!(output.assert_success().stdout.matches("1 passed").count(), 2, "{output}");
        return;
    }
    let world = SimpleCommunicator::world;
    assert_refused(&world(), "must be initialised");
    let (universe, level) = mpi::initialize_with_threading(Threading::Funneled).unwrap();
    assert_refused(&between_two_processes(&world()), "inter-communicator");
    if level == Threading::Funneled {
        std::thread::spawn(move || assert_refused(&world(), "this is another")).join().unwrap();
    }
    let nested = Runtime::from_communicator(&world()).run(|_| {
        assert_refused(&world(), "only one MPI run");
        Ok(())
    });
    nested.unwrap();
    drop(universe);
    assert_refused(&world(), "finalised");
}
