//! Replay, home and the cost monitor, in a real pty.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use crate::support::mock::{End, Job, Mock, Reply, nanos};
use crate::support::sandbox::{ANTHROPIC, Sandbox};
use crate::support::terminal::{CTRL_C, CTRL_S, ENTER, Terminal};
use crate::support::{assert_has, eventually};

const SIZE: (u16, u16) = (140, 36);
const END: &str = "\x1b[F";

fn spent(mock: &Mock) -> String {
    format!("$0.{:04} spent", (mock.bill() + 50_000) / 100_000)
}

#[test]
fn a_replay_needs_nothing_but_the_log_and_shows_each_moments_values() {
    let mock = Mock::start(Reply::usual);
    let mut sandbox = Sandbox::new(&mock);
    sandbox.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    let at_the_pause = spent(&mock);
    sandbox.run("resume last --veto C1").exits(0);
    let (log, asked) = (sandbox.text("events.jsonl"), mock.requests().len());
    sandbox.variables.retain(|name, _| name == "HOME");
    std::fs::remove_dir_all(sandbox.path("src")).unwrap();

    let mut terminal = Terminal::open(&sandbox, "replay last", SIZE);
    terminal.press("fff").sees("■ replay 8x").sees("Proposal A wins").sees(&spent(&mock)).sees("◆");
    terminal.press("{{{").sees("The pause").sees(&at_the_pause).sees("0 of 3 judges");
    assert!(!terminal.screen().contents().contains("vetoed"));
    terminal.press(".").sees("1 vetoed").press(",v").press("e").sees("0001-order-service.md");
    terminal
        .press(END)
        .sees("Proposal A wins")
        .press("a")
        .sees("a replay changes nothing")
        .press("q")
        .exits(0);
    assert_eq!((sandbox.text("events.jsonl"), mock.requests().len()), (log, asked));
    assert_has(&sandbox.run("replay last").exits(0).stdout, "Proposal A wins");
}

#[test]
fn a_run_in_another_process_is_followed_then_resumed_and_forked_from_its_replay() {
    let mock = Mock::start(|request| {
        Reply::answer(request).paced(30).ending(if request.job == Job::Critic {
            End::Stall
        } else {
            End::Whole
        })
    });
    let sandbox = Sandbox::new(&mock);
    let mut other = sandbox.spawn(&format!("run brief.md {ANTHROPIC}"));
    eventually(|| "the run".into(), || sandbox.events("call_opened").pop());
    let mut terminal = Terminal::open(&sandbox, "replay last", SIZE);
    terminal.sees("live, read-only").sees("Cr.findings.1").press("R").sees("another process is running it");
    other.kill().unwrap();
    other.wait().unwrap();
    assert_has(&sandbox.run("runs").stdout, "interrupted");

    mock.rescript(Reply::answer);
    terminal.press("$").sees("■ replay").press("R").sees("Proposal A wins").press("q").exits(0);
    Terminal::open(&sandbox, "replay last", SIZE)
        .sees("replay")
        .press("F")
        .sees("Your turn")
        .press("q")
        .exits(3);
    assert_eq!((sandbox.runs().len(), mock.count(Job::ArchitectA)), (2, 1));
}

#[test]
fn home_filters_opens_compares_and_resumes_runs() {
    let mock = Mock::start(Reply::answer);
    let sandbox = Sandbox::new(&mock);
    sandbox.review(ANTHROPIC).exits(0);
    sandbox.write("brief.md", "# Billing export\n\nText.");
    sandbox.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    let listed: Value = serde_json::from_str(&sandbox.run("runs --json").exits(0).stdout).unwrap();
    assert_eq!(
        (&listed[0]["title"], &listed[0]["status"], &listed[1]["outcome"]),
        (&"Billing export".into(), &"paused".into(), &"winner".into())
    );

    let mut terminal = Terminal::open(&sandbox, "", SIZE);
    terminal
        .sees("2 runs")
        .sees("paused, in Round 1")
        .press("cjc")
        .sees("Two runs")
        .press("q")
        .sees("2 runs");
    terminal.press("/ordsrv").sees("ordsrv");
    assert!(!terminal.screen().contents().contains("Billing"));
    terminal
        .press(ENTER)
        .sees("Proposal A wins: Monolith")
        .press(ENTER)
        .sees("■ replay")
        .sees("How firm it is")
        .press("q")
        .sees("2 runs")
        .press("/\x1b")
        .sees("Billing");
    terminal.press("R").sees("Your turn").press("c").sees("Proposal A wins").press("q").exits(0);
}

