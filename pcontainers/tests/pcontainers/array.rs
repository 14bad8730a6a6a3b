use std::array::from_fn;
use std::ops::Range;
use std::path::Path;

use armi::{Group, Result, Runtime};
use pcontainers::array::{ArrayHandle, Boundary};
use pcontainers::snapshot::{Placement, Store};
use pcontainers::{PArray, PVector, io};
use testkit::Dice;

use crate::support::{assert_mentions, on_subgroups};

testkit::everywhere!(
    ghosts_match_their_definition,
    works_on_subgroups,
    a_stencil_equals_the_serial_one,
    boxes_are_read_and_written,
    axes_are_permuted,
    cuts_follow_the_weight,
    files_keep_the_cells,
    misuse_is_named,
    a_skipped_exchange_is_reported
);

fn indices<const N: usize>(ranges: [Range<isize>; N]) -> Vec<[isize; N]> {
    (0..N).fold(vec![[0; N]], |all, axis| {
        let with = |index: [isize; N]| {
            ranges[axis]
                .clone()
                .map(move |at| from_fn(|it| if it == axis { at } else { index[it] }))
        };
        all.into_iter().flat_map(with).collect()
    })
}

fn all_indices<const N: usize>(ranges: [Range<usize>; N]) -> Vec<[usize; N]> {
    let signed = indices(ranges.map(|range| range.start as isize..range.end as isize));
    signed.into_iter().map(|index| index.map(|at| at as usize)).collect()
}

fn number<const N: usize>(index: [usize; N]) -> i64 {
    index.into_iter().fold(0, |number, at| 1000 * number + at as i64 + 1)
}

/// Random settings, with halos wider than the tiles and than the array, and axes shorter than the grid.
fn check_ghosts<const N: usize>(world: &Group, dice: &mut Dice) -> Result<()> {
    let (shape, halo): ([usize; N], [usize; N]) =
        (from_fn(|_| dice.below(8)), from_fn(|_| dice.below(5)));
    let periodic: [bool; N] = from_fn(|_| dice.below(3) == 0);
    let edges: [[_; 2]; N] = from_fn(|axis| {
        from_fn(|side| {
            dice.pick(&[Boundary::Copied, Boundary::Fixed(-1 - (2 * axis + side) as i64)])
        })
    });
    let (mut grid, mut left) = ([1; N], world.size());
    while let Some(factor) = (2..=left).find(|factor| left % factor == 0) {
        grid[dice.below(N)] *= factor;
        left /= factor;
    }
    let builder = PArray::builder(shape).halo(halo).periodic(periodic).grid(grid);
    let array = (0..N)
        .fold(builder, |it, axis| it.boundaries_of(axis, edges[axis][0], edges[axis][1]))
        .build(world, number)?;

    for round in 1..=2 {
        let expected = |index: [isize; N]| {
            let mut source = [0; N];
            for axis in 0..N {
                let (at, len) = (index[axis], shape[axis] as isize);
                source[axis] = match edges[axis][usize::from(at >= len)] {
                    _ if periodic[axis] || (0..len).contains(&at) => at.rem_euclid(len),
                    Boundary::Copied => at.clamp(0, len - 1),
                    Boundary::Fixed(value) => return value,
                    _ => unreachable!("the tests use no other boundary"),
                } as usize;
            }
            round * number(source)
        };
        array.begin_exchange()?;
        // Neither a later change of the cells, nor a guard, affects the exchange.
        array.local_mut().indexed_mut().for_each(|(_, cell)| *cell = -*cell);
        let guard = array.local();
        world.poll()?;
        let own = guard.ranges();
        for index in all_indices(guard.interior()) {
            for near in indices::<N>(from_fn(|axis| {
                index[axis] as isize - halo[axis] as isize..(index[axis] + halo[axis] + 1) as isize
            })) {
                let is_own = (0..N).all(|axis| own[axis].contains(&(near[axis] as usize)));
                assert!(
                    is_own || guard[near] == expected(near),
                    "{near:?} is not ready for the interior"
                );
            }
        }
        let mut covered =
            Vec::from_iter(guard.rim().into_iter().chain([guard.interior()]).flat_map(all_indices));
        covered.sort_unstable();
        assert_eq!(covered, all_indices(own.clone()));
        drop(guard);
        array.finish_exchange()?;

        let mut tile = array.local_mut();
        tile.indexed_mut().for_each(|(_, cell)| *cell = -*cell);
        let reach = from_fn(|axis| {
            own[axis].start as isize - halo[axis] as isize..(own[axis].end + halo[axis]) as isize
        });
        for index in indices(reach).into_iter().filter(|_| !covered.is_empty()) {
            assert_eq!(
                tile[index],
                expected(index),
                "{index:?} of {shape:?}, {halo:?}, {periodic:?}, {grid:?}"
            );
        }
        tile.indexed_mut().for_each(|(_, cell)| *cell *= 2);
    }
    Ok(())
}

