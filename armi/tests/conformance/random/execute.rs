//! A location's main program: takes its steps of a random program.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use armi::{Error, ErrorKind, Group, Object, Result};

use super::calls::{Location, Piece, concatenate};
use super::model::{Activity, Model};
use super::program::*;

/// Returns the count of what is still to run on this location, which the end of the run must bring to zero.
pub fn execute(program: &Arc<Program>, world: &Group) -> Result<Arc<AtomicUsize>> {
    Ok(take_all_steps(program, world)?.model.borrow().outstanding.clone())
}

/// In a resilient run it goes on past the steps that fail because of a loss, as far as it can.
pub fn take_all_steps(program: &Arc<Program>, world: &Group) -> Result<Rc<Location>> {
    let model = Model::new(program.clone(), world.rank());
    let location = Rc::new(Location {
        program: program.clone(),
        world: world.clone(),
        groups: RefCell::new(vec![None; program.groups.len()]),
        model: RefCell::new(model),
        handles: RefCell::default(),
        kept: RefCell::default(),
    });
    let mut main = Main { location, objects: Default::default() };
    main.location.groups.borrow_mut()[WORLD] = Some(world.clone());
    main.take_steps(&mut program.steps.iter().enumerate())?;
    main.objects = Default::default();

    let mut model = main.location.model.borrow_mut();
    (model.position, model.activity) = (program.steps.len(), Activity::Serving);
    drop(model);
    Ok(main.location)
}

/// Whether the error tells of a loss that the run survives.
pub fn is_survived(error: &Error) -> bool {
    error.kind() == ErrorKind::Lost && error.rank().is_none()
}

struct Main {
    location: Rc<Location>,
    objects: [Option<Rc<Object<Piece>>>; MAX_OBJECTS],
}

impl Main {
    /// Takes steps up to the end of the program, or to the release of the innermost guard.
    fn take_steps<'a>(
        &mut self,
        steps: &mut impl Iterator<Item = (usize, &'a Step)>,
    ) -> Result<()> {
        let location = self.location.clone();
        while let Some((position, step)) = steps.next() {
            let Some(group) = self.group_of(step) else { continue };
            location.model.borrow_mut().position = position;
            match step {
                Step::Local { action: Action::Release, .. } => return Ok(()),
                &Step::Local { action: Action::Guard { object, exclusive }, .. } => {
                    let Some(guarded) = self.objects[object].clone() else {
                        assert!(location.knows_of_loss(), "object {object} is missing");
                        self.take_steps(steps)?;
                        continue;
                    };
                    let _guard = (
                        exclusive.then(|| guarded.local_mut()),
                        (!exclusive).then(|| guarded.local()),
                    );
                    location.model.borrow_mut().objects[object].guard = Some(exclusive);
                    location.model.borrow_mut().objects[object].was_guarded = true;
                    self.take_steps(steps)?;
                    location.model.borrow_mut().objects[object].guard = None;
                }
                &Step::Local { action: Action::Drop { object }, .. } => self.objects[object] = None,
                &Step::Register { object } => {
                    let registered = group.register(Piece { location: location.clone(), object });
                    location.handles.borrow_mut()[object] = Some(registered.handle());
                    location.model.borrow_mut().objects[object].registered = true;
                    self.objects[object] = Some(Rc::new(registered));
                }
                _ => {
                    location.model.borrow_mut().activity = Activity::Serving;
                    match self.take_serving_step(step, position, &group) {
                        Err(error) if group.is_resilient() && is_survived(&error) => {
                            location.model.borrow_mut().interrupted_at.get_or_insert(position);
                        }
                        outcome => outcome?,
                    }
                    location.model.borrow_mut().activity = Activity::Private;
                }
            }
            location.model.borrow_mut().finish_step(location.knows_of_loss());
        }
        Ok(())
    }

