//! End-to-end tests, which drive the real binary.

#[macro_use]
mod harness;

mod api;
mod bad_input;
mod commands;
mod coordinator;
mod story;
mod workers;
