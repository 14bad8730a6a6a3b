//! One location's piece of a network: it runs the stations, and carries their messages as calls.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::{Rc, Weak};
use std::time::Duration;

use super::filter::{DownFilter, Filter, Filters, unpack_filters};
use super::protocol::{Context, Layout, Message, NetworkStats, Role, Roster, Station, Terms};
use crate::{Group, Handle, LossWatch, Object, Result, Timer, Wire, caller, fail, uninterrupted};

/// Streams are numbered from 1, in the order in which they are opened.
pub type StreamId = u64;

/// The code that depends on a stream's types. An inner location never names them: it learns them
/// from the method that brings the stream's messages.
#[derive(Clone, Copy)]
pub struct Kind {
    post: fn(Handle<Rc<Node>>, usize, StreamId, Message),
    unpack: fn(&[u8]) -> Result<Box<dyn Filters>>,
}

impl Kind {
    pub fn of<F: Filter, G: DownFilter<D>, D: Wire>() -> Self {
        Self {
            post: |handle, to, id, message| {
                let method = |node: &mut Rc<Node>, (id, message)| {
                    node.receive(Self::of::<F, G, D>(), caller(), id, message)
                };
                handle.try_rmi(to, method, (id, message));
            },
            unpack: unpack_filters::<F, G, D>,
        }
    }
}

struct Stream {
    station: Station,
    kind: Kind,
    alarm: Option<(Duration, Timer)>,
}

struct State {
    context: Context,
    streams: BTreeMap<StreamId, Stream>,
    /// Streams reach a location in order, so an earlier one that is not here has ended.
    latest: StreamId,
    /// Whether the program can still accept a stream.
    is_attended: bool,
}

pub struct Node {
    pub group: Group,
    pub layout: Rc<Layout>,
    handle: Handle<Rc<Node>>,
    this: Weak<Node>,
    state: RefCell<State>,
    /// What the stations have said. After [`Node::release`] it waits here for the next poll or fence.
    unposted: RefCell<VecDeque<(Kind, usize, StreamId, Message)>>,
    _watch: LossWatch,
}

/// The program's hold on a node, shared by the network and the ends of its streams.
pub struct Hold {
    pub node: Rc<Node>,
    _object: Object<Rc<Node>>,
}

impl Hold {
    /// Collective over a tolerant group.
    #[track_caller]
    pub fn register(group: &Group, layout: Layout) -> Self {
        let object = group.register_with(|handle| Node::new(group, Rc::new(layout), handle));
        object.before_fence(|node| node.post());
        let node = object.local().clone();
        Self { node, _object: object }
    }
}

/// A callback that leaves the node free to go.
fn callback<A>(node: &Weak<Node>, f: fn(&Node, A) -> Result<()>) -> impl Fn(A) + use<A> {
    let node = node.clone();
    move |argument| {
        if let Some(node) = node.upgrade() {
            f(&node, argument).unwrap_or_else(|error| fail(error));
            node.post();
        }
    }
}

impl Node {
    fn new(group: &Group, layout: Rc<Layout>, handle: Handle<Rc<Node>>) -> Rc<Self> {
        let context = Context {
            group: group.clone(),
            layout: layout.clone(),
            lost: Default::default(),
            stats: NetworkStats::default(),
            outbox: Vec::new(),
        };
        let state = State { context, streams: BTreeMap::new(), latest: 0, is_attended: true };
        Rc::new_cyclic(|this| Self {
            group: group.clone(),
            layout,
            handle,
            this: this.clone(),
            state: RefCell::new(state),
            unposted: RefCell::default(),
            _watch: group.on_loss(callback(this, Self::lose)),
        })
    }

    /// On the front end, starts a stream.
    pub fn open(&self, kind: Kind, terms: Terms, roster: Roster) -> Result<StreamId> {
        let id = self.state.borrow().latest + 1;
        self.add(kind, id, None, terms, roster)?;
        self.post_and_flush();
        Ok(id)
    }

    fn add(
        &self,
        kind: Kind,
        id: StreamId,
        parent: Option<usize>,
        terms: Terms,
        roster: Roster,
    ) -> Result<()> {
        let filters = (kind.unpack)(&terms.filters)?;
        let mut state = self.state.borrow_mut();
        let mut station = Station::open(&mut state.context, parent, terms, roster, filters);
        if !state.is_attended && station.role() == Role::Offered {
            station.close_back_end();
        }
        state.latest = id;
        state.streams.insert(id, Stream { station, kind, alarm: None });
        drop(state);
        self.advance(id)
    }

