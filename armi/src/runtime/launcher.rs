//! Recognises the launcher that started this process, by the variables that it sets.

use std::sync::LazyLock;

/// The launcher, such as `mpirun` or `srun`, that started this process as one of a job.
///
/// ```
/// match armi::Launcher::of_this_process() {
///     Some(launcher) => println!("process {} under {}", launcher.rank, launcher.name),
///     None => println!("started alone, or by a launcher that armi does not know"),
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launcher {
    /// What to call it in a message, such as "Open MPI's mpirun".
    pub name: &'static str,
    /// The number of this process in the job.
    pub rank: usize,
    /// The number of processes in the job. Some launchers do not say.
    pub size: Option<usize>,
    /// How many processes there are at least.
    least_size: usize,
}

impl Launcher {
    /// The launcher that this process's environment shows, whatever `ARMI_MPI` says. Local; does not wait.
    pub fn of_this_process() -> Option<&'static Self> {
        // Read once, since `MPI_Init` sets some of the variables itself.
        static FOUND: LazyLock<Option<Launcher>> = LazyLock::new(|| {
            let variable = |name: &str| std::env::var(name).ok();
            Launcher::find(&variable, is_typed_at_slurm_shell(&variable))
        });
        FOUND.as_ref()
    }

    /// One launcher often runs inside another, and passes its variables on. So those that can be
    /// innermost come first, and each is believed only about its own job.
    fn find(variable: &dyn Fn(&str) -> Option<String>, is_typed: bool) -> Option<Self> {
        let number = |name: &str| variable(name)?.parse::<usize>().ok();
        let by = |name, rank: &str, sizes: &[&str]| {
            let size = sizes.iter().find_map(|name| number(name));
            let rank = number(rank).or((size > Some(1)).then_some(0))?;
            let on_node = ["MPI_LOCALNRANKS", "PALS_LOCAL_SIZE"].into_iter().filter_map(number);
            let least_size = size.unwrap_or(on_node.fold(rank.saturating_add(1), usize::max));
            Some(Self { name, rank, size, least_size })
        };
        let if_set = |name: &str| variable(name).map(drop);
        let of_several = |launcher: &Self| launcher.size != Some(1);

        let step_size = ["SLURM_STEP_NUM_TASKS"];
        let is_step = variable(step_size[0]).is_some();
        let is_slurms_pmi = is_step && variable("PMI_JOBID").is_some();
        let is_slurms_pmix =
            is_step && variable("PMIX_NAMESPACE").is_none_or(|name| name.starts_with("slurm."));
        let slurm = || {
            let with = |name, rank| if_set(rank).and_then(|()| by(name, rank, &step_size));
            with("Slurm's srun with PMIx", "PMIX_RANK")
                .or_else(|| with("Slurm's srun with PMI", "PMI_RANK"))
                // A batch script has Slurm's own rank variable too, but not the size of a step.
                .or_else(|| {
                    is_step
                        .then(|| by("Slurm's srun", "SLURM_PROCID", &step_size))?
                        .filter(of_several)
                })
        };

        by("Open MPI's mpirun", "OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"])
            .or_else(|| by("MVAPICH's mpirun_rsh", "MV2_COMM_WORLD_RANK", &["MV2_COMM_WORLD_SIZE"]))
            .or_else(|| if_set("PMI_PORT").and_then(|()| by("MPICH's mpiexec", "PMI_ID", &[])))
            .or_else(|| {
                if_set("MPI_LOCALNRANKS")
                    .and_then(|()| by("MPICH's mpiexec", "PMI_RANK", &["PMI_SIZE"]))
            })
            .or_else(|| by("Flux", "FLUX_TASK_RANK", &["FLUX_JOB_SIZE"]).filter(of_several))
            .or_else(|| {
                // Slurm and Flux set this variable too, for Cray's MPI, and know the size.
                let is_alone = !is_step && variable("FLUX_TASK_RANK").is_none();
                is_alone.then(|| by("Cray's PALS", "PALS_RANKID", &["PMI_SIZE"]))?
            })
            .or_else(|| {
                (!is_slurms_pmi).then(|| by("a PMI launcher", "PMI_RANK", &["PMI_SIZE"]))?
            })
            .or_else(|| (!is_slurms_pmix).then(|| by("a PMIx launcher", "PMIX_RANK", &[]))?)
            .or_else(|| (!is_step).then(|| by("Cray's aprun", "ALPS_APP_PE", &[]))?)
            .or_else(|| (!is_typed).then(slurm)?)
    }

    /// Whether the job is known to have other processes. Where the launcher gives no size, rank 0
    /// may be unable to tell, but all the others can.
    pub(super) fn has_started_several(&self) -> bool {
        self.least_size > 1
    }

    /// What is wrong if MPI's world has this many processes. Under the launcher of another MPI,
    /// each process finds itself alone, and would run the whole program.
    #[cfg(any(feature = "mpi", test))]
    pub(super) fn objection_to(&self, seen: usize) -> Option<String> {
        let started = match self.size {
            Some(size) if size != seen => size.to_string(),
            None if self.least_size > seen => format!("at least {}", self.least_size),
            _ => return None,
        };
        Some(format!(
            "the launcher started {started} processes, but MPI sees {seen}: use the launcher of the MPI that the program was built with, or give srun the `--mpi` that it needs. The launcher is {}. With ARMI_MPI=0, each process runs a whole copy of the program",
            self.name
        ))
    }
}

