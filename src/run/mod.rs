//! A run as data: its plan, its events, and the pure fold from events to its state.
//!
//! The engine, the cockpit and `resume` all know a run only through this fold, so they cannot
//! disagree. No clock, file or network.

mod agenda;
mod call;
mod command;
mod event;
mod fit;
mod fork;
mod needs;
mod plan;
mod spending;
mod state;
mod transcript;

pub(crate) use call::{Call, CallStatus};
pub(crate) use command::{Command, Refusal, Retry};
pub(crate) use event::{CallEvent, Channel, Event, FORMAT, Fold, Record, Revision, Skip, SkipReason};
pub(crate) use fit::Misfit;
pub(crate) use needs::OutputRoom;
pub(crate) use plan::{Brief, Cap, Connectors, Effort, Hold, Plan, Seat};
pub(crate) use state::RunState;
pub use state::Status;
pub(crate) use transcript::{Entries, Entry};
