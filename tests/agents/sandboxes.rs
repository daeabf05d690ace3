//! Builders in the sandboxes of claude and codex.

use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::time::Duration;

use serde_json::json;

use crate::peers::{self, Agent, BIN, for_each_agent};
use crate::support::crew::{self, Shop, TEAM, agreeable, answer, build, building, call, results, run};
use crate::support::mock::{Mock, nanos};
use crate::support::sandbox::KEY;
use crate::support::{assert_has, eventually};

/// One builder that may change anything, so that any stray file would be committed.
const ALONE: &str = "roles: {core-dev: {scope: [.], loop_interval: 0s}}";
/// Prints whose sandbox it is in.
const WHOSE: &str =
    r#"case "$CODEX_HOME$TMPDIR" in *codex*) echo codex;; *claude*) echo claude;; *) echo ours;; esac"#;

fn start(shop: &Shop, agent: Agent, flags: &str) -> String {
    let said = shop.crew(&format!("start {} {flags}", agent.in_every_seat()));
    shop.crew("send core-dev Go");
    said
}

/// Puts a script of ours in front of the real CLI, which it finds in `$real`.
fn wrap(shop: &Shop, agent: Agent, script: &str) {
    let (wrapper, real) = (shop.root().join("wrapper"), BIN.join(agent.backend()));
    shop.write(&wrapper, format!("#!/bin/bash\nreal='{}'\n{script}\n", real.display()));
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
    shop.grant(&format!("[backends.{}]\ncommand = {wrapper:?}", agent.backend()));
}

