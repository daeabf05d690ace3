//! Showing a run until it ends, in the cockpit or headless, and printing how it ended.

use std::path::Path;

use eyre::Result;
use tokio_util::sync::CancellationToken;

use super::args::FlowArgs;
use super::commands::crew;
use super::progress::{FollowEnd, ProgressPrinter};
use super::{Exit, console, diagnostics};
use crate::backend::Pace;
use crate::config::{ConfigError, Environment};
use crate::os::{PortablePath, signals};
use crate::report;
use crate::run::{Plan, RunState, Status};
use crate::service::{Exporter, PlanChanges, PreparedReview, ReadyRun, ReviewService, RunHandle};
use crate::text;
use crate::tui::{CloseWhen, Cockpit, ExitAction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OutputMode {
    Cockpit,
    Headless,
}

impl OutputMode {
    /// Returns this mode, or headless if `--json` is given or there is no terminal.
    pub(super) fn possible_with(self, flow: FlowArgs) -> Self {
        if flow.json || !console::is_terminal() { Self::Headless } else { self }
    }

    /// In the cockpit the demo plays slowly enough to read.
    pub(super) fn demo_pace(self) -> Pace {
        if self == Self::Cockpit { Pace::Reading } else { Pace::Instant }
    }

    /// Whether the review stops for the user after the critiques.
    pub(super) fn pauses(self, flow: FlowArgs) -> bool {
        flow.interactive || (self == Self::Cockpit && !flow.no_pause)
    }
}

/// Takes one review from its preflight to its last line of output.
pub(super) struct Frontend<'a> {
    env: &'a Environment,
    mode: OutputMode,
    flow: FlowArgs,
    /// This token is cancelled by a signal, or by Ctrl-C in the cockpit.
    interrupt: CancellationToken,
    /// The cockpit that showed the preflight. The run reuses it, so that the screen does not flicker.
    cockpit: Option<Cockpit>,
}

impl<'a> Frontend<'a> {
    pub(super) fn new(env: &'a Environment, mode: OutputMode, flow: FlowArgs) -> Result<Self> {
        Ok(Self { env, mode, flow, interrupt: signals::listen()?, cockpit: None })
    }

    pub(super) fn stop_token(&self) -> CancellationToken {
        self.interrupt.child_token()
    }

    pub(super) fn shows_preflight(&self) -> bool {
        self.mode == OutputMode::Cockpit && !self.flow.yes
    }

    /// Awaits `question` under a spinner. Returns `None` if the user interrupts.
    pub(super) async fn wait_for_backends<T>(&self, question: impl Future<Output = T>) -> Option<T> {
        self.interrupt.run_until_cancelled(console::with_spinner("Checking the backends", question)).await
    }

    /// Shows the preflight, if there is to be one, and then runs a new review.
    pub(super) async fn start(mut self, service: &ReviewService, mut review: PreparedReview) -> Result<Exit> {
        console::warn(&review.warnings);
        if self.shows_preflight() {
            let cockpit = self.cockpit.insert(Cockpit::open(self.env, self.interrupt.clone())?);
            if !cockpit.preflight(&mut review.plan, review.framing_cap, &review.warnings).await? {
                return Ok(Exit::Interrupted);
            }
        } else {
            check_caps(&review.plan)?;
            warn_of_tight_caps(&review.plan);
        }
        review.plan.waits_for_answers = self.mode == OutputMode::Cockpit;
        let run = service.start(review, self.stop_token())?;
        self.run_to_end(run).await
    }

    /// Runs `run` and shows it until it ends or the user leaves, and then prints how it ended.
    pub(super) async fn run_to_end(mut self, mut run: ReadyRun) -> Result<Exit> {
        let (handle, exit_action) = loop {
            let (handle, seen) = (run.handle(), run.earlier_events());
            let running = tokio::spawn(run.run());
            let shown = match self.mode {
                OutputMode::Cockpit => self.show_cockpit(&handle, CloseWhen::UserQuits).await,
                OutputMode::Headless => self.show_progress(&handle, seen).await.map(|()| ExitAction::Nothing),
            };
            // The display has closed, perhaps on an error. The run must not go on spending unseen.
            if !matches!(shown, Ok(ExitAction::Ask(_))) {
                handle.stop();
            }
            running.await.map_err(|_| diagnostics::last_panic())??;
            match shown? {
                ExitAction::Ask(question) => run = self.ask(&handle, &question).await?,
                exit_action => break (handle, exit_action),
            }
        };

        let exit = print_ending(&handle.state(), handle.path(), self.mode, self.flow);
        if exit_action == ExitAction::Build {
            return crew::build(self.env, handle.path(), &handle.state()).await;
        }
        Ok(if exit == Exit::Paused && self.interrupt.is_cancelled() { Exit::Interrupted } else { exit })
    }

