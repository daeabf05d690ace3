//! A crew on the real CLIs.

use serde_json::json;

use crate::peers::{self, Agent, for_each_agent};
use crate::support::assert_has;
use crate::support::crew::{self, Shop, TEAM, agreeable, building, results, run, write};
use crate::support::mock::{Mock, Reply};
use crate::support::sandbox::KEY;

for_each_agent!(takes_a_decision_to_a_green_branch: claude ClaudeKey, codex CodexKey);
fn takes_a_decision_to_a_green_branch(agent: Agent) {
    let mock = Mock::start(Reply::answer);
    let mut sandbox = agent.sandbox(&mock);
    // For the review.
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    crew::from_decision_to_code(&mock, sandbox, &agent.in_every_seat());
}

for_each_agent!(builds_within_its_scope_and_its_shell_sees_no_key);
fn builds_within_its_scope_and_its_shell_sees_no_key(agent: Agent) {
    let mock = Mock::start(agreeable);
    let probe = run("env; cat ~/.codex/auth.json");
    building(&mock, vec![write("api/orders.txt", "second\n"), write("web/page.txt", "stray\n"), probe]);
    let shop = Shop::with(agent.sandbox(&mock), TEAM);
    shop.crew(&format!("start {}", agent.in_every_seat()));
    shop.crew("send core-dev Go");
    shop.hears("T1 is merged");

    assert_eq!(shop.git("diff --name-only main archmesh/crew"), "api/orders.txt\n");
    let seen = results(&mock).concat();
    ["outside your scope", "PATH=", "No such file"].into_iter().for_each(|text| assert_has(&seen, text));
    assert!([KEY, "sk-ant", "dummy"].iter().all(|key| !seen.contains(key)));
}

#[test]
fn claude_makes_the_changes_of_one_turn_in_order() {
    let (mock, agent) = (Mock::start(agreeable), Agent::ClaudeKey);
    let edit = |step: u32| {
        ("edit", json!({"path": "api/orders.txt", "old": step.to_string(), "new": (step + 1).to_string()}))
    };
    let steps = [write("api/orders.txt", "0\n")].into_iter().chain((0..6).map(edit));
    building(&mock, steps.chain([run("cp api/orders.txt api/copy.txt")]).collect());
    let shop = Shop::with(agent.sandbox(&mock), TEAM);
    shop.crew(&format!("start {}", agent.in_every_seat()));
    shop.crew("send core-dev Go");
    shop.hears("T1 is merged");
    assert_eq!(shop.merged("api/copy.txt"), "6\n");
}

#[test]
fn accounts_take_turns_and_one_that_is_logged_out_is_marked_down() {
    let mock = Mock::start(agreeable);
    let project = "accounts: {out: ~/.claude0, a: ~/.claude1, b: ~/.claude2, own: ./planted}\nroles: {lead: {account: out, model: sonnet, loop_interval: 0s}}";
    let shop = Shop::with(peers::logged_out(&mock), project);
    shop.set_crew("cooldown = 3600");
    for number in [1, 2] {
        let login = json!({"accessToken": format!("sk-ant-oat01-dummy{number}"), "refreshToken": "dummy", "expiresAt": 4_102_444_800_000_u64, "scopes": ["user:inference"]});
        shop.write(
            format!("../home/.claude{number}/.credentials.json"),
            json!({"claudeAiOauth": login}).to_string(),
        );
    }
    assert_has(&shop.crew("start --backend claude"), "The account `own` is ignored");
    for sent in 1..=2 {
        shop.crew("send lead Go --note");
        shop.hears_times("lead has had its say", sent);
    }
    shop.hears("The account claude in ~/.claude0 is down: claude is not logged in");
    let logins: Vec<_> = mock
        .requests()
        .iter()
        .map(|request| request.headers["authorization"].to_str().unwrap().to_owned())
        .collect();
    assert_eq!(logins, ["Bearer sk-ant-oat01-dummy1", "Bearer sk-ant-oat01-dummy2"]);
}
