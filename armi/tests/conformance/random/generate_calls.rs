//! The calls of a random program, each with the tree of calls that it causes.

use super::generate::Generator;
use super::program::*;

/// Where a call is made.
#[derive(Clone, Copy)]
struct Origin {
    location: usize,
    cause: Option<usize>,
    /// The location is sure to have registered its objects up to this one.
    newest: usize,
    introduced: Option<usize>,
    may_wait: bool,
    /// How many more calls may follow in a chain.
    depth: usize,
}

impl Generator {
    /// Adds a call by `location`'s main program, or a burst of like calls, which can share a header.
    pub(super) fn calls_from(&mut self, location: usize, may_wait: bool) {
        let newest = self.program.objects.len() - 1;
        let origin = Origin {
            location,
            cause: None,
            newest,
            introduced: None,
            may_wait,
            depth: if self.is_flooding { 4 } else { self.dice.size(3) },
        };
        let Some(first) = self.call(origin) else { return };
        self.local(location, Action::Call(first));
        let Call { object, to, form, .. } = self.program.calls[first];
        if !form.is_tree() && self.dice.one_in(4) {
            for _ in 0..self.dice.size(4) {
                let again = self.call_like(Origin { depth: 0, ..origin }, object, to, form);
                self.local(location, Action::Call(again));
            }
        }
    }

    fn usable_object(&mut self, origin: Origin, in_group: Option<usize>) -> Option<usize> {
        self.dice.find(self.program.objects.len(), |object| {
            let spec = &self.program.objects[object];
            (object <= origin.newest || origin.introduced == Some(object))
                && spec.freed_from.is_none()
                && in_group.is_none_or(|group| group == spec.group)
                && self.program.members_of(object).contains(&origin.location)
        })
    }

    fn call(&mut self, origin: Origin) -> Option<usize> {
        let object = self.usable_object(origin, None)?;
        let size = self.program.members_of(object).len();
        // Order shows only between calls of one pair, which in a large group would hardly ever meet.
        let to = if self.dice.one_in(2) {
            (origin.location * 7 + 3) % size
        } else {
            self.dice.below(size)
        };
        let &ObjectSpec { group, guards, .. } = &self.program.objects[object];
        let form = match self.dice.below(26) {
            _ if self.is_flooding => Form::Text { bytes: 2048 + self.dice.size(15) },
            0 => Form::Try,
            1 => Form::Text { bytes: self.dice.size(15) },
            2 => Form::Slice { items: self.dice.size(15) },
            3..=4 => Form::Introduce { object: self.usable_object(origin, Some(group))? },
            5 if self.dice.below(size) < 8 => self.dice.pick(&[Form::Broadcast, Form::Reduce]),
            6..=8 => Form::Future,
            9..=10 => Form::Read,
            11 => Form::Promise,
            12..=13 if origin.may_wait && guards != Guards::Long => Form::Sync,
            20..=21 => Form::Unordered,
            22..=23 => {
                Form::Borrowed { bytes: self.dice.size(15), is_ordered: self.dice.one_in(2) }
            }
            24 => Form::BorrowedFuture { items: self.dice.size(13) },
            _ => Form::Async,
        };
        Some(self.call_like(origin, object, to, form))
    }

    fn call_like(&mut self, origin: Origin, object: usize, to: usize, form: Form) -> usize {
        let id = self.program.calls.len();
        let answer = match self.dice.below(6) {
            _ if !form.gives_a_reply() => Answer::Dropped,
            0 => Answer::Dropped,
            1..=2 if origin.cause.is_none() => Answer::Kept,
            _ => Answer::Then,
        };
        let ways = [Taking::AndThen, Taking::BlockOn, Taking::MapAsync, Taking::FuturesUnordered];
        let taking = if self.dice.one_in(2) { Taking::Directly } else { self.dice.pick(&ways) };
        let Origin { location: from, cause, .. } = origin;
        let (made_by_method, made_by_then) = (Vec::new(), Vec::new());
        self.program.calls.push(Call {
            object,
            from,
            to,
            form,
            answer,
            taking,
            cause,
            made_by_method,
            made_by_then,
        });

        let at_sender = Origin { cause: Some(id), may_wait: false, ..origin };
        if !form.is_tree() {
            let location = self.program.members_of(object)[to];
            let introduced =
                if let Form::Introduce { object } = form { Some(object) } else { None };
            self.program.calls[id].made_by_method =
                self.sequels(Origin { location, newest: object, introduced, ..at_sender });
        }
        match answer {
            Answer::Then => self.program.calls[id].made_by_then = self.sequels(at_sender),
            Answer::Kept => self.kept.push(id),
            Answer::Dropped => {}
        }
        id
    }

    fn sequels(&mut self, origin: Origin) -> Vec<usize> {
        let Some(depth) = origin.depth.checked_sub(1) else { return Vec::new() };
        let count = self.dice.pick(&[0, 1, 1, 1, 1, 2]);
        (0..count).filter_map(|_| self.call(Origin { depth, ..origin })).collect()
    }
}
