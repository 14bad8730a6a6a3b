//! Jobs on Open MPI 5 whose processes get `SIGKILL` from outside, at any moment of their lives.
//!
//! Each must end with the right answer, or with its cause once and a status that is not 0.
//! `TEST_RUNS` is the number of jobs, and `TEST_SEED` the first one's seed. A seed fixes the settings,
//! the victims and the moments that are aimed at, but not the schedule.

mod diary;
mod program;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::thread;
use std::time::Duration;

use testkit::{Dice, Output, Program};

use program::RECOVERY;

/// A job takes a second or two, so one that reaches this hangs.
const TIME_LIMIT: Duration = Duration::from_secs(90);
const USUAL_EXIT: Duration = Duration::from_millis(20);

/// The phases of a job that nobody kills, and how long each takes.
type Timetable = Vec<(String, Duration)>;

/// Kill a rank this long after it has entered a phase for the `nth` time.
#[derive(Debug)]
struct Kill {
    rank: usize,
    phase: String,
    nth: usize,
    delay: Duration,
}

impl Kill {
    fn at_random(rank: usize, timetable: &Timetable, dice: &mut Dice) -> Self {
        // The two phases of start-up get a double share.
        let index = dice.below(timetable.len() + 2) % timetable.len();
        let (phase, length) = timetable[index].clone();
        let nth = timetable[..index].iter().filter(|earlier| earlier.0 == phase).count();
        Self { rank, phase, nth, delay: length * dice.below(1000) as u32 / 1000 }
    }

    fn in_recovery(rank: usize, dice: &mut Dice) -> Self {
        let delay = Duration::from_micros(dice.size(12) as u64);
        Self { rank, phase: RECOVERY.to_owned(), nth: 0, delay }
    }

    /// Returns the phase that the victim was in, unless it was gone first.
    fn carry_out(&self, diaries: &Path, job_has_ended: impl Fn() -> bool) -> Option<String> {
        let entry = loop {
            let entries = diary::read(diaries, self.rank).into_iter();
            match entries.filter(|entry| entry.phase == self.phase).nth(self.nth) {
                Some(entry) => break entry,
                None if job_has_ended() => return None,
                None => thread::sleep(Duration::from_millis(1)),
            }
        };
        thread::sleep(self.delay);
        kill_if_of_job(entry.process_id, diaries)?;
        diary::read(diaries, self.rank).pop().map(|entry| entry.phase)
    }
}

/// A process that has ended may have left its id to another, which does not know the job's folder.
#[allow(unsafe_code)]
fn kill_if_of_job(process_id: i32, diaries: &Path) -> Option<()> {
    let environment = std::fs::read(format!("/proc/{process_id}/environ")).ok()?;
    let sign = format!("{}={}", diary::FOLDER, diaries.display());
    environment.split(|&byte| byte == 0).find(|variable| *variable == sign.as_bytes())?;
    // SAFETY: sending a signal touches no memory.
    (unsafe { libc::kill(process_id, libc::SIGKILL) } == 0).then_some(())
}

fn time_an_undisturbed_job(job: &Program) -> Timetable {
    let diaries = tempfile::tempdir().expect("a folder");
    let output = job.clone().env(diary::FOLDER, diaries.path()).mpirun_ulfm(4).run();
    assert!(output.assert_survivors(4).stdout.contains(&program::answer()), "{output}");
    let entries = diary::read(diaries.path(), 0);
    let lengths = entries.windows(2).map(|pair| pair[1].time - pair[0].time).chain([USUAL_EXIT]);
    entries.iter().map(|entry| entry.phase.clone()).zip(lengths).collect()
}

