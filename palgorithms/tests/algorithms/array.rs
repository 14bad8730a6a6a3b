//! The standard algorithms take an array's cells in C order, on any grid.

use armi::{Group, Result};
use palgorithms::prelude::*;
use pcontainers::PArray;

testkit::everywhere!(an_array_gives_what_its_cells_give);

fn an_array_gives_what_its_cells_give(world: &Group) -> Result<()> {
    let value = |position: usize| (position * 7919 % 1009) as u64;
    let cells = Vec::from_iter((0..70 * 130).map(value));
    for grid in [[0, 1], [1, 0], [0, 0]] {
        let builder = PArray::builder([70, 130]).halo([1, 2]).grid(grid);
        let array = builder.build(world, |[i, j]| value(130 * i + j))?;
        array.exchange_halos()?;
        assert_eq!([array.sum()?, array.par_sum()?], [cells.iter().sum::<u64>(); 2]);
        assert_eq!(array.max()?, Some(1008));
        assert_eq!(array.find(|&cell| cell > 990)?, cells.iter().copied().find(|&cell| cell > 990));
        assert_eq!(
            array.map_reduce(|&cell| vec![cell], |a, b| [a, b].concat())?.as_ref(),
            Some(&cells)
        );
        assert_eq!(array.par_map(|&cell| cell)?.get_range(..)?, cells);
        let small = Vec::from_iter(cells.iter().copied().filter(|&cell| cell < 30));
        assert_eq!(array.filter(|&cell| cell < 30)?.get_range(..)?, small);
        assert_eq!(array.map(|&cell| u64::from(cell < 30))?.sum()?, small.len() as u64);
    }
    Ok(())
}
