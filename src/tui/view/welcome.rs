//! The screen for someone who has given no brief.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::{chrome, header, hints};
use crate::tui::keymap::Context;
use crate::tui::prose::Prose;
use crate::tui::scroll::Scroll;
use crate::tui::theme::Theme;

pub(in crate::tui) fn welcome(frame: &mut Frame<'_>, theme: &Theme) {
    let Some([top, body, bottom]) = chrome::screen(frame) else { return };
    header::draw(frame, top, theme, None, Line::default());
    let mut prose = Prose::new(theme);
    prose.line().text(
        "Two architects propose, a critic and an economist attack, you edit or veto their findings, and blind judges score.",
    );
    prose.heading("Review a design", theme.text);
    prose.marked("  ", theme.text).text("Write your question in a file, and run `archmesh-tui brief.md`.");
    prose.heading("Choose models", theme.text);
    prose
        .marked("  ", theme.text)
        .text("Press `enter` to find the agent CLIs, API keys and local servers on this machine.");
    prose.heading("See it work", theme.text);
    prose.marked("  ", theme.text).text("Press `d` for the demo: a scripted review that calls no model.");
    let width = body.width.min(72);
    let place = chrome::centred(body, width, chrome::height(prose.rows(width - 4).len() + 2));
    chrome::document(
        frame,
        place,
        chrome::boxed([Span::styled("Welcome", theme.strong)], theme.accent),
        &prose,
        &mut Scroll::default(),
    );
    hints::draw(frame, bottom, theme, Context::Welcome, &[]);
}
