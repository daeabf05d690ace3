//! The cockpit's own state, and what each action does to it. No I/O.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use ratatui::text::Line;

use super::editor::{Editor, Purpose};
use super::keymap::{Action, Context, Export, Input};
use super::page::Page;
use super::scroll::Scroll;
use super::what_if::WhatIf;
use crate::budget::CallId;
use crate::report;
use crate::review::SignOff;
use crate::review::{Finding, Intervention, Side, Step};
use crate::run::{CallEvent, Command, Event, Record, RunState, Status};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Send(Command),
    Export(Export),
    /// Close the cockpit, stopping the run if it is still going.
    Leave,
}

pub(super) enum Overlay {
    Editor(Box<Editor>),
    Help(Scroll),
    /// With the selected citation.
    Evidence(usize),
    ConfirmQuit,
}

#[derive(Default)]
pub(super) struct Pane {
    pub(super) scroll: Scroll,
    /// Its text as last wrapped, with the width. Any event of the call clears it.
    pub(super) rows: Option<(u16, Vec<Line<'static>>)>,
    /// When the current request first streamed, and the bytes since.
    pub(super) streamed: Option<(Timestamp, usize)>,
}

pub(super) struct App {
    pub(super) folder: PathBuf,
    pub(super) page: Page,
    pub(super) focus: usize,
    pub(super) zoomed: bool,
    pub(super) panes: HashMap<CallId, Pane>,
    pub(super) selected_finding: usize,
    /// Of the proposal beside the findings, or of the decision.
    pub(super) scroll: Scroll,
    pub(super) overlay: Option<Overlay>,
    /// Why the last command was refused.
    pub(super) complaint: Option<String>,
    /// What the last key did, where the screen does not show it.
    pub(super) news: Option<String>,
    pub(super) what_if: WhatIf,
    live_page: Page,
    status: Status,
    /// Time spent working, up to the last event. Pauses and the gaps between resumes are left out.
    worked: SignedDuration,
    last_event_at: Option<Timestamp>,
}

impl App {
    pub(super) fn new(folder: &Path) -> Self {
        let page = Page::Step(Step::Proposals);
        Self {
            folder: folder.to_owned(),
            page,
            focus: 0,
            zoomed: false,
            panes: HashMap::new(),
            selected_finding: 0,
            scroll: Scroll::default(),
            overlay: None,
            complaint: None,
            news: None,
            what_if: WhatIf::default(),
            live_page: page,
            status: Status::Running,
            worked: SignedDuration::ZERO,
            last_event_at: None,
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.status == Status::Running
    }

    pub(super) fn elapsed(&self, now: Timestamp) -> SignedDuration {
        let since_last = self.last_event_at.filter(|_| self.is_live()).map(|at| now.duration_since(at));
        self.worked + since_last.unwrap_or_default().max(SignedDuration::ZERO)
    }

    pub(super) fn context(&self) -> Context {
        match (&self.overlay, self.page) {
            (Some(Overlay::Editor(_)), _) => Context::Editor,
            (Some(Overlay::Help(_)), _) => Context::Help,
            (Some(Overlay::Evidence(_)), _) => Context::Evidence,
            (Some(Overlay::ConfirmQuit), _) => Context::ConfirmQuit,
            (None, Page::Step(_)) => Context::Panes,
            (None, Page::Review) if self.status == Status::Paused => Context::Pause,
            (None, Page::Review) => Context::Findings,
            (None, Page::Verdict) => Context::Verdict,
        }
    }

    pub(super) fn finding<'a>(&self, state: &'a RunState) -> Option<&'a Finding> {
        state.findings.all().get(self.selected_finding)
    }

