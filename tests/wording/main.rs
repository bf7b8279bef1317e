//! What people read, in each language.

mod catalogs;
mod messages;
