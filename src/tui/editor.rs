//! Writing or changing a finding.

use crossterm::event::KeyEvent;
use ratatui::style::Style;
use tui_textarea::{CursorMove, TextArea, WrapMode};

use crate::review::{Attack, Finding, FindingId, Intervention, Severity, Side};
use crate::text;

pub(super) struct Editor {
    /// `None` for a new finding.
    pub(super) finding: Option<FindingId>,
    pub(super) target: Side,
    pub(super) area: TextArea<'static>,
}

impl Editor {
    pub(super) fn editing(finding: &Finding) -> Self {
        let mut editor =
            Self::new(Some(finding.id), finding.attack.target, &finding.attack.wording.to_string());
        editor.area.move_cursor(CursorMove::End);
        editor
    }

    pub(super) fn adding(target: Side) -> Self {
        let mut editor = Self::new(None, target, "");
        editor.area.set_placeholder_text(
            "What is wrong, and what follows from it? End with \"Remedy: …\" if you have one.",
        );
        editor
    }

    fn new(finding: Option<FindingId>, target: Side, text: &str) -> Self {
        let mut area = TextArea::from(text::clean(text).split('\n'));
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(Style::new());
        area.set_max_histories(1_000);
        Self { finding, target, area }
    }

    pub(super) fn key(&mut self, key: KeyEvent) {
        self.area.input(key);
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.area.insert_str(text::clean(text));
    }

    pub(super) fn intervention(&self) -> Intervention {
        let wording = self.area.lines().join("\n").as_str().into();
        match self.finding {
            Some(finding) => Intervention::Edit { finding, wording },
            None => Intervention::Add {
                attack: Attack { target: self.target, wording, severity: Severity::Major },
            },
        }
    }
}
