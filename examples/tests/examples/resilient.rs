use std::fs;

use testkit::{Output, Program};

fn resilient(arguments: &str) -> Program {
    testkit::example!("resilient").args(arguments.split(' ')).env("ARMI_THREADS", "4")
}

fn numbers(text: &str) -> Vec<f64> {
    text.lines()
        .map(|line| line.parse().unwrap_or_else(|_| panic!("{line:?} is no number, in:\n{text}")))
        .collect()
}

#[track_caller]
fn assert_result(output: &Output, expected: &[f64]) {
    let found = numbers(&output.assert_success().stdout);
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * b.abs();
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_close), "{output}");
}

#[track_caller]
fn assert_says(output: &Output, code: i32, phrases: &[&str]) {
    let says_all = phrases.iter().all(|phrase| output.stderr.contains(phrase));
    assert!(output.code == Some(code) && says_all, "{output}");
}

/// The arguments of a small job, and its result on one location.
fn undisturbed(algorithm: &str) -> (String, Vec<f64>) {
    let job = format!("{algorithm} --size 150 --iterations 8 --checkpoint-every 3");
    let result = numbers(&resilient(&job).env("ARMI_THREADS", "1").run().assert_success().stdout);
    (job, result)
}

/// A job that does not end by itself. Once its first checkpoint is on disk, its only process or else its
/// third gets `SIGTERM`.
fn until_signalled(folder: &std::path::Path) -> Program {
    let script = r#"
        [ "${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-2}}" = 2 ] && {
            until ls "$FOLDER"/checkpoint-* || ! kill -0 $$; do sleep 0.02; done
            kill -TERM $$
        } >/dev/null 2>&1 &
        exec "$0" "$@""#;
    let job = "pagerank --size 150 --iterations 1000000000 --checkpoint-every 1000000000 --stop-on-signal";
    let program = Program::new("sh").args(["-c", script]).arg(resilient(job).path());
    program.args(job.split(' ')).arg("--checkpoint-dir").arg(folder).env("FOLDER", folder)
}

#[test]
fn a_job_that_a_signal_has_stopped_goes_on_from_that_iteration() -> std::io::Result<()> {
    let mut ways = vec![(None, None)];
    if cfg!(feature = "mpi") {
        ways.extend([(Some(3), None), (Some(3), Some("--disk-only"))]);
    }
    for (processes, flag) in ways {
        let dir = tempfile::tempdir()?;
        let program = until_signalled(dir.path()).args(flag);
        let output = match processes {
            Some(processes) => program.mpirun(processes).run(),
            None => program.env("ARMI_THREADS", "3").run(),
        };
        assert_says(&output, 0, &["stopped at iteration "]);
        assert_eq!(output.stdout, "");
        let rest = output.stderr.split("stopped at iteration ").nth(1).unwrap();
        let stopped_at: u64 = rest.split(';').next().unwrap().parse().unwrap();

        let job = format!("pagerank --size 150 --iterations {}", stopped_at + 2);
        let resumed = resilient(&job).arg("--checkpoint-dir").arg(dir.path()).run();
        assert_says(&resumed, 0, &[&format!("resumed from iteration {stopped_at}\n")]);
        assert_result(&resumed, &numbers(&resilient(&job).run().assert_success().stdout));
    }
    Ok(())
}

#[test]
fn kills_change_no_result() {
    for (algorithm, mode) in [("pagerank", "spare"), ("linreg", "shrink"), ("logreg", "rebalance")]
    {
        let (job, expected) = undisturbed(algorithm);
        let output = resilient(&format!("{job} --mode {mode} --kill 0@5 --kill 2@8")).run();
        assert_result(&output, &expected);
        let story =
            "lost rank 0\nresumed from iteration 3\nlost rank 2\nresumed from iteration 6\n";
        assert_says(&output, 0, &[story]);
    }
}

#[test]
fn a_job_that_was_killed_whole_resumes_from_its_folder() -> std::io::Result<()> {
    let ((job, expected), dir) = (undisturbed("linreg"), tempfile::tempdir()?);
    let run = |job: &str, ranks| {
        resilient(job).arg("--checkpoint-dir").arg(dir.path()).env("ARMI_THREADS", ranks).run()
    };
    assert_says(&run(&format!("{job} --kill 0@7 --kill 1@7"), "2"), 1, &["lost ranks 0-1"]);
    assert_says(&run("linreg --size 151", "2"), 1, &["another program or input"]);
    assert_says(&run("linreg --size 150 --iterations 2", "2"), 1, &["past --iterations 2"]);
    let output = run(&job, "5");
    assert_result(&output, &expected);
    assert_says(&output, 0, &["resumed from iteration 6"]);
    fs::write(dir.path().join("checkpoint-00000003.armi"), "ARMISAVE")?;
    let output = run(&job, "3");
    assert_result(&output, &expected);
    assert_says(&output, 0, &["warning", "00000003", "resumed from iteration 3"]);
    Ok(())
}

