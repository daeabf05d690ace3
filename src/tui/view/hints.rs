//! The bottom row: the keys that work now, or what the last one came to.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::{Look, Scene};
use crate::report;
use crate::run::Status;
use crate::tui::action::{Action, Context, Export};
use crate::tui::app::{App, Overlay};
use crate::tui::keymap;
use crate::tui::prose::{tail, truncate};
use crate::tui::theme::Theme;

pub(in crate::tui) enum Notice {
    Done(String),
    Fault(String),
}

/// Over the bottom row of any screen.
pub(in crate::tui) fn notice(frame: &mut Frame<'_>, theme: &Theme, notice: &Notice) {
    let Some(row) = frame.area().rows().next_back() else { return };
    let room = usize::from(row.width).saturating_sub(3);
    frame.render_widget(Clear, row);
    let line = match notice {
        Notice::Done(text) => Span::styled(format!(" ✓ {}", tail(text, room)), theme.good),
        Notice::Fault(text) => Span::styled(format!(" ✗ {}", truncate(text, room)), theme.danger),
    };
    frame.render_widget(line, row);
}

pub(super) fn run(frame: &mut Frame<'_>, area: Rect, Scene { theme, keys, state, .. }: Scene<'_>, app: &App) {
    if let Some(typing) = &app.typing {
        let [label, field] = Layout::horizontal([Length(9), Fill(1)]).areas(area);
        frame.render_widget(Span::styled(" Search", theme.accent.bold()), label);
        return frame.render_widget(typing, field);
    }
    let has_one_target = matches!(&app.overlay, Some(Overlay::Editor(editor)) if !editor.can_switch_target());
    let is_working = app.page.calls(state).get(app.focus).is_some_and(|call| call.is_running());
    let (is_decided, can_change) = (state.status == Status::Completed, !app.is_read_only);
    let working = [
        (Action::SwitchTarget, !has_one_target),
        (Action::Evidence, !report::evidence(state).is_empty()),
        (Action::SideBySide, !state.sides().is_empty()),
        (Action::StopRole, is_working && can_change),
        (Action::Retry, !state.retries().is_empty()),
        (Action::Reweigh(1), is_decided),
        (Action::NextCriterion, is_decided),
        (Action::Export(Export::Record), is_decided),
        (Action::Build, is_decided && !state.plan.scripted),
        (Action::Accept, is_decided && can_change),
        (Action::Override, is_decided && can_change),
    ];
    let idle: Vec<_> = working.into_iter().filter(|(_, works)| !works).map(|(action, _)| action).collect();
    draw(frame, area, Look { theme, keys }, &app.contexts(), &idle);
}

/// Hints that do not fit go from the end, but the last two, help and quit, stay.
pub(super) fn draw(
    frame: &mut Frame<'_>,
    area: Rect,
    Look { theme, keys }: Look<'_>,
    contexts: &[Context],
    idle: &[Action],
) {
    let working = keymap::bindings(contexts).filter(|binding| !idle.contains(&binding.actions[0].0));
    let mut hints: Vec<_> =
        working.filter_map(|binding| Some((binding.hint?, keys.label(binding, contexts)))).collect();
    hints.retain(|(_, label)| !label.is_empty());
    let width = |hints: &[(&str, String)]| {
        hints.iter().map(|(hint, label)| hint.len() + label.chars().count() + 3).sum::<usize>()
    };
    while hints.len() > 2 && width(&hints) > area.width.into() {
        hints.remove(hints.len() - 3);
    }
    let spans = hints.into_iter().flat_map(|(hint, label)| {
        [
            Span::raw(" "),
            Span::styled(label, theme.accent.bold()),
            Span::styled(format!(" {hint} "), theme.muted),
        ]
    });
    frame.render_widget(spans.collect::<Line<'_>>(), area);
}
