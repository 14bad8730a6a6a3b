//! HTTP for servers and agents: listening, the token, the limits, and the form of answers.

mod client;
mod connection_file;
mod listener;
mod messages;
mod stop;
mod tls;

pub(crate) use client::send;
pub(crate) use connection_file::{Connection, random_hex};
pub(crate) use listener::{Listener, runtime};
pub(crate) use messages::{Answer, Refusal, Request, json, stream};
pub(crate) use stop::Stop;
