//! The closing call words the decision, and can change nothing that the review settled.

use serde_json::{Value, json};

use crate::rulings::{reviewed, section};
use crate::support::assert_has;
use crate::support::mock::{Job, Mock, Reply, nanos};
use crate::support::test_env::{ANTHROPIC, TestEnv};

fn closed_with(edit: impl Fn(&mut Value) + Send + Sync + 'static) -> TestEnv {
    reviewed("", move |request, answer| {
        if request.job == Job::Closing {
            edit(answer)
        }
    })
    .1
}

fn first_page(decision: &str) -> &str {
    decision.split("\n## The design").next().unwrap()
}

#[test]
fn the_decision_leads_with_what_to_do_and_says_nothing_twice() {
    let mock = Mock::start(Reply::read_then_answer);
    let env = TestEnv::new(&mock);
    env.write("brief.md", "# Orders\n\n## Questions\n\n1. One queue?\n2. Which store?\n3. What do we cut?\n");
    env.review(ANTHROPIC).exits(0);

    let decision = env.decision();
    assert!(decision.starts_with("# Decision: Orders\n\n**Proposal A wins: Monolith**"));
    let headings: Vec<_> = decision.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    let expected = [
        "What to do",
        "Why",
        "Answers to the brief's questions",
        "What it costs",
        "What is still open",
        "What would change this decision",
        "The design",
        "Appendix",
    ];
    assert_eq!(headings, expected);
    let page = env.run("export last --format html --out -").exits(0).stdout;
    let in_page: Vec<_> =
        page.split("<h2>").skip(1).map(|rest| rest.split("</h2>").next().unwrap()).collect();
    assert_eq!(in_page, expected);

    let answers = section(&decision, "Answers to the brief's questions");
    assert_has(answers, r"2. **Which store?** \[Closing.answers.1.answer\]");
    assert_has(answers, "3. **What do we cut?** Not answered.");
    assert_has(section(&decision, "The design"), "Closing.design.components.0.responsibility");
    assert!(!decision.contains("[A.components"), "the design is printed as first proposed");
    // The mock gives each text a marker of its own, apart from those that two calls of one job share.
    for marker in decision.split(r"\[").skip(1).map(|rest| rest.split(r"\]").next().unwrap()) {
        let is_shared = marker.starts_with("Rebuttal") || marker.starts_with("Judge");
        assert!(
            is_shared || decision.matches(&format!(r"\[{marker}\]")).count() == 1,
            "{marker} is repeated"
        );
    }
}

#[test]
fn the_adr_gives_the_reasons_and_stands_without_the_appendix() {
    let env = TestEnv::without_backends();
    env.run("demo").exits(0);
    let record = env.run("export last --format adr --out -").exits(0).stdout;
    assert_has(&record, "a retry with no idempotency key, and that is fixed");
    assert_has(&record, "An estimated $1,678 a month.");
    assert_has(&record, "its own vault and event log (scored 5.85 out of 10)");
    assert!(!record.contains("Proposal A") && !record.contains("(E1)"), "{record}");
    assert_has(&record, "build against its sandbox meanwhile. (major)");
    let words = record.split_whitespace().filter(|word| word.contains(char::is_alphanumeric));
    assert!(words.count() < 800, "two pages hold about 800 words");
    assert_has(&env.decision(), "PostgreSQL, Multi-AZ\"]");
}

#[test]
fn the_readme_shows_the_demos_first_page() {
    let env = TestEnv::without_backends();
    env.run("demo").exits(0);
    let readme = include_str!("../../README.md");
    let decision = env.decision();
    for line in first_page(&decision).lines().skip_while(|line| !line.starts_with("**")) {
        assert_has(readme, format!("> {}", line.replace("## ", "#### ")).trim_end());
    }
}

#[test]
fn the_steps_are_numbered_under_what_to_do() {
    let env = closed_with(|answer| answer["steps"] = json!(["Add the key.", "Move the cards."]));
    assert_has(section(&env.decision(), "What to do"), "1. Add the key.\n2. Move the cards.");
}

