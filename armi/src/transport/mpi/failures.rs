//! Learns of dead processes from an Open MPI that runs with its fault tolerance (ULFM) on.
//!
//! rsmpi has no bindings for these functions, so they are looked up at run time. The communicator is
//! never shrunk or revoked: point-to-point between survivors just goes on.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};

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

fn symbol(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: only looks a name up.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
        .filter(|address| !address.is_null())
}

/// # Safety
/// `F` is the type of a pointer to the function.
unsafe fn function<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: by the contract above.
    symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}

impl Failures {
    /// `None` if this MPI, as launched, ends the job when a process dies. MPICH has the functions
    /// and still does, so Open MPI's own switch is what counts.
    pub fn find() -> Option<Self> {
        // SAFETY: these are the types that Open MPI 5 declares, and the switch is set at start-up.
        unsafe {
            symbol(c"ompi_ftmpi_enabled").filter(|enabled| enabled.cast::<u8>().read() != 0)?;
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

/// PMIx's `pmix_proc_t`.
#[repr(C)]
struct Process {
    job: [u8; 256],
    rank: u32,
}

/// Asks the launcher, through PMIx, to kill the process of this rank in `MPI_COMM_WORLD`. A launcher
/// that will not leaves it to the user.
pub(super) fn dismiss(rank: usize) -> Option<()> {
    type Info = *mut c_void;
    type Create = unsafe extern "C" fn(usize) -> Info;
    type Load = unsafe extern "C" fn(Info, *const c_char, *const c_void, u16) -> c_int;
    type Control =
        unsafe extern "C" fn(&Process, usize, Info, usize, &mut Info, &mut usize) -> c_int;
    type Free = unsafe extern "C" fn(Info, usize);
    const PMIX_BOOL: u16 = 1;

    let job = std::env::var("PMIX_NAMESPACE").ok()?;
    let mut target = Process { job: [0; 256], rank: rank as u32 };
    target.job[..255].get_mut(..job.len())?.copy_from_slice(job.as_bytes());
    // SAFETY: these are the types of the PMIx standard, and Open MPI has started its client. The
    // directive is loaded before it is used, and each array is freed once.
    unsafe {
        let create = function::<Create>(c"PMIx_Info_create")?;
        let load = function::<Load>(c"PMIx_Info_load")?;
        let control = function::<Control>(c"PMIx_Job_control")?;
        let free = function::<Free>(c"PMIx_Info_free")?;
        let directive = Some(create(1)).filter(|info| !info.is_null())?;
        let (mut results, mut count) = (std::ptr::null_mut(), 0);
        let kill = c"pmix.jctrl.kill".as_ptr();
        let is_done = load(directive, kill, std::ptr::from_ref(&true).cast(), PMIX_BOOL) == 0
            && control(&target, 1, directive, 1, &mut results, &mut count) == 0;
        free(directive, 1);
        free(results, count);
        is_done.then_some(())
    }
}
