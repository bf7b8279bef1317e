//! Acts on deadlines, and reaches people.

pub mod channels;
pub mod coordinator;