fn ghosts_match_their_definition(world: &Group) -> Result<()> {
    let mut dice = Dice::new(world.size() as u64);
    for _ in 0..6 {
        check_ghosts::<1>(world, &mut dice)?;
        check_ghosts::<2>(world, &mut dice)?;
        check_ghosts::<2>(world, &mut dice)?;
    }
    (0..3).try_for_each(|_| check_ghosts::<3>(world, &mut dice))
}

fn works_on_subgroups(world: &Group) -> Result<()> {
    on_subgroups(world, boxes_are_read_and_written)
}

/// With no collective in the loop, a location may run ahead of its neighbours.
fn a_stencil_equals_the_serial_one(world: &Group) -> Result<()> {
    let (shape, all) = ([9, 7], all_indices([0..9, 0..7]));
    let mut old = PArray::builder(shape).halo([2, 1]).periodic([true; 2]).build(world, number)?;
    let (mut new, mut serial) = (old.duplicate()?, Vec::from_iter(all.iter().copied().map(number)));
    for _ in 0..10 {
        new.apply_stencil(&old, |row, around| {
            let [_, first] = around.start();
            for (j, cell) in row.iter_mut().enumerate() {
                *cell =
                    (around.at([-2, 1])[j] + 3 * around.at([1, -1])[j] + (first + j) as i64) % 1009;
            }
        })?;
        std::mem::swap(&mut old, &mut new);
        let at = |i: usize, j: usize| serial[i % 9 * 7 + j % 7];
        serial = all
            .iter()
            .map(|&[i, j]| (at(i + 7, j + 1) + 3 * at(i + 1, j + 6) + j as i64) % 1009)
            .collect();
    }
    assert_eq!(old.to_vector()?.get_range(..)?, serial);
    Ok(())
}

fn boxes_are_read_and_written(world: &Group) -> Result<()> {
    // The whole is many parcels.
    let array = PArray::from_fn(world, [5, 70, 90], number)?;
    for ranges in [[0..5, 0..70, 0..90], [1..4, 33..37, 89..90], [2..2, 0..70, 0..3]] {
        let expected = Vec::from_iter(all_indices(ranges.clone()).into_iter().map(number));
        assert_eq!(array.get_box(ranges.clone())?, expected);
        assert_eq!(array.fetch_box(ranges).value()?, expected);
    }
    assert_eq!(array.get_range(89..92)?, [[0, 0, 89], [0, 1, 0], [0, 1, 1]].map(number));
    assert!(
        array
            .ranges_of(array.owner([4, 69, 3])?)
            .iter()
            .zip([4, 69, 3])
            .all(|(range, at)| range.contains(&at))
    );

    let words = PArray::<String, 2>::from_fn(world, [4, 5], |_| String::new())?;
    let letters = ["a", "b", "c", "d", "e", "f"].map(String::from);
    words.accumulate_box([1..3, 2..5], &letters, |old, new| old + &new);
    let from_method =
        |_: &mut String, words: ArrayHandle<String, 2>| words.update([3, 0], String::push, 'x');
    words.update([0, 4], from_method, words.handle());
    words.fence()?;
    assert_eq!(
        words.get_box([1..3, 2..5])?,
        letters.clone().map(|letter| letter.repeat(world.size()))
    );
    assert_eq!(words.get([3, 0])?, "x".repeat(world.size()));
    world.barrier()?;
    if world.rank() + 1 == world.size() {
        words.put_box([0..3, 0..2], &letters);
        words.set([0, 1], "z".into());
        assert_eq!(words.get_box([0..2, 0..2])?, ["a", "z", "c", "d"]);
    }
    words.fence()
}

