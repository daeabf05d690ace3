//! Resuming a run after a crash, a failure or a pause keeps every answer, and pays for none twice.

use std::io::Write;

use crate::support::mock::{Job, Mock, Reply, Request, nanos};
use crate::support::test_env::{ANTHROPIC, TestEnv};
use crate::support::{assert_has, eventually};

/// A script that answers every call but those for `job`, which start streaming and never end.
fn stalling(job: Job) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| Reply::greedy(request).stalling_if(request.job == job)
}

/// Starts the command `line`, and kills it once `answers` are stored and the mock has `requests` for `job`.
/// Then it appends half a line to the log, as a crash in the middle of a write would.
fn run_and_kill(env: &TestEnv, mock: &Mock, line: &str, (job, requests): (Job, usize), answers: usize) {
    let mut child = env.spawn(line);
    let reached = || (mock.count(job) >= requests && env.events("answered").len() >= answers).then_some(());
    eventually(|| format!("{job:?} to stall"), reached);
    child.kill().unwrap();
    child.wait().unwrap();
    let mut log = std::fs::OpenOptions::new().append(true).open(env.run_file("events.jsonl")).unwrap();
    log.write_all(br#"{"seq":9999,"at":"20"#).unwrap();
}

#[test]
fn a_kill_in_any_round_loses_no_answer_and_no_cost() {
    for (job, stalled, answers) in [
        (Job::Framing, 1, 0),
        (Job::ArchitectB, 1, 2),
        (Job::Economist, 1, 4),
        (Job::Rebuttal, 2, 5),
        (Job::Rebuttal, 4, 7),
        (Job::Judge, 3, 11),
        (Job::Closing, 1, 14),
    ] {
        // In Round 2, either the two defences stall, or the four rulings that follow them.
        let stalls =
            move |request: &Request| request.job == job && request.contains("you rule on") == (stalled == 4);
        let mock = Mock::start(move |request| {
            if stalls(request) { Reply::greedy(request).stalling_if(true) } else { Reply::answer(request) }
        });
        let (env, requests) = (TestEnv::new(&mock), if stalled == 4 { 6 } else { stalled });
        run_and_kill(
            &env,
            &mock,
            &format!("run brief.md {ANTHROPIC} --no-repo --clarify"),
            (job, requests),
            answers,
        );
        mock.set_script(Reply::answer);
        env.run("resume last").exits(0);

        assert_eq!(mock.requests().len(), 15 + stalled, "{job:?}");
        assert_eq!(env.outcome(), "winner");
        assert!(env.bill() >= mock.bill());
        let lost: Vec<_> = env.calls().into_iter().filter(|call| call["status"] == "skipped").collect();
        assert_eq!(lost.len(), stalled);
        assert!(lost.iter().all(|call| call["estimated"] == true && nanos(&call["usd"]) > 0));
    }
}

#[test]
fn resuming_does_not_reset_the_budget() {
    let mock = Mock::start(stalling(Job::ArchitectB));
    let env = TestEnv::new(&mock);
    run_and_kill(
        &env,
        &mock,
        &format!("run brief.md {ANTHROPIC} --no-repo --budget 1"),
        (Job::ArchitectB, 1),
        1,
    );
    run_and_kill(&env, &mock, "resume last", (Job::ArchitectB, 2), 1);
    run_and_kill(&env, &mock, "resume last", (Job::ArchitectB, 3), 1);
    mock.set_script(Reply::greedy);
    env.run("resume last").exits(0);

    assert!(mock.bill() <= env.bill() && env.bill() <= 1_000_000_000);
    assert_eq!(env.run_json("usage.json")["budget_usd"], 1.0);
}

#[test]
fn after_a_billing_outage_only_the_judges_are_called_again() {
    let mock = Mock::start(|request| {
        if request.job == Job::Judge { Reply::error(402, "pay up") } else { Reply::read_then_answer(request) }
    });
    let env = TestEnv::new(&mock);
    assert_has(&env.review(ANTHROPIC).exits(1).stderr, "billing problem");
    assert_eq!(
        (env.outcome(), env.run_json("state.json")["status"].take()),
        ("no_verdict".into(), "failed".into())
    );

    let before = mock.requests().len();
    mock.set_script(Reply::read_then_answer);
    env.run("resume last").exits(0);
    assert_eq!(
        mock.requests()[before..].iter().map(|request| request.job).collect::<Vec<_>>(),
        [Job::Judge, Job::Judge, Job::Judge, Job::Closing]
    );

    env.run("resume last").exits(0);
    assert_eq!((mock.requests().len(), env.bill()), (before + 4, mock.bill()));
}

#[test]
fn a_headless_pause_takes_vetoes_edits_and_additions() {
    let mock = Mock::start(Reply::read_then_answer);
    let env = TestEnv::new(&mock);
    let paused = env.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    assert_has(&paused.stdout, "C1 blocker → A");
    assert_has(&paused.stderr, "archmesh-tui resume runs/");
    assert_eq!(env.run_json("state.json")["status"], "paused");

    let log = env.run_text("events.jsonl");
    assert_has(
        &env.run("resume last --veto C1 --veto C9").exits(2).stderr,
        "no finding C9; it has C1, C2, E1 and E2",
    );
    assert_eq!(env.run_text("events.jsonl"), log);

    env.run("resume last --veto C1 --edit 'E1=Costs double.' --add 'b=No backups.'").exits(0);
    for request in mock.requests().iter().filter(|request| request.job >= Job::Rebuttal) {
        assert!(!request.contains("Cr.findings.0") && !request.contains("Ec.findings.0"));
        assert!(
            request.contains("Cr.findings.1")
                && request.contains("Costs double.")
                && request.contains("No backups.")
        );
    }
    for disclosure in ["**C1 vetoed**", "**E1 edited**", "**H1 added**"] {
        assert_has(&env.decision(), disclosure);
    }
    assert_has(&env.run("resume last --veto C2").exits(2).stderr, "fork");
}

#[test]
fn a_retried_critic_gets_a_pause_of_its_own() {
    let mock = Mock::start(|request| match request.job {
        Job::Critic | Job::Judge => Reply::error(402, "pay up"),
        _ => Reply::answer(request),
    });
    let env = TestEnv::new(&mock);
    env.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    mock.set_script(Reply::answer);
    assert_has(&env.run("resume last").exits(3).stdout, "C1 blocker");
    env.run("resume last --veto C1").exits(0);
    assert!(mock.requests().iter().all(|request| !request.contains("Cr.findings.0")));
}

#[test]
fn two_processes_cannot_write_one_run() {
    let mock = Mock::start(stalling(Job::Critic));
    let env = TestEnv::new(&mock);
    let mut first = env.spawn(&format!("run brief.md {ANTHROPIC}"));
    eventually(|| "the critic".into(), || (mock.count(Job::Critic) == 1).then_some(()));

    assert_has(&env.run("resume last").exits(1).stderr, "another process is writing");
    assert!(env.events("resumed").is_empty());
    first.kill().unwrap();
    first.wait().unwrap();
}

#[test]
fn a_damaged_or_newer_log_is_reported_and_left_alone() {
    let mock = Mock::start(Reply::answer);
    let env = TestEnv::new(&mock);
    env.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    let log = env.run_text("events.jsonl");
    for (from, to, message) in
        [("{\"seq\":3,", "{oops", "damaged at line 3"), ("\"format\":2", "\"format\":99", "upgrade")]
    {
        let changed = log.replacen(from, to, 1);
        std::fs::write(env.run_file("events.jsonl"), &changed).unwrap();
        assert_has(&env.run("resume last").exits(2).stderr, message);
        assert_eq!(env.run_text("events.jsonl"), changed);
    }
}

#[test]
fn a_run_from_someone_else_cannot_choose_the_config() {
    let mock = Mock::start(Reply::answer);
    let env = TestEnv::new(&mock);
    env.review("--config lab.toml --backend lab --model lab-1 --interactive").exits(3);
    std::fs::rename(env.run_file(""), env.path("runs/theirs")).unwrap();

    assert_has(&env.run("resume theirs").exits(2).stderr, "there is no backend `lab`");
    env.run("resume the --config lab.toml").exits(0);
}
