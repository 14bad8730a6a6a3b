//! Blames a caller's line for a mistake that only the callee can see.
//!
//! A call carries the number that its line has in the caller's own list. A callee that finds a fault
//! sends the number back with its complaint, and the caller ends the run. That is a call on the same
//! object, so a fence that covers the first waits for it too.

use std::cell::RefCell;
use std::panic::Location;

use armi::{Error, ErrorKind, Handle, Local};
use serde::{Deserialize, Serialize};

static SITES: Local<RefCell<Vec<&'static Location<'static>>>> = Local::new();

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct CallSite(u32);

impl CallSite {
    #[track_caller]
    #[inline]
    pub fn here() -> Self {
        let here = Location::caller();
        let sites = SITES.try_get().unwrap_or_else(|| {
            SITES.set(RefCell::default());
            SITES.get()
        });
        let mut sites = sites.borrow_mut();
        let known = sites.iter().position(|&site| std::ptr::eq(site, here));
        Self(known.unwrap_or_else(|| {
            sites.push(here);
            sites.len() - 1
        }) as u32)
    }

    /// Ends the run, from the method of `object` that was called at this site.
    #[cold]
    pub fn blame<P: 'static>(self, object: Handle<P>, complaint: String) {
        let fail = |_: &mut P, (Self(number), complaint): (Self, String)| {
            let site = SITES.get().borrow()[number as usize];
            Err(Error::new(ErrorKind::Misuse, format_args!("{complaint}, at {site}")))
        };
        object.try_rmi(armi::caller(), fail, (self, complaint));
    }
}
