//! Themes, keys, the mouse, the clipboard, editors and suspending, in a real pty.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use nix::sys::signal::Signal;
use vt100::{Color, MouseProtocolMode};

use crate::support::mock::{End, Job, Mock, Reply};
use crate::support::sandbox::{ANTHROPIC, Sandbox};
use crate::support::terminal::{CTRL_S, ENTER, Terminal};
use crate::support::{assert_has, eventually};

fn paused(sandbox: &Sandbox, flags: &str) -> Terminal {
    let mut terminal = Terminal::open(sandbox, &format!("brief.md {ANTHROPIC} --yes {flags}"), (100, 30));
    terminal.sees("Your turn");
    terminal
}

fn background(terminal: &Terminal) -> Color {
    terminal.screen().cell(20, 50).unwrap().bgcolor()
}

fn configure(sandbox: &Sandbox, name: &str, content: &str) {
    sandbox.write(sandbox.user_config().with_file_name(name), content);
}

#[test]
fn a_theme_is_chosen_patched_switched_and_fitted_to_the_terminal() {
    let mock = Mock::start(Reply::answer);
    let mut sandbox = Sandbox::new(&mock);
    configure(&sandbox, "themes/dark.toml", "\u{feff}base = '#ffffff on #102030'\r\n");
    let terminal = paused(&sandbox, "--theme dark");
    assert!(matches!(background(&terminal), Color::Idx(16..)) && !terminal.written().contains("8;2;"));
    sandbox.set("TERM", "xterm");
    assert!(matches!(background(&paused(&sandbox, "--theme light")), Color::Idx(..16)));

    sandbox.set("COLORTERM", "truecolor");
    let mut terminal = paused(&sandbox, "");
    assert_eq!(background(&terminal), Color::Default);
    assert_eq!(background(terminal.press("t").sees("Theme: dark")), Color::Rgb(0x10, 0x20, 0x30));
    sandbox.set("NO_COLOR", "1");
    assert_eq!(background(&paused(&sandbox, "--theme dark")), Color::Default);
}

#[test]
fn keys_can_be_rebound_and_a_bad_file_names_its_line_and_falls_back() {
    let mock = Mock::start(Reply::answer);
    let sandbox = Sandbox::new(&mock);
    configure(&sandbox, "cockpit.toml", "[keys]\nveto = ['u', 'f2']\nundo = 'v'\n");
    paused(&sandbox, "").sees("u veto").press("u").sees("1 vetoed");

    let cases = [
        (
            "cockpit.toml",
            "bell = true\n[keys]\nveto = 'e'",
            "cockpit.toml, line 3: `e` is already the key for edit",
        ),
        ("cockpit.toml", "[keys]\n\nvetoe = 'x'", "cockpit.toml, line 3: `vetoe` is not an action"),
        ("cockpit.toml", "[keys]\nsave = 'w'", "cockpit.toml, line 2: `w` is already the key for typing"),
        (
            "themes/mine.toml",
            "good = 'green'\naccent = 'teal-ish'",
            "mine.toml, line 2: `teal-ish` is not a colour",
        ),
        ("themes/mine.toml", "\nacent = 'red'", "mine.toml, line 2: unknown variant `acent`"),
    ];
    for (name, content, message) in cases {
        configure(&sandbox, name, content);
        paused(&sandbox, "").sees(message).press("v").sees("1 vetoed");
        configure(&sandbox, name, "");
    }
}

#[test]
fn the_mouse_focuses_and_scrolls_and_can_be_turned_off() {
    let mock = Mock::start(Reply::realistic);
    let sandbox = Sandbox::new(&mock);
    let mut terminal = paused(&sandbox, "--no-repo");
    terminal.press("hh").sees("A.summary").press("\x1b[<0;10;25M").press("z").sees("B.data_flow.0");
    assert!(terminal.screen().rows(0, 100).skip(2).take(26).all(|row| !row.contains(['│', '┃'])));
    terminal.press(&"\x1b[<65;10;10M".repeat(40)).sees("B.revisit_when.1");
    assert_eq!(terminal.screen().mouse_protocol_mode(), MouseProtocolMode::PressRelease);
    assert_eq!(
        terminal.press("m").sees("The mouse is off").screen().mouse_protocol_mode(),
        MouseProtocolMode::None
    );

    let mut terminal = paused(&sandbox, "--no-repo --no-mouse");
    terminal.press("q").exits(3);
    assert!(!terminal.written().contains("\x1b[?100"));
}

