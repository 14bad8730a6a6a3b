//! The process that made a temporary file, and whether it still runs.
//!
//! The owner is part of the file's name. A lock would not do, because many clusters mount NFS and
//! Lustre without locks.

use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;
use std::{fmt, fs, io};

use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Owner {
    /// Equal for processes that see each other in `/proc`: those of one boot, container and user.
    machine: u64,
    pid: u32,
    /// In clock ticks since the boot. It tells apart processes that had the same id.
    started: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Liveness {
    ThisProcess,
    Running,
    Ended,
    /// It is on another node, for example.
    Unknown,
}

/// A number that no other call, in any process, is likely to give.
pub(crate) fn unique_number() -> u64 {
    RandomState::new().hash_one(())
}

/// The id and the start of a process. `None` if it has ended, even if it has not been reaped.
fn process(name: impl fmt::Display) -> io::Result<Option<(u32, u64)>> {
    let stat = match fs::read(format!("/proc/{name}/stat")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        stat => String::from_utf8_lossy(&stat?).into_owned(),
    };
    let parse = || {
        // The program's name, in brackets after the id, may hold any character.
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let is_running = !matches!(fields.next()?, "Z" | "X");
        let process = (stat.split_once(' ')?.0.parse().ok()?, fields.nth(18)?.parse().ok()?);
        Some(is_running.then_some(process))
    };
    parse().ok_or_else(|| io::ErrorKind::InvalidData.into())
}

impl Owner {
    pub fn current() -> Self {
        static CURRENT: LazyLock<Owner> = LazyLock::new(|| {
            let anonymous = || Owner { machine: unique_number(), pid: 0, started: 0 };
            Owner::from_proc().unwrap_or_else(anonymous)
        });
        *CURRENT
    }

    fn from_proc() -> Option<Self> {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        let own = fs::metadata("/proc/self").ok()?;
        let machine = xxh3_64(format!("{boot} {} {}", own.dev(), own.uid()).as_bytes());
        let (pid, started) = process("self").ok()??;
        Some(Owner { machine, pid, started })
    }

    /// The owner with which `name` starts, and the rest of the name.
    pub fn parse(name: &str) -> Option<(Self, &str)> {
        let mut fields = name.splitn(4, '-');
        let mut number = |digits| {
            u64::from_str_radix(fields.next().filter(|field| field.len() == digits)?, 16).ok()
        };
        let owner = Owner { machine: number(16)?, pid: number(8)? as u32, started: number(12)? };
        Some((owner, fields.next()?))
    }

    pub fn pid(self) -> u32 {
        self.pid
    }

    pub fn liveness(self) -> Liveness {
        let current = Owner::current();
        if self == current {
            return Liveness::ThisProcess;
        } else if self.machine != current.machine {
            return Liveness::Unknown;
        }
        match process(self.pid) {
            Ok(found) if found == Some((self.pid, self.started)) => Liveness::Running,
            Ok(_) => Liveness::Ended,
            Err(_) => Liveness::Unknown,
        }
    }
}

/// The start of a name. Its length is fixed, so that a simulation sends the same bytes each time.
impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}-{:08x}-{:012x}-", self.machine, self.pid, self.started)
    }
}
