//! The sorts against the standard library's.

use std::cmp::{Ordering, Reverse};
use std::fmt::Debug;
use std::num::Wrapping;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use armi::{ErrorKind, Group, Result, Runtime, Wire};
use palgorithms::{
    sort, sort_by, sort_by_bytes, sort_by_fields, sort_by_key, sort_unstable, sort_unstable_by,
    sort_unstable_by_key,
};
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

#[test]
fn an_element_that_cannot_be_packed_is_an_error_on_every_member() -> Result<()> {
    use std::os::unix::ffi::OsStrExt;
    use std::{ffi::OsStr, path::PathBuf};

    let name = |index| PathBuf::from(OsStr::from_bytes(if index == 7 { b"\xff" } else { b"a" }));
    let program = |world: &Group| {
        let mut v = PVector::from_fn(world, 4000, |index| (Reverse(index), name(index)))?;
        let error = sort(&mut v).unwrap_err();
        assert!(error.to_string().contains("UTF-8"), "{error}");
        assert!(sorted(&v.local()).into_iter().rev().map(|it| it.0.0).eq(v.local_indices()));
        world.fence()
    };
    Runtime::threads(2).run(program).map(drop)
}

type Sort<T> = fn(&mut PVector<T>) -> Result<()>;

/// The stable sorts of small elements by their first field. `Wrapping` hides the type of a key.
const OF_PAIRS: [Sort<(u64, usize)>; 5] = [
    |v| sort_by(v, |a, b| a.0.cmp(&b.0)),
    |v| sort_by_key(v, |pair| pair.0),
    |v| sort_by_key(v, |pair| Wrapping(pair.0)),
    |v| sort_by_key(v, |pair| pair.0.to_be_bytes().to_vec()),
    |v| sort_by_fields(v, |pair, key| key.push(pair.0)),
];

/// The same for elements that own memory.
const OF_ROWS: [Sort<(String, usize)>; 4] = [
    |v| sort_by(v, |a, b| a.0.cmp(&b.0)),
    |v| sort_by_key(v, |row| row.0.clone()),
    |v| sort_by_key(v, |row| Wrapping(row.0.clone())),
    |v| sort_by_fields(v, |row, key| key.push(&row.0)),
];

/// Each element holds its index, so only a stable sort gives the order of the whole elements.
fn check_stable<K: Wire + Ord + Clone + Debug>(
    world: &Group,
    len: usize,
    key: impl Fn(usize) -> K,
    sorts: &[Sort<(K, usize)>],
) -> Result<()> {
    let data = Vec::from_iter((0..len).map(|index| (key(index), index)));
    let expected = sorted(&data);
    for sort in sorts {
        let mut v = PVector::from_fn(world, len, |index| data[index].clone())?;
        sort(&mut v)?;
        assert_holds(&v, &expected);
    }
    Ok(())
}

fn every_form_is_stable(world: &Group) -> Result<()> {
    let shape = |index| bits(bits(index) as usize % 60) >> (index % 3 * 30);
    check_stable(world, 300, shape, &OF_PAIRS)?;
    check_stable(world, 300, |index| shape(index).to_string(), &OF_ROWS)
}

fn floats_sort_in_their_total_order(world: &Group) -> Result<()> {
    let odd = [f64::NAN, -f64::NAN, 0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, 5e-324];
    let float = |index| odd.get(index).copied().unwrap_or(bits(index) as i64 as f64);
    let mut expected = Vec::from_iter((0..99).map(float));
    expected.sort_by(f64::total_cmp);
    let mut wide = PVector::from_fn(world, 99, float)?;
    let mut narrow = PVector::from_fn(world, 99, |index| float(index) as f32)?;
    sort_by_bytes(&mut wide)?;
    sort_by_bytes(&mut narrow)?;
    for (offset, index) in wide.local_indices().enumerate() {
        assert_eq!(wide.local()[offset].to_bits(), expected[index].to_bits());
        assert_eq!(narrow.local()[offset].to_bits(), (expected[index] as f32).to_bits());
    }
    Ok(())
}

