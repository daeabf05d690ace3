//! Rule changes, Central, and taking over.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::assert_has;
use crate::support::crew::{Shop, TEAM, agreeable, answer, asker, mail};
use crate::support::sandbox::Sandbox;
use crate::{start, team, team_of};

const RULES: &str = "# Reviewer\n- Be fair. 🔒\n- Be brief.\n";

fn evolving(project: &str, old: &'static str) -> (crate::support::mock::Mock, Shop) {
    let edit = json!([{"old": old, "new": "Name the file", "change": "Name files", "evidence": "T1 came back unclear", "verify": "Fewer returns"}]);
    let (mock, shop) =
        team_of(project, move |request| answer(request, "accept", json!({"rule_changes": edit})));
    shop.write(".evomesh/roles/reviewer/ROLE.md", RULES);
    start(&shop);
    (mock, shop)
}

#[test]
fn the_tenth_loop_may_change_a_rule_which_the_lead_accepts_and_the_user_reverts() {
    let (mock, shop) = evolving(TEAM, "Be brief");
    for sent in 1..=10 {
        shop.crew("send reviewer Hello --note");
        shop.hears_times("reviewer has had its say", sent);
    }
    shop.hears("R1 was accepted by lead");
    assert_eq!(mock.requests().iter().position(|request| request.holds("`rule_changes`")), Some(9));
    assert_has(&shop.crew("show R1"), "-- Be brief.\n+- Name the file.");
    assert_eq!(shop.own("roles/reviewer/ROLE.md"), RULES.replace("Be brief", "Name the file"));

    assert_has(&shop.crew("reject R1"), "reverted");
    assert_eq!(shop.own("roles/reviewer/ROLE.md"), RULES);
    let log = shop.own("roles/reviewer/evolution.log");
    [
        "Loop 10] CHANGE: Name files\nEVIDENCE: T1 came back unclear",
        "R1 was accepted by lead.",
        "R1 was reverted by the user.",
    ]
    .into_iter()
    .for_each(|text| assert_has(&log, text));
}

#[test]
fn a_locked_line_is_out_of_reach_and_without_a_lead_the_user_rules() {
    let project = "roles: {reviewer: {loop_interval: 0s, evolution_upgrade_every: 1}}";
    let (_mock, shop) = evolving(project, "Be fair");
    shop.crew("send reviewer Hello --note");
    shop.hears("it touches a locked line");
    assert_eq!(shop.own("roles/reviewer/ROLE.md"), RULES);

    let (_mock, shop) = evolving(project, "Be brief");
    shop.crew("send reviewer Hello --note");
    shop.hears("proposes R1");
    assert_eq!(
        (&shop.status()["pending"][0]["needs_user"], shop.own("roles/reviewer/ROLE.md")),
        (&json!(true), RULES.into())
    );
    shop.crew("approve R1");
    assert_has(&shop.own("roles/reviewer/ROLE.md"), "Name the file");
}

#[test]
fn central_answers_from_the_report_drafts_a_crew_and_can_be_switched_off() {
    let other = Shop::bare(Sandbox::bare());
    let draft = json!([{"goal": "Add a health page", "path": other.path("")}]);
    let (mock, shop) = team(move |request| match asker(request) {
        "Central" => answer(
            request,
            "",
            json!({"messages": [mail("project", "feedback", "P1", "Hurry")], "projects": draft}),
        ),
        _ => answer(request, "done", json!({})),
    });
    start(&shop);
    shop.crew("send central 'How is it going?'");
    shop.hears("Central has had its say").hears("drafted D1").hears("lead has had its say");
    assert!(
        mock.requests()[0].holds("core-dev is idle.")
            && mock.requests()[0].tools.is_empty()
            && mock.requests()[1].holds("Hurry")
    );
    assert_has(&shop.crew("show D1"), "at most $20.00");
    assert!(!other.path(".evomesh").exists());

    assert_has(&shop.crew("approve D1"), "project-2 is running");
    shop.hears("T1 is done");
    assert_has(&other.letters("lead", "inbox/processed").concat(), "Add a health page");
    shop.crew("stop central");
    assert_has(&shop.run("crew send central Hello").exits(2).stderr, "switched off");
    shop.crew("stop");
    assert_eq!([0, 1].map(|crew| shop.status()["crews"][crew]["is_on"].clone()), [false, true]);
}

#[test]
fn a_take_over_pauses_the_role_and_its_edits_are_checked_and_merged() {
    let (mock, mut shop) = team(agreeable);
    let shell = shop.root().join("shell");
    let status = format!("'{}' crew status", crate::support::sandbox::BINARY);
    shop.write(&shell, format!("#!/bin/sh\necho mine > web/page.txt\n{status}\n"));
    std::fs::set_permissions(&shell, PermissionsExt::from_mode(0o755)).unwrap();
    shop.set("SHELL", shell.display());
    start(&shop);
    assert_has(&shop.run("crew take-over reviewer").exits(2).stderr, "writes no code");
    assert_has(&shop.crew("take-over core-dev"), "core-dev  taken over");
    shop.hears("T1 is merged");
    assert_eq!(shop.merged("web/page.txt"), "mine\n");
    assert_eq!(mock.requests().iter().map(asker).collect::<Vec<_>>(), ["reviewer"]);
}

#[test]
fn a_take_over_opens_the_roles_own_cli_with_its_account() {
    let (_mock, mut shop) = team_of(&format!("{TEAM}accounts: {{second: ~/.claude2}}\n"), agreeable);
    let stand_in = shop.root().join("home/bin/claude");
    shop.write(&stand_in, "#!/bin/sh\necho \"$CLAUDE_CONFIG_DIR\"; git branch --show-current\n");
    std::fs::set_permissions(&stand_in, PermissionsExt::from_mode(0o755)).unwrap();
    shop.variables.remove("ANTHROPIC_API_KEY");
    assert_has(&shop.crew("start --backend claude --model claude-sonnet-5-6"), "Its caps are soft");
    assert_has(&shop.crew("take-over frontend"), "home/.claude2\narchmesh/t1-changes-by-the-user\n");
    shop.hears("T1 needed no change");

    shop.write(&stand_in, "#!/bin/sh\nexit 1\n");
    assert_has(&shop.run("crew take-over frontend").exits(1).stderr, "claude failed, and printed why");
    shop.hears("T2 needed no change");
}

#[test]
fn a_take_over_that_was_cut_off_keeps_the_users_edits() {
    let (_mock, mut shop) = team(agreeable);
    let shell = shop.root().join("shell");
    shop.write(&shell, "#!/bin/sh\n[ -e web/mine.txt ] || { echo mine > web/mine.txt; kill -9 $PPID; }\n");
    std::fs::set_permissions(&shell, PermissionsExt::from_mode(0o755)).unwrap();
    shop.set("SHELL", shell.display());
    start(&shop);
    assert_eq!(shop.run("crew take-over core-dev").code, None);
    shop.crew("take-over core-dev");
    shop.hears("T1 is merged");
    assert_eq!(shop.merged("web/mine.txt"), "mine\n");
}

#[test]
fn a_loop_without_a_summary_still_shows_in_the_feed() {
    let (_mock, shop) = team(|request| answer(request, "", json!({"summary": " "})));
    start(&shop);
    shop.crew("send lead Hello --note");
    shop.hears("gave no summary.");
}
