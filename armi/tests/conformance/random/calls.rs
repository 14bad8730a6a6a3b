//! Makes and serves the calls of a random program.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use armi::{Group, Handle, Reply, Responder, Result, caller};
use futures::stream::{FuturesUnordered, StreamExt};

use super::model::{Activity, Model, Stamp};
use super::program::*;

/// What a location's main program and its methods share.
pub struct Location {
    pub program: Arc<Program>,
    pub world: Group,
    pub groups: RefCell<Vec<Option<Group>>>,
    pub model: RefCell<Model>,
    pub handles: RefCell<[Option<Handle<Piece>>; MAX_OBJECTS]>,
    pub kept: RefCell<BTreeMap<usize, Reply<Vec<usize>>>>,
}

pub struct Piece {
    pub location: Rc<Location>,
    pub object: usize,
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.location.model.borrow_mut().free(self.object);
    }
}

impl Piece {
    /// The body of every method. Its answer names the call and the location.
    fn serve(&self, stamp: Stamp) -> Vec<usize> {
        let location = &self.location;
        location.model.borrow_mut().receive(self.object, caller(), stamp);
        let call = &location.program.calls[stamp.call];
        let is_cut_off = match location.program.is_tolerant(self.object) {
            true => location.world.is_lost(call.from),
            false => location.knows_of_loss(),
        };
        assert!(!is_cut_off, "call {} ran after the loss that cut it off", stamp.call);
        location.finish_method(&call.made_by_method);
        vec![stamp.call, location.world.rank()]
    }

    fn form_of(&self, stamp: Stamp) -> Form {
        self.location.program.calls[stamp.call].form
    }

    fn serve_text(&mut self, (stamp, text): (Stamp, String)) {
        assert_eq!(self.form_of(stamp), Form::Text { bytes: text.len() });
        assert!(
            text == text_of(stamp.call, text.len()),
            "the text of call {} is damaged",
            stamp.call
        );
        self.serve(stamp);
    }

    fn serve_slice(&mut self, stamp: Stamp, items: &[u32]) {
        assert_eq!(self.form_of(stamp), Form::Slice { items: items.len() });
        assert!(
            items == items_of(stamp.call, items.len()),
            "the slice of call {} is damaged",
            stamp.call
        );
        self.serve(stamp);
    }

    /// The stamp and the text, in one.
    fn serve_borrowed(&mut self, both: &str) {
        let (stamp, text) = both.split_once('\n').unwrap();
        let stamp: Stamp = serde_json::from_str(stamp).unwrap();
        assert!(matches!(self.form_of(stamp), Form::Borrowed { bytes, .. } if bytes == text.len()));
        assert!(text == text_of(stamp.call, text.len()), "the text of {} is damaged", stamp.call);
        self.serve(stamp);
    }

    fn serve_tuple(&mut self, (text, stamp, items): (&str, Stamp, &[u32])) -> Vec<usize> {
        assert_eq!(self.form_of(stamp), Form::BorrowedFuture { items: items.len() });
        let is_whole = text == text_of(stamp.call, items.len() % 9);
        assert!(is_whole && items == items_of(stamp.call, items.len()), "call {}", stamp.call);
        self.serve(stamp)
    }

    fn serve_introduction(&mut self, (stamp, object, handle): (Stamp, usize, Handle<Piece>)) {
        self.location.handles.borrow_mut()[object] = Some(handle);
        self.serve(stamp);
    }

    fn serve_fallibly(&mut self, stamp: Stamp) -> Result<()> {
        self.serve(stamp);
        Ok(())
    }

    fn serve_promise(&mut self, (stamp, responder): (Stamp, Responder<Vec<usize>>)) {
        responder.respond(self.serve(stamp));
    }
}

/// Content with an odd period, so that a piece in the wrong place shows.
fn text_of(call: usize, bytes: usize) -> String {
    let mut text = format!("{call:07}").repeat(bytes / 7 + 1);
    text.truncate(bytes);
    text
}

fn items_of(call: usize, len: usize) -> Vec<u32> {
    let mut items = [call as u32, 1, 2].repeat(len / 3 + 1);
    items.truncate(len);
    items
}

pub fn concatenate<T>(mut left: Vec<T>, right: Vec<T>) -> Vec<T> {
    left.extend(right);
    left
}

impl Location {
    pub fn knows_of_loss(&self) -> bool {
        self.world.is_resilient() && !self.world.lost().is_empty()
    }

    /// Only a loss can keep a location from getting the handles that the generator counts on.
    fn handle(&self, object: usize) -> Option<Handle<Piece>> {
        let handle = self.handles.borrow()[object];
        assert!(
            handle.is_some() || self.knows_of_loss(),
            "the handle of object {object} is missing"
        );
        handle
    }