    /// Takes note of an event that `state` has just folded.
    pub(super) fn observe(&mut self, state: &RunState, record: &Record<Event>) {
        if !matches!(record.event, Event::Resumed { .. }) {
            self.worked = self.elapsed(record.at);
        }
        (self.last_event_at, self.status) = (Some(record.at), state.status);
        if let Some(call) = record.event.call() {
            let pane = self.panes.entry(call).or_default();
            pane.rows = None;
            match &record.event {
                Event::Call(CallEvent::Streamed { text, .. }) => {
                    pane.streamed.get_or_insert((record.at, 0)).1 += text.len()
                }
                _ => pane.streamed = None,
            }
        }

        let findings = state.findings.all();
        self.selected_finding = match &record.event {
            Event::Paused => findings.iter().position(|finding| !state.is_sealed(finding.id)).unwrap_or(0),
            Event::Intervened { intervention: Intervention::Add { .. } } => findings.len(),
            _ => self.selected_finding,
        }
        .min(findings.len().saturating_sub(1));

        // Someone reading an earlier step is left there until the run needs them.
        let was_live = std::mem::replace(&mut self.live_page, Page::live(state));
        if was_live != self.live_page && (self.page == was_live || !self.is_live()) {
            self.turn_to(self.live_page);
        }
        if !self.is_live() && matches!(self.overlay, Some(Overlay::ConfirmQuit)) {
            self.overlay = None;
        }
    }

    pub(super) fn handle(&mut self, state: &RunState, input: Input) -> Option<Effect> {
        if input != Input::Resize {
            (self.complaint, self.news) = (None, None);
        }
        match (input, &mut self.overlay) {
            (Input::Action(action), _) => return self.act(state, action),
            (Input::Key(key), Some(Overlay::Editor(editor))) => editor.key(key),
            (Input::Paste(text), Some(Overlay::Editor(editor))) => editor.paste(&text),
            _ => {}
        }
        None
    }

    /// Takes the run's answer to the last command. A refused edit stays open, so nothing is lost.
    pub(super) fn acknowledge(&mut self, sent: Result<(), String>) {
        self.complaint = sent.err();
        if self.complaint.is_none() {
            self.overlay = None;
        }
    }

    fn act(&mut self, state: &RunState, action: Action) -> Option<Effect> {
        let intervene = |intervention| Some(Effect::Send(Command::Intervene(intervention)));
        let panes = self.page.calls(state);
        match (action, &mut self.overlay) {
            (Action::Save, Some(Overlay::Editor(editor))) => return Some(Effect::Send(editor.command())),
            (Action::SwitchTarget, Some(Overlay::Editor(editor))) => {
                if editor.can_switch_target() && state.proposal(editor.target.other()).is_some() {
                    editor.target = editor.target.other();
                }
            }
            (Action::Scroll(motion), Some(Overlay::Help(scroll))) => scroll.go(motion),
            (Action::Scroll(motion), _) => match panes.get(self.focus) {
                Some(call) => self.panes.entry(call.id).or_default().scroll.go(motion),
                None => self.scroll.go(motion),
            },
            (Action::NextPane, _) => self.focus = (self.focus + 1).checked_rem(panes.len())?,
            (Action::PreviousPane, _) => {
                self.focus = self.focus.checked_sub(1).or(panes.len().checked_sub(1))?
            }
            (Action::Pane(index), _) => self.focus = panes.get(index).and(Some(index))?,
            (Action::Zoom, _) => self.zoomed = !self.zoomed,
            (Action::EarlierPage, _) => self.turn(state, Page::ALL.into_iter().rev()),
            (Action::LaterPage, _) => self.turn(state, Page::ALL.into_iter()),
            (Action::Next, Some(Overlay::Evidence(selected))) => {
                *selected = (*selected + 1).min(report::evidence(state).len().checked_sub(1)?)
            }
            (Action::Previous, Some(Overlay::Evidence(selected))) => *selected = selected.saturating_sub(1),
            (Action::Evidence, _) => self.overlay = Some(Overlay::Evidence(self.nearest_citation(state)?)),
            (Action::NextCriterion | Action::PreviousCriterion, _) => {
                self.what_if.select(&state.plan.rubric, action == Action::NextCriterion)
            }
            (Action::Reweigh(points), _) if state.status == Status::Completed => {
                self.what_if.shift(&state.plan.rubric, points)
            }
            (Action::ResetWeights, _) => self.what_if = WhatIf::default(),
            (Action::Accept, _) => return Some(Effect::Send(Command::SignOff(SignOff::Accepted))),
            (Action::Override, _) => {
                let winner = state.verdict.as_ref()?.winner;
                let other = state.sides().into_iter().min_by_key(|&side| Some(side) == winner)?;
                self.overlay = Some(Overlay::Editor(Editor::new(Purpose::Override, other, "").into()));
            }
            (Action::Export(export), _) => return Some(Effect::Export(export)),
            (Action::VetoWithReason, _) => {
                self.overlay = Some(Overlay::Editor(Editor::vetoing(self.finding(state)?).into()))
            }
            (Action::Next, _) => self.select(state, self.selected_finding + 1),
            (Action::Previous, _) => self.select(state, self.selected_finding.checked_sub(1)?),
            (Action::Veto, _) => {
                let Finding { id: finding, vetoed, .. } = *self.finding(state)?;
                return intervene(if vetoed {
                    Intervention::Restore { finding }
                } else {
                    Intervention::veto(finding)
                });
            }
            (Action::Regrade, _) => {
                let finding = self.finding(state)?;
                return intervene(Intervention::Regrade {
                    finding: finding.id,
                    severity: finding.attack.severity.cycled(),
                });
            }
            (Action::Edit, _) => {
                self.overlay = Some(Overlay::Editor(Editor::editing(self.finding(state)?).into()))
            }
            (Action::Add, _) => {
                self.overlay =
                    Some(Overlay::Editor(Editor::new(Purpose::Add, self.shown_side(state)?, "").into()))
            }
            (Action::Undo, _) => return Some(Effect::Send(Command::Undo)),
            (Action::Continue, _) => return Some(Effect::Send(Command::Continue)),
            (Action::Help, _) => self.overlay = Some(Overlay::Help(Scroll::default())),
            (Action::Close, _) => self.overlay = None,
            (Action::Quit, _) if self.status == Status::Running => self.overlay = Some(Overlay::ConfirmQuit),
            (Action::Quit | Action::Confirm | Action::Interrupt, _) => return Some(Effect::Leave),
            (
                Action::Start
                | Action::FitCaps
                | Action::Tick
                | Action::Reweigh(_)
                | Action::Demo
                | Action::SetUp
                | Action::Save
                | Action::SwitchTarget,
                _,
            ) => {}
        }
        None
    }

