//! The cockpit's speed, from outside: the real binary in a 160x45 pty, against a mock on loopback.
//!
//! `cargo bench --bench cockpit`
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::print_stdout,
    reason = "a benchmark prints, and may fail loudly"
)]

#[path = "../../tests/support/mod.rs"]
mod support;

#[cfg(target_os = "linux")]
mod measures;
#[cfg(target_os = "linux")]
mod probe;

fn main() {
    #[cfg(target_os = "linux")]
    measures::all();
    #[cfg(not(target_os = "linux"))]
    println!("This benchmark reads /proc, and so needs Linux.");
}
