//! A shared library that holds the runtime.

pub use armi::*;