fn axes_are_permuted(world: &Group) -> Result<()> {
    let shape = [19, 3, 41];
    let mut array = PArray::builder(shape).halo([1, 0, 2]).build(world, number)?;
    let holds = |array: &PArray<i64, 3>, axes: [usize; 3]| {
        assert_eq!(array.shape(), axes.map(|axis| shape[axis]));
        let source = |index: [usize; 3]| {
            from_fn::<_, 3, _>(|axis| index[axes.iter().position(|&it| it == axis).unwrap()])
        };
        assert!(
            array.local().indexed().all(|(index, &cell)| cell == number(source(index))),
            "{axes:?}"
        );
    };
    for (axes, grid) in [
        ([2, 1, 0], [0, 1, 1]),
        ([1, 0, 2], [1, 0, 1]),
        ([1, 2, 0], [1, 1, 0]),
        ([2, 0, 1], [0; 3]),
    ] {
        let turned = array.transposed(axes)?;
        holds(&turned, axes);
        assert_eq!(
            (turned.grid(), turned.halo()),
            (array.grid(), axes.map(|axis| [1, 0, 2][axis]))
        );
        let mut pencils = PArray::builder(turned.shape()).grid(grid).build(world, |_| 0)?;
        pencils.transpose_from(&array, axes)?;
        holds(&pencils, axes);
        array.redistribute(grid)?;
        holds(&array, [0, 1, 2]);
    }
    let mut copy = PArray::builder(shape).grid([1, 0, 1]).build(world, |_| 0)?;
    copy.copy_from(&array)?;
    holds(&copy, [0, 1, 2]);

    let large = PArray::from_fn(world, [300, 203], number)?.transposed([1, 0])?;
    assert!(large.local().indexed().all(|([i, j], &cell)| cell == number([j, i])));
    Ok(())
}

fn cuts_follow_the_weight(world: &Group) -> Result<()> {
    let mut array =
        PArray::builder([400, 30]).halo([1, 1]).periodic([true, false]).build(world, number)?;
    let (mut other, handle) = (array.map(|&cell| cell as f64)?, array.handle());
    let weight = |[i, _]: [usize; 2], _: &i64| if i < 100 { 9.0 } else { 1.0 };
    array.rebalance_by(weight)?;
    let own: f64 = array.local().indexed().map(|(index, cell)| weight(index, cell)).sum();
    assert!(own * world.size() as f64 <= 1.07 * 36_000.0, "{own} on {:?}", array.grid());

    array.exchange_halos()?;
    let [rows, columns] = array.local().ranges();
    assert_eq!(
        array.local()[[rows.start as isize - 1, columns.start as isize]],
        number([(rows.start + 399) % 400, columns.start])
    );
    assert_eq!(handle.fetch([123, 4]).value()?, number([123, 4]));
    if world.size() > 1 {
        assert_mentions(&other.apply_stencil(&array, |_, _| ()).unwrap_err(), &["align_with"]);
        assert_mentions(&other.zip_with(&array, |_, _| 0).unwrap_err(), &["align_with"]);
    }
    if world.size() > 1 {
        let backwards =
            PArray::from_fn(&world.split(0, world.size() - world.rank())?, array.shape(), |_| {
                0_u8
            })?;
        assert_mentions(&backwards.zip_with(&array, |_, _| 0).unwrap_err(), &["different members"]);
    }
    let small = PArray::from_fn(world, [3, 4], |_| 0_u8)?;
    assert_mentions(&small.zip_with(&array, |_, _| 0).unwrap_err(), &["shapes: [3, 4] and [400, "]);
    other.align_with(&array)?;
    let sums = other.zip_with(&array, |&a, &b| a as i64 + b)?;
    assert!(sums.local().indexed().all(|(index, &sum)| sum == 2 * number(index)));
    assert!(other.local().iter().map(|&cell| cell as i64).eq(array.local().iter().copied()));

    array.rebalance_by(|_, _| 0.0)?;
    assert_eq!(array.local().ranges(), [rows, columns]);
    let error = array.rebalance_by(|index, _| if index == [7, 8] { f64::NAN } else { 1.0 });
    assert_mentions(&error.unwrap_err(), &["[7, 8]", "NaN"]);
    Ok(())
}

