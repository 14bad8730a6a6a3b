//! Files on NFS. `scripts/nfs.sh` runs this in an emulated machine, which `init.sh` prepares.
//!
//! Each location is a thread that sees a mount of its own at `/shared`, and so has its own caches. The
//! results are checked under `/export`, which is what the server has stored.

mod checkpoints;
mod full_disk;
mod writers;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;
use std::{env, fs, io};

use armi::{Group, Result, Runtime};

type Case = fn(&Cluster) -> Result<()>;

const CASES: [(&str, Case); 8] = [
    ("writers", writers::every_writer_stores_what_it_does_locally),
    ("readers", writers::readers_see_what_another_client_has_just_written),
    ("task-log", writers::the_task_log_keeps_every_result),
    ("checkpoints", checkpoints::every_checkpoint_is_restored_by_other_clients),
    ("claim-race", checkpoints::one_of_several_jobs_gets_an_empty_folder),
    ("claim-kill", checkpoints::a_job_on_another_node_keeps_its_folder_until_it_is_killed),
    ("full-files", full_disk::a_write_fails_and_leaves_the_old_file),
    ("full-stores", full_disk::checkpoints_and_logs_fail_and_keep_what_they_have),
];

#[derive(Clone)]
struct Cluster {
    version: String,
    clients: usize,
    tries: usize,
    /// The folder of the case, below each export.
    folder: String,
}

impl Cluster {
    /// For a case whose tries are shared among the four combinations of version and clients.
    fn share_of_tries(&self) -> usize {
        self.tries.div_ceil(4)
    }

    /// Runs `program` with a client for each location.
    fn run<R: Send>(&self, program: impl Fn(&Group) -> Result<R> + Sync) -> Result<Vec<R>> {
        Runtime::threads(self.clients).run(|world| {
            self.become_client(world.rank())?;
            program(world)
        })
    }

    /// Gives the calling thread, and all that it starts, this client's mounts.
    #[allow(unsafe_code)]
    fn become_client(&self, client: usize) -> Result<()> {
        // SAFETY: the call takes no pointers, and these flags leave memory and descriptors shared.
        if unsafe { libc::unshare(libc::CLONE_NEWNS | libc::CLONE_FS) } != 0 {
            return Err(io::Error::last_os_error().into());
        }
        let own = format!("/clients/{}/{client}", self.version);
        assert!(Command::new("mount").args(["--rbind", &own, "/shared"]).status()?.success());
        Ok(())
    }

    /// The case's folder as the clients see it, and as the server does.
    fn large_disk(&self) -> Result<(PathBuf, PathBuf)> {
        self.make_folder("/shared/large", "/export")
    }

    /// The same, on a disk of 1 MiB.
    fn small_disk(&self) -> Result<(PathBuf, PathBuf)> {
        self.make_folder("/shared/small", "/export/small")
    }

    fn make_folder(&self, mount: &str, export: &str) -> Result<(PathBuf, PathBuf)> {
        let stored = Path::new(export).join(&self.folder);
        fs::create_dir(&stored)?;
        Ok((Path::new(mount).join(&self.folder), stored))
    }

    fn remove_folders(&self) {
        for export in ["/export", "/export/small"] {
            _ = fs::remove_dir_all(Path::new(export).join(&self.folder));
        }
    }
}

/// The names in a folder, sorted. A client renames a deleted file to `.nfs...` while its kernel still
/// refers to it, and removes it when it pleases, so those are left out.
fn names_in(folder: &Path) -> Result<Vec<String>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().display().to_string()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.retain(|name| !name.starts_with(".nfs"));
    names.sort();
    Ok(names)
}

fn main() -> Result<ExitCode> {
    let arguments = Vec::from_iter(env::args().skip(1));
    let [version, clients, rest @ ..] = &arguments[..] else {
        eprintln!("this test is started by scripts/nfs.sh");
        return Ok(ExitCode::FAILURE);
    };
    let tries = env::var("NFS_TRIES").unwrap_or_default().parse()?;
    let mut cluster = Cluster {
        version: version.clone(),
        clients: clients.parse()?,
        tries,
        folder: String::new(),
    };
    if let [folder] = rest {
        return checkpoints::hold(&cluster, folder.as_ref());
    }
    let filter = env::var("TEST_CASE").unwrap_or_default();
    let cases = Vec::from_iter(CASES.into_iter().filter(|(name, _)| name.contains(&filter)));
    assert!(!cases.is_empty(), "no case is called {filter:?}");
    let mut status = ExitCode::SUCCESS;
    for (name, case) in cases {
        cluster.folder = format!("{name}-{version}-{clients}");
        let (start, own) = (Instant::now(), cluster.clone());
        let verdict = match std::thread::spawn(move || case(&own)).join() {
            Ok(Ok(())) => "ok".to_owned(),
            Ok(Err(error)) => format!("FAILED: {error}"),
            Err(_) => "FAILED".to_owned(),
        };
        if verdict != "ok" {
            status = ExitCode::FAILURE;
        }
        println!("NFS {version}, {clients} clients, {name} ({:.0?}): {verdict}", start.elapsed());
        cluster.remove_folders();
    }
    Ok(status)
}
