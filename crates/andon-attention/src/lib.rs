//! Acts on deadlines.

pub mod coordinator;
