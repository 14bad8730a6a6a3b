//! Moves items between members so that a failure loses none.
//!
//! Only copies travel. A sender lets go of its originals after [`Shipment::complete`] has succeeded,
//! which it does on all survivors or on none.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Range;

use armi::{Group, Object, Result, Wire, codec};

use crate::parcel::{for_each_number, parcel_len};

/// What has arrived, by sender.
type Inbox<T> = BTreeMap<usize, Vec<T>>;

/// Items that are packed for one member, and not yet sent.
#[derive(Default)]
struct Packed {
    count: usize,
    bytes: Vec<u8>,
}

pub(crate) struct Shipment<T: Wire> {
    inbox: Object<Inbox<T>>,
    /// By rank.
    packed: Vec<Packed>,
}

impl<T: Wire> Shipment<T> {
    /// Collective; does not wait.
    #[track_caller]
    pub fn new(group: &Group) -> Self {
        let packed = (0..group.size()).map(|_| Packed::default()).collect();
        Shipment { inbox: group.register(Inbox::new()), packed }
    }

    /// Sends copies of `items[range]`, after those sent to that member before.
    #[track_caller]
    #[inline]
    pub fn send(&mut self, to: usize, items: &Vec<T>, mut range: Range<usize>) -> Result<()> {
        while !range.is_empty() {
            let packed = &mut self.packed[to];
            let count = range.len().min(parcel_len::<T>() - packed.count);
            pack(&mut packed.bytes, items, range.start..range.start + count)?;
            (packed.count, range.start) = (packed.count + count, range.start + count);
            if packed.count == parcel_len::<T>() {
                self.flush(to);
            }
        }
        Ok(())
    }

    #[track_caller]
    fn flush(&mut self, to: usize) {
        let Packed { count, bytes } = &mut self.packed[to];
        if *count > 0 {
            self.inbox.slice_rmi(to, unpack, std::mem::take(count), bytes);
            bytes.clear();
        }
    }

    /// Collective: what has arrived here, by sender. Nothing polls after its fence.
    #[track_caller]
    pub fn complete(mut self) -> Result<Inbox<T>> {
        for to in 0..self.packed.len() {
            self.flush(to);
        }
        self.inbox.fence_all_or_none()?;
        Ok(std::mem::take(&mut *self.inbox.local_mut()))
    }
}

/// Numbers are packed by one copy. It takes a whole `Vec` to tell that they are numbers.
#[inline]
fn pack<T: Wire>(bytes: &mut Vec<u8>, items: &Vec<T>, range: Range<usize>) -> Result<()> {
    for_each_number!(Number => {
        if let Some(numbers) = (items as &dyn Any).downcast_ref::<Vec<Number>>() {
            bytes.extend_from_slice(bytemuck::cast_slice(&numbers[range]));
            return Ok(());
        }
    });
    items[range].iter().try_for_each(|item| codec::append(bytes, item))
}

fn unpack<T: Wire>(inbox: &mut Inbox<T>, count: usize, mut bytes: &[u8]) {
    let items = inbox.entry(armi::caller()).or_default();
    for_each_number!(Number => {
        if let Some(numbers) = (items as &mut dyn Any).downcast_mut::<Vec<Number>>() {
            let each = bytes.chunks_exact(size_of::<Number>());
            return numbers.extend(each.map(bytemuck::pod_read_unaligned::<Number>));
        }
    });
    let next = |_| codec::unpack_front::<T>(&mut bytes).unwrap_or_else(|error| armi::fail(error));
    items.extend((0..count).map(next));
}