fn files_keep_the_cells(world: &Group, dir: &Path) -> Result<()> {
    let (path, expected) = (
        dir.join("a.npy"),
        Vec::from_iter(all_indices([0..3, 0..7, 0..5]).into_iter().map(number)),
    );
    PArray::builder([3, 7, 5])
        .grid([1, 0, 1])
        .halo([1; 3])
        .build(world, number)?
        .write_npy(&path)?;
    let file = io::read_npy::<i64>(world, &path)?;
    assert_eq!((file.shape, file.values.get_range(..)?), (vec![3, 7, 5], expected.clone()));

    let array = PArray::<i64, 3>::builder([0, 7, 0]).grid([1, 1, 0]).read_npy(world, &path)?;
    assert_eq!(array.get_box([0..3, 0..7, 0..5])?, expected);
    assert_mentions(&PArray::<i64, 2>::read_npy(world, &path).unwrap_err(), &["a.npy", "2 axes"]);
    assert_mentions(
        &PArray::<i64, 3>::builder([3, 7, 6]).read_npy(world, &path).unwrap_err(),
        &["not [3, 7, 6]"],
    );

    PArray::<f32, 2>::from_fn(world, [4, 0], |_| 0.0)?.write_npy(&path)?;
    assert_eq!(PArray::<f32, 2>::read_npy(world, &path)?.shape(), [4, 0]);

    let mut store = Store::new();
    store.checkpoint(world, |to| to.save("cells", &array))?;
    let restored: PArray<i64, 3> =
        store.restore(world, Placement::KeepBlocks, |from| from.load("cells"))?.unwrap();
    assert_eq!((restored.grid(), restored.get_range(0..105)?), (array.grid(), expected));
    Ok(())
}

#[test]
fn an_array_is_loaded_on_any_number_of_locations() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("array");
    for (savers, loaders) in [(4, 4), (6, 1), (1, 6), (4, 3)] {
        let saved = Runtime::threads(savers).run(|world| {
            let builder = PArray::builder([2, 12, 10])
                .halo([1; 3])
                .grid([1, 0, 0])
                .periodic([false, true, true]);
            let mut array = builder
                .boundary(Boundary::Fixed("edge".to_owned()))
                .build(world, |it| format!("{it:?}"))?;
            array.rebalance_by(|[_, j, k], _| (j * k) as f64)?;
            array.save(&path).map(|()| array.local().ranges())
        })?;
        let loaded = Runtime::threads(loaders).run(|world| {
            assert_mentions(
                &PArray::<String, 2>::load(world, &path).unwrap_err(),
                &["3 axes, not 2"],
            );
            let array = PArray::<String, 3>::load(world, &path)?;
            array.exchange_halos()?;
            let tile = array.local();
            assert!(tile.indexed().all(|(index, cell)| *cell == format!("{index:?}")));
            let [_, j, k] = tile.ranges().map(|range| range.start as isize);
            assert_eq!((array.grid()[0], &*tile[[-1, j, k]]), (1, "edge"));
            assert_eq!(tile[[0, j - 1, k]], format!("{:?}", [0, (j + 11) % 12, k]));
            Ok(tile.ranges())
        })?;
        assert!(savers != loaders || saved == loaded);
    }
    Ok(())
}

