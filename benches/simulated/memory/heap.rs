//! An allocator that keeps an account for each thread.
//!
//! A block counts for the thread that allocated it until it is freed, whichever thread does that.
//! Counters that are local to a thread would not do, since simulated locations free each other's
//! messages.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Bytes that a thread has asked for.
#[derive(Clone, Copy)]
pub struct Usage {
    pub held: usize,
    pub peak: usize,
}

/// The usage of the calling thread.
pub fn usage() -> Usage {
    let Account { held, peak } = account();
    Usage { held: held.load(Relaxed), peak: peak.load(Relaxed) }
}

struct Account {
    held: AtomicUsize,
    peak: AtomicUsize,
}

/// The calling thread's. It is never freed, since its blocks can outlive the thread.
fn account() -> &'static Account {
    thread_local!(static OWN: Cell<Option<&'static Account>> = const { Cell::new(None) });
    OWN.get().unwrap_or_else(|| {
        // SAFETY: the layout is not empty, and zeros are a valid `Account`.
        let new =
            unsafe { System.alloc_zeroed(Layout::new::<Account>()).cast::<Account>().as_ref() };
        OWN.set(new);
        new.unwrap_or_else(|| std::process::abort())
    })
}

struct Accounting;

#[global_allocator]
static ALLOCATOR: Accounting = Accounting;

/// A block with its account behind it, and where that lies.
fn with_account(layout: Layout) -> (Layout, usize) {
    layout.extend(Layout::new::<&Account>()).unwrap_or_else(|_| std::process::abort())
}

// SAFETY: each block is the start of one of `System`'s that is larger and at least as aligned.
unsafe impl GlobalAlloc for Accounting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let ((whole, offset), account) = (with_account(layout), account());
        // SAFETY: `whole` is not empty.
        let block = unsafe { System.alloc(whole) };
        if !block.is_null() {
            // SAFETY: `whole` has aligned room for a reference at `offset`.
            unsafe { block.add(offset).cast::<&Account>().write(account) };
            let held = account.held.fetch_add(layout.size(), Relaxed) + layout.size();
            account.peak.fetch_max(held, Relaxed);
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let (whole, offset) = with_account(layout);
        // SAFETY: `alloc` got this block from `System` with `whole`, and wrote the account there.
        unsafe {
            block.add(offset).cast::<&Account>().read().held.fetch_sub(layout.size(), Relaxed);
            System.dealloc(block, whole);
        }
    }
}
