//! A fork reuses Round 1 unpaid, and never changes its parent.

use std::path::Path;

use serde_json::Value;

use crate::support::assert_has;
use crate::support::mock::{Job, Mock, Reply};
use crate::support::sandbox::{ANTHROPIC, Sandbox};

fn contents(run: &Path) -> Vec<Option<Vec<u8>>> {
    let files =
        ignore::WalkBuilder::new(run).standard_filters(false).sort_by_file_name(Ord::cmp).build().flatten();
    files.map(|file| std::fs::read(file.path()).ok()).collect()
}

#[test]
fn a_fork_takes_other_vetoes_judges_and_weights_and_pays_only_for_what_follows() {
    let mock = Mock::start(Reply::usual);
    let sandbox = Sandbox::new(&mock);
    sandbox.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    sandbox.run("resume last --veto C1 --veto E1").exits(0);
    let parent = sandbox.file("");
    let (before, asked, billed) = (contents(&parent), mock.requests().len(), mock.bill());

    assert_has(&sandbox.run("fork last --veto C7").exits(2).stderr, "no finding C7");
    assert_eq!(sandbox.runs().len(), 1);
    sandbox.write(
        "other.toml",
        "judges = 2\nbackend = 'openai'\nmodel = 'gpt-6.2-sol'\n[weights]\nscalability = 50",
    );
    sandbox.run("fork last --restore E1 --veto C2 --config other.toml --must 'No Kafka.'").exits(0);

    assert_eq!((contents(&parent), sandbox.bill()), (before, mock.bill() - billed));
    for request in &mock.requests()[asked..] {
        assert!(request.job >= Job::Rebuttal && request.model == "gpt-6.2-sol" && request.holds("No Kafka."));
        assert!(!request.holds("Cr.findings") && request.holds("Ec.findings.0"));
    }
    let architect = sandbox.call("architect_a");
    assert!(
        architect["inherited"] == true
            && architect["usd"] == 0.0
            && architect["model"] == "claude-sonnet-5-6"
    );
    let name = parent.file_name().unwrap().to_str().unwrap();
    assert_has(&sandbox.decision(), &format!("This is a fork of the run {name}"));

    let compared: Value =
        serde_json::from_str(&sandbox.run(&format!("compare {name} last --json")).exits(0).stdout).unwrap();
    let row = |label: &str| {
        compared["rows"].as_array().unwrap().iter().find(|row| row["label"] == label).unwrap().clone()
    };
    assert_eq!(
        (row("C2")["values"][1].take(), row("E1")["values"][0].take()),
        ("vetoed".into(), "vetoed".into())
    );
    assert_eq!([row("Proposal A")["differs"].take(), row("Scalability")["differs"].take()], [false, true]);
    assert_has(&sandbox.run(&format!("compare {name} last")).exits(0).stdout, "≠  Judge 3");
}

#[test]
fn a_fork_can_pause_be_resumed_and_be_forked_again() {
    let mock = Mock::start(Reply::answer);
    let sandbox = Sandbox::new(&mock);
    sandbox.review(&format!("{ANTHROPIC} --topology ring")).exits(0);
    sandbox.run("fork last --interactive").exits(3);
    assert_eq!(sandbox.bill(), 0);
    sandbox.run("resume last --add 'a=No backups.'").exits(0);
    sandbox.run("fork last").exits(0);

    assert_has(&sandbox.decision(), "**H1 added**");
    assert_eq!((mock.count(Job::ArchitectA), mock.count(Job::Critic), mock.count(Job::Judge)), (1, 1, 9));
}

#[test]
fn a_run_that_never_reached_its_pause_cannot_be_forked_or_exported() {
    let mock = Mock::start(|_| Reply::error(402, "pay up"));
    let sandbox = Sandbox::new(&mock);
    sandbox.review(ANTHROPIC).exits(1);
    assert_has(&sandbox.run("fork last").exits(2).stderr, "has not reached its pause");
    assert_has(&sandbox.run("export last --format html").exits(2).stderr, "has no decision to export");
}
