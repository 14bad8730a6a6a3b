//! A runtime for SPMD programs.
