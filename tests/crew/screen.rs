//! The hand-off and the Crew screen, in a real pty.

use crate::support::crew::{Shop, TEAM, agreeable, asker, build, run};
use crate::support::mock::{Mock, Reply};
use crate::support::sandbox::{ANTHROPIC, Sandbox};
use crate::support::terminal::{ENTER, Terminal};
use crate::support::{assert_has, eventually};
use crate::{start, team_of};

#[test]
fn a_verdict_is_handed_to_a_crew_that_outlives_the_cockpit() {
    let mock =
        Mock::start(
            |request| if request.holds("<crew-roles>") { agreeable(request) } else { Reply::answer(request) },
        );
    let shop = Shop::bare(Sandbox::new(&mock));
    let mut terminal = Terminal::open(&shop, &format!("brief.md {ANTHROPIC} --yes --no-pause"), (160, 45));
    terminal.sees("Proposal A wins").press("B").sees("A crew to build Monolith").sees("at most $20.00");
    assert!(!shop.path(".evomesh").exists());
    terminal.press(" jj ").press(ENTER).sees("T1 is merged").sees("1 of 1 tasks done");
    terminal
        .press("ll")
        .sees("core-dev building T1")
        .sees("› write api/orders.txt")
        .sees("T1 approve As asked.");
    terminal.press("q").exits(0);
    assert_eq!(shop.status()["crews"][0]["is_on"], true);
    assert_has(&std::fs::read_to_string(shop.user_config()).unwrap(), "builder = true");
}

#[test]
fn the_screen_steers_roles_and_approves_a_diff() {
    let (mock, shop) = team_of(&TEAM.replace("  reviewer: {loop_interval: 0s}\n", ""), agreeable);
    start(&shop);
    let mut terminal = Terminal::open(&shop, "crew", (80, 24));
    terminal.sees("core-dev").press("jjx").sees("■ core-dev").press("wChange it").press(ENTER).sees("has T1");
    terminal.press("s").sees("Approvals !1").press("lll").sees("for you").sees("+second").press("a");
    terminal
        .sees("Nothing waits")
        .press("cWell?")
        .press(ENTER)
        .press("l")
        .sees("Central has had its say")
        .sees("T1 is merged");

    mock.rescript(|request| {
        if asker(request) == "core-dev" { build(request, &[run("sleep 100")]) } else { agreeable(request) }
    });
    terminal.press("lWSleep").press(ENTER);
    eventually(
        || "its memory".into(),
        || shop.role("core-dev")["footprint"]["memory_bytes"].as_u64().filter(|&bytes| bytes > 0),
    );
    terminal.sees("% CPU").press("kkx").sees("■ stopped").press("s").sees("tasks done").press("q").exits(0);
}
