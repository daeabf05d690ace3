//! What people and scripts read of a run, derived from its state alone.

mod bill;
mod comparison;
mod context;
mod decision;
mod diagram;
mod documents;
mod files;
mod grounds;
mod judgment;
mod ledger;
mod news;
mod seating;
mod summary;
mod totals;

pub(crate) use bill::{bill_json, usage_table};
pub(crate) use comparison::{Compared, compare};
pub(crate) use decision::{Decision, Remark};
pub(crate) use documents::{blueprint, decision_markdown, decision_page, decision_record};
pub(crate) use files::{DECISION_FILE, PAGE_FILE, run_files};
pub(crate) use grounds::{Cited, ConstraintRow, EVIDENCE_NOTICE, constraints, evidence, result, revision};
pub(crate) use judgment::{decision_json, judgment};
pub(crate) use ledger::{Change, Fate};
pub(crate) use news::{News, Topic, findings_at_pause};
pub(crate) use seating::{SeatRow, Seating};
pub(crate) use summary::Summary;
pub(crate) use totals::{Charged, Grouping, Total, totals};

/// Said wherever the demo's figures are shown.
pub(crate) const SCRIPTED_NOTICE: &str = "This is a scripted demo. No model is called, no money is spent, and the scores do not respond to your edits.";
