//! Timing what a terminal shows, and reading what the kernel has counted for its process.

use std::borrow::Borrow;
use std::fs;
use std::time::{Duration, Instant};

use crate::support::terminal::Terminal;

/// How long `act` and the wait for `is_done` take together.
pub(crate) fn time<T: Borrow<Terminal>>(
    act: impl FnOnce() -> T,
    is_done: impl Fn(&Terminal) -> bool,
) -> Duration {
    let (started, subject) = (Instant::now(), act());
    let terminal = subject.borrow();
    while !is_done(terminal) {
        assert!(
            started.elapsed() < Duration::from_secs(30),
            "no answer on:\n{}",
            terminal.screen().contents()
        );
        std::thread::sleep(Duration::from_micros(100));
    }
    started.elapsed()
}

/// From a key to the end of its frame, on a screen that draws for no other reason.
pub(crate) fn time_frame(terminal: &mut Terminal, key: &str) -> Duration {
    let before = terminal.frame_end();
    time(|| &*terminal.press(key), |terminal| terminal.frame_end() > before)
}

/// In milliseconds.
pub(crate) fn percentile(times: &mut [Duration], percent: usize) -> String {
    times.sort_unstable();
    format!("{:.1} ms", times[(times.len() - 1) * percent / 100].as_secs_f64() * 1e3)
}

fn sum_over_threads(terminal: &Terminal, field: usize) -> u64 {
    let threads = fs::read_dir(format!("/proc/{}/task", terminal.process())).unwrap();
    let counts = threads.flatten().flat_map(|thread| fs::read_to_string(thread.path().join("schedstat")));
    counts.map(|counts| counts.split_whitespace().nth(field).unwrap().parse::<u64>().unwrap()).sum()
}

pub(crate) fn cpu(terminal: &Terminal) -> Duration {
    Duration::from_nanos(sum_over_threads(terminal, 0))
}

/// How often any thread was given a core.
pub(crate) fn wake_ups(terminal: &Terminal) -> u64 {
    sum_over_threads(terminal, 2)
}

pub(crate) fn resident_mebibytes(terminal: &Terminal) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", terminal.process())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}
