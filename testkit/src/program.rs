//! Starting a program, alone or under `mpirun`, with a time limit.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Once;
use std::time::{Duration, Instant};
use std::{env, fmt};

/// Variables, since each MPI ignores those of the others, where it would refuse their flags.
const MPI_DEFAULTS: [(&str, &str); 13] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    // Jobs run side by side, and would all be bound to the same cores.
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("PRTE_MCA_hwloc_default_binding_policy", "none"),
    // With more ranks than cores, a rank that spins in MPI keeps the one that it waits for from running.
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("MPIR_CVAR_ENABLE_HEAVY_YIELD", "1"),
    // Looking for fast networks takes most of a short job's time.
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_btl_tcp_if_include", "lo"),
    ("FI_TCP_IFACE", "lo"),
    ("UCX_NET_DEVICES", "lo"),
];

const MPIRUN_ULFM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/mpirun-ulfm.sh");

/// A program to be started. It inherits no `ARMI_*` setting.
#[derive(Clone)]
#[must_use = "a program does nothing until it is run"]
pub struct Program {
    path: PathBuf,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    /// The launcher with its flags, and the number of processes.
    launch: Option<(Vec<String>, usize)>,
    time_limit: Duration,
}

impl Program {
    /// The executable at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Program {
            path: path.into(),
            args: vec![],
            env: vec![],
            launch: None,
            time_limit: Duration::from_secs(120),
        }
    }

    /// The running test binary, set to run only the test with this full name.
    pub fn this_test(name: &str) -> Self {
        Program::new(env::current_exe().expect("the path of the test binary")).args([
            name,
            "--exact",
            "--include-ignored",
            "--nocapture",
            "--quiet",
        ])
    }

    /// The executable.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds an argument.
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().to_owned());
        self
    }

    /// Adds arguments.
    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        args.into_iter().fold(self, Program::arg)
    }

    /// Sets a variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Replaces the limit of two minutes.
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Program { time_limit, ..self }
    }

    /// Starts this many processes, by `mpirun` or by the command in `TEST_MPIRUN`.
    pub fn mpirun(self, processes: usize) -> Self {
        let launcher = env::var("TEST_MPIRUN").unwrap_or_else(|_| "mpirun".into());
        let launcher = launcher.split_whitespace().map(String::from).collect();
        Program { launch: Some((launcher, processes)), ..self }
    }

    /// Starts this many resilient processes on Open MPI 5, which is installed on first use.
    ///
    /// A test that calls this is `#[ignore]`d and has `real_kills` in its path.
    pub fn mpirun_ulfm(self, processes: usize) -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            let install = Program::new(MPIRUN_ULFM).arg("--version");
            install.time_limit(Duration::from_secs(900)).run().assert_success();
        });
        Program { launch: Some((vec![MPIRUN_ULFM.into()], processes)), ..self }
    }

    /// Makes MPI use TCP, also inside a node.
    pub fn over_tcp(self) -> Self {
        self.env("OMPI_MCA_btl", "self,tcp")
            .env("MPIR_CVAR_NOLOCAL", "1")
            .env("FI_PROVIDER", "tcp")
            .env("MPIR_CVAR_CH4_NETMOD", "ofi")
    }

    /// Runs the program to its end. Panics if it reaches the time limit.
    #[track_caller]
    pub fn run(&self) -> Output {
        // Two jobs of Open MPI that start together race to make their session folder.
        let scratch = tempfile::tempdir().expect("a temporary folder");
        // `timeout` starts with SIGTERM, on which a launcher takes its processes with it.
        let mut command = Command::new("timeout");
        command.args(["--kill-after=5", &self.time_limit.as_secs_f64().to_string()]);
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ARMI_"))
        {
            command.env_remove(name);
        }
        if let Some((launcher, processes)) = &self.launch {
            command.args(launcher).args(["-n", &processes.to_string()]);
            command.envs(MPI_DEFAULTS.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
        }
        command
            .arg(&self.path)
            .args(&self.args)
            .env("TMPDIR", scratch.path())
            // Two jobs of Open MPI 5 can draw the same name in /dev/shm, and then both crash.
            .env("OMPI_MCA_btl_sm_backing_directory", scratch.path())
            .envs(self.env.iter().cloned());

        let start = Instant::now();
        let raw = command.stdin(Stdio::null()).output().expect("`timeout` from coreutils");
        let output = Output {
            code: raw.status.code(),
            stdout: String::from_utf8_lossy(&raw.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&raw.stderr).into_owned(),
            elapsed: start.elapsed(),
            command: self.to_string(),
        };
        assert!(
            output.elapsed < self.time_limit,
            "still running after {:?}: {output}",
            self.time_limit
        );
        let is_example = self.path.parent().is_some_and(|folder| folder.ends_with("examples"));
        assert!(
            !(is_example && output.stderr.contains("have not been fenced")),
            "an example reads local data before a fence: {output}"
        );
        output
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in &self.env {
            write!(f, "{}={} ", name.display(), value.display())?;
        }
        if let Some((launcher, processes)) = &self.launch {
            write!(f, "{} -n {processes} ", launcher.join(" "))?;
        }
        write!(f, "{}", self.path.display())?;
        self.args.iter().try_for_each(|arg| write!(f, " {}", arg.display()))
    }
}

/// How a program ended. Its `Display` shows everything, for the message of an assertion.
#[non_exhaustive]
pub struct Output {
    /// The exit status, unless a signal ended the program.
    pub code: Option<i32>,
    /// What it wrote to standard output.
    pub stdout: String,
    /// What it wrote to standard error.
    pub stderr: String,
    /// How long it ran.
    pub elapsed: Duration,
    command: String,
}

impl Output {
    /// Panics unless the exit status is 0.
    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        assert_eq!(self.code, Some(0), "{self}");
        self
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Output { command, code, stdout, stderr, .. } = self;
        write!(f, "{command}\nexit status {code:?}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}
