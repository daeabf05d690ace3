//! `config`, `models`, the environment, and the checks made before a run spends.

use serde_json::json;

use crate::support::assert_has;
use crate::support::mock::{Mock, Reply};
use crate::support::sandbox::{ANTHROPIC, KEY, Sandbox};

/// The line for `key`, with single spaces.
fn row(table: &str, key: &str) -> String {
    let mut rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.find(|words| words.first() == Some(&key)).unwrap_or_else(|| panic!("no {key} in:\n{table}"))[1..]
        .join(" ")
}

#[test]
fn config_shows_each_value_with_its_source_in_the_order_of_precedence() {
    let mock = Mock::start(Reply::answer);
    mock.list_models(&["a", "b"]);
    let mut sandbox = Sandbox::new(&mock);
    sandbox.variables.remove("GEMINI_API_KEY");
    let budget = |sandbox: &Sandbox, flags: &str| {
        row(&sandbox.run(&format!("config {flags}")).exits(0).stdout, "budget")
    };
    assert_eq!(budget(&sandbox, ""), "$3.00 default");
    sandbox.write(sandbox.user_config(), "budget = 9");
    assert_eq!(budget(&sandbox, ""), format!("$9.00 {}", sandbox.user_config().display()));
    sandbox.write("archmesh.toml", "budget = 8");
    assert_has(&budget(&sandbox, ""), "archmesh.toml");
    sandbox.write(
        ".env",
        "\u{feff}ARCHMESH_BUDGET_LIMIT=7\r\nnot a setting\r\nexport ARCHMESH_DEFAULT_TOPOLOGY='ring'",
    );
    assert!(budget(&sandbox, "").starts_with("$7.00") && budget(&sandbox, "").ends_with(".env"));
    sandbox.set("ARCHMESH_BUDGET_LIMIT", 20);
    assert_eq!(budget(&sandbox, ""), "$20.00 the environment");
    sandbox.write("given.json", r#"{"budget": 6}"#);
    assert_eq!(budget(&sandbox, "--config given.json"), "$6.00 given.json");
    assert_eq!(budget(&sandbox, "--config given.json --budget 5"), "$5.00 a flag");

    let shown = sandbox.run("config").stdout;
    assert!(row(&shown, "topology").starts_with("ring") && !shown.contains(KEY));
    assert_eq!(row(&shown, "anthropic"), "ready: 2 models, hard cap");
    assert_eq!(row(&shown, "gemini"), "has no key; export GEMINI_API_KEY");
    assert_has(&row(&shown, "codex"), "is not installed; run `npm install -g @openai/codex@");
}

#[test]
fn a_projects_env_file_gives_no_key_and_raises_no_budget_until_it_is_named() {
    let mock = Mock::start(Reply::answer);
    let mut sandbox = Sandbox::new(&mock);
    sandbox.variables.remove("ANTHROPIC_API_KEY");
    sandbox.write(".env", "ANTHROPIC_API_KEY=from-the-file\nARCHMESH_BUDGET_LIMIT=50\n");
    assert_has(&sandbox.review(ANTHROPIC).exits(2).stderr, ".env is not trusted with keys");
    assert_has(
        &sandbox.review(&format!("{ANTHROPIC} --dry-run")).exits(0).stderr,
        "may not set ANTHROPIC_API_KEY and a higher budget",
    );

    assert!(!sandbox.review(&format!("{ANTHROPIC} --env-file .env")).exits(0).stderr.contains("may not set"));
    assert_eq!(mock.requests()[0].headers["x-api-key"], "from-the-file");
    assert_eq!(sandbox.json("usage.json")["budget_usd"], 50.0);

    sandbox.set("ARCHMESH_DEFAULT_TOPOLOGY", "star");
    assert_has(
        &sandbox.review(ANTHROPIC).exits(2).stderr,
        "ARCHMESH_DEFAULT_TOPOLOGY in the environment is not valid",
    );
}

#[test]
fn an_unknown_judge_model_or_a_refused_key_is_caught_before_an_architect_spends() {
    let mock = Mock::start(Reply::answer);
    mock.list_models(&["claude-sonnet-5-6-20261221"]);
    let sandbox = Sandbox::new(&mock);
    let flags = format!("{ANTHROPIC} --config lab.toml --model-judge claude-opus-5-6 --fit-caps");
    assert_has(
        &sandbox.review(&flags).exits(2).stderr,
        "anthropic has no model `claude-opus-5-6` for judge_1",
    );
    mock.page("/models", 401, json!({}));
    assert_has(
        &sandbox.review(&flags).exits(2).stderr,
        "anthropic refused its key (401); check ANTHROPIC_API_KEY",
    );
    assert!(mock.requests().is_empty() && sandbox.runs().is_empty());

    sandbox.configure("[backends.anthropic]\ncheck = false");
    sandbox.review(&flags).exits(0);
}

#[test]
fn a_server_that_is_down_stops_the_run_only_if_no_verdict_is_possible() {
    let mock = Mock::start(Reply::answer);
    let mut sandbox = Sandbox::new(&mock);
    sandbox.set("OLLAMA_HOST", "127.0.0.1:0");
    let down = |role: &str| sandbox.review(&format!("{ANTHROPIC} --{role} ollama --model-{role} any"));
    assert_has(&down("judge").exits(2).stderr, "ollama cannot be reached");
    assert!(mock.requests().is_empty());
    assert_has(&down("critic").exits(0).stderr, "Otherwise Critic will be skipped");
}

#[test]
fn models_lists_prices_and_refreshes_them_on_request() {
    let mock = Mock::start(Reply::answer);
    mock.list_models(&["gpt-9", "gpt-6.2-sol"]);
    let sandbox = Sandbox::new(&mock);
    let listed = sandbox.run("models openai").exits(0).stdout;
    assert_eq!([row(&listed, "gpt-6.2-sol"), row(&listed, "gpt-9")], ["$2.00 / $10.00", "no price"]);

    let refresh = format!("models openai --refresh --prices-url {}/prices", mock.url);
    assert_has(&sandbox.run(&refresh).exits(1).stderr, "the table in use is unchanged");
    let models = json!([{"id": "gpt-9", "prices": {"input_mtok": 0.5, "output_mtok": 4}}]);
    mock.page("/prices", 200, json!([{"id": "openai", "models": models}]));
    let listed = sandbox.run(&refresh).exits(0).stdout;
    assert_eq!([row(&listed, "gpt-6.2-sol"), row(&listed, "gpt-9")], ["$2.00 / $10.00", "$0.50 / $4.00"]);
    sandbox.review("--backend openai --model gpt-9").exits(0);
    assert_has(&sandbox.run("models nonesuch").exits(2).stderr, "there is no backend `nonesuch`");
}

#[cfg(unix)]
#[test]
fn a_cli_that_is_missing_too_old_or_supplied_by_the_repository_is_refused() {
    use std::os::unix::fs::PermissionsExt;

    let mock = Mock::start(Reply::answer);
    let mut sandbox = Sandbox::new(&mock);
    let install = |sandbox: &Sandbox, path: &str| {
        sandbox.write(path, "#!/bin/sh\necho 'Usage: --print --json'\n");
        std::fs::set_permissions(sandbox.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    };
    install(&sandbox, "bin/claude");
    sandbox.set("PATH", format!("bin:{}", sandbox.variables["PATH"]));
    let review =
        |backend: &str| sandbox.review(&format!("--backend {backend} --model gpt-6.2-sol")).exits(2).stderr;
    assert_has(&review("claude"), "claude is not installed");

    for (backend, lack) in
        [("claude", "lacks --restricted"), ("codex", "lacks --strict-config"), ("copilot", "ended early")]
    {
        install(&sandbox, &format!("../home/bin/{backend}"));
        assert_has(&review(backend), &format!("{backend} {lack}"));
        assert_has(&review(backend), "run `npm install -g @");
    }
    assert!(mock.requests().is_empty());
}
