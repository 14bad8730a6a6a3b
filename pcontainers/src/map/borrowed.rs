//! Keys that are given by reference.

use std::any::Any;
use std::borrow::Borrow;
use std::cell::Cell;
use std::hash::Hash;

use armi::{Error, RefArg, Result, Wire, codec};
use serde::Serialize;

/// A borrowed form of the key type `K` that a call can take in place of the key, such as `str` for `String` and
/// `[u8]` for `Vec<u8>`.
pub trait KeyRef<K>: RefArg + Hash + Eq {
    /// Makes the owned key. It may reuse the memory of an `old` key. Local.
    fn to_key(&self, old: Option<K>) -> K;
}

impl<K: 'static, Q: RefArg + Hash + Eq + ToOwned<Owned: Into<K>> + ?Sized> KeyRef<K> for Q {
    #[inline]
    fn to_key(&self, old: Option<K>) -> K {
        if let Some(mut key) = old
            && let Some(owned) = (&mut key as &mut dyn Any).downcast_mut()
        {
            self.clone_into(owned);
            return key;
        }
        self.to_owned().into()
    }
}

#[inline(always)]
pub(super) fn as_text<Q: ?Sized>(key: &Q) -> Option<&str> {
    let string = castaway::cast!(key, &String).map(String::as_str);
    string.or_else(|key| castaway::cast!(key, &str)).ok()
}

/// The key that `borrowed` stands for, made through its bytes, so that keys need not be `Clone`.
#[track_caller]
pub(crate) fn owned_key<K, Q>(borrowed: &Q) -> Result<K>
where
    K: Wire + Borrow<Q>,
    Q: Serialize + Eq + ?Sized,
{
    const LARGEST_KEPT: usize = 4096;
    thread_local!(static BYTES: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
    let mut bytes = BYTES.take();
    codec::append(&mut bytes, borrowed)?;
    let key = codec::unpack_quietly::<K>(&bytes);
    bytes.clear();
    bytes.shrink_to(LARGEST_KEPT);
    BYTES.set(bytes);
    match key {
        Ok(key) if key.borrow() == borrowed => Ok(key),
        _ => Err(Error::misuse(format!(
            "a `{}` does not unpack as an equal `{}`, so it cannot stand for one as a key",
            std::any::type_name::<Q>(),
            std::any::type_name::<K>()
        ))),
    }
}
