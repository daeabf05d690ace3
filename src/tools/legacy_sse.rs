//! MCP's legacy SSE transport, which rmcp no longer has: replies come on one long GET, and its
//! first event says where to POST.

use std::error::Error;

use futures_util::{Sink, Stream, StreamExt, TryStreamExt, future, sink};
use reqwest::header::ACCEPT;
use reqwest::{Client, Url};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use sse_stream::SseByteStream;

/// The parser has no limit of its own on an event.
const MAX_STREAM_BYTES: usize = 64 << 20;

pub(super) async fn connect(
    client: Client,
    url: &Url,
) -> Result<
    (
        impl Sink<ClientJsonRpcMessage, Error = reqwest::Error> + Send + Unpin + use<>,
        impl Stream<Item = ServerJsonRpcMessage> + Send + Unpin + use<>,
    ),
    Box<dyn Error + Send + Sync>,
> {
    let response = client.get(url.clone()).header(ACCEPT, "text/event-stream").send().await?;
    let mut received = 0;
    let bytes =
        response.error_for_status().map_err(reqwest::Error::without_url)?.bytes_stream().try_take_while(
            move |chunk| {
                received += chunk.len();
                future::ok(received <= MAX_STREAM_BYTES)
            },
        );
    let mut events = SseByteStream::new(bytes).boxed();
    let endpoint = loop {
        let event = events.try_next().await?.ok_or("it did not say where to send requests")?;
        if event.event.as_deref() == Some("endpoint") {
            break url.join(event.data.unwrap_or_default().trim())?;
        }
    };
    if endpoint.origin() != url.origin() {
        return Err("it asked for requests at another address, which would get its headers".into());
    }
    let requests = sink::unfold((), move |(), message: ClientJsonRpcMessage| {
        let post = client.post(endpoint.clone()).json(&message);
        async {
            post.send()
                .await
                .and_then(reqwest::Response::error_for_status)
                .map(drop)
                .map_err(reqwest::Error::without_url)
        }
    });
    let replies = events.take_while(|event| future::ready(event.is_ok())).filter_map(|event| {
        future::ready(event.ok().and_then(|event| serde_json::from_str(&event.data?).ok()))
    });
    Ok((Box::pin(requests), replies))
}