    pub fn call(self: &Rc<Self>, id: usize) -> Result<()> {
        let &Call { object, to, form, answer, taking, .. } = &self.program.calls[id];
        let carried = if let Form::Introduce { object } = form { object } else { object };
        let Some((handle, carried_handle)) = self.handle(object).zip(self.handle(carried)) else {
            return Ok(());
        };
        if form == Form::Sync && !self.model.borrow().may_wait_for(object) {
            return Ok(());
        }
        let stamp = self.model.borrow_mut().send(id);
        let one_way = |piece: &mut Piece, stamp| drop(piece.serve(stamp));
        let two_way = |piece: &mut Piece, stamp| piece.serve(stamp);
        let mut reply = None;
        match form {
            Form::Async => handle.async_rmi(to, one_way, stamp),
            Form::Try => handle.try_rmi(to, Piece::serve_fallibly, stamp),
            Form::Text { bytes } => {
                handle.async_rmi(to, Piece::serve_text, (stamp, text_of(id, bytes)))
            }
            Form::Slice { items } => {
                handle.slice_rmi(to, Piece::serve_slice, stamp, &items_of(id, items))
            }
            Form::Introduce { .. } => {
                handle.async_rmi(to, Piece::serve_introduction, (stamp, carried, carried_handle));
            }
            Form::Borrowed { bytes, is_ordered } => {
                let both = serde_json::to_string(&stamp).unwrap() + "\n" + &text_of(id, bytes);
                match is_ordered {
                    true => handle.ref_rmi(to, Piece::serve_borrowed, &both),
                    false => handle.unordered().ref_rmi(to, Piece::serve_borrowed, &both),
                }
            }
            Form::BorrowedFuture { items } => {
                let args = (&*text_of(id, items % 9), &stamp, &*items_of(id, items));
                reply = Some(handle.borrow_future_rmi(to, Piece::serve_tuple, args));
            }
            Form::Unordered => handle.unordered().async_rmi(to, one_way, stamp),
            Form::Broadcast => handle.broadcast_rmi(one_way, stamp),
            Form::Sync => self.check_answer(id, &handle.sync_rmi(to, two_way, stamp)?),
            Form::Future => reply = Some(handle.future_rmi(to, two_way, stamp)),
            Form::Read => reply = Some(handle.read_rmi(to, Piece::serve, stamp)),
            Form::Reduce => reply = Some(handle.reduce_rmi(two_way, stamp, concatenate)),
            Form::Promise => {
                // Of the object's group, so that a fence that covers the call covers the answer.
                let group = self.groups.borrow()[self.program.objects[object].group].clone();
                let (responder, promised) = group.unwrap().promise();
                handle.async_rmi(to, Piece::serve_promise, (stamp, responder));
                reply = Some(promised);
            }
        }
        if taking == Taking::AndThen {
            reply = reply.map(|reply| reply.and_then(Reply::from_value));
        }
        match (reply, answer) {
            (Some(reply), Answer::Kept) => drop(self.kept.borrow_mut().insert(id, reply)),
            (Some(reply), Answer::Then) => {
                let location = self.clone();
                reply.then(move |answer| {
                    location.model.borrow_mut().continue_after(id);
                    location.check_answer(id, &answer);
                    location.finish_method(&location.program.calls[id].made_by_then);
                });
            }
            _ => {}
        }
        Ok(())
    }

    /// Waits for the kept reply to call `id`, if that was made.
    pub fn await_reply(&self, id: usize) -> Result<()> {
        let call = &self.program.calls[id];
        let reply = self.kept.borrow_mut().remove(&id);
        assert!(reply.is_some() || self.knows_of_loss(), "the reply to call {id} is missing");
        let Some(reply) = reply.filter(|_| self.model.borrow().may_wait_for(call.object)) else {
            return Ok(());
        };
        let group = self.groups.borrow()[self.program.objects[call.object].group].clone().unwrap();
        if call.form == Form::Promise && self.program.is_tolerant(call.object) {
            // Nobody but the program knows who was to answer it.
            group.wait_until(|| reply.ready() || group.is_lost(call.to))?;
            if !reply.ready() {
                return Err(group.loss_of(call.to, "it was to answer"));
            }
        }
        let answer = match call.taking {
            Taking::Directly | Taking::AndThen => reply.value(),
            Taking::BlockOn => group.block_on(reply)?,
            Taking::MapAsync => Ok(group.map_async([reply], async |reply| reply.await)?.remove(0)),
            Taking::FuturesUnordered => {
                group.block_on(FuturesUnordered::from_iter([reply]).next())?.unwrap()
            }
        };
        self.check_answer(id, &answer?);
        Ok(())
    }

    fn finish_method(self: &Rc<Self>, calls: &[usize]) {
        for &id in calls {
            self.call(id).expect("only a call that waits can fail");
        }
        self.model.borrow_mut().activity = Activity::Serving;
    }

    pub fn check_answer(&self, id: usize, answer: &[usize]) {
        let targets = self.program.targets(&self.program.calls[id]);
        let expected: Vec<usize> = targets.iter().flat_map(|&target| [id, target]).collect();
        assert_eq!(answer, expected, "the answer to call {id}");
    }
}
