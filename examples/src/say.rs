//! Lines on standard error that stay whole under a launcher.

/// Like `eprintln!`, in one write. If Open MPI 5's `mpirun` reads half a line from standard error, it
/// may put that in front of what the process prints next on standard output.
#[macro_export]
macro_rules! say {
    ($($format:tt)*) => {
        eprint!("{}", format!($($format)*) + "\n")
    };
}
