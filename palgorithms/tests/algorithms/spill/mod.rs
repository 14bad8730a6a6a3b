//! Sorting data that is larger than memory.
