//! The plan's memory beside the measured peak of a process that does nothing else.

use armi::{Result, Runtime};
use palgorithms::linalg::Solver;
use pcontainers::PMatrix;
use testkit::Program;

use super::random;

const CASE: &str = "TEST_MEMORY_CASE";
/// The order, the right-hand sides, the locations, and how many of them work.
const CASES: [(usize, usize, usize, usize); 4] =
    [(2500, 1, 1, 1), (2500, 1, 4, 4), (2500, 1, 3, 2), (1500, 1500, 2, 2)];

fn resident(label: &str) -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(label)).expect("a line on memory");
    Ok(line.trim().trim_end_matches(" kB").parse::<u64>()? << 10)
}

#[test]
#[ignore = "slow"]
fn the_estimate_covers_the_peak_and_is_near_it() -> Result<()> {
    let Ok(case) = std::env::var(CASE) else {
        let program =
            Program::this_test("solve::memory::the_estimate_covers_the_peak_and_is_near_it");
        for case in 0..CASES.len() {
            let output = program.clone().env(CASE, case.to_string()).run();
            println!("{}", output.assert_success().stdout);
            assert!(output.stdout.contains("of the estimate"), "{output}");
        }
        return Ok(());
    };
    let (order, count, locations, workers) = CASES[case.parse::<usize>()?];
    let before = resident("VmRSS:")?;
    let estimates = Runtime::threads(locations).run(|world| {
        let a = PMatrix::from_fn(world, (order, order), random)?;
        let b = PMatrix::from_fn(world, (order, count), random)?;
        Ok(Solver::new().ranks(0..workers).solve(&a, &b)?.plan.memory)
    })?;
    let share = (resident("VmHWM:")? - before) as f64 / estimates[0] as f64;
    println!("the peak is {share:.2} of the estimate, {} MiB", estimates[0] >> 20);
    assert!((0.6..=1.0).contains(&share));
    Ok(())
}