fn misuse_is_named(world: &Group) -> Result<()> {
    let mut array = PArray::<u8, 2>::builder([4, 6]).halo([1, 1]).build(world, |_| 0)?;
    let vector = PVector::from_fn(world, 5, |_| 0_u8)?;
    let guarded = |array: &PArray<u8, 2>| (array.local(), array.exchange_halos()).1;
    let faults = [
        (array.get([4, 0]).err(), "[4, 0] is outside"),
        (array.get_box([0..4, 2..7]).err(), "2..7"),
        (array.get_range(20..25).err(), "24 cells"),
        (array.finish_exchange().err(), "no exchange"),
        (guarded(&array).err(), "guard"),
        (array.transposed([1, 1]).err(), "[1, 1]"),
        (array.redistribute([11, 0]).err(), "no grid of [11, 0]"),
        (array.duplicate()?.transpose_from(&array, [1, 0]).err(), "cannot take [6, 4]"),
        (PArray::builder([2, 3]).build_from_vector(&vector).err(), "5 elements"),
        (PArray::from_fn(world, [1 << 40, 1 << 40], |_| 0_u8).err(), "too large"),
        (PArray::from_fn(world, [1 << 30, 1 << 30], |_| 0_u8).err(), "no room"),
        (PArray::builder([1, 1]).halo([10_000; 2]).build(world, |_| 0_u8).err(), "too wide"),
        (PArray::builder([0, 5]).halo([0, 1 << 40]).build(world, |_| 0_u8).err(), "too wide"),
        (array.begin_exchange().and_then(|()| array.begin_exchange()).err(), "finish it first"),
    ];
    faults
        .into_iter()
        .for_each(|(error, cause)| assert_mentions(&error.expect(cause), &[cause, file!()]));
    array.finish_exchange()
}

fn a_skipped_exchange_is_reported(setup: &testkit::Setup) {
    let wrong_count = setup.failure(|world| {
        PArray::from_fn(world, [3], |_| 0)?.put_box([Range { start: 0, end: 2 }], &[1]);
        world.fence()
    });
    assert_mentions(&wrong_count, &["1 cells are given for the 2", file!()]);
    if setup.locations() > 1 {
        let error = setup.failure(|world| {
            let array = PArray::<u8, 1>::builder([20]).halo([1]).build(world, |_| 0)?;
            if world.rank() > 0 { array.exchange_halos() } else { Ok(()) }
        });
        assert_mentions(&error, &["deadlock", file!()]);
    }
}

#[test]
#[should_panic(expected = "[0, 2] is outside this tile, which has [-1..3, 0..2]")]
fn a_ghost_beyond_the_halo_is_named() {
    _ = Runtime::threads(1).run(|world| {
        Ok(PArray::<u8, 2>::builder([2, 2]).halo([1, 0]).build(world, |_| 0)?.local()[[0, 2]])
    });
}

#[cfg(feature = "ndarray")]
#[test]
fn a_tile_is_a_view() -> Result<()> {
    Runtime::threads(2).run(|world| {
        let array = PArray::builder([4, 3]).halo([1, 2]).build(world, number)?;
        let mut tile = array.local_mut();
        assert!(tile.view().iter().eq(tile.iter()));
        tile.view_mut()[[1, 2]] = -5;
        assert_eq!(tile[[2 * world.rank() as isize + 1, 2]], -5);
        assert_eq!((tile.view_with_ghosts().dim(), tile.view_with_ghosts()[[2, 4]]), ((4, 7), -5));
        Ok(())
    })?;
    Ok(())
}

#[cfg(all(feature = "ndarray", debug_assertions))]
#[test]
fn only_a_view_with_the_ghosts_may_have_filled_them() -> Result<()> {
    const VIEW: &str = "TEST_VIEW";
    let Ok(view) = std::env::var(VIEW) else {
        let test = "array::only_a_view_with_the_ghosts_may_have_filled_them";
        for (view, warns) in [("own", true), ("all", false)] {
            let output = testkit::Program::this_test(test).env(VIEW, view).run();
            assert!(output.assert_success().stdout.contains("1 passed"), "{output}");
            assert_eq!(output.stderr.contains("exchange_halos"), warns, "{output}");
        }
        return Ok(());
    };
    Runtime::threads(1).run(|world| {
        let ring = PArray::builder([6]).halo([1]).periodic([true]).build(world, |_| 1)?;
        let mut tile = ring.local_mut();
        if view == "own" { tile.view_mut() } else { tile.view_with_ghosts_mut() }.fill(2);
        Ok(tile[[-1]])
    })?;
    Ok(())
}
