//! The bottom row: the keys that work now, or why the last one did not.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::Scene;
use crate::report;
use crate::run::Status;
use crate::tui::app::{App, Overlay};
use crate::tui::keymap::{self, Action, Context, Export};
use crate::tui::prose::{tail, truncate};
use crate::tui::theme::Theme;

pub(super) fn run(frame: &mut Frame<'_>, area: Rect, Scene { theme, state, .. }: Scene<'_>, app: &App) {
    if let Some(news) = &app.news {
        let text = tail(news, usize::from(area.width).saturating_sub(3));
        return frame.render_widget(Span::styled(format!(" ✓ {text}"), theme.good), area);
    }

    if let Some(complaint) = &app.complaint {
        return self::complaint(frame, area, theme, complaint);
    }
    let has_one_target = matches!(&app.overlay, Some(Overlay::Editor(editor)) if !editor.can_switch_target());
    let mut idle: Vec<_> = has_one_target.then_some(Action::SwitchTarget).into_iter().collect();
    idle.extend(report::evidence(state).is_empty().then_some(Action::Evidence));
    if state.status != Status::Completed {
        idle.extend([
            Action::Reweigh(1),
            Action::NextCriterion,
            Action::Accept,
            Action::Override,
            Action::Export(Export::Record),
        ]);
    }
    draw(frame, area, theme, app.context(), &idle);
}

pub(super) fn complaint(frame: &mut Frame<'_>, area: Rect, theme: &Theme, complaint: &str) {
    let text = truncate(&format!("✗ {complaint}"), usize::from(area.width).saturating_sub(1));
    frame.render_widget(Span::styled(format!(" {text}"), theme.danger), area);
}

/// Hints that do not fit go from the end, but the last two, help and quit, stay.
pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, theme: &Theme, context: Context, idle: &[Action]) {
    let working =
        keymap::bindings(context).filter(|binding| !idle.iter().any(|&action| binding.does(action)));
    let mut hints: Vec<_> = working.filter_map(|binding| Some((binding.label, binding.hint?))).collect();
    let line = |hints: &[(&'static str, &str)]| -> Line<'static> {
        let spans = hints.iter().flat_map(|(key, hint)| {
            [
                Span::raw(" "),
                Span::styled(*key, theme.accent.bold()),
                Span::styled(format!(" {hint} "), theme.muted),
            ]
        });
        spans.collect()
    };
    while hints.len() > 2 && line(&hints).width() > area.width.into() {
        hints.remove(hints.len() - 3);
    }
    frame.render_widget(line(&hints), area);
}
