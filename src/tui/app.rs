//! The cockpit's own state while it shows a run, and what each action does to it. No I/O.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ratatui::layout::Rect;
use ratatui::style::Style;
use tui_textarea::TextArea;

use super::action::{Action, Context, Export, Input};
use super::editor::{Editor, Purpose};
use super::page::Page;
use super::reader::{Order, Outcome, Reader};
use super::scroll::Scroll;
use super::transcript::{Mode, Transcript};
use super::what_if::WhatIf;
use crate::budget::CallId;
use crate::report;
use crate::review::{Finding, Intervention, Side, SignOff, Step};
use crate::run::{Command, Refusal, Retry, RunState, Status};

const WHEEL_ROWS: usize = 3;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Send(Command),
    Stop(CallId),
    Export(Export),
    /// Have the user's editor change this text.
    EditOutside(String),
    Complain(String),
    /// Close the cockpit, stopping the run if it is still going.
    Leave,
}

pub(super) enum Overlay {
    Editor(Box<Editor>),
    Help(Scroll),
    /// With the selected citation.
    Evidence(usize),
    Costs(Reader),
    SideBySide(Box<[Reader; 2]>),
    Inspector(CallId, Box<Pane>),
    ConfirmQuit,
    /// The first is asked about, and a no moves on to the next.
    ConfirmRetry(Vec<Retry>),
}

#[derive(Default)]
pub(super) struct Pane {
    pub(super) transcript: Transcript,
    pub(super) reader: Reader,
}

pub(super) struct App {
    pub(super) folder: PathBuf,
    /// A replay, which can change nothing.
    pub(super) is_read_only: bool,
    pub(super) page: Page,
    pub(super) focus: usize,
    pub(super) zoomed: bool,
    pub(super) panes: HashMap<CallId, Pane>,
    pub(super) selected_finding: usize,
    /// Of the proposal beside the findings, or of the decision.
    pub(super) reader: Reader,
    pub(super) overlay: Option<Overlay>,
    pub(super) what_if: WhatIf,
    /// The search being typed, and the last one made.
    pub(super) typing: Option<TextArea<'static>>,
    pub(super) query: String,
    /// Where each pane or finding was last drawn, and the timeline, for the mouse.
    pub(super) places: Vec<(usize, Rect)>,
    pub(super) timeline: Rect,
    live_page: Page,
    status: Status,
    /// How many of the findings were the human's.
    additions: usize,
}

impl App {
    pub(super) fn new(folder: &Path) -> Self {
        let page = Page::Step(Step::Proposals);
        Self {
            folder: folder.to_owned(),
            is_read_only: false,
            page,
            focus: 0,
            zoomed: false,
            panes: HashMap::new(),
            selected_finding: 0,
            reader: Reader::default(),
            overlay: None,
            what_if: WhatIf::default(),
            typing: None,
            query: String::new(),
            places: Vec::new(),
            timeline: Rect::ZERO,
            live_page: page,
            status: Status::Running,
            additions: 0,
        }
    }

    pub(super) fn read_only(folder: &Path) -> Self {
        Self { is_read_only: true, ..Self::new(folder) }
    }

    /// The first has the first claim on a key.
    pub(super) fn contexts(&self) -> Vec<Context> {
        let page = match self.page {
            Page::Step(_) => Context::Panes,
            Page::Review if self.status == Status::Paused && !self.is_read_only => Context::Pause,
            Page::Review => Context::Findings,
            Page::Verdict => Context::Verdict,
        };
        let replay = self.is_read_only.then_some(Context::Replay).into_iter();
        match &self.overlay {
            _ if self.typing.is_some() => vec![Context::Entry],
            Some(Overlay::Editor(_)) => vec![Context::Editor],
            Some(Overlay::Help(_)) => vec![Context::Help],
            Some(Overlay::Evidence(_)) => vec![Context::Evidence],
            Some(Overlay::ConfirmQuit | Overlay::ConfirmRetry(_)) => vec![Context::Question],
            Some(Overlay::Costs(_) | Overlay::SideBySide(_) | Overlay::Inspector(..)) => {
                replay.chain([Context::Sheet]).collect()
            }
            None => replay.chain([page]).collect(),
        }
    }

