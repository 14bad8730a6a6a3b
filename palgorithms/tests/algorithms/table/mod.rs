//! Grouping and joining rows by key.