#[test]
fn the_users_files_give_the_known_results() -> std::io::Result<()> {
    let dir = tempfile::tempdir()?;
    let run = |arguments: &str, name: &str, text: &str| {
        fs::write(dir.path().join(name), text).expect("a file");
        resilient(arguments).args(["--kill", "1@2", "--input"]).arg(dir.path().join(name)).run()
    };
    let ranks = [20.0 / 57.0, 37.0 / 57.0];
    assert_result(&run("pagerank", "a.txt", "70 900\n70 900\n"), &ranks);
    let matrix = "%%MatrixMarket matrix coordinate real general\n";
    assert_result(&run("pagerank", "a.mtx", &format!("{matrix}2 2 1\n1 2 5\n")), &ranks);
    assert_result(&run("linreg", "b.csv", "one,x,y\n1,0,1\n1,1,2\n1,2,6\n"), &[0.5, 2.5]);
    assert_result(&run("linreg", "b.mtx", &format!("{matrix}2 2 2\n2 1 4\n2 2 3\n")), &[0.75]);
    assert_result(&run("logreg --ridge 0", "c.csv", "1,1\n1,-1\n1,1\n"), &[2_f64.ln()]);
    assert_says(&run("logreg", "d.csv", "1,1\n1,2\n"), 1, &["must be 0 and 1"]);
    assert_says(&run("linreg", "e.csv", "1,1\n1,2,3\n"), 1, &["e.csv"]);
    assert_says(
        &run("linreg", "f.csv", "1,1\n1,inf\n"),
        1,
        &["f.csv: sample 2 has inf in column 2"],
    );
    Ok(())
}

#[cfg(feature = "mpi")]
mod real_kills {
    use std::ops::Range;

    use super::*;

    fn on_processes(program: Program, processes: usize) -> Output {
        program.env("ARMI_THREADS", "1").mpirun_ulfm(processes).run()
    }

