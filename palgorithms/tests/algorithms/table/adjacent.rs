//! Chunks and windows across the ends of locations.

use armi::{Group, Result};
use palgorithms::prelude::*;

use super::vector_of;
use crate::layouts::{assert_holds, on_each_layout};

fn chunks_are_those_of_a_slice(world: &Group) -> Result<()> {
    // The long chunk covers whole locations.
    let data = Vec::from_iter([1, 2, 10].into_iter().chain(20..45).chain([50, 60, 61, 70]));
    let near = |a: &i32, b: &i32| b - a < 5;
    let check = |v: pcontainers::PVector<i32>, data: &[i32]| {
        let expected = Vec::from_iter(data.chunk_by(near).map(<[i32]>::to_vec));
        assert_holds(&v.chunk_by(near, <[i32]>::to_vec)?, &expected);
        assert_holds(&v.reduce_chunks(near, |&x| vec![x], |a, b| [a, b].concat())?, &expected);
        Ok(())
    };
    on_each_layout(world, &data, |v| check(v, &data))?;
    (0..4).try_for_each(|len| check(vector_of(world, &data[..len])?, &data[..len]))
}

fn windows_are_those_of_a_slice(world: &Group) -> Result<()> {
    let data = Vec::from_iter(0..17);
    on_each_layout(world, &data, |v| {
        for size in [1, 2, 9, 17, 18, usize::MAX] {
            let expected = Vec::from_iter(data.windows(size).map(<[i32]>::to_vec));
            assert_holds(&v.windows(size, <[i32]>::to_vec)?, &expected);
        }
        Ok(())
    })
}

testkit::everywhere!(chunks_are_those_of_a_slice, windows_are_those_of_a_slice);
