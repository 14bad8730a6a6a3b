//! Distributed algorithms for armi.

#![forbid(unsafe_code)]
