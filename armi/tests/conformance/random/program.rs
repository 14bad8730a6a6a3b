//! A random program as data. Groups, objects and calls are named by their index, locations by their world rank.

pub const MAX_OBJECTS: usize = 8;
pub const WORLD: usize = 0;

#[derive(Debug, Default)]
pub struct Program {
    pub groups: Vec<GroupSpec>,
    /// In the order of their registration.
    pub objects: Vec<ObjectSpec>,
    /// A call comes before those that it causes.
    pub calls: Vec<Call>,
    /// One order for all. Each location takes the steps that concern it, at its own pace.
    pub steps: Vec<Step>,
}

impl Program {
    pub fn members_of(&self, object: usize) -> &[usize] {
        &self.groups[self.objects[object].group].members
    }

    pub fn is_tolerant(&self, object: usize) -> bool {
        self.groups[self.objects[object].group].tolerant_from.is_some()
    }

    /// The locations on which a call runs.
    pub fn targets(&self, call: &Call) -> &[usize] {
        let members = self.members_of(call.object);
        if call.form.is_tree() { members } else { &members[call.to..=call.to] }
    }

    /// Whether `group` is `ancestor`, or was split from it in one or more steps.
    pub fn descends(&self, group: usize, ancestor: usize) -> bool {
        std::iter::successors(Some(group), |&group| self.groups[group].parent)
            .any(|group| group == ancestor)
    }
}

#[derive(Debug)]
pub struct GroupSpec {
    pub parent: Option<usize>,
    /// By rank in the group.
    pub members: Vec<usize>,
    /// For a tolerant group, the step after which all its members are known to have joined it.
    pub tolerant_from: Option<usize>,
}

#[derive(Debug)]
pub struct ObjectSpec {
    pub group: usize,
    pub guards: Guards,
    /// The first step that may free its pieces.
    pub freed_from: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guards {
    Never,
    /// Only around steps that do not wait.
    Brief,
    /// Also across waits and collectives. To wait for a reply from such an object could deadlock.
    Long,
}

#[derive(Debug)]
pub struct Call {
    pub object: usize,
    pub from: usize,
    /// A rank in the object's group.
    pub to: usize,
    pub form: Form,
    pub answer: Answer,
    pub taking: Taking,
    /// The call whose method, or whose `then`, makes this one.
    pub cause: Option<usize>,
    pub made_by_method: Vec<usize>,
    pub made_by_then: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Async,
    Try,
    Text {
        bytes: usize,
    },
    Slice {
        items: usize,
    },
    /// Carries the handle of another object of the group, which the receiver may not have registered yet.
    Introduce {
        object: usize,
    },
    /// A `str` by reference.
    Borrowed {
        bytes: usize,
        is_ordered: bool,
    },
    /// A tuple with a text and a slice, and a reply.
    BorrowedFuture {
        items: usize,
    },
    Unordered,
    Broadcast,
    Future,
    Read,
    Promise,
    Reduce,
    Sync,
}

impl Form {
    pub fn is_tree(self) -> bool {
        matches!(self, Form::Broadcast | Form::Reduce)
    }

    pub fn keeps_order(self) -> bool {
        !self.is_tree()
            && !matches!(self, Form::Unordered | Form::Borrowed { is_ordered: false, .. })
    }

    pub fn gives_a_reply(self) -> bool {
        matches!(
            self,
            Form::Future | Form::BorrowedFuture { .. } | Form::Read | Form::Promise | Form::Reduce
        )
    }
}

/// What becomes of a call's reply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Dropped,
    Then,
    /// Kept until an [`Action::Await`].
    Kept,
}

/// The way by which a reply's result is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Taking {
    Directly,
    AndThen,
    /// These three are for a kept reply.
    BlockOn,
    MapAsync,
    FuturesUnordered,
}

#[derive(Debug)]
pub enum Step {
    Local {
        location: usize,
        action: Action,
    },
    Register {
        object: usize,
    },
    /// `parts` are the new groups, by color. `keys` go by rank in `group`.
    Split {
        group: usize,
        keys: Vec<usize>,
        parts: Vec<usize>,
    },
    /// `part` is the new group.
    Tolerant {
        group: usize,
        part: usize,
    },
    Collective {
        group: usize,
        kind: Collective,
    },
    /// When it returns, the calls in `completes` must have run, and the objects in `frees` be freed.
    Fence {
        group: usize,
        kind: Fence,
        completes: Vec<usize>,
        frees: Vec<usize>,
    },
}

#[derive(Debug)]
pub enum Action {
    Call(usize),
    Await(usize),
    Flush,
    Poll,
    Compute {
        microseconds: u64,
    },
    Guard {
        object: usize,
        exclusive: bool,
    },
    /// Drops the guard that was taken last.
    Release,
    Drop {
        object: usize,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Collective {
    Barrier,
    AllReduce,
    AllGather,
    AllToAll,
    Scan,
    ExclusiveScan,
    Broadcast { root: usize },
    Reduce { root: usize },
    Gather { root: usize },
    Scatter { root: usize },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fence {
    Group,
    Object(usize),
    IntoInner(usize),
}

impl Step {
    /// The group whose members may get no call from after this step while they are inside it.
    pub fn separates(&self) -> Option<usize> {
        use Collective::{AllGather, AllReduce, AllToAll, Barrier};
        match *self {
            Step::Split { group, .. }
            | Step::Tolerant { group, .. }
            | Step::Fence { group, .. }
            | Step::Collective { group, kind: Barrier | AllReduce | AllGather | AllToAll } => {
                Some(group)
            }
            _ => None,
        }
    }
}