#[test]
fn options_that_nobody_proposed_are_listed_as_not_scored() {
    let env = closed_with(|answer| answer["other_options"] = json!(["Do nothing: orders stay lost (C1)."]));
    let export = |format: &str| env.run(&format!("export last --format {format} --out -")).exits(0).stdout;
    assert_has(section(&export("adr"), "Considered Options"), "- Do nothing: orders stay lost. (not scored)");
    for format in ["md", "html"] {
        let decision = export(format);
        assert_has(decision.split_once("Set aside without being scored").unwrap().1, "Do nothing: orders");
    }
}

#[test]
fn the_adr_has_a_major_risk_once_and_leaves_a_minor_one_to_the_decision() {
    let risk =
        |text: &str, severity: &str| json!({"risk": text, "mitigation": "Watch it.", "severity": severity});
    let env = closed_with(move |answer| {
        answer["design"]["risks"] = json!([risk("Disks fill.", "major"), risk("Logs grow.", "minor")]);
    });
    let record = env.run("export last --format adr --out -").exits(0).stdout;
    let (accepted, open) = record.split_once("**Still open**").unwrap();
    let counts = |text: &str| ["Disks fill.", "Logs grow."].map(|risk| text.matches(risk).count());
    assert_eq!((counts(accepted), counts(open)), ([0, 0], [1, 0]));
    assert_has(&env.decision(), "Logs grow.");
}

#[test]
fn the_adr_has_the_answers_only_if_it_has_no_steps() {
    for steps in [vec![], vec!["Add the key."]] {
        let has_steps = !steps.is_empty();
        let env = closed_with(move |answer| {
            answer["steps"] = json!(steps);
            answer["answers"] = json!([{"question": "Which store?", "answer": "SQLite.", "number": 0}]);
        });
        let record = env.run("export last --format adr --out -").exits(0).stdout;
        assert_eq!((record.contains("Add the key."), record.contains("SQLite.")), (has_steps, !has_steps));
        assert_has(&env.decision(), "SQLite.");
    }
}

#[test]
fn it_changes_no_outcome_and_no_score() {
    let env = closed_with(|answer| {
        answer["rationale"] = "Proposal B wins.".into();
        (answer["winner"], answer["is_hybrid"], answer["design"]["title"]) =
            (json!("architect_b"), json!(true), json!("Other"));
    });
    let judgment = env.run_json("round3/judgment.json");
    assert_eq!((&judgment["outcome"], &judgment["winner"]), (&json!("winner"), &json!("architect_a")));
    assert_eq!(
        (&judgment["totals"], &judgment["hybrid"]),
        (&json!({"architect_a": 8.0, "architect_b": 6.0}), &Value::Null)
    );
    assert_has(&env.decision(), "**Proposal A wins: Monolith**");
}

#[test]
fn code_checks_the_ids_that_it_cites() {
    // Without a repository there is no evidence.
    let env = closed_with(|answer| answer["rationale"] = "It holds (C1, O1), and scales (C9, V1).".into());
    assert_has(
        first_page(&env.decision()),
        "The recommendation cites C9 and V1, which the record does not support.",
    );
}

#[test]
fn a_rivals_point_is_answered_or_listed_as_open() {
    let env = closed_with(|answer| {
        answer["points"] = json!([{"id": "o1", "text": "It polls.", "status": "answered"}])
    });
    let decision = env.decision();
    let open = section(&decision, "What is still open");
    assert_has(open, "- It polls. *(O1, blocker, answered, but not checked)*");
    assert_has(open, r"\[Rebuttal.objections.1.objection\]");
    assert_has(open, "*(O2, major, open objection)*");

    let env = closed_with(|answer| {
        answer["points"] = json!([{"id": "O2", "text": "It polls.", "status": "answered"}])
    });
    let decision = env.decision();
    assert!(!section(&decision, "What is still open").contains("O2"));
    assert_has(section(&decision, "The debate"), "The reply, which nobody checked: It polls.");
}

