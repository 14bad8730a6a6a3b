//! What a checkpoint consists of.

use armi::Wire;
use serde::{Deserialize, Serialize};

use super::Succession;
use super::team::Team;
use crate::saved::{has_shape, shape_of};

/// The checkpoint that wrote a section, and the section's position in it.
pub(super) type SectionId = (u64, usize);

/// A part: its section, and the rank that wrote it.
pub(super) type Key = (SectionId, usize);

/// Part of the format on disk, with the types in it: fields keep their names and their order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub number: u64,
    /// The world ranks of the group that last wrote or restored it.
    pub team: Team,
    /// How the group has changed since the oldest section was written.
    pub successions: Vec<Succession>,
    pub sections: Vec<Section>,
    /// The last two checkpoints that went to the folder, the older first.
    pub on_disk: Vec<OnDisk>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Section {
    /// With those of the objects that it is in: `model/weights/elements`.
    pub name: String,
    pub form: String,
    pub id: SectionId,
    /// The ranks below this wrote a part.
    pub parts: usize,
    /// How many successions came before it.
    pub epoch: usize,
    pub is_read_only: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OnDisk {
    pub number: u64,
    /// Its read-only sections, and the number of the file that has them.
    pub read_only: (Vec<SectionId>, u64),
}

/// How a section is written.
#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    Value,
    Items,
    Plain,
}

impl Form {
    pub fn of<T: Wire>(self) -> String {
        format!("{} {}", format!("{self:?}").to_lowercase(), shape_of::<T>())
    }

    /// Whether a section whose form is `stored` can be read in this form, as `T`.
    pub fn fits<T: Wire>(self, stored: &str) -> bool {
        let shape = stored.strip_prefix(&format!("{self:?} ").to_lowercase());
        shape.is_some_and(has_shape::<T>)
    }
}

impl Section {
    pub fn keys(&self) -> impl Iterator<Item = Key> + use<> {
        let id = self.id;
        (0..self.parts).map(move |origin| (id, origin))
    }
}

impl Manifest {
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.sections.iter().flat_map(Section::keys)
    }

    pub fn has(&self, (id, _): &Key) -> bool {
        self.sections.iter().any(|section| section.id == *id)
    }

    /// Whether the numbers in one from a file fit each other.
    pub fn is_sound(&self) -> bool {
        let sizes = self.successions.iter().map(Succession::old_locations);
        let sizes: Vec<_> = sizes.chain([self.team.len()]).collect();
        let fits = |section: &Section| {
            sizes.get(section.epoch).is_some_and(|&size| [1, size].contains(&section.parts))
                && section.id.0 <= self.number
        };
        !sizes.contains(&0)
            && self.successions.iter().zip(&sizes[1..]).all(|(next, &size)| next.leads_to(size))
            && self.sections.iter().all(fits)
    }

    /// The rank that now stands for the one that wrote a part, if any does.
    pub fn heir(&self, section: &Section, origin: usize) -> Option<usize> {
        self.successions[section.epoch..].iter().try_fold(origin, |rank, next| next.heir(rank))
    }
}
