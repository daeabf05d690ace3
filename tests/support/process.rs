//! What Linux has counted for a process that is still running.

use std::fs;
use std::time::Duration;

fn sum_over_threads(process: u32, field: usize) -> u64 {
    let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let counts = threads.flatten().flat_map(|thread| fs::read_to_string(thread.path().join("schedstat")));
    counts.map(|counts| counts.split_whitespace().nth(field).unwrap().parse::<u64>().unwrap()).sum()
}

/// Of the threads that are alive.
pub(crate) fn cpu(process: u32) -> Duration {
    Duration::from_nanos(sum_over_threads(process, 0))
}

/// Of every thread that it has had, to 10 ms.
pub(crate) fn total_cpu(process: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let ticks = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(2);
    Duration::from_millis(10 * ticks.map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>())
}

/// How often any thread was given a core.
pub(crate) fn wake_ups(process: u32) -> u64 {
    sum_over_threads(process, 2)
}

/// `VmRSS` is what it holds now, and `VmHWM` the most that it has held.
pub(crate) fn mebibytes(process: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}
