//! The vocabulary and rules of a review: who takes part, what they answer, and how scores become
//! a verdict. No clock, file or network.

mod answer;
mod blind;
mod evidence;
mod finding;
mod firmness;
mod likeness;
mod proposal;
mod rebuttal;
mod role;
mod rubric;
mod scores;
mod shape;
mod task;
mod verdict;

pub(crate) use answer::{Answer, Form};
pub(crate) use blind::{Aliases, Disguise};
pub(crate) use evidence::{Check, Citation};
pub(crate) use finding::{Attack, Critique, Finding, FindingId, Findings, Intervention, Severity};
pub(crate) use firmness::{Firmness, Flip};
pub(crate) use likeness::comparison_warnings;
pub(crate) use proposal::Proposal;
pub(crate) use rebuttal::{Rebuttal, Response, Stance};
pub(crate) use role::{BySide, Policy, Role, Side};
pub(crate) use rubric::{Criterion, Rubric};
pub(crate) use scores::{Compliance, Order, Scores};
pub(crate) use shape::Shape;
pub(crate) use task::{Step, Task, Topology};
pub(crate) use verdict::{Ballot, Outcome, SignOff, Tally, Verdict, WINNING_MARGIN};

#[cfg(test)]
mod properties;
