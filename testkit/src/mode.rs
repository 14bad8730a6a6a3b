//! The transports and settings that cases run with.

use armi::{BufferSize, Runtime};

/// Smaller than most calls, so that nearly every call is a message.
const TINY_BUFFER: usize = 24;
/// Small enough that a few thousand calls already have to wait for their receiver.
const TINY_MEMORY: usize = 16 << 10;
/// The smallest group in which a call can take a detour.
const ROUTE_FROM: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transport {
    Threads,
    Simulator { seed: u64 },
    Mpi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tuning {
    Default,
    TinyBuffers,
    TinyMemory,
    Routed,
    /// All of the above at once.
    Cramped,
}

impl Tuning {
    pub(crate) fn apply(self, runtime: Runtime) -> Runtime {
        match self {
            Tuning::Default => runtime,
            Tuning::TinyBuffers => runtime.buffer(BufferSize::Bytes(TINY_BUFFER)),
            Tuning::TinyMemory => runtime.memory(TINY_MEMORY),
            Tuning::Routed => runtime.route_from(ROUTE_FROM),
            Tuning::Cramped => runtime
                .buffer(BufferSize::Bytes(TINY_BUFFER))
                .memory(TINY_MEMORY)
                .route_from(ROUTE_FROM),
        }
    }
}

/// The modes that a test binary covers.
#[derive(Clone, Copy)]
pub enum Coverage {
    /// Virtual time only.
    Simulator,
    /// Enough for code on top of the runtime.
    Usual,
    /// For the runtime itself.
    EveryMode,
}

impl Coverage {
    pub(crate) fn in_process(self) -> Vec<(Transport, Tuning)> {
        use Transport::{Simulator, Threads};
        use Tuning::{Cramped, Default, Routed, TinyBuffers, TinyMemory};
        match self {
            Coverage::Simulator => {
                vec![(Simulator { seed: 1 }, Default), (Simulator { seed: 2 }, Cramped)]
            }
            Coverage::Usual => vec![
                (Simulator { seed: 1 }, Default),
                (Simulator { seed: 2 }, Cramped),
                (Threads, Default),
            ],
            Coverage::EveryMode => {
                // The simulator comes first, because its failures can be replayed.
                let tunings = [Default, TinyBuffers, TinyMemory, Routed, Cramped];
                let simulated =
                    (1..).zip(tunings).map(|(seed, tuning)| (Simulator { seed }, tuning));
                simulated.chain(tunings.map(|tuning| (Threads, tuning))).collect()
            }
        }
    }
}

/// How a job under `mpirun` is set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MpiMode {
    /// The default settings.
    SharedMemory,
    /// Everything goes through MPI.
    Messages,
    /// Everything goes through MPI, and MPI uses TCP.
    Tcp,
    /// Several locations in each process.
    Mixed,
    /// Each process has a communication thread.
    CommThread,
    /// Calls travel through relays.
    Routed,
    /// Tiny buffers and a tiny budget.
    Cramped,
}

impl MpiMode {
    /// The jobs to start, as processes and locations in each.
    pub(crate) fn shapes(self) -> Vec<(usize, usize)> {
        let single_threaded = crate::SIZES.map(|processes| (processes, 1));
        match self {
            MpiMode::Mixed => vec![(1, 2), (1, 3), (1, 5), (2, 2), (3, 2), (2, 4)],
            MpiMode::CommThread => vec![(1, 1), (2, 1), (3, 1), (5, 1), (2, 4)],
            MpiMode::Routed => vec![(5, 1), (8, 1), (4, 2)],
            _ => single_threaded.to_vec(),
        }
    }

    /// Given as variables and not through the builder, as a user of `mpirun` gives them.
    pub(crate) fn settings(self) -> Vec<(&'static str, String)> {
        let setting = |name, value: usize| (name, value.to_string());
        match self {
            MpiMode::SharedMemory | MpiMode::Mixed => vec![],
            MpiMode::Messages | MpiMode::Tcp => vec![setting("ARMI_SHM", 0)],
            MpiMode::CommThread => vec![setting("ARMI_COMM_THREAD", 1)],
            MpiMode::Routed => vec![setting("ARMI_ROUTE", ROUTE_FROM)],
            MpiMode::Cramped => {
                vec![setting("ARMI_BUFFER", TINY_BUFFER), setting("ARMI_MEMORY", TINY_MEMORY)]
            }
        }
    }
}
