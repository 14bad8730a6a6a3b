//! The `ARMI_*` variables, and the choice of a platform.

use std::ffi::OsString;
use std::sync::Once;
use std::time::Duration;

use super::settings::{BUDGETS, MOST_THREADS};
use super::{Launcher, Platform, Runtime, Settings};
use crate::engine::BufferSize;
use crate::error::{Error, ErrorKind, Result};
use crate::transport::machine::available_cores;
use crate::transport::sim::Simulation;

const KNOWN: [&str; 14] = [
    "ARMI_MPI",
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
    "ARMI_STARTUP",
];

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
    let expected = format!(
        "LOCATIONS or LOCATIONS:SEED, with from 1 to {MOST_THREADS} locations and a seed from 0 to {}",
        u64::MAX
    );
    read("ARMI_SIMULATE", &expected, |text| {
        let (locations, seed) = text.split_once(':').unwrap_or((text, "0"));
        Some((count(locations).filter(|&count| count <= MOST_THREADS)?, seed.parse().ok()?))
    })
}

pub(super) fn settings(default_threads: usize) -> Result<Settings> {
    warn_of_unknown_names();
    let usual = Settings::default();
    let buffer = |text: &str| {
        if text == "auto" { Some(BufferSize::Auto) } else { bytes(text).map(BufferSize::Bytes) }
    };
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let threads = format!("a number from 1 to {MOST_THREADS}");
    let buffer_size =
        format!("`auto` or from 1 to {} bytes, such as 4096 or 16K", BufferSize::MAX_BYTES);
    let budget =
        format!("from {} to {} bytes, such as 65536 or 16M", BUDGETS.start(), BUDGETS.end());
    let group_size = format!("a number of locations from 1 to {}", usize::MAX);
    let settings = Settings {
        threads: read("ARMI_THREADS", &threads, count)?.unwrap_or(default_threads),
        shm: switch("ARMI_SHM")?.unwrap_or(usual.shm),
        comm_thread: switch("ARMI_COMM_THREAD")?.unwrap_or(usual.comm_thread),
        buffer: read("ARMI_BUFFER", &buffer_size, buffer)?.unwrap_or(usual.buffer),
        memory: read("ARMI_MEMORY", &budget, bytes)?,
        route_from: read("ARMI_ROUTE", &group_size, count)?.unwrap_or(usual.route_from),
        resilient: switch("ARMI_RESILIENT")?.unwrap_or(usual.resilient),
        heartbeat: read("ARMI_HEARTBEAT", "a number of seconds above 0, up to 1e19", seconds)?,
        stats: switch("ARMI_STATS")?.unwrap_or(usual.stats),
        trace: raw("ARMI_TRACE").map(Into::into),
        grace: read("ARMI_GRACE", "a number of seconds from 0 to 1e19", seconds)?
            .unwrap_or(usual.grace),
        startup: read("ARMI_STARTUP", "a number of seconds above 0, up to 1e19", seconds)?,
        ..usual
    };
    settings.check().map(|()| settings)
}

fn warn_of_unknown_names() {
    static WARNED: Once = Once::new();
    if Launcher::of_this_process().is_none_or(|launcher| launcher.rank == 0) {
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

/// Refuses a world of `seen` processes if the launcher started another number.
#[cfg(feature = "mpi")]
fn check_world_size(seen: usize) -> Result<()> {
    // With `ARMI_MPI=1` the variables may be those of an outer launcher, and not of an unknown inner one.
    let is_trusted = seen > 1 && switch("ARMI_MPI")? == Some(true);
    match Launcher::of_this_process().and_then(|launcher| launcher.objection_to(seen)) {
        Some(objection) if !is_trusted => Err(Error::new(ErrorKind::Setup, objection)),
        _ => Ok(()),
    }
}

impl Runtime {
    /// The runtime that the environment asks for. Local; does not wait.
    ///
    /// That is the simulator if `ARMI_SIMULATE` is set. Otherwise it is MPI under a [`Launcher`] such as `mpirun`,
    /// and a thread for each core without one. `ARMI_MPI=1` asks for MPI under any launcher, and `ARMI_MPI=0`
    /// ignores the launcher.
    ///
    /// A bad value is an error that names its variable, and an unknown `ARMI_*` name is a warning.
    pub fn from_env() -> Result<Self> {
        const REBUILD: &str = "was built without MPI: rebuild it with `--features mpi`, or with `--features armi/mpi` if its package has no such feature";
        let by_hand = switch("ARMI_MPI")?;
        let launcher = Launcher::of_this_process().filter(|_| by_hand != Some(false));
        let is_launched = by_hand.unwrap_or(launcher.is_some());
        let is_one_of_several = launcher.is_some_and(Launcher::has_started_several);
        let refuse = |why: &str| Err(Error::new(ErrorKind::Setup, why));
        let platform = match simulate()? {
            Some(_) if by_hand == Some(true) => {
                return refuse(
                    "ARMI_SIMULATE runs without MPI, but ARMI_MPI is 1: unset one of them",
                );
            }
            Some(_) if is_one_of_several => {
                return refuse(
                    "ARMI_SIMULATE runs all locations in one process: start it without a launcher, or set ARMI_MPI=0",
                );
            }
            Some((locations, seed)) => {
                Platform::Simulated(Box::new(Simulation::new(locations, seed)))
            }
            #[cfg(feature = "mpi")]
            None if is_launched => Platform::Mpi(Ok(crate::transport::mpi::Origin::World {
                check_size: check_world_size,
            })),
            None if by_hand == Some(true) => {
                return refuse(&format!("ARMI_MPI is 1, but this program {REBUILD}"));
            }
            None if is_one_of_several => {
                return refuse(&format!(
                    "this program was started as one of several MPI ranks, but {REBUILD}. With ARMI_MPI=0, each process runs a whole copy of the program"
                ));
            }
            None => Platform::Threads,
        };
        Ok(Self { platform, settings: settings(if is_launched { 1 } else { available_cores() })? })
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
