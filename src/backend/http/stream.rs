//! Turning a response's bytes into JSON events, within limits on size and time.

use std::io;
use std::ops::Range;
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::Response;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout_at};
use tokio_util::bytes::Bytes;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::wire::{Decoder, Draft};
use super::{Api, Endpoint};

/// A token takes a few hundred bytes on the wire. Far more means a server that ignores the limit.
const BYTES_PER_OUTPUT_TOKEN: u64 = 1_024;
const BASE_BYTES: u64 = 1 << 20;

/// Keep-alives reset the idle timer, but cannot do so for ever.
const IDLE_PERIODS_ON_KEEP_ALIVES: u32 = 5;

/// Waking for each token costs more than reading it. After a wait in this range, which means a
/// dense stream, the next tokens are left to gather.
const DENSE: Range<Duration> = Duration::from_millis(1)..Duration::from_millis(20);
const GATHER: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub(super) enum Break {
    #[error("sent nothing for {} s", .0.as_secs_f64())]
    Idle(Duration),
    #[error("sent far more than its output limit")]
    TooLarge,
    #[error("sent a malformed stream")]
    Malformed,
    #[error("closed the stream before the reply was finished")]
    Cut,
}

/// Feeds the response to `decoder` until the stream ends.
pub(super) async fn decode(
    endpoint: &Endpoint,
    response: Response,
    max_output: u64,
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
    overhear: &mut (dyn FnMut(&Value) + Send),
) -> Result<(), Break> {
    let patience = endpoint.idle_timeout * IDLE_PERIODS_ON_KEEP_ALIVES;
    let mut payloads = payloads(endpoint, response, BASE_BYTES + max_output * BYTES_PER_OUTPUT_TOKEN);
    let mut deadline = Instant::now() + patience;
    let mut waited = Duration::ZERO;
    while !draft.closed {
        if DENSE.contains(&waited) {
            tokio::time::sleep(GATHER).await;
        }
        let asked = Instant::now();
        let next = timeout_at(deadline, payloads.try_next()).await.map_err(|_| Break::Idle(patience))?;
        waited = asked.elapsed();
        match next?.as_deref().map(str::trim) {
            None | Some("[DONE]") => break,
            Some("") => {}
            Some(payload) => {
                let event: Value = serde_json::from_str(payload).map_err(|_| Break::Malformed)?;
                if event["type"] != "ping" {
                    deadline = Instant::now() + patience;
                }
                decoder.feed(&event, draft);
                overhear(&event);
            }
        }
    }
    Ok(())
}

fn payloads(
    endpoint: &Endpoint,
    response: Response,
    max_bytes: u64,
) -> BoxStream<'static, Result<String, Break>> {
    let (idle_timeout, mut received) = (endpoint.idle_timeout, 0);
    let bytes = response.bytes_stream().map(move |chunk| {
        let chunk =
            chunk.map_err(|error| if error.is_timeout() { Break::Idle(idle_timeout) } else { Break::Cut })?;
        received += chunk.len() as u64;
        if received > max_bytes { Err(Break::TooLarge) } else { Ok(chunk) }
    });
    if matches!(endpoint.api, Api::Ollama { .. }) {
        let lines = FramedRead::new(StreamReader::new(bytes.map_err(io::Error::other)), LinesCodec::new());
        let cause = |error| match error {
            tokio_util::codec::LinesCodecError::Io(error) => error.downcast().unwrap_or(Break::Malformed),
            _ => Break::Malformed,
        };
        return lines.map_err(cause).boxed();
    }
    // The parser would drop a last event that lacks its blank line.
    let terminated = bytes.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    let cause = |error| match error {
        sse_stream::Error::Body(error) => error.downcast().map_or(Break::Cut, |cause| *cause),
        _ => Break::Malformed,
    };
    SseByteStream::new(terminated).map_ok(|event| event.data.unwrap_or_default()).map_err(cause).boxed()
}
