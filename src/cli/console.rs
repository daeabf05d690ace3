//! Writing to the standard streams. A closed pipe is not an error: the run goes on, and
//! everything that it would have printed is in its folder. Any other failure to write the output,
//! such as a full disk, does not stop a run either, but is reported when the command ends.

use std::io::{self, IsTerminal, Write};
use std::iter::repeat;
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};

use crate::text;

/// The first failure to write to standard output. Nothing is written after it, so the output has no gap.
static OUTPUT_FAILURE: OnceLock<io::Error> = OnceLock::new();

pub(super) fn out(text: &str) {
    out_with(|stdout| stdout.write_all(text::clean(text).as_bytes()));
}

/// Lets `write` print text that is our own, such as the help, and so needs no cleaning.
pub(super) fn out_with(write: impl FnOnce(&mut io::Stdout) -> io::Result<()>) {
    let stdout = &mut io::stdout();
    if is_output_open()
        && let Err(error) = write(stdout).and_then(|()| stdout.flush())
    {
        let _ = OUTPUT_FAILURE.set(error);
    }
}

pub(super) fn is_output_open() -> bool {
    OUTPUT_FAILURE.get().is_none()
}

/// Why the output is incomplete, unless that is only because its reader has had enough.
pub(super) fn output_failure() -> Option<&'static io::Error> {
    OUTPUT_FAILURE.get().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
}

pub(super) fn err(text: &str) {
    let _ = io::stderr().write_all(text::clean(text).as_bytes());
}

pub(super) fn json_line(value: &impl serde::Serialize) {
    out_with(|stdout| writeln!(stdout, "{}", text::json_for_display(&serde_json::to_string(value)?)));
}

pub(super) fn warn(warnings: &[String]) {
    for warning in warnings {
        err(&format!("warning: {warning}\n"));
    }
}

/// Columns that line up, with two spaces between them.
pub(super) fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> String {
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let mut table = String::new();
    for row in rows {
        let start = table.len();
        for (cell, width) in row.iter().zip(widths) {
            table.push_str("  ");
            table
                .extend(cell.chars().map(|c| if c == '\n' { ' ' } else { c }).chain(repeat(' ')).take(width));
        }
        table.truncate(start + table[start..].trim_end().len());
        table.push('\n');
    }
    table
}

/// Shows that `work` is going on, if it is slow and stderr is a terminal.
pub(super) async fn with_spinner<T>(doing: &'static str, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    if let Ok(done) = tokio::time::timeout(Duration::from_millis(300), &mut work).await {
        return done;
    }
    let spinner = ProgressBar::new_spinner().with_message(doing).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(120));
    work.await
}

/// Whether the cockpit can open.
pub(super) fn is_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}
