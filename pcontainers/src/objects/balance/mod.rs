//! Decides whether objects move. A [`Strategy`] decides where to.

mod curve;
mod shed;

use std::fmt;
use std::hash::Hash;

use armi::{Error, Group, Result, Wire, codec};

pub use curve::Curve;
pub use shed::Shed;

use super::PObjects;
use crate::census::{sums, unless_any_refuses};

/// What packing, sending and unpacking a byte of an object is taken to cost.
const SECONDS_PER_BYTE: f64 = 1e-9;
/// What a move costs beyond its objects, mostly in collectives.
const SECONDS_PER_MOVE: f64 = 1e-4;

/// A way to choose new locations for objects. [`Shed`] is the default, and [`Curve`] is another.
pub trait Strategy {
    /// The rank to which each of this location's objects should go, in the order of `loads`. Collective.
    ///
    /// It is called only if the load is out of balance, and the objects are moved only if that is worth its cost.
    #[track_caller]
    fn assign(&self, group: &Group, loads: &Loads<'_>) -> Result<Vec<usize>>;
}

/// The loads that a [`Strategy`] is given on one location.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Loads<'a> {
    /// The load of each object here.
    pub objects: &'a [f64],
    /// The coordinates of each object here, if the user has given any. Unused axes are 0.
    pub coordinates: Option<&'a [[f64; 3]]>,
    /// The sum of the loads on each rank.
    pub by_rank: &'a [f64],
    /// The sum that no rank should exceed. It is a little above the mean.
    pub limit: f64,
}

type Measure<'a, K, T, R> = Option<Box<dyn Fn(&K, &T) -> R + 'a>>;

/// The settings for [`PObjects::balance_with`]. All members must use the same. Its methods are local.
///
/// ```
/// use pcontainers::objects::{Balancer, Curve, PObjects};
///
/// armi::Runtime::threads(2).run(|world| {
///     // The ten objects on rank 0 weigh three times as much as those on rank 1.
///     let mut cells = PObjects::from_fn(world, 20, |key| if key < 10 { 3.0 } else { 1.0 })?;
///     let settings = Balancer::new()
///         .load(|_, weight: &f64| *weight)
///         .coordinates(|key: &usize, _| [*key as f64])
///         .strategy(Curve);
///     let report = cells.balance_with(&settings)?;
///     assert!(report.before == 1.5 && report.after < 1.15);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[must_use]
pub struct Balancer<'a, K, T> {
    load: Measure<'a, K, T, f64>,
    coordinates: Measure<'a, K, T, [f64; 3]>,
    tolerance: f64,
    strategy: Box<dyn Strategy + 'a>,
}

impl<'a, K, T> Balancer<'a, K, T> {
    /// The default settings: measured loads, no coordinates, a tolerance of 5%, and [`Shed`].
    pub fn new() -> Self {
        Self { load: None, coordinates: None, tolerance: 0.05, strategy: Box::new(Shed) }
    }

    /// States each object's load, in any unit, in place of the measured time.
    pub fn load(self, load: impl Fn(&K, &T) -> f64 + 'a) -> Self {
        Self { load: Some(Box::new(load)), ..self }
    }

    /// Gives each object a place in space, with up to three axes. Objects that are near each other are then kept
    /// on the same location where possible.
    pub fn coordinates<const D: usize>(self, of: impl Fn(&K, &T) -> [f64; D] + 'a) -> Self {
        const { assert!(D <= 3, "coordinates have at most three axes") };
        let padded = move |key: &K, object: &T| {
            let given = of(key, object);
            std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(0.0))
        };
        Self { coordinates: Some(Box::new(padded)), ..self }
    }

    /// Nothing moves unless some location's load is above the mean by more than this fraction of it.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Chooses how new places are found.
    pub fn strategy(self, strategy: impl Strategy + 'a) -> Self {
        Self { strategy: Box::new(strategy), ..self }
    }
}

impl<K, T> Default for Balancer<'_, K, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, T> fmt::Debug for Balancer<'_, K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Balancer").field("tolerance", &self.tolerance).finish_non_exhaustive()
    }
}

/// What [`PObjects::balance`] has found and done. The same on every location.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Balanced {
    /// The greatest load of any location divided by the mean load, before the move. It is 1 if there was no load.
    pub before: f64,
    /// The same after the move, if the objects keep their loads.
    pub after: f64,
    /// How many objects have moved.
    pub moved: usize,
}

impl<K: Wire + Hash + Eq + Clone, T: Wire> PObjects<K, T> {
    /// Moves objects so that their methods take about the same time on all locations. Collective; fences the
    /// collection.
    ///
    /// The load of an object is the time that its methods have taken since the last balancing. Nothing moves if the
    /// time that a better balance would have saved in that period is less than the time that the move would take.
    #[track_caller]
    pub fn balance(&mut self) -> Result<Balanced> {
        let _operation = armi::operation("PObjects::balance");
        self.balance_with(&Balancer::new())
    }

