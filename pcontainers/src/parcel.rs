//! Bulk transfers travel in parcels: large enough to cost nothing, small enough to stay in cache.

use armi::{Exchange, Group, Result, Wire};

const PARCEL_BYTES: usize = 64 << 10;

/// How many `T` go into one call.
pub(crate) fn parcel_len<T>() -> usize {
    (PARCEL_BYTES / size_of::<T>().max(1)).max(1)
}

/// Cuts `items` into parcels, none of them empty.
pub(crate) fn parcels<T>(mut items: impl Iterator<Item = T>) -> impl Iterator<Item = Vec<T>> {
    std::iter::from_fn(move || {
        let parcel: Vec<T> = items.by_ref().take(parcel_len::<T>()).collect();
        (!parcel.is_empty()).then_some(parcel)
    })
}

/// Collective: an exchange that collects the items in `parts` lists, by their tag.
#[track_caller]
pub(crate) fn exchange_by_tag<T: Wire>(group: &Group, parts: usize) -> Exchange<T, Vec<Vec<T>>> {
    let parts = (0..parts).map(|_| Vec::new()).collect();
    Exchange::new(group, parts, |parts: &mut Vec<_>, batch| {
        batch.append_to(&mut parts[batch.tag()])
    })
}

/// Collective: finishes `exchange` on all survivors or on none. If sending has failed on any member, as it
/// does for an item that cannot be packed, all get that error.
#[track_caller]
pub(crate) fn finish_if_all_sent<T: Wire, I: 'static>(
    group: &Group,
    exchange: Exchange<T, I>,
    sent: Result<()>,
) -> Result<I> {
    let sent = group.first_error(sent)?;
    // After a failure too, so that no item is still on its way.
    let inbox = exchange.finish_all_or_none()?;
    sent.map(|()| inbox)
}

/// The parts that have items, each with its tag.
pub(crate) fn filled<T>(parts: Vec<Vec<T>>) -> Vec<(usize, Vec<T>)> {
    let mut filled = Vec::new();
    for (tag, part) in parts.into_iter().enumerate() {
        if !part.is_empty() {
            filled.push((tag, part));
        }
    }
    filled
}

/// Runs `$body` with `$number` as each type of number. The tests of types in it are constants.
macro_rules! for_each_number {
    ($number:ident => $body:block) => {
        for_each_number!($number => $body for u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64)
    };
    ($number:ident => $body:block for $($type:ty)*) => {
        $({
            type $number = $type;
            $body
        })*
    };
}
pub(crate) use for_each_number;
