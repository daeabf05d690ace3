//! Each CLI completes a review, fails clearly, and ends when we do.

use nix::sys::signal::Signal;

use crate::peers::{self, Agent, for_each_agent};
use crate::support::mock::{End, Job, Mock, Reply, Wire};
use crate::support::sandbox::{Ended, KEY};
use crate::support::terminal::{ENTER, Terminal, signal};
use crate::support::{assert_has, eventually};

for_each_agent!(completes_a_review);
fn completes_a_review(agent: Agent) {
    let mock = Mock::start(Reply::usual);
    let sandbox = agent.sandbox(&mock);
    sandbox.review(&format!("{} --topology ring --judges 2", agent.in_every_seat())).exits(0);

    assert_eq!(sandbox.skips(), [""; 0]);
    assert_eq!((sandbox.outcome(), sandbox.bill()), ("winner".into(), mock.bill()));
    let requests = mock.requests();
    assert_eq!(requests.len(), 8 + 2);
    assert_eq!(
        requests.iter().filter(|request| request.tool_results.concat().contains("1\tfn step_0()")).count(),
        2
    );
    for request in requests.iter().filter(|request| request.job > Job::ArchitectB) {
        assert_eq!(request.tools, [""; 0]);
        // Its own system prompt would be 8,000 tokens or more.
        assert!(request.input_tokens - request.prompt.len() as u64 / 4 < 2_000, "{}", request.body);
    }
    assert_has(
        &sandbox.events("streamed").iter().map(|event| event["text"].as_str().unwrap()).collect::<String>(),
        "Monolith",
    );
    assert_eq!(sandbox.call("judge_1")["hold"], if agent.is_hard() { "hard" } else { "soft" });
    assert_eq!(sandbox.decision().contains("list-price equivalent"), !agent.is_hard());
    assert!(sandbox.files_with(KEY).is_empty());
    eventually(|| "the CLIs to end".into(), || (peers::processes_in(&sandbox) == 0).then_some(()));
}

#[test]
fn backends_mix_in_one_review() {
    let mock = Mock::start(Reply::usual);
    let mut sandbox = Agent::ClaudeKey.sandbox(&mock);
    let seats = [
        (Agent::ClaudeKey, "architect-a"),
        (Agent::CodexLogin, "architect-b"),
        (Agent::Opencode, "critic"),
        (Agent::Copilot, "economist"),
    ];
    seats.iter().for_each(|(agent, _)| agent.log_in(&mut sandbox, &mock));
    let flags = seats.map(|(agent, role)| agent.as_role(role)).join(" ");
    sandbox.review(&format!("{flags} --judge anthropic --model-judge claude-sonnet-5-6")).exits(0);

    assert_eq!((sandbox.skips().len(), sandbox.outcome(), sandbox.bill()), (0, "winner".into(), mock.bill()));
    let wire = |job| mock.requests().into_iter().find(|request| request.job == job).unwrap().wire;
    assert_eq!(
        [Job::ArchitectA, Job::ArchitectB, Job::Critic].map(wire),
        [Wire::Messages, Wire::Responses, Wire::Chat]
    );
}

for_each_agent!(explains_a_refusal_and_charges_nothing);
fn explains_a_refusal_and_charges_nothing(agent: Agent) {
    let mock = Mock::start(|request| {
        if request.job == Job::Critic { Reply::error(402, "no credit") } else { Reply::answer(request) }
    });
    let sandbox = agent.sandbox(&mock);
    sandbox.review(&agent.alone_as("critic")).exits(3);

    assert_has(&sandbox.skips().concat(), "402");
    assert_eq!(sandbox.bill(), 0);
}

for_each_agent!(repairs_an_invalid_answer);
fn repairs_an_invalid_answer(agent: Agent) {
    let mock = Mock::start(|request| match request.job {
        Job::ArchitectA if !request.holds("could not be used") => Reply::text("I would rather not."),
        _ => Reply::answer(request),
    });
    let sandbox = agent.sandbox(&mock);
    sandbox.review(&agent.alone_as("architect-a")).exits(3);

    assert_eq!(sandbox.skips(), [""; 0]);
    assert!(mock.requests().iter().any(|request| request.holds("I would rather not.")));
    assert_eq!(sandbox.call("architect_a")["requests"], mock.count(Job::ArchitectA));
}

