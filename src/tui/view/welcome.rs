//! The screen for someone who has no brief, or no backend yet.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::{chrome, header, hints};
use crate::tui::keymap::Context;
use crate::tui::prose::Prose;
use crate::tui::scroll::Scroll;
use crate::tui::theme::Theme;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Welcome {
    NoBrief,
    NoBackend,
}

pub(in crate::tui) fn welcome(frame: &mut Frame<'_>, theme: &Theme, welcome: Welcome) {
    let Some([top, body, bottom]) = chrome::screen(frame) else { return };
    header::draw(frame, top, theme, None, Line::default());
    let (title, opening) = match welcome {
        Welcome::NoBrief => (
            "Welcome",
            "Two architects propose, a critic and an economist attack, you edit or veto their findings, \
             and blind judges score. Write your design question in a file, and choose a model.",
        ),
        Welcome::NoBackend => {
            ("No backend yet", "A review needs a model, and no API key is set. Nothing has been sent.")
        }
    };

    let mut prose = Prose::new(theme);
    prose.line().text(opening);
    prose.heading("With an API key", theme.text);
    prose
        .marked("  ", theme.text)
        .text("`export ANTHROPIC_API_KEY=…`\n`archmesh-tui brief.md --model claude-sonnet-5-6`");
    prose
        .marked("  ", theme.text)
        .styled("Or OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY.", theme.muted);
    prose.heading("With a model on this machine, free", theme.text);
    prose.marked("  ", theme.text).text("`archmesh-tui brief.md --backend ollama --model NAME`");
    prose.marked("  ", theme.text).styled("Or --backend llama-cpp or lm-studio.", theme.muted);
    prose.heading("With neither", theme.text);
    prose.marked("  ", theme.text).text("Press `d` for the demo: a scripted review that calls no model.");

    let width = body.width.min(72);
    let place = chrome::centred(body, width, chrome::height(prose.rows(width - 4).len() + 2));
    chrome::document(
        frame,
        place,
        chrome::boxed([Span::styled(title, theme.strong)], theme.accent),
        &prose,
        &mut Scroll::default(),
    );
    hints::draw(frame, bottom, theme, Context::Welcome, &[]);
}
