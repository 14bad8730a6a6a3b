//! Pauses at will, which a solver makes only on the grids that it happens to choose.

use armi::{Group, Result, Runtime};
use pcontainers::PMatrix;
use pcontainers::matrix::Storage;
use xxhash_rust::xxh3::xxh3_64;

use super::elimination::Elimination;
use super::{Blocking, Lu};

const ORDER: usize = 41;
const GRIDS: [(usize, usize); 4] = [(2, 3), (6, 1), (3, 2), (1, 6)];

fn goes_on_from_grid_to_grid(world: &Group) -> Result<()> {
    let cell = |i, j| xxh3_64(&[i as u8, j as u8]) as i64 as f64;
    let mut blockings = GRIDS.into_iter().cycle().map(|grid| Blocking { grid, block: 2 });
    let first = blockings.next().unwrap();
    let matrix = || PMatrix::from_layout(world, first.of_matrix(ORDER)?, cell);
    let (mut elimination, mut pauses) = (Elimination::begin(matrix()?, first)?, 0);
    for next in blockings {
        elimination.advance(&mut |_, _| world.rank() == pauses % world.size())?;
        if elimination.is_done() {
            break;
        }
        let moved = elimination.matrix.redistributed(next.of_matrix(ORDER)?)?;
        elimination = Elimination::resume(moved, next, elimination.progress)?;
        pauses += 1;
    }
    assert!(pauses >= 3, "only {pauses} pauses");

    let (moved, stayed) = (elimination.finish()?, Lu::factor(matrix()?)?);
    assert_eq!(moved.permutation(), stayed.permutation());
    let (moved, stayed) = (moved.into_factors().to_whole()?, stayed.into_factors().to_whole()?);
    let is_near = |(a, b): (&f64, &f64)| (a / b - 1.0).abs() < 1e-8;
    assert!(moved.values().iter().zip(stayed.values()).all(is_near));
    Ok(())
}

#[test]
fn a_paused_elimination_goes_on_on_any_grid() -> Result<()> {
    (0..3).try_for_each(|seed| Runtime::simulated(6, seed).run(goes_on_from_grid_to_grid).map(drop))
}
