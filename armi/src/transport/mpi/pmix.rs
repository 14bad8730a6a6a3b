//! What the launcher of a job with fault tolerance can tell and do, through PMIx.
//!
//! Unlike MPI, PMIx may be called from any thread, also while another one is stuck inside MPI. Open
//! MPI has loaded it and started its client. The layouts and numbers here are those of PMIx's ABI.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::Once;

use parking_lot::Mutex;

use super::failures::{Failures, function};

const BOOL: u16 = 1;
const STRING: u16 = 3;
const PROCESS: u16 = 22;
const PROCESS_INFO: u16 = 38;
const ARRAY: u16 = 39;

const KILLED_BY_SIGNAL: c_int = -402;
const EXITED_WITHOUT_FINALIZING: c_int = -200;
const EXITED_WITH_FAILURE: c_int = -404;
/// A process in any state above this one has ended.
const UNTERMINATED: u8 = 15;
const TERMINATED_WITH_FAILURE: u8 = 62;

/// `pmix_proc_t`.
#[repr(C)]
struct Process {
    job: [u8; 256],
    rank: u32,
}

/// `pmix_proc_info_t`.
#[repr(C)]
struct ProcessInfo {
    process: Process,
    host: *const c_char,
    program: *const c_char,
    id: c_int,
    status: c_int,
    state: u8,
}

/// `pmix_data_array_t`.
#[repr(C)]
struct Array {
    kind: u16,
    length: usize,
    items: *const c_void,
}

/// `pmix_query_t`.
#[repr(C)]
struct Query {
    keys: *const *const c_char,
    qualifiers: *const Info,
    count: usize,
}

/// `pmix_info_t`.
#[repr(C)]
struct Info {
    key: [u8; 512],
    flags: u32,
    value: Value,
}

#[repr(C)]
struct Value {
    kind: u16,
    data: Data,
}

#[repr(C)]
union Data {
    flag: bool,
    pointer: *const c_void,
    largest: [usize; 3],
}

impl Info {
    fn new(name: &CStr, kind: u16, data: Data) -> Self {
        let mut key = [0; 512];
        key[..name.count_bytes()].copy_from_slice(name.to_bytes());
        Self { key, flags: 0, value: Value { kind, data } }
    }

    fn flag(name: &CStr) -> Self {
        Self::new(name, BOOL, Data { flag: true })
    }

    /// # Safety
    /// PMIx has filled this in, and `T` is what a value of `kind` points to.
    unsafe fn points_to<T>(&self, name: &CStr, kind: u16) -> Option<&T> {
        if !self.key.starts_with(name.to_bytes_with_nul()) || self.value.kind != kind {
            return None;
        }
        // SAFETY: by the contract above.
        unsafe { self.value.data.pointer.cast::<T>().as_ref() }
    }
}

/// # Safety
/// `start` points to `length` items, or is null.
unsafe fn items<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: by the contract above.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}

/// Gives the results of a request to `read`, if `request` succeeds, and then frees them.
///
/// # Safety
/// `request` leaves its arguments alone, or has PMIx write an array of results and its length there.
unsafe fn with_results<R>(
    request: impl FnOnce(&mut *mut Info, &mut usize) -> c_int,
    read: impl FnOnce(&[Info]) -> Option<R>,
) -> Option<R> {
    // SAFETY: this is the function's type, and the array is freed once, after its last use.
    unsafe {
        let free = function::<unsafe extern "C" fn(*mut Info, usize)>(c"PMIx_Info_free")?;
        let (mut results, mut count) = (null_mut(), 0);
        let has_succeeded = request(&mut results, &mut count) == 0;
        let answer = has_succeeded.then(|| read(items(results, count))).flatten();
        free(results, count);
        answer
    }
}

fn job_name() -> Option<CString> {
    CString::new(std::env::var("PMIX_NAMESPACE").ok()?).ok()
}

/// Ranks in `MPI_COMM_WORLD`.
static DEAD: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

/// The processes whose death the launcher has told of.
pub(super) fn dead() -> BTreeSet<usize> {
    DEAD.lock().clone()
}

/// Another process has exited with a failure, which gives the job its status. A second failure could
/// hang the launcher.
fn follow_failure() -> ! {
    // SAFETY: this only ends the process.
    unsafe { libc::_exit(0) }
}

type PassOn =
    unsafe extern "C" fn(c_int, *const Info, usize, *const c_void, *const c_void, *mut c_void);

