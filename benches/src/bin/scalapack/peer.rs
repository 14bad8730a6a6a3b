//! `pdgesv` at its best grid and block size, which runs as a job of its own on the same two cores.

use std::time::{Duration, Instant};

use armi::{Error, Result};
use armi_benches::systems::{self, System};
use armi_benches::{Bench, Side, Trial, Work, outside_program};
use palgorithms::linalg::Lu;

/// Each grid with its block sizes. Pivoting across two rows has been far slower at every size.
const CANDIDATES: [((usize, usize), &[usize]); 2] =
    [((1, 2), &[32, 48, 64, 96, 128, 192]), ((2, 1), &[64, 128])];

/// Both of our sides also check the input and estimate the condition number, which `pdgesv` does not.
pub fn compare(bench: &Bench<'_>, at_most: f64) -> Result<()> {
    let order = bench.scaled(4000);
    let candidates = CANDIDATES
        .into_iter()
        .flat_map(|(grid, blocks)| blocks.iter().map(move |&block| pdgesv(order, grid, block)));
    let best = bench.fastest(candidates)?.at_most(at_most);
    // It plans, and copies the matrix from another layout.
    let whole = Side::armi_with(
        "solve",
        |runtime| runtime,
        |world| Ok(System::new(world, order)?.solve(&mut systems::kept_solver(world)?)?.0),
    );
    // Like `pdgesv`, it overwrites a matrix that lies where it should.
    let in_place = Side::armi_with(
        "Lu in place",
        |runtime| runtime,
        |world| {
            let System { a, b } = System::in_layout(world, systems::layout_by_hand(world, order)?)?;
            let start = Instant::now();
            let x = Lu::factor(a)?.solve(&b)?;
            Ok(systems::trial(start.elapsed(), &x))
        },
    );
    bench.compare(Work::WHOLE, whole, [best, in_place])
}

fn pdgesv(order: usize, grid: (usize, usize), block: usize) -> Side<'static> {
    Side::alone(format!("pdgesv {} x {} by {block}", grid.0, grid.1), move || {
        let mut command = outside_program("mpirun");
        command.args(["--allow-run-as-root", "-n", "2", "--bind-to", "core"]);
        command.arg(std::env::current_exe()?.with_file_name("pdgesv"));
        let output =
            command.args([order, block, grid.0, grid.1].map(|it| it.to_string())).output()?;
        match str::from_utf8(&output.stdout)?.trim().split_once(' ') {
            Some((seconds, digest)) if output.status.success() => {
                Ok(Trial::new(Duration::from_secs_f64(seconds.parse()?), digest.parse::<f64>()?))
            }
            _ => Err(Error::other(String::from_utf8_lossy(&output.stderr))),
        }
    })
}
