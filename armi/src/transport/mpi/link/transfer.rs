//! The link's calls of MPI: one message on its way out or in, with the buffer that MPI uses for it.

#![allow(unsafe_code)]

use std::ffi::c_int;

use mpi::ffi;

use super::super::Comm;
use super::super::request::check;
use crate::error::Error;

/// How many parts of a long message are inside MPI at a time.
const PARTS_AT_ONCE: usize = 4;

/// An error of MPI's. Its code tells a death from other causes.
pub(super) struct Fault {
    pub error: Error,
    code: c_int,
}

impl Fault {
    /// Whether Open MPI blames a dead process. Other MPIs number their errors differently.
    pub fn is_death_in_open_mpi(&self) -> bool {
        const PROC_FAILED: c_int = 75;
        const PROC_FAILED_PENDING: c_int = 76;
        let mut class = 0;
        // SAFETY: the function only writes the class.
        unsafe { ffi::MPI_Error_class(self.code, &mut class) };
        matches!(class, PROC_FAILED | PROC_FAILED_PENDING)
    }
}

/// Calls an MPI function, and keeps the code of its error. It still needs an `unsafe` block.
macro_rules! attempt {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let code = ffi::$function($($argument),*);
        check(code, stringify!($function)).map_err(|error| Fault { error, code })
    }};
}

/// A thread of another process, or for a receive, the process and one of our threads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(super) struct Address {
    pub process: usize,
    pub thread: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Mode {
    Send,
    /// Completes only once the receiver has begun to receive it.
    SynchronousSend,
    Receive,
}

/// Where the parts of a message travel, and how long they are.
#[derive(Clone, Copy)]
struct Route {
    mode: Mode,
    comm: ffi::MPI_Comm,
    process: c_int,
    tag: c_int,
    part: usize,
}

pub(super) struct Transfer {
    buffer: Vec<u8>,
    length: usize,
    /// `None` for a message that was started whole.
    route: Option<Route>,
    parts: usize,
    started: usize,
    finished: usize,
    /// Part `n` has the request `n % PARTS_AT_ONCE`.
    requests: [ffi::MPI_Request; PARTS_AT_ONCE],
}

// SAFETY: any thread may use MPI's handles, at the thread level that `Session` checks.
unsafe impl Send for Transfer {}

impl Transfer {
    fn new(buffer: Vec<u8>, length: usize, route: Option<Route>) -> Self {
        let parts = route.map_or(1, |route| length.div_ceil(route.part).max(1));
        // SAFETY: this constant of rsmpi's is never written.
        let requests = [unsafe { ffi::RSMPI_REQUEST_NULL }; PARTS_AT_ONCE];
        Self { buffer, length, route, parts, started: 0, finished: 0, requests }
    }

    /// Sends `bytes` in parts of at most `part` bytes. Nothing starts before `advance` is called.
    pub fn send(comm: &Comm, mode: Mode, to: (usize, usize), bytes: Vec<u8>, part: usize) -> Self {
        let length = bytes.len();
        Self::new(bytes, length, Some(Route::new(comm, mode, to, part)))
    }