    /// Like [`balance`](Self::balance), with other settings. If the settings give the [loads](Balancer::load),
    /// objects move if that lowers the greatest load by more than a fifth of the tolerance. Collective; fences the
    /// collection.
    ///
    /// # Errors
    /// If a load is negative, if a load or a coordinate is not finite, or if the strategy names no valid rank for
    /// each object.
    #[track_caller]
    pub fn balance_with(&mut self, settings: &Balancer<'_, K, T>) -> Result<Balanced> {
        let _operation = armi::operation("PObjects::balance_with");
        self.fence()?;
        let (group, local) = (self.group().clone(), self.local());
        let (loads, coordinates) = measure(&group, &local, settings)?;
        drop(local);
        let by_rank = group.all_gather(loads.iter().sum::<f64>())?;
        let (mean, greatest) =
            (by_rank.iter().sum::<f64>() / group.size() as f64, greatest_of(&by_rank));
        let before = if mean > 0.0 { greatest / mean } else { 1.0 };
        let unchanged = Balanced { before, after: before, moved: 0 };
        if before <= 1.0 + settings.tolerance {
            self.current.local().forget_loads();
            return Ok(unchanged);
        }

        let limit = mean * (1.0 + settings.tolerance / 2.0);
        let told = Loads {
            objects: &loads,
            coordinates: coordinates.as_deref(),
            by_rank: &by_rank,
            limit,
        };
        let targets = settings.strategy.assign(&group, &told)?;
        let is_valid =
            targets.len() == loads.len() && targets.iter().all(|&rank| rank < group.size());
        if !group.all_reduce(is_valid, |a, b| a && b)? {
            return Err(Error::misuse(
                "the strategy must name a rank of the group for each object",
            ));
        }
        let mut after = vec![0.0; group.size()];
        targets.iter().zip(&loads).for_each(|(&rank, load)| after[rank] += load);
        let after = greatest_of(&sums(&group, after)?);

        let cost = if settings.load.is_none() { self.seconds_to_move(&targets)? } else { 0.0 };
        let is_noticeable = greatest - after > greatest * settings.tolerance / 5.0;
        if is_noticeable && greatest - after <= cost {
            // The loads go on adding up, so an imbalance that lasts comes to pay for its move.
            return Ok(unchanged);
        }
        self.current.local().forget_loads();
        match is_noticeable {
            true => Ok(Balanced { before, after: after / mean, moved: self.move_to(&targets)? }),
            false => Ok(unchanged),
        }
    }

    /// Collective.
    #[track_caller]
    fn seconds_to_move(&self, targets: &[usize]) -> Result<f64> {
        let (group, mut bytes, mut packed) =
            (self.group(), vec![0.0; self.group().size()], Vec::new());
        let measured: Result<()> =
            self.local().iter().zip(targets).try_for_each(|((_, object), &to)| {
                if to != group.rank() {
                    packed.clear();
                    codec::append(&mut packed, object)?;
                    [group.rank(), to]
                        .into_iter()
                        .for_each(|rank| bytes[rank] += packed.len() as f64);
                }
                Ok(())
            });
        group.first_error(measured)??;
        Ok(SECONDS_PER_MOVE + SECONDS_PER_BYTE * greatest_of(&sums(group, bytes)?))
    }
}

fn greatest_of(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

type Measured = (Vec<f64>, Option<Vec<[f64; 3]>>);

/// The loads and the coordinates of the objects here. Collective.
#[track_caller]
fn measure<K, T>(
    group: &Group,
    local: &super::LocalObjects<'_, K, T>,
    settings: &Balancer<'_, K, T>,
) -> Result<Measured> {
    let Balancer { load, coordinates, tolerance, .. } = settings;
    let loads: Vec<f64> = match load {
        Some(load) => local.iter().map(|(key, object)| load(key, object)).collect(),
        None => local.loads().map(|(_, load)| load).collect(),
    };
    let places = coordinates
        .as_ref()
        .map(|of| Vec::from_iter(local.iter().map(|(key, object)| of(key, object))));
    group.agree("the settings of a balance", (load.is_some(), places.is_some(), *tolerance))?;

    let is_bad = |value: &&f64| !(value.is_finite() && **value >= 0.0);
    let fault = (Some(tolerance)
        .filter(is_bad)
        .map(|it| format!("the tolerance is {it}, but must be finite and not negative")))
    .or_else(|| {
        loads
            .iter()
            .find(is_bad)
            .map(|it| format!("an object has the load {it}, but loads are finite and not negative"))
    })
    .or_else(|| {
        let bad = places.iter().flatten().flatten().find(|it| !it.is_finite());
        bad.map(|it| format!("an object has the coordinate {it}, but coordinates are finite"))
    });
    unless_any_refuses(group, fault.map_or(Ok((loads, places)), Err))
}
