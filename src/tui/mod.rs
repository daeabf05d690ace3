//! The cockpit: key → action → state → draw.
//!
//! It knows a run only by following its events, and changes it only by sending commands. It draws
//! when something has changed, so a paused or finished run costs nothing.

mod app;
mod checklist;
mod editor;
mod keymap;
mod page;
mod prose;
mod scroll;
mod terminal;
mod theme;
mod view;
mod what_if;
mod wizard;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crossterm::event::{Event, EventStream};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

pub(crate) use wizard::{Finish, SetUp, Wizard};

use crate::config::{BackendState, Host, Settings};
use crate::engine::CommandError;
use crate::engine::Handle;
use crate::report::{self, Compared};
use crate::run::{Command, Plan, Status};
use crate::run::{Refusal, RunState};
use crate::store::{self, RunFolder, StoreError};
use app::{App, Effect};
use checklist::Checklist;
use keymap::{Action, Context, Export, Input};
use scroll::Scroll;
use terminal::Screen;
use theme::Theme;

/// The least time between frames that streaming text asks for.
const FRAME: Duration = Duration::from_millis(33);
/// How often clocks and spinners move while a run is going.
const TICK: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
pub(crate) enum CockpitError {
    #[error("the terminal failed: {0}")]
    Terminal(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Welcomed {
    SetUp,
    Demo,
}

/// How long the cockpit stays open on a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stay {
    UntilQuit,
    ForThePause,
}

/// The terminal, in full-screen mode until this is dropped.
pub(crate) struct Cockpit {
    events: EventStream,
    screen: Screen,
    theme: Theme,
    interrupt: CancellationToken,
}

impl Cockpit {
    /// Ctrl-C cancels `interrupt`, and the cockpit closes when it is cancelled.
    pub(crate) fn open(host: &Host, interrupt: CancellationToken) -> io::Result<Self> {
        let theme = if host.variable("NO_COLOR").is_some() { Theme::COLOURLESS } else { Theme::TERMINAL };
        Ok(Self { screen: Screen::enter()?, events: EventStream::new(), theme, interrupt })
    }

    /// Says how to get started. `None` if the user quits.
    pub(crate) async fn welcome(&mut self) -> io::Result<Option<Welcomed>> {
        loop {
            self.screen.draw(|frame| view::welcome(frame, &self.theme))?;
            match self.input(Context::Welcome).await {
                Input::Action(Action::Demo) => return Ok(Some(Welcomed::Demo)),
                Input::Action(Action::SetUp) => return Ok(Some(Welcomed::SetUp)),
                Input::Action(Action::Quit | Action::Interrupt) => return Ok(None),
                _ => {}
            }
        }
    }

    /// Asks setup's questions while the backends answer ours. `None` if the user quits.
    pub(crate) async fn set_up(
        &mut self,
        mut wizard: Wizard,
        settings: &Settings,
    ) -> io::Result<Option<SetUp>> {
        let names: Vec<String> = wizard.backends.iter().map(|(name, _)| name.clone()).collect();
        let mut states: FuturesUnordered<_> =
            names.iter().map(async |name| (name, settings.state_of(name).await)).collect();
        loop {
            self.screen.draw(|frame| view::setup(frame, &self.theme, &mut wizard))?;
            tokio::select! {
                input = self.input(wizard.context()) => match input {
                    Input::Action(Action::Quit | Action::Interrupt) => return Ok(None),
                    input => if let Some(ended) = wizard.handle(input) {
                        return Ok(Some(ended));
                    },
                },
                Some((name, state)) = states.next() => wizard.learn(state.unwrap_or_else(|error| BackendState::broken(name, &error))),
            }
        }
    }

    /// Shows what `plan` may spend and read, and lets the user raise its caps. Returns whether to
    /// start.
    pub(crate) async fn preflight(&mut self, plan: &mut Plan, notes: &[String]) -> io::Result<bool> {
        let mut checklist = Checklist::of(plan);
        loop {
            self.screen.draw(|frame| view::preflight(frame, &self.theme, plan, notes, &mut checklist))?;
            match self.input(Context::Preflight).await {
                Input::Action(Action::Start) if plan.misfit().is_none() => return Ok(true),
                Input::Action(Action::FitCaps) if plan.wants_higher_caps() => plan.fit_caps(),
                Input::Action(Action::Scroll(motion)) => checklist.go(motion),
                Input::Action(Action::Tick) => checklist.tick(plan),
                Input::Action(Action::Quit | Action::Interrupt) => return Ok(false),
                _ => {}
            }
        }
    }

