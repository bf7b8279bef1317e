//! One file per family of commands. The doc comments on the arguments are the help.

pub mod answer;
pub mod boards;
pub mod create;
pub mod doctor;
pub mod edit;
pub mod explain;
pub mod files;
pub mod gates;
pub mod gc;
pub mod hermes;
pub mod import;
pub mod kanban;
pub mod links;
pub mod list;
pub mod mcp;
pub mod moves;
pub mod notify;
pub mod pipeline;
pub mod planning;
pub mod quota;
pub mod roster;
pub mod serve;
pub mod show;
pub mod watch;
pub mod work;
