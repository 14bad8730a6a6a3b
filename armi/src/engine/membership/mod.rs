//! Who is in which group, who is lost, and which way calls travel. It knows no other part.

mod group;
mod groups;
mod losses;
mod members;
mod per_group;
mod routes;

pub(crate) use group::{Depth, GroupInfo, GroupKind};
pub(super) use groups::Groups;
pub(super) use losses::{Losses, Survivors};
pub(crate) use members::Members;
pub(super) use per_group::PerGroup;
pub(super) use routes::Routes;
