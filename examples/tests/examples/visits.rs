//! The example `visits`.
