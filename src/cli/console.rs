//! Writing to the standard streams. A reader that has gone away is not an error: the run goes on,
//! and its folder has everything.

use std::io::{self, IsTerminal, Write};

use crate::text;

pub(super) fn out(text: &str) {
    let _ = io::stdout().write_all(text::clean(text).as_bytes());
}

pub(super) fn err(text: &str) {
    let _ = io::stderr().write_all(text::clean(text).as_bytes());
}

pub(super) fn json_line(value: &impl serde::Serialize) {
    let _ = serde_json::to_string(value).map(|line| writeln!(io::stdout(), "{line}"));
}

pub(super) fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| err(&format!("warning: {warning}\n")));
}

/// Whether the cockpit can open.
pub(super) fn is_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}