    pub(crate) async fn compare(&mut self, names: &[String; 2], compared: &[Compared]) -> io::Result<()> {
        let mut scroll = Scroll::default();
        loop {
            self.screen.draw(|frame| view::comparison(frame, &self.theme, names, compared, &mut scroll))?;
            match self.input(Context::Comparison).await {
                Input::Action(Action::Scroll(motion)) => scroll.go(motion),
                Input::Action(Action::Quit | Action::Interrupt) => return Ok(()),
                _ => {}
            }
        }
    }

    /// Shows a run as it happens. Leaving it early stops it.
    pub(crate) async fn follow(
        &mut self,
        handle: &Handle,
        stay: Stay,
        adr_root: &Path,
    ) -> Result<(), CockpitError> {
        let (mut run, mut app) = (handle.follow()?, App::new(handle.folder().path()));
        let mut engine_is_running = true;
        loop {
            while let Some(record) = run.advance()? {
                app.observe(&run.state, &record);
            }
            self.screen
                .draw(|frame| view::run(frame, &self.theme, &run.state, &mut app, Timestamp::now()))?;
            let drawn_at = Instant::now();

            let news = async {
                if run.state.status != Status::Paused {
                    sleep_until(drawn_at + FRAME).await;
                }
                run.has_more().await
            };
            let input = tokio::select! {
                biased;
                input = self.input(app.context()) => input,
                more = news, if engine_is_running => {
                    engine_is_running = more;
                    if !more && run.state.verdict.is_none() {
                        return Ok(());
                    }
                    continue;
                }
                () = sleep_until(drawn_at + TICK), if app.is_live() => continue,
            };
            match app.handle(&run.state, input) {
                Some(Effect::Leave) => {
                    handle.stop();
                    return Ok(());
                }
                Some(Effect::Send(command)) => {
                    let ends_pause = command == Command::Continue;
                    let sent = handle.send(command).map_err(|error| error.to_string());
                    if ends_pause && sent.is_ok() && stay == Stay::ForThePause {
                        return Ok(());
                    }
                    app.acknowledge(sent);
                }
                Some(Effect::Export(what)) => match export(what, &run.state, handle.folder(), adr_root) {
                    Ok(path) => app.news = Some(format!("Wrote {}", path.display())),
                    Err(error) => app.complaint = Some(error.to_string()),
                },
                None => {}
            }
        }
    }

    async fn input(&mut self, context: Context) -> Input {
        loop {
            let input = match self.interrupt.run_until_cancelled(self.events.next()).await {
                Some(Some(Ok(Event::Key(key)))) => keymap::input(context, key),
                Some(Some(Ok(Event::Paste(text)))) => Some(Input::Paste(text)),
                Some(Some(Ok(Event::Resize(..)))) => Some(Input::Resize),
                Some(Some(Ok(_))) => None,
                Some(Some(Err(_)) | None) | None => Some(Input::Action(Action::Interrupt)),
            };
            if input == Some(Input::Action(Action::Interrupt)) {
                self.interrupt.cancel();
            }
            if let Some(input) = input {
                return input;
            }
        }
    }
}

fn export(
    what: Export,
    state: &RunState,
    folder: &RunFolder,
    adr_root: &Path,
) -> Result<PathBuf, CommandError> {
    let verdict =
        state.verdict.as_ref().filter(|_| state.status == Status::Completed).ok_or(Refusal::NoVerdict)?;
    Ok(match what {
        Export::Record => {
            store::write_adr(adr_root, &state.plan.brief.title, &report::decision_record(state, verdict))?
        }
        Export::Page => {
            folder.write(report::PAGE_FILE, &report::decision_page(state, verdict))?;
            folder.path().join(report::PAGE_FILE)
        }
    })
}

#[cfg(test)]
mod tests;
