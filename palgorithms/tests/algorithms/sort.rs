//! The sorts against the standard library's.

use std::cmp::{Ordering, Reverse};
use std::fmt::Debug;

use armi::{ErrorKind, Group, Result, Wire};
use palgorithms::{sort, sort_by, sort_by_key};
use pcontainers::PVector;

use crate::layouts::{assert_holds, bits, on_each_layout};

const SHAPES: [fn(usize) -> u64; 6] = [
    bits,
    |_| 7,
    |index| bits(index) % 3,
    |index| bits(index) >> (bits(index) % 64),
    |index| index as u64,
    |index| !index as u64,
];

fn sorted<T: Ord + Clone>(data: &[T]) -> Vec<T> {
    let mut sorted = data.to_vec();
    sorted.sort();
    sorted
}

fn check_in_blocks<T: Wire + Ord + Clone + Send + Sync + Debug>(
    world: &Group,
    len: usize,
    key: impl Fn(usize) -> T,
) -> Result<()> {
    let mut v = PVector::from_fn(world, len, &key)?;
    sort(&mut v)?;
    assert_holds(&v, &sorted(&(0..len).map(key).collect::<Vec<_>>()));
    Ok(())
}

fn keys_of_every_shape(world: &Group) -> Result<()> {
    for shape in SHAPES {
        check_in_blocks(world, 700, shape)?;
        check_in_blocks(world, 100, |index| shape(index).to_string())?;
    }
    Ok(())
}

fn no_keys_and_fewer_than_locations(world: &Group) -> Result<()> {
    for len in 0..4 {
        check_in_blocks(world, len, bits)?;
        check_in_blocks(world, len, |index| Reverse(bits(index)))?;
    }
    check_in_blocks(world, 20, |_| ())
}

fn integers_of_every_width_and_sign(world: &Group) -> Result<()> {
    let key = |index| [0, u64::MAX, 1 << 63, 1 << 31].get(index).copied().unwrap_or(bits(index));
    check_in_blocks(world, 99, |index| key(index) as u32)?;
    check_in_blocks(world, 99, |index| key(index) as i32)?;
    check_in_blocks(world, 99, |index| key(index) as i64)?;
    check_in_blocks(world, 99, |index| key(index) as usize)?;
    check_in_blocks(world, 99, |index| key(index) as isize)?;
    check_in_blocks(world, 99, |index| key(index) as i8)
}

fn the_distribution_stays(world: &Group) -> Result<()> {
    let data: Vec<u64> = (0..150).map(bits).collect();
    on_each_layout(world, &data, |mut v| {
        let before = v.distribution().clone();
        sort(&mut v)?;
        assert_eq!(*v.distribution(), before);
        assert_holds(&v, &sorted(&data));
        Ok(())
    })
}

fn equal_elements_keep_their_order(world: &Group) -> Result<()> {
    let data: Vec<(u64, usize)> = (0..150).map(|index| (bits(index) % 4, index)).collect();
    on_each_layout(world, &data, |mut v| {
        let before = v.distribution().clone();
        sort_by_key(&mut v, |pair| pair.0)?;
        assert_eq!(*v.distribution(), before);
        assert_holds(&v, &sorted(&data));
        Ok(())
    })
}

fn items_larger_than_a_parcel(world: &Group) -> Result<()> {
    check_in_blocks(world, 12, |index| format!("{}", bits(index) % 10).repeat(index * 9_000))
}

fn earlier_writes_are_sorted_and_later_ones_are_not(world: &Group) -> Result<()> {
    let size = world.size();
    let mut v = PVector::from_fn(world, 3 * size, |_| 0)?;
    let mut words = PVector::from_fn(world, 3 * size, |_| String::new())?;
    let far = size - 1 - world.rank();
    for index in 3 * far..3 * far + 3 {
        v.set(index, 3 * size - index);
        words.set(index, "x".repeat(3 * size - index));
    }
    sort(&mut v)?;
    assert_eq!(v.get(3 * far)?, 3 * far + 1);
    v.set(3 * far + 1, 0);
    sort(&mut words)?;
    assert_eq!(words.get(3 * far)?.len(), 3 * far + 1);
    v.fence()?;
    assert_eq!(*v.local(), [3 * world.rank() + 1, 0, 3 * world.rank() + 3]);
    Ok(())
}

/// To the local sorts this looks like a descending run, so only the search for cuts can notice.
fn a_contradictory_comparison_is_an_error_and_loses_nothing(world: &Group) -> Result<()> {
    let pair = world.split(world.rank() / 2, 0)?;
    if pair.size() == 2 {
        let mut v = PVector::from_fn(&pair, 40, |index| index)?;
        let error = sort_by(&mut v, |_, _| Ordering::Less).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Misuse);
        assert!(error.to_string().contains("not a total order"), "{error}");
        assert!(error.to_string().contains(file!()), "{error}");
        assert!(sorted(&v.local()).into_iter().eq(v.local_indices()));
    }
    Ok(())
}

fn many_keys_of_every_shape(world: &Group) -> Result<()> {
    SHAPES.into_iter().try_for_each(|shape| check_in_blocks(world, 600_000, shape))?;
    check_in_blocks(world, 200_000, |index| (bits(index) % 1000, index))
}

testkit::everywhere!(
    keys_of_every_shape,
    no_keys_and_fewer_than_locations,
    integers_of_every_width_and_sign,
    the_distribution_stays,
    equal_elements_keep_their_order,
    items_larger_than_a_parcel,
    earlier_writes_are_sorted_and_later_ones_are_not,
    a_contradictory_comparison_is_an_error_and_loses_nothing,
);

testkit::everywhere!(slow: many_keys_of_every_shape);
