//! The store's tests. Each runs on SQLite and on PostgreSQL, on simulated time, through the public
//! door. `scripts/test -p andon-store` starts the PostgreSQL that they need.

#[macro_use]
mod harness;

mod asks;
mod attention;
mod authority;
mod backups;
mod bad_input;
mod boards;
mod budgets;
mod cards;
mod dependencies;
mod explain;
mod failed_writes;
mod gates;
mod holds;
mod lanes;
mod opening;
mod page;
mod pipelines;
mod planning;
mod processes;
mod quota;
mod random_play;
mod resources;
mod review;
mod roster;
mod routines;
mod runs;
mod views;
