//! What the user called, and from which line. Reports, warnings, statistics and traces all name this,
//! and not the fences and waits that a library makes on the user's behalf.

use std::cell::Cell;
use std::fmt;

use crate::error::Site;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct UserCall {
    pub name: &'static str,
    pub site: Site,
}

impl UserCall {
    /// Whether something that is done at `site` during this call is a part of it.
    pub fn includes(self, site: Site) -> bool {
        is_part_of(self.site, site)
    }
}

impl fmt::Display for UserCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.name, self.site)
    }
}

/// A library's work has either the user's own line, through `#[track_caller]`, or a line of the
/// library. Any other line of the user's crate lies in a closure that the library has called back.
pub(super) fn is_part_of(users: Site, site: Site) -> bool {
    std::ptr::eq(users, site) || users == site || crate_of(users.file()) != crate_of(site.file())
}

/// The path up to the last folder `src`. Examples and tests have none.
fn crate_of(file: &str) -> Option<&str> {
    let mut before = file.rmatch_indices("src/").map(|(at, _)| &file[..at]);
    before.find(|path| path.is_empty() || path.ends_with('/'))
}

/// The library operations that a location is inside.
#[derive(Default)]
pub(super) struct Operations {
    /// The one that the user called last.
    current: Cell<Option<UserCall>>,
    /// Futures may end their operations in any order, and this count keeps none from staying current.
    open: Cell<usize>,
}

impl Operations {
    /// The operation that something done at `site` is a part of.
    #[inline]
    pub fn around(&self, site: Site) -> Option<UserCall> {
        self.current.get().filter(|call| call.includes(site))
    }

    /// Returns what `leave` needs.
    pub fn enter(&self, call: UserCall) -> Option<UserCall> {
        self.open.set(self.open.get() + 1);
        self.current.replace(Some(call))
    }

    pub fn leave(&self, outer: Option<UserCall>) {
        self.open.set(self.open.get() - 1);
        self.current.set(outer.filter(|_| self.open.get() > 0));
    }
}

#[cfg(test)]
mod tests {
    use super::crate_of;

    #[test]
    fn a_crate_is_known_by_its_last_source_folder() {
        assert_eq!(crate_of("src/main.rs"), Some(""));
        assert_eq!(crate_of("app/src/mysrc/io.rs"), Some("app/"));
        assert_eq!(
            crate_of("/registry/src/index/a-1.0/src/lib.rs"),
            Some("/registry/src/index/a-1.0/")
        );
        assert_eq!(crate_of("examples/sort.rs"), None);
    }
}
