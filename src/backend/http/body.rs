//! Reading a response's body in batches.
//!
//! The HTTP library hands over one chunk at a time, and a chunk is usually one token. Waking a whole review for
//! each costs more CPU than decoding it, so a small task of its own collects them.

use std::ops::Range;
use std::time::Duration;

use futures_util::FutureExt;
use reqwest::Response;
use tokio::sync::mpsc;
use tokio::task::yield_now;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::os::batching;

/// If the wait for a chunk was in this range, tokens are arriving quickly, so it pays to wait for several.
const FAST_STREAM_WAIT: Range<Duration> = Duration::from_millis(1)..Duration::from_millis(20);
const FULL_BATCH_BYTES: usize = 64 << 10;

pub(super) struct BatchedBody {
    batches: mpsc::Receiver<Vec<u8>>,
    _reader: AbortOnDropHandle<()>,
}

impl BatchedBody {
    pub(super) fn of(response: Response) -> Self {
        let (sender, batches) = mpsc::channel(1);
        Self { batches, _reader: AbortOnDropHandle::new(tokio::spawn(read(response, sender))) }
    }

    /// `None` once the body has ended or its connection has broken.
    pub(super) async fn next(&mut self) -> Option<Vec<u8>> {
        self.batches.recv().await
    }
}

/// What is known of a body after a batch of it has been read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BodyFlow {
    /// Each chunk is passed on as soon as it arrives.
    Slow,
    /// Chunks are collected until the batch ends.
    Fast,
    Ended,
}

async fn read(mut response: Response, batches: mpsc::Sender<Vec<u8>>) {
    let mut flow = BodyFlow::Slow;
    while flow != BodyFlow::Ended {
        let mut batch = Vec::new();
        flow = match flow {
            BodyFlow::Fast => read_fast(&mut response, &mut batch).await,
            _ => read_slow(&mut response, &mut batch).await,
        };
        if !batch.is_empty() && batches.send(batch).await.is_err() {
            return;
        }
    }
}

async fn read_slow(response: &mut Response, batch: &mut Vec<u8>) -> BodyFlow {
    let waiting_since = Instant::now();
    let Ok(Some(first)) = response.chunk().await else { return BodyFlow::Ended };
    let is_fast = FAST_STREAM_WAIT.contains(&waiting_since.elapsed());
    batch.extend_from_slice(&first);
    if add_what_has_arrived(response, batch).await {
        return BodyFlow::Ended;
    }
    if is_fast && batch.len() < FULL_BATCH_BYTES { BodyFlow::Fast } else { BodyFlow::Slow }
}

async fn read_fast(response: &mut Response, batch: &mut Vec<u8>) -> BodyFlow {
    let first_number = batching::batch_number();
    loop {
        let number = batching::wait_for_next_read().await;
        let bytes_before = batch.len();
        if add_what_has_arrived(response, batch).await {
            return BodyFlow::Ended;
        }
        // It does not pay to wait if the stream has paused, or if more is ready than a batch holds.
        if batch.len() == bytes_before || batch.len() >= FULL_BATCH_BYTES {
            return BodyFlow::Slow;
        }
        if number != first_number {
            return BodyFlow::Fast;
        }
    }
}

/// Returns whether the body has ended.
async fn add_what_has_arrived(response: &mut Response, batch: &mut Vec<u8>) -> bool {
    while batch.len() < FULL_BATCH_BYTES {
        tokio::select! {
            biased;
            chunk = response.chunk() => match chunk {
                Ok(Some(chunk)) => batch.extend_from_slice(&chunk),
                Ok(None) | Err(_) => return true,
            },
            // This lets the connection's own task run. One turn is not enough, as an earlier wake-up may end it.
            () = yield_now().then(|()| yield_now()) => break,
        }
    }
    false
}
