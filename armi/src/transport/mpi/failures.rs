//! Learns of dead processes from an Open MPI that runs with its fault tolerance (ULFM) on.
//!
//! rsmpi has no bindings for these functions, so they are looked up at run time. The communicator is
//! never shrunk or revoked: point-to-point between survivors just goes on.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};

use mpi::ffi;

use super::Comm;
use super::request::{call, check, output};
use crate::error::Result;

type Acknowledge = unsafe extern "C" fn(ffi::MPI_Comm, c_int, *mut c_int) -> c_int;
type GetFailed = unsafe extern "C" fn(ffi::MPI_Comm, *mut ffi::MPI_Group) -> c_int;

pub(crate) struct Failures {
    acknowledge: Acknowledge,
    get_failed: GetFailed,
    known: c_int,
}

pub(super) fn symbol(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: only looks a name up.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
        .filter(|address| !address.is_null())
}

/// # Safety
/// `F` is the type of a pointer to the function.
pub(super) unsafe fn function<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: by the contract above.
    symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}

impl Failures {
    /// Whether this MPI, as launched, lets the job go on when a process dies. MPICH has the functions
    /// and still ends it, so Open MPI's own switch is what counts. `MPI_Init` sets that early.
    pub(super) fn are_survived() -> bool {
        // SAFETY: Open MPI 5 declares the switch as a `bool`.
        symbol(c"ompi_ftmpi_enabled")
            .is_some_and(|on| unsafe { on.cast::<u8>().read_volatile() } != 0)
    }

    /// `None` if the job ends when a process dies.
    pub fn find() -> Option<Self> {
        if !Self::are_survived() {
            return None;
        }
        // SAFETY: these are the types that Open MPI 5 declares.
        unsafe {
            let acknowledge = function(c"MPIX_Comm_ack_failed")?;
            let get_failed = function(c"MPIX_Comm_get_failed")?;
            Some(Self { acknowledge, get_failed, known: 0 })
        }
    }

    /// All the dead processes of `comm`, if there are new ones. Probing works again after this.
    pub(super) fn poll(&mut self, comm: &Comm) -> Result<Vec<usize>> {
        // SAFETY: each function writes its outputs, and the rank arrays have the stated length.
        unsafe {
            let count = output(|count| {
                check(
                    (self.acknowledge)(comm.raw, comm.size as c_int, count),
                    "MPIX_Comm_ack_failed",
                )
            })?;
            if std::mem::replace(&mut self.known, count) == count {
                return Ok(Vec::new());
            }
            let mut failed =
                output(|group| check((self.get_failed)(comm.raw, group), "MPIX_Comm_get_failed"))?;
            let mut all = output(|group| call!(MPI_Comm_group(comm.raw, group)))?;
            let among_failed: Vec<c_int> = (0..count).collect();
            let mut ranks = among_failed.clone();
            call!(MPI_Group_translate_ranks(
                failed,
                count,
                among_failed.as_ptr(),
                all,
                ranks.as_mut_ptr()
            ))?;
            call!(MPI_Group_free(&mut failed))?;
            call!(MPI_Group_free(&mut all))?;
            Ok(ranks.into_iter().map(|rank| rank as usize).collect())
        }
    }
}
