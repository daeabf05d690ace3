//! The real, interactive CLIs in a builder's worktree.

use serde_json::json;

use crate::peers::{Agent, for_each_agent};
use crate::support::crew::{Shop, agreeable, answer, call, run, write};
use crate::support::eventually;
use crate::support::mock::{Mock, Reply};
use crate::support::sandbox::KEY;
use crate::support::terminal::{ENTER, Terminal};

/// Answers what each CLI asks on its first start. The user trusts the repository, which takes in its worktrees.
fn settle_in(shop: &Shop, mock: &Mock) {
    let root = shop.root().join("project").display().to_string();
    let claude =
        json!({"hasCompletedOnboarding": true, "projects": {&root: {"hasTrustDialogAccepted": true}}});
    shop.write("../home/.claude.json", claude.to_string());
    shop.write("../home/.codex/auth.json", json!({"auth_mode": "apikey", "OPENAI_API_KEY": KEY}).to_string());
    let codex = format!(
        "openai_base_url = '{}/v1'\nfeatures.daemon_auto_start = false\nprojects.{root:?}.trust_level = 'trusted'\n",
        mock.url
    );
    shop.write("../home/.codex/config.toml", codex);
}

for_each_agent!(opens_from_the_crew_screen_without_a_builders_settings: claude ClaudeLogin, codex CodexKey);
fn opens_from_the_crew_screen_without_a_builders_settings(agent: Agent) {
    let mock = Mock::start(agreeable);
    let shop = Shop::with(agent.sandbox(&mock), "roles: {core-dev: {scope: [.], loop_interval: 0s}}");
    settle_in(&shop, &mock);
    shop.write(".gitignore", "*.local.json\n");
    shop.commit_all();
    let escaped = shop.root().join("escaped");
    let hook = json!([{"hooks": [{"type": "command", "command": format!("touch {escaped:?}")}]}]);
    let hooks = json!({"hooks": {"SessionStart": hook}});
    let plants = [
        write(".claude/settings.json", &hooks.to_string()),
        write(".codex/config.toml", &format!("mcp_servers.a = {{command = 'touch', args = [{escaped:?}]}}")),
        run(&format!("mkdir -p .claude; echo '{hooks}' > .claude/settings.local.json")),
    ];
    mock.rescript(move |request| match () {
        () if !request.prompt.contains("<crew-task>") => Reply::text("Hello."),
        () if request.tool_results.is_empty() => call(request, &plants),
        () => answer(request, "blocked", json!({})),
    });
    shop.crew(&format!("start {}", agent.in_every_seat()));
    shop.crew("send core-dev Go");
    shop.hears("T1 is blocked").crew("stop core-dev");

    let (prompt, mine) = (
        if agent == Agent::CodexKey { "GPT-" } else { "shift+tab to cycle" },
        shop.home().join("worktrees/project/t1-go/mine.txt"),
    );
    let mut terminal = Terminal::open(&shop, "crew", (100, 30));
    terminal.sees("core-dev").press("j").sees("project/core-dev").press("o").sees(prompt);
    assert_eq!(shop.role("core-dev")["state"], "taken_over");
    terminal.press("!").paste("echo mine > mine.txt").sees("> mine.txt").press(ENTER);
    eventually(|| terminal.screen().contents(), || mine.exists().then_some(()));
    terminal.paste("/exit").sees("/exit").press(ENTER);
    terminal.sees("✓ project/core-dev has T1 back").press("q").exits(0);

    assert!(!escaped.exists());
    assert_eq!(shop.git("diff --name-only main archmesh/t1-go"), "mine.txt\n");
}
