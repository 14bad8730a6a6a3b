//! Bulk transfers travel in parcels: large enough to cost nothing, small enough to stay in cache.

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
