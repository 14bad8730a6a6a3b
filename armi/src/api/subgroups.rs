//! Makes groups from a group.

use super::Group;
use crate::engine::{Choices, Collective, Cover, GroupKind, Members, Operation};
use crate::error::{Error, Result};

/// The most calls of `contain` inside each other.
const DEEPEST: u8 = 64;

impl Group {
    /// Divides the members into new groups, and returns this member's. Members that pass the same `color` are in
    /// the same group. They are ranked by `key`, and then by their rank in this group. Collective; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(4).run(|world| {
    /// let row = world.split(world.rank() / 2, 0)?;
    /// assert_eq!((row.size(), row.rank()), (2, world.rank() % 2));
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn split(&self, color: usize, key: usize) -> Result<Group> {
        let (location, groups) = (self.location(), self.location().groups());
        let own = Choices::one(color, key, groups.offer_serial());
        let chosen = self.fold(Operation::new("split"), own, &Choices::join)?.of_color(color);
        let members = Members::from_iter(chosen.iter().map(|&(rank, _)| self.world_rank(rank)));
        let (_, serial) = chosen[0];
        let id = groups.id_of(members.world_rank(0), serial);
        Ok(self.child(location.join(id, members, self.state(), GroupKind::Split)))
    }

    /// Divides the members into one group for each node, and returns this member's. Collective; waits.
    #[track_caller]
    pub fn split_by_node(&self) -> Result<Group> {
        self.split(self.node(), 0)
    }

    /// A new group of the same members.
    pub(super) fn duplicate(&self, operation: Operation, kind: GroupKind) -> Result<Group> {
        let (location, groups) = (self.location(), self.location().groups());
        let id =
            self.fold(operation, groups.id_of(location.rank(), groups.offer_serial()), &u64::min)?;
        Ok(self.child(location.join(id, self.state().members().clone(), self.state(), kind)))
    }

    /// A group of the same members that the fences of this group, and of its ancestors, ignore.
    /// Collective; waits.
    ///
    /// It is for a service whose calls never stop, and would keep an ordinary fence from ever
    /// ending. The new group's own fence covers it as usual, and so does the fence that ends the
    /// run, so stop the service before that. Once every member has dropped the group, the second
    /// fence of its parent waits for its last calls and frees it.
    ///
    /// ```
    /// # use armi::Handle;
    /// /// Passes a token round the ring, until it is told to stop.
    /// fn pass(is_stopped: &mut bool, ring: Handle<bool>) {
    ///     if !*is_stopped {
    ///         ring.async_rmi((ring.rank() + 1) % ring.size(), pass, ring);
    ///     }
    /// }
    /// # armi::Runtime::threads(3).run(|world| {
    /// let ring = world.detached()?.register(false);
    /// ring.async_rmi(0, pass, ring.handle());
    /// world.fence()?; // does not wait for the token
    /// *ring.local_mut() = true;
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn detached(&self) -> Result<Group> {
        self.duplicate(Operation::new("detached"), GroupKind::Detached)
    }

    /// Runs `f` on a new group of the same members, whose failure does not end the run. Collective;
    /// waits.
    ///
    /// If any member's `f` panics or returns an error, or a method of the new group does, or its
    /// members disagree on a collective or deadlock, then every member gets that same error. The
    /// group's calls, replies and timers are dropped, and all that lies outside it goes on as before.
    /// Otherwise the group is fenced, and each member gets its own result. Objects in that result
    /// stay usable. Like any group, the new one is freed by a later fence of this one.
    ///
    /// Inside `f`, make objects and call collectives only on the new group, or on those split from it.
    /// Outer objects can still be read and called, but what their methods do is not contained.
    ///
    /// A wait on the new group counts as stuck unless something from inside can end it: a call, a reply,
    /// or a timer or [`Waker`](crate::Waker) of that group. To wait for something else, wait on an
    /// outer group. A lost rank fails the group too, and breaks the outer ones as usual.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let data = world.register(vec![1_u64; 10]);
    /// for divisor in [0, 2] {
    ///     let sum = world.contain(|job| {
    ///         let own = data.local().iter().sum::<u64>();
    ///         let own = if job.rank() == 1 { own / divisor } else { own };
    ///         job.all_reduce(own, |a, b| a + b)
    ///     });
    ///     match sum {
    ///         Ok(sum) => assert_eq!(sum, 25),
    ///         Err(error) => assert!(error.to_string().contains("divide by zero")),
    ///     }
    /// }
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn contain<R>(&self, f: impl FnOnce(&Group) -> Result<R>) -> Result<R> {
        let (mut f, mut result) = (Some(f), None);
        self.contain_with(&mut |inner| {
            result = f.take().zip(inner).map(|(f, inner)| f(inner)).transpose()?;
            Ok(())
        })?;
        Ok(result.expect("it has run without an error"))
    }

    /// `f` is called again with `None` if its result is to be dropped.
    #[track_caller]
    fn contain_with(&self, f: &mut dyn FnMut(Option<&Group>) -> Result<()>) -> Result<()> {
        let (location, ending) = (self.location(), Operation::new("the end of contain"));
        if location.depth() == DEEPEST {
            return Err(Error::misuse(format_args!(
                "`contain` may be nested at most {DEEPEST} deep"
            )));
        }
        let inner = self.duplicate(Operation::new("contain"), GroupKind::Contained)?;
        let state = inner.state().clone();
        let own = location.run_contained(&state, &mut || {
            f(Some(&inner))?;
            location.fence(&state, Cover::Everything, ending, None)
        });
        drop(inner);
        let failure = self.agree_on_failure(ending, own).unwrap_or_else(Some);
        if failure.is_some() {
            // Closing frees the objects that have been dropped by then.
            _ = f(None);
        }
        location.close_contained(&state, failure.as_ref())?;
        failure.map_or(Ok(()), Err)
    }

    /// The failure that arose on the lowest rank. It has no sweep, whose counts would still include
    /// the messages that a failed group has dropped.
    fn agree_on_failure(&self, operation: Operation, own: Option<Error>) -> Result<Option<Error>> {
        let lowest = |a: Option<Error>, b| a.into_iter().chain(b).min_by_key(Error::rank);
        let (mut collective, mut held) =
            (Collective::begin(self.location(), self.state(), operation)?, Some(own));
        collective.exchange(&mut |step, turn| self.fold_step(&mut held, &lowest, step, turn))?;
        collective.end().map(|()| held.flatten())
    }
}
