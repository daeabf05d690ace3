//! What people and scripts read of a run, derived from its state alone.

mod bill;
mod decision;
mod files;
mod markdown;
mod seating;

pub(crate) use bill::usage_table;
pub(crate) use decision::{Decision, Fate, Remark};
pub(crate) use files::{DECISION_FILE, run_files};
pub(crate) use markdown::decision_markdown;
pub(crate) use seating::{SeatRow, Seating};

/// Said wherever the demo's figures are shown.
pub(crate) const SCRIPTED_NOTICE: &str = "This is a scripted demo. No model is called, no money is spent, and the scores do not respond to your edits.";
