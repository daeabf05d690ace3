//! The command line. It parses the arguments, calls the other modules and prints what they return. It
//! holds no rules of a review.

mod args;
mod command_line;
mod commands;
mod console;
mod diagnostics;
mod exit;
mod frontend;
mod mistyped_command;
mod plan_args;
mod progress;
mod servers;

use std::process::ExitCode;

use clap::Parser;
use eyre::{Report, Result};

use crate::config::{ConfigError, Environment};
use crate::crew::CrewError;
use crate::protocol::CommandRejected;
use crate::server::WebError;
use crate::service::ServiceError;
use crate::store::StoreError;
use crate::tools::{self, RELAY_COMMAND, RelayArgs};
use command_line::{Cli, Command};
use exit::Exit;

/// Runs the `archmesh-tui` command with this process's arguments and environment.
pub fn main() -> ExitCode {
    let exit = std::panic::catch_unwind(parse_and_start).unwrap_or_else(|_| Err(diagnostics::last_panic()));
    let exit = exit.unwrap_or_else(|error| {
        console::err(&format!("error: {error:#}\n"));
        if is_bad_input(&error) { Exit::BadInput } else { Exit::Failure }
    });
    let Some(error) = console::output_failure() else { return ExitCode::from(exit as u8) };
    console::err(&format!(
        "error: cannot write to standard output: {error}; what was printed is incomplete\n"
    ));
    ExitCode::from(if exit == Exit::Success { Exit::Failure } else { exit } as u8)
}

fn parse_and_start() -> Result<Exit> {
    diagnostics::catch_panics();
    if std::env::args_os().nth(1).is_some_and(|first| first == RELAY_COMMAND) {
        return run_relay();
    }
    match Cli::try_parse() {
        Ok(cli) => {
            if cli.brief.as_ref().is_some_and(|brief| !brief.is_file()) {
                mistyped_command::check()?;
            }
            start(cli)
        }
        Err(mistake) if mistake.use_stderr() => {
            mistyped_command::check()?;
            let _ = mistake.print();
            Ok(Exit::BadInput)
        }
        Err(help_or_version) => {
            console::out_with(|_| help_or_version.print());
            Ok(Exit::Success)
        }
    }
}

/// This is how the program starts inside a sandbox. It is no command for users, and reads no settings.
fn run_relay() -> Result<Exit> {
    let args = RelayArgs::parse_from(std::env::args_os().skip(1));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    std::process::exit(runtime.block_on(tools::relay(args))?.into())
}

fn start(cli: Cli) -> Result<Exit> {
    let mut env = Environment::capture()?;
    cli.env_file.iter().try_for_each(|file| env.trust_env_file(file))?;
    (env.theme, env.no_mouse) = (cli.theme, cli.no_mouse);
    let _log = diagnostics::log_to_file(&env);
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if !matches!(cli.command, Some(Command::Serve(_) | Command::Web(_))) {
        // One worker is enough for one run. The display stays on the main thread, so a slow terminal or
        // pipe cannot stall a paid stream.
        runtime.worker_threads(1);
    }
    // These answer other programs, which must not wait for a model's next batch.
    if !matches!(
        cli.command,
        Some(Command::Serve(_) | Command::Web(_) | Command::Mcp(_) | Command::Crew { .. })
    ) {
        runtime.on_thread_park(crate::os::batching::sleep_between_reads);
    }
    let runtime = runtime.enable_all().build()?;
    let exit = runtime.block_on(async {
        crate::os::signals::forward_suspend()?;
        commands::dispatch(&env, cli.command, cli.brief, &cli.review).await
    });
    // This does not wait for blocking threads, such as a search of the repository that was cancelled.
    runtime.shutdown_background();
    exit
}

fn is_bad_input(error: &Report) -> bool {
    error.is::<ConfigError>()
        || error.is::<CommandRejected>()
        || matches!(error.downcast_ref(), Some(WebError::Invalid(_)))
        || error.downcast_ref().is_some_and(ServiceError::is_bad_input)
        || error.downcast_ref().is_some_and(StoreError::is_bad_input)
        || matches!(error.downcast_ref(), Some(CrewError::Refused(_) | CrewError::NotRunning))
}
