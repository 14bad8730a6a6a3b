//! A task's arguments or result. Most are a few words, and those need no allocation.

use std::cell::Cell;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Result, codec};

const INLINE: usize = 30;

#[derive(Clone)]
pub(super) enum Packed {
    Short(u8, [u8; INLINE]),
    Long(Vec<u8>),
}

impl Packed {
    pub fn of(value: &impl Serialize) -> Result<Self> {
        thread_local!(static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
        let mut bytes = SCRATCH.take();
        codec::append(&mut bytes, value)?;
        let Some(short) = Self::short(&bytes) else { return Ok(Self::Long(bytes)) };
        bytes.clear();
        SCRATCH.replace(bytes);
        Ok(short)
    }

    #[inline]
    fn short(bytes: &[u8]) -> Option<Self> {
        let mut room = [0; INLINE];
        room.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(Self::Short(bytes.len() as u8, room))
    }

    pub fn into_vec(self) -> Vec<u8> {
        match self {
            Self::Long(bytes) => bytes,
            short => short.to_vec(),
        }
    }
}

impl Default for Packed {
    fn default() -> Self {
        Self::Short(0, [0; INLINE])
    }
}

impl Deref for Packed {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Short(len, room) => &room[..usize::from(*len)],
            Self::Long(bytes) => bytes,
        }
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?;
        Ok(Self::short(bytes).unwrap_or_else(|| Self::Long(bytes.to_vec())))
    }
}
