//! Memory that the processes of a node share: one segment for each, in an MPI shared window.

#![allow(unsafe_code)]

use std::ffi::{CString, c_int};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::time::{Duration, Instant};

use mpi::ffi;

use super::comm::{Comm, Reduction};
use super::request::{call, output};
use crate::error::{Error, ErrorKind, Result};

/// Two cache lines, which processors fetch as a pair.
const ALIGNMENT: usize = 128;
/// How long a process that has no window waits to tell the others, which may be stuck inside MPI.
const PATIENCE: Duration = Duration::from_secs(10);
const USUAL_FOLDER: &str = "/dev/shm";

pub(crate) struct Window {
    raw: ffi::MPI_Win,
    segments: Vec<*mut u8>,
    own: usize,
    length: usize,
    zeros: File,
}

// SAFETY: the memory stays mapped until `free` consumes the window, and this type only hands out
// raw pointers to it. The handle is used only by `free`.
unsafe impl Send for Window {}
// SAFETY: as above.
unsafe impl Sync for Window {}

impl Window {
    /// Segments of `length` bytes, of which the first `zeroed` are [claimed](Self::claim). Collective
    /// over `node`. The inner error says why there is no window, and all processes get the same.
    pub fn allocate(node: &Comm, length: usize, zeroed: usize) -> Result<Result<Self>> {
        // Open MPI's processes wait for ever if the first of them finds no room, so we look before.
        let prepared = check_room(node.size * (length + ALIGNMENT));
        let zeros = match agree(node, prepared.and_then(|()| Ok(File::open("/dev/zero")?)))? {
            Ok(zeros) => zeros,
            Err(why) => return Ok(Err(why)),
        };
        // SAFETY: the function writes its outputs.
        let raw = unsafe {
            let (mut own, size) =
                (std::ptr::null_mut::<u8>(), (length + ALIGNMENT) as ffi::MPI_Aint);
            let (info, own) = (ffi::RSMPI_INFO_NULL, (&raw mut own).cast());
            output(|raw| call!(MPI_Win_allocate_shared(size, 1, info, node.raw, own, raw)))
        };
        // Freeing is collective, so a window that only some processes have is leaked.
        let raw = match agree(node, raw)? {
            Ok(raw) => raw,
            Err(why) => return Ok(Err(why)),
        };
        let mut window = Self { raw, segments: Vec::new(), own: node.rank, length, zeros };
        // SAFETY: the window is valid. One passive epoch lasts for its life; within that we order
        // accesses with atomics.
        unsafe {
            call!(MPI_Win_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            call!(MPI_Win_lock_all(ffi::MPI_MODE_NOCHECK as c_int, raw))?;
        }
        let opened = window.find_segments(node.size).and_then(|()| {
            // SAFETY: no process uses the window before all have agreed below.
            unsafe { window.claim(0..zeroed) }?;
            window.sync()
        });
        match agree(node, opened)? {
            Ok(()) => window.sync().map(|()| Ok(window)),
            Err(why) => window.free().map(|()| Err(why)),
        }
    }

    fn find_segments(&mut self, processes: usize) -> Result<()> {
        for rank in 0..processes as c_int {
            let (mut size, mut start) = (0, std::ptr::null_mut::<u8>());
            // SAFETY: the window is valid, and the function writes its outputs.
            unsafe {
                let start = (&raw mut start).cast();
                call!(MPI_Win_shared_query(self.raw, rank, &mut size, &mut 0, start))
            }?;
            if start.is_null() || (size as usize) < self.length + ALIGNMENT {
                return Err(unavailable("MPI_Win_shared_query finds no memory to share"));
            }
            // A segment has `ALIGNMENT` bytes to spare, and is mapped at the same offset within a
            // page in every process, so all align it alike.
            self.segments.push(start.wrapping_add(start.addr().wrapping_neg() % ALIGNMENT));
        }
        Ok(())
    }

    /// Makes sure that there is memory behind a range of this process's segment, and zeroes it.
    ///
    /// A page of the window takes room only once it is written. If there is none left, a write of
    /// ours would end the process with `SIGBUS`, where a write of the kernel's returns an error.
    ///
    /// # Safety
    /// No process is using the range.
    pub unsafe fn claim(&self, range: Range<usize>) -> Result<()> {
        let start = self.address(self.own, range.start, range.len());
        // SAFETY: the range is mapped, and by the contract above it is ours alone.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start, range.len()) };
        (&self.zeros)
            .read_exact(bytes)
            .map_err(|_| unavailable(format!("{} is full", folder().display())))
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

fn unavailable(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Transport, why)
}

/// Where MPI keeps the files behind its shared windows.
fn folder() -> std::ffi::OsString {
    std::env::var_os("OMPI_MCA_osc_sm_backing_directory").unwrap_or_else(|| USUAL_FOLDER.into())
}

fn check_room(bytes: usize) -> Result<()> {
    let path = CString::new(folder().into_vec()).expect("a variable holds no NUL");
    // SAFETY: the statistics are plain data, which the function fills.
    let (code, statistics) = unsafe {
        let mut statistics = std::mem::zeroed();
        (libc::statvfs(path.as_ptr(), &mut statistics), statistics)
    };
    if code != 0 {
        let error = io::Error::last_os_error();
        if folder() == USUAL_FOLDER {
            // A system without one has another place, which MPI knows.
            return Ok(());
        }
        return Err(unavailable(format_args!("{}: {error}", folder().display())));
    }
    let free = u128::from(statistics.f_bavail) * u128::from(statistics.f_frsize);
    // MPI's own buffers are there too, and grow.
    let needed = (bytes + bytes / 8) as u128;
    // A file system in memory that has no limit reports no blocks at all.
    if free < needed && statistics.f_blocks > 0 {
        let (needed, free, folder) = (needed.div_ceil(1 << 20), free >> 20, folder());
        let why =
            format!("they need {needed} MiB of {}, which has {free} MiB free", folder.display());
        return Err(unavailable(why));
    }
    Ok(())
}

/// `own`, unless some process of the node has an error: then the first such error. Collective.
fn agree<T>(node: &Comm, own: Result<T>) -> Result<Result<T>> {
    let began = Instant::now();
    let mut give_up_in_time = || match &own {
        Err(error) if began.elapsed() > PATIENCE => {
            Err(error.clone().because("ARMI_SHM=0 does without shared memory"))
        }
        _ => Ok(false),
    };
    let vote = if own.is_ok() { node.size } else { node.rank };
    let [first] = node.all_reduce([vote as u64], Reduction::Min, &mut give_up_in_time)?;
    if first == node.size as u64 {
        return Ok(own);
    }
    let why = own.err().map(|error| error.to_string()).unwrap_or_default();
    let why = node.broadcast(first as usize, why.into_bytes())?;
    Ok(Err(unavailable(String::from_utf8_lossy(&why))))
}