/// Whether somebody typed this command at the shell of `srun --pty bash`. That shell is the first
/// task of a step, so its commands inherit a task's variables, but no other task runs them.
///
/// The task with the terminal leads a session, which the tasks of a further `srun` do not. An
/// interactive shell gives each command a process group of its own, which a script does not.
fn is_typed_at_slurm_shell(variable: &dyn Fn(&str) -> Option<String>) -> bool {
    let group_and_session = |process: &str| {
        let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(2).map(str::to_owned);
        Some((fields.next()?, fields.next()?))
    };
    let is_part_of_task = |task: String| {
        Some(group_and_session(&task)?.1 != task || group_and_session("self")?.0 == task)
    };
    variable("SLURM_PTY_PORT").is_some()
        && variable("SLURM_PROCID").is_none_or(|rank| rank == "0")
        // A task in a container may be unable to look, and must not run the program alone.
        && variable("SLURM_TASK_PID").is_none_or(|task| is_part_of_task(task) == Some(false))
}

#[cfg(test)]
mod tests {
    use super::Launcher;

    const STEP: &str = "SLURM_STEP_NUM_TASKS=3 SLURM_PROCID=0";
    const PMIX_STEP: &str = "SLURM_STEP_NUM_TASKS=3 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.3.0";
    const PMI_STEP: &str = "SLURM_STEP_NUM_TASKS=3 PMI_JOBID=4.0 PMI_RANK=0 PMI_SIZE=3";

    /// A later value of a variable replaces an earlier one.
    fn find(variables: &str, is_typed: bool) -> Option<Launcher> {
        let variable = |wanted: &str| {
            let mut pairs = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
            pairs.rfind(|(name, _)| *name == wanted).map(|(_, value)| value.to_owned())
        };
        Launcher::find(&variable, is_typed)
    }

    #[track_caller]
    fn assert_found(variables: &str, is_typed: bool, name: &str, size: Option<usize>) {
        let found = find(variables, is_typed).expect(variables);
        assert!(found.name.contains(name) && found.size == size, "{variables}: {found:?}");
    }

    #[test]
    fn each_launcher_is_known_alone_and_inside_a_step_of_slurm() {
        for (variables, name, size) in [
            ("OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=8 PMIX_RANK=1", "Open MPI", Some(8)),
            (
                "PMI_ID=1 PMI_PORT=a:1 MV2_COMM_WORLD_RANK=1 MV2_COMM_WORLD_SIZE=8",
                "MVAPICH",
                Some(8),
            ),
            ("PMI_ID=1 PMI_PORT=a:1", "MPICH", None),
            ("PMI_RANK=1 PMI_SIZE=8 MPI_LOCALNRANKS=4", "MPICH", Some(8)),
            ("PALS_RANKID=1 FLUX_TASK_RANK=1 FLUX_JOB_SIZE=8", "Flux", Some(8)),
            ("PALS_RANKID=1 FLUX_TASK_RANK=1", "Flux", None),
            ("PMIX_RANK=1 PMIX_NAMESPACE=prterun", "a PMIx", None),
        ] {
            assert_found(variables, false, name, size);
            assert_eq!(find(variables, false).unwrap().rank, 1);
            for outer in [STEP, PMIX_STEP, PMI_STEP] {
                assert_found(&format!("{outer} {variables}"), false, name, size);
                assert_found(&format!("{outer} {variables}"), true, name, size);
            }
        }
        assert_found("PALS_RANKID=1", false, "PALS", None);
        assert_found("ALPS_APP_PE=1", false, "aprun", None);
        assert_found("PMI_RANK=0 PMI_SIZE=1", false, "a PMI ", Some(1));
    }

    #[test]
    fn a_step_of_slurm_is_a_launch_but_its_shell_and_a_batch_script_are_not() {
        for step in [STEP, PMIX_STEP, PMI_STEP] {
            assert_found(step, false, "srun", Some(3));
            assert_eq!(find(step, true), None);
        }
        for alone in [
            "",
            "SLURM_PROCID=0 SLURM_NTASKS=8",
            "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
            "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=1 PALS_RANKID=0",
        ] {
            assert_eq!(find(alone, false), None, "{alone}");
        }
    }

    #[test]
    fn a_world_that_is_too_small_is_noticed_also_where_the_launcher_gives_no_size() {
        let objects =
            |variables, seen| find(variables, false).unwrap().objection_to(seen).is_some();
        assert!(objects(STEP, 1) && !objects(STEP, 3));
        assert!(objects("PALS_RANKID=1", 1) && !objects("PALS_RANKID=1", 2));
        let first = "PMI_ID=0 PMI_PORT=a:1 MPI_LOCALNRANKS=2";
        assert!(objects(first, 1) && !objects(first, 6));
    }
}
