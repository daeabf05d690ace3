//! The files in a run folder that are derived from its journal.

use serde::Serialize;
use serde_json::{Value, json};

use super::bill::Bill;
use super::critique::{PATCH_FILE, fixes_patch};
use super::judgment::{findings_json, judgment, rebuttals};
use super::{Summary, decision_markdown};
use crate::review::{Answer, Role, Side, Task};
use crate::run::RunState;
use crate::text::json_for_display;

pub(crate) const DECISION_FILE: &str = "round3/decision.md";
/// The web page, which is written only by an export.
pub(crate) const PAGE_FILE: &str = "round3/decision.html";

/// Each file's path and content, or `None` for one that must not exist. `state.json` comes last,
/// so a script that sees `completed` finds the rest in place.
pub(crate) fn run_files(state: &RunState) -> Vec<(String, Option<String>)> {
    let verdict = state.verdict.as_ref();
    let own = if state.plan.is_critique() { critique_files(state) } else { debate_files(state) };
    let unusable =
        state.calls.iter().filter(|call| call.skip().is_some() && call.raw_answers().next().is_some());
    let raw = unusable.map(|call| {
        let path = format!("round{}/{}.{}.raw.txt", call.task.step().round(), call.task.slug(), call.id.0);
        (path, Some(call.raw_answers().collect::<Vec<_>>().join("\n\n")))
    });

    // A finished run has the list even if it is empty, so that a script can read it without checking.
    let has_findings_file = verdict.is_some() || !state.findings.all().is_empty();
    let rest = [
        ("round1/findings.json", has_findings_file.then(|| pretty(&findings_json(state)))),
        ("round3/judgment.json", verdict.map(|verdict| pretty(&judgment(state, verdict)))),
        (DECISION_FILE, verdict.map(|verdict| decision_markdown(state, verdict))),
        ("usage.json", Some(pretty(&Bill::of(state)))),
        ("state.json", Some(pretty(&Summary::of(state)))),
    ];
    own.into_iter().chain(raw).chain(rest.map(owned)).collect()
}

fn owned((path, content): (&str, Option<String>)) -> (String, Option<String>) {
    (path.to_owned(), content)
}

fn debate_files(state: &RunState) -> Vec<(String, Option<String>)> {
    let proposals = Side::BOTH.map(|side| (Role::Architect(side), state.proposal(side).map(pretty)));
    let critiques = Role::CRITICS.map(|role| (role, critique(state, role).as_ref().map(pretty)));
    let round_1 = proposals
        .into_iter()
        .chain(critiques)
        .map(|(role, content)| (format!("round1/{role}.json"), content));
    let (ballots, rebuttals) = (state.ballots(), rebuttals(state));
    let rest = [
        ("round1/framing.json", state.framing().map(pretty)),
        (
            "round2/rebuttals.json",
            (!rebuttals.is_empty() || state.verdict.is_some()).then(|| pretty(&rebuttals)),
        ),
        ("round3/hybrid.json", state.hybrid().map(pretty)),
        ("round3/scores.json", (!ballots.is_empty()).then(|| pretty(&ballots))),
    ];
    round_1.chain(rest.map(owned)).collect()
}

fn critique_files(state: &RunState) -> Vec<(String, Option<String>)> {
    let reviews = state.plan.reviewers().map(|by| match state.answer(Task::Critique { by }) {
        Some(Answer::Critique(review)) => (format!("round1/{by}.json"), Some(pretty(review))),
        _ => (format!("round1/{by}.json"), None),
    });
    let verifications: Vec<_> = state.verifications().collect();
    let rest = [
        ("round2/verification.json", (!verifications.is_empty()).then(|| pretty(&verifications))),
        (PATCH_FILE, fixes_patch(state)),
    ];
    reviews.chain(rest.map(owned)).collect()
}

fn pretty(value: &impl Serialize) -> String {
    json_for_display(&serde_json::to_string_pretty(value).expect("every key is a string")) + "\n"
}

/// The critique by `role` as the model wrote it, before any edit, with an id added to each finding.
fn critique(state: &RunState, role: Role) -> Option<Value> {
    if !state.has_critiqued(role) {
        return None;
    }
    let own = state.findings.all().iter().filter(|finding| finding.id.author() == Some(role));
    let findings = own.map(|finding| {
        let mut written = json!(finding.original.as_ref().unwrap_or(&finding.body));
        written["id"] = json!(finding.id);
        written
    });
    Some(json!({"findings": findings.collect::<Value>()}))
}
