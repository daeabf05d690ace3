//! The cockpit in a real pty.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::mock::{End, Job, Mock, Reply};
use crate::support::sandbox::{ANTHROPIC, Sandbox};
use crate::support::terminal::{CTRL_C, CTRL_S, ENTER, Terminal};
use crate::support::{assert_has, eventually};

const SMALL: (u16, u16) = (80, 24);
const LARGE: (u16, u16) = (160, 45);

fn start(sandbox: &Sandbox, size: (u16, u16)) -> Terminal {
    Terminal::open(sandbox, &format!("brief.md {ANTHROPIC} --yes"), size)
}

fn stalled_at_the_critic() -> Mock {
    Mock::start(|request| {
        Reply::answer(request).ending(if request.job == Job::Critic { End::Stall } else { End::Whole })
    })
}

#[test]
fn a_review_with_a_veto_an_edit_and_an_addition_bills_exactly() {
    for size in [SMALL, LARGE] {
        let mock = Mock::start(Reply::usual);
        let sandbox = Sandbox::new(&mock);
        let mut terminal = Terminal::open(&sandbox, &format!("brief.md {ANTHROPIC}"), size);
        terminal.sees("Before you start").sees("$1.97");
        assert!(mock.requests().is_empty() && sandbox.runs().is_empty());

        terminal.press(ENTER).sees("Your turn").press("v").sees("1 vetoed");
        terminal.press("jv").sees("2 vetoed").press("u").sees("1 vetoed");
        terminal.press("e").sees("Edit C2").press(" Measured twice.").press(CTRL_S).sees("edited");
        terminal
            .press("a")
            .sees("New finding")
            .paste("No backups.\r\nNone at all.")
            .press(CTRL_S)
            .sees("H1 major");
        terminal.press("c").sees("Proposal A wins");
        let ten_thousandths = (mock.bill() + 50_000) / 100_000;
        terminal.sees(&format!("$0.{ten_thousandths:04} spent")).press("q").exits(0);

        assert_eq!(sandbox.bill(), mock.bill());
        let later: Vec<_> =
            mock.requests().into_iter().filter(|request| request.job >= Job::Rebuttal).collect();
        assert_eq!(later.len(), 9);
        for request in later {
            assert!(!request.holds("Cr.findings.0"));
            assert!(request.holds("Measured twice.") && request.holds("No backups.\nNone at all."));
        }
    }
}

#[test]
fn a_veto_outlives_a_quit_and_a_finished_pause_does_not_come_back() {
    let mock = Mock::start(|request| {
        Reply::answer(request).ending(if request.job == Job::Judge { End::Stall } else { End::Whole })
    });
    let sandbox = Sandbox::new(&mock);
    start(&sandbox, SMALL).sees("Your turn").press("v").sees("1 vetoed").press("q").exits(3);

    let mut terminal = Terminal::open(&sandbox, "resume last", SMALL);
    terminal
        .sees("1 vetoed")
        .press("c")
        .sees("Judge 3")
        .press("q")
        .sees("Stop the review?")
        .press("y")
        .exits(130);
    assert_eq!(sandbox.json("state.json")["status"], "canceled");

    mock.rescript(Reply::answer);
    Terminal::open(&sandbox, "resume last", SMALL).sees("Proposal A wins").press("q").exits(0);
    assert!(mock.requests().iter().all(|request| !request.holds("Cr.findings.0")));
}

#[test]
fn an_interrupt_or_a_signal_stops_spending_and_restores_the_terminal() {
    for signal in [None, Some(Signal::SIGINT), Some(Signal::SIGTERM), Some(Signal::SIGHUP)] {
        let mock = stalled_at_the_critic();
        let sandbox = Sandbox::new(&mock);
        let mut terminal = start(&sandbox, LARGE);
        terminal.sees("Cr.findings.1").sees("Ec.findings.1");
        match signal {
            Some(signal) => terminal.signal(signal).exits(130),
            None => terminal.press(CTRL_C).exits(130),
        }
        assert_has(&terminal.screen().contents(), "archmesh-tui resume");
        assert_eq!((mock.requests().len(), sandbox.call("critic")["estimated"].take()), (4, true.into()));
    }
}

