//! The top row: the brief's title, the steps of the review, and the clock.

use jiff::SignedDuration;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::Scene;
use crate::run::{Plan, Status};
use crate::tui::app::App;
use crate::tui::page::Page;
use crate::tui::prose::truncate;
use crate::tui::theme::Theme;

pub(super) fn run(frame: &mut Frame<'_>, area: Rect, scene: Scene<'_>, app: &App) {
    let mut right = steps(scene, app.page, area.width >= 120);
    right.push_span(Span::styled(
        format!("   {} ", clock(scene.state.worked_by(scene.now))),
        scene.theme.muted,
    ));
    draw(frame, area, scene.theme, Some(&scene.state.plan), right);
}

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, theme: &Theme, plan: Option<&Plan>, right: Line<'_>) {
    let mut left = Line::from(Span::styled(" archmesh  ", theme.accent.bold()));
    if let Some(plan) = plan {
        if plan.scripted {
            left.extend([Span::styled(" scripted ", theme.warning.reversed()), Span::raw(" ")]);
        }
        let room = usize::from(area.width).saturating_sub(left.width() + right.width() + 2);
        left.push_span(Span::styled(truncate(&plan.brief.title, room), theme.strong));
    }
    frame.render_widget(right.right_aligned(), area);
    frame.render_widget(left, area);
}

/// With little room, only the page in view is named.
fn steps(Scene { theme, state, .. }: Scene<'_>, shown: Page, roomy: bool) -> Line<'static> {
    let (live, mut line) = (Page::live(state), Line::default());
    for page in
        Page::ALL.into_iter().filter(|&page| page != Page::Review || state.plan.pause || page == shown)
    {
        let unanswered = matches!(page, Page::Step(step) if !state.calls.iter().any(|call| call.task.step() == step && call.answer().is_some()));
        let (mark, style) = match page {
            Page::Verdict if state.status == Status::Completed => ("✓", theme.good),
            Page::Verdict if state.status == Status::Failed => ("✗", theme.danger),
            _ if page == live => ("●", theme.accent),
            _ if !page.has_content(state) => ("○", theme.muted),
            _ if unanswered => ("✗", theme.danger),
            _ => ("✓", theme.good),
        };
        if !line.spans.is_empty() {
            line.push_span(Span::styled(if roomy { " ─ " } else { " " }, theme.muted));
        }
        line.push_span(Span::styled(mark, style));
        if page == shown {
            line.extend([Span::raw(" "), Span::styled(page.to_string(), theme.strong.underlined())]);
        } else if roomy {
            line.push_span(Span::styled(format!(" {page}"), theme.muted));
        }
    }
    line
}

pub(super) fn clock(elapsed: SignedDuration) -> String {
    let seconds = elapsed.as_secs().max(0);
    format!("{:02}:{:02}", seconds / 60, seconds % 60)
}
