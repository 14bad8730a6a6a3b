//! Seeded inputs and checks that the containers' tests share.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use armi::{Error, Group, Result, Runtime, Wire};
use pcontainers::Distribution;
use testkit::Dice;

/// A number that takes so much memory that a few fill a parcel of a bulk transfer.
pub type Wide = (usize, Option<[[u64; 32]; 32]>);

/// One distribution of each kind.
pub fn distributions(len: usize, locations: usize) -> Result<Vec<Distribution>> {
    let mut random = Dice::new(len as u64);
    let mut counts = vec![0; locations];
    counts[locations / 2] += len / 4;
    counts[locations - 1] += len - len / 4;
    Ok(vec![
        Distribution::block(len, locations),
        Distribution::cyclic(len, locations),
        Distribution::block_cyclic(len, locations, 3)?,
        Distribution::from_counts(&counts)?,
        Distribution::from_fn(len, locations, |_| random.below(locations))?,
    ])
}

/// All members' `items`, sorted.
pub fn sorted_union<T: Wire + Ord>(
    group: &Group,
    items: impl IntoIterator<Item = T>,
) -> Result<Vec<T>> {
    let mut all: Vec<T> = group.all_gather(Vec::from_iter(items))?.into_iter().flatten().collect();
    all.sort();
    Ok(all)
}

/// Runs `case` on rank 0 alone and, at the same time, on the others in reverse order.
pub fn on_subgroups(world: &Group, case: fn(&Group) -> Result<()>) -> Result<()> {
    case(&world.split(world.rank().min(1), world.size() - world.rank())?)
}

#[track_caller]
pub fn assert_mentions(error: &Error, phrases: &[&str]) {
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "{phrase:?} is not in: {error}");
    }
}

/// Another job, in a process of its own, which has stopped in the middle of its work.
pub struct Bystander(Child);

impl Bystander {
    /// Starts the calling test again. There this call runs `job` in `dir`, keeps what it returns, and
    /// waits to be killed.
    pub fn start<R>(dir: &Path, job: impl Fn(&Group, &Path) -> Result<R> + Sync) -> Result<Self> {
        if let Some(dir) = std::env::var_os("BYSTANDER_IN") {
            Runtime::threads(1).run(|world| -> Result<()> {
                let _kept = job(world, dir.as_ref())?;
                println!("is waiting");
                std::io::stdin().read_line(&mut String::new())?;
                std::process::exit(1)
            })?;
        }
        let mut child = Command::new(std::env::current_exe()?)
            .args(["--exact", "--nocapture", std::thread::current().name().expect("a test")])
            .env("BYSTANDER_IN", dir)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut lines = BufReader::new(child.stdout.take().expect("a pipe")).lines();
        let bystander = Bystander(child);
        assert!(lines.any(|line| line.is_ok_and(|line| line.ends_with("is waiting"))));
        Ok(bystander)
    }

    pub fn kill(&mut self) -> Result<()> {
        self.0.kill()?;
        Ok(self.0.wait().map(drop)?)
    }
}

impl Drop for Bystander {
    fn drop(&mut self) {
        _ = self.kill();
    }
}
