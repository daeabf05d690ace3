//! What a decision says, apart from how it is laid out. `decision.md` and the cockpit both show it.

use serde::Serialize;

use crate::review::{
    Finding, Outcome, Proposal, Response, Severity, Side, Stance, Tally, Verdict, WINNING_MARGIN,
};
use crate::run::{Entry, RunState};
use crate::text::{counted, listed, rounded};

#[derive(Debug, Serialize)]
pub(crate) struct Decision<'a> {
    pub(crate) headline: String,
    pub(crate) explanation: String,
    /// Reasons to trust the verdict less.
    pub(crate) caveats: Vec<String>,
    /// The winner, or both proposals when there is none. The leader comes first.
    pub(crate) featured: Vec<Featured<'a>>,
    pub(crate) runner_up: Option<Featured<'a>>,
    /// What the judges say would change their minds.
    pub(crate) tests: Vec<Remark>,
    pub(crate) dissent: Vec<Remark>,
    pub(crate) interventions: Vec<&'a Finding>,
    /// Said when there are no interventions.
    pub(crate) review_note: &'static str,
    pub(crate) skipped: Vec<Remark>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Featured<'a> {
    pub(crate) side: Side,
    pub(crate) name: String,
    pub(crate) proposal: &'a Proposal,
    /// Conceded, disputed or unanswered, the gravest first.
    pub(crate) open: Vec<Fate<'a>>,
    /// The architect's changes for these are part of the design that was scored.
    pub(crate) mitigated: Vec<Fate<'a>>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Fate<'a> {
    pub(crate) finding: &'a Finding,
    pub(crate) response: Option<&'a Response>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Remark {
    pub(crate) lead: String,
    pub(crate) text: String,
}

impl<'a> Decision<'a> {
    pub(crate) fn of(state: &'a RunState, verdict: &Verdict) -> Self {
        let lead = verdict.winner.or(verdict.leader).unwrap_or(Side::A);
        let mut featured: Vec<_> =
            [lead, lead.other()].into_iter().filter_map(|side| feature(state, side)).collect();
        let runner_up = featured.pop_if(|last| verdict.winner.is_some_and(|winner| last.side != winner));
        let (headline, explanation) = outcome(state, verdict);
        let skips = state.current_calls().filter_map(|call| Some((call.task, call.skip()?)));
        Self {
            headline,
            explanation,
            caveats: caveats(state, verdict),
            featured,
            runner_up,
            tests: tests(state),
            dissent: verdict.winner.or(verdict.leader).map(|lead| dissent(state, lead)).unwrap_or_default(),
            interventions: state
                .findings
                .all()
                .iter()
                .filter(|finding| finding.is_touched_by_human())
                .collect(),
            review_note: if state.plan.pause {
                "None. No finding was vetoed, edited or added."
            } else {
                "None. The run did not pause for a human."
            },
            skipped: skips
                .map(|(task, skip)| Remark { lead: task.to_string(), text: skip.message.clone() })
                .collect(),
        }
    }
}

fn feature(state: &RunState, side: Side) -> Option<Featured<'_>> {
    let against = state.findings.surviving().filter(|finding| finding.attack.target == side);
    let mut fates: Vec<_> =
        against.map(|finding| Fate { finding, response: state.response(finding) }).collect();
    fates.sort_by_key(|fate| fate.finding.attack.severity);
    let (mitigated, open) = fates
        .into_iter()
        .partition(|fate| fate.response.is_some_and(|response| response.stance == Stance::Mitigated));
    Some(Featured {
        side,
        name: format!("Proposal {side}"),
        proposal: state.proposal(side)?,
        open,
        mitigated,
    })
}

fn outcome(state: &RunState, verdict: &Verdict) -> (String, String) {
    let side = verdict.winner.or(verdict.leader).unwrap_or(Side::A);
    let title = state.proposal(side).map_or("", |proposal| &proposal.title);
    let total = |side| verdict.totals[side].unwrap_or_default();
    let (own, other) = (rounded(total(side), 2), rounded(total(side.other()), 2));
    match verdict.outcome {
        Outcome::NoVerdict => {
            let missing = if state.sides().is_empty() {
                "No architect gave a proposal"
            } else {
                "No judge gave scores"
            };
            ("No verdict".into(), format!("{missing}. Resuming the run retries only what failed."))
        }
        Outcome::Walkover => (
            format!("Proposal {side} stands unopposed: {title}"),
            format!(
                "It scored {own} out of 10. The other architect gave no proposal, so it was not compared with anything."
            ),
        ),
        Outcome::Winner => {
            let both = if verdict.orders.len() > 1 { ", and led whichever was read first" } else { "" };
            (
                format!("Proposal {side} wins: {title}"),
                format!("It scored {own} out of 10, against {other} for Proposal {}{both}.", side.other()),
            )
        }
        Outcome::TooClose => {
            let lean = match verdict.leader {
                Some(_) => format!("It leans to Proposal {side}, by {own} to {other} out of 10."),
                None => format!("Both scored {own} out of 10."),
            };
            let why = if verdict.orders_agree() {
                format!("A win takes a margin of {WINNING_MARGIN}.")
            } else {
                "The lead depended on which proposal the judges read first.".into()
            };
            ("Too close to call".into(), format!("{lean} {why}"))
        }
    }
}

