//! Write a test once, and run it on threads, in the simulator and under `mpirun`.
//!
//! A test binary says [`suite!`] once, and each of its modules lists its cases in [`everywhere!`]:
//!
//! ```
//! testkit::suite!();
//!
//! fn ranks_add_up(world: &armi::Group) -> armi::Result<()> {
//!     let sum = world.all_reduce(world.rank(), |a, b| a + b)?;
//!     assert_eq!(sum, (0..world.size()).sum::<usize>());
//!     Ok(())
//! }
//!
//! testkit::everywhere!(ranks_add_up);
//! # fn main() {}
//! ```
//!
//! Starting MPI costs far more than a case does, so the binary starts itself under `mpirun` once for
//! each mode and size, and runs all its cases in that one job.

#![forbid(unsafe_code)]

mod batch;
mod build;
mod case;
mod deaths;
mod dice;
pub mod fuzz;
mod mode;
mod program;
mod python;
mod reference;
mod setup;
pub mod signals;
mod watchdog;

pub use build::Build;
pub use case::{Body, OnGroup};
pub use deaths::job;
pub use dice::Dice;
pub use program::{Output, Program};
pub use python::python;
pub use reference::reference_data;
pub use setup::Setup;
pub use watchdog::Watchdog;

/// The numbers of locations at which every case runs.
pub const SIZES: [usize; 5] = [1, 2, 3, 5, 8];

/// What the macros expand to.
#[doc(hidden)]
pub mod internal {
    pub use inventory::submit;

    pub use crate::batch::run_under_mpirun;
    pub use crate::case::{Case, Pace};
    pub use crate::deaths::{die_as_processes, die_in_process};
    pub use crate::mode::{Coverage, MpiMode};
}

/// Sets up a test binary, at its root: adds the tests that run all its cases under `mpirun`.
///
/// `suite!()` covers the default mode of each transport, which suits code on top of the runtime.
/// `suite!(every_mode)` adds every other mode. The tests need the package's feature `mpi`.
#[macro_export]
macro_rules! suite {
    () => {
        $crate::suite!(@ Usual; shared_memory = SharedMemory);
    };
    (every_mode) => {
        $crate::suite!(@ EveryMode;
            shared_memory = SharedMemory, messages = Messages, tcp = Tcp, mixed = Mixed,
            comm_thread = CommThread, routed = Routed, cramped = Cramped);
    };
    (@ $coverage:ident; $($test:ident = $mode:ident),+) => {
        const TEST_COVERAGE: $crate::internal::Coverage = $crate::internal::Coverage::$coverage;

        #[cfg(feature = "mpi")]
        mod under_mpirun {
            $(#[test]
            fn $test() {
                use $crate::internal::{MpiMode, Pace, run_under_mpirun};
                run_under_mpirun(concat!(module_path!(), "::", stringify!($test)), MpiMode::$mode, Pace::Quick);
            })+

            mod slow {
                $(#[test]
                #[ignore = "slow"]
                fn $test() {
                    use $crate::internal::{MpiMode, Pace, run_under_mpirun};
                    run_under_mpirun(concat!(module_path!(), "::", stringify!($test)), MpiMode::$mode, Pace::Slow);
                })+
            }
        }
    };
}

/// Makes a test of each function, which has one of the shapes of [`Body`], and adds it to the job under `mpirun`.
///
/// A module has one such list, and may have a second, `everywhere!(slow: ...)`, whose tests are ignored by default.
/// Cases that are slow only because they wait for the clock say `sleepy:`, and by default run in the simulator alone.
#[macro_export]
#[expect(clippy::crate_in_macro_def, reason = "a binary that forgets `suite!` must not build")]
macro_rules! everywhere {
    (slow: $($case:ident),+ $(,)?) => {
        mod slow_everywhere {
            $($crate::everywhere!(@ test $case, Slow, #[ignore = "slow"]);)+
        }
    };
    (sleepy: $($case:ident),+ $(,)?) => {
        $crate::everywhere!(slow: $($case),+);

        mod simulated {
            $(#[test]
            fn $case() {
                $crate::everywhere!(@ case $case, Quick).run_in_process($crate::internal::Coverage::Simulator);
            })+
        }
    };
    ($($case:ident),+ $(,)?) => {
        mod everywhere {
            $($crate::everywhere!(@ test $case, Quick,);)+
        }
    };
    (@ test $case:ident, $pace:ident, $(#[$attribute:meta])?) => {
        $crate::internal::submit!($crate::everywhere!(@ case $case, $pace));

        #[test]
        $(#[$attribute])?
        fn $case() {
            $crate::everywhere!(@ case $case, $pace).run_in_process(crate::TEST_COVERAGE);
        }
    };
    (@ case $case:ident, $pace:ident) => {
        $crate::internal::Case {
            name: concat!(module_path!(), "::", stringify!($case)),
            pace: $crate::internal::Pace::$pace,
            body: |setup| $crate::Body::run(super::$case, setup),
        }
    };
}

/// The workspace's example of this name as a [`Program`], built with the calling test's profile and feature `mpi`.
#[macro_export]
macro_rules! example {
    ($name:expr) => {
        $crate::Build::of("--example", $name, cfg!(feature = "mpi")).program()
    };
}
