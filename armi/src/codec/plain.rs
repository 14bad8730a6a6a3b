//! Plain data, packed by copying.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A `Vec` of plain data that is packed with one `memcpy`. A bare `Vec` of numbers is too, so this is
/// for other items, such as arrays and structs.
///
/// The items keep the machine's byte order. A saved file notes their type if that is a number or an
/// array of numbers, and otherwise only their size.
///
/// ```
/// # use armi::Plain;
/// # armi::Runtime::threads(2).run(|world| {
/// let points = world.broadcast(0, Some(Plain(vec![[0.5_f32; 3]; 1000])))?;
/// assert_eq!(points.len(), 1000);
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plain<E>(pub Vec<E>);

impl<E> Plain<E> {
    /// Asks Linux to map all the memory of a large new vector at once, including its spare capacity. If the vector
    /// is about to be filled, that is cheaper than a page fault for each page. Local; does not wait.
    pub fn prefault(&mut self) {
        #[cfg(target_os = "linux")]
        super::pages::populate(&mut self.0);
    }
}

impl<E> Default for Plain<E> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<E> Deref for Plain<E> {
    type Target = Vec<E>;

    fn deref(&self) -> &Vec<E> {
        &self.0
    }
}

impl<E> DerefMut for Plain<E> {
    fn deref_mut(&mut self) -> &mut Vec<E> {
        &mut self.0
    }
}

impl<E: Pod> Serialize for Plain<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(&self.0))
    }
}

impl<'de, E: Pod> Deserialize<'de> for Plain<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Items(PhantomData))
    }
}

struct Items<E>(PhantomData<E>);

impl<E: Pod> de::Visitor<'_> for Items<E> {
    type Value = Plain<E>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe_items(f, std::any::type_name::<E>(), size_of::<E>())
    }

    fn visit_bytes<X: de::Error>(self, bytes: &[u8]) -> Result<Plain<E>, X> {
        let items = aligned(bytes).ok_or_else(|| X::invalid_length(bytes.len(), &self))?;
        Ok(Plain(items.into_owned()))
    }
}

/// Saved files keep this text, so it has no name that a program could change.
fn describe_items(f: &mut fmt::Formatter<'_>, type_name: &str, size: usize) -> fmt::Result {
    match type_name {
        name if name.contains("::") => write!(f, "plain items of {size} bytes"),
        name if size_of::<usize>() == 8 => write!(f, "plain {}", name.replace("size", "64")),
        name => write!(f, "plain {name}"),
    }
}

/// The items in `bytes`, copied only if they lie misaligned. `None` if there is a partial one.
#[inline]
fn aligned<E: Pod>(bytes: &[u8]) -> Option<Cow<'_, [E]>> {
    const { assert!(size_of::<E>() > 0, "plain data must not be zero-sized") };
    match bytemuck::try_cast_slice(bytes) {
        Ok(items) => Some(Cow::Borrowed(items)),
        Err(_) if bytes.len().is_multiple_of(size_of::<E>()) => {
            Some(bytes.chunks_exact(size_of::<E>()).map(bytemuck::pod_read_unaligned).collect())
        }
        Err(_) => None,
    }
}
