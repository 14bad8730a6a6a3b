//! The ten promises in their order, with a test for each sentence. What only shows from outside a process is in `processes`.

mod p01_order;
mod p02_atomic;
mod p03_methods;
mod p04_guards;
mod p05_fence;
mod p05_phases;
mod p06_lifetimes;
mod p07_progress;
mod p08_memory;
mod p09_deadlock;
mod p09_failure;
mod p09_mismatch;
mod p10_safety;
