//! End-to-end tests, which drive the real binary.

#[macro_use]
mod harness;

mod api;
mod attach;
mod attention;
mod backups;
mod bad_input;
mod commands;
mod coordinator;
mod gates;
mod hosts;
mod import;
mod isolation;
mod kanban;
mod live_settings;
mod mcp;
mod newcomer;
mod page;
mod pipelines;
mod planning;
#[cfg(target_os = "linux")]
mod plugin;
mod proof;
#[cfg(target_os = "linux")]
mod runtimes;
mod story;
mod workers;
mod workspaces;
