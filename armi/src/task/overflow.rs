//! Says which task has overflowed its stack, before the process dies of it.
//!
//! The standard library explains the overflow of a thread's own stack, but knows nothing of a
//! coroutine's. A handler for the signal looks whether the faulting address lies in the stack of the
//! running task, where only the guard page can fault. Every other fault goes to the handler that was
//! there before.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::io::{Cursor, Write};
use std::ops::Range;
use std::ptr;
use std::sync::{Once, OnceLock};

/// Some systems raise the second for a guard page.
const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];
const HANDLER_STACK: usize = 128 << 10;

/// The actions for [`SIGNALS`] that ours replaced.
static PREVIOUS: OnceLock<[libc::sigaction; 2]> = OnceLock::new();

thread_local! {
    /// It needs no initialising and no destructor, so a signal handler may read it.
    static RUNNING: Cell<*const Running<'static>> = const { Cell::new(ptr::null()) };
    static SIGNAL_STACK: SignalStack = SignalStack::install();
}

/// The task that a thread is running.
pub(super) struct Running<'a> {
    pub name: &'a str,
    pub world_rank: usize,
    /// Its stack's addresses, the guard page included.
    pub addresses: Range<usize>,
    pub stack_bytes: usize,
}

impl Running<'_> {
    /// Calls `resume`, which runs the task.
    #[inline]
    pub fn during<R>(&self, resume: impl FnOnce() -> R) -> R {
        struct Restore(*const Running<'static>);
        impl Drop for Restore {
            fn drop(&mut self) {
                RUNNING.replace(self.0);
            }
        }
        let _outer = Restore(RUNNING.replace(ptr::from_ref(self).cast()));
        resume()
    }

    /// Allocates nothing and takes no lock, since the task may have been doing either.
    fn report(&self) {
        let Self { name, world_rank, stack_bytes, .. } = self;
        let mut message = Cursor::new([0; 1024]);
        _ = writeln!(
            message,
            "armi: rank {world_rank}: stack overflow: task `{name:.160}` has overflowed its stack of \
             {} KiB. Give tasks larger stacks with `Pool::stack`, or make this one recurse less \
             deeply and keep large arrays on the heap.",
            stack_bytes >> 10
        );
        let text = &message.get_ref()[..message.position() as usize];
        // SAFETY: the pointer and the length are those of a live slice.
        unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
    }
}

/// Has overflows explained on this thread from here on.
pub(super) fn watch() {
    static INSTALLED: Once = Once::new();
    SIGNAL_STACK.with(|_| ());
    INSTALLED.call_once(|| {
        PREVIOUS.get_or_init(|| SIGNALS.map(|signal| exchange_action(signal, None)));
        let handler: Handler = handle;
        for signal in SIGNALS {
            exchange_action(signal, Some(handler as libc::sighandler_t));
        }
    });
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Returns the action for `signal`, and replaces it if given [`handle`] or `SIG_DFL`.
fn exchange_action(signal: c_int, handler: Option<libc::sighandler_t>) -> libc::sigaction {
    // SAFETY: all zeros are a valid `sigaction`, the pointers are null or to locals, and `handle`
    // has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let [mut new, mut old]: [libc::sigaction; 2] = std::mem::zeroed();
        new.sa_sigaction = handler.unwrap_or(libc::SIG_DFL);
        new.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(signal, handler.map_or(ptr::null(), |_| &raw const new), &mut old);
        old
    }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes a valid `info`. `RUNNING` is null, or points to a value that
    // `during` has borrowed further up on this very thread.
    let (address, running) = unsafe { ((*info).si_addr().addr(), RUNNING.get().as_ref()) };
    let previous = PREVIOUS.get().map(|actions| &actions[usize::from(signal != SIGNALS[0])]);
    let previous = previous.filter(|it| ![libc::SIG_DFL, libc::SIG_IGN].contains(&it.sa_sigaction));
    match (running.filter(|task| task.addresses.contains(&address)), previous) {
        (Some(task), _) => task.report(),
        // SAFETY: the address is that of a handler, and its flags say which signature it has.
        (None, Some(&libc::sigaction { sa_sigaction, sa_flags, .. })) => unsafe {
            use std::mem::transmute;
            return match sa_flags & libc::SA_SIGINFO {
                0 => transmute::<usize, extern "C" fn(c_int)>(sa_sigaction)(signal),
                _ => transmute::<usize, Handler>(sa_sigaction)(signal, info, context),
            };
        },
        (None, None) => {}
    }
    exchange_action(signal, Some(libc::SIG_DFL));
    // SAFETY: `raise` has no preconditions. The signal ends the process when this handler returns.
    unsafe { libc::raise(signal) };
}

/// The stack on which this thread's handlers run, since the one that overflowed has no room. Not
/// every thread has one already.
struct SignalStack {
    _memory: Vec<u8>,
}

impl SignalStack {
    fn install() -> Self {
        let mut memory = Vec::<u8>::with_capacity(HANDLER_STACK);
        let ss_sp = memory.as_mut_ptr().cast();
        let stack = libc::stack_t { ss_sp, ss_flags: 0, ss_size: HANDLER_STACK };
        // SAFETY: nothing else uses the memory, and `drop` takes it back before it is freed.
        unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
        Self { _memory: memory }
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        let (ss_sp, ss_flags) = (ptr::null_mut(), libc::SS_DISABLE);
        let none = libc::stack_t { ss_sp, ss_flags, ss_size: HANDLER_STACK };
        // SAFETY: with this flag the system uses no memory of ours.
        unsafe { libc::sigaltstack(&none, ptr::null_mut()) };
    }
}
