//! The family `spill`.

fn main() {}
