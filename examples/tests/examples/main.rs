//! The example programs, run as a user runs them.

mod word_count;