fn unstable_sorts_order_the_keys_and_keep_the_elements(world: &Group) -> Result<()> {
    let data = Vec::from_iter((0..200).map(|index| (Wrapping(bits(index) % 9), index)));
    let sorts: [Sort<(Wrapping<u64>, usize)>; 3] = [
        sort_unstable,
        |v| sort_unstable_by(v, |a, b| a.0.cmp(&b.0)),
        |v| sort_unstable_by_key(v, |pair| pair.0),
    ];
    for sort in sorts {
        let mut v = PVector::from_fn(world, data.len(), |index| data[index])?;
        sort(&mut v)?;
        let all = v.get_range(..)?;
        assert!(all.is_sorted_by_key(|pair| pair.0));
        assert_eq!(sorted(&all), sorted(&data));
    }
    Ok(())
}

/// Fields of any number, which may all be zero, are in the order of a sequence.
fn elements_may_push_different_numbers_of_fields(world: &Group) -> Result<()> {
    let list = |index| vec![(bits(index) % 2) as u32; bits(!index) as usize % 5];
    let sort: Sort<(Vec<u32>, usize)> =
        |v| sort_by_fields(v, |row, key| row.0.iter().for_each(|field| key.push(field)));
    check_stable(world, 250, list, &[sort])
}

/// Long enough for buckets, several rounds of prefixes, and a merge in several pieces.
#[test]
fn long_runs_are_sorted_stably() -> Result<()> {
    let texts: [fn(usize) -> String; 3] = [
        |index| format!("https://example.org/{}", SHAPES[3](index)),
        // Few keys have a bit that the others lack, and they come late.
        |index| {
            format!("id{:06}", bits(index) % 999 + if index % 9_000 == 8_999 { 900_000 } else { 0 })
        },
        |index| "ab".repeat(bits(index) as usize % 90) + ["a", "c"][index % 2],
    ];
    let program = |world: &Group| {
        check_stable(world, 140_000, SHAPES[3], &[OF_PAIRS[0], OF_PAIRS[1], OF_PAIRS[4]])?;
        check_stable(world, 140_000, |index| bits(index) % 5_000, &OF_PAIRS[1..2])?;
        check_stable(world, 34_000, texts[0], &OF_ROWS[2..])?;
        check_stable(world, 20_000, texts[1], &OF_ROWS[3..])?;
        check_stable(world, 4_000, texts[2], &OF_ROWS[3..])
    };
    Runtime::threads(2).run(program)?;
    // One location has all the cores.
    Runtime::threads(1).run(program).map(drop)
}

/// The first panic comes while the elements are dealt, and the second while the buckets are sorted.
#[test]
fn a_panic_halfway_loses_nothing() -> Result<()> {
    let len = 70_000;
    let sort_until = |world: &Group, calls: &AtomicUsize, last: usize| {
        let mut v = PVector::from_fn(world, len, bits)?;
        let compare = |a: &u64, b: &u64| {
            assert!(calls.fetch_add(1, Relaxed) != last, "on purpose");
            a.cmp(b)
        };
        let outcome = armi::catch_panic(|| sort_by(&mut v, compare));
        assert!(outcome.is_err());
        assert!(sorted(&v.local()) == sorted(&Vec::from_iter((0..len).map(bits))));
        Ok(())
    };
    for last in [2 * len, 10 * len] {
        Runtime::threads(1).run(|world| sort_until(world, &AtomicUsize::new(0), last))?;
    }
    Ok(())
}

fn many_elements_of_every_shape_in_every_form(world: &Group) -> Result<()> {
    for shape in SHAPES {
        check_stable(world, 600_000, shape, &OF_PAIRS)?;
        check_stable(world, 150_000, |index| shape(index).to_string(), &OF_ROWS)?;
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
    every_form_is_stable,
    floats_sort_in_their_total_order,
    unstable_sorts_order_the_keys_and_keep_the_elements,
    elements_may_push_different_numbers_of_fields,
);

testkit::everywhere!(slow: many_keys_of_every_shape, many_elements_of_every_shape_in_every_form);
