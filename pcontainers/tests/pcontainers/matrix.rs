use std::path::Path;

use armi::{ErrorKind, Group, Result, Runtime};
use pcontainers::matrix::{Dense, Indices, Layout, Panel, Run, Shape, Sparse, Storage};
use pcontainers::{DupMatrix, DupVector, PMatrix, PVector, io};

use crate::support::assert_mentions;

const SHAPE: Shape = (11, 7);

/// A third of the cells are not zero.
pub fn cell(row: usize, column: usize) -> f64 {
    if (row + 2 * column).is_multiple_of(3) { (100 * row + column) as f64 + 0.5 } else { 0.0 }
}

pub fn whole<S: Storage>(shape: Shape) -> S {
    Dense::from_fn(shape, cell).convert()
}

pub fn filled<S: Storage>(group: &Group, layout: Layout) -> Result<PMatrix<S>> {
    PMatrix::from_layout(group, layout, cell)?.convert()
}

pub fn layouts(shape: Shape, size: usize) -> Result<[Layout; 3]> {
    let across = Layout::block_cyclic(shape, (3, 1), (1, size))?;
    Ok([Layout::new(shape, size)?, Layout::by_rows(shape, size)?, across])
}

fn moves_between_layouts<S: Storage>(world: &Group) -> Result<()> {
    for shape in [SHAPE, (0, 3)] {
        let [first, others @ ..] = layouts(shape, world.size())?;
        let mut matrix = filled::<S>(world, first)?;
        for layout in others {
            matrix = matrix.redistributed(layout)?;
            for (panel, cells) in matrix.local_panels().iter().zip(matrix.local().iter()) {
                assert_eq!(*cells, whole::<S>(shape).select(&panel.rows, &panel.columns));
            }
        }
        assert_eq!(matrix.to_whole()?, whole(shape));
        let turned = Dense::from_fn((shape.1, shape.0), |i, j| cell(j, i));
        assert_eq!(matrix.transposed()?.to_whole()?, turned.convert());
    }
    Ok(())
}

fn keeps_its_cells_in_any_layout(world: &Group) -> Result<()> {
    moves_between_layouts::<Dense>(world)?;
    moves_between_layouts::<Sparse>(world)
}

fn cells_are_written_and_read_from_anywhere(world: &Group) -> Result<()> {
    let entries = [(10, 6, 1.0), (world.rank(), 2, 4.0)];
    let matrix =
        PMatrix::<Sparse>::from_entries(world, Layout::new(SHAPE, world.size())?, entries)?;
    matrix.update(9, 0, |cell, more: f64| *cell += more, 2.0);
    let forwarder = world.register(matrix.handle());
    forwarder.async_rmi(0, |matrix, row| matrix.set(row, 5, -1.0), world.rank());
    world.fence()?;
    let size = world.size() as f64;
    assert_eq!((matrix.get(10, 6)?, matrix.get(9, 0)?), (size, 2.0 * size));
    assert_eq!((matrix.get(world.rank(), 2)?, matrix.get(world.rank(), 5)?), (4.0, -1.0));
    assert_eq!(matrix.get(10, 0)?, 0.0);
    Ok(())
}

fn goes_to_a_subgroup_and_back(world: &Group) -> Result<()> {
    let matrix = PMatrix::from_fn(world, SHAPE, cell)?;
    let is_chosen = world.rank() >= world.size() / 2;
    let part = world.split(is_chosen.into(), world.size() - world.rank())?;
    let layout = Layout::block_cyclic(SHAPE, (2, 2), (1, part.size()))?;
    let moved = PMatrix::copy_between(world, Some(&matrix), is_chosen.then_some((&part, layout)))?;
    assert_eq!(moved.is_some(), is_chosen);
    let home = Some((world, matrix.layout().clone()));
    let back = PMatrix::copy_between(world, moved.as_ref(), home)?.expect("a copy");
    assert_eq!(back.to_whole()?, whole(SHAPE));
    Ok(())
}

fn duplicates_follow_their_root(world: &Group) -> Result<()> {
    let (rank, last) = (world.rank() as f64, world.size() - 1);
    let mut vector = DupVector::new(world, vec![rank, 1.0])?;
    vector.sync(last)?;
    vector.sum_copies()?;
    assert_eq!(*vector, [(last * world.size()) as f64, world.size() as f64]);
    assert_eq!(*DupVector::from_distributed(&vector.to_distributed()?)?, *vector);
    let own = if world.rank() == last { whole(SHAPE) } else { Sparse::zeros(SHAPE) };
    let mut matrix = DupMatrix::new(world, own)?;
    matrix.sync(last)?;
    assert_eq!(*DupMatrix::from_distributed(&matrix.to_distributed()?)?, whole(SHAPE));
    Ok(())
}

