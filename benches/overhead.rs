//! The product's own cost in CPU and memory: a 13-call review against a mock that answers at once.
//!
//! `cargo bench --bench overhead`, or with `-- BRIEF [FLAGS]` for a brief of your own.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::print_stdout,
    reason = "a benchmark prints, and may fail loudly"
)]

#[path = "../tests/support/mod.rs"]
mod support;

#[cfg(unix)]
fn main() {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;
    use support::mock::{Mock, Reply};
    use support::sandbox::{ANTHROPIC, CHAT, OPENAI, Sandbox};

    const RUNS: usize = 9;
    let children = || getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    let cpu_ms = || (children().user_time() + children().system_time()).num_milliseconds();
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    for (wire, flags) in [("Messages", ANTHROPIC), ("Responses", OPENAI), ("Chat Completions", CHAT)] {
        let mut summary = String::new();
        let mut times = [0; RUNS].map(|_| {
            let mock = Mock::start(Reply::realistic);
            let sandbox = Sandbox::new(&mock);
            if let Some(brief) = arguments.first() {
                sandbox.write("brief.md", std::fs::read(brief).unwrap());
            }
            let before = cpu_ms();
            sandbox.review(&format!("{flags} {}", arguments.get(1..).unwrap_or_default().join(" "))).exits(0);
            summary = format!(
                "{} requests, {} skipped, {}",
                mock.requests().len(),
                sandbox.skips().len(),
                sandbox.outcome()
            );
            cpu_ms() - before
        });
        times.sort_unstable();
        println!(
            "{wire}: {} ms of CPU (median of {RUNS}; at most {}); {summary}",
            times[RUNS / 2],
            times[RUNS - 1]
        );
    }
    let unit = if cfg!(target_os = "macos") { 1 << 20 } else { 1 << 10 };
    println!("Peak memory of any run: {:.1} MiB", children().max_rss() as f64 / f64::from(unit));
}

#[cfg(not(unix))]
fn main() {
    println!("This benchmark needs getrusage, and so Unix.");
}
