//! Gives ids the numbers 0, 1, 2 and so on, in the order in which they first appear.

use super::placement::{self, IdMap};

/// The plain table covers ids up to this many times their number. So it takes about as much memory as
/// the hash table would.
const SPARSENESS: usize = 8;

/// Most graphs have small ids, which index a plain table. The others are hashed.
pub(super) struct Numbering {
    ids: Vec<u64>,
    small: Vec<u32>,
    large: IdMap<u64, u32>,
}

impl Numbering {
    pub const NONE: u32 = u32::MAX;

    /// Numberings that feed each other need different names.
    pub fn new(name: &str) -> Self {
        Self { ids: Vec::new(), small: Vec::new(), large: placement::table(name) }
    }

    /// Numbers `ids`, which are all different, by their positions.
    pub fn of(name: &str, ids: Vec<u64>) -> Self {
        let mut this = Self::new(name);
        let most_small = ids.iter().filter(|&&id| id < (SPARSENESS * ids.len()) as u64).max();
        this.small = vec![Self::NONE; most_small.map_or(0, |&id| id as usize + 1)];
        (0..).zip(&ids).for_each(|(number, &id)| this.index(id, number));
        Self { ids, ..this }
    }

    /// The ids by their numbers.
    #[inline]
    pub fn ids(&self) -> &[u64] {
        &self.ids
    }

    pub fn into_ids(self) -> Vec<u64> {
        self.ids
    }

    #[inline(always)]
    pub fn get(&self, id: u64) -> Option<u32> {
        Some(self.get_or_none(id)).filter(|&number| number != Self::NONE)
    }

    /// As [`get`](Self::get), without a branch on what is found.
    #[inline(always)]
    pub fn get_or_none(&self, id: u64) -> u32 {
        match usize::try_from(id).ok().and_then(|id| self.small.get(id)) {
            Some(&number) => number,
            None => self.large.get(&id).copied().unwrap_or(Self::NONE),
        }
    }

    /// The number of `id`, which is added if it is new. The caller checks in the end that there are
    /// fewer than 2^32 ids.
    #[inline(always)]
    pub fn number(&mut self, id: u64) -> u32 {
        self.get(id).unwrap_or_else(|| self.add(id))
    }

    #[inline(never)]
    fn add(&mut self, id: u64) -> u32 {
        let number = self.ids.len() as u32;
        self.ids.push(id);
        if (self.small.len() as u64..(SPARSENESS / 2 * self.ids.len()) as u64).contains(&id) {
            self.small.resize((id as usize + 1).next_power_of_two(), Self::NONE);
            let end = self.small.len() as u64;
            for (id, number) in self.large.extract_if(|&id, _| id < end) {
                self.small[id as usize] = number;
            }
            self.large.shrink_to_fit();
        }
        self.index(id, number);
        number
    }

    #[inline]
    fn index(&mut self, id: u64, number: u32) {
        if id < self.small.len() as u64 {
            self.small[id as usize] = number;
        } else {
            self.large.insert(id, number);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_keep_their_numbers_while_the_plain_table_grows() {
        let ids =
            (0..5000_u64).map(|step| [step * 7919 % 5003, u64::MAX - step][step as usize % 2]);
        let (ids, mut numbering) = (Vec::from_iter(ids), Numbering::new("test"));
        assert!(ids.iter().map(|&id| numbering.number(id)).eq(0..5000));
        assert_eq!(numbering.large.len(), 2500);
        for numbering in [numbering, Numbering::of("test", ids.clone())] {
            assert!(ids.iter().map(|&id| numbering.get(id)).eq((0..5000).map(Some)));
            assert_eq!([7919 % 5003, 6000, 1 << 40].map(|id| numbering.get(id)), [None; 3]);
        }
    }
}