fn caveats(state: &RunState, verdict: &Verdict) -> Vec<String> {
    let one_order = match verdict.orders.as_slice() {
        [order] if verdict.margin.is_some() => Some(format!(
            "Only one order was scored, with Proposal {} first. A judge's preference for a position was not cancelled.",
            order.first
        )),
        _ => None,
    };
    let blockers = verdict.winner.and_then(|side| feature(state, side)).and_then(|winner| {
        let blocking = winner.open.iter().filter(|fate| fate.finding.attack.severity == Severity::Blocker);
        let ids: Vec<_> = blocking.map(|fate| fate.finding.id).collect();
        (!ids.is_empty()).then(|| format!("It has {}: {}.", counted(ids.len(), "open blocker"), listed(ids)))
    });
    let abridged =
        state.current_calls().filter(|call| call.abridged && call.answer().is_some()).map(|call| call.task);
    let abridged = Some(listed(abridged)).filter(|names| !names.is_empty());
    let abridged = abridged.map(|names| {
        format!("Earlier answers were abridged, to fit a cap or a context window, for {names}.")
    });
    let skips = state.current_calls().filter(|call| call.skip().is_some()).count();
    let skips = (skips > 0).then(|| format!("{} gave no answer; see Skipped roles.", counted(skips, "call")));
    let stray =
        state.rebuttals().filter(|(_, rebuttal)| !rebuttal.dropped.is_empty()).map(|(task, rebuttal)| {
            format!(
                "{task} spoke to findings that were not open to it ({}). Those points were dropped.",
                listed(&rebuttal.dropped)
            )
        });

    let mut caveats: Vec<String> =
        [blockers, one_order, state.plan.self_preference(), abridged, skips].into_iter().flatten().collect();
    caveats.extend(stray);
    for entry in state.calls.iter().flat_map(|call| &call.transcript) {
        match entry {
            Entry::Warning(warning) if !caveats.contains(warning) => caveats.push(warning.clone()),
            _ => {}
        }
    }
    caveats
}

fn tests(state: &RunState) -> Vec<Remark> {
    let mut remarks: Vec<Remark> = Vec::new();
    for ballot in state.ballots() {
        let text = &ballot.scores.would_change_my_mind;
        if !text.is_empty() && remarks.iter().all(|remark| remark.text != *text) {
            remarks.push(Remark { lead: ballot.judge.title(), text: text.clone() });
        }
    }
    remarks
}

/// The case for the proposal that trails `lead`: the judges who preferred it, the criteria that it
/// won, and its architect's objections.
fn dissent(state: &RunState, lead: Side) -> Vec<Remark> {
    let (rubric, ballots, other) = (&state.plan.rubric, state.ballots(), lead.other());
    let judges = ballots.iter().filter(|ballot| ballot.leader(rubric) == Some(other)).map(|ballot| {
        let total = |side| ballot.scores.total(side, rubric).unwrap_or_default();
        Remark {
            lead: ballot.judge.title(),
            text: format!(
                "Preferred Proposal {other}, by {} to {}, reading {} first.",
                rounded(total(other), 2),
                rounded(total(lead), 2),
                ballot.order.first
            ),
        }
    });

    let tally = Tally::of(rubric, &ballots);
    let criteria = rubric.criteria.iter().enumerate().filter_map(|(index, criterion)| {
        let (own, rival) = (tally.scores[lead].as_ref()?[index], tally.scores[other].as_ref()?[index]);
        let marks =
            ballots.iter().filter_map(|ballot| ballot.scores.marks[lead].as_ref()?.get(&criterion.key));
        let harshest = marks.min_by(|a, b| a.score.total_cmp(&b.score))?;
        (rival - own >= 1.0).then(|| Remark {
            lead: criterion.name.clone(),
            text: format!(
                "Proposal {other} is ahead, by {} to {}. On Proposal {lead}: {}",
                rounded(rival, 1),
                rounded(own, 1),
                harshest.reason
            ),
        })
    });

    let by_rival = state.rebuttals().filter(|(task, _)| task.role().side() == Some(other));
    let objections = by_rival.flat_map(|(task, rebuttal)| {
        rebuttal
            .objections
            .iter()
            .map(move |point| Remark { lead: task.role().title(), text: point.objection.clone() })
    });
    judges.chain(criteria).chain(objections).collect()
}
