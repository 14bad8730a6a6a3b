//! The live guards on a location's pieces, and where each was taken.

use std::rc::Rc;

use crate::engine::membership::GroupInfo;
use crate::error::Site;

struct Guard {
    group: Rc<GroupInfo>,
    object: u64,
    site: Site,
}

impl Guard {
    fn is_on(&self, group: u64, object: u64) -> bool {
        self.group.id() == group && self.object == object
    }
}

#[derive(Default)]
pub(crate) struct Guards(Vec<Guard>);

impl Guards {
    pub(super) fn add(&mut self, group: &Rc<GroupInfo>, object: u64, site: Site) {
        self.0.push(Guard { group: group.clone(), object, site });
    }

    /// Whether it was the last guard on its piece.
    pub(super) fn remove(&mut self, group: u64, object: u64, site: Site) -> bool {
        let is_it = |guard: &Guard| guard.is_on(group, object) && std::ptr::eq(guard.site, site);
        if let Some(index) = self.0.iter().rposition(is_it) {
            self.0.remove(index);
        }
        self.site_on(group, object).is_none()
    }

    pub fn site_on(&self, group: u64, object: u64) -> Option<Site> {
        self.0.iter().find(|guard| guard.is_on(group, object)).map(|guard| guard.site)
    }

    /// Where a guard on one of the objects that `is_meant` picks was taken.
    #[inline]
    pub fn find(&self, is_meant: impl Fn(&GroupInfo, u64) -> bool) -> Option<Site> {
        self.0.iter().find(|guard| is_meant(&guard.group, guard.object)).map(|guard| guard.site)
    }
}