    fn receive(&self, kind: Kind, from: usize, id: StreamId, message: Message) -> Result<()> {
        let is_open = self.state.borrow().streams.contains_key(&id);
        let is_new = id > self.state.borrow().latest;
        match message {
            message if is_open => {
                self.change(id, |station, context| station.handle(context, from, message))??;
            }
            Message::Attach(terms, roster) if is_new => {
                self.add(kind, id, Some(from), terms, roster)?;
            }
            Message::Attach(..) => {
                self.unposted.borrow_mut().push_back((kind, from, id, Message::Ended));
            }
            _ => {}
        }
        self.post();
        Ok(())
    }

    fn lose(&self, rank: usize) -> Result<()> {
        self.state.borrow_mut().context.lost.insert(rank);
        let mut streams = self.find(|_| true).into_iter();
        streams.try_for_each(|id| self.change(id, |station, context| station.lose(context, rank)))
    }

    /// The streams that `wanted` picks, in order.
    pub fn find(&self, wanted: impl Fn(&Station) -> bool) -> Vec<StreamId> {
        let streams = &self.state.borrow().streams;
        streams.iter().filter(|(_, stream)| wanted(&stream.station)).map(|(id, _)| *id).collect()
    }

    pub fn look<R>(&self, id: StreamId, f: impl FnOnce(&Station) -> R) -> R {
        f(&self.state.borrow().streams[&id].station)
    }

    /// Changes a station for the program, and sends what follows from it at once.
    pub fn act<R>(
        &self,
        id: StreamId,
        f: impl FnOnce(&mut Station, &mut Context) -> R,
    ) -> Result<R> {
        let result = self.change(id, f);
        self.post_and_flush();
        result
    }

    /// Changes a station from a `drop`, where no method may run. What follows is sent at the next
    /// poll or wait, so an error on its way out of the program remains the run's first cause.
    pub fn release(&self, id: StreamId, f: impl FnOnce(&mut Station, &mut Context)) {
        if !std::thread::panicking() {
            self.change(id, f).unwrap_or_else(|error| fail(error));
            let post = callback(&self.this, |_, ()| Ok(()));
            self.group.after(Duration::ZERO, move || post(()));
        }
    }

    /// Closes this location's end of every stream that the program has not accepted, now or later.
    pub fn stop_accepting(&self) {
        self.state.borrow_mut().is_attended = false;
        for id in self.find(|station| station.role() == Role::Offered) {
            self.release(id, |station, _| station.close_back_end());
        }
    }

    pub fn stats(&self) -> NetworkStats {
        self.state.borrow().context.stats
    }

    fn advance(&self, id: StreamId) -> Result<()> {
        self.change(id, |_, _| ())
    }

    fn change<R>(
        &self,
        id: StreamId,
        f: impl FnOnce(&mut Station, &mut Context) -> R,
    ) -> Result<R> {
        let State { context, streams, .. } = &mut *self.state.borrow_mut();
        let stream = streams.get_mut(&id).expect("a station lives as long as it is in use");
        let result = f(&mut stream.station, context);
        let advanced = stream.station.advance(context);
        let letters = context.outbox.drain(..).map(|(to, message)| (stream.kind, to, id, message));
        self.unposted.borrow_mut().extend(letters);
        self.set_alarm(id, stream);
        if stream.station.is_spent() {
            streams.remove(&id);
        }
        advanced.map(|()| result)
    }

    fn set_alarm(&self, id: StreamId, stream: &mut Stream) {
        let deadline = stream.station.deadline();
        if deadline == stream.alarm.as_ref().map(|(time, _)| *time) {
            return;
        }
        let alarm = deadline.map(|time| {
            let ring = callback(&self.this, Self::advance);
            (time, self.group.after(time.saturating_sub(self.group.now()), move || ring(id)))
        });
        if let Some((_, timer)) = std::mem::replace(&mut stream.alarm, alarm) {
            timer.cancel();
        }
    }

    fn post(&self) {
        uninterrupted(|| {
            for (kind, to, id, message) in self.unposted.borrow_mut().drain(..) {
                (kind.post)(self.handle, to, id, message);
            }
        });
    }

    fn post_and_flush(&self) {
        self.post();
        self.group.flush();
    }
}