    /// Kills some of four processes, each after so many of the job's eight iterations.
    fn survives((job, expected): &(String, Vec<f64>), mode: &str, kills: &[(usize, usize)]) {
        let dir = tempfile::tempdir().expect("a folder");
        let mut program = resilient(&format!("{job} --mode {mode}"));
        for (rank, iteration) in kills {
            program = program.args(["--kill", &format!("{rank}@{iteration}")]);
        }
        // Two deaths may take both copies.
        if kills.len() > 1 {
            program = program.arg("--checkpoint-dir").arg(dir.path());
        }
        let output = on_processes(program, 4);
        assert_result(&output, expected);
        assert_says(&output, 0, &["resumed from iteration"]);
        for (rank, _) in kills {
            assert_says(&output, 0, &[&format!("lost rank {rank}\n")]);
        }
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn of_an_idle_spare_before_the_first_checkpoint_and_after_the_last_step() {
        survives(&undisturbed("pagerank"), "spare", &[(3, 4)]);
        survives(&undisturbed("linreg"), "shrink", &[(0, 0)]);
        survives(&undisturbed("logreg"), "rebalance", &[(0, 8)]);
        survives(&undisturbed("pagerank"), "spare", &[(0, 5), (2, 5)]);
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn of_every_rank_leave_a_folder_to_resume_from() -> std::io::Result<()> {
        let ((job, expected), dir) = (undisturbed("linreg"), tempfile::tempdir()?);
        let job = resilient(&job).arg("--checkpoint-dir").arg(dir.path());
        let killed = on_processes(job.clone().args(["--kill", "0@7", "--kill", "1@7"]), 2);
        assert!(killed.stdout.is_empty() && killed.code == Some(137), "{killed}");
        let output = on_processes(job, 3);
        assert_result(&output, &expected);
        assert_says(&output, 0, &["resumed from iteration 6"]);
        Ok(())
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn of_the_rank_that_prints_fail_the_job() {
        // The result is longer than a pipe holds, so rank 0 is still printing when it is killed.
        let killer = r#"
            [[ $OMPI_COMM_WORLD_RANK == 0 ]] && exec > >(read -r && kill -KILL $$)
            exec "$0" "$@""#;
        let job = "pagerank --size 10000 --iterations 1";
        let program = Program::new("bash").args(["-c", killer]).arg(resilient(job).path());
        let output = on_processes(program.args(job.split(' ')), 3);
        assert_says(&output, 1, &["lost rank 0: it was printing the result"]);
    }

    /// One or two of any ranks, at any iteration from before the first checkpoint to after the last step.
    fn at_chosen_iterations(runs: Range<usize>) {
        let jobs = ["pagerank", "linreg", "logreg"].map(undisturbed);
        for run in runs {
            let mode = ["spare", "shrink", "rebalance"][run / 4 % 3];
            let kills = [(run % 4, run * 4 % 9), ((run + 1 + run / 5 % 3) % 4, run * 7 % 9)];
            survives(&jobs[run % 3], mode, &kills[..1 + run / 2 % 2]);
        }
    }

    /// Starts the program, and sends it `SIGNAL` a while after the job's first checkpoint has reached
    /// its folder, if `DELAY_<rank>` is set.
    const KILLER: &str = r#"
        delay=$(printenv "DELAY_$OMPI_COMM_WORLD_RANK") && {
            until ls "$FOLDER"/checkpoint-* || ! kill -0 $$; do sleep 0.02; done
            sleep "$delay"; kill -"$SIGNAL" $$
        } >/dev/null 2>&1 &
        exec "$0" "$@""#;

    /// It must outlast the longest delay.
    const LONG_JOB: &str = match cfg!(debug_assertions) {
        true => "pagerank --size 150 --iterations 80 --checkpoint-every 1",
        false => "pagerank --size 150 --iterations 400 --checkpoint-every 1",
    };

    fn signalled(signal: &str, mode: &str, folder: &std::path::Path) -> Program {
        let program = Program::new("sh").args(["-c", KILLER]).arg(resilient(LONG_JOB).path());
        let program = program.args(LONG_JOB.split(' ')).args(["--mode", mode, "--checkpoint-dir"]);
        program.arg(folder).env("FOLDER", folder).env("SIGNAL", signal)
    }

    fn long_result() -> Vec<f64> {
        numbers(&resilient(LONG_JOB).env("ARMI_THREADS", "1").run().assert_success().stdout)
    }

    #[test]
    #[ignore = "needs Open MPI 5"]
    fn a_rank_that_is_stopped_for_good_changes_no_result() -> std::io::Result<()> {
        let dir = tempfile::tempdir()?;
        let program = signalled("STOP", "spare", dir.path()).env("DELAY_0", "0");
        let output = on_processes(program.env("ARMI_HEARTBEAT", testkit::signals::HEARTBEAT), 4);
        assert_result(&output, &long_result());
        assert_says(&output, 0, &["lost rank 0", "resumed from iteration"]);
        Ok(())
    }

    /// The job does little but write checkpoints, and the second kill falls near the first's recovery.
    fn at_any_instant(runs: Range<usize>) {
        let expected = long_result();
        for run in runs {
            let dir = tempfile::tempdir().expect("a folder");
            let (victims, delay) = ([run % 5, (run + 1 + run / 5) % 5], run as f64 * 0.003);
            let program = signalled("KILL", ["spare", "shrink", "rebalance"][run % 3], dir.path())
                .env("ARMI_SHM", (run % 2).to_string())
                .env(format!("DELAY_{}", victims[0]), delay.to_string())
                .env(format!("DELAY_{}", victims[1]), (1.5 * delay).to_string());
            let output = on_processes(program, 5);
            assert_result(&output, &expected);
            assert_says(&output, 0, &["lost rank", "resumed from iteration"]);
        }
    }

    /// In several tests, which can run side by side.
    macro_rules! many_runs {
        ($($test:ident: $runs:expr,)+) => {
            $(#[test]
            #[ignore = "slow, and needs Open MPI 5"]
            fn $test() {
                $runs;
            })+
        };
    }

    many_runs! {
        many_runs_1: at_chosen_iterations(0..17),
        many_runs_2: at_chosen_iterations(17..34),
        many_runs_3: at_chosen_iterations(34..50),
        many_runs_4: at_any_instant(0..9),
        many_runs_5: at_any_instant(9..18),
    }
}
