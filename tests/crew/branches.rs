//! From a decision to the crew's branch, and on to the user's.

use serde_json::json;

use crate::support::crew::{self, TEAM, agreeable, answer, asker, build, task, write};
use crate::support::mock::{Mock, Reply};
use crate::support::sandbox::{ANTHROPIC, CHAT, OPENAI, Sandbox};
use crate::support::{assert_has, eventually};
use crate::{start, team, team_of};

#[test]
fn a_decision_becomes_tasks_and_ends_as_a_green_branch() {
    for flags in [ANTHROPIC, OPENAI, CHAT] {
        let mock = Mock::start(Reply::answer);
        let shop = crew::from_decision_to_code(&mock, Sandbox::new(&mock), flags);

        assert_has(&shop.own("shared/decisions.md"), "Build Monolith");
        assert_eq!(shop.own("shared/claims.json").matches("completed").count(), 2);
        assert_has(
            &shop.git("show archmesh/history:roles/core-dev/memory/short-term.md"),
            "core-dev has had its say.",
        );
        assert!(!shop.git("ls-tree -r archmesh/crew").contains(".evomesh"));
        shop.crew("init --from last");
        assert!(shop.letters("lead", "inbox").iter().all(|letter| letter.contains("type: ack")));
    }
}

#[test]
fn the_users_commits_come_in_and_their_conflict_is_a_task() {
    let (_mock, shop) = team(|request| match asker(request) {
        "core-dev" if task(request).contains("conflict markers") => {
            build(request, &[write("api/orders.txt", "both\n")])
        }
        _ => agreeable(request),
    });
    start(&shop);
    shop.crew("send core-dev 'Change the orders'");
    shop.hears("T1 is merged");
    shop.write("web/page.txt", "the user's\n");
    shop.commit_all();
    start(&shop);
    eventually(|| "a clean merge".into(), || (shop.merged("web/page.txt") == "the user's\n").then_some(()));

    shop.write("api/orders.txt", "the user's\n");
    shop.commit_all();
    start(&shop);
    shop.hears("T2 is merged");
    assert_eq!(shop.merged("api/orders.txt"), "both\n");
    shop.git("merge-base --is-ancestor main archmesh/crew");
}

#[test]
fn two_changes_that_pass_alone_are_checked_together() {
    let project = TEAM
        .replace("! grep -r broken api web notes.txt", "! test -f api/a -a -f web/b")
        .replace("  reviewer: {loop_interval: 0s}\n", "");
    let (_mock, shop) = team_of(&project, |request| match asker(request) {
        "lead" => answer(request, "", json!({})),
        _ if task(request).contains("The check failed") => answer(request, "blocked", json!({})),
        role => build(request, &[write(if role == "core-dev" { "api/a" } else { "web/b" }, "")]),
    });
    start(&shop);
    shop.crew("send core-dev A");
    shop.crew("send frontend B");
    shop.hears_times("passed the check, and waits for you", 2);
    assert_has(&shop.crew("show T1"), "diff --git a/api/a");
    shop.crew("approve T1");
    shop.hears("T1 is merged").crew("approve t2");
    shop.hears("T2 is blocked");
    assert!(!shop.git("ls-tree -r archmesh/crew").contains("web/b"));

    shop.crew("reject T2");
    eventually(
        || "its worktree to go".into(),
        || (!shop.git("worktree list").contains("t2-b")).then_some(()),
    );
    assert_has(&shop.git("ls-tree -r archmesh/t2-b"), "web/b");
}

#[test]
fn a_rejection_comes_back_with_its_reason_until_the_task_is_blocked() {
    let (mock, shop) = team(|request| {
        if asker(request) == "reviewer" { answer(request, "reject", json!({})) } else { agreeable(request) }
    });
    start(&shop);
    shop.crew("send core-dev Try");
    shop.hears("T1 is blocked. It came back 6 times");
    assert!(
        mock.requests().iter().any(|request| asker(request) == "core-dev"
            && task(request).contains("rejected by reviewer: As asked."))
    );
    assert_eq!(shop.git("rev-parse main"), shop.git("rev-parse archmesh/crew"));
}

#[test]
fn landing_and_pushing_happen_only_by_the_users_own_settings() {
    let (mock, shop) = team_of(&format!("{TEAM}git: {{auto_push: true}}\n"), agreeable);
    shop.git("init -q --bare ../origin");
    shop.git("remote add origin ../origin");
    assert_has(&start(&shop), "`auto_push` is ignored");
    shop.crew("send core-dev One");
    shop.hears("T1 is merged").crew("stop");
    assert_eq!(
        (shop.git("ls-remote origin"), shop.git("show HEAD:api/orders.txt")),
        (String::new(), "first\n".into())
    );

    shop.grant("land = true\npush = true");
    shop.write("notes.txt", "not committed\n");
    mock.rescript(|request| {
        if asker(request) == "core-dev" {
            build(request, &[write("api/orders.txt", "third\n")])
        } else {
            agreeable(request)
        }
    });
    start(&shop);
    shop.crew("send core-dev Two");
    shop.hears("T2 is merged").crew("stop");
    assert_eq!(
        ["api/orders.txt", "notes.txt"].map(|file| std::fs::read_to_string(shop.path(file)).unwrap()),
        ["third\n", "not committed\n"]
    );
    assert_has(&shop.git("ls-remote origin"), shop.git("rev-parse main").trim());
}
