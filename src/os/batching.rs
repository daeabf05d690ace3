//! Reading fast streams in batches, without waking for each token.
//!
//! A task that sleeps between reads is not enough, because the system still wakes the runtime's thread for every
//! packet that arrives. So while every call is waiting for its next read, that thread sleeps as well.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A longer delay saves more CPU, but the end of every reply is seen up to this much later.
const READ_DELAY: Duration = Duration::from_millis(40);
/// Streams are read this often only to notice their end. Their text is not shown as often, so its decoding can wait.
const READS_IN_A_BATCH: u64 = 3;
/// The runtime's timers are rounded up to this.
const TIMER_STEP: Duration = Duration::from_millis(1);

struct OpenCalls {
    all: usize,
    waiting: usize,
    /// When the waiting ones read again. They share this, so that they wake together.
    next_read: Option<Instant>,
    reads: u64,
}

fn open_calls() -> MutexGuard<'static, OpenCalls> {
    static CALLS: Mutex<OpenCalls> = Mutex::new(OpenCalls { all: 0, waiting: 0, next_read: None, reads: 0 });
    CALLS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Counts something for as long as it lives.
pub(crate) struct CallCount(fn(&mut OpenCalls) -> &mut usize);

impl CallCount {
    fn of(count: fn(&mut OpenCalls) -> &mut usize) -> Self {
        *count(&mut open_calls()) += 1;
        Self(count)
    }
}

impl Drop for CallCount {
    fn drop(&mut self) {
        *self.0(&mut open_calls()) -= 1;
    }
}

/// A model call holds this while it runs, so that nothing that it waits for is delayed.
pub(crate) fn count_call() -> CallCount {
    CallCount::of(|calls| &mut calls.all)
}

/// All streams begin a new batch when this changes, so that one frame can show the text of them all.
pub(crate) fn batch_number() -> u64 {
    open_calls().reads / READS_IN_A_BATCH
}

/// Returns the [`batch_number`] at the time of that read.
pub(crate) async fn wait_for_next_read() -> u64 {
    let (now, _waiting) = (Instant::now(), CallCount::of(|calls| &mut calls.waiting));
    let (next_read, reads) = {
        let mut calls = open_calls();
        calls.next_read = calls.next_read.filter(|time| *time > now);
        calls.reads += u64::from(calls.next_read.is_none());
        (*calls.next_read.get_or_insert(now + READ_DELAY), calls.reads)
    };
    tokio::time::sleep_until(next_read.into()).await;
    reads / READS_IN_A_BATCH
}

/// For a runtime with one worker to call whenever that has nothing to do.
pub(crate) fn sleep_between_reads() {
    let next_read = Some(open_calls())
        .filter(|calls| calls.waiting > 0 && calls.waiting == calls.all)
        .and_then(|calls| calls.next_read);
    if let Some(left) = next_read.and_then(|time| time.checked_duration_since(Instant::now())) {
        std::thread::sleep(left + TIMER_STEP);
    }
}
