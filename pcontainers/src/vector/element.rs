//! Operations on one element.

use armi::{Error, Handle, Reply, Result, Wire};

use super::routing::{Route, Routing};
use super::{PVector, Piece};

impl<T: Wire> PVector<T> {
    /// Replaces the element at `index`.
    ///
    /// One-sided; does not wait.
    #[track_caller]
    #[inline]
    pub fn set(&self, index: usize, value: T) {
        self.update(index, assign, value);
    }

    /// Runs `f(element, args)` where the element lives. Like any method, `f` captures nothing.
    ///
    /// One-sided; does not wait.
    #[track_caller]
    #[inline(always)]
    pub fn update<A: Wire>(
        &self,
        index: usize,
        f: impl Fn(&mut T, A) + Copy + Send + 'static,
        args: A,
    ) {
        armi::assert_captures_nothing!(f);
        update(&self.object, route(&self.routing, index), f, args);
    }

    /// Like [`set`](Self::set), in [no promised order](armi::Unordered).
    ///
    /// One-sided; does not wait.
    #[track_caller]
    #[inline]
    pub fn set_unordered(&self, index: usize, value: T) {
        self.update_unordered(index, assign, value);
    }

    /// Like [`update`](Self::update), in [no promised order](armi::Unordered).
    ///
    /// One-sided; does not wait.
    #[track_caller]
    #[inline(always)]
    pub fn update_unordered<A: Wire>(
        &self,
        index: usize,
        f: impl Fn(&mut T, A) + Copy + Send + 'static,
        args: A,
    ) {
        armi::assert_captures_nothing!(f);
        update_unordered(&self.object, route(&self.routing, index), f, args);
    }

    /// Like [`update`](Self::update), and replies with what `f` returns.
    ///
    /// One-sided; does not wait.
    #[track_caller]
    pub fn visit<A: Wire, R: Wire>(
        &self,
        index: usize,
        f: impl Fn(&mut T, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<R> {
        armi::assert_captures_nothing!(f);
        visit(&self.object, route(&self.routing, index), f, args)
    }

    /// Like [`visit`](Self::visit) for an `f` that only reads, so it runs while the owner holds
    /// [`local`](Self::local).
    ///
    /// One-sided; does not wait.
    #[track_caller]
    pub fn read<A: Wire, R: Wire>(
        &self,
        index: usize,
        f: impl Fn(&T, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<R> {
        armi::assert_captures_nothing!(f);
        read(&self.object, route(&self.routing, index), f, args)
    }
}

impl<T: Wire + Clone> PVector<T> {
    /// The element at `index`. For many elements, [`gather`](Self::gather) is far faster.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn get(&self, index: usize) -> Result<T> {
        match self.routing.route(index) {
            Some(route) => read(&self.object, route, copy, ()).value_as("PVector::get"),
            None => Err(out_of_bounds(index, self.len())),
        }
    }

    /// Replies with the element at `index`.
    ///
    /// One-sided; does not wait.
    #[track_caller]
    pub fn fetch(&self, index: usize) -> Reply<T> {
        self.read(index, copy, ())
    }
}

pub(super) fn assign<T>(element: &mut T, value: T) {
    *element = value;
}

pub(super) fn copy<T: Clone>(element: &T, (): ()) -> T {
    element.clone()
}

#[cold]
#[track_caller]
pub(super) fn out_of_bounds(index: usize, len: usize) -> Error {
    Error::misuse(format!("index {index} is out of bounds for a vector of length {len}"))
}

/// Where `index` lives. A bad index ends the run.
#[track_caller]
#[inline(always)]
pub(super) fn route(routing: &Routing, index: usize) -> Route {
    match routing.route(index) {
        Some(route) => route,
        None => armi::fail(out_of_bounds(index, routing.distribution.len())),
    }
}

/// Sends the slot in four bytes whenever it fits.
#[track_caller]
#[inline(always)]
pub(super) fn update<T: Wire, A: Wire>(
    piece: &Handle<Piece<T>>,
    route: Route,
    f: impl Fn(&mut T, A) + Copy + Send + 'static,
    args: A,
) {
    match u32::try_from(route.slot) {
        Ok(slot) => piece.async_rmi(
            route.owner,
            move |piece, (slot, args)| f(piece.at_mut(slot as usize), args),
            (slot, args),
        ),
        Err(_) => update_far(piece, route, f, args),
    }
}

#[track_caller]
#[inline(always)]
pub(super) fn update_unordered<T: Wire, A: Wire>(
    piece: &Handle<Piece<T>>,
    route: Route,
    f: impl Fn(&mut T, A) + Copy + Send + 'static,
    args: A,
) {
    let Ok(slot) = u32::try_from(route.slot) else { return update_far(piece, route, f, args) };
    let update = move |piece: &mut Piece<T>, (slot, args)| f(piece.at_mut(slot as usize), args);
    piece.unordered().async_rmi(route.owner, update, (slot, args));
}

#[cold]
#[inline(never)]
#[track_caller]
fn update_far<T: Wire, A: Wire>(
    piece: &Handle<Piece<T>>,
    Route { owner, slot }: Route,
    f: impl Fn(&mut T, A) + Copy + Send + 'static,
    args: A,
) {
    piece.async_rmi(
        owner,
        move |piece, (slot, args): (usize, A)| f(piece.at_mut(slot), args),
        (slot, args),
    );
}

#[track_caller]
pub(super) fn visit<T: Wire, A: Wire, R: Wire>(
    piece: &Handle<Piece<T>>,
    Route { owner, slot }: Route,
    f: impl Fn(&mut T, A) -> R + Copy + Send + 'static,
    args: A,
) -> Reply<R> {
    piece.future_rmi(
        owner,
        move |piece, (slot, args): (usize, A)| f(piece.at_mut(slot), args),
        (slot, args),
    )
}

#[track_caller]
pub(super) fn read<T: Wire, A: Wire, R: Wire>(
    piece: &Handle<Piece<T>>,
    Route { owner, slot }: Route,
    f: impl Fn(&T, A) -> R + Copy + Send + 'static,
    args: A,
) -> Reply<R> {
    piece.read_rmi(
        owner,
        move |piece, (slot, args): (usize, A)| f(piece.at(slot), args),
        (slot, args),
    )
}
