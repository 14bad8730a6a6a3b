//! The wish that a program should stop cleanly.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1};

#[derive(Clone, Default)]
pub(crate) struct Stop(Arc<AtomicBool>);

impl Stop {
    /// SIGTERM and Ctrl-C make the wish. So does SIGUSR1, which `mpirun` passes on without killing its ranks.
    pub fn on_signals() -> io::Result<Self> {
        let stop = Self::default();
        for signal in [SIGTERM, SIGINT, SIGUSR1] {
            signal_hook::flag::register(signal, stop.0.clone())?;
        }
        Ok(stop)
    }

    /// The end of standard input makes it too.
    pub fn also_with_input(&self) {
        let stop = self.clone();
        thread::spawn(move || {
            _ = io::copy(&mut io::stdin(), &mut io::sink());
            stop.wish();
        });
    }

    pub fn wish(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_wished(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}
