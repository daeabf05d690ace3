//! What is known of one call.

use jiff::Timestamp;

use super::{CallEvent, Channel, Hold, Skip};
use crate::budget::{CallId, Usage};
use crate::review::{Answer, Task};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Call {
    pub(crate) id: CallId,
    pub(crate) task: Task,
    pub(crate) backend: String,
    pub(crate) model: String,
    pub(crate) hold: Hold,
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
    Tool(String),
    Note(String),
    Warning(String),
}

impl Call {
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
        self.ended_at = Some(at);
        self.status = status;
    }

    pub(super) fn apply(&mut self, at: Timestamp, event: &CallEvent) {
        match event {
            CallEvent::Prompted { abridged, .. } => self.abridged |= abridged,
            CallEvent::Reserved { .. } => {
                self.sent_at.get_or_insert(at);
                self.requests += 1;
                self.fresh_request = true;
            }
            CallEvent::Streamed { channel, text, .. } => {
                let fresh = std::mem::take(&mut self.fresh_request);
                match self.transcript.last_mut() {
                    Some(Entry::Text(open, so_far)) if open == channel && !fresh => so_far.push_str(text),
                    _ => self.transcript.push(Entry::Text(*channel, text.clone())),
                }
            }
            CallEvent::Settled { usage, estimated, .. } => {
                self.usage += *usage;
                self.estimated |= estimated;
            }
            CallEvent::ToolUsed { summary, .. } => self.transcript.push(Entry::Tool(summary.clone())),
            CallEvent::Noted { message, .. } => self.transcript.push(Entry::Note(message.clone())),
            CallEvent::Warned { message, .. } => self.transcript.push(Entry::Warning(message.clone())),
            CallEvent::Skipped { skip, .. } => self.end(at, CallStatus::Skipped(skip.clone())),
        }
    }
}
