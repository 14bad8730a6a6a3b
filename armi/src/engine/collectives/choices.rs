//! What all members have given to `split`, kept as a formula.
//!
//! In a split into rows or columns, the numbers of consecutive ranks rise in even steps. So the
//! list of all P members has only about the square root of P stretches.

use serde::{Deserialize, Serialize};

/// A color, a key, and a serial number for the group that the member may come to lead.
type Choice = [u64; 3];

/// Consecutive members, whose numbers each differ by `step` from those before, modulo 2^64.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Stretch {
    len: u32,
    first: Choice,
    step: Choice,
}

impl Stretch {
    fn at(self, index: u32) -> Choice {
        [0, 1, 2].map(|it| self.first[it].wrapping_add(self.step[it].wrapping_mul(index.into())))
    }

    /// Takes in the next stretch, if that goes on in the same way.
    fn absorb(&mut self, next: Self) -> bool {
        let last = self.at(self.len - 1);
        let step = [0, 1, 2].map(|it| next.first[it].wrapping_sub(last[it]));
        let fits = [*self, next].iter().all(|stretch| stretch.len == 1 || stretch.step == step);
        if fits {
            (self.len, self.step) = (self.len + next.len, step);
        }
        fits
    }
}

/// The choices of consecutive members.
#[derive(Serialize, Deserialize)]
pub(crate) struct Choices(Vec<Stretch>);

impl Choices {
    pub fn one(color: usize, key: usize, serial: u64) -> Self {
        Self(vec![Stretch { len: 1, first: [color as u64, key as u64, serial], step: [0; 3] }])
    }

    pub fn join(mut self, higher: Self) -> Self {
        for next in higher.0 {
            if !self.0.last_mut().is_some_and(|last| last.absorb(next)) {
                self.0.push(next);
            }
        }
        self
    }

    /// The rank and serial number of each member that chose `color`, by key and then by rank.
    pub fn of_color(&self, color: usize) -> Vec<(usize, u64)> {
        let (mut chosen, mut rank) = (Vec::new(), 0);
        for stretch in &self.0 {
            if stretch.step[0] != 0 || stretch.first[0] == color as u64 {
                let all = (0..stretch.len).map(|index| (stretch.at(index), rank + index as usize));
                chosen.extend(all.filter(|([own, ..], _)| *own == color as u64));
            }
            rank += stretch.len as usize;
        }
        chosen.sort_by_key(|([_, key, _], _)| *key);
        chosen.into_iter().map(|([.., serial], rank)| (rank, serial)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use testkit::Dice;

    use super::*;

    /// Joins halves, as the butterfly does.
    fn gather(ranks: Range<usize>, choose: &impl Fn(usize) -> (usize, usize, u64)) -> Choices {
        if ranks.len() == 1 {
            let (color, key, serial) = choose(ranks.start);
            return Choices::one(color, key, serial);
        }
        let middle = ranks.start + ranks.len() / 2;
        gather(ranks.start..middle, choose).join(gather(middle..ranks.end, choose))
    }

    #[test]
    fn any_choices_come_out_as_they_went_in() {
        for seed in 0..1000 {
            let dice = &mut Dice::new(seed);
            let choose =
                |_| (dice.below(3), dice.pick(&[0, 1, 2, usize::MAX]), dice.below(2) as u64);
            let all = Vec::from_iter((0..1 + seed as usize % 30).map(choose));
            let choices = gather(0..all.len(), &|rank| all[rank]);
            for color in 0..3 {
                let mut ranks = Vec::from_iter((0..all.len()).filter(|&rank| all[rank].0 == color));
                ranks.sort_by_key(|&rank| all[rank].1);
                let expected = Vec::from_iter(ranks.into_iter().map(|rank| (rank, all[rank].2)));
                assert_eq!(choices.of_color(color), expected, "seed {seed}");
            }
        }
    }

    #[test]
    fn rows_and_columns_take_a_few_stretches_for_each_row() {
        for side in [16, 90, 128] {
            let rows = gather(0..side * side, &|rank| (rank / side, rank, 1));
            let columns = gather(0..side * side, &|rank| (rank % side, rank / side, 1));
            assert!(rows.0.len().max(columns.0.len()) <= 2 * side, "{side}");
        }
    }
}
