//! Packs the bits in which keys differ into one integer.
//!
//! A key is read as words of 64 bits, with zeros after its end, and then its length. That is the order of
//! its bytes. Bits that all keys share cannot change the order, and most bits of real keys are such: the
//! high bytes of small numbers, common prefixes, and half of each decimal digit.

use crate::sort::KeyBytes;

/// The keys of a few items, end to end.
#[derive(Default)]
pub(super) struct Batch {
    /// The keys, and a word of padding.
    bytes: KeyBytes,
    /// Where each key starts, and the last ends.
    bounds: Vec<usize>,
}

impl Batch {
    #[inline]
    pub fn fill(&mut self, indices: &[usize], write: impl Fn(usize, &mut KeyBytes)) {
        let Batch { bytes, bounds } = self;
        bytes.clear();
        bounds.clear();
        bounds.push(0);
        bounds.extend(indices.iter().map(|&index| {
            write(index, bytes);
            bytes.as_bytes().len()
        }));
        bytes.push(0_u64);
    }

    pub fn key(&self, number: usize) -> &[u8] {
        &self.bytes.as_bytes()[self.bounds[number]..self.bounds[number + 1]]
    }

    /// The first two words of each key.
    pub fn starts(&self) -> impl Iterator<Item = u128> {
        self.words(0).zip(self.words(1)).map(|(high, low)| u128::from(high) << 64 | u128::from(low))
    }

    fn lengths(&self) -> impl Iterator<Item = usize> {
        self.bounds.windows(2).map(|bounds| bounds[1] - bounds[0])
    }

    #[inline]
    fn words(&self, word: usize) -> impl Iterator<Item = u64> {
        /// By the number of bytes that belong to the key.
        const MASKS: [u64; 9] =
            [0, !0 << 56, !0 << 48, !0 << 40, !0 << 32, !0 << 24, !0 << 16, !0 << 8, !0];
        let bytes = self.bytes.as_bytes();
        self.bounds.windows(2).map(move |bounds| {
            let start = (bounds[0] + 8 * word).min(bounds[1]);
            let word = u64::from_be_bytes(*bytes[start..].first_chunk().expect("there is padding"));
            word & MASKS[(bounds[1] - start).min(8)]
        })
    }
}

/// The bits that some key has set, and those that some key has clear.
#[derive(Clone, Copy, Default, PartialEq)]
struct Seen {
    ones: u64,
    zeros: u64,
}

impl Seen {
    const ZERO: Self = Self { ones: 0, zeros: !0 };

    fn of(words: &[u64]) -> Self {
        words.iter().fold(Self::default(), |seen, &ones| seen.and(Self { ones, zeros: !ones }))
    }

    fn and(self, other: Self) -> Self {
        Self { ones: self.ones | other.ones, zeros: self.zeros | other.zeros }
    }
}

/// Which bits differ among the keys that were seen.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Spread {
    words: Vec<Seen>,
    /// For the words after those.
    beyond: Seen,
    length: Seen,
}

impl Spread {
    pub fn add(&mut self, other: &Spread) {
        self.words.resize(self.words.len().max(other.words.len()), self.beyond);
        for (number, word) in self.words.iter_mut().enumerate() {
            *word = word.and(other.words.get(number).copied().unwrap_or(other.beyond));
        }
        (self.beyond, self.length) = (self.beyond.and(other.beyond), self.length.and(other.length));
    }

    /// How to pack the first `room` bits that differ.
    pub fn layout(&self, mut room: u32) -> Layout {
        let mut fields = Vec::new();
        let words =
            self.words.iter().enumerate().map(|(number, seen)| (Source::Word(number), seen));
        for (source, seen) in words.chain([(Source::Length, &self.length)]) {
            let (mut differing, mut skip) = (seen.ones & seen.zeros, 0);
            while differing != 0 {
                if room == 0 {
                    return Layout { fields, is_complete: false };
                }
                skip += differing.leading_zeros();
                differing <<= differing.leading_zeros();
                let bits = differing.leading_ones().min(room);
                fields.push(Field { source, skip, bits });
                (differing, skip, room) = (differing << bits, skip + bits, room - bits);
            }
        }
        Layout { fields, is_complete: true }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Word(usize),
    Length,
}

/// So many `bits` of a word, after the first `skip`.
#[derive(Clone, Copy, PartialEq)]
struct Field {
    source: Source,
    skip: u32,
    bits: u32,
}

/// The bits of a key that are packed, which are fewer than 64.
#[derive(Clone, Default)]
pub(super) struct Layout {
    fields: Vec<Field>,
    is_complete: bool,
}

impl Layout {
    /// Whether keys that are packed alike are equal.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub fn packs_like(&self, other: &Layout) -> bool {
        self.fields == other.fields
    }

    /// Fills `packed` from the keys of `batch`, and returns their spread. `column` is work space.
    ///
    /// It goes through all keys for each word and each field, so that the loops are simple and long.
    pub fn pack(&self, batch: &Batch, column: &mut Vec<u64>, packed: &mut Vec<u64>) -> Spread {
        packed.clear();
        packed.resize(batch.bounds.len() - 1, 0);
        let mut fields = self.fields.iter().peekable();
        let mut take = |source: Source, column: &[u64]| {
            while let Some(&Field { skip, bits, .. }) = fields.next_if(|it| it.source == source) {
                for (packed, word) in packed.iter_mut().zip(column) {
                    *packed = *packed << bits | word << skip >> (64 - bits);
                }
            }
            Seen::of(column)
        };
        let own_words = batch.lengths().max().unwrap_or(0).div_ceil(8);
        let packed_words = self.fields.iter().rev().find_map(|field| match field.source {
            Source::Word(number) => Some(number + 1),
            Source::Length => None,
        });
        let words = (0..own_words.max(packed_words.unwrap_or(0))).map(|number| {
            column.clear();
            column.extend(batch.words(number));
            take(Source::Word(number), column)
        });
        let words = words.collect();
        column.clear();
        column.extend(batch.lengths().map(|length| length as u64));
        Spread { words, beyond: Seen::ZERO, length: take(Source::Length, column) }
    }
}
