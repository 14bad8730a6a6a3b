//! Lets a part keep something of its own for each group, and find it without a search.

use super::group::GroupInfo;

/// By the group's index, which is used again once the group is forgotten. So the id is kept too.
pub(crate) struct PerGroup<T>(Vec<Option<(u64, T)>>);

impl<T> Default for PerGroup<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> PerGroup<T> {
    pub fn insert(&mut self, group: &GroupInfo, value: T) {
        self.0.resize_with(self.0.len().max(group.index() + 1), || None);
        self.0[group.index()] = Some((group.id(), value));
    }

    #[inline(always)]
    pub fn get(&self, group: &GroupInfo) -> Option<&T> {
        let (id, value) = self.0.get(group.index())?.as_ref()?;
        (*id == group.id()).then_some(value)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, group: &GroupInfo) -> Option<&mut T> {
        let (id, value) = self.0.get_mut(group.index())?.as_mut()?;
        (*id == group.id()).then_some(value)
    }

    pub fn remove(&mut self, group: &GroupInfo) -> Option<T> {
        self.0.get_mut(group.index())?.take_if(|(id, _)| *id == group.id()).map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().flatten().map(|(_, value)| value)
    }
}
