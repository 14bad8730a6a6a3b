//! The executable or shared library that holds this copy of armi.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::LazyLock;

/// Methods are named by their distance from here, which address randomisation does not change.
static ANCHOR: u8 = 0;

#[inline(always)]
pub(super) fn anchor() -> usize {
    (&raw const ANCHOR).expose_provenance()
}

/// The addresses of the image's code.
pub(super) fn code() -> Range<usize> {
    static CODE: LazyLock<Range<usize>> = LazyLock::new(platform::code);
    CODE.clone()
}

#[cfg(feature = "mpi")]
pub(crate) use platform::fingerprint;

#[cfg(target_os = "linux")]
mod platform {
    use std::ffi::{c_int, c_void};
    use std::ops::Range;

    struct Segment {
        kind: u32,
        flags: u32,
        addresses: Range<usize>,
    }

    fn segments() -> Vec<Segment> {
        unsafe extern "C" fn visit(
            info: *mut libc::dl_phdr_info,
            _: usize,
            found: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader passes a valid description with `dlpi_phnum` headers, and `found`
            // is the vector that `segments` lent us.
            let (info, headers, found) = unsafe {
                let headers =
                    std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
                (&*info, headers, &mut *found.cast::<Vec<Segment>>())
            };
            found.clear();
            found.extend(headers.iter().map(|header| {
                let start = (info.dlpi_addr as usize).wrapping_add(header.p_vaddr as usize);
                Segment {
                    kind: header.p_type,
                    flags: header.p_flags,
                    addresses: start..start + header.p_memsz as usize,
                }
            }));
            found
                .iter()
                .any(|s| s.kind == libc::PT_LOAD && s.addresses.contains(&super::anchor()))
                .into()
        }
        let mut found = Vec::new();
        // SAFETY: `visit` uses its argument only as the vector that it is, and only during this call.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
        found
    }

    pub fn code() -> Range<usize> {
        let executable =
            segments().into_iter().filter(|s| s.kind == libc::PT_LOAD && s.flags & libc::PF_X != 0);
        executable
            .map(|s| s.addresses)
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .unwrap_or_default()
    }

    /// A hash of the image's code and constants: equal in two processes if they run one build.
    #[cfg(feature = "mpi")]
    pub fn fingerprint() -> u64 {
        let bytes = |segment: &Segment| {
            let start = std::ptr::with_exposed_provenance::<u8>(segment.addresses.start);
            // SAFETY: only given segments that are mapped readable, and never written, while we run.
            unsafe { std::slice::from_raw_parts(start, segment.addresses.len()) }
        };
        let segments = segments();
        let constant = |kind| {
            segments.iter().filter(move |s| {
                s.kind == kind && s.flags & (libc::PF_R | libc::PF_W) == libc::PF_R
            })
        };
        // A build id says the same, and unlike the code is untouched by a debugger's breakpoints.
        let build_id_note = [&3u32.to_ne_bytes()[..], b"GNU\0"].concat();
        let has_build_id =
            constant(libc::PT_NOTE).any(|s| bytes(s).windows(8).any(|w| w == build_id_note));
        let hashed = constant(if has_build_id { libc::PT_NOTE } else { libc::PT_LOAD });
        hashed.fold(0, |hash, segment| xxhash_rust::xxh3::xxh3_64_with_seed(bytes(segment), hash))
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    #[cfg(feature = "mpi")]
    compile_error!("armi's `mpi` feature needs Linux");

    /// All locations share one address space here, so any function can be named.
    pub fn code() -> std::ops::Range<usize> {
        0..usize::MAX
    }
}
