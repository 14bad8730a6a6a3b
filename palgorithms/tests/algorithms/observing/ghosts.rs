//! The warning about reading a ghost cell that no exchange has filled.

use armi::{Group, Result, Runtime};
use pcontainers::PArray;

use super::{assert_mentions, line, printed_by};

fn before(array: &PArray<u8, 1>) -> [isize; 1] {
    array.local().ranges().map(|own| own.start as isize - 1)
}

fn reads_ghosts(world: &Group) -> Result<()> {
    let ring = PArray::builder([6]).halo([1]).periodic([true]).build(world, |_| 1)?;
    _ = ring.local()[before(&ring)]; // line: never exchanged
    ring.exchange_halos()?;
    // A sweep may change its cells in place between two exchanges.
    ring.local_mut().indexed_mut().for_each(|(_, cell)| *cell = 2);
    _ = ring.local()[before(&ring)];

    let copy = ring.duplicate()?;
    let ghost = before(&copy);
    copy.local().row(ghost, 3); // line: copy
    copy.local_mut()[ghost] = 7;
    _ = copy.local()[ghost];

    // A fixed boundary needs no exchange.
    let rod = PArray::<u8, 1>::builder([6]).halo([1]).build(world, |_| 1)?;
    rod.local().get([-1]);
    Ok(())
}

#[test]
fn only_a_ghost_that_nothing_has_filled_gets_a_warning() {
    let test = "ghosts::only_a_ghost_that_nothing_has_filled_gets_a_warning";
    printed_by(test, Runtime::threads(3), reads_ghosts, |printed| {
        let marks = if cfg!(debug_assertions) { &["never exchanged", "copy"][..] } else { &[] };
        assert_eq!(printed.lines().count(), marks.len(), "{printed}");
        for mark in marks {
            assert_mentions(printed, &[&line(mark), "exchange_halos"]);
        }
    });
}
