//! Choosing a checkpoint, and bringing each of its parts to two members of the new group.

use std::collections::{BTreeMap, BTreeSet};

use armi::{Error, Group, Result};

use super::inventory::{Assignment, Holding, Inventory, Summary};
use super::manifest::{Key, Manifest};
use super::replicas::{PIECE, ReplicaSender};
use super::{Placement, Restore, Store, Succession};

impl Store {
    /// Finds the newest checkpoint of which the members of `group` still hold every part, or else the newest one in
    /// the folder, and calls `load` on it. Before `load` is called, every part has two copies again, unless the
    /// store is [disk-only](Self::disk_only). Returns `None` if there never was a checkpoint.
    ///
    /// Collective; waits.
    ///
    /// # Errors
    /// It fails if both copies of a part are gone and no folder has it, if the folder belongs to another program or
    /// input, or if all the checkpoints in the folder are damaged.
    #[track_caller]
    pub fn restore<R>(
        &mut self,
        group: &Group,
        placement: Placement,
        load: impl FnOnce(&Restore<'_>) -> Result<R>,
    ) -> Result<Option<R>> {
        let _operation = armi::operation("Store::restore");
        self.restore_on(group, Some(group), placement, load)
    }

    /// Like [`restore`](Self::restore), but makes the objects on a subgroup of `all`. The members of that subgroup
    /// give it as `team`. The other members of `all` give `None`: they only hand over the copies that they hold,
    /// and get `None` back.
    ///
    /// Collective over `all`; waits.
    #[track_caller]
    pub fn restore_on<R>(
        &mut self,
        all: &Group,
        team: Option<&Group>,
        placement: Placement,
        load: impl FnOnce(&Restore<'_>) -> Result<R>,
    ) -> Result<Option<R>> {
        let _operation = armi::operation("Store::restore_on");
        // Survivors and spares may come here from different functions. That is no mismatch: the name is
        // only for reports, and members compare nothing but the collectives inside.
        let outcome = self.find_and_load(all, team, placement, load);
        self.drop_copies_if_disk_only();
        outcome
    }

    #[track_caller]
    fn find_and_load<R>(
        &mut self,
        all: &Group,
        team: Option<&Group>,
        mut placement: Placement,
        load: impl FnOnce(&Restore<'_>) -> Result<R>,
    ) -> Result<Option<R>> {
        let (mut inventory, summary) = self.take_stock(all, team)?;
        let Some(mut new_team) = summary.team else {
            return Err(Error::misuse("a restore needs all the members of one group as its team"));
        };
        if let Some(folder) = &self.folder {
            // The new team may have no member of the one that has written so far.
            folder.share_claim(all)?;
        }
        let mut found = self.newest_in_memory(all, inventory.as_ref(), &summary.manifests)?;
        if let (None, Some(folder)) = (&found, &self.folder) {
            placement = Placement::Rebalance;
            let highest;
            (found, highest) = folder.read(all, &new_team, &self.replicas)?;
            self.last_number = self.last_number.max(highest);
            (inventory, _) = self.take_stock(all, team)?;
        }
        self.has_committed = summary.has_committed;
        let Some(mut manifest) = found else {
            if self.has_committed {
                let cause = match self.is_disk_only {
                    true => "its files have been removed from the folder",
                    false => "both copies of a part were lost, and no folder has it",
                };
                return Err(Error::other(format_args!("the checkpoint is gone: {cause}")));
            }
            return Ok(None);
        };
        new_team.iter_mut().for_each(|rank| *rank = all.world_rank(*rank));
        manifest.successions.push(Succession::new(&manifest.team.to_vec(), &new_team, placement));
        manifest.team = new_team.into();
        let assignments =
            inventory.map(|inventory| inventory.assign(&manifest, !self.is_disk_only));
        let Assignment { sends, kept, seconds, first_keepers } = all.scatter(0, assignments)?;
        self.send_copies(all, sends)?;

        self.kept = BTreeSet::from_iter(kept);
        let seconds = BTreeSet::from_iter(seconds);
        self.replicas.borrow_mut().retain(|key| self.kept.contains(key) || seconds.contains(key));
        (self.latest, self.pending) = (team.map(|_| manifest), None);
        let (Some(group), Some(manifest)) = (team, &self.latest) else { return Ok(None) };
        let parts = &self.kept_parts().collect();
        let first_keepers = &first_keepers;
        load(&Restore { group, manifest, first_keepers, parts, prefix: String::new() }).map(Some)
    }

    fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.latest.iter().chain(&self.pending)
    }

    /// Collective: the inventory on rank 0, and its summary on all.
    #[track_caller]
    fn take_stock(
        &mut self,
        all: &Group,
        team: Option<&Group>,
    ) -> Result<(Option<Inventory>, Summary)> {
        let own = Holding {
            node: all.node(),
            place: team.map(|team| (team.rank(), team.size())),
            manifests: self.manifests().map(|manifest| manifest.number).collect(),
            copies: self.replicas.borrow().copies.keys().copied().collect(),
            last_number: self.last_number,
            has_committed: self.has_committed,
        };
        let inventory = all.gather(0, own)?.map(Inventory::new);
        let summary = all.broadcast(0, inventory.as_ref().map(Inventory::summary))?;
        self.last_number = summary.last_number;
        Ok((inventory, summary))
    }

    /// Collective: the newest of the `manifests` whose parts all exist.
    #[track_caller]
    fn newest_in_memory(
        &self,
        all: &Group,
        inventory: Option<&Inventory>,
        manifests: &BTreeMap<u64, usize>,
    ) -> Result<Option<Manifest>> {
        for (&number, &holder) in manifests.iter().rev() {
            let own = self.manifests().find(|it| it.number == number && all.rank() == holder);
            let manifest: Manifest = all.broadcast(holder, own.cloned())?;
            if all.broadcast(0, inventory.map(|inventory| inventory.has_all_parts(&manifest)))? {
                return Ok(Some(manifest));
            }
        }
        Ok(None)
    }

    /// Collective: sends each of these parts to a member, and waits for those that others send.
    #[track_caller]
    fn send_copies(&self, all: &Group, sends: Vec<(Key, usize)>) -> Result<()> {
        let sender = ReplicaSender::new(all, &self.replicas);
        for (key, to) in sends {
            let copy = self.replicas.borrow().copies[&key].clone();
            sender.begin(to, key, copy.len());
            for piece in copy.chunks(PIECE) {
                sender.append(to, key, piece);
            }
            sender.end(to, key);
        }
        sender.finish()
    }
}
