//! Where each object lives. Every location has all of this.

use std::any::{Any, type_name};
use std::hash::Hash;
use std::rc::Rc;

use armi::{Error, Handle, Result, Wire};
use hashbrown::HashMap;

use super::piece::Piece;
use crate::FixedState;

/// Integer keys index a plain table if that has at most this many entries for each object.
const SPARSENESS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place {
    pub rank: u32,
    pub slot: u32,
}

const NOWHERE: Place = Place { rank: u32::MAX, slot: 0 };

/// The keys, in the order in which they were added. The position of a key is its *number*.
pub(super) struct Keys<K> {
    list: Vec<K>,
    numbers: HashMap<K, u32, FixedState>,
}

impl<K: Hash + Eq + Clone> Keys<K> {
    #[track_caller]
    pub fn new(list: Vec<K>) -> Result<Self> {
        if u32::try_from(list.len()).is_err() {
            return Err(Error::misuse("a collection holds fewer than 2^32 objects"));
        }
        let numbers = HashMap::from_iter(list.iter().cloned().zip(0..));
        match numbers.len() == list.len() {
            true => Ok(Self { list, numbers }),
            false => Err(Error::misuse(format!(
                "{} of the objects have the key of another",
                list.len() - numbers.len()
            ))),
        }
    }

    pub fn list(&self) -> &[K] {
        &self.list
    }

    #[inline]
    pub fn number(&self, key: &K) -> Option<usize> {
        self.numbers.get(key).map(|&number| number as usize)
    }
}

pub(super) struct Directory<K: 'static, T: 'static> {
    /// The object that holds the user's objects while this directory is in force.
    pub pieces: Handle<Piece<K, T>>,
    pub keys: Rc<Keys<K>>,
    /// By number. On each rank, the slots are in the order of the numbers.
    places: Vec<Place>,
    /// By key, if the keys are small integers. Otherwise it is empty.
    by_integer: Vec<Place>,
}

impl<K: Wire + Hash + Eq + Clone, T> Directory<K, T> {
    /// `ranks` has the rank of each number.
    pub fn new(pieces: Handle<Piece<K, T>>, keys: Rc<Keys<K>>, ranks: Vec<u32>) -> Self {
        let mut counts = vec![0; pieces.size()];
        let places = Vec::from_iter(ranks.into_iter().map(|rank| {
            counts[rank as usize] += 1;
            Place { rank, slot: counts[rank as usize] - 1 }
        }));
        let end = keys
            .list
            .iter()
            .try_fold(0, |end, key| Some(as_integer(key)?.checked_add(1)?.max(end)));
        let mut by_integer =
            vec![NOWHERE; end.filter(|&end| end <= SPARSENESS * places.len()).unwrap_or(0)];
        if !by_integer.is_empty() {
            keys.list
                .iter()
                .flat_map(as_integer)
                .zip(&places)
                .for_each(|(key, &place)| by_integer[key] = place);
        }
        Self { pieces, keys, places, by_integer }
    }

    /// The rank of each number.
    pub fn ranks(&self) -> Vec<u32> {
        self.places.iter().map(|place| place.rank).collect()
    }

    #[inline(always)]
    pub fn find(&self, key: &K) -> Option<Place> {
        match as_integer(key) {
            None => self.find_by_hash(key),
            Some(integer) => match self.by_integer.get(integer) {
                Some(&place) => Some(place).filter(|place| place.rank != NOWHERE.rank),
                None => self.find_elsewhere(key),
            },
        }
    }

    #[inline(always)]
    fn find_by_hash(&self, key: &K) -> Option<Place> {
        Some(self.places[self.keys.number(key)?])
    }

    #[inline(never)]
    fn find_elsewhere(&self, key: &K) -> Option<Place> {
        self.find_by_hash(key)
    }

    /// The rank and the slot for a call.
    #[inline(always)]
    #[track_caller]
    pub fn route(&self, key: &K) -> (usize, u32) {
        match self.find(key) {
            Some(Place { rank, slot }) => (rank as usize, slot),
            None => armi::fail(self.no_such_key(key)),
        }
    }

    #[cold]
    #[track_caller]
    pub fn no_such_key(&self, key: &K) -> Error {
        let shown = serde_json::to_string(key)
            .unwrap_or_else(|_| format!("of the type {}", type_name::<K>()));
        Error::misuse(format!("none of the {} objects has the key {shown}", self.places.len()))
    }
}

/// The key, if it is an unsigned integer. The compiler removes the tests of its type.
#[inline(always)]
fn as_integer<K: 'static>(key: &K) -> Option<usize> {
    let key: &dyn Any = key;
    let wide = || key.downcast_ref::<u64>().and_then(|&key| key.try_into().ok());
    key.downcast_ref::<usize>()
        .copied()
        .or_else(|| key.downcast_ref::<u32>().map(|&key| key as usize))
        .or_else(wide)
}
