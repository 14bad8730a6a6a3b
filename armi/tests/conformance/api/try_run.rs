//! Programs that have an error type of their own.

use std::panic::catch_unwind;
use std::rc::Rc;
use std::{fmt, io};

use anyhow::{Context, anyhow, bail, ensure};
use armi::sim::{Simulation, try_explore, try_explore_with};
use armi::{AnyError, Error, ErrorKind, Group, Runtime};
use testkit::Setup;

use crate::support::{assert_mentions, assert_names_lines, last};

/// Not `Send`.
#[derive(Debug)]
struct Own(Rc<io::Error>);

impl fmt::Display for Own {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no mesh")
    }
}

impl std::error::Error for Own {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.0)
    }
}

fn gone() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "gone")
}

#[test]
fn every_family_of_errors_ends_a_run() {
    #[track_caller]
    fn check<E: AnyError<F>, F>(make: fn() -> E, kind: ErrorKind, text: &str) {
        let error = Runtime::threads(1).try_run(|_| Err::<(), E>(make())).unwrap_err();
        assert_eq!((error.kind(), format!("{error:?}")), (kind, format!("rank 0: {text}")));
        assert_eq!(error.io_kind(), (kind == ErrorKind::Io).then_some(io::ErrorKind::NotFound));
    }
    check(gone, ErrorKind::Io, "gone");
    check(|| Own(gone().into()), ErrorKind::Io, "no mesh: gone");
    check(|| anyhow::Error::from(gone()), ErrorKind::Io, "gone");
    check(|| anyhow!("inner").context("outer"), ErrorKind::Other, "outer: inner");
    check(
        || Box::new(Own(gone().into())) as Box<dyn std::error::Error>,
        ErrorKind::Io,
        "no mesh: gone",
    );
    check(|| Box::new(gone()) as Box<dyn std::error::Error + Send>, ErrorKind::Io, "gone");
    check(|| Box::new(gone()) as Box<dyn std::error::Error + Send + Sync>, ErrorKind::Io, "gone");
    check(
        || "y".parse::<bool>().unwrap_err(),
        ErrorKind::Parse,
        "provided string was not `true` or `false`",
    );
    check(|| Error::new(ErrorKind::Numeric, "singular"), ErrorKind::Numeric, "singular");
    check(|| "text", ErrorKind::Other, "text");
    check(|| "text".to_owned(), ErrorKind::Other, "text");
}

fn second_rank_fails(world: &Group) -> anyhow::Result<()> {
    if world.rank() == 1 {
        return Err(gone()).context("no mesh");
    }
    Ok(world.barrier()?)
}

#[test]
fn every_form_gives_results_and_errors() {
    let rank = |world: &Group| anyhow::Ok(world.rank());
    assert_eq!(Simulation::new(2, 0).try_run(rank).results, Ok(vec![0, 1]));
    let reports = [
        Simulation::new(3, 0).try_run(second_rank_fails),
        Runtime::simulated(3, 0).try_run_simulated(second_rank_fails),
    ];
    for report in reports {
        assert_eq!(format!("{:?}", report.results.unwrap_err()), "rank 1: no mesh: gone");
    }

    let moved = vec![7];
    assert_eq!(Runtime::threads(1).try_run_here(|_| anyhow::Ok(moved)), Ok(vec![7]));
    let here = Runtime::threads(1).try_run_here(|_| -> anyhow::Result<()> { bail!("no") });
    assert_eq!(here.unwrap_err().to_string(), "rank 0: no");

    try_explore(1, 0..3, second_rank_fails);
    let searches: [fn(); 2] = [
        || try_explore(3, 4..6, second_rank_fails),
        || try_explore_with(Runtime::simulated(3, 0), 4..6, second_rank_fails),
    ];
    for search in searches {
        let message = catch_unwind(search).unwrap_err().downcast::<String>().unwrap();
        assert_mentions(&message, &["seed 4 fails", "rank 1: no mesh: gone"]);
    }
}

#[test]
fn a_loss_stays_a_loss_inside_another_error() {
    let sizes = Runtime::simulated(3, 0).resilient(true).try_run(|world| {
        let size = world.retry(|survivors| {
            if world.rank() == 1 {
                world.die();
            }
            let size = survivors.all_reduce(1, |a, b| a + b).context("cannot count");
            size.map_err(Error::wrap).inspect_err(|error| assert_eq!(error.lost_ranks(), [1]))
        })?;
        ensure!(size > 0);
        Ok(size)
    });
    assert_eq!(sizes, Ok(vec![2, 2]));
}

#[test]
fn a_report_names_the_line_of_try_run() {
    let program = |world: &Group| if world.rank() == 0 { world.barrier() } else { Ok(()) };
    let error = Runtime::simulated(2, 0).try_run(program).unwrap_err(); // line: run
    assert_names_lines(&error, &["run"]);
}

fn an_error_of_the_programs_own_ends_the_run_for_those_who_wait(setup: &Setup) {
    let outcome = setup.runtime().try_run(|world| {
        if world.rank() == last(world) {
            return Err(gone()).context("no mesh");
        }
        world.wait_until(|| false).context("a follow-on error")
    });
    let error = outcome.unwrap_err();
    assert_eq!(format!("{error:?}"), format!("rank {}: no mesh: gone", setup.locations() - 1));
    assert_eq!(error.io_kind(), Some(io::ErrorKind::NotFound));
}

testkit::everywhere!(an_error_of_the_programs_own_ends_the_run_for_those_who_wait);
