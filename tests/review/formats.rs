//! What users have stored opens in every later version. The fixture is never made again.

use serde_json::Value;

use crate::support::assert_has;
use crate::support::mock::{Job, Mock, Reply};
use crate::support::sandbox::Sandbox;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

fn restored(mock: &Mock) -> Sandbox {
    let sandbox = Sandbox::new(mock);
    for file in
        ignore::Walk::new(FIXTURE).flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file())
    {
        sandbox.write(
            sandbox.path("runs/old").join(file.strip_prefix(FIXTURE).unwrap()),
            std::fs::read(&file).unwrap(),
        );
    }
    sandbox
}

/// Later versions may add fields.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, old)| holds(&new[name], old)),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn format_1_is_listed_replayed_and_exported() {
    let mock = Mock::start(Reply::answer);
    let sandbox = restored(&mock);
    assert_has(&sandbox.run("runs").exits(0).stdout, "Order service");
    assert_has(&sandbox.run("replay old").exits(0).stdout, "Proposal A wins: Monolith");
    for format in ["adr", "html", "md", "json"] {
        assert_has(
            &sandbox.run(&format!("export old --format {format} --out -")).exits(0).stdout,
            "Out of scope.",
        );
    }
    #[cfg(unix)]
    crate::support::terminal::Terminal::open(&sandbox, "replay old", (120, 40))
        .sees("replay")
        .press("\x1b[F")
        .sees("Proposal A wins");

    let names =
        ["state.json", "usage.json", "round1/findings.json", "round2/rebuttals.json", "round3/scores.json"];
    let stored = names.map(|name| sandbox.json(name));
    names.iter().for_each(|name| std::fs::remove_file(sandbox.file(name)).unwrap());
    sandbox.run("resume old").exits(0);
    assert!(names.iter().zip(&stored).all(|(name, old)| holds(&sandbox.json(name), old)));
    assert!(mock.requests().is_empty());
}

#[test]
fn format_1_is_resumed_from_its_pause_and_forked() {
    let mock = Mock::start(Reply::answer);
    let sandbox = restored(&mock);
    let log = sandbox.text("events.jsonl");
    let until_the_pause: String =
        log.split_inclusive('\n').take_while(|line| !line.contains(r#""type":"continued""#)).collect();
    std::fs::write(sandbox.file("events.jsonl"), until_the_pause).unwrap();
    sandbox.run("resume old").exits(0);
    assert_has(&sandbox.decision(), "**C1 vetoed**");
    sandbox.run("fork old --restore C1").exits(0);
    assert!(mock.requests().iter().all(|request| request.job >= Job::Economist));
}

#[test]
fn every_command_says_to_upgrade_for_a_newer_format() {
    let mock = Mock::start(Reply::answer);
    let sandbox = restored(&mock);
    let newer = sandbox.text("events.jsonl").replacen(r#""format":1"#, r#""format":2"#, 1);
    std::fs::write(sandbox.file("events.jsonl"), &newer).unwrap();
    for line in ["replay old", "resume old", "fork old", "export old --format md", "compare old old"] {
        assert_has(
            &sandbox.run(line).exits(2).stderr,
            "format 2, which is newer than this program reads; upgrade",
        );
    }
    assert_eq!(sandbox.text("events.jsonl"), newer);
}
