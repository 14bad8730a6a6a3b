//! Adds, removes and moves objects. `README.md` has the steps, and why they are right.

use std::hash::Hash;
use std::mem::swap;
use std::rc::Rc;

use armi::{Result, Wire};

use super::PObjects;
use super::directory::{Directory, Keys};
use super::piece::Entry;

impl<K: Wire + Hash + Eq + Clone, T: Wire> PObjects<K, T> {
    /// Adds the objects that the members bring. They start where they were given. Collective; fences the
    /// collection.
    ///
    /// # Errors
    /// If two objects would have the same key. Then none is added.
    #[track_caller]
    pub fn extend(&mut self, objects: impl IntoIterator<Item = (K, T)>) -> Result<()> {
        let added = Vec::from_iter(objects.into_iter().map(|(key, object)| (key, object, 0.0)));
        self.fence()?;
        let (mut keys, mut ranks) = (self.directory.keys.list().to_vec(), self.directory.ranks());
        let own = Vec::from_iter(added.iter().map(|(key, ..)| key.clone()));
        for (rank, more) in (0..).zip(self.group().all_gather(own)?) {
            keys.extend(more);
            ranks.resize(keys.len(), rank);
        }
        self.switch(Rc::new(Keys::new(keys)?), ranks, added)
    }

    /// Removes the objects for which `keep` is false. Collective; fences the collection.
    #[track_caller]
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &T) -> bool) -> Result<()> {
        self.fence()?;
        let (keys, ranks) = (self.directory.keys.clone(), self.directory.ranks());
        let own = Vec::from_iter(
            self.local()
                .iter()
                .filter(|(key, it)| !keep(key, it))
                .flat_map(|(key, _)| keys.number(key)),
        );
        let mut is_kept = vec![true; ranks.len()];
        self.group()
            .all_gather(own)?
            .into_iter()
            .flatten()
            .for_each(|number| is_kept[number] = false);
        let kept = keys.list().iter().zip(ranks).zip(is_kept).filter(|&(_, is_kept)| is_kept);
        let (keys, ranks) = kept.map(|((key, rank), _)| (key.clone(), rank)).unzip();
        self.switch(Rc::new(Keys::new(keys)?), ranks, Vec::new())
    }

    /// Moves each object here to the rank that `targets` has for its slot. Returns how many have moved on all
    /// locations. Collective.
    #[track_caller]
    pub(super) fn move_to(&mut self, targets: &[usize]) -> Result<usize> {
        let (keys, mut ranks) = (self.directory.keys.clone(), self.directory.ranks());
        let local = self.local();
        let movers = local.iter().zip(targets).filter(|&(_, &to)| to != self.group().rank());
        let own = Vec::from_iter(
            movers.filter_map(|((key, _), &to)| Some((keys.number(key)? as u32, to as u32))),
        );
        drop(local);
        let moves = self.group().all_gather(own)?.concat();
        moves.iter().for_each(|&(number, to)| ranks[number as usize] = to);
        self.switch(keys, ranks, Vec::new()).map(|()| moves.len())
    }

    /// Puts the directory of `keys` and their `ranks` in force. An object whose key it lacks is dropped.
    /// Collective.
    #[track_caller]
    fn switch(
        &mut self,
        keys: Rc<Keys<K>>,
        ranks: Vec<u32>,
        added: Vec<Entry<K, T>>,
    ) -> Result<()> {
        let group = self.current.group();
        let mut next = self.spare.local_mut();
        group.barrier()?;
        self.directory = Rc::new(Directory::new(*self.spare, keys, ranks));
        self.listed.directory.replace(self.directory.clone());
        self.listed.was_used.set(false);
        self.current.fence()?;

        let mut entries = self.current.local_mut().drain();
        let arrivals = group.register(Vec::<Entry<K, T>>::new());
        if self.listed.was_used.get() {
            (0..group.size()).for_each(|rank| arrivals.async_rmi(rank, |_, ()| (), ()));
        }
        let rank_of =
            |(key, ..): &Entry<K, T>| self.directory.find(key).map(|place| place.rank as usize);
        for entry in entries.extract_if(.., |entry| rank_of(entry) != Some(group.rank())) {
            if let Some(rank) = rank_of(&entry) {
                arrivals.async_rmi(rank, Vec::push, entry);
            }
        }
        entries.extend(added.into_iter().chain(arrivals.into_inner()?));
        entries.sort_by_cached_key(|(key, ..)| self.directory.keys.number(key));
        next.fill(entries);
        drop(next);
        swap(&mut self.current, &mut self.spare);
        Ok(())
    }
}