    /// The group that takes a step, if this location has a part in it.
    fn group_of(&self, step: &Step) -> Option<Group> {
        let group = match *step {
            Step::Local { location, .. } => {
                (location == self.location.world.rank()).then_some(WORLD)?
            }
            Step::Register { object } => self.location.program.objects[object].group,
            Step::Split { group, .. }
            | Step::Tolerant { group, .. }
            | Step::Collective { group, .. }
            | Step::Fence { group, .. } => group,
        };
        self.location.groups.borrow()[group].clone()
    }

    fn take_serving_step(&mut self, step: &Step, position: usize, group: &Group) -> Result<()> {
        let location = &self.location;
        match *step {
            Step::Local { action: Action::Call(id), .. } => location.call(id)?,
            Step::Local { action: Action::Await(id), .. } => location.await_reply(id)?,
            Step::Local { action: Action::Flush, .. } => group.flush(),
            Step::Local { action: Action::Poll, .. } => drop(group.poll()?),
            Step::Local { action: Action::Compute { microseconds }, .. } => {
                location.model.borrow_mut().activity = Activity::Private;
                crate::support::compute(group, Duration::from_micros(microseconds));
            }
            Step::Split { ref keys, ref parts, .. } => {
                let me = location.world.rank();
                let members = |part: usize| &location.program.groups[part].members;
                let part = *parts.iter().find(|&&part| members(part).contains(&me)).unwrap();
                let split = group.split(part, keys[group.rank()])?;
                assert_eq!((split.size(), members(part)[split.rank()]), (members(part).len(), me));
                location.groups.borrow_mut()[part] = Some(split);
            }
            Step::Tolerant { part, .. } => {
                let tolerant = group.tolerant()?;
                location.groups.borrow_mut()[part] = Some(tolerant);
            }
            Step::Collective { kind, .. } => collective(group, kind, position)?,
            Step::Fence { kind: Fence::Group, .. } => group.fence()?,
            Step::Fence { kind: Fence::Object(object), .. } => {
                self.objects[object].as_ref().unwrap().fence()?
            }
            Step::Fence { kind: Fence::IntoInner(object), .. } => {
                let owned = self.objects[object].take().and_then(Rc::into_inner).unwrap();
                assert_eq!(owned.into_inner()?.object, object);
            }
            Step::Local { .. } | Step::Register { .. } => unreachable!("{step:?} does not serve"),
        }
        Ok(())
    }
}

/// Values name their step and rank, and are reduced by concatenation, so that any mix-up shows.
fn collective(group: &Group, kind: Collective, position: usize) -> Result<()> {
    let (rank, size) = (group.rank(), group.size());
    let value = |rank: usize| position << 16 | rank;
    let values = |end: usize| Vec::from_iter((0..end).map(value));
    let mine = value(rank);
    match kind {
        Collective::Barrier => group.barrier()?,
        Collective::AllReduce => {
            assert_eq!(group.all_reduce(vec![mine], concatenate)?, values(size))
        }
        Collective::AllGather => assert_eq!(group.all_gather(mine)?, values(size)),
        Collective::AllToAll => {
            let received = group.all_to_all((0..size).map(|to| (mine, to)).collect())?;
            assert_eq!(received, Vec::from_iter((0..size).map(|from| (value(from), rank))));
        }
        Collective::Scan => assert_eq!(group.scan(vec![mine], concatenate)?, values(rank + 1)),
        Collective::ExclusiveScan => {
            assert_eq!(
                group.exclusive_scan(vec![mine], concatenate)?,
                (rank > 0).then(|| values(rank))
            );
        }
        Collective::Broadcast { root } => {
            assert_eq!(group.broadcast(root, (rank == root).then_some(mine))?, value(root))
        }
        Collective::Reduce { root } => {
            assert_eq!(
                group.reduce(root, vec![mine], concatenate)?,
                (rank == root).then(|| values(size))
            );
        }
        Collective::Gather { root } => {
            assert_eq!(group.gather(root, mine)?, (rank == root).then(|| values(size)))
        }
        Collective::Scatter { root } => {
            assert_eq!(group.scatter(root, (rank == root).then(|| values(size)))?, mine)
        }
    }
    Ok(())
}
