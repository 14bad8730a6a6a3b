//! Adds, removes and moves objects. `README.md` has the steps, and why they are right.

use std::hash::Hash;
use std::mem::swap;
use std::rc::Rc;
use std::slice;

use armi::{Batch, Exchange, Result, Wire};

use super::PObjects;
use super::directory::{Directory, Keys};
use super::piece::Entry;
use crate::parcel::finish_if_all_sent;

impl<K: Wire + Hash + Eq + Clone, T: Wire> PObjects<K, T> {
    /// Adds the objects that the members bring. They start where they were given. Collective; fences the
    /// collection.
    ///
    /// # Errors
    /// If two objects would have the same key. Then none is added.
    #[track_caller]
    pub fn extend(&mut self, objects: impl IntoIterator<Item = (K, T)>) -> Result<()> {
        let _operation = armi::operation("PObjects::extend");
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
        let _operation = armi::operation("PObjects::retain");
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

    /// Puts the directory of `keys` and their `ranks` in force. An object whose key it lacks is dropped. Even if
    /// this fails, the survivors agree on where each object is. Collective.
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
        let directory = Rc::new(Directory::new(*self.spare, keys, ranks));
        self.listed.directory.replace(directory.clone());
        self.listed.was_used.set(false);

        let go_back = |_: &_| _ = self.listed.directory.replace(self.directory.clone());
        let mut entries = self.hand_over(&directory).inspect_err(go_back)?;
        entries.extend(added);
        entries.sort_by_cached_key(|(key, ..)| directory.keys.number(key));
        next.fill(entries);
        drop(next);
        swap(&mut self.current, &mut self.spare);
        self.directory = directory;
        // The held calls must run before the program can take a guard, or a later call could pass them.
        self.group().poll().map(drop)
    }

    /// Steps 3 and 4 of `README.md`. Returns the objects that the `new` directory puts on this location. If it
    /// fails, the objects stay where they were.
    #[track_caller]
    fn hand_over(&self, new: &Directory<K, T>) -> Result<Vec<Entry<K, T>>> {
        let group = self.current.group();
        self.current.fence()?;
        let markers = group.register(());
        if self.listed.was_used.get() {
            (0..group.size()).for_each(|rank| markers.async_rmi(rank, |_, ()| (), ()));
        }
        markers.into_inner()?;

        let rank_of = |(key, ..): &Entry<K, T>| new.find(key).map(|place| place.rank as usize);
        let receive = |arrived: &mut Vec<Entry<K, T>>, batch: Batch<'_, Entry<K, T>>| {
            batch.append_to(arrived);
        };
        let mut exchange = Exchange::new(group, Vec::new(), receive);
        let mut entries = self.current.local_mut().drain();
        let sent = entries.iter().try_for_each(|entry| match rank_of(entry) {
            Some(rank) if rank != group.rank() => exchange.send(rank, 0, slice::from_ref(entry)),
            _ => Ok(()),
        });
        match finish_if_all_sent(group, exchange, sent) {
            Ok(arrived) => {
                entries.retain(|entry| rank_of(entry) == Some(group.rank()));
                entries.extend(arrived);
                Ok(entries)
            }
            Err(error) => {
                self.current.local_mut().fill(entries);
                Err(error)
            }
        }
    }
}
