//! `armi::survey`: measuring a machine, planning on it, and contracts.

mod contracts;
mod keeping;
mod measuring;
mod planning;
mod reports;
mod support;

testkit::suite!();
