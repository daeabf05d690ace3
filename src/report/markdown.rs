//! `decision.md`.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::{Value, json};

use super::{Decision, SCRIPTED_NOTICE};
use crate::budget::{Usage, Usd};
use crate::review::{Outcome, Side, Tally, Task, Verdict};
use crate::run::{Hold, RunState};
use crate::text::{escape_markdown, listed, rounded, thousands};

pub(crate) fn decision_markdown(state: &RunState, verdict: &Verdict) -> String {
    let (plan, account) = (&state.plan, state.ledger.total());
    let context = json!({
        "title": plan.brief.title,
        "scripted": plan.scripted.then_some(SCRIPTED_NOTICE),
        "decision": Decision::of(state, verdict),
        "undecided": verdict.outcome == Outcome::TooClose,
        "criteria": criteria(state),
        "totals": {"a": figure(verdict.totals[Side::A], 2), "b": figure(verdict.totals[Side::B], 2)},
        "ballots": ballots(state),
        "spent": format!("{:.4}", account.spent),
        "budget": account.limit.to_string(),
        "date": state.started_at.strftime("%Y-%m-%d at %H:%M UTC").to_string(),
        "costs": costs(state),
    });
    render(&context).expect("the bundled template is tested")
}

fn render(context: &Value) -> Result<String, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?);
    // Escaping every value here means that no line of the template can forget to.
    templates.set_auto_escape_callback(|_| AutoEscape::Custom("markdown".into()));
    templates.set_formatter(|out, _, value| {
        let text = value.to_string();
        Ok(out.write_str(&if value.is_safe() { text } else { escape_markdown(&text) })?)
    });
    templates.render_str(include_str!("../../assets/reports/decision.md"), Serde(context))
}

fn figure(score: Option<f64>, places: usize) -> String {
    score.map_or_else(|| "–".into(), |score| rounded(score, places))
}

fn criteria(state: &RunState) -> Vec<Value> {
    let rubric = &state.plan.rubric;
    let tally = Tally::of(rubric, &state.ballots());
    let rows = rubric.criteria.iter().enumerate().map(|(index, criterion)| {
        let score = |side| figure(tally.scores[side].as_ref().map(|row| row[index]), 1);
        let weight = format!("{:.0}", rubric.percent(criterion));
        json!({"name": criterion.name, "weight": weight, "a": score(Side::A), "b": score(Side::B)})
    });
    rows.collect()
}

fn ballots(state: &RunState) -> Vec<Value> {
    let mut ballots = state.ballots();
    ballots.sort_by_key(|ballot| ballot.judge);
    let rows = ballots.into_iter().map(|ballot| {
        let total = |side| figure(ballot.scores.total(side, &state.plan.rubric), 2);
        json!({
            "judge": ballot.judge.title(),
            "model": state.call(Task::Scores { by: ballot.judge, order: ballot.order }).map(|call| &call.model),
            "first": ballot.order.arrange(&state.sides()).first().map(Side::to_string),
            "a": total(Side::A),
            "b": total(Side::B),
        })
    });
    rows.collect()
}

/// One row per role. `usage.json` has one per call.
fn costs(state: &RunState) -> Vec<Value> {
    let mut roles: Vec<_> = state.calls.iter().map(|call| call.task.role()).collect();
    roles.sort();
    roles.dedup();
    let rows = roles.into_iter().map(|role| {
        let calls = || state.calls.iter().filter(move |call| call.task.role() == role);
        let mut usage = Usage::default();
        calls().for_each(|call| usage += call.usage);
        let mut models: Vec<_> = calls().map(|call| &call.model).collect();
        models.dedup();
        json!({
            "role": role.title(),
            "model": listed(models),
            "input": thousands(usage.total_input()),
            "output": thousands(usage.output),
            "usd": format!("{:.4}", calls().map(|call| state.ledger.account(call.id).spent).sum::<Usd>()),
            "estimated": calls().any(|call| call.estimated),
        "soft": calls().any(|call| call.hold == Hold::Soft),
        })
    });
    rows.collect()
}
