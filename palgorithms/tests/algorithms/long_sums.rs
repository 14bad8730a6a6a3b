//! Floating-point sums of many terms. A sum of `f32` ones that begins at 2²⁴ stops growing at once if
//! it is added term by term, just as a sum of 40 million ones does when it gets there.

use armi::{Group, Result, Runtime};
use palgorithms::linalg::{self, Norm};
use palgorithms::prelude::*;
use pcontainers::matrix::{Layout, Sparse};
use pcontainers::{PMatrix, PVector};

const ONES: usize = 100_000;
const LARGE: f32 = 16_777_216.0;

/// The ones that come right after the large term are lost, but no more than a few percent of all.
#[track_caller]
fn assert_keeps_the_ones(counted: f64) {
    assert!((0.95..1.01).contains(&(counted / ONES as f64)), "{counted} of {ONES}");
}

fn on_one_and_three(program: fn(&Group) -> Result<()>) -> Result<()> {
    [1, 3].into_iter().try_for_each(|size| Runtime::threads(size).run(program).map(drop))
}

fn large_then_ones(world: &Group) -> Result<PVector<f32>> {
    PVector::from_fn(world, 1 + ONES, |at| if at == 0 { LARGE } else { 1.0 })
}

#[test]
fn sums_of_f32_keep_growing() -> Result<()> {
    on_one_and_three(|world| {
        let (v, add) = (large_then_ones(world)?, |a: f32, b: f32| a + b);
        let ones = v.map(|_| 1.0)?;
        let with_count = v.map_reduce(|&x| (x, 1_u32), |a, b| (a.0 + b.0, a.1 + b.1))?;
        let sums = [
            Some(v.sum()?),
            Some(v.par_sum()?),
            Some(v.dot(&ones)?),
            Some(v.par_dot(&ones)?),
            v.reduce(add)?,
            v.par_reduce(add)?,
            with_count.map(|(sum, _)| sum),
            v.reduce_by_key(|&x| ((), x), add)?.get(&())?,
            v.par_reduce_by_key(|&x| ((), x), add)?.get(&())?,
        ];
        sums.into_iter().for_each(|sum| assert_keeps_the_ones((sum.unwrap() - LARGE).into()));
        Ok(())
    })
}

#[test]
fn running_totals_of_f32_keep_growing() -> Result<()> {
    on_one_and_three(|world| {
        let (v, add) = (large_then_ones(world)?, |a: f32, b: f32| a + b);
        for totals in [v.scan(add)?, v.par_scan(add)?, v.exclusive_scan(0.0, add)?] {
            assert!(totals.local().is_sorted());
            assert_keeps_the_ones((totals.get(ONES)? - LARGE).into());
        }
        Ok(())
    })
}

/// Each pair is the function `x ↦ a x + b`. These do not commute, and are combined as numbers are.
#[test]
fn blocks_and_stretches_keep_the_order_of_the_elements() -> Result<()> {
    const LEN: usize = 270_000;
    let element = |at: usize| (2 * at as u32 + 3, at as u32);
    let then = |(a, b): (u32, u32), (c, d): (u32, u32)| {
        (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
    };
    let mut expected = vec![(1, 0)];
    (0..LEN).for_each(|at| expected.push(then(expected[at], element(at))));
    let program = |world: &Group| {
        let v = PVector::from_fn(world, LEN, element)?;
        assert!(*v.scan(then)?.local() == expected[1..]);
        assert!(*v.par_scan(then)?.local() == expected[1..]);
        assert!(*v.exclusive_scan((1, 0), then)?.local() == expected[..LEN]);
        let by_key = v.reduce_by_key(|&x| ((), x), then)?.get(&())?;
        assert_eq!([v.reduce(then)?, v.par_reduce(then)?, by_key], [Some(expected[LEN]); 3]);
        Ok(())
    };
    Runtime::threads(1).run(program).map(drop)
}

#[test]
fn sums_and_norms_of_cells_keep_growing() -> Result<()> {
    on_one_and_three(|world| {
        let large = 2_f64.powi(54);
        let cell = |at: usize| if at == 0 { large } else { 1.0 };
        let v = PVector::from_fn(world, 1 + ONES, cell)?;
        let roots = v.map(|x| x.sqrt())?;
        let cells = (0..=ONES).filter(|_| world.rank() == 0).map(|at| (0, at, cell(at).sqrt()));
        let layout = Layout::by_rows((1, 1 + ONES), world.size())?;
        let sparse = PMatrix::<Sparse>::from_entries(world, layout, cells)?;
        for sum in [
            linalg::sum(&v)?,
            linalg::norm(&v, Norm::Sum)?,
            linalg::norm(&roots, Norm::Euclidean)?.powi(2),
            linalg::dot(&roots, &roots)?,
            linalg::dot(&sparse, &sparse)?,
        ] {
            assert_keeps_the_ones(sum - large);
        }
        Ok(())
    })
}

#[test]
#[ignore = "slow"]
fn forty_million_ones_add_up_exactly() -> Result<()> {
    on_one_and_three(|world| {
        let v = PVector::from_fn(world, 40_000_000, |_| 1_f32)?;
        for sum in [v.sum()?, v.dot(&v)?, v.scan(|a, b| a + b)?.get(v.len() - 1)?] {
            assert!((sum - 4e7).abs() <= if world.size() == 1 { 0.0 } else { 4.0 }, "{sum}");
        }
        Ok(())
    })
}