fn misfits_are_named(world: &Group) -> Result<()> {
    let (matrix, size) = (PMatrix::from_fn(world, SHAPE, cell)?, world.size());
    assert_mentions(&matrix.get(11, 0).unwrap_err(), &["(11, 0)", "11 x 7", file!()]);
    let error = matrix.redistributed(Layout::new((7, 11), size)?).unwrap_err();
    assert_mentions(&error, &["11 x 7", "7 x 11", file!()]);
    let error = PMatrix::<Dense>::zeros(world, Layout::new(SHAPE, size + 1)?).unwrap_err();
    assert_mentions(&error, &["the layout is for", file!()]);
    let outside = (world.rank() == 0).then_some((0, 7, 1.0));
    let error = PMatrix::<Sparse>::from_entries(world, matrix.layout().clone(), outside);
    assert_mentions(&error.unwrap_err(), &["(0, 7)", "11 x 7", file!()]);
    let too_far = Panel { owner: 0, rows: (0..12).into(), columns: (0..1).into() };
    assert_mentions(&matrix.copy_panels(&[too_far]).unwrap_err(), &["12 x 1", "11 x 7"]);
    let error = PMatrix::from_fn(world, (1 << 30, 1 << 30), cell).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    Ok(())
}

testkit::everywhere!(
    keeps_its_cells_in_any_layout,
    cells_are_written_and_read_from_anywhere,
    goes_to_a_subgroup_and_back,
    duplicates_follow_their_root,
    misfits_are_named
);

fn round_trips<S: Storage>(dir: &Path) -> Result<()> {
    let [saved, npy, mtx] = ["a.armi", "a.npy", "a.mtx"].map(|name| dir.join(name));
    for (writers, readers) in [(1, 5), (8, 3), (2, 2), (3, 1)] {
        Runtime::threads(writers).run(|world| {
            let matrix = filled::<S>(world, Layout::new(SHAPE, writers)?)?;
            matrix.save(&saved).and(matrix.write_file(&npy)).and(matrix.write_file(&mtx))
        })?;
        Runtime::threads(readers).run(|world| {
            assert_eq!(PMatrix::<S>::load(world, &saved)?.to_whole()?, whole(SHAPE));
            assert_eq!(*DupMatrix::<S>::read_file(world, &npy)?, whole(SHAPE));
            let by_rows = PMatrix::<S>::read_file_with(world, &mtx, Layout::by_rows)?;
            assert_eq!(by_rows.to_whole()?, whole(SHAPE));
            assert_eq!(io::read_npy::<f64>(world, &npy)?.values.get(7 + 1)?, cell(1, 1));
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn files_come_back_on_any_number_of_locations() -> Result<()> {
    let dir = tempfile::tempdir()?;
    round_trips::<Dense>(dir.path())?;
    round_trips::<Sparse>(dir.path())
}

#[test]
fn files_that_hold_no_such_matrix_are_refused() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let [huge, cube, saved] = ["huge.mtx", "cube.npy", "a.armi"].map(|name| dir.path().join(name));
    let text = "%%MatrixMarket matrix coordinate real general\n4000000000 4000000000 1\n1 1 1\n";
    std::fs::write(&huge, text)?;
    let refused = Runtime::threads(2).run(|world| {
        assert_mentions(
            &PMatrix::<Dense>::read_file(world, &huge).unwrap_err(),
            &["huge.mtx", "MiB"],
        );
        io::write_npy_shaped(&PVector::from_fn(world, 8, |_| 1.0)?, &cube, &[2, 2, 2])?;
        assert_mentions(
            &DupVector::read_file(world, &cube).unwrap_err(),
            &["cube.npy", "[2, 2, 2]"],
        );
        PMatrix::from_fn(world, SHAPE, cell)?.save(&saved)?;
        assert_mentions(&PMatrix::<Sparse>::load(world, &saved).unwrap_err(), &["dense", "sparse"]);
        Ok(())
    });
    refused.map(drop)
}

#[test]
fn panels_larger_than_a_parcel_arrive_whole() -> Result<()> {
    let copied = Runtime::threads(2).run(|world| {
        for shape in [(40_000, 2), (100, 700)] {
            let across = Layout::on_grid(shape, (1, 2))?;
            let dense = filled::<Dense>(world, Layout::by_rows(shape, 2)?)?;
            assert!(dense.redistributed(across)?.to_whole()? == whole(shape));
            assert!(dense.convert::<Sparse>()?.to_whole()? == whole(shape));
        }
        Ok(())
    });
    copied.map(drop)
}

#[test]
fn indices_count_and_overlap() {
    let indices = Indices::new([2..4, 4..5, 9..12]);
    assert_eq!(indices.ranges(), [2..5, 9..12]);
    assert_eq!([0, 3, 7, 10, 12].map(|index| indices.count_below(index)), [0, 1, 3, 4, 6]);
    assert_eq!([1, 5, 9].map(|index| indices.offset_of(index)), [None, None, Some(3)]);
    assert_eq!(indices.index_at(4), 10);
    let shared = [Run { from: 2, to: 0, len: 1 }, Run { from: 3, to: 5, len: 2 }];
    assert_eq!(indices.overlap(&(4..11).into()), shared);
}

#[test]
fn a_matrix_of_very_many_empty_rows_is_refused() {
    let program = |world: &Group| {
        let layout = Layout::new((4_000_000_000, 0), world.size())?;
        PMatrix::<Dense>::from_entries(world, layout, []).map(drop)
    };
    let error = armi::sim::Simulation::new(1, 0).run(program).results.unwrap_err();
    assert_eq!(error.kind(), armi::ErrorKind::Limit, "{error}");
}
