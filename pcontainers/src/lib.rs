//! Distributed containers for armi.

#![forbid(unsafe_code)]
