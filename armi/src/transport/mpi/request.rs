//! Checked MPI calls, and nonblocking operations that own their buffer.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;

use mpi::ffi;

use crate::error::{Error, ErrorKind, Result};
use crate::transport::idle::Idle;

/// Calls an MPI function and checks its return code. It still needs an `unsafe` block.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::transport::mpi::request::check(mpi::ffi::$function($($argument),*), stringify!($function))
    };
}
pub(super) use call;

#[inline]
pub(super) fn check(code: c_int, function: &str) -> Result<()> {
    if code == ffi::MPI_SUCCESS as c_int { Ok(()) } else { Err(failure(code, function)) }
}

#[cold]
fn failure(code: c_int, function: &str) -> Error {
    let (mut text, mut length) = ([0u8; ffi::MPI_MAX_ERROR_STRING as usize + 1], 0);
    // SAFETY: the buffer has the size that MPI asks for.
    let described =
        unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut length) } == 0;
    let text = CStr::from_bytes_until_nul(&text)
        .ok()
        .filter(|_| described)
        .unwrap_or_default()
        .to_string_lossy();
    Error::new(ErrorKind::Transport, format_args!("{function} failed with code {code}: {text}"))
}

/// What an MPI function writes through the pointer that `f` gives it.
///
/// # Safety
/// If `f` succeeds, it has written a value.
#[inline]
pub(super) unsafe fn output<T>(f: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    f(value.as_mut_ptr())?;
    // SAFETY: by the contract above.
    Ok(unsafe { value.assume_init() })
}

/// Operations in progress on one buffer, which nobody can reach until they are complete.
pub(crate) struct Pending<T> {
    requests: Vec<ffi::MPI_Request>,
    buffer: Vec<T>,
    /// The buffer's length once they are.
    length: usize,
}

// SAFETY: a request is a handle that any thread may use, at the thread level that `Session` checks.
unsafe impl<T: Send> Send for Pending<T> {}

impl<T: Copy> Pending<T> {
    /// Starts one operation for each part of the first `length` items, of at most `part` items.
    ///
    /// # Safety
    /// `start` is given a part and where to write its request. It starts an operation that touches
    /// only that part and leaves it initialised, and `length` is within the buffer's capacity.
    pub(super) unsafe fn start(
        buffer: Vec<T>,
        length: usize,
        part: c_int,
        mut start: impl FnMut(*mut T, c_int, *mut ffi::MPI_Request) -> Result<()>,
    ) -> Result<Self> {
        let mut pending = Self { requests: Vec::with_capacity(1), buffer, length };
        for offset in (0..length.max(1)).step_by(part as usize) {
            let count = (length - offset).min(part as usize) as c_int;
            // SAFETY: the offset is within the capacity, and `start` writes the request.
            let request = unsafe {
                output(|request| start(pending.buffer.as_mut_ptr().add(offset), count, request))
            }?;
            pending.requests.push(request);
        }
        Ok(pending)
    }

    /// Makes progress, and says whether all is complete.
    pub fn test(&mut self) -> Result<bool> {
        while let Some(request) = self.requests.last_mut() {
            // SAFETY: the request is active, and its buffer alive.
            if unsafe { output(|done| call!(MPI_Test(request, done, ffi::RSMPI_STATUS_IGNORE))) }?
                == 0
            {
                return Ok(false);
            }
            self.requests.pop();
        }
        Ok(true)
    }

    /// The buffer, once `test` has said yes.
    pub fn finish(mut self) -> Vec<T> {
        assert!(self.requests.is_empty(), "the buffer is still MPI's");
        // SAFETY: the operations are complete, so by `start`'s contract the items are initialised.
        unsafe { self.buffer.set_len(self.length) };
        std::mem::take(&mut self.buffer)
    }

    /// Waits without spinning for long, and calls `meanwhile`, which says whether it did something.
    pub fn wait(mut self, meanwhile: &mut dyn FnMut() -> Result<bool>) -> Result<Vec<T>> {
        let mut idle = Idle::new(true);
        let mut rounds = 0;
        while !self.test()? {
            idle.rest(&mut rounds, meanwhile()?);
        }
        Ok(self.finish())
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        // MPI may go on using the buffer of an operation that we give up on.
        if !self.requests.is_empty() {
            std::mem::forget(std::mem::take(&mut self.buffer));
        }
    }
}
