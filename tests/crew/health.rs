//! Crashes, caps, accounts and idleness.

use serde_json::json;

use crate::support::crew::{Shop, TEAM, agreeable, answer, asker, mail};
use crate::support::mock::{End, Mock, Reply, nanos};
use crate::support::sandbox::{ANTHROPIC, BINARY, Ended, Sandbox};
use crate::support::{assert_has, eventually};
use crate::{start, team, team_of};

/// A remark to the lead becomes a task, which is built, checked, reviewed and merged. Returns
/// whether the journal got to so many `events`, at which the supervisor is killed.
fn survives_a_kill_at(events: usize) -> bool {
    let (mock, shop) = team(|request| match asker(request) {
        "lead" => answer(
            request,
            "",
            json!({"messages": [mail("core-dev", "task", "P1", "Change it")], "lessons": ["Once."]}),
        ),
        _ => agreeable(request),
    });
    start(&shop);
    let (supervisor, before) = (shop.supervisor().unwrap(), shop.journal().lines().count());
    shop.write(".evomesh/roles/lead/inbox/note.md", "We need a change.");
    let is_over = |journal: &str| {
        journal.rsplit_once("is merged").is_some_and(|(_, after)| after.contains(r#""has_worktree":false"#))
    };
    let mut journal = String::new();
    while journal.lines().count() < before + events && !is_over(&journal) {
        std::thread::sleep(std::time::Duration::from_micros(200));
        journal = shop.journal();
    }
    shop.kill(supervisor);
    start(&shop);
    eventually(
        || format!("the end, after a kill at {events}:\n{}", shop.crew("feed")),
        || is_over(&shop.journal()).then_some(()),
    );
    shop.crew("stop");

    assert_eq!(shop.journal().matches(r#""type":"answered""#).count(), 3, "{events}");
    assert!(mock.requests().len() <= 4 + 2 && nanos(&shop.status()["crews"][0]["spent_usd"]) >= mock.bill());
    assert_eq!(shop.git("log --format=%s main..archmesh/crew"), "Change it\n", "{events}");
    assert_eq!(shop.merged("api/orders.txt"), "second\n");
    let folders = [
        ("lead", "inbox/processed"),
        ("lead", "inbox"),
        ("core-dev", "inbox/processed"),
        ("core-dev", "inbox"),
    ];
    assert_eq!(folders.map(|(role, folder)| shop.letters(role, folder).len()), [1, 1, 1, 0], "{events}");
    assert_eq!(shop.own("roles/lead/memory/long-term.md"), "- Once.\n");
    !is_over(&journal)
}

#[test]
fn a_kill_at_any_step_loses_no_mail_or_commit_and_buys_no_answer_again() {
    let from = |first| move || (first..).step_by(2).take_while(|&events| survives_a_kill_at(events)).count();
    let steps: usize =
        [1, 2].map(|first| std::thread::spawn(from(first))).map(|half| half.join().unwrap()).iter().sum();
    assert!(steps > 25, "{steps}");
}

#[test]
fn a_crash_loop_opens_the_breaker_which_stays_open_until_a_restart_of_the_role() {
    let (mock, shop) = team(|_| Reply::error(400, "no"));
    start(&shop);
    shop.crew("send lead Go --note --priority p0");
    shop.hears("its breaker is open").kill(shop.supervisor().unwrap());
    assert_has(&shop.crew("status"), "its supervisor has ended");
    start(&shop);
    shop.awaits("lead", "breaker_open");
    assert_has(&shop.crew("status"), "A P0 waits for project/lead");
    assert_has(&shop.run("crew start lead").exits(2).stderr, "the breaker of project/lead is open");
    assert_eq!(mock.requests().len(), 3);

    mock.rescript(agreeable);
    shop.crew("restart lead");
    shop.hears("lead has had its say");
    assert!(mock.requests()[3].holds("Go"));
}

#[test]
fn a_failure_and_an_interval_make_a_role_wait_but_a_p0_does_not() {
    let (mock, shop) = team_of(&TEAM.replace("0s", "1h"), |request| {
        if asker(request) == "lead" { agreeable(request) } else { Reply::error(400, "no") }
    });
    shop.set_crew("cooldown = 3600");
    start(&shop);
    shop.crew("send reviewer Hello --note");
    shop.awaits("reviewer", "cooling_down");
    shop.crew("send lead One --note");
    shop.hears("lead has had its say").crew("send lead Two --note");
    shop.awaits("lead", "waiting");
    assert_eq!(mock.requests().len(), 2);
    shop.crew("send lead Three --note --priority P0");
    shop.hears_times("lead has had its say", 2);
    assert!(mock.requests()[2].holds("Two"));
}

#[test]
fn greedy_roles_stay_under_their_daily_caps_and_the_budget_across_a_restart() {
    let (mock, shop) = team(|request| {
        let other = if asker(request) == "lead" { "reviewer" } else { "lead" };
        let reading = request.tools.contains(&"read".into()).then(|| Reply::greedy(request));
        let mut reply = reading.unwrap_or_else(|| {
            answer(request, "", json!({"messages": [mail(other, "report", "P0", "Again")]}))
        });
        reply.output_tokens = request.max_output;
        reply
    });
    let bill = |role: &str| {
        mock.served()
            .iter()
            .filter(|served| asker(&served.request) == role)
            .map(|served| served.billed.cost())
            .sum::<u64>()
    };
    shop.crew(&format!("start {ANTHROPIC} --loop-cap 0.3 --daily-cap 1"));
    shop.crew("send lead Go --note");
    shop.awaits("lead", "capped");
    let spent = mock.bill();
    assert!(
        [bill("lead"), bill("reviewer")].iter().all(|bill| (500_000_000..=1_000_000_000).contains(bill)),
        "{spent}"
    );
    shop.kill(shop.supervisor().unwrap());
    shop.crew("start");
    shop.awaits("lead", "capped");
    assert_eq!(mock.bill(), spent);

    shop.crew("start --daily-cap 9 --budget 2.5");
    eventually(
        || shop.crew("status"),
        || shop.crew("status").contains("capped by the crew's budget").then_some(()),
    );
    shop.crew("stop");
    assert!((spent + 1..=2_500_000_000).contains(&mock.bill()));
}

#[test]
fn a_refused_key_marks_the_account_down_and_is_no_failure_of_the_role() {
    let (mock, shop) = team(|_| Reply::error(429, "slow down"));
    shop.set_crew("cooldown = 3600");
    start(&shop);
    shop.crew("send lead Go --note");
    shop.hears("The account anthropic is down").awaits("lead", "no_account");
    assert_has(
        &std::fs::read_to_string(shop.home().join("central-status.md")).unwrap(),
        "The account anthropic is down",
    );
    mock.rescript(agreeable);
    shop.crew("restart lead");
    shop.hears("lead has had its say");
    assert!(!shop.crew("feed").contains("A loop failed"));
}

#[test]
fn a_stopped_role_stays_stopped_and_keeps_its_mail() {
    let (mock, shop) = team(|request| agreeable(request).ending(End::Stall));
    start(&shop);
    shop.crew("send lead Go --note");
    eventually(|| "a request".into(), || mock.requests().pop());
    assert_eq!(shop.role("lead")["state"], "working");
    shop.crew("stop lead");
    shop.crew("stop");
    mock.rescript(agreeable);
    start(&shop);
    assert_eq!((&shop.role("lead")["state"], shop.letters("lead", "inbox").len()), (&json!("stopped"), 1));
    shop.crew("start lead");
    shop.hears("lead has had its say");
}

#[test]
fn each_idle_policy_acts_once_and_only_after_the_warm_up() {
    let project = "roles:\n  a: {loop_interval: 0s}\n  b: {loop_interval: 0s, idle_policy: compact}\n  c: {loop_interval: 0s, idle_policy: reset}\n";
    let (mock, shop) =
        team_of(project, |request| answer(request, "", json!({"memory": "- Next focus: more"})));
    start(&shop);
    ["a", "b", "c"].into_iter().for_each(|role| _ = shop.crew(&format!("send {role} Go --note")));
    shop.hears_times("has had its say", 3).crew("stop");
    assert!(!shop.crew("feed").contains("is idle"));

    shop.set_crew("warm_up = 0.1");
    start(&shop);
    shop.hears_times("is idle", 3).crew("stop");
    let memory =
        ["a", "b", "c"].map(|role| shop.own(&format!("roles/{role}/memory/short-term.md")).lines().count());
    assert_eq!(
        (memory, shop.crew("feed").matches("is idle").count(), mock.requests().len()),
        ([3, 2, 0], 3, 3)
    );
}

#[test]
fn audits_follow_a_merge_and_their_tasks_stop_at_the_allowance() {
    let mock = Mock::start(|request| {
        let is_audit = request.call().1.contains("nothing left to do");
        let mut reply = if is_audit {
            answer(request, "", json!({"messages": [mail("core-dev", "task", "P1", "A gap")]}))
        } else {
            agreeable(request)
        };
        reply.output_tokens = if is_audit { request.max_output } else { reply.output_tokens };
        reply
    });
    let shop = Shop::bare(Sandbox::new(&mock));
    shop.write(
        ".evomesh/project.yaml",
        TEAM.replace("  frontend: {scope: [web/, notes.txt], loop_interval: 0s}\n", "")
            .replace("notes.txt], loop_interval: 0s", "notes.txt], loop_interval: 1h"),
    );
    shop.set_crew("warm_up = 0.1\nidle_allowance = 0.1");
    shop.crew("allow");
    start(&shop);
    shop.crew("send core-dev Go");
    shop.hears("has T2, from lead: A gap").awaits("core-dev", "capped");
    assert_eq!(shop.role("core-dev")["detail"], "the idle allowance of $0.10");
    assert_eq!(
        mock.requests().iter().map(asker).collect::<Vec<_>>(),
        ["core-dev", "core-dev", "reviewer", "lead"]
    );
}

#[test]
fn a_crew_can_be_stopped_after_its_supervisor_has_died() {
    let (_mock, shop) = team(agreeable);
    start(&shop);
    shop.kill(shop.supervisor().unwrap());
    assert_eq!(shop.crew("stop"), "Stopped project.\n");
    assert_eq!(shop.status()["risks"], json!([]));
}

#[test]
fn a_journal_that_cannot_grow_stops_the_spending_and_status_says_why() {
    let (mock, shop) = team(agreeable);
    // Past this size a write fails, as on a full disk.
    let limited = format!("trap '' XFSZ; ulimit -f 40; exec '{BINARY}' crew start {ANTHROPIC}");
    Ended::of(shop.program("/bin/sh", ["-c", &limited]).spawn().unwrap()).exits(0);
    shop.write(".evomesh/roles/lead/inbox/long.md", "x".repeat(50_000));
    eventually(|| "the supervisor to end".into(), || shop.supervisor().is_none().then_some(()));
    assert_has(&shop.crew("status"), "check the folder's permissions and free space");
    assert_eq!((mock.requests().len(), shop.letters("lead", "inbox").len()), (0, 1));
}