    /// The first citation of the finding or the proposal in view, or else of the run.
    fn nearest_citation(&self, state: &RunState) -> Option<usize> {
        let (finding, side) = match self.page {
            Page::Step(_) => {
                (None, self.page.calls(state).get(self.focus).and_then(|call| call.task.role().side()))
            }
            Page::Review => (self.finding(state), self.shown_side(state)),
            Page::Verdict => (None, state.verdict.as_ref()?.winner),
        };
        let (citations, names) = (
            report::evidence(state),
            [finding.map(|finding| finding.id.to_string()), side.map(|side| format!("Proposal {side}"))],
        );
        let own =
            names.into_iter().flatten().find_map(|name| citations.iter().position(|cited| cited.by == name));
        own.or(citations.first().map(|_| 0))
    }

    /// The proposal that is beside the findings.
    pub(super) fn shown_side(&self, state: &RunState) -> Option<Side> {
        self.finding(state).map(|finding| finding.attack.target).or(state.sides().first().copied())
    }

    fn select(&mut self, state: &RunState, index: usize) {
        let side = self.shown_side(state);
        self.selected_finding = index.min(state.findings.all().len().saturating_sub(1));
        if self.shown_side(state) != side {
            self.scroll = Scroll::default();
        }
    }

    fn turn(&mut self, state: &RunState, pages: impl Iterator<Item = Page>) {
        let current = self.page;
        if let Some(page) =
            pages.skip_while(|page| *page != current).skip(1).find(|page| page.has_content(state))
        {
            self.turn_to(page);
        }
    }

    fn turn_to(&mut self, page: Page) {
        // On the critiques' page the two proposals come first.
        self.focus = if page == Page::Step(Step::Critiques) { Side::BOTH.len() } else { 0 };
        (self.page, self.zoomed, self.scroll) = (page, false, Scroll::default());
    }
}
