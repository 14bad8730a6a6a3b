//! The sides of a comparison, and where each kind runs.

use armi::{Group, Result, Runtime};
use mpi::topology::SimpleCommunicator;

use super::ranks::Ranks;
use super::{Mode, Trial};

/// One contender: a function that sets itself up, does the work once, and says how long that took.
pub struct Side<'a> {
    pub(super) name: String,
    body: Body<'a>,
    targets: Vec<(Mode, f64)>,
    pub(super) own_input: bool,
}

type OnLocation<'a> = Box<dyn Fn(&Group) -> Result<Trial> + Sync + 'a>;
type Configure<'a> = Box<dyn Fn(Runtime) -> Runtime + 'a>;

enum Body<'a> {
    Armi(Configure<'a>, OnLocation<'a>),
    Mpi(Box<dyn FnMut(&SimpleCommunicator) -> Trial + 'a>),
    Alone(Box<dyn FnMut() -> Result<Trial> + 'a>),
}

impl<'a> Side<'a> {
    /// Runs on all locations of a new runtime of the current mode.
    ///
    /// On threads all are in the first process: take inputs from the location's rank.
    pub fn armi(run: impl Fn(&Group) -> Result<Trial> + Sync + 'a) -> Self {
        Self::armi_with("armi", |runtime| runtime, run)
    }

    /// As [`Side::armi`], under another name and with other settings.
    pub fn armi_with(
        name: impl Into<String>,
        configure: impl Fn(Runtime) -> Runtime + 'a,
        run: impl Fn(&Group) -> Result<Trial> + Sync + 'a,
    ) -> Self {
        Self::new(name, Body::Armi(Box::new(configure), Box::new(run)))
    }

    /// Runs on all MPI ranks.
    pub fn mpi(
        name: impl Into<String>,
        run: impl FnMut(&SimpleCommunicator) -> Trial + 'a,
    ) -> Self {
        Self::new(name, Body::Mpi(Box::new(run)))
    }

    /// Runs once, with the cores of all ranks: serial code, rayon, or an [outside program](super::outside_program).
    pub fn alone(name: impl Into<String>, run: impl FnMut() -> Result<Trial> + 'a) -> Self {
        Self::new(name, Body::Alone(Box::new(run)))
    }

    /// Under `mpirun`, the aim is to take at most `ratio` times this baseline's time.
    pub fn at_most(self, ratio: f64) -> Self {
        self.at_most_in(Mode::Mpi, ratio)
    }

    /// As [`Side::at_most`], for any mode.
    pub fn at_most_in(mut self, mode: Mode, ratio: f64) -> Self {
        self.targets.push((mode, ratio));
        self
    }

    /// This baseline works on another input, so answers differ, and each side checks its own.
    pub fn with_own_input(self) -> Self {
        Self { own_input: true, ..self }
    }

    fn new(name: impl Into<String>, body: Body<'a>) -> Self {
        Self { name: name.into(), body, targets: Vec::new(), own_input: false }
    }

    pub(super) fn target(&self, mode: Mode) -> Option<f64> {
        self.targets.iter().find(|target| target.0 == mode).map(|target| target.1)
    }

    /// Runs once. All ranks get the same trial back.
    pub(super) fn run(&mut self, ranks: &Ranks, mode: Mode) -> Result<Trial> {
        let own = match &mut self.body {
            Body::Armi(configure, run) => Trial::of_all(on_armi(ranks, mode, &*configure, &*run)?),
            Body::Mpi(run) => run(&ranks.world),
            Body::Alone(run) => ranks.alone(run)?.unwrap_or_default(),
        };
        Ok(own.across(&ranks.world))
    }
}

/// The results of this process's locations.
pub(super) fn on_armi<R: Send>(
    ranks: &Ranks,
    mode: Mode,
    configure: impl Fn(Runtime) -> Runtime,
    run: impl Fn(&Group) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    match mode {
        Mode::Mpi => configure(Runtime::from_communicator(&ranks.world)).run(run),
        Mode::Tcp => configure(Runtime::from_communicator(&ranks.world).shm(false)).run(run),
        Mode::Threads => Ok(ranks
            .alone(|| configure(Runtime::threads(ranks.count())).run(run))?
            .unwrap_or_default()),
    }
}
