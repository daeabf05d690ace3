//! One trait over everything that can answer a prompt.
//!
//! A backend never decides what may be spent. It asks the [`Meter`] before each request that it
//! sends, and reports what each one used.

mod demo;
mod http;

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;

pub(crate) use demo::{Demo, DemoRepo, Pace};
pub(crate) use http::{Api, Endpoint, HttpBackend, Secret, Server};

use crate::budget::{Price, Reservation, Usage, Usd};
use crate::review::Shape;
use crate::run::{Channel, Effort};
use crate::tools::{ToolOutput, ToolSpec};

pub(crate) trait Backend: Send + Sync {
    /// The provider's own count of the request's input tokens, if it gives one.
    fn count_input<'a>(&'a self, _request: &'a Request) -> BoxFuture<'a, Result<Option<u64>, Failure>> {
        Box::pin(async { Ok(None) })
    }

    /// Streams one reply. Dropping the future cancels it.
    fn send<'a>(
        &'a self,
        request: &'a Request,
        meter: &'a dyn Meter,
    ) -> BoxFuture<'a, Result<Reply, Failure>>;
}

/// Lent to a backend for one call.
pub(crate) trait Meter: Sync {
    /// Holds the worst case of one request, lowering `max_output` to what the money can buy.
    fn reserve(&self, max_input: u64, max_output: u64) -> BoxFuture<'_, Result<Reservation, Failure>>;

    /// A reservation that is never settled is charged in full.
    fn settle(&self, receipt: Receipt);

    fn stream(&self, channel: Channel, text: &str);

    fn warn(&self, message: String);
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// Names the call in logs. No model sees it.
    pub(crate) label: String,
    pub(crate) model: String,
    pub(crate) price: Price,
    pub(crate) effort: Effort,
    pub(crate) system: String,
    /// Only ever appended to or cut back: some providers refuse a history that was edited.
    pub(crate) turns: Vec<Turn>,
    /// They stay listed after `tools_open` turns false, for the same reason.
    pub(crate) tools: Vec<ToolSpec>,
    pub(crate) tools_open: bool,
    pub(crate) schema_name: &'static str,
    pub(crate) shape: Shape,
    pub(crate) max_input: u64,
    pub(crate) max_output: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Turn {
    User(String),
    Assistant {
        /// The reply in its backend's own form, signatures and all.
        echo: Value,
        /// The provider's count of everything up to and including this turn.
        tokens_so_far: Option<u64>,
    },
    ToolResults(Vec<(ToolCall, ToolOutput)>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ToolCall {
    pub(crate) id: String,
    pub(crate) name: String,
    /// JSON, as the model wrote it.
    pub(crate) arguments: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Reply {
    pub(crate) text: String,
    pub(crate) tool_calls: Vec<ToolCall>,
    pub(crate) ending: Ending,
    pub(crate) echo: Value,
    /// Left for the caller to settle, so that it can store the answer first.
    pub(crate) receipt: Receipt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Finished,
    /// By the output limit or the context window.
    CutShort,
    Refused,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Receipt {
    pub(crate) reservation: Reservation,
    pub(crate) charge: Charge,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Charge {
    /// The provider refused the request, or never got it.
    Nothing,
    /// Final usage, with the provider's own figure for its cost if it gives one.
    Used(Usage, Option<Usd>),
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Failure {
    /// The cause, and what to do about it. It holds no key.
    pub(crate) message: String,
    pub(crate) recovery: Recovery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recovery {
    GiveUp,
    /// The server is busy, and may have said for how long.
    Wait(Option<Duration>),
    /// The connection or the stream broke.
    Resend,
    /// The backend has dropped an option that the server refused, so the next request differs.
    Adapted,
    /// The prompt is too long for the model.
    Shorten,
}

impl Recovery {
    pub(crate) fn after(self, message: impl Into<String>) -> Failure {
        Failure { message: message.into(), recovery: self }
    }
}
