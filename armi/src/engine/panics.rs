//! The policy on panics.
//!
//! A panic on a location is not printed when it happens. It becomes the run's error, and the first
//! cause is printed once, with its rank. A panic that the program catches is printed later.

use std::any::Any;
use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::{Cell, RefCell};
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Once;

use super::abort::Liveness;
use crate::error::{Error, ErrorKind, Result};

/// Unwinds code whose run, or contained group, has already failed.
struct Stopped;

thread_local! {
    /// The latest panic on this thread that nobody has reported.
    static UNREPORTED: Cell<Option<(String, Backtrace)>> = const { Cell::new(None) };
    static LOCATION: RefCell<Option<Rc<Liveness>>> = const { RefCell::new(None) };
}

/// Says which location the calling thread is, if any.
pub(super) fn set_location(location: Option<Rc<Liveness>>) {
    LOCATION.replace(location);
}

/// `None` on a thread that is no location.
fn is_over() -> Option<bool> {
    LOCATION.try_with(|location| Some(location.borrow().as_ref()?.is_over())).ok().flatten()
}

/// Takes over the panics of locations. Those of other threads go to the hook that was there.
pub(crate) fn install_hook() {
    static INSTALLED: Once = Once::new();
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        INSTALLED.call_once(|| {
            let previous = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |info| match is_over() {
                None => previous(info),
                Some(true) => {}
                Some(false) => {
                    print_caught();
                    UNREPORTED.set(Some((
                        info.to_string().replacen(":\n", ": ", 1),
                        Backtrace::capture(),
                    )));
                }
            }));
        });
    }
}

fn describe((message, backtrace): (String, Backtrace)) -> String {
    match backtrace.status() {
        BacktraceStatus::Captured => format!("{message}\nstack backtrace:\n{backtrace}"),
        _ => message,
    }
}

/// Prints a panic that did not end the run.
pub(crate) fn print_caught() {
    if let Some(panic) = UNREPORTED.take() {
        eprintln!("a location {}", describe(panic));
    }
}

/// Unwinds out of the program, quietly. Does nothing if that is under way.
pub(crate) fn unwind() {
    if !std::thread::panicking() {
        std::panic::resume_unwind(Box::new(Stopped));
    }
}

/// What a caught panic means: an error, or nothing if it only stopped the location.
#[cold]
pub(crate) fn into_result(payload: Box<dyn Any + Send>) -> Result<()> {
    let (panic, is_stop) = (UNREPORTED.take(), payload.is::<Stopped>());
    let text = payload
        .downcast_ref::<String>()
        .cloned()
        .or(payload.downcast_ref::<&str>().map(|&text| text.into()));
    // Dropping a payload of the program's may panic again.
    if let Err(again) = std::panic::catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        std::mem::forget(again);
        UNREPORTED.take();
    }
    // Only the first cause is shown, and naming a backtrace's frames is slow.
    if is_stop || is_over() == Some(true) {
        return Ok(());
    }
    let message = panic
        .map_or_else(|| format!("panicked: {}", text.as_deref().unwrap_or("no message")), describe);
    Err(Error::new(ErrorKind::Panic, message))
}
