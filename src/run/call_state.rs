//! The state of one call in a run: its task, its progress, its cost and its answer.

use jiff::Timestamp;

use super::Seat;
use crate::budget::{CallId, Price, Reservation, Usage, Usd};
use crate::call::{CallEvent, CallTranscript, CapKind, Channel, ReadingCount, Skip, TranscriptEntry};
use crate::review::{Answer, Task};
use crate::text::ReplyText;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CallState {
    pub(crate) id: CallId,
    pub(crate) task: Task,
    pub(crate) backend: String,
    pub(crate) model: String,
    pub(crate) cap_kind: CapKind,
    pub(crate) price: Price,
    pub(crate) status: CallStatus,
    pub(crate) transcript: CallTranscript,
    pub(crate) reading: ReadingCount,
    /// When its first request was sent. Until then it is waiting for a free slot at the backend.
    pub(crate) sent_at: Option<Timestamp>,
    pub(crate) ended_at: Option<Timestamp>,
    pub(crate) usage: Usage,
    pub(crate) requests: u32,
    /// A request never reported its usage, so its whole reservation was charged.
    pub(crate) estimated: bool,
    /// Its prompt was shortened to fit its cap or the model's context.
    pub(crate) abridged: bool,
    /// Its answer is from the run that this one was forked from.
    pub(crate) inherited: bool,
    /// How many events it has had. A view compares this to see whether it must be drawn again.
    pub(crate) events: u64,
    /// For a critique, how many findings its role had raised before it.
    pub(crate) earlier_findings: usize,
    /// When the open request first streamed.
    pub(crate) streaming_since: Option<Timestamp>,
    /// The reservation of the request that is in flight.
    pub(super) open: Option<Reservation>,
    pub(super) streamed_bytes: u64,
    /// The size of the streamed answer that was accepted, without any thinking in its text.
    pub(super) answer_bytes: Option<usize>,
    /// The bytes of its prompts and tool results so far.
    pub(super) context_bytes: u64,
    /// The input tokens of its last request that settled.
    pub(super) last_input: u64,
    /// What its requests would have cost without the provider's cache.
    pub(super) uncached_cost: Usd,
    /// The human asked for it to be made again.
    pub(crate) retried: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CallStatus {
    Running,
    Answered(Answer),
    Skipped(Skip),
}

impl CallState {
    pub(super) fn new(id: CallId, task: Task, seat: Option<&Seat>, earlier_findings: usize) -> Self {
        Self {
            id,
            task,
            backend: seat.map(|seat| seat.backend.clone()).unwrap_or_default(),
            model: seat.map(|seat| seat.model.clone()).unwrap_or_default(),
            cap_kind: seat.map_or(CapKind::Hard, |seat| seat.cap_kind),
            price: seat.map(|seat| seat.price).unwrap_or_default(),
            status: CallStatus::Running,
            transcript: CallTranscript::default(),
            reading: ReadingCount::default(),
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
            answer_bytes: None,
            context_bytes: 0,
            last_input: 0,
            uncached_cost: Usd::ZERO,
            retried: false,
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
            TranscriptEntry::Text(Channel::Answer, text) => Some(text.as_str()),
            _ => None,
        })
    }

    pub(super) fn end(&mut self, at: Timestamp, status: CallStatus) {
        self.events += 1;
        self.ended_at = Some(at);
        self.status = status;
        self.answer_bytes =
            self.answer().and(self.raw_answers().last()).map(|raw| ReplyText::parse(raw).answer_bytes());
    }

    /// Drops what only a screen shows, which takes most of a call's memory.
    pub(crate) fn shorten_transcript(&mut self) {
        let has_answer = self.answer().is_some();
        self.transcript.retain(|entry| match entry {
            TranscriptEntry::Prompt(_) | TranscriptEntry::Tool(..) => false,
            // Text that gave no answer is saved in the run's folder.
            TranscriptEntry::Text(..) => !has_answer,
            TranscriptEntry::Note(_) | TranscriptEntry::Warning(_) => true,
        });
    }

    pub(super) fn apply(&mut self, at: Timestamp, event: &CallEvent) {
        self.events += 1;
        self.transcript.apply(event);
        self.reading.apply(event);
        match event {
            CallEvent::Prompted { system, text, abridged, .. } => {
                self.abridged |= abridged;
                if system.is_some() {
                    self.context_bytes = 0;
                }
                self.context_bytes += system.iter().chain([text]).map(String::len).sum::<usize>() as u64;
            }
            CallEvent::Reserved { reservation, .. } => {
                self.open = Some(*reservation);
                self.sent_at.get_or_insert(at);
                self.requests += 1;
            }
            CallEvent::Streamed { text, .. } => {
                self.streaming_since.get_or_insert(at);
                self.streamed_bytes += text.len() as u64;
            }
            CallEvent::Settled { usd, usage, estimated, .. } => {
                (self.open, self.streaming_since, self.streamed_bytes, self.last_input) =
                    (None, None, 0, usage.total_input());
                let cached = usage.cache_read > 0 || usage.cache_write > 0;
                self.uncached_cost += if cached { self.price.uncached_cost(usage) } else { *usd };
                self.usage += *usage;
                self.estimated |= estimated;
            }
            CallEvent::ToolUsed { output, .. } => self.context_bytes += output.len() as u64,
            CallEvent::Noted { .. } | CallEvent::Warned { .. } => {}
            CallEvent::Skipped { skip, .. } => self.end(at, CallStatus::Skipped(skip.clone())),
        }
    }
}
