//! What a search has found out about one enum.

use std::any::type_name;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::ops::Range;

use serde::de::Visitor;

use super::Key;
use crate::codec::replay::WrittenVariant;
use crate::codec::{Name, Word, is_derived};

/// An enum, as its `Deserialize` presents it.
pub(in crate::codec) struct EnumType {
    pub(super) key: Key,
    pub(super) rust_name: Name,
    name: Name,
    /// The variants that are not skipped, each among its aliases.
    variants: &'static [Name],
    visitor: Name,
    size: usize,
}

impl EnumType {
    #[inline(always)]
    pub fn of<'de, V: Visitor<'de>>(key: Key, name: Name, variants: &'static [Name]) -> Self {
        let (rust_name, visitor) = (type_name::<V::Value>(), type_name::<V>());
        Self { key, rust_name, name, variants, visitor, size: size_of::<V::Value>() }
    }
}

#[derive(Clone, Copy)]
pub(in crate::codec) struct Discriminant {
    value: u64,
    has_repr: bool,
}

impl Discriminant {
    #[inline(always)]
    pub fn of<T>(value: &T) -> Self {
        let mut word = Word::default();
        std::mem::discriminant(value).hash(&mut word);
        Self { value: word.value, has_repr: !word.is_isize }
    }
}

pub(super) struct Facts {
    pub of: EnumType,
    is_derived: bool,
    has_fields: bool,
    /// By the index that was read.
    discriminants: BTreeMap<u32, Discriminant>,
    /// The index to read, by the written one.
    reads: BTreeMap<u32, u32>,
    skips_variants: bool,
}

impl Facts {
    pub fn new(of: EnumType) -> Self {
        Self {
            is_derived: is_derived(of.visitor),
            has_fields: of.size > size_of::<isize>(),
            discriminants: BTreeMap::new(),
            reads: BTreeMap::new(),
            skips_variants: false,
            of,
        }
    }

    /// Whether something shows that it does. A `Deserialize` that only changes variants does not.
    pub fn skips_variants(&self) -> bool {
        self.skips_variants
    }

    pub fn confirm(&self, written: u32, read: u32) -> bool {
        self.reads.get(&written) == Some(&read)
    }

    pub fn know(&self, written: u32) -> bool {
        self.reads.contains_key(&written)
    }

    /// How many indices are worth reading. Past them, a derived enum fails or gives its `other`.
    pub fn readable(&self) -> u32 {
        self.of.variants.len() as u32
    }

    /// Whether reading `read` can only have given the `other` variant.
    pub fn is_past_the_end(&self, read: u32) -> bool {
        self.is_derived && read >= self.readable()
    }

    /// Whether the discriminant that reading `read` gave leaves room for a skipped variant.
    pub fn may_follow_a_gap(&self, read: u32) -> bool {
        let discriminant = self.discriminants.get(&read);
        self.is_derived && discriminant.is_some_and(|found| found.value > u64::from(read))
    }

    /// The indices to read that the facts leave open for `written`.
    pub fn candidates(&self, written: u32) -> Range<u32> {
        if let Some(&read) = self.reads.get(&written) {
            return read..read + 1;
        }
        let mut open = 0..written + 1;
        if let Some((below, read)) = self.reads.range(..written).next_back() {
            open = read + 1..read + 1 + (written - below);
        }
        if let Some((_, &read)) = self.reads.range(written..).next() {
            open.end = open.end.min(read);
        }
        open
    }

    pub fn add(&mut self, written: u32, read: u32) {
        // Skipping only ever lowers an index. Several give the `other` variant, whose own is lowest.
        if read <= written {
            let known = self.reads.entry(written).or_insert(read);
            *known = read.min(*known);
        }
    }

    pub fn add_discriminant(&mut self, read: u32, discriminant: Discriminant, has_fields: bool) {
        let is_new = self.discriminants.insert(read, discriminant).is_none();
        if has_fields && !self.has_fields {
            self.has_fields = true;
            for (read, discriminant) in self.discriminants.clone() {
                self.infer(read, discriminant);
            }
        } else if is_new && self.has_fields {
            self.infer(read, discriminant);
        }
    }

    /// An enum with fields can have explicit discriminants only if it has a `repr`.
    fn infer(&mut self, read: u32, Discriminant { value, has_repr }: Discriminant) {
        if let Ok(written) = u16::try_from(value).map(u32::from)
            && self.is_derived
            && !has_repr
        {
            self.add(written, read);
            self.skips_variants |= written > read;
        }
    }

    /// How well a variant fits this enum, if at all. Two enums may have the same name.
    pub fn resemblance(&self, variant: &WrittenVariant) -> Option<(usize, bool, bool)> {
        let EnumType { rust_name, name, variants, .. } = self.of;
        let (is_named_alike, is_listed) = (variant.of == name, variants.contains(&variant.name));
        let held = if variant.holder.contains(rust_name) { rust_name.len() } else { 0 };
        (is_named_alike || is_listed).then_some((held, is_named_alike, is_listed))
    }

    /// Learns from a value that was unpacked with the indices `read`, and packs as `written`.
    pub fn add_replay(&mut self, read: &BTreeSet<u32>, written: &[&WrittenVariant]) {
        for variant in written {
            // Aliases can only move a name further back in the list.
            let position = self.of.variants.iter().position(|name| *name == variant.name);
            self.skips_variants |= position.is_some_and(|at| at < variant.index as usize);
        }
        let written = BTreeSet::from_iter(written.iter().map(|variant| variant.index));
        if written.len() != read.len() {
            return;
        }
        for (&read, written) in read.iter().zip(written) {
            self.add(written, read);
            let discriminant = self.discriminants.get(&read).map(|found| found.value);
            self.skips_variants |= written > read && discriminant == Some(written.into());
        }
    }
}