    /// Receives what `send` has sent in such parts. Nothing starts before `advance` is called.
    pub fn receive(comm: &Comm, from: (usize, usize), length: usize, part: usize) -> Self {
        let route = Route::new(comm, Mode::Receive, from, part);
        Self::new(Vec::with_capacity(length), length, Some(route))
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn parts_finished(&self) -> usize {
        self.finished
    }

    /// Makes progress for a short while, and says whether the transfer is complete.
    pub fn advance(&mut self) -> Result<bool, Fault> {
        for _ in 0..PARTS_AT_ONCE {
            while self.started < self.parts.min(self.finished + PARTS_AT_ONCE) {
                self.start_part()?;
            }
            if self.finished == self.parts {
                break;
            }
            let (request, mut is_done) = (&mut self.requests[self.finished % PARTS_AT_ONCE], 0);
            // SAFETY: the request is active, and its buffer is alive.
            unsafe { attempt!(MPI_Test(request, &mut is_done, ffi::RSMPI_STATUS_IGNORE)) }?;
            if is_done == 0 {
                break;
            }
            self.finished += 1;
        }
        Ok(self.finished == self.parts)
    }

    fn start_part(&mut self) -> Result<(), Fault> {
        let Route { mode, comm, process, tag, part } = self.route.expect("a message in parts");
        let offset = self.started * part;
        let count = (self.length - offset).min(part) as c_int;
        let request = &mut self.requests[self.started % PARTS_AT_ONCE];
        // SAFETY: the part lies within the buffer's capacity, and nothing else touches or frees it
        // until its request is complete. The link frees its communicators only after its transfers.
        unsafe {
            let (start, byte) = (self.buffer.as_mut_ptr().add(offset), ffi::RSMPI_UINT8_T);
            match mode {
                Mode::Send => {
                    attempt!(MPI_Isend(start.cast(), count, byte, process, tag, comm, request))
                }
                Mode::SynchronousSend => {
                    attempt!(MPI_Issend(start.cast(), count, byte, process, tag, comm, request))
                }
                Mode::Receive => {
                    attempt!(MPI_Irecv(start.cast(), count, byte, process, tag, comm, request))
                }
            }
        }?;
        self.started += 1;
        Ok(())
    }

    /// The message, once `advance` has said that it is complete.
    pub fn finish(mut self) -> Vec<u8> {
        assert!(self.finished == self.parts, "the buffer is still MPI's");
        // SAFETY: each part has been filled, since the sender cuts the same parts, in order.
        unsafe { self.buffer.set_len(self.length) };
        std::mem::take(&mut self.buffer)
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        // MPI may go on using the buffer of an operation that we give up on.
        if self.finished < self.started {
            std::mem::forget(std::mem::take(&mut self.buffer));
        }
    }
}

impl Route {
    fn new(comm: &Comm, mode: Mode, (process, tag): (usize, usize), part: usize) -> Self {
        assert!(c_int::try_from(part).is_ok(), "MPI's counts have 32 bits");
        Self { mode, comm: comm.raw, process: process as c_int, tag: tag as c_int, part }
    }
}

/// A message that MPI has set aside for us. The bulk of a long one stays with its sender until we start it.
pub(super) struct Matched {
    handle: ffi::MPI_Message,
    pub source: usize,
    pub tag: usize,
    length: c_int,
}

// SAFETY: as for `Transfer`.
unsafe impl Send for Matched {}

impl Matched {
    /// The next message from anyone, if there is one.
    pub fn probe(comm: &Comm) -> Result<Option<Self>, Fault> {
        // SAFETY: a status is plain data, and each function only writes its outputs.
        unsafe {
            let (mut handle, mut status) = (ffi::RSMPI_MESSAGE_NULL, std::mem::zeroed());
            let (mut is_found, mut length) = (0, 0);
            let (source, tag) = (ffi::RSMPI_ANY_SOURCE, ffi::RSMPI_ANY_TAG);
            attempt!(MPI_Improbe(source, tag, comm.raw, &mut is_found, &mut handle, &mut status))?;
            if is_found == 0 {
                return Ok(None);
            }
            attempt!(MPI_Get_count(&status, ffi::RSMPI_UINT8_T, &mut length))?;
            let (source, tag) = (status.MPI_SOURCE as usize, status.MPI_TAG as usize);
            Ok(Some(Self { handle, source, tag, length }))
        }
    }

    pub fn length(&self) -> usize {
        self.length as usize
    }

    /// Starts to receive the message.
    pub fn start(mut self) -> Result<Transfer, Fault> {
        let mut transfer = Transfer::new(Vec::with_capacity(self.length()), self.length(), None);
        let (start, request) = (transfer.buffer.as_mut_ptr().cast(), &mut transfer.requests[0]);
        // SAFETY: the handle is used once. The buffer has room for the message, and nothing else
        // touches or frees it until the request is complete.
        unsafe {
            attempt!(MPI_Imrecv(start, self.length, ffi::RSMPI_UINT8_T, &mut self.handle, request))
        }?;
        transfer.started = 1;
        Ok(transfer)
    }

    /// Receives a message of at most one word. That has come with its match, so this does not wait.
    pub fn take_word(mut self) -> Result<usize, Fault> {
        let (mut word, room) = (0_usize, size_of::<usize>() as c_int);
        // SAFETY: the handle is used once, and MPI writes at most `room` bytes.
        unsafe {
            let (start, byte) = ((&raw mut word).cast(), ffi::RSMPI_UINT8_T);
            attempt!(MPI_Mrecv(start, room, byte, &mut self.handle, ffi::RSMPI_STATUS_IGNORE))
        }?;
        Ok(word)
    }
}
