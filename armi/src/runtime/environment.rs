//! The `ARMI_*` variables, and the signs of an MPI launcher.

use std::ffi::OsString;
use std::sync::{LazyLock, Once};
use std::time::Duration;

use super::{Platform, Runtime, Settings};
use crate::engine::BufferSize;
use crate::error::{Error, ErrorKind, Result};
use crate::transport::machine::available_cores;
use crate::transport::sim::Simulation;

const KNOWN: [&str; 12] = [
    "ARMI_THREADS",
    "ARMI_SHM",
    "ARMI_COMM_THREAD",
    "ARMI_BUFFER",
    "ARMI_MEMORY",
    "ARMI_ROUTE",
    "ARMI_SIMULATE",
    "ARMI_RESILIENT",
    "ARMI_HEARTBEAT",
    "ARMI_STATS",
    "ARMI_TRACE",
    "ARMI_GRACE",
];

/// What a launcher says of this process.
struct Launch {
    rank: usize,
    /// Launchers that speak only PMIx do not say.
    size: Option<usize>,
}

/// Read once, since `MPI_Init` sets some of these itself.
static LAUNCH: LazyLock<Option<Launch>> = LazyLock::new(|| {
    let number =
        |names: &[&str]| names.iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
    let size = number(&["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"]);
    // Slurm's own rank variable is also set in plain batch scripts, but a step's size is not.
    let rank = number(&["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"])
        .or_else(|| number(&["SLURM_PROCID"]).filter(|_| size > Some(1)));
    (rank.is_some() || size > Some(1)).then(|| Launch { rank: rank.unwrap_or(0), size })
});

/// An empty value counts as unset.
fn raw(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn read<V>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<V>) -> Result<Option<V>> {
    let bad = |value: &OsString| {
        Error::new(ErrorKind::Setup, format_args!("{name} is {value:?}, but must be {expected}"))
    };
    raw(name)
        .map(|value| value.to_str().and_then(|text| parse(text.trim())).ok_or_else(|| bad(&value)))
        .transpose()
}

fn switch(name: &str) -> Result<Option<bool>> {
    read(name, "0 or 1", |text| {
        ["0", "1"].iter().position(|option| *option == text).map(|on| on == 1)
    })
}

fn count(text: &str) -> Option<usize> {
    text.parse().ok().filter(|&count| count > 0)
}

/// A number of bytes, with `K`, `M` or `G` for powers of 1024.
fn bytes(text: &str) -> Option<usize> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.trim().to_ascii_uppercase().as_str() {
        "" | "B" => 0,
        "K" | "KB" | "KIB" => 10,
        "M" | "MB" | "MIB" => 20,
        "G" | "GB" | "GIB" => 30,
        _ => return None,
    };
    count(number)?.checked_mul(1 << shift)
}

/// The locations and seed in `ARMI_SIMULATE`.
pub(super) fn simulate() -> Result<Option<(usize, u64)>> {
    read("ARMI_SIMULATE", "LOCATIONS or LOCATIONS:SEED", |text| {
        let (locations, seed) = text.split_once(':').unwrap_or((text, "0"));
        Some((
            count(locations).filter(|&count| count <= super::settings::MOST_THREADS)?,
            seed.parse().ok()?,
        ))
    })
}

pub(super) fn settings(default_threads: usize) -> Result<Settings> {
    warn_of_unknown_names();
    let usual = Settings::default();
    let buffer = |text: &str| {
        if text == "auto" { Some(BufferSize::Auto) } else { bytes(text).map(BufferSize::Bytes) }
    };
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let settings = Settings {
        threads: read("ARMI_THREADS", "a positive number", count)?.unwrap_or(default_threads),
        shm: switch("ARMI_SHM")?.unwrap_or(usual.shm),
        comm_thread: switch("ARMI_COMM_THREAD")?.unwrap_or(usual.comm_thread),
        buffer: read("ARMI_BUFFER", "`auto` or a number of bytes, such as 4096 or 16K", buffer)?
            .unwrap_or(usual.buffer),
        memory: read("ARMI_MEMORY", "a number of bytes, such as 65536 or 16M", bytes)?,
        route_from: read("ARMI_ROUTE", "a positive number of locations", count)?
            .unwrap_or(usual.route_from),
        resilient: switch("ARMI_RESILIENT")?.unwrap_or(usual.resilient),
        heartbeat: read("ARMI_HEARTBEAT", "a number of seconds", seconds)?,
        stats: switch("ARMI_STATS")?.unwrap_or(usual.stats),
        trace: raw("ARMI_TRACE").map(Into::into),
        grace: read("ARMI_GRACE", "a number of seconds", seconds)?.unwrap_or(usual.grace),
        ..usual
    };
    settings.check().map(|()| settings)
}

fn warn_of_unknown_names() {
    static WARNED: Once = Once::new();
    if LAUNCH.as_ref().is_none_or(|launch| launch.rank == 0) {
        WARNED.call_once(|| {
            let names = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
            for name in
                names.filter(|name| name.starts_with("ARMI_") && !KNOWN.contains(&name.as_str()))
            {
                eprintln!(
                    "armi: warning: {name} is not a setting, and is ignored; the settings are {}",
                    KNOWN.join(", ")
                );
            }
        });
    }
}

impl Runtime {
    /// The runtime that the environment asks for: the simulator if `ARMI_SIMULATE` is set, else MPI
    /// under a launcher such as `mpirun`, else a thread for each core.
    ///
    /// A bad value is an error that names its variable, and an unknown `ARMI_*` name is a warning.
    pub fn from_env() -> Result<Self> {
        let is_one_of_several = LAUNCH.as_ref().is_some_and(|launch| launch.size != Some(1));
        let refuse = |why| Err(Error::new(ErrorKind::Setup, why));
        let platform = match (simulate()?, LAUNCH.as_ref()) {
            (Some(_), _) if is_one_of_several => {
                return refuse(
                    "ARMI_SIMULATE runs all locations in one process: start it without a launcher",
                );
            }
            (Some((locations, seed)), _) => {
                Platform::Simulated(Box::new(Simulation::new(locations, seed)))
            }
            #[cfg(feature = "mpi")]
            (None, Some(launch)) => Platform::Mpi(Ok(crate::transport::mpi::Origin::World {
                expected_size: launch.size,
            })),
            _ if is_one_of_several => {
                return refuse(
                    "this program was started as one of several MPI ranks, but was built without MPI: rebuild it with `--features mpi`, or with `--features armi/mpi` if its package has no such feature",
                );
            }
            _ => Platform::Threads,
        };
        Ok(Self {
            platform,
            settings: settings(if LAUNCH.is_some() { 1 } else { available_cores() })?,
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_take_binary_units() {
        let parsed =
            ["4096", "16K", "16 KiB", "2m", "1G", "0", "K", "1.5M", "-1", "99999999999999999999G"]
                .map(super::bytes);
        assert_eq!(
            parsed,
            [
                Some(4096),
                Some(16 << 10),
                Some(16 << 10),
                Some(2 << 20),
                Some(1 << 30),
                None,
                None,
                None,
                None,
                None
            ]
        );
    }
}
