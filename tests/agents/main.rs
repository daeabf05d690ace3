//! The real agent CLIs, MCP's reference server, and the official A2A and MCP clients, against a model
//! server on loopback.
//!
//! `cargo test --test agents` needs Linux, npm, Python and curl. It installs the versions in `package.json` under
//! `target`, and gives them dummy logins.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests may fail loudly")]
#![allow(clippy::print_stdout, reason = "one test prints the manual's table of soft caps")]

#[path = "../support/mod.rs"]
mod support;

mod caps;
mod connectors;
mod crew;
mod peers;
mod policies;
mod reviews;
mod sandboxes;
mod sdks;
mod take_over;