#[test]
fn home_starts_a_review_from_a_picked_file_or_a_brief_written_in_place() {
    let mock = Mock::start(Reply::answer);
    let sandbox = Sandbox::new(&mock);
    sandbox.write("docs/cache plan.md", "# The cache\n\n| Tier | ms |\n|---|---|\n| Edge | 9 |");
    let mut terminal = Terminal::open(&sandbox, ANTHROPIC, SIZE);
    terminal
        .sees("Welcome")
        .press("ncachepl")
        .sees("Edge │ 9")
        .press(ENTER)
        .sees("Before you start")
        .sees("The cache")
        .press("q")
        .exits(130);

    let mut terminal = Terminal::open(&sandbox, ANTHROPIC, SIZE);
    terminal
        .sees("Welcome")
        .press("w")
        .sees("A new brief")
        .paste("# Search\r\n")
        .press(CTRL_S)
        .sees("Before you start")
        .press("q")
        .exits(130);
    Terminal::open(&sandbox, "", SIZE)
        .sees("Welcome")
        .press("w")
        .paste("# Search\r\nUnfinished")
        .sees("Unfinished")
        .press(CTRL_C)
        .exits(0);
    assert!(std::fs::read_to_string(sandbox.path("search.md")).unwrap().starts_with("# Search\n# Title"));
    assert_has(&std::fs::read_to_string(sandbox.path("search-2.md")).unwrap(), "Unfinished");
}

#[test]
fn a_streaming_cost_is_a_marked_estimate_and_one_role_can_be_stopped_and_retried() {
    let stalls = AtomicBool::new(true);
    let mock = Mock::start(move |request| match request.job {
        Job::ArchitectB if stalls.swap(false, Ordering::Relaxed) => Reply::answer(request).ending(End::Stall),
        _ => Reply::usual(request),
    });
    let sandbox = Sandbox::new(&mock);
    let mut terminal = Terminal::open(&sandbox, &format!("brief.md {ANTHROPIC} --yes"), SIZE);
    terminal
        .sees("Monolith")
        .sees("B.revisit_when")
        .sees("· ~$0.0")
        .press("$")
        .sees("Burn rate")
        .sees("Caching saved   $0.00")
        .sees("~$0.0");
    terminal.press("q").sees("Scores").press("2x").sees("Architect B gave no answer");
    assert_eq!(
        (sandbox.skips(), mock.count(Job::Critic)),
        (vec!["The engineer stopped this role.".to_owned()], 1)
    );

    terminal
        .press("v")
        .sees("1 vetoed")
        .press("r")
        .sees("from $0.40 to $0.80")
        .sees("$1.04")
        .press("n")
        .sees("c continue");
    assert_eq!(mock.count(Job::ArchitectB), 1);
    terminal
        .press("ry")
        .sees("8 findings · 1 vetoed")
        .sees("C3 blocker → B")
        .press("c")
        .sees("Proposal A wins")
        .press("q")
        .exits(0);
    let second_critique = mock.requests().into_iter().rfind(|request| request.job == Job::Critic).unwrap();
    assert!(second_critique.holds("Services") && !second_critique.holds("Monolith"));
    assert_eq!(
        (sandbox.outcome(), sandbox.call("architect_b")["cap_usd"].take()),
        ("winner".into(), 0.8.into())
    );
}

#[test]
fn a_call_that_passes_four_fifths_of_its_cap_is_flagged() {
    let mock = Mock::start(|request| {
        if request.job == Job::Judge {
            Reply::answer(request).ending(End::Stall)
        } else {
            Reply::greedy(request)
        }
    });
    let sandbox = Sandbox::new(&mock);
    let flags = format!("{ANTHROPIC} --no-repo --cap critic=0.06");
    Terminal::open(&sandbox, &format!("brief.md {flags} --yes --no-pause"), (160, 45))
        .sees("Judge 3 ·")
        .sees("Critic     !")
        .press("hhh")
        .sees("% of cap");
    assert!(
        sandbox.events("noted").iter().any(|note| note["message"] == "Over 80% of its $0.06 cap is spent.")
    );
}

#[test]
fn costs_total_the_real_runs_by_day_model_and_role() {
    let mock = Mock::start(Reply::usual);
    let sandbox = Sandbox::new(&mock);
    sandbox.configure("[prices.'=cmd()']\ninput = 2\noutput = 10");
    sandbox.review(ANTHROPIC).exits(0);
    sandbox.run("fork last --config lab.toml --judge lab --model-judge '=cmd()'").exits(0);
    sandbox.run("demo").exits(0);

    let costs: Value = serde_json::from_str(&sandbox.run("costs --json").exits(0).stdout).unwrap();
    assert_eq!((nanos(&costs["total_usd"]), &costs["runs"]), (mock.bill(), &2.into()));
    for by in ["day", "model", "role"] {
        let group = || costs["totals"].as_array().unwrap().iter().filter(|total| total["by"] == by);
        assert_eq!(group().map(|total| nanos(&total["usd"])).sum::<u64>(), mock.bill());
        assert_eq!(group().map(|total| total["calls"].as_u64().unwrap()).sum::<u64>(), 13 + 9);
    }
    assert_has(&sandbox.run("costs --csv --by model").exits(0).stdout, "\nmodel,'=cmd(),0.0");
    assert_has(&sandbox.run("costs").exits(0).stdout, &"█".repeat(32));
}
