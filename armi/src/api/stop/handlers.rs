//! This process's handlers for the signals that ask it to stop.
//!
//! signal-hook cannot take a handler out again. So ours stay, and act as the default would while
//! nobody is catching.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use signal_hook::consts::{SIGTERM, SIGUSR1};
use signal_hook::flag;

static HAS_CAUGHT: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static IS_NOBODY_CATCHING: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));
/// How many [`Catching`]s there are. `None` until the handlers are installed.
static CATCHERS: Mutex<Option<usize>> = Mutex::new(None);

/// While there is one of these, the signals do not end the process.
pub(super) struct Catching(());

impl Catching {
    pub fn begin() -> io::Result<Self> {
        let mut catchers = CATCHERS.lock();
        if catchers.is_none() {
            [SIGTERM, SIGUSR1].into_iter().try_for_each(install)?;
        }
        *catchers.get_or_insert(0) += 1;
        IS_NOBODY_CATCHING.store(false, SeqCst);
        Ok(Self(()))
    }

    pub fn has_caught(&self) -> bool {
        HAS_CAUGHT.load(SeqCst)
    }
}

impl Drop for Catching {
    fn drop(&mut self) {
        if let Some(catchers) = &mut *CATCHERS.lock() {
            *catchers -= 1;
            IS_NOBODY_CATCHING.store(*catchers == 0, SeqCst);
        }
    }
}

fn install(signal: c_int) -> io::Result<()> {
    if !is_handled_or_ignored(signal) {
        flag::register_conditional_default(signal, IS_NOBODY_CATCHING.clone())?;
    }
    flag::register(signal, HAS_CAUGHT.clone()).map(drop)
}

/// False where the system does not say.
fn is_handled_or_ignored(signal: c_int) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let masks = status
        .lines()
        .filter_map(|line| line.strip_prefix("SigCgt:").or_else(|| line.strip_prefix("SigIgn:")));
    masks
        .filter_map(|mask| u128::from_str_radix(mask.trim(), 16).ok())
        .any(|mask| mask >> (signal - 1) & 1 == 1)
}
