//! The one pattern of communication that every collective follows.
//!
//! A power of two of *positions* exchange with the position that differs in bit 0, 1, and so on.
//! If the size is no power of two, the first ranks pair up: the odd one folds its part into the
//! even one, which takes the pair's position, and is told the outcome at the end. A position
//! always stands for consecutive ranks, so reductions keep rank order.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    Fold,
    /// With the position that differs from ours in this bit, given as a mask.
    Exchange(usize),
    Unfold,
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub stage: Stage,
    pub partner: usize,
    pub sends: bool,
    pub receives: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Butterfly {
    rank: usize,
    positions: usize,
    pairs: usize,
}

impl Butterfly {
    #[inline]
    pub fn new(rank: usize, size: usize) -> Self {
        let positions = 1 << size.ilog2();
        Self { rank, positions, pairs: size - positions }
    }

    #[inline]
    fn position(self, rank: usize) -> usize {
        if rank < 2 * self.pairs { rank / 2 } else { rank - self.pairs }
    }

    /// Whether something bound for `rank` goes to the partner of a step in which we send.
    pub fn leads_to(self, step: Step, rank: usize) -> bool {
        match step.stage {
            Stage::Fold => true,
            Stage::Exchange(bit) => (self.position(self.rank) ^ self.position(rank)) & bit != 0,
            Stage::Unfold => rank == step.partner,
        }
    }

    #[inline]
    pub fn steps(self) -> impl Iterator<Item = Step> {
        let is_paired = self.rank < 2 * self.pairs;
        let folds_away = is_paired && self.rank % 2 == 1;
        let in_pair = move |stage, sends: bool| {
            is_paired.then_some(Step { stage, partner: self.rank ^ 1, sends, receives: !sends })
        };
        let exchanges = (0..if folds_away { 0 } else { self.positions.ilog2() }).map(move |bit| {
            let position = self.position(self.rank) ^ (1 << bit);
            let partner = position + position.min(self.pairs);
            Step { stage: Stage::Exchange(1 << bit), partner, sends: true, receives: true }
        });
        in_pair(Stage::Fold, folds_away)
            .into_iter()
            .chain(exchanges)
            .chain(in_pair(Stage::Unfold, !folds_away))
    }
}