    pub(super) fn finding<'a>(&self, state: &'a RunState) -> Option<&'a Finding> {
        state.findings.all().get(self.selected_finding)
    }

    /// Takes note of where the run is now. In a replay it may have gone back.
    pub(super) fn observe(&mut self, state: &RunState) {
        let (findings, was) = (state.findings.all(), std::mem::replace(&mut self.status, state.status));
        let additions = findings.iter().filter(|finding| finding.id.author().is_none()).count();
        if state.status == Status::Paused && was != Status::Paused {
            self.selected_finding =
                findings.iter().position(|finding| !state.is_sealed(finding.id)).unwrap_or(0);
        } else if additions > self.additions {
            self.selected_finding = findings.len();
        }
        (self.additions, self.selected_finding) =
            (additions, self.selected_finding.min(findings.len().saturating_sub(1)));
        // Someone reading an earlier step is left there until the run needs them.
        let was_live = std::mem::replace(&mut self.live_page, Page::live(state));
        if was_live != self.live_page
            && (self.page == was_live || self.status != Status::Running || !self.page.has_content(state))
        {
            self.turn_to(self.live_page);
        }
        if self.status != Status::Running && matches!(self.overlay, Some(Overlay::ConfirmQuit)) {
            self.overlay = None;
        }
    }

    pub(super) fn handle(&mut self, state: &RunState, input: Input) -> Option<Effect> {
        match (input, &mut self.overlay, &mut self.typing) {
            (Input::Action(action), ..) => {
                return self.read(state, action).map_or_else(|| self.act(state, action), |()| None);
            }
            (Input::Key(key), _, Some(typing)) => _ = typing.input(key),
            (Input::Paste(text), _, Some(typing)) => _ = typing.insert_str(crate::text::one_line(&text)),
            (Input::Key(key), Some(Overlay::Editor(editor)), _) => editor.key(key),
            (Input::Paste(text), Some(Overlay::Editor(editor)), _) => editor.paste(&text),
            (Input::Click(at), None, _) => self.point_at(state, at),
            (Input::Wheel(at, motion), ..) => {
                if self.overlay.is_none() && self.page != Page::Review {
                    self.point_at(state, at);
                }
                (0..WHEEL_ROWS).for_each(|_| self.order(state, &Order::Go(motion)));
            }
            (Input::Redraw, overlay, _) => {
                let inspected =
                    if let Some(Overlay::Inspector(_, pane)) = overlay { Some(pane.as_mut()) } else { None };
                self.panes.values_mut().chain(inspected).for_each(|pane| pane.transcript.restart());
            }
            _ => {}
        }
        None
    }

    /// Saves what came back from the user's editor.
    pub(super) fn take_edit(&mut self, text: &str) -> Option<Effect> {
        let Some(Overlay::Editor(editor)) = &mut self.overlay else { return None };
        **editor = Editor::new(editor.purpose, editor.target, text);
        Some(Effect::Send(editor.command()))
    }

    /// What a search or a copy came to, in the last frame.
    pub(super) fn take_outcome(&mut self) -> Option<Outcome> {
        let outcome = match &mut self.overlay {
            Some(Overlay::Costs(reader)) => reader.outcome.take(),
            Some(Overlay::Inspector(_, pane)) => pane.reader.outcome.take(),
            Some(Overlay::SideBySide(readers)) => {
                match readers.each_mut().map(|reader| reader.outcome.take()) {
                    [Some(Outcome::Copied(a)), Some(Outcome::Copied(b))] => {
                        Some(Outcome::Copied(format!("{a}\n{b}")))
                    }
                    [a, b] => a.and(b),
                }
            }
            _ => None,
        };
        outcome
            .or(self.reader.outcome.take())
            .or_else(|| self.panes.values_mut().find_map(|pane| pane.reader.outcome.take()))
    }

    fn point_at(&mut self, state: &RunState, at: ratatui::layout::Position) {
        match self.places.iter().find(|(_, place)| place.contains(at)) {
            Some(&(index, _)) if self.page == Page::Review => self.select(state, index),
            Some(&(index, _)) => self.focus = index,
            None => {}
        }
    }

    /// Passes `order` to the text in focus.
    fn order(&mut self, state: &RunState, order: &Order) {
        match (&mut self.overlay, self.page.calls(state).get(self.focus), order) {
            (Some(Overlay::Help(scroll)), _, Order::Go(motion)) => scroll.go(*motion),
            (Some(Overlay::Costs(reader)), ..) => reader.order(order.clone()),
            (Some(Overlay::Inspector(_, pane)), ..) => pane.reader.order(order.clone()),
            (Some(Overlay::SideBySide(readers)), ..) => {
                readers.iter_mut().for_each(|reader| reader.order(order.clone()))
            }
            (Some(_), ..) => {}
            (None, Some(call), _) => self.panes.entry(call.id).or_default().reader.order(order.clone()),
            (None, None, _) => self.reader.order(order.clone()),
        }
    }

    /// The actions that only change what is shown. `None` for any other.
    fn read(&mut self, state: &RunState, action: Action) -> Option<()> {
        let panes = self.page.calls(state);
        match (action, &mut self.overlay) {
            (Action::Scroll(motion), _) => self.order(state, &Order::Go(motion)),
            (Action::Copy, _) => self.order(state, &Order::Copy),
            (Action::Search, _) => {
                self.typing.insert(TextArea::default()).set_cursor_line_style(Style::new())
            }
            (Action::Confirm | Action::NextMatch | Action::PreviousMatch, _) => {
                self.query =
                    self.typing.take().map_or_else(|| self.query.clone(), |typed| typed.lines().concat());
                if !self.query.is_empty() {
                    self.order(
                        state,
                        &Order::Find { query: self.query.clone(), forward: action != Action::PreviousMatch },
                    );
                }
            }
            (Action::Close, _) if self.typing.take().is_some() => self.query.clear(),
            (Action::No, Some(Overlay::ConfirmRetry(retries))) if retries.len() > 1 => _ = retries.remove(0),
            (Action::Close | Action::Dismiss | Action::No, overlay) => *overlay = None,
            (Action::NextPane, _) => self.focus = (self.focus + 1) % panes.len().max(1),
            (Action::PreviousPane, _) => {
                self.focus = self.focus.checked_sub(1).unwrap_or(panes.len().saturating_sub(1))
            }
            (Action::Pane(index), _) if index < panes.len() => self.focus = index,
            (Action::Zoom, _) => self.zoomed = !self.zoomed,
            (Action::EarlierPage, _) => self.turn(state, Page::ALL.into_iter().rev()),
            (Action::LaterPage, _) => self.turn(state, Page::ALL.into_iter()),
            (Action::Next, Some(Overlay::Evidence(selected))) => {
                *selected = (*selected + 1).min(report::evidence(state).len().saturating_sub(1))
            }
            (Action::Previous, Some(Overlay::Evidence(selected))) => *selected = selected.saturating_sub(1),
            (Action::Next, _) => self.select(state, self.selected_finding + 1),
            (Action::Previous, _) => self.select(state, self.selected_finding.saturating_sub(1)),
            (Action::Evidence, _) => self.overlay = self.nearest_citation(state).map(Overlay::Evidence),
            (Action::Costs, overlay) => *overlay = Some(Overlay::Costs(Reader::default())),
            (Action::SideBySide, overlay) => *overlay = Some(Overlay::SideBySide(Box::default())),
            (Action::Inspect, overlay) => {
                let pane = Pane { transcript: Transcript::new(Mode::Raw), ..Pane::default() };
                *overlay = panes.get(self.focus).map(|call| Overlay::Inspector(call.id, pane.into()));
            }
            (Action::NextCriterion | Action::PreviousCriterion, _) => {
                self.what_if.select(&state.plan.rubric, action == Action::NextCriterion)
            }
            (Action::Reweigh(points), _) if state.status == Status::Completed => {
                self.what_if.shift(&state.plan.rubric, points)
            }
            (Action::ResetWeights, _) => self.what_if = WhatIf::default(),
            (Action::Help, overlay) => *overlay = Some(Overlay::Help(Scroll::default())),
            _ => return None,
        }
        Some(())
    }

    /// The actions that reach outside the screen.
    fn act(&mut self, state: &RunState, action: Action) -> Option<Effect> {
        let intervene = |intervention| Effect::Send(Command::Intervene(intervention));
        let editor = match (action, &mut self.overlay) {
            (Action::Quit, overlay) if self.status == Status::Running && !self.is_read_only => {
                *overlay = Some(Overlay::ConfirmQuit);
                return None;
            }
            (Action::Yes, Some(Overlay::ConfirmRetry(retries))) => {
                return Some(Effect::Send(Command::Retry(*retries.first()?)));
            }
            (Action::Quit | Action::Yes | Action::Interrupt, _) => return Some(Effect::Leave),
            (Action::Export(export), _) => return Some(Effect::Export(export)),
            (Action::StopRole | Action::Accept | Action::Override, _) if self.is_read_only => {
                return Some(Effect::Complain("a replay changes nothing; resume the run for that".into()));
            }
            (Action::StopRole, _) => return Some(Effect::Stop(self.page.calls(state).get(self.focus)?.id)),
            (Action::Retry, _) if state.retries().is_empty() => {
                return Some(Effect::Complain(Refusal::NothingToRetry.to_string()));
            }
            (Action::Retry, overlay) => {
                *overlay = Some(Overlay::ConfirmRetry(state.retries()));
                return None;
            }
            (Action::Save, Some(Overlay::Editor(editor))) => return Some(Effect::Send(editor.command())),
            (Action::OpenEditor, Some(Overlay::Editor(editor))) => {
                return Some(Effect::EditOutside(editor.text()));
            }
            (Action::SwitchTarget, Some(Overlay::Editor(editor))) if editor.can_switch_target() => {
                editor.target = state.proposal(editor.target.other()).map(|_| editor.target.other())?;
                return None;
            }
            (Action::Veto, _) => {
                let Finding { id: finding, vetoed, .. } = *self.finding(state)?;
                return Some(intervene(if vetoed {
                    Intervention::Restore { finding }
                } else {
                    Intervention::veto(finding)
                }));
            }
            (Action::Regrade, _) => {
                let Finding { id: finding, attack, .. } = self.finding(state)?;
                return Some(intervene(Intervention::Regrade {
                    finding: *finding,
                    severity: attack.severity.cycled(),
                }));
            }
            (Action::Undo, _) => return Some(Effect::Send(Command::Undo)),
            (Action::Continue, _) => return Some(Effect::Send(Command::Continue)),
            (Action::Accept, _) => return Some(Effect::Send(Command::SignOff(SignOff::Accepted))),
            (Action::Edit | Action::EditOutside, _) => Editor::editing(self.finding(state)?),
            (Action::VetoWithReason, _) => Editor::vetoing(self.finding(state)?),
            (Action::Add, _) => Editor::new(Purpose::Add, self.shown_side(state)?, ""),
            (Action::Override, _) => {
                let winner = state.verdict.as_ref()?.winner;
                Editor::new(
                    Purpose::Override,
                    state.sides().into_iter().min_by_key(|&side| Some(side) == winner)?,
                    "",
                )
            }
            _ => return None,
        };
        let outside = (action == Action::EditOutside).then(|| Effect::EditOutside(editor.text()));
        self.overlay = Some(Overlay::Editor(editor.into()));
        outside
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
            self.reader = Reader::default();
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
        (self.page, self.zoomed, self.reader) = (page, false, Reader::default());
    }
}
