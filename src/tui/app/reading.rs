//! The actions that only change what is shown.

use ratatui::style::Style;
use tui_textarea::TextArea;

use super::{App, Overlay, Pane};
use crate::report;
use crate::run::{RunState, Status};
use crate::tui::action::Action;
use crate::tui::page::Page;
use crate::tui::reader::{Order, Reader};
use crate::tui::scroll::Scroll;
use crate::tui::transcript::{Mode, Transcript};
use crate::tui::what_if::WhatIf;

impl App {
    /// Passes `order` to the text in focus.
    pub(super) fn order(&mut self, state: &RunState, order: &Order) {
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

    /// `None` for an action of any other kind.
    pub(super) fn read(&mut self, state: &RunState, action: Action) -> Option<()> {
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

    pub(super) fn select(&mut self, state: &RunState, index: usize) {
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
}
