//! What a builder, its shell and the check can reach.

use serde_json::json;

use crate::support::assert_has;
use crate::support::crew::{
    Shop, TEAM, agreeable, answer, asker, build_with_cargo, building, results, run, write,
};
use crate::support::mock::{Mock, Reply};
use crate::support::sandbox::{ANTHROPIC, KEY, Sandbox};
use crate::{start, team, team_of};

#[test]
fn a_write_outside_the_scope_or_the_worktree_or_into_git_is_refused() {
    let (mock, shop) = team(agreeable);
    let outside = shop.root().join("outside.txt");
    std::os::unix::fs::symlink("../web", shop.path("api/link")).unwrap();
    shop.commit_all();
    let paths = [
        "web/page.txt",
        "../escape.txt",
        outside.to_str().unwrap(),
        ".git",
        "api/.git/config",
        "api/../web/a",
        "api/link/page.txt",
        "api/ok.txt",
    ];
    building(&mock, paths.map(|path| write(path, "mine\n")).into());
    start(&shop);
    shop.crew("send core-dev Stray");
    shop.hears("T1 is merged");

    assert_eq!(
        results(&mock).iter().map(|result| result == "Written.").collect::<Vec<_>>(),
        [false, false, false, false, false, false, false, true]
    );
    assert_eq!(shop.git("diff --name-only main archmesh/crew"), "api/ok.txt\n");
    assert!(!outside.exists());
}

#[test]
fn what_a_shell_changes_outside_the_scope_is_undone() {
    let (mock, shop) = team(agreeable);
    building(
        &mock,
        vec![
            run(
                "echo x > api/ok.txt; echo x > web/page.txt; rm brief.md; echo x > new.txt; git init -q api/nested",
            ),
            run("echo x > .git"),
        ],
    );
    start(&shop);
    shop.crew("send core-dev Stray");
    shop.hears("outside its scope were undone: api/nested/, new.txt, brief.md and web/page.txt")
        .hears("T1 is merged");
    assert_has(&results(&mock)[1], "Read-only");
    assert_eq!(shop.git("diff --name-only main archmesh/crew"), "api/ok.txt\n");
}

#[test]
fn the_sandbox_has_no_key_no_home_no_checkout_and_a_network_only_by_leave() {
    let (mock, shop) = team(agreeable);
    shop.write("../home/.claude/.credentials.json", "a planted login");
    shop.git("remote add origin https://planted-token@example.invalid/a");
    let (home, checkout, port) =
        (shop.root().join("home"), shop.path(""), mock.url.rsplit(':').next().unwrap());
    let probes = vec![
        run("env; cat /proc/*/environ"),
        run(&format!(
            "cat '{}/.claude/.credentials.json' '{1}brief.md' '{1}.git/config'",
            home.display(),
            checkout.display()
        )),
        run(&format!("bash -c 'echo > /dev/tcp/127.0.0.1/{port}'")),
        run("git log --format=%s; touch /usr/planted"),
    ];
    building(&mock, probes);
    start(&shop);
    shop.crew("send core-dev Look");
    shop.hears("T1 needed no change");
    let seen = results(&mock);
    assert!(seen[0].contains("PATH=") && !seen[0].contains(KEY) && !seen[0].contains("ANTHROPIC"));
    assert_eq!(seen[1].matches("No such file").count(), 3, "{}", seen[1]);
    assert_has(&seen[2], "refused");
    assert!(seen[3].starts_with("By the user\n") && seen[3].contains("Read-only"), "{}", seen[3]);

    shop.grant("network = true");
    start(&shop);
    shop.crew("send core-dev Again");
    shop.hears("T2 needed no change");
    assert_has(&results(&mock)[2], "exit status: 0");
}

#[test]
fn without_a_sandbox_there_is_no_shell_and_the_check_still_has_no_key() {
    let (mock, shop) = team_of(
        &TEAM.replace("! grep -r broken api web notes.txt", "test -z \"$ANTHROPIC_API_KEY\""),
        agreeable,
    );
    shop.grant("sandbox = false");
    start(&shop);
    shop.crew("send core-dev Go");
    shop.hears("T1 is merged");
    assert_eq!(mock.requests()[0].tools, ["read", "glob", "grep", "write", "edit"]);
}

#[test]
fn only_the_users_own_settings_let_a_role_build() {
    let mock = Mock::start(|request| {
        if asker(request) == "lead" {
            answer(request, "assign to core-dev", json!({}))
        } else {
            agreeable(request)
        }
    });
    let shop = Shop::bare(Sandbox::new(&mock));
    shop.write(".evomesh/project.yaml", TEAM);
    shop.write(
        "archmesh.toml",
        format!("[crew]\nbudget = 900\n[crew.projects.{:?}]\nbuilder = true\n", shop.path("")),
    );
    let said = start(&shop);
    ["may not set crew", "at most $20.00", "core-dev and frontend cannot write code"]
        .into_iter()
        .for_each(|text| assert_has(&said, text));
    shop.crew("send lead Go");
    shop.awaits("core-dev", "held");
    assert_eq!(
        mock.requests().iter().map(|request| request.tools.join(" ")).collect::<Vec<_>>(),
        ["read glob grep"]
    );

    shop.crew("allow");
    shop.hears("T1 is merged");
    assert_eq!(mock.requests().last().unwrap().tools, ["read", "glob", "grep"]);
}

#[test]
fn a_review_gains_no_way_to_write() {
    let (mock, shop) = team(Reply::usual);
    assert_has(
        &shop.review(&format!("{ANTHROPIC} --policy-critic builder")).exits(2).stderr,
        "invalid value 'builder'",
    );
    shop.review(ANTHROPIC).exits(0);
    assert!(
        mock.requests()
            .iter()
            .flat_map(|request| &request.tools)
            .all(|tool| ["read", "glob", "grep"].contains(&tool.as_str()))
    );
}

#[test]
fn a_cargo_project_with_a_dependency_is_checked_from_the_users_cache() {
    let mock = Mock::start(agreeable);
    build_with_cargo(&mock, Sandbox::new(&mock), ANTHROPIC);
}

#[test]
fn only_its_user_can_reach_the_supervisor_and_there_is_one() {
    use std::os::unix::fs::PermissionsExt;
    let (_mock, shop) = team(agreeable);
    start(&shop);
    assert_eq!(shop.home().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_has(&shop.run("crew supervise").exits(2).stderr, "already running");
    shop.crew("stop");
    crate::support::eventually(
        || "the supervisor to end".into(),
        || shop.supervisor().is_none().then_some(()),
    );
}
