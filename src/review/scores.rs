//! A judge's answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{BySide, Rubric, Shape, Side};

/// The order in which a judge is shown the proposals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) first: Side,
}

impl Order {
    /// The properties of a judge's answer, by position.
    pub(crate) const POSITIONS: [&str; 2] = ["first", "second"];

    pub(crate) fn starting_with(first: Side) -> Self {
        Self { first }
    }

    pub(crate) fn swapped(self) -> Self {
        Self { first: self.first.other() }
    }

    /// Those of `existing` that there are, as the judge sees them.
    pub(crate) fn arrange(self, existing: &[Side]) -> Vec<Side> {
        [self.first, self.first.other()].into_iter().filter(|side| existing.contains(side)).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) reason: String,
    pub(crate) score: f64,
}

/// Marks by author, no longer by position, and then by the criterion's key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scores {
    pub(crate) marks: BySide<Option<BTreeMap<String, Mark>>>,
    pub(crate) would_change_my_mind: String,
}

impl Scores {
    /// The reason comes before the score, so that the score follows from it.
    pub(super) fn shape(rubric: &Rubric, proposals: usize) -> Shape {
        let mark = || Shape::object([("reason", Shape::Text(200)), ("score", Shape::Score)]);
        let card = || Shape::object(rubric.criteria.iter().map(|criterion| (criterion.key.as_str(), mark())));
        let cards = Order::POSITIONS.into_iter().take(proposals).map(|position| (position, card()));
        Shape::object(cards.chain([("would_change_my_mind", Shape::Text(400))]))
    }

    /// One score per criterion, in the rubric's order.
    pub(crate) fn row(&self, side: Side, rubric: &Rubric) -> Option<Vec<f64>> {
        let marks = self.marks[side].as_ref()?;
        rubric.criteria.iter().map(|criterion| Some(marks.get(&criterion.key)?.score)).collect()
    }

    pub(crate) fn total(&self, side: Side, rubric: &Rubric) -> Option<f64> {
        self.row(side, rubric).map(|row| rubric.total(&row))
    }
}
