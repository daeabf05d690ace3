//! A terminal cockpit for architecture reviews by AI roles, under a USD cap that holds.
//!
//! The command line is the supported interface. `docs/architecture.md` has the code map: a module
//! imports only from the rows below its own, and a test holds it to that.

mod cli;

mod server;
mod tui;

mod config;

mod engine;

mod agent;

mod backend;

mod store;
mod tools;

mod report;

mod run;

mod budget;
mod review;
mod text;

pub use cli::main;
