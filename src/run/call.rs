//! What is known of one call.

use jiff::Timestamp;

use super::{CallEvent, Channel, Hold, Seat, Skip};
use crate::budget::{CallId, Price, Reservation, Usage, Usd};
use crate::review::{Answer, Task};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Call {
    pub(crate) id: CallId,
    pub(crate) task: Task,
    pub(crate) backend: String,
    pub(crate) model: String,
    pub(crate) hold: Hold,
    pub(crate) price: Price,
    pub(crate) status: CallStatus,
    pub(crate) transcript: Vec<Entry>,
    /// When its first request left. Until then it waits for its turn at the backend.
    pub(crate) sent_at: Option<Timestamp>,
    pub(crate) ended_at: Option<Timestamp>,
    pub(crate) usage: Usage,
    pub(crate) requests: u32,
    /// Some of its cost is a whole reservation, charged for want of final usage.
    pub(crate) estimated: bool,
    pub(crate) abridged: bool,
    /// Its answer is from the run that this one was forked from.
    pub(crate) inherited: bool,
    /// How many events it has had, which tells a view that it has changed.
    pub(crate) events: u64,
    /// For a critique, how many findings its role had raised before it.
    pub(crate) earlier_findings: usize,
    /// When the open request first streamed.
    pub(crate) streaming_since: Option<Timestamp>,
    pub(super) open: Option<Reservation>,
    pub(super) streamed_bytes: u64,
    /// The bytes of its prompts and tool results so far.
    pub(super) context_bytes: u64,
    pub(super) last_input: u64,
    pub(super) uncached_cost: Usd,
    /// The human asked for it to be made again.
    pub(super) retried: bool,
    /// Whether streamed text starts a new entry, because a new request has begun.
    pub(super) fresh_request: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CallStatus {
    Running,
    Answered(Answer),
    Skipped(Skip),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    /// As the model wrote it: raw JSON, with its tokens for the proposals.
    Text(Channel, String),
    /// The exact text of a message to the model.
    Prompt(String),
    /// Its summary, and what it returned.
    Tool(String, String),
    Note(String),
    Warning(String),
}

impl Call {
    pub(super) fn new(id: CallId, task: Task, seat: Option<&Seat>, earlier_findings: usize) -> Self {
        Self {
            id,
            task,
            backend: seat.map(|seat| seat.backend.clone()).unwrap_or_default(),
            model: seat.map(|seat| seat.model.clone()).unwrap_or_default(),
            hold: seat.map_or(Hold::Hard, |seat| seat.hold),
            price: seat.map(|seat| seat.price).unwrap_or_default(),
            status: CallStatus::Running,
            transcript: Vec::new(),
            sent_at: None,
            ended_at: None,
            usage: Usage::default(),
            requests: 0,
            estimated: false,
            abridged: false,
            inherited: false,
            events: 0,
            earlier_findings,
            streaming_since: None,
            open: None,
            streamed_bytes: 0,
            context_bytes: 0,
            last_input: 0,
            uncached_cost: Usd::ZERO,
            retried: false,
            fresh_request: true,
        }
    }

    pub(crate) fn answer(&self) -> Option<&Answer> {
        match &self.status {
            CallStatus::Answered(answer) => Some(answer),
            _ => None,
        }
    }

    pub(crate) fn skip(&self) -> Option<&Skip> {
        match &self.status {
            CallStatus::Skipped(skip) => Some(skip),
            _ => None,
        }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.status == CallStatus::Running
    }

    /// Each answer that it streamed, valid or not.
    pub(crate) fn raw_answers(&self) -> impl Iterator<Item = &str> {
        self.transcript.iter().filter_map(|entry| match entry {
            Entry::Text(Channel::Answer, text) => Some(text.as_str()),
            _ => None,
        })
    }

    pub(super) fn end(&mut self, at: Timestamp, status: CallStatus) {
        self.events += 1;
        self.ended_at = Some(at);
        self.status = status;
    }

    pub(super) fn apply(&mut self, at: Timestamp, event: &CallEvent) {
        self.events += 1;
        match event {
            CallEvent::Prompted { system, text, abridged, .. } => {
                self.abridged |= abridged;
                if system.is_some() {
                    self.context_bytes = 0;
                }
                for message in system.iter().chain([text]) {
                    self.context_bytes += message.len() as u64;
                    self.transcript.push(Entry::Prompt(message.clone()));
                }
            }
            CallEvent::Reserved { reservation, .. } => {
                self.open = Some(*reservation);
                self.sent_at.get_or_insert(at);
                self.requests += 1;
                self.fresh_request = true;
            }
            CallEvent::Streamed { channel, text, .. } => {
                self.streaming_since.get_or_insert(at);
                self.streamed_bytes += text.len() as u64;
                let fresh = std::mem::take(&mut self.fresh_request);
                match self.transcript.last_mut() {
                    Some(Entry::Text(open, so_far)) if open == channel && !fresh => so_far.push_str(text),
                    _ => self.transcript.push(Entry::Text(*channel, text.clone())),
                }
            }
            CallEvent::Settled { usd, usage, estimated, .. } => {
                (self.open, self.streaming_since, self.streamed_bytes, self.last_input) =
                    (None, None, 0, usage.total_input());
                let cached = usage.cache_read > 0 || usage.cache_write > 0;
                self.uncached_cost += if cached { self.price.uncached_cost(usage) } else { *usd };
                self.usage += *usage;
                self.estimated |= estimated;
            }
            CallEvent::ToolUsed { summary, output, .. } => {
                self.context_bytes += output.len() as u64;
                self.transcript.push(Entry::Tool(summary.clone(), output.clone()));
            }
            CallEvent::Noted { message, .. } => self.transcript.push(Entry::Note(message.clone())),
            CallEvent::Warned { message, .. } => self.transcript.push(Entry::Warning(message.clone())),
            CallEvent::Skipped { skip, .. } => self.end(at, CallStatus::Skipped(skip.clone())),
        }
    }
}
