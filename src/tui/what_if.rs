//! Trying other weights on the verdict screen. It changes nothing in the run.

use crate::review::Rubric;

#[derive(Default)]
pub(super) struct WhatIf {
    /// The criterion that the keys change, once the user has picked one.
    pub(super) selected: Option<usize>,
    /// `None` while the weights are the run's own.
    pub(super) rubric: Option<Rubric>,
}

impl WhatIf {
    pub(super) fn select(&mut self, frozen: &Rubric, forward: bool) {
        let count = frozen.criteria.len();
        self.selected =
            Some(self.selected.map_or(0, |index| (index + if forward { 1 } else { count - 1 }) % count));
    }

    /// Moves the selected weight by so many points. Some weight always stays above zero.
    pub(super) fn shift(&mut self, frozen: &Rubric, points: i8) {
        let mut rubric = self.rubric.as_ref().unwrap_or(frozen).clone();
        let weight = &mut rubric.criteria[*self.selected.get_or_insert(0)].weight;
        *weight = (((*weight + f64::from(points) * frozen.point()) * 1e6).round() / 1e6).max(0.0);
        if rubric.criteria.iter().any(|criterion| criterion.weight > 0.0) {
            self.rubric = Some(rubric).filter(|rubric| rubric != frozen);
        }
    }
}
