//! What a journal records. These types are the file format: a field may be added with a default,
//! and nothing may be renamed or removed.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Plan;
use crate::budget::{CallId, Ledger, RequestId, Reservation, Usage, Usd};
use crate::review::{Answer, Intervention, SignOff, Task, Verdict};

/// The version of the log's format.
pub(crate) const FORMAT: u32 = 1;

/// One line of a journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record<E> {
    /// From 1, without gaps.
    pub(crate) seq: u64,
    pub(crate) at: Timestamp,
    #[serde(flatten)]
    pub(crate) event: E,
}

/// State that is nothing but its events, folded. Anything that makes paid calls has one.
pub(crate) trait Fold: Sized + Send + 'static {
    type Event: Serialize + DeserializeOwned + From<CallEvent> + Send;

    /// `None` if a journal cannot start with this record.
    fn begin(first: &Record<Self::Event>) -> Option<Self>;

    fn apply(&mut self, record: &Record<Self::Event>);

    /// Like [`Self::apply`], for the writer's own copy, which need not keep what only readers show.
    fn keep(&mut self, record: &Record<Self::Event>) {
        self.apply(record);
    }

    fn ledger(&self) -> &Ledger;
}

/// An event of a review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Event {
    Started {
        format: u32,
        plan: Box<Plan>,
    },
    /// Carries the plan again, since `resume` may change seats and the budget.
    Resumed {
        plan: Box<Plan>,
    },
    CallOpened {
        call: CallId,
        task: Task,
        cap: Usd,
    },
    Answered {
        call: CallId,
        answer: Answer,
    },
    Paused,
    Intervened {
        intervention: Intervention,
    },
    /// At the pause, a call of Round 1 that gave no answer is to be made again under this cap.
    Retried {
        task: Task,
        cap: Usd,
    },
    /// Takes back the last intervention.
    Undone,
    Continued,
    Finished {
        verdict: Verdict,
    },
    SignedOff {
        sign_off: SignOff,
    },
    Canceled,
    /// The state of the repository when the architects began to read it.
    Inspected {
        revision: Revision,
    },
    /// The calls before this were made, and paid for, by the run of this name.
    Forked {
        parent: String,
    },
    #[serde(untagged)]
    Call(CallEvent),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Revision {
    pub(crate) commit: String,
    /// There were changes that were not committed.
    pub(crate) dirty: bool,
}

/// What happens inside any call to a model, whoever makes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum CallEvent {
    /// The exact text of a message to the model. Only the opening one has `system`.
    Prompted {
        call: CallId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        system: Option<String>,
        text: String,
        /// Earlier answers were shortened to fit the cap or the model's context.
        abridged: bool,
    },
    /// On disk before the request is sent.
    Reserved {
        call: CallId,
        #[serde(flatten)]
        reservation: Reservation,
    },
    Streamed {
        call: CallId,
        channel: Channel,
        text: String,
    },
    /// `estimated`: no final usage came, so the whole reservation is charged.
    Settled {
        call: CallId,
        request: RequestId,
        usd: Usd,
        usage: Usage,
        estimated: bool,
    },
    ToolUsed {
        call: CallId,
        summary: String,
        output: String,
    },
    /// A retry, a repair or the like.
    Noted {
        call: CallId,
        message: String,
    },
    /// Something that bears on how far to trust the run. The decision repeats it.
    Warned {
        call: CallId,
        message: String,
    },
    /// The call ended without an answer.
    Skipped {
        call: CallId,
        #[serde(flatten)]
        skip: Skip,
    },
}

impl CallEvent {
    /// Settles a request whose usage never came. Hanging up need not stop a provider's billing, so
    /// all that was reserved counts as spent.
    pub(crate) fn forfeit(call: CallId, reservation: Reservation) -> Self {
        let Reservation { request, usd, max_input, max_output } = reservation;
        let usage = Usage { input: max_input, output: max_output, ..Usage::default() };
        Self::Settled { call, request, usd, usage, estimated: true }
    }

    pub(crate) fn call(&self) -> CallId {
        match *self {
            Self::Prompted { call, .. }
            | Self::Reserved { call, .. }
            | Self::Streamed { call, .. }
            | Self::Settled { call, .. }
            | Self::ToolUsed { call, .. }
            | Self::Noted { call, .. }
            | Self::Warned { call, .. }
            | Self::Skipped { call, .. } => call,
        }
    }
}

impl Event {
    /// The call that this is about.
    pub(crate) fn call(&self) -> Option<CallId> {
        match self {
            Self::CallOpened { call, .. } | Self::Answered { call, .. } => Some(*call),
            Self::Call(event) => Some(event.call()),
            _ => None,
        }
    }

    /// Whether it only adds to what a call has read or written.
    pub(crate) fn is_transcript(&self) -> bool {
        matches!(
            self,
            Self::Call(CallEvent::Prompted { .. } | CallEvent::Streamed { .. } | CallEvent::ToolUsed { .. })
        )
    }

    pub(super) fn call_mut(&mut self) -> Option<&mut CallId> {
        match self {
            Self::CallOpened { call, .. }
            | Self::Answered { call, .. }
            | Self::Call(
                CallEvent::Prompted { call, .. }
                | CallEvent::Reserved { call, .. }
                | CallEvent::Streamed { call, .. }
                | CallEvent::Settled { call, .. }
                | CallEvent::ToolUsed { call, .. }
                | CallEvent::Noted { call, .. }
                | CallEvent::Warned { call, .. }
                | CallEvent::Skipped { call, .. },
            ) => Some(call),
            _ => None,
        }
    }
}

impl From<CallEvent> for Event {
    fn from(event: CallEvent) -> Self {
        Self::Call(event)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Channel {
    Answer,
    Thinking,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Skip {
    pub(crate) reason: SkipReason,
    /// The cause, and what to do about it.
    pub(crate) message: String,
    /// The HTTP status with which the provider refused it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) status: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SkipReason {
    /// Its own cap ran out.
    Cap,
    /// The run's budget could not cover it.
    Budget,
    Failed,
    /// Its answer was still invalid after a repair.
    Invalid,
    Interrupted,
}

impl SkipReason {
    pub(crate) fn because(self, message: impl Into<String>) -> Skip {
        Skip { reason: self, message: message.into(), status: None }
    }
}
