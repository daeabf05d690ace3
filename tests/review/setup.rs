//! `init` in a real pty.

use crate::support::assert_has;
use crate::support::mock::{Mock, Reply};
use crate::support::sandbox::Sandbox;
use crate::support::terminal::{ENTER, Terminal};

const DOWN: &str = "\x1b[B";

fn two_keys() -> (Mock, Sandbox) {
    let mock = Mock::start(Reply::usual);
    mock.list_models(&["unpriced-1", "claude-sonnet-5-6", "gpt-6.2-sol"]);
    let mut sandbox = Sandbox::bare();
    for maker in ["ANTHROPIC", "OPENAI"] {
        sandbox.set(&format!("{maker}_BASE_URL"), format!("{}/v1", mock.url));
        sandbox.set(&format!("{maker}_API_KEY"), "key");
    }
    (mock, sandbox)
}

fn open(sandbox: &Sandbox, line: &str) -> Terminal {
    let mut terminal = Terminal::open(sandbox, line, (80, 24));
    terminal.sees("✓ anthropic").sees("✓ openai");
    terminal
}

#[test]
fn an_empty_home_gets_from_init_to_a_finished_review() {
    let (mock, sandbox) = two_keys();
    let mut terminal = open(&sandbox, "init");
    terminal
        .press(ENTER)
        .sees("$2.00 / $10.00")
        .press("openai unpriced")
        .press(ENTER)
        .sees("no cap can hold");
    terminal.press(&"\x7f".repeat(8)).press("sol").sees("1 model").press(ENTER);
    terminal
        .sees("Who rebuts whom?")
        .press("k")
        .press(ENTER)
        .sees("How many judges?")
        .press("k")
        .press(ENTER);
    terminal
        .sees("USD")
        .press("lots")
        .press(ENTER)
        .sees("expected an amount")
        .press(&"\x7f".repeat(4))
        .press("1.5")
        .press(ENTER);
    terminal
        .sees("ring, 2 judges")
        .press(ENTER)
        .sees("Which brief?")
        .press("brief.m")
        .press(ENTER)
        .sees("cannot read the brief");
    assert!(mock.requests().is_empty());
    terminal.press("d").press(ENTER).sees("Before you start").press(ENTER).sees("Your turn").press("c");
    terminal.sees("Proposal A wins").press("q").exits(0);

    assert_eq!((sandbox.calls().len(), sandbox.bill()), (8, mock.bill()));
    let planned = sandbox.review("--dry-run").exits(0).stdout;
    assert_has(&planned, "openai → gpt-6.2-sol");
    assert_has(&planned, "--budget $1.50");
}

#[test]
fn advanced_mode_prints_a_command_that_seats_each_role() {
    let (_mock, sandbox) = two_keys();
    let mut terminal = open(&sandbox, "brief.md");
    terminal
        .press(DOWN)
        .press(ENTER)
        .sees("Architect A")
        .press(ENTER)
        .sees("Architect B")
        .press("openai sol")
        .press(ENTER);
    terminal
        .sees("Critic")
        .press("\x1b")
        .sees("Architect B")
        .press(ENTER)
        .sees("Critic")
        .press("anthropic sonnet");
    terminal.press(&ENTER.repeat(6)).sees("Print the command").press("jjj").press(ENTER).exits(0);

    assert!(!sandbox.user_config().exists());
    let printed = terminal.written().rsplit_once("archmesh-tui ").unwrap().1.trim().to_owned();
    let planned = sandbox.run(&format!("{printed} --dry-run")).exits(0).stdout;
    let seats: Vec<_> = planned.lines().filter(|line| line.contains("openai → gpt-6.2-sol")).collect();
    assert!(matches!(seats[..], [seat] if seat.contains("architect_b")), "{planned}");
}

#[test]
fn saving_keeps_the_rest_of_the_users_file() {
    let (_mock, sandbox) = two_keys();
    sandbox.write(
        sandbox.user_config(),
        "# Mine\neffort = 'low'\n\n[roles.critic]\nmodel = 'old'\ncap = 0.2 # dear\n",
    );
    open(&sandbox, "init").press(&ENTER.repeat(5)).sees("Ready").press("jj").press(ENTER).exits(0);

    let saved = std::fs::read_to_string(sandbox.user_config()).unwrap();
    assert!(
        saved.starts_with("# Mine\neffort = 'low'\n")
            && saved.ends_with("[roles.critic]\ncap = 0.2 # dear\n"),
        "{saved}"
    );
    assert_eq!(
        sandbox.review("--dry-run").exits(0).stdout.matches("anthropic → claude-sonnet-5-6").count(),
        7
    );

    for _ in 0..2 {
        open(&sandbox, "init --out team.json")
            .press(&ENTER.repeat(5))
            .sees("Ready")
            .press("jj")
            .press(ENTER)
            .exits(0);
        sandbox.review("--dry-run --config team.json").exits(0);
    }
    assert_has(&sandbox.run("init").exits(2).stderr, "init needs a terminal");
}