#[test]
fn the_exact_prompt_can_be_read_searched_and_copied_and_a_bell_rings_when_needed() {
    let mock = Mock::start(Reply::answer);
    let sandbox = Sandbox::new(&mock);
    let mut terminal = paused(&sandbox, "");
    assert_eq!(terminal.written().matches('\x07').count(), 1);
    terminal
        .press("hhi")
        .sees("You are taking part in an architecture review")
        .press("/nonesuch")
        .press(ENTER)
        .sees("is not in this text");
    terminal
        .press("/\"TITLE\":")
        .press(ENTER)
        .sees("{\"title\":\"Monolith\"")
        .press("y")
        .sees("Sent to the terminal's clipboard");
    // "\n── Sent ──\nYou are" in base 64.
    assert_has(&terminal.written(), "\x1b]52;c;CuKUgOKUgCBTZW50IOKUgOKUgApZb3UgYXJl");
    terminal
        .press("qd")
        .sees("Proposal B")
        .sees("Monolith")
        .sees("Services")
        .press("qllc")
        .sees("Proposal A wins");
    assert_eq!(terminal.written().matches('\x07').count(), 2);
}

#[test]
fn a_finding_is_edited_in_the_users_editor_and_no_key_is_lost() {
    let mock = Mock::start(Reply::answer);
    let mut sandbox = Sandbox::new(&mock);
    sandbox.write(
        "../my editor",
        "#!/bin/sh\necho \"editing $1\"; read line; printf '%s\\r\\n' \"$line\" > \"$2\"",
    );
    std::fs::set_permissions(sandbox.path("../my editor"), PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.set("EDITOR", "false");
    sandbox.set("VISUAL", format!("'{}' --wait", sandbox.path("../my editor").display()));
    let mut terminal = paused(&sandbox, "");
    assert!(!terminal.press("E").sees("editing --wait").screen().alternate_screen());
    terminal.press("Typed outside.\n").sees("C1 blocker → A · edited").press("jv").sees("1 vetoed");
    // Without bracketed paste, a pasted line end is Enter, which submits nothing.
    terminal
        .press("aOne\rTwo")
        .sees("Two")
        .sees("New finding")
        .press(CTRL_S)
        .sees("H1 major")
        .press("q")
        .exits(3);

    let findings = sandbox.json("round1/findings.json");
    assert_eq!(
        (&findings[0]["claim"], &findings[4]["claim"]),
        (&"Typed outside.".into(), &"One\nTwo".into())
    );
}

#[test]
fn suspending_gives_the_terminal_back_and_continuing_repaints() {
    let mock = Mock::start(Reply::answer);
    let sandbox = Sandbox::new(&mock);
    let mut terminal = paused(&sandbox, "");
    terminal.press("\x1a");
    eventually(|| "the stop".into(), || terminal.is_stopped().then_some(()));
    eventually(|| "the shell's screen".into(), || terminal.is_as_found().then_some(()));
    terminal.signal(Signal::SIGCONT).sees("Your turn").press("v").sees("1 vetoed").press("q").exits(3);
}

#[test]
fn a_waiting_role_costs_few_frames_and_a_finished_run_none() {
    let mock = Mock::start(|request| {
        Reply::answer(request).ending(if request.job == Job::Critic { End::Stall } else { End::Whole })
    });
    let sandbox = Sandbox::new(&mock);
    let mut terminal = Terminal::open(&sandbox, &format!("brief.md {ANTHROPIC} --yes --no-pause"), (100, 30));
    let frames = |terminal: &Terminal| terminal.written().matches("\x1b[?2026h").count();
    // Timed by the cockpit's own clock, so that a slow machine changes nothing.
    let before = frames(terminal.sees("Cr.findings.1").sees("00:02 \n"));
    assert!(frames(terminal.sees("00:04 \n")) - before <= 2 * 10);

    let before = frames(terminal.press("3x").sees("Proposal A wins"));
    std::thread::sleep(Duration::from_millis(600));
    assert!(frames(&terminal) - before <= 1, "one more frame follows the engine's end");
}
