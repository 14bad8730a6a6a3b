//! Tells which names belong to the same field or variant, by asking the type's `Deserialize`.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::mem::discriminant;
use std::ops::Range;

use serde::de::{self, DeserializeSeed, IntoDeserializer};

use super::probe::{Name, Probe, Stop};
use crate::hash::FixedState;

/// Cuts `names` into the runs that `identify` gives the same number. Without an answer for every
/// name, or if a name occurs twice and so has two meanings, each name stands alone.
pub(super) fn groups(
    names: &[Name],
    identify: impl FnMut(Name) -> Option<u64>,
) -> Vec<Range<usize>> {
    let parts: Option<Vec<u64>> = names.iter().copied().map(identify).collect();
    let parts = parts.filter(|_| BTreeSet::from_iter(names).len() == names.len());
    let parts = parts.unwrap_or_else(|| (0..names.len() as u64).collect());
    let mut end = 0;
    let range = |run: &[u64]| {
        end += run.len();
        end - run.len()..end
    };
    parts.chunk_by(|a, b| a == b).map(range).collect()
}

/// Offers a name as a struct's first key or as an enum's variant, and ends the run with the answer.
pub(super) struct Question(pub Name);

impl Question {
    /// A derive turns a name into a private enum, which has a variant for each field or variant.
    fn ask<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Stop {
        match seed.deserialize(self.0.into_deserializer()) {
            Ok(part) => Stop::Identified(FixedState::default().hash_one(discriminant(&part))),
            Err(stop) => stop,
        }
    }
}

impl<'de> de::MapAccess<'de> for Question {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        Err(self.ask(seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, _: S) -> Result<S::Value, Stop> {
        Err(Stop::Refused)
    }
}

impl<'de> de::EnumAccess<'de> for Question {
    type Error = Stop;
    type Variant = Probe<'static>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), Stop> {
        Err(self.ask(seed))
    }
}
