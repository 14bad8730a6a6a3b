//! The family `tables`.

fn main() {}
