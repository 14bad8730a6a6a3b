//! What the example programs share.

#![forbid(unsafe_code)]

mod input;
#[deprecated(note = "write a stencil on `pcontainers::PArray`, as the example `jacobi` does")]
pub mod laplace;
mod losses;
mod memory;
pub mod pic;
mod print;
mod progress;
mod random;
mod result;
pub mod timed;
pub mod transport;
pub mod weblog;

pub use input::{EdgeOptions, TableOptions, format_extension, note_assumptions};
pub use losses::{Kill, report_losses};
pub use memory::check_memory;
pub use print::{is_dash, print_summary, print_with};
pub use progress::Progress;
pub use random::random;
pub use result::print_result;

/// Runs the programs in the README and the manual as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/model.md")]
    struct Model;
    #[doc = include_str!("../../docs/calls.md")]
    struct Calls;
    #[doc = include_str!("../../docs/getting-started.md")]
    struct GettingStarted;
    #[doc = include_str!("../../docs/tutorial.md")]
    struct Tutorial;
    #[doc = include_str!("../../docs/how-to/pass-parameters.md")]
    struct HowToPassParameters;
    #[doc = include_str!("../../docs/how-to/restart-on-other-ranks.md")]
    struct HowToRestart;
    #[doc = include_str!("../../docs/containers.md")]
    struct Containers;
    #[doc = include_str!("../../docs/files.md")]
    struct Files;
    #[doc = include_str!("../../docs/matrices.md")]
    struct Matrices;
    #[doc = include_str!("../../docs/contributing.md")]
    struct Contributing;
    #[doc = include_str!("../../docs/algorithms.md")]
    struct Algorithms;
    #[doc = include_str!("../../docs/graph-algorithms.md")]
    struct GraphAlgorithms;
    #[doc = include_str!("../../docs/graphs.md")]
    struct Graphs;
    #[doc = include_str!("../../docs/arrays.md")]
    struct Arrays;
    #[doc = include_str!("../../docs/objects.md")]
    struct Objects;
    #[doc = include_str!("../../docs/prange.md")]
    struct Dependences;
    #[cfg(feature = "mpi")]
    #[doc = include_str!("../../docs/coming-from.md")]
    struct ComingFrom;
    #[doc = include_str!("../../docs/resilience.md")]
    struct Resilience;
    #[doc = include_str!("../../docs/checkpoints.md")]
    struct Checkpoints;
    #[doc = include_str!("../../docs/errors-and-output.md")]
    struct ErrorsAndOutput;
    #[doc = include_str!("../../docs/testing.md")]
    struct Testing;
    #[doc = include_str!("../../docs/profiling.md")]
    struct Profiling;
    #[doc = include_str!("../../docs/tasks.md")]
    struct Tasks;
    #[doc = include_str!("../../docs/streams.md")]
    struct Streams;
    #[doc = include_str!("../../docs/planning.md")]
    struct Planning;
    #[doc = include_str!("../../docs/solving.md")]
    struct Solving;
    #[doc = include_str!("../../docs/sorting.md")]
    struct Sorting;
    #[doc = include_str!("../../docs/spilling.md")]
    struct Spilling;
    #[doc = include_str!("../../docs/tables.md")]
    struct Tables;
    #[doc = include_str!("../../docs/formats.md")]
    struct Formats;
    #[cfg(feature = "parquet")]
    #[doc = include_str!("../../docs/parquet.md")]
    struct Parquet;
}
