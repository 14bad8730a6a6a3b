//! Memory that the processes of a node share: one segment for each, in an MPI shared window.

#![allow(unsafe_code)]

use std::ffi::c_int;

use mpi::ffi;

use super::comm::{Comm, Reduction};
use super::request::{call, output};
use crate::error::Result;

/// Two cache lines, which processors fetch as a pair.
const ALIGNMENT: usize = 128;

pub(crate) struct Window {
    raw: ffi::MPI_Win,
    segments: Vec<*mut u8>,
    length: usize,
}

// SAFETY: the memory stays mapped until `free` consumes the window, and this type only hands out
// raw pointers to it. The handle is used only by `free`.
unsafe impl Send for Window {}
// SAFETY: as above.
unsafe impl Sync for Window {}

impl Window {
    /// Segments of `length` bytes, of which the first `zeroed` are zero. Collective over `node`.
    pub fn allocate(node: &Comm, length: usize, zeroed: usize) -> Result<Self> {
        assert!(zeroed <= length);
        // SAFETY: each function writes its outputs. A segment has `ALIGNMENT` bytes to spare, and is
        // mapped at the same offset within a page in every process, so all align it alike.
        let window = unsafe {
            let (mut own, size) =
                (std::ptr::null_mut::<u8>(), (length + ALIGNMENT) as ffi::MPI_Aint);
            let raw = output(|raw| {
                call!(MPI_Win_allocate_shared(
                    size,
                    1,
                    ffi::RSMPI_INFO_NULL,
                    node.raw,
                    (&raw mut own).cast(),
                    raw
                ))
            })?;
            call!(MPI_Win_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            let segment = |rank| {
                let start: *mut u8 = output(|start: *mut *mut u8| {
                    call!(MPI_Win_shared_query(raw, rank, &mut 0, &mut 0, start.cast()))
                })?;
                Ok(start.add(start.addr().wrapping_neg() % ALIGNMENT))
            };
            let segments: Vec<_> = (0..node.size as c_int).map(segment).collect::<Result<_>>()?;
            // One passive epoch lasts for the window's life; within it we order accesses with atomics.
            call!(MPI_Win_lock_all(ffi::MPI_MODE_NOCHECK as c_int, raw))?;
            segments[node.rank].write_bytes(0, zeroed);
            Self { raw, segments, length }
        };
        window.sync()?;
        node.all_reduce([0], Reduction::Sum, &mut || Ok(false))?;
        window.sync().map(|()| window)
    }

    fn sync(&self) -> Result<()> {
        // SAFETY: the window is valid, and in an epoch.
        unsafe { call!(MPI_Win_sync(self.raw)) }
    }

    /// The address of `length` bytes at `offset` in a process's segment, which must hold them.
    #[inline]
    pub fn address(&self, process: usize, offset: usize, length: usize) -> *mut u8 {
        assert!(
            offset <= self.length && length <= self.length - offset,
            "outside the shared window"
        );
        self.segments[process].wrapping_add(offset)
    }

    /// Unmaps the memory. Collective. Just dropping a window leaks it, which is right after a failure.
    pub fn free(mut self) -> Result<()> {
        // SAFETY: the window is valid, and not used again.
        unsafe {
            call!(MPI_Win_unlock_all(self.raw))?;
            call!(MPI_Win_free(&mut self.raw))
        }
    }
}