#[test]
fn a_rationale_alone_is_still_used() {
    let env = closed_with(|answer| *answer = json!({"rationale": "It is the least to run."}));
    let decision = env.decision();
    assert_has(section(&decision, "Why"), "It is the least to run.");
    assert_has(section(&decision, "The design"), "This is the design as first proposed.");
}

#[test]
fn if_it_fails_the_verdict_stands_and_the_record_says_what_is_missing() {
    let mock = Mock::start(|request| {
        if request.job == Job::Closing { Reply::error(400, "no") } else { Reply::answer(request) }
    });
    let env = TestEnv::new(&mock);
    env.review(ANTHROPIC).exits(0);
    let decision = env.decision();
    assert_eq!(env.outcome(), "winner");
    assert_has(first_page(&decision), "the amended design are missing. The verdict stands.");
    assert_has(section(&decision, "Why"), "Constraint fit: ");
}

#[cfg(unix)]
#[test]
fn after_an_override_the_engineers_choice_and_reason_lead() {
    let (_mock, env) = reviewed("", |_, _| {});
    let mut cockpit = crate::support::terminal::Terminal::open(&env, "resume last", (120, 40));
    cockpit.wait_for("Proposal A wins").press("o").wait_for("Override").press("We are hiring.\x13");
    cockpit.wait_for("The engineer chose Proposal B").press("q").exits(0);

    let decision = env.decision();
    assert_has(first_page(&decision), "**The engineer chose Proposal B: Services**");
    assert!(section(&decision, "Why").trim_start().starts_with("The engineer's reason: We are hiring."));
    assert!(
        !decision.split("## Appendix").next().unwrap().contains("[Closing."),
        "it argues for the other design"
    );
    assert_has(section(&decision, "What the review recommended"), "Closing.rationale");
}

#[test]
fn no_vetoed_finding_reaches_it_or_a_follow_up() {
    let mock = Mock::start(Reply::answer);
    let env = TestEnv::new(&mock);
    env.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    env.run("resume last --veto 'C1=A private reason' --edit 'E1=New words'").exits(0);
    env.run("ask last 'What did the critic say?'").exits(0);

    let later: Vec<_> = mock.requests().into_iter().filter(|request| request.job >= Job::Closing).collect();
    assert_eq!(later.len(), 2);
    for request in later {
        for hidden in ["[Cr.findings.0.", "A private reason", "[Ec.findings.0.claim]", "C1 ("] {
            assert!(!request.contains(hidden), "{:?} was shown {hidden}", request.job);
        }
        for shown in ["[Cr.findings.1.claim]", "New words", "[Rebuttal.responses.0.response]"] {
            assert!(request.contains(shown), "{:?} was not shown {shown}", request.job);
        }
    }
}

#[test]
fn it_spends_only_what_the_other_calls_left() {
    for flags in ["", "--topology ring --judges 1", "--depth quick"] {
        let mock = Mock::start(|request| {
            if request.job == Job::Closing { Reply::greedy(request) } else { Reply::realistic(request) }
        });
        let env = TestEnv::new(&mock);
        let dry_run = env.review(&format!("{ANTHROPIC} {flags} --dry-run")).exits(0).stdout;
        let paused = env.review(&format!("{ANTHROPIC} {flags} --interactive")).exits(3).stderr;
        let dollars = |text: &str, before: &str| {
            let digits = text.split_once(before).unwrap().1.split([' ', ':']).next().unwrap();
            nanos(&digits.parse().unwrap())
        };
        let spent_by_pause = env.bill();
        env.run("resume last").exits(0);

        let closing = env.call("decision");
        assert_eq!(closing["status"], "answered", "{flags}");
        let at_most = env.bill() - nanos(&closing["usd"]) + nanos(&closing["cap_usd"]);
        assert!(at_most <= dollars(&dry_run, "Total worst-case: $"));
        assert!(at_most - spent_by_pause <= dollars(&paused, "continuing costs at most $"));
    }
}