/// How a job has ended, or what is wrong with that.
fn judge(output: &Output, victims: &[usize]) -> Result<String, &'static str> {
    let answers = Vec::from_iter(output.stdout.lines().filter(|line| line.contains("the answer")));
    let causes =
        Vec::from_iter(output.stderr.split("Error: ").skip(1).flat_map(|rest| rest.lines().next()));
    if output.stderr.contains("deadlock") || output.stderr.contains("panicked") {
        return Err("it reports a deadlock or a panic");
    }
    if output.stdout.contains('\0') {
        return Err("it prints a NUL byte");
    }
    if answers.len() > 1 || answers.iter().any(|answer| !answer.ends_with(&program::answer())) {
        return Err("its answer is wrong");
    }
    match (output.code == Some(0), &causes[..]) {
        (true, []) if answers.len() == 1 => {
            Ok(format!("the right answer, after {} kills", victims.len()))
        }
        (true, _) => Err("its status is 0, although it has failed"),
        (false, [cause]) if cause.contains("lost") && !victims.is_empty() => {
            Ok(format!("an error: {}", cause.split_once(": ").map_or(*cause, |(_ranks, why)| why)))
        }
        (false, _) => Err("it does not name the loss exactly once"),
    }
}

/// Runs the job of a seed. Returns how it ended, and the phases in which its kills fell.
fn trial(job: &Program, timetable: &Timetable, seed: u64) -> (Result<String, String>, Vec<String>) {
    let (dice, diaries) = (&mut Dice::new(seed), tempfile::tempdir().expect("a folder"));
    let size = dice.pick(&[3, 4, 4, 5]);
    let job = job.clone().env(diary::FOLDER, diaries.path()).mpirun_ulfm(size);
    let job = match dice.below(6) {
        0 => job.env("ARMI_SHM", "0"),
        1 => job.env("ARMI_SHM", "0").over_tcp(),
        2 => job.env("ARMI_COMM_THREAD", "1"),
        _ => job,
    };
    let first = dice.below(size);
    let second = (first + 1 + dice.below(size - 1)) % size;
    let mut kills = vec![Kill::at_random(first, timetable, dice)];
    match dice.below(6) {
        0 | 1 => kills.push(Kill::in_recovery(second, dice)),
        2 => kills.push(Kill::at_random(second, timetable, dice)),
        _ => {}
    }

    let running = thread::spawn(move || job.run());
    let fallen: Vec<(usize, String)> = thread::scope(|scope| {
        let has_ended = || running.is_finished();
        let diaries = diaries.path();
        let killers = kills.iter().map(|kill| {
            scope.spawn(move || Some((kill.rank, kill.carry_out(diaries, has_ended)?)))
        });
        Vec::from_iter(killers).into_iter().filter_map(|killer| killer.join().unwrap()).collect()
    });
    let (victims, phases): (Vec<_>, Vec<_>) = fallen.into_iter().unzip();
    let ending = match running.join() {
        Ok(output) => judge(&output, &victims).map_err(|fault| format!("{fault}: {output}")),
        Err(_) => Err("it hangs".to_owned()),
    };
    let explain = |fault| format!("seed {seed}, ranks {victims:?} killed in {phases:?}: {fault}");
    (ending.map_err(explain), phases)
}

/// The name keeps it out of the parts `slow`, `kills` and `many-kills` of `scripts/test.sh`.
#[test]
#[ignore = "slow, and needs Open MPI 5"]
fn many_runs_with_real_kills() {
    let job =
        testkit::job(program::main).env("ARMI_MEMORY", program::BUDGET).time_limit(TIME_LIMIT);
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let first = number("TEST_SEED");
    let runs = number("TEST_RUNS").unwrap_or(if first.is_some() { 1 } else { 300 });
    let timetable = time_an_undisturbed_job(&job);

    // Not `eprintln!`, whose output the harness would swallow when the test passes.
    let say = |line: String| writeln!(std::io::stderr(), "{line}").expect("standard error");
    let (mut endings, mut phases, mut faults) = (BTreeMap::new(), BTreeMap::new(), 0);
    for seed in (first.unwrap_or(0)..).take(runs as usize) {
        let (ending, fallen) = trial(&job, &timetable, seed);
        fallen.into_iter().for_each(|phase| *phases.entry(phase).or_insert(0) += 1);
        match ending {
            Ok(ending) => *endings.entry(ending).or_insert(0) += 1,
            Err(fault) => {
                say(fault);
                faults += 1;
            }
        }
    }
    for (title, counts) in [("Runs that ended with", endings), ("Kills that fell in", phases)] {
        say(format!("{title}:"));
        counts.iter().for_each(|(what, count)| say(format!("{count:5}  {what}")));
    }
    assert_eq!(faults, 0, "of {runs} runs, these ended wrongly");
}