#[test]
fn an_error_restores_the_terminal_and_is_left_on_it() {
    let mock = Mock::start(Reply::answer);
    let sandbox = Sandbox::new(&mock);
    sandbox.write("runs", "a file in the way");
    let mut terminal = Terminal::open(&sandbox, &format!("brief.md {ANTHROPIC}"), SMALL);
    terminal.sees("Before you start").press(ENTER).exits(1);
    assert_has(&terminal.screen().contents(), "error: cannot use runs");
    assert!(mock.requests().is_empty());
}

#[test]
fn a_paused_cockpit_writes_nothing_and_never_clears_the_screen() {
    let mock = Mock::start(Reply::answer);
    let sandbox = Sandbox::new(&mock);
    let mut terminal = start(&sandbox, LARGE);
    let before = terminal.sees("Your turn").written();
    // Longer than any of the cockpit's timers.
    std::thread::sleep(std::time::Duration::from_millis(600));
    assert_eq!(terminal.written(), before);
    assert!(!before.contains("\x1b[2J"));
}

#[test]
fn escape_sequences_split_across_chunks_never_reach_the_terminal() {
    let mock = Mock::start(|request| {
        let hostile = "\x1b[2J\x1b]0;owned\x07\x1b[?1049l\x1b[41m.".repeat(9);
        let reply = if request.job == Job::ArchitectA {
            Reply::text(format!("{hostile}visible"))
        } else {
            Reply::answer(request)
        };
        reply.paced(20).ending(End::Stall)
    });
    let sandbox = Sandbox::new(&mock);
    let mut terminal = start(&sandbox, SMALL);
    terminal.sees(".........visible").sees("00:0");
    assert!(terminal.screen().alternate_screen());
    assert!(["owned", "\x1b[2J", "\x1b[41m"].iter().all(|harm| !terminal.written().contains(harm)));
}

#[test]
fn a_failed_role_is_explained_in_its_pane() {
    let mock = Mock::start(|request| match request.job {
        Job::ArchitectB => Reply::error(401, "bad key"),
        _ => Reply::answer(request).ending(End::Stall),
    });
    let sandbox = Sandbox::new(&mock);
    let screen = start(&sandbox, LARGE).sees("anthropic answered 401: bad key").screen().contents();
    assert_has(&screen, "ANTHROPIC_API_KEY");
}

#[test]
fn without_colour_the_selection_still_shows() {
    let mock = Mock::start(Reply::answer);
    let mut sandbox = Sandbox::new(&mock);
    sandbox.set("NO_COLOR", "1");
    let screen = start(&sandbox, SMALL).sees("Your turn").screen();
    let cells = || {
        (0..24)
            .flat_map(|row| (0..80).map(move |column| (row, column)))
            .map(|(row, column)| screen.cell(row, column).unwrap())
    };
    assert!(
        cells()
            .all(|cell| cell.fgcolor() == vt100::Color::Default && cell.bgcolor() == vt100::Color::Default)
    );
    assert_has(&cells().filter(|cell| cell.inverse()).map(vt100::Cell::contents).collect::<String>(), "C1");
}

#[test]
fn the_preflight_refuses_caps_that_do_not_fit_until_a_key_raises_them() {
    let mock = stalled_at_the_critic();
    let sandbox = Sandbox::new(&mock);
    sandbox.write("brief.md", "A long design document, line after line.\n".repeat(3_000));
    let mut terminal = Terminal::open(&sandbox, &format!("brief.md {ANTHROPIC} --budget 9"), SMALL);
    terminal.sees("Cannot start").press(ENTER).press("f").sees("enter start");
    assert!(sandbox.runs().is_empty());
    terminal.press(ENTER);
    eventually(|| "the critic".into(), || (mock.count(Job::Critic) == 1).then_some(()));
}