for_each_agent!(leaves_no_child_however_it_is_stopped);
fn leaves_no_child_however_it_is_stopped(agent: Agent) {
    for (which, code) in [(Signal::SIGTERM, Some(130)), (Signal::SIGKILL, None)] {
        let mock = Mock::start(|request| Reply::answer(request).ending(End::Stall));
        let sandbox = agent.sandbox(&mock);
        let child = sandbox.spawn(&format!("run brief.md {}", agent.alone_as("architect-a")));
        eventually(|| "the request".into(), || (mock.count(Job::ArchitectA) == 1).then_some(()));
        assert!(peers::processes_in(&sandbox) > 1);
        signal(child.id(), which);

        assert_eq!(Ended::of(child).code, code);
        eventually(|| "the CLI to end".into(), || (peers::processes_in(&sandbox) == 0).then_some(()));
        assert_eq!(sandbox.events("reserved").iter().filter(|event| event["call"] == 0).count(), 1);
    }
}

#[test]
fn a_logged_out_judge_is_caught_before_anything_is_spent() {
    let mock = Mock::start(Reply::answer);
    let sandbox = peers::logged_out(&mock);
    let cases = [
        (Agent::ClaudeLogin, "claude is not logged in; run `claude auth login`"),
        (Agent::CodexLogin, "codex is not logged in; run `codex login`"),
        (Agent::Copilot, "copilot is not logged in"),
    ];
    for (agent, message) in cases {
        assert_has(&sandbox.review(&agent.alone_as("judge")).exits(2).stderr, message);
    }
    let flags = "--backend ollama --model any --judge opencode --model-judge anthropic/claude-sonnet-5-6";
    assert_has(
        &sandbox.review(flags).exits(2).stderr,
        "opencode has no model `anthropic/claude-sonnet-5-6` for judge_1",
    );
    assert!(mock.requests().is_empty() && sandbox.runs().is_empty());
}

#[test]
fn each_cli_lists_its_own_models() {
    let mock = Mock::start(Reply::answer);
    let mut sandbox = peers::logged_out(&mock);
    [Agent::ClaudeLogin, Agent::CodexLogin, Agent::Opencode, Agent::Copilot]
        .into_iter()
        .for_each(|agent| agent.log_in(&mut sandbox, &mock));
    let listed = sandbox.run("models").exits(0).stdout;
    for model in ["claude-sonnet-5-6", "gpt-6.2-sol", "mock/m1", "claude-sonnet-5.6"] {
        assert_has(
            listed.lines().find(|line| line.trim().starts_with(model)).expect(&listed),
            "$2.00 / $10.00",
        );
    }
    assert_has(&sandbox.review("--model sonnet --dry-run").exits(0).stdout, "claude → claude-sonnet-5-6");
    assert!(mock.requests().is_empty());
}

#[test]
fn someone_with_only_a_login_types_the_brief_and_picks_a_model() {
    let mock = Mock::start(Reply::usual);
    let sandbox = Agent::ClaudeLogin.sandbox(&mock);
    let mut terminal = Terminal::open(&sandbox, "brief.md --topology ring --judges 2", (80, 24));
    terminal.sees("✓ claude").press(ENTER).sees("Filter").press("claude sonnet").press(&ENTER.repeat(5));
    terminal.sees("Before you start").sees("soft").press(ENTER).sees("Your turn").press("c");
    terminal.sees("Proposal A wins").sees("equiv.").press("q").exits(0);
    assert_eq!(sandbox.bill(), mock.bill());
}

#[test]
fn a_cli_is_suspended_with_the_cockpit_and_ends_with_a_hang_up() {
    let mock = Mock::start(|request| Reply::answer(request).ending(End::Stall));
    let sandbox = Agent::CodexLogin.sandbox(&mock);
    let mut terminal = Terminal::open(
        &sandbox,
        &format!("brief.md --yes {}", Agent::CodexLogin.alone_as("architect-a")),
        (80, 24),
    );
    eventually(|| "the request".into(), || (mock.count(Job::ArchitectA) == 1).then_some(()));
    let all_are = |stopped: bool| {
        let states = || {
            Some(peers::are_stopped(&sandbox))
                .filter(|states| !states.is_empty() && !states.contains(&!stopped))
        };
        eventually(|| format!("stopped to be {stopped}"), states);
    };
    terminal.sees("codex sends no text").press("\x1a");
    all_are(true);
    eventually(|| "the stop".into(), || terminal.is_stopped().then_some(()));
    terminal.signal(Signal::SIGCONT);
    all_are(false);
    terminal.sees("Architect A").signal(Signal::SIGHUP).exits(130);
    eventually(|| "the CLI to end".into(), || (peers::processes_in(&sandbox) == 0).then_some(()));
}
