//! Log analytics.

fn main() {}
