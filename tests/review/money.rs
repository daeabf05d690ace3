//! The mock's own bill never passes a cap or the budget.

use std::collections::BTreeMap;
use std::sync::Mutex;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::assert_has;
use crate::support::mock::{End, Job, Mock, Nanos, Reply, Request};
use crate::support::sandbox::{ANTHROPIC, CHAT, OPENAI, Sandbox};

const CENT: Nanos = 10_000_000;

fn misbehave(request: &Request, rng: &mut fastrand::Rng, faults_in_ten: u8) -> Reply {
    let greedy = Reply::greedy(request);
    if rng.u8(..10) >= faults_in_ten {
        return greedy;
    }
    match rng.u8(..7) {
        0 => greedy.ending(End::Cut),
        1 => greedy.ending(End::WithoutUsage),
        2 => greedy.ending(End::AtOutputLimit),
        3 => Reply::error(rng.choice([400, 429, 500, 529]).unwrap(), "trouble"),
        4 => Reply::text("{\"broken\": ").overrunning(request.max_output),
        5 => Reply::bytes("data: {not json\n\n").overrunning(request.max_output),
        _ => Reply::tools((0..12).map(|_| ("grep", json!({"pattern": "store"}))))
            .overrunning(request.max_output),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_behaviour_of_a_model_breaks_a_cap_or_the_budget(
        backend in prop::sample::select(vec!["anthropic", "openai", "lab"]),
        topology in prop::sample::select(vec!["ring", "tournament", "full"]),
        budget in 20u64..260,
        caps in (15u64..60, 6u64..20, 5u64..14, 10u64..25),
        bytes_per_token in 1u64..=4,
        faults_in_ten in 0u8..6,
        dice: u64,
    ) {
        let rng = Mutex::new(fastrand::Rng::with_seed(dice));
        let mock = Mock::with_density(bytes_per_token, move |request| misbehave(request, &mut rng.lock().unwrap(), faults_in_ten));
        let sandbox = Sandbox::new(&mock);
        // A model of its own lets the mock tell one judge's bill from another's.
        for judge in 1..=3 {
            sandbox.configure(&format!("[roles.judge_{judge}]\nmodel = 'j{judge}'\n[prices.j{judge}]\ninput = 2\noutput = 10"));
        }
        let config = std::fs::read_to_string(sandbox.path("lab.toml")).unwrap();
        sandbox.write("lab.toml", format!("model = 'lab-1'\n{config}"));
        let (architect, critic, rebuttal, judge) = caps;
        let usd = |cents: u64| format!("{}.{:02}", cents / 100, cents % 100);
        let ended = sandbox.review(&format!(
            "--config lab.toml --backend {backend} --topology {topology} --budget {} --cap architect={} \
             --cap critic={critics} --cap economist={critics} --cap rebuttal={} --cap judge={}",
            usd(budget), usd(architect), usd(rebuttal), usd(judge), critics = usd(critic),
        ));

        prop_assert!(matches!(ended.code, Some(0..=2)), "{}", ended.stderr);
        prop_assert!(mock.bill() <= budget * CENT);
        let charged = if ended.code == Some(2) { 0 } else { sandbox.bill() };
        prop_assert!(mock.bill() <= charged);
        let (served, mut by_call) = (mock.served(), BTreeMap::new());
        for served in &served {
            let (model, task) = served.request.call();
            // A judge's two orders share its cap.
            let task = if served.request.job == Job::Judge { "" } else { task };
            *by_call.entry((served.request.job, model, task)).or_insert(0) += served.billed.cost();
        }
        for ((job, ..), billed) in by_call {
            let cap = match job {
                Job::ArchitectA | Job::ArchitectB => architect,
                Job::Critic | Job::Economist => critic,
                Job::Rebuttal => rebuttal,
                _ => judge,
            };
            prop_assert!(billed <= cap * CENT, "{job:?} was billed {billed} under a cap of {cap} cents");
        }
    }
}

#[test]
fn a_tight_budget_still_buys_a_verdict_from_a_greedy_model() {
    for flags in [ANTHROPIC, OPENAI, CHAT] {
        let mock = Mock::start(Reply::greedy);
        let sandbox = Sandbox::new(&mock);
        sandbox.review(&format!("{flags} --budget 0.8")).exits(0);

        assert_eq!(sandbox.outcome(), "winner", "{flags}");
        assert!(mock.bill() <= 80 * CENT);
        assert_eq!(sandbox.bill(), mock.bill());
        assert_has(&sandbox.decision(), "The budget could not cover it");
    }
}

#[test]
fn an_architect_near_its_cap_is_told_to_answer() {
    let mock = Mock::start(Reply::greedy);
    let sandbox = Sandbox::new(&mock);
    sandbox.review(ANTHROPIC).exits(0);

    let last = mock.requests().into_iter().rfind(|request| request.job == Job::ArchitectA).unwrap();
    assert!(last.holds("no more room for reading") && last.tools.is_empty() && !last.tool_results.is_empty());
    assert_eq!(sandbox.skips(), [""; 0]);
}

#[test]
fn caps_rise_only_when_asked_and_never_those_that_the_user_set() {
    let mock = Mock::start(Reply::usual);
    let sandbox = Sandbox::new(&mock);
    sandbox.write("brief.md", "A long design document, line after line.\n".repeat(3_000));
    assert_has(&sandbox.review(ANTHROPIC).exits(2).stderr, "pass --fit-caps");
    assert!(mock.requests().is_empty() && sandbox.runs().is_empty());

    sandbox.review(&format!("{ANTHROPIC} --fit-caps --budget 6 --cap critic=0.02")).exits(0);
    assert!(sandbox.call("economist")["cap_usd"].as_f64().unwrap() > 0.12);
    assert_eq!((mock.count(Job::Critic), sandbox.call("critic")["cap_usd"].as_f64()), (0, Some(0.02)));
}