#[test]
fn a_headless_run_shows_its_pause_on_a_terminal() {
    let mock = Mock::start(Reply::answer);
    let sandbox = Sandbox::new(&mock);
    let mut terminal = Terminal::open(&sandbox, &format!("run brief.md {ANTHROPIC} --interactive"), LARGE);
    terminal.sees("Your turn").press("vc").exits(0);
    assert_has(&sandbox.decision(), "**C1 vetoed**");
}

#[test]
fn with_no_backend_the_cockpit_says_how_to_get_one_and_offers_the_demo() {
    let sandbox = Sandbox::bare();
    let mut terminal = Terminal::open(&sandbox, "brief.md", SMALL);
    terminal
        .sees("No backend is ready")
        .sees("export ANTHROPIC_API_KEY")
        .press("d")
        .sees("No model is called")
        .press(ENTER);
    terminal.sees("Pretend budget").press(CTRL_C).exits(130);
}

#[test]
fn the_user_ticks_a_constraint_reads_evidence_tries_weights_and_overrides() {
    let mock = Mock::start(|request| {
        Reply::edited(request, |answer| match request.job {
            Job::ArchitectA => {
                answer["evidence"] = json!([{"claim": "It stores.", "quote": "fn step_3()", "path": "src/part3.rs", "line": 40}])
            }
            Job::Judge => {
                answer[if request.shows_a_first() { "second" } else { "first" }]["scalability"]["score"] =
                    10.into()
            }
            _ => {}
        })
    });
    let sandbox = Sandbox::new(&mock);
    sandbox.write("brief.md", "# Orders\n\n## Constraints\n\n- Four engineers.\n- Data stays\n  in the EU.\n\n## Questions\n\n- Why?\n");
    let mut terminal = Terminal::open(&sandbox, &format!("brief.md {ANTHROPIC}"), SMALL);
    assert!(!terminal.sees("[ ] Four engineers.").screen().contents().contains("Why?"));
    terminal.press("j ").sees("[✓] Data stays in the EU.").press(ENTER).sees("Your turn");
    terminal.press(ENTER).sees("✓  40  fn step_3() { store(order()); }").press("q");
    terminal
        .press("V")
        .sees("Veto C1")
        .press("Measured already.")
        .press(CTRL_S)
        .sees("1 vetoed")
        .press("c")
        .sees("Proposal A wins");

    // The files follow the event that the screen shows.
    let written = || std::fs::read_to_string(sandbox.file("round3/decision.md")).ok();
    let paid_for = (mock.requests().len(), eventually(|| "the decision".into(), written));
    terminal
        .press(&"\t".repeat(4))
        .press(&">".repeat(12))
        .sees("--weight scalability=134")
        .sees("Proposal B wins")
        .sees("not the verdict");
    assert_eq!((mock.requests().len(), sandbox.decision()), paid_for);
    terminal.press("re").sees("doc/adr/0001-orders.md").press("o").sees("Override and choose Proposal B");
    terminal
        .press(CTRL_S)
        .sees("needs its reason")
        .press("We expect growth.")
        .press(CTRL_S)
        .sees("overrode this verdict");
    terminal.press("e").sees("0002-orders.md").press("q").exits(0);
    Terminal::open(&sandbox, "resume last", SMALL)
        .sees("overrode")
        .press("a")
        .sees("accepted this verdict")
        .press("q")
        .exits(0);

    let record =
        |number: u8| std::fs::read_to_string(sandbox.path(format!("doc/adr/000{number}-orders.md"))).unwrap();
    assert!(
        record(1).starts_with("---\nstatus: proposed\n") && record(2).starts_with("---\nstatus: accepted\n")
    );
    assert_has(
        &record(2),
        "Chosen option: \"Services\", because the engineer overrode the review: We expect growth.",
    );
    assert_has(&sandbox.decision(), "The engineer's reason: Measured already.");
    assert_eq!(sandbox.json("round3/judgment.json")["sign_off"]["action"], "accepted");
    assert!(
        mock.requests()
            .iter()
            .all(|request| request.holds("must_1: Data stays in the EU.")
                && !request.holds("Measured already"))
    );
    assert_eq!(mock.requests().len(), paid_for.0);
}
