//! `armi::survey`: measuring a machine, planning on it, and contracts.

mod contracts;
mod keeping;
mod measuring;
mod planning;
mod support;

testkit::suite!();