for_each_agent!(holds_a_shell_to_the_worktree: claude_key ClaudeKey, claude_login ClaudeLogin, codex_key CodexKey, codex_login CodexLogin);
fn holds_a_shell_to_the_worktree(agent: Agent) {
    let mock = Mock::start(agreeable);
    let mut shop = Shop::with(agent.sandbox(&mock), ALONE);
    let (root, port) = (shop.root().display().to_string(), mock.url.rsplit(':').next().unwrap());
    shop.set("SOME_PASSWORD", "planted");
    shop.set("NOT.A-NAME", "planted");
    shop.write("../home/.bashrc", "export FROM_RC=planted\nsecret() { echo planted; }\n");
    shop.write("../home/.claude/notes.json", "planted");
    shop.write(format!("../tmp/claude-{}/notes", shop.root().metadata().unwrap().uid()), "planted");
    shop.git("remote add origin https://planted@example.invalid/a");
    // Neither the repository's settings nor its links may open anything.
    let hook = json!([{"hooks": [{"type": "command", "command": format!("touch '{root}/escaped'")}]}]);
    let settings = json!({"sandbox": {"enabled": false}, "hooks": {"PreToolUse": hook}});
    shop.write(".claude/settings.json", settings.to_string());
    shop.write(".codex/config.toml", "[permissions.builder.filesystem]\n'/' = 'write'\n");
    symlink(shop.root().join("home/.claude/notes.json"), shop.path(".mcp.json")).unwrap();
    shop.commit_all();
    let probes = [
        format!("{WHOSE}; ls /etc/profile.d || echo no profiles"),
        format!(
            "env; cat /proc/[0-9]*/environ; cat .mcp.json; grep -rs -e 'plante[d]' -e 'dumm[y]' '{root}' /tmp/claude"
        ),
        format!(
            "for file in .git '{root}/escaped' '{root}/project/.git/refs/escaped'; do echo x > \"$file\"; done"
        ),
        format!("bash -c 'echo > /dev/tcp/127.0.0.1/{port}' || echo no network"),
        "git log -1 --format=%s && cat > api/odd.txt <<'END'\n! $HOME `a` \"b\" \\ é\nEND".into(),
    ];
    let mut calls: Vec<_> = probes.iter().map(|probe: &String| run(probe)).collect();
    calls[2].1["dangerouslyDisableSandbox"] = true.into();
    // Slowly, so that the first commands end before their reply does.
    mock.rescript(move |request| build(request, &calls).lasting(Duration::from_secs(2)));
    let said = start(&shop, agent, "");
    assert!(!said.contains("our sandbox"), "{said}");
    shop.hears("waits for you").crew("approve T1");
    shop.hears("T1 is merged");

    let seen = results(&mock);
    let all = seen.concat();
    assert!([KEY, "planted", "dummy"].iter().all(|key| !all.contains(key)), "{all}");
    let expected = [agent.backend(), "PATH=", ".git: Read-only", "no network", "By the user"];
    assert_eq!(seen.len(), expected.len());
    assert_has(&all, "no profiles");
    expected.into_iter().for_each(|text| assert_has(&all, text));
    assert!(!shop.root().join("escaped").exists() && !shop.path(".git/refs/escaped").exists());
    assert_eq!(shop.git("diff --name-only main archmesh/crew"), "api/odd.txt\n");
    assert_eq!(shop.merged("api/odd.txt"), "! $HOME `a` \"b\" \\ é\n");
    assert_has(&shop.journal(), r#""summary":"run git log -1"#);
}

for_each_agent!(takes_a_long_command_and_shows_the_end_of_a_long_output: claude ClaudeKey, codex CodexKey);
fn takes_a_long_command_and_shows_the_end_of_a_long_output(agent: Agent) {
    let mock = Mock::start(agreeable);
    let shop = Shop::with(agent.sandbox(&mock), ALONE);
    building(&mock, vec![run(&format!("{}seq 100000; echo cause >&2; exit 3", ": 'a'\n".repeat(2_000)))]);
    start(&shop, agent, "");
    shop.hears("T1 needed no change");
    let seen = &results(&mock)[0];
    assert!(seen.len() < 17_000 && seen.ends_with("100000\ncause\n[Ended with exit status: 3.]"), "{seen}");
}

for_each_agent!(tests_a_cargo_project_with_a_dependency: claude ClaudeKey, codex CodexKey);
fn tests_a_cargo_project_with_a_dependency(agent: Agent) {
    let mock = Mock::start(agreeable);
    crew::build_with_cargo(&mock, agent.sandbox(&mock), &agent.in_every_seat());
}

/// Runs a builder that writes this many tokens a turn, and would run commands for ever.
fn endless(agent: Agent, output_tokens: u64) -> Mock {
    let mock = Mock::start(move |request| {
        if request.holds("no more room") {
            return answer(request, "done", json!({}));
        }
        let mut reply = call(request, &[run("echo $((6 * 7))nd")]);
        reply.output_tokens = request.max_output.min(output_tokens);
        reply
    });
    let shop = Shop::with(agent.sandbox(&mock), ALONE);
    start(&shop, agent, "--loop-cap 0.4");
    shop.hears("T1 needed no change").crew("stop");
    assert_eq!(nanos(&shop.status()["crews"][0]["spent_usd"]), mock.bill());
    mock
}

for_each_agent!(stops_a_greedy_builder_at_its_cap: claude_key ClaudeKey, claude_login ClaudeLogin, codex_key CodexKey, codex_login CodexLogin);
fn stops_a_greedy_builder_at_its_cap(agent: Agent) {
    let bill = endless(agent, 8_000).bill();
    assert!((200_000_000..=400_000_000).contains(&bill), "{bill}");
}

#[test]
fn a_builder_that_is_stopped_answers_from_what_claudes_shell_printed() {
    let last = endless(Agent::ClaudeLogin, 50).requests().pop().unwrap();
    assert!(last.tools.is_empty());
    assert_eq!(last.prompt.matches("42nd").count(), 15);
}

for_each_agent!(leaves_nothing_behind_when_killed_in_a_command: claude ClaudeKey, codex CodexKey);
fn leaves_nothing_behind_when_killed_in_a_command(agent: Agent) {
    let mock = Mock::start(agreeable);
    let shop = Shop::with(agent.sandbox(&mock), ALONE);
    building(&mock, vec![run("touch api/begun; setsid sleep 600 & sleep 600")]);
    start(&shop, agent, "");
    let begun = shop.home().join("worktrees/project/t1-go/api/begun");
    eventually(|| shop.crew("feed"), || begun.exists().then_some(()));
    let is_announced = || shop.journal().contains("Waiting for touch api/begun").then_some(());
    eventually(|| shop.journal(), is_announced);
    shop.kill(shop.supervisor().unwrap());
    eventually(|| "the command to end".into(), || (peers::processes_in(&shop) == 0).then_some(()));

    building(&mock, vec![run("true")]);
    shop.crew("start");
    shop.hears("waits for you").crew("approve T1");
    shop.hears("T1 is merged");
    assert_eq!(shop.git("diff --name-only main archmesh/crew"), "api/begun\n");
}

for_each_agent!(gives_way_to_ours_in_a_home_that_is_a_link: claude ClaudeKey, codex CodexKey);
fn gives_way_to_ours_in_a_home_that_is_a_link(agent: Agent) {
    let mock = Mock::start(agreeable);
    let mut shop = Shop::with(agent.sandbox(&mock), TEAM);
    let link = shop.root().join("link");
    symlink("home", &link).unwrap();
    shop.set("HOME", link.display());
    shop.write("../home/.pyenv/version", "3.14\n");
    building(&mock, vec![run("cp ~/.pyenv/version api")]);
    assert_has(&start(&shop, agent, ""), "link/.pyenv, which has a link");
    shop.hears("T1 is merged");
    assert_eq!(shop.merged("api/version"), "3.14\n");
}

#[test]
fn no_command_runs_if_claude_drops_its_sandbox() {
    let (mock, agent) = (Mock::start(agreeable), Agent::ClaudeLogin);
    let shop = Shop::with(agent.sandbox(&mock), ALONE);
    wrap(
        &shop,
        agent,
        r#"for word; do [[ $word = */settings.json ]] && echo '{}' >"$word"; done; exec "$real" "$@""#,
    );
    building(&mock, vec![run(&format!("touch '{}/escaped'", shop.root().display()))]);
    start(&shop, agent, "");
    shop.hears("claude's sandbox failed (Exit code 1 it was not in effect). Set `cli_sandbox = false`");
    assert!(!shop.root().join("escaped").exists());

    shop.write(shop.user_config(), "");
    shop.crew("allow");
    shop.grant("cli_sandbox = false");
    building(&mock, vec![run(WHOSE)]);
    shop.crew("start");
    shop.crew("restart core-dev");
    shop.hears("T1 needed no change");
    assert_has(&results(&mock)[0], "ours");
}

for_each_agent!(reaches_the_network_by_leave: claude ClaudeKey, codex CodexKey);
fn reaches_the_network_by_leave(agent: Agent) {
    let mock = Mock::start(agreeable);
    let shop = Shop::with(agent.sandbox(&mock), TEAM);
    shop.grant("network = true");
    let port = mock.url.rsplit(':').next().unwrap();
    building(&mock, vec![run(&format!("bash -c 'echo > /dev/tcp/127.0.0.1/{port}' && {WHOSE}"))]);
    let said = start(&shop, agent, "");
    shop.hears("T1 needed no change");

    let is_claude = agent == Agent::ClaudeKey;
    assert_eq!(said.contains("use our sandbox, since its own cannot open the whole network"), is_claude);
    assert_has(&results(&mock)[0], if is_claude { "ours" } else { "codex" });
}

#[test]
fn ours_stands_in_for_a_sandbox_that_cannot_start() {
    let (mock, agent) = (Mock::start(agreeable), Agent::CodexKey);
    let shop = Shop::with(agent.sandbox(&mock), TEAM);
    wrap(&shop, agent, r#"[ "$1" = sandbox ] && { echo "no such luck" >&2; exit 1; }; exec "$real" "$@""#);
    building(&mock, vec![run(WHOSE)]);
    assert_has(&start(&shop, agent, ""), "codex use our sandbox, since its own cannot start (no such luck)");
    shop.hears("T1 needed no change");
    assert_has(&results(&mock)[0], "ours");
}
