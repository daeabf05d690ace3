//! A reading position in a long text that may still be growing.
//!
//! Only the blocks in view are wrapped, so the cost of a frame does not grow with the text. The
//! position is a block and a row in it, so it survives a change of width.

use std::collections::BTreeMap;

use ratatui::text::Line;

use super::scroll::{Motion, Rest};

const MAX_CACHED_BLOCKS: usize = 400;

pub(super) trait Document {
    fn blocks(&self) -> usize;

    fn rows(&self, block: usize, width: u16) -> Vec<Line<'static>>;

    /// Without styles, and with no breaks but its own.
    fn text(&self, block: usize) -> String {
        self.rows(block, u16::MAX).iter().map(|row| format!("{row}\n")).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    block: usize,
    row: usize,
}

#[derive(Clone, Copy, Default)]
enum Anchor {
    #[default]
    Resting,
    /// With the width at which the row was counted.
    At(Place, u16),
    End,
}

/// These wait for the next frame, which has the text and the size.
#[derive(Clone, Debug)]
pub(super) enum Order {
    Go(Motion),
    Find { query: String, forward: bool },
    Copy,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    NotFound,
    Copied(String),
}

#[derive(Default)]
pub(super) struct Reader {
    anchor: Anchor,
    orders: Vec<Order>,
    last_match: Option<Place>,
    width: u16,
    wrapped: BTreeMap<usize, Vec<Line<'static>>>,
    pub(super) outcome: Option<Outcome>,
}

pub(super) struct Window {
    pub(super) rows: Vec<Line<'static>>,
    pub(super) reaches_end: bool,
    /// The first block in view, and the one that would be first at the end. `None` if all of it fits.
    pub(super) progress: Option<(usize, usize)>,
}

impl Reader {
    pub(super) fn order(&mut self, order: Order) {
        self.orders.push(order);
    }

    /// The blocks from this one on have changed.
    pub(super) fn forget_from(&mut self, block: usize) {
        self.wrapped.split_off(&block);
    }

    pub(super) fn window(
        &mut self,
        document: &dyn Document,
        width: u16,
        height: usize,
        rest: Rest,
    ) -> Window {
        if std::mem::replace(&mut self.width, width) != width || self.wrapped.len() > MAX_CACHED_BLOCKS {
            self.wrapped.clear();
        }
        let last_top = self.back(document, Place { block: document.blocks(), row: 0 }, height);
        let mut top = match (self.anchor, rest) {
            (Anchor::Resting, Rest::Top) => Place::default(),
            (Anchor::Resting, Rest::End) | (Anchor::End, _) => last_top,
            (Anchor::At(place, counted_at), _) => {
                let row = place.row * usize::from(counted_at) / usize::from(width.max(1));
                Place { row: row.min(self.rows(document, place.block).len().saturating_sub(1)), ..place }
                    .min(last_top)
            }
        };
        for order in std::mem::take(&mut self.orders) {
            let Some(wanted) = self.obey(document, &order, top, height) else { continue };
            top = wanted.min(last_top);
            let follows =
                top == last_top && matches!(order, Order::Go(Motion::Down | Motion::PageDown | Motion::End));
            self.anchor = if follows { Anchor::End } else { Anchor::At(top, width) };
        }
        let (mut rows, mut skipped) = (Vec::new(), top.row);
        for block in top.block..document.blocks() {
            let room = height - rows.len();
            if room == 0 {
                break;
            }
            rows.extend(
                self.rows(document, block).iter().skip(std::mem::take(&mut skipped)).take(room).cloned(),
            );
        }
        let progress = (last_top != Place::default()).then_some(if top == last_top {
            (last_top.block.max(1), last_top.block.max(1))
        } else {
            (top.block, last_top.block + 1)
        });
        Window { rows, reaches_end: top == last_top, progress }
    }

    /// Where `order` puts the top, if it moves it.
    fn obey(&mut self, document: &dyn Document, order: &Order, top: Place, height: usize) -> Option<Place> {
        let page = height.saturating_sub(1).max(1);
        if !matches!(order, Order::Find { .. }) {
            self.last_match = None;
        }
        Some(match order {
            Order::Go(Motion::Up) => self.back(document, top, 1),
            Order::Go(Motion::PageUp) => self.back(document, top, page),
            Order::Go(Motion::Down) => self.forward(document, top, 1),
            Order::Go(Motion::PageDown) => self.forward(document, top, page),
            Order::Go(Motion::Top) => Place::default(),
            Order::Go(Motion::End) => Place { block: usize::MAX, row: 0 },
            Order::Find { query, forward } => {
                self.last_match = self.find(document, &query.to_lowercase(), *forward, top);
                self.outcome = self.last_match.is_none().then_some(Outcome::NotFound);
                self.back(document, self.last_match?, height / 3)
            }
            Order::Copy => {
                self.outcome =
                    Some(Outcome::Copied((0..document.blocks()).map(|block| document.text(block)).collect()));
                return None;
            }
        })
    }

    /// The next row on which a match starts, going round at the end.
    fn find(&mut self, document: &dyn Document, query: &str, forward: bool, top: Place) -> Option<Place> {
        let (blocks, from) = (document.blocks(), self.last_match.unwrap_or(top));
        let is_first = self.last_match.is_none();
        // White space is left out, so that a match may span rows.
        let squeeze = |text: &str| text.split_whitespace().collect::<String>().to_lowercase();
        let needle = Some(squeeze(query)).filter(|needle| !needle.is_empty() && blocks > 0)?;
        (0..=blocks).find_map(|step| {
            let block = if forward { from.block + step } else { from.block + 2 * blocks - step } % blocks;
            if !squeeze(&document.text(block)).contains(&needle) {
                return None;
            }
            let (mut text, mut row_ends) = (String::new(), Vec::new());
            for row in self.rows(document, block) {
                text += &squeeze(&row.to_string());
                row_ends.push(text.len());
            }
            let places = text
                .match_indices(&needle)
                .map(|(at, _)| Place { block, row: row_ends.partition_point(|&end| end <= at) });
            let mut ahead = places.filter(|&place| {
                step > 0 || if forward { place > from || (is_first && place == from) } else { place < from }
            });
            if forward { ahead.next() } else { ahead.last() }
        })
    }

    fn rows(&mut self, document: &dyn Document, block: usize) -> &[Line<'static>] {
        if block >= document.blocks() {
            return &[];
        }
        self.wrapped.entry(block).or_insert_with(|| document.rows(block, self.width))
    }

    fn back(&mut self, document: &dyn Document, mut place: Place, mut rows: usize) -> Place {
        while rows > place.row && place.block > 0 {
            rows -= place.row;
            place = Place { block: place.block - 1, row: self.rows(document, place.block - 1).len() };
        }
        Place { row: place.row.saturating_sub(rows), ..place }
    }

    fn forward(&mut self, document: &dyn Document, mut place: Place, rows: usize) -> Place {
        place.row += rows;
        while place.block < document.blocks() && place.row >= self.rows(document, place.block).len() {
            place = Place { block: place.block + 1, row: place.row - self.rows(document, place.block).len() };
        }
        place
    }
}
