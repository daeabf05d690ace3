//! The brief's constraints in the preflight, for the user to tick as hard.

use super::scroll::{Motion, Scroll};
use crate::config;
use crate::run::Plan;

pub(super) struct Checklist {
    pub(super) suggested: Vec<String>,
    pub(super) selected: usize,
    /// Until a key moves it, the screen stays at its top, where the warnings are.
    pub(super) follows_selection: bool,
    pub(super) scroll: Scroll,
}

impl Checklist {
    pub(super) fn of(plan: &Plan) -> Self {
        Self {
            suggested: config::suggested_constraints(plan),
            selected: 0,
            follows_selection: false,
            scroll: Scroll::default(),
        }
    }

    pub(super) fn go(&mut self, motion: Motion) {
        match motion {
            Motion::Down if self.selected + 1 < self.suggested.len() => self.selected += 1,
            Motion::Up if self.selected > 0 => self.selected -= 1,
            _ => {
                self.follows_selection = false;
                return self.scroll.go(motion);
            }
        }
        self.follows_selection = true;
    }

    pub(super) fn tick(&mut self, plan: &mut Plan) {
        let Some(constraint) = self.suggested.get(self.selected) else { return };
        self.follows_selection = true;
        if plan.constraints.contains(constraint) {
            plan.constraints.retain(|other| other != constraint);
        } else if plan.constraints.len() < Plan::MAX_CONSTRAINTS {
            plan.constraints.push(constraint.clone());
        }
    }
}