/// # Safety
/// The arguments are those that PMIx gives to an event handler.
unsafe extern "C" fn on_event(
    _handler: usize,
    event: c_int,
    _source: *const Process,
    details: *const Info,
    count: usize,
    _results: *const Info,
    _result_count: usize,
    pass_on: Option<PassOn>,
    context: *mut c_void,
) {
    // SAFETY: by the contract above. Open MPI's own handler comes next, and must see each death.
    unsafe {
        let mut details = items(details, count).iter();
        let process = details.find_map(|info| info.points_to::<Process>(c"pmix.evproc", PROCESS));
        let is_ours = |process: &&Process| {
            job_name().is_some_and(|name| process.job.starts_with(name.as_bytes_with_nul()))
        };
        if let Some(process) = process.filter(is_ours) {
            if event == EXITED_WITH_FAILURE {
                follow_failure();
            }
            DEAD.lock().insert(process.rank as usize);
        }
        if let Some(pass_on) = pass_on {
            pass_on(0, null(), 0, null(), null(), context);
        }
    }
}

/// From now on notes each death, and ends this process as soon as another one exits with a failure.
/// Returns false, and does nothing, without fault tolerance or before Open MPI has started PMIx.
pub(super) fn listen() -> bool {
    type Register = unsafe extern "C" fn(
        *const c_int,
        usize,
        &Info,
        usize,
        *const c_void,
        *const c_void,
        *const c_void,
    ) -> c_int;
    static REGISTERED: Once = Once::new();
    // SAFETY: these are the functions' types. Without a callback, registering is done when it returns.
    unsafe {
        let has_started = function::<unsafe extern "C" fn() -> c_int>(c"PMIx_Initialized");
        if !Failures::are_survived() || has_started.is_none_or(|has_started| has_started() == 0) {
            return false;
        }
        REGISTERED.call_once(|| {
            if let Some(register) = function::<Register>(c"PMIx_Register_event_handler") {
                let events = [KILLED_BY_SIGNAL, EXITED_WITHOUT_FINALIZING, EXITED_WITH_FAILURE];
                let (first, handler) = (Info::flag(c"pmix.evfirst"), on_event as *const c_void);
                register(events.as_ptr(), events.len(), &first, 1, handler, null(), null());
            }
        });
    }
    true
}

/// Asks for the news from before [`listen`]. The answer lists all processes, so it is asked for once.
pub(super) fn catch_up() {
    static ASKED: Once = Once::new();
    ASKED.call_once(|| {
        let states = states_of_processes().unwrap_or_default();
        if states.iter().any(|&(_, state)| state == TERMINATED_WITH_FAILURE) {
            follow_failure();
        }
        let ended = states.into_iter().filter(|&(_, state)| state > UNTERMINATED);
        DEAD.lock().extend(ended.map(|(rank, _)| rank));
    });
}

fn states_of_processes() -> Option<Vec<(usize, u8)>> {
    type Ask = unsafe extern "C" fn(&Query, usize, &mut *mut Info, &mut usize) -> c_int;
    const TABLE: &CStr = c"pmix.qry.ptable";
    let (job, keys) = (job_name()?, [TABLE.as_ptr(), null()]);
    let of_job = Info::new(c"pmix.nspace", STRING, Data { pointer: job.as_ptr().cast() });
    let query = Query { keys: keys.as_ptr(), qualifiers: &of_job, count: 1 };
    // SAFETY: this is the function's type, and each result is read as the kind that it says it is.
    unsafe {
        let ask = function::<Ask>(c"PMIx_Query_info")?;
        with_results(
            |results, count| ask(&query, 1, results, count),
            |results| {
                let table = results.iter().find_map(|info| info.points_to::<Array>(TABLE, ARRAY));
                let table = table.filter(|table| table.kind == PROCESS_INFO)?;
                let rows = items(table.items.cast::<ProcessInfo>(), table.length).iter();
                Some(rows.map(|row| (row.process.rank as usize, row.state)).collect())
            },
        )
    }
}

/// Asks the launcher to kill the process of this rank in `MPI_COMM_WORLD`. `None` if it will not.
pub(super) fn kill(rank: usize) -> Option<()> {
    type Control =
        unsafe extern "C" fn(&Process, usize, &Info, usize, &mut *mut Info, &mut usize) -> c_int;
    let job = job_name()?;
    let mut target = Process { job: [0; 256], rank: rank as u32 };
    target.job[..255].get_mut(..job.count_bytes())?.copy_from_slice(job.as_bytes());
    let directive = Info::flag(c"pmix.jctrl.kill");
    // SAFETY: this is the function's type.
    unsafe {
        let control = function::<Control>(c"PMIx_Job_control")?;
        with_results(
            |results, count| control(&target, 1, &directive, 1, results, count),
            |_| Some(()),
        )
    }
}
