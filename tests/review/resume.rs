//! Nothing paid for is lost, and nothing is bought twice.

use std::io::Write;

use crate::support::mock::{End, Job, Mock, Reply, Request, nanos};
use crate::support::sandbox::{ANTHROPIC, Sandbox};
use crate::support::{assert_has, eventually};

/// Answers until `job`, whose calls stream and never end.
fn stalling(job: Job) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| Reply::greedy(request).ending(if request.job == job { End::Stall } else { End::Whole })
}

/// Starts `line`, and kills it once `answers` are stored and the mock has `requests` for `job`.
fn kill(sandbox: &Sandbox, mock: &Mock, line: &str, (job, requests): (Job, usize), answers: usize) {
    let mut child = sandbox.spawn(line);
    let reached =
        || (mock.count(job) >= requests && sandbox.events("answered").len() >= answers).then_some(());
    eventually(|| format!("{job:?} to stall"), reached);
    child.kill().unwrap();
    child.wait().unwrap();
    let mut log = std::fs::OpenOptions::new().append(true).open(sandbox.file("events.jsonl")).unwrap();
    log.write_all(br#"{"seq":9999,"at":"20"#).unwrap();
}

#[test]
fn a_kill_in_any_round_loses_no_answer_and_no_cost() {
    for (job, stalled, answers) in
        [(Job::ArchitectB, 1, 1), (Job::Economist, 1, 3), (Job::Rebuttal, 6, 4), (Job::Judge, 3, 10)]
    {
        let mock = Mock::start(stalling(job));
        let sandbox = Sandbox::new(&mock);
        kill(&sandbox, &mock, &format!("run brief.md {ANTHROPIC} --no-repo"), (job, stalled), answers);
        mock.rescript(Reply::answer);
        sandbox.run("resume last").exits(0);

        assert_eq!(mock.requests().len(), 13 + stalled, "{job:?}");
        assert_eq!(sandbox.outcome(), "winner");
        assert!(sandbox.bill() >= mock.bill());
        let lost: Vec<_> = sandbox.calls().into_iter().filter(|call| call["status"] == "skipped").collect();
        assert_eq!(lost.len(), stalled);
        assert!(lost.iter().all(|call| call["estimated"] == true && nanos(&call["usd"]) > 0));
    }
}

#[test]
fn resuming_never_tops_the_budget_up() {
    let mock = Mock::start(stalling(Job::ArchitectB));
    let sandbox = Sandbox::new(&mock);
    kill(&sandbox, &mock, &format!("run brief.md {ANTHROPIC} --no-repo --budget 1"), (Job::ArchitectB, 1), 1);
    kill(&sandbox, &mock, "resume last", (Job::ArchitectB, 2), 1);
    kill(&sandbox, &mock, "resume last", (Job::ArchitectB, 3), 1);
    mock.rescript(Reply::greedy);
    sandbox.run("resume last").exits(0);

    assert!(mock.bill() <= sandbox.bill() && sandbox.bill() <= 1_000_000_000);
    assert_eq!(sandbox.json("usage.json")["budget_usd"], 1.0);
}

#[test]
fn after_a_billing_outage_only_the_judges_are_called_again() {
    let mock = Mock::start(|request| {
        if request.job == Job::Judge { Reply::error(402, "pay up") } else { Reply::usual(request) }
    });
    let sandbox = Sandbox::new(&mock);
    assert_has(&sandbox.review(ANTHROPIC).exits(1).stderr, "billing problem");
    assert_eq!(
        (sandbox.outcome(), sandbox.json("state.json")["status"].take()),
        ("no_verdict".into(), "failed".into())
    );

    let before = mock.requests().len();
    mock.rescript(Reply::usual);
    sandbox.run("resume last").exits(0);
    assert_eq!(
        mock.requests()[before..].iter().map(|request| request.job).collect::<Vec<_>>(),
        [Job::Judge; 3]
    );

    sandbox.run("resume last").exits(0);
    assert_eq!((mock.requests().len(), sandbox.bill()), (before + 3, mock.bill()));
}

#[test]
fn a_headless_pause_takes_vetoes_edits_and_additions() {
    let mock = Mock::start(Reply::usual);
    let sandbox = Sandbox::new(&mock);
    assert_has(&sandbox.review(&format!("{ANTHROPIC} --interactive")).exits(3).stdout, "C1 blocker → A");
    assert_eq!(sandbox.json("state.json")["status"], "paused");

    let log = sandbox.text("events.jsonl");
    assert_has(
        &sandbox.run("resume last --veto C1 --veto C9").exits(2).stderr,
        "no finding C9; it has C1, C2, E1 and E2",
    );
    assert_eq!(sandbox.text("events.jsonl"), log);

    sandbox.run("resume last --veto C1 --edit 'E1=Costs double.' --add 'b=No backups.'").exits(0);
    for request in mock.requests().iter().filter(|request| request.job >= Job::Rebuttal) {
        assert!(!request.holds("Cr.findings.0") && !request.holds("Ec.findings.0"));
        assert!(
            request.holds("Cr.findings.1") && request.holds("Costs double.") && request.holds("No backups.")
        );
    }
    for disclosure in ["**C1 vetoed**", "**E1 edited**", "**H1 added**"] {
        assert_has(&sandbox.decision(), disclosure);
    }
    assert_has(&sandbox.run("resume last --veto C2").exits(2).stderr, "fork");
}

#[test]
fn a_retried_critic_gets_a_pause_of_its_own() {
    let mock = Mock::start(|request| match request.job {
        Job::Critic | Job::Judge => Reply::error(402, "pay up"),
        _ => Reply::answer(request),
    });
    let sandbox = Sandbox::new(&mock);
    sandbox.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    mock.rescript(Reply::answer);
    assert_has(&sandbox.run("resume last").exits(3).stdout, "C1 blocker");
    sandbox.run("resume last --veto C1").exits(0);
    assert!(mock.requests().iter().all(|request| !request.holds("Cr.findings.0")));
}

#[test]
fn two_processes_cannot_write_one_run() {
    let mock = Mock::start(stalling(Job::Critic));
    let sandbox = Sandbox::new(&mock);
    let mut first = sandbox.spawn(&format!("run brief.md {ANTHROPIC}"));
    eventually(|| "the critic".into(), || (mock.count(Job::Critic) == 1).then_some(()));

    assert_has(&sandbox.run("resume last").exits(1).stderr, "another process is writing");
    assert!(sandbox.events("resumed").is_empty());
    first.kill().unwrap();
    first.wait().unwrap();
}

#[test]
fn a_damaged_or_newer_log_is_reported_and_left_alone() {
    let mock = Mock::start(Reply::answer);
    let sandbox = Sandbox::new(&mock);
    sandbox.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    let log = sandbox.text("events.jsonl");
    for (from, to, message) in
        [("{\"seq\":3,", "{oops", "damaged at line 3"), ("\"format\":1", "\"format\":99", "upgrade")]
    {
        let changed = log.replacen(from, to, 1);
        std::fs::write(sandbox.file("events.jsonl"), &changed).unwrap();
        assert_has(&sandbox.run("resume last").exits(2).stderr, message);
        assert_eq!(sandbox.text("events.jsonl"), changed);
    }
}

#[test]
fn a_run_from_someone_else_cannot_choose_the_config() {
    let mock = Mock::start(Reply::answer);
    let sandbox = Sandbox::new(&mock);
    sandbox.review("--config lab.toml --backend lab --model lab-1 --interactive").exits(3);
    std::fs::rename(sandbox.file(""), sandbox.path("runs/theirs")).unwrap();

    assert_has(&sandbox.run("resume theirs").exits(2).stderr, "there is no backend `lab`");
    sandbox.run("resume the --config lab.toml").exits(0);
}
