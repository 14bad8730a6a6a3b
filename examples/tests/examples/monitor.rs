//! `monitor`.

use testkit::{Output, Program};

fn monitor(args: &str) -> Program {
    testkit::example!("monitor").args(["--interval", "1"]).args(args.split_whitespace())
}

fn sum(output: &Output) -> usize {
    let last = output.assert_success().stdout.lines().last();
    last.and_then(|line| line.parse().ok()).unwrap_or_else(|| panic!("no sum: {output}"))
}

#[test]
fn every_rank_adds_its_number_in_every_wave() {
    for ranks in testkit::SIZES {
        let output = monitor("--fanout 2").env("ARMI_THREADS", ranks.to_string()).run();
        assert_eq!(sum(&output), 10 * (0..ranks).sum::<usize>());
        assert_eq!(output.stdout.matches(&format!(": ranks {ranks},")).count(), 10, "{output}");
    }
    assert_eq!(sum(&monitor("--simulate 40 --waves 3").run()), 3 * 780);
    #[cfg(feature = "mpi")]
    assert_eq!(sum(&monitor("--waves 4").mpirun(3).run()), 4 * 3);
}

/// Ranks 1 and 3, a parent and its child, die together.
const KILLS: &str = "--fanout 2 --waves 6 --kill 1@2 --kill 3@2 --kill 4@0";

fn assert_survives_kills(output: &Output) {
    assert_eq!(sum(output), 6 * (2 + 5 + 6 + 7) + 2 * (1 + 3));
    for rank in [1, 3, 4] {
        assert_eq!(output.stderr.matches(&format!("lost rank {rank}\n")).count(), 1, "{output}");
    }
}

#[test]
fn the_sum_is_exact_after_kills() {
    assert_survives_kills(&monitor(KILLS).env("ARMI_THREADS", "8").run());
    assert_survives_kills(&monitor(KILLS).args(["--simulate", "8"]).run());
}

#[cfg(feature = "mpi")]
#[test]
#[ignore = "needs Open MPI 5"]
fn the_sum_is_exact_after_real_kills() {
    assert_survives_kills(&monitor(KILLS).mpirun_ulfm(8).run());
    for processes in [2, 3] {
        let output = monitor("--kill 0@2").mpirun_ulfm(processes).run();
        assert_eq!(output.code, Some(1), "{output}");
        assert_eq!(output.stderr.matches("it was the front end").count(), 1, "{output}");
    }
}

#[test]
fn errors_name_their_cause() {
    for (args, cause) in [
        ("--kill 0@2", "lost rank 0: it was the front end"),
        ("--kill 4@2", "--kill 4@2: the last rank is 3"),
        ("--kill 1@10", "--kill 1@10: there are 10 waves"),
        ("--kill 1", "such as 1@5"),
        ("--fanout 0", "--fanout"),
    ] {
        let output = monitor(args).args(["--simulate", "4"]).run();
        assert!(output.code != Some(0) && output.stderr.contains(cause), "{output}");
    }
}
