//! The bottom row: the keys that work now, or why the last one did not.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::tui::app::{App, Overlay};
use crate::tui::keymap::{self, Action, Context};
use crate::tui::prose::truncate;
use crate::tui::theme::Theme;

pub(super) fn run(frame: &mut Frame<'_>, area: Rect, theme: &Theme, app: &App) {
    if let Some(complaint) = &app.complaint {
        return self::complaint(frame, area, theme, complaint);
    }
    let editing_old = matches!(&app.overlay, Some(Overlay::Editor(editor)) if editor.finding.is_some());
    draw(frame, area, theme, app.context(), if editing_old { &[Action::SwitchTarget] } else { &[] });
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
