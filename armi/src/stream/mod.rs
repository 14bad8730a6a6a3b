//! Tree streams, after MRNet: a front end multicasts to back ends, and their packets are reduced on
//! the way up, without anyone entering a collective.
//!
//! ```
//! use armi::stream::{Network, Sum, Tree};
//!
//! armi::Runtime::threads(5).run(|world| {
//!     let network = Network::new(world, Tree::fan_out(2))?;
//!     if network.is_front_end() {
//!         let powers = network.stream("powers", Sum::<usize>::new()).open::<u32>()?;
//!         powers.send(&2)?;
//!         let wave = powers.recv()?.expect("the back ends answer");
//!         assert_eq!(wave.value, 1 + 4 + 9 + 16);
//!     } else {
//!         let powers = network.accept::<u32, usize>("powers")?;
//!         while let Some(exponent) = powers.recv()? {
//!             powers.send(world.rank().pow(exponent))?;
//!         }
//!     }
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```
//!
//! A [`Network`] lays a [`Tree`] over a group, and carries any number of streams. Each stream has
//! its own back ends, types, [`Filter`] and [`Synchrony`]. A back end's packets are numbered from 0,
//! and those of one number make a [`Wave`].
//!
//! An inner location passes packets on only while it polls or waits, as it does once it has returned
//! from the program. In a [resilient](crate::Runtime::resilient) run a stream survives the death of
//! any locations but the front end, if its filters are [recoverable](Filter::RECOVERABLE).

mod back_end;
mod builder;
mod filter;
mod front_end;
mod network;
mod node;
mod protocol;
mod tree;

pub use back_end::BackEnd;
pub use builder::StreamBuilder;
pub use filter::{
    Concat, DownFilter, Filter, Histogram, Max, Mean, Min, Reduction, Running, Sum, Union,
};
pub use front_end::{FrontEnd, Wave};
pub use network::Network;
pub use protocol::{NetworkStats, Synchrony};
pub use tree::Tree;
