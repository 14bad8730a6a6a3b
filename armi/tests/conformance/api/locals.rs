//! Values that a location keeps for its methods.

use std::rc::Rc;

use armi::{Attachment, ErrorKind, Group, Handle, Local, Result};
use testkit::Setup;

use crate::support::*;

fn methods_read_the_value_of_their_own_location(world: &Group) -> Result<()> {
    static SCALE: Local<usize> = Local::new();
    static OFFSET: Local<usize> = Local::new();
    SCALE.set(0);
    SCALE.set(10 * world.rank());
    OFFSET.set(1);
    let answer =
        world.register(()).sync_rmi(next(world), |(), ()| *SCALE.get() + *OFFSET.get(), ())?;
    assert_eq!(answer, 10 * next(world) + 1);
    Ok(())
}

/// Under MPI both runs are on the thread that calls `run`.
fn a_value_outlives_the_pieces_and_ends_with_its_run(setup: &Setup) {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    static READS: Local<Arc<AtomicUsize>> = Local::new();
    struct Reader;
    impl Drop for Reader {
        fn drop(&mut self) {
            READS.get().fetch_add(1, Relaxed);
        }
    }
    for _ in 0..2 {
        let reads = Arc::new(AtomicUsize::new(0));
        let program = |world: &Group| {
            assert!(READS.try_get().is_none());
            READS.set(reads.clone());
            let _piece = world.register(Reader);
            Ok(())
        };
        let locations_here = setup.run(program).unwrap().len();
        assert_eq!((reads.load(Relaxed), Arc::strong_count(&reads)), (locations_here, 1));
    }
}

fn reading_an_unset_value_names_the_line(setup: &Setup) {
    static UNSET: Local<u16> = Local::new();
    let error = setup.failure(|_| {
        UNSET.get(); // line: unset
        Ok(())
    });
    assert_eq!(error.kind(), ErrorKind::Misuse);
    assert_mentions(&error, &["Local<u16>", "not been set"]);
    assert_names_lines(&error, &["unset"]);
}

#[test]
#[should_panic = "inside a run"]
fn a_value_cannot_be_set_outside_a_run() {
    static EARLY: Local<u8> = Local::new();
    EARLY.set(1);
}

fn a_handle_finds_what_is_attached_until_that_is_dropped(world: &Group) -> Result<()> {
    type Piece = Option<Attachment>;
    let object = world.register_with(|handle| Some(handle.attach(Rc::new(world.rank()))));
    let find = |_: &mut Piece, handle: Handle<Piece>| handle.attached::<usize>().map(|rank| *rank);
    assert_eq!(object.sync_rmi(next(world), find, object.handle())?, Some(next(world)));
    assert_eq!(object.attached::<u8>(), None);
    assert_eq!(world.register(()).attached::<usize>(), None);
    world.fence()?;
    *object.local_mut() = None;
    assert_eq!(object.attached::<usize>(), None);
    Ok(())
}

fn a_second_attachment_is_refused(setup: &Setup) {
    let error = setup.failure(|world| {
        let object = world.register(());
        let _first = object.attach(Rc::new(1));
        let _second = object.attach(Rc::new(2)); // line: second
        Ok(())
    });
    assert_names_lines(&error, &["second"]);
}

testkit::everywhere!(
    methods_read_the_value_of_their_own_location,
    a_value_outlives_the_pieces_and_ends_with_its_run,
    reading_an_unset_value_names_the_line,
    a_handle_finds_what_is_attached_until_that_is_dropped,
    a_second_attachment_is_refused,
);
