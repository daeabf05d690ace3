//! The files in a run folder that are derived from its journal.

use serde::Serialize;
use serde_json::{Value, json};

use super::bill::Bill;
use super::decision_markdown;
use crate::review::{BySide, Role, Side, Tally, Task, Verdict};
use crate::run::{FORMAT, RunState};

pub(crate) const DECISION_FILE: &str = "round3/decision.md";

/// Each file's path and content, or `None` for one that must not exist. `state.json` comes last,
/// so a script that sees `completed` finds the rest in place.
pub(crate) fn run_files(state: &RunState) -> Vec<(String, Option<String>)> {
    let verdict = state.verdict.as_ref();
    let proposals = Side::BOTH.map(|side| (Role::Architect(side), state.proposal(side).map(pretty)));
    let critiques = Role::CRITICS.map(|role| (role, critique(state, role).as_ref().map(pretty)));
    let round_1 = proposals
        .into_iter()
        .chain(critiques)
        .map(|(role, content)| (format!("round1/{role}.json"), content));

    let unusable =
        state.calls.iter().filter(|call| call.skip().is_some() && call.raw_answers().next().is_some());
    let raw = unusable.map(|call| {
        let path = format!("round{}/{}.{}.raw.txt", call.task.step().round(), call.task.slug(), call.id.0);
        (path, Some(call.raw_answers().collect::<Vec<_>>().join("\n\n")))
    });

    let (findings, ballots) = (state.findings.all(), state.ballots());
    let rest = [
        ("round1/findings.json", (!findings.is_empty()).then(|| pretty(&findings))),
        ("round2/rebuttals.json", rebuttals(state)),
        ("round3/scores.json", (!ballots.is_empty()).then(|| pretty(&ballots))),
        ("round3/judgment.json", verdict.map(|verdict| pretty(&judgment(state, verdict)))),
        (DECISION_FILE, verdict.map(|verdict| decision_markdown(state, verdict))),
        ("usage.json", Some(pretty(&Bill::of(state)))),
        ("state.json", Some(pretty(&summary(state)))),
    ];
    round_1.chain(raw).chain(rest.map(|(path, content)| (path.to_owned(), content))).collect()
}

fn pretty(value: &impl Serialize) -> String {
    format!("{:#}\n", json!(value))
}

/// As the model wrote it, with the ids that code gave.
fn critique(state: &RunState, role: Role) -> Option<Value> {
    state.answer(Task::Critique { by: role })?;
    let own = state.findings.all().iter().filter(|finding| finding.id.author() == Some(role));
    let findings = own.map(|finding| {
        let mut written = json!(finding.original.as_ref().unwrap_or(&finding.attack));
        written["id"] = json!(finding.id);
        written
    });
    Some(json!({"findings": findings.collect::<Value>()}))
}

fn rebuttals(state: &RunState) -> Option<String> {
    let written: Vec<_> = state
        .rebuttals()
        .filter_map(|(task, rebuttal)| {
            let Task::Rebuttal { by, against } = task else { return None };
            let mut written = json!(rebuttal);
            (written["by"], written["against"]) = (json!(by), json!(against));
            Some(written)
        })
        .collect();
    (!written.is_empty() || state.verdict.is_some()).then(|| pretty(&written))
}

fn judgment(state: &RunState, verdict: &Verdict) -> Value {
    let rubric = &state.plan.rubric;
    let tally = Tally::of(rubric, &state.ballots());
    let criteria = rubric.criteria.iter().enumerate().map(|(index, criterion)| {
        let scores = BySide::from_fn(|side| tally.scores[side].as_ref().map(|row| row[index]));
        json!({"key": criterion.key, "weight": criterion.weight, "scores": scores})
    });
    let mut judgment = json!(verdict);
    judgment["criteria"] = criteria.collect();
    judgment
}

fn summary(state: &RunState) -> Value {
    json!({
        "format": FORMAT,
        "status": state.status,
        "title": state.plan.brief.title,
        "scripted": state.plan.scripted,
        "started_at": state.started_at,
        "updated_at": state.updated_at,
        "round": state.calls.last().map_or(1, |call| call.task.step().round()),
        "outcome": state.verdict.as_ref().map(|verdict| verdict.outcome),
    })
}