    async fn show_cockpit(&mut self, handle: &RunHandle, close_when: CloseWhen) -> Result<ExitAction> {
        let mut cockpit = match self.cockpit.take() {
            Some(cockpit) => cockpit,
            None => Cockpit::open(self.env, self.interrupt.clone())?,
        };
        let exporter = Exporter::new(self.env, handle.path(), &handle.state());
        let exit_action = cockpit.follow(handle, close_when, exporter).await?;
        if let ExitAction::Ask(_) = exit_action {
            self.cockpit = Some(cockpit);
        }
        Ok(exit_action)
    }

    /// Readies a finished run to answer a question from the cockpit. If it cannot, the cockpit says why, and
    /// shows the run again.
    async fn ask(&mut self, handle: &RunHandle, question: &str) -> Result<ReadyRun> {
        let changes = PlanChanges::none(self.env, self.mode.demo_pace());
        let service = ReviewService::new(self.env, handle.path().parent().unwrap_or(handle.path()).into());
        let prepared = changes.prepare_question(handle.path(), &handle.state()).await;
        let asked =
            prepared.and_then(|review| service.ask(handle.locked_run(), review, question, self.stop_token()));
        asked.or_else(|error| {
            if let Some(cockpit) = &mut self.cockpit {
                cockpit.show_error(error);
            }
            Ok(handle.locked_run().reopen_completed(self.stop_token())?)
        })
    }

    /// Prints the run's progress, except for its first `seen` events. At a pause the cockpit opens if there
    /// is a terminal. Otherwise the run is stopped, to be resumed later.
    async fn show_progress(&mut self, handle: &RunHandle, seen: u64) -> Result<()> {
        let mut progress = ProgressPrinter::new(handle, seen, self.flow.json)?;
        while progress.follow().await? == FollowEnd::Paused {
            if console::is_terminal() && !self.flow.json {
                self.show_cockpit(handle, CloseWhen::PauseEnds).await?;
            } else {
                handle.stop();
            }
        }
        Ok(())
    }
}

pub(super) fn check_caps(plan: &Plan) -> Result<(), ConfigError> {
    match plan.cap_error() {
        Some(cap_error) => Err(ConfigError::Invalid(format!("{cap_error}; {}", cap_error.next_step()))),
        None => Ok(()),
    }
}

pub(super) fn warn_of_tight_caps(plan: &Plan) {
    console::warn(&plan.warnings());
    if plan.wants_higher_caps() {
        console::err("Pass --fit-caps to raise the default caps within the budget.\n");
    }
}

/// Prints the run's result, what it spent and the next step, and returns the exit code.
pub(super) fn print_ending(state: &RunState, folder: &Path, mode: OutputMode, flow: FlowArgs) -> Exit {
    match (&state.verdict, mode) {
        _ if flow.json => {}
        (Some(verdict), OutputMode::Cockpit) => {
            console::out(&format!("{}\n", text::one_line(&report::headline(state, verdict).0)));
        }
        (Some(verdict), OutputMode::Headless) => {
            console::out(&format!(
                "{}\n{}",
                report::decision_markdown(state, verdict),
                report::usage_table(state)
            ));
        }
        (None, OutputMode::Headless) if state.status == Status::Paused => {
            console::out(&format!("{}\n{}", report::findings_at_pause(state), report::usage_table(state)));
        }
        (None, OutputMode::Headless) => console::out(&report::usage_table(state)),
        (None, OutputMode::Cockpit) => {}
    }

    let total = state.ledger.total();
    let spent = if state.plan.scripted {
        "Scripted; nothing was spent.".into()
    } else {
        format!(
            "{} {:.4} of {}.",
            if state.plan.has_soft_seat() { "At list prices, used" } else { "Spent" },
            total.spent,
            total.limit
        )
    };
    let path = folder.with_slashes();
    let resume = format!("archmesh-tui resume {}", shlex::try_quote(&path).unwrap_or(path.as_str().into()));
    let (what, target) = if state.plan.is_critique() { ("critique", "LINE") } else { ("decision", "a") };
    let written = format!("The {what} is in {}", folder.join(report::DECISION_FILE).with_slashes());
    let failures = text::listed(state.gate_failures().map(|finding| finding.id));
    let (exit, next) = match state.status {
        Status::Completed if failures.is_empty() => (Exit::Success, written),
        Status::Completed => {
            (Exit::GateFailed, format!("It fails the gate, because of {failures}. {written}"))
        }
        Status::Failed => (Exit::Failure, format!("To retry what failed: {resume}")),
        Status::Paused if state.is_at_questions() => {
            (Exit::Paused, format!("Paused at its questions. To go on: {resume}"))
        }
        Status::Paused => {
            let most = state.max_cost_to_continue();
            (
                Exit::Paused,
                format!(
                    "Paused; continuing costs at most {most}:\n  {resume} [--veto ID] [--edit ID=TEXT] [--add {target}=TEXT] [--note TEXT]"
                ),
            )
        }
        Status::Running | Status::Canceled => (Exit::Interrupted, format!("Stopped. To go on: {resume}")),
    };
    console::err(&format!("{spent} {next}\n"));
    exit
}
