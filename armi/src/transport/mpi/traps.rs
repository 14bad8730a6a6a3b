//! Holds a thread back when Open MPI 5 is about to end the process for a reason that a death may explain.
//!
//! Its fault tolerance does not cover start-up. If a peer dies then, `MPI_Init` may abort with pages
//! of advice on networks, and the making of a communicator or window may crash. So its first help
//! message and its crashes wait for the watchdog, which names the death if there was one.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};

use super::Failures;
use super::failures::symbol;
use super::watchdog::leave_to_watchdog;

/// Open MPI warns that it has not tested shared windows with deaths, and its launcher then writes the
/// text's closing NUL byte to standard output. No setting turns that off. We only read and write a
/// window's memory, which a death does not disturb, so the warning is dropped.
const UNTESTED_WARNING: &CStr = c"module:untested:failundef";

type ShowHelp = unsafe extern "C" fn(*const c_char, *const c_char, usize, ...) -> c_int;

static USUAL_HELP: AtomicPtr<()> = AtomicPtr::new(null_mut());
static HAS_SHOWN_HELP: AtomicBool = AtomicBool::new(false);
static mut USUAL_ON_CRASH: MaybeUninit<libc::sigaction> = MaybeUninit::uninit();

/// The traps stay set until this is dropped. The session's lock allows only one at a time.
pub(super) struct Traps {
    /// The variable through which Open MPI calls its function that shows help.
    show_help: *mut *mut (),
}

impl Traps {
    /// `None` unless this is Open MPI 5 with fault tolerance. MPI need not have started.
    pub fn set() -> Option<Self> {
        let is_asked_for = std::env::var_os("OMPI_MCA_mpi_ft_enable").is_some_and(|on| on == "1");
        let is_version_5 = |version: String| version.starts_with("Open MPI v5.");
        let applies = (is_asked_for || Failures::are_survived())
            && cfg!(any(target_arch = "x86_64", target_arch = "aarch64"))
            && mpi::environment::library_version().is_ok_and(is_version_5);
        let show_help = applies.then(|| symbol(c"opal_show_help"))??.cast::<*mut ()>();
        // SAFETY: in Open MPI 5 that variable is a `ShowHelp`. A `sigaction` is plain data, and the
        // usual one is in place before the handler that reads it.
        unsafe {
            USUAL_HELP.store(show_help.read(), SeqCst);
            show_help.write(on_help as *mut ());
            libc::sigaction(libc::SIGSEGV, null_mut(), (&raw mut USUAL_ON_CRASH).cast());
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_crash as *const () as usize;
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(libc::SIGSEGV, &action, null_mut());
        }
        Some(Self { show_help })
    }
}

impl Drop for Traps {
    fn drop(&mut self) {
        // SAFETY: this puts back what `set` found. A `sigaction` is plain data.
        unsafe {
            self.show_help.write(USUAL_HELP.load(SeqCst));
            let mut replaced: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGSEGV, (&raw const USUAL_ON_CRASH).cast(), &mut replaced);
            // Someone else may have set a handler meanwhile.
            if replaced.sa_sigaction != on_crash as *const () as usize {
                libc::sigaction(libc::SIGSEGV, &replaced, null_mut());
            }
        }
    }
}

/// Stands in for a variadic function, which stable Rust cannot define.
///
/// # Safety
/// The caller is Open MPI, whose further arguments are strings and integers. On Linux for x86-64 and
/// AArch64 those travel like the words declared here. Words that it did not pass are never looked at.
#[rustfmt::skip]
unsafe extern "C" fn on_help(
    file: *const c_char, topic: *const c_char, header: usize,
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
    g: usize, h: usize, i: usize, j: usize, k: usize, l: usize,
) -> c_int {
    // SAFETY: by the contract above; `set` has stored the usual function.
    unsafe {
        if CStr::from_ptr(topic) == UNTESTED_WARNING {
            return 0;
        }
        if !HAS_SHOWN_HELP.swap(true, SeqCst) {
            leave_to_watchdog();
        }
        let usual = std::mem::transmute::<*mut (), ShowHelp>(USUAL_HELP.load(SeqCst));
        usual(file, topic, header, a, b, c, d, e, f, g, h, i, j, k, l)
    }
}

/// If no death explains it, the instruction runs again, and meets the usual handler.
extern "C" fn on_crash(signal: c_int) {
    leave_to_watchdog();
    // SAFETY: `set` has stored the usual action, and a signal handler may call this.
    unsafe { libc::sigaction(signal, (&raw const USUAL_ON_CRASH).cast(), null_mut()) };
}
