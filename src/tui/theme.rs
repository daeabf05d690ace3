//! The only place that names a colour. Colour is never the only signal.

use ratatui::style::{Color, Style};

use crate::review::{Check, Compliance, Role, Severity, Side, Stance};

#[derive(Clone, Copy, Debug)]
pub(super) struct Theme {
    pub(super) text: Style,
    pub(super) strong: Style,
    pub(super) muted: Style,
    pub(super) accent: Style,
    pub(super) code: Style,
    pub(super) good: Style,
    pub(super) warning: Style,
    pub(super) danger: Style,
    pub(super) selected: Style,
    pub(super) struck: Style,
    architect_a: Style,
    architect_b: Style,
    critic: Style,
    economist: Style,
    judge: Style,
}

impl Theme {
    pub(super) const COLOURLESS: Self = {
        let plain = Style::new();
        Self {
            text: plain,
            strong: plain.bold(),
            muted: plain.dim(),
            accent: plain,
            code: plain,
            good: plain,
            warning: plain,
            danger: plain,
            selected: plain.reversed(),
            struck: plain.dim().crossed_out(),
            architect_a: plain,
            architect_b: plain,
            critic: plain,
            economist: plain,
            judge: plain,
        }
    };

    /// The terminal's own palette, with no background, black or white, so it suits dark and light.
    pub(super) const TERMINAL: Self = {
        const fn ink(colour: Color) -> Style {
            Style::new().fg(colour)
        }
        Self {
            accent: ink(Color::Cyan),
            code: ink(Color::Cyan),
            good: ink(Color::Green),
            warning: ink(Color::Yellow),
            danger: ink(Color::Red),
            architect_a: ink(Color::LightBlue),
            architect_b: ink(Color::Magenta),
            critic: ink(Color::Red),
            economist: ink(Color::Green),
            judge: ink(Color::Cyan),
            ..Self::COLOURLESS
        }
    };

    pub(super) fn role(&self, role: Role) -> Style {
        match role {
            Role::Architect(side) => self.side(side),
            Role::Critic => self.critic,
            Role::Economist => self.economist,
            Role::Judge(_) => self.judge,
        }
    }

    pub(super) fn side(&self, side: Side) -> Style {
        match side {
            Side::A => self.architect_a,
            Side::B => self.architect_b,
        }
    }

    pub(super) fn severity(&self, severity: Severity) -> Style {
        match severity {
            Severity::Blocker => self.danger.bold(),
            Severity::Major => self.warning,
            Severity::Minor => self.muted,
        }
    }

    /// The sign and style of a mark on evidence.
    pub(super) fn check(&self, check: Check) -> (&'static str, Style) {
        match check {
            Check::Verified => ("✓", self.good),
            Check::Moved => ("~", self.warning),
            Check::NotFound => ("✗", self.danger),
        }
    }

    pub(super) fn compliance(&self, compliance: Compliance) -> (&'static str, Style) {
        match compliance {
            Compliance::Met => ("✓", self.good),
            Compliance::Unknown => ("?", self.warning),
            Compliance::Violated => ("✗", self.danger),
        }
    }

    pub(super) fn stance(&self, stance: Stance) -> Style {
        match stance {
            Stance::Conceded => self.warning,
            Stance::Mitigated => self.good,
            Stance::Disputed => self.danger,
        }
    }
}
