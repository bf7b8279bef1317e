//! The store's tests. Each runs on SQLite and on PostgreSQL, on simulated time, through the public
//! door. `scripts/test -p andon-store` starts the PostgreSQL that they need.

#[allow(unused)]
#[macro_use]
mod harness;

mod cards;
