//! Maps new memory in one call, where writing to it would take a fault for each page.
//!
//! Huge pages would be quicker still on some machines, but cost three times as much in a virtual one
//! that hands its free memory back to the host.

#![allow(unsafe_code)]

/// A multiple of every usual size of a page.
const GRANULE: usize = 64 << 10;

/// Maps the allocation of `items`, spare capacity included, but for its ragged ends.
pub(super) fn populate<E>(items: &mut Vec<E>) {
    let (start, bytes) = (items.as_mut_ptr().cast::<u8>(), items.capacity() * size_of::<E>());
    let before = start.addr().wrapping_neg() % GRANULE;
    let within = bytes.saturating_sub(before) / GRANULE * GRANULE;
    if within > 0 {
        // SAFETY: the range lies in the allocation, and this advice changes no contents. If it is
        // refused, as before Linux 5.14, the pages come one by one.
        unsafe { libc::madvise(start.add(before).cast(), within, libc::MADV_POPULATE_WRITE) };
    }
}

#[cfg(test)]
mod tests {
    use std::fs::read_to_string;
    use std::hint::black_box;

    use super::*;

    fn faults_of_this_thread() -> usize {
        let status = read_to_string("/proc/thread-self/stat").unwrap();
        status.rsplit_once(") ").unwrap().1.split(' ').nth(7).unwrap().parse().unwrap()
    }

    #[test]
    fn items_stay_and_the_spare_capacity_fills_without_faults() {
        // Too large for the allocator to have kept it from an earlier use.
        const BYTES: usize = 64 << 20;
        let mut items = Vec::with_capacity(BYTES);
        items.resize(3 * GRANULE, 7_u8);
        populate(&mut items);
        assert!(items.iter().all(|&item| item == 7));

        let before = faults_of_this_thread();
        for page in items.spare_capacity_mut().chunks_mut(4096) {
            black_box(page[0].write(1));
        }
        let faults = faults_of_this_thread() - before;
        let release = read_to_string("/proc/sys/kernel/osrelease").unwrap();
        let version = Vec::from_iter(release.split('.').take(2).flat_map(str::parse::<u32>));
        assert!(faults < BYTES / GRANULE / 2 || version < vec![5, 14], "{faults} faults");
    }
}
