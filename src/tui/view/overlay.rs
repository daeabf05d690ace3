//! What opens over a run: the editor, the help and the question before quitting.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::{Scene, chrome, evidence};
use crate::tui::app::{App, Overlay};
use crate::tui::editor::{Editor, Purpose};
use crate::tui::keymap;
use crate::tui::prose::Prose;
use crate::tui::scroll::Scroll;
use crate::tui::theme::Theme;

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, scene: Scene<'_>, app: &mut App) {
    let theme = scene.theme;
    match &mut app.overlay {
        Some(Overlay::Editor(editor)) => edit(frame, area, theme, editor),
        Some(Overlay::Help(scroll)) => dialog(frame, area, "Keys", &help(theme), scroll),
        Some(Overlay::ConfirmQuit) => {
            dialog(frame, area, "Stop the review?", &quitting(scene), &mut Scroll::default())
        }
        Some(Overlay::Evidence(selected)) => evidence::draw(frame, area, scene, *selected),
        None => {}
    }
}

fn dialog(frame: &mut Frame<'_>, area: Rect, title: &str, prose: &Prose<'_>, scroll: &mut Scroll) {
    let width = area.width.min(64);
    let place = chrome::cleared(frame, area, width, chrome::height(prose.rows(width - 4).len() + 2));
    chrome::document(
        frame,
        place,
        chrome::boxed([Span::styled(title, prose.theme.strong)], prose.theme.accent),
        prose,
        scroll,
    );
}

fn edit(frame: &mut Frame<'_>, area: Rect, theme: &Theme, editor: &mut Editor) {
    let place = chrome::cleared(frame, area, 90, area.height.saturating_sub(4).min(16));
    let (what, link) = match editor.purpose {
        Purpose::Edit(id) => (format!("Edit {id}"), " against "),
        Purpose::Veto(id) => (format!("Veto {id}"), " against "),
        Purpose::Add => ("New finding".into(), " against "),
        Purpose::Override => ("Override".into(), " and choose "),
    };
    let title = [
        Span::styled(what, theme.strong),
        Span::styled(link, theme.muted),
        Span::styled(format!("Proposal {}", editor.target), theme.side(editor.target).bold()),
    ];
    editor.area.set_placeholder_style(theme.muted);

    frame.render_widget(chrome::boxed(title, theme.accent), place);
    frame.render_widget(&editor.area, chrome::inside(place));
}

fn help(theme: &Theme) -> Prose<'_> {
    let mut prose = Prose::new(theme);
    for (title, bindings) in keymap::sections() {
        prose.heading(title, theme.text);
        for binding in bindings {
            prose.marked(format!("{:>8}  ", binding.label), theme.accent.bold()).text(binding.help);
        }
    }
    prose.heading("The gauges", theme.text);
    prose.marked("      ━━  ", theme.accent).text("Spent");
    prose.marked("      ╍╍  ", theme.warning).text("Held: the most that open requests can cost");
    prose
}

fn quitting<'a>(Scene { theme, state, .. }: Scene<'a>) -> Prose<'a> {
    let (mut prose, held) = (Prose::new(theme), state.ledger.total().held);
    prose.line().text("Finished answers are kept, and `archmesh-tui resume last` goes on from here.");
    if !held.is_zero() && !state.plan.scripted {
        let warning =
            format!("Answers still streaming are lost, and the {held:.2} held for them counts as spent.");
        prose.gap().line().text(&warning);
    }
    prose
}
