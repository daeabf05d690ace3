//! A reading position in text that may still be growing.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    Top,
    End,
}

/// Where a view rests until the user scrolls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rest {
    Top,
    End,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scroll {
    /// The first row that the user chose. `usize::MAX` follows the end.
    chosen: Option<usize>,
    /// As last drawn.
    top: usize,
    last_top: usize,
    height: usize,
}

impl Scroll {
    /// Which of `rows` to draw in `height`.
    pub(super) fn window(&mut self, rows: usize, height: usize, rest: Rest) -> Range<usize> {
        (self.last_top, self.height) = (rows.saturating_sub(height), height);
        self.top = self.chosen.unwrap_or(if rest == Rest::Top { 0 } else { usize::MAX }).min(self.last_top);
        self.top..rows.min(self.top + height)
    }

    /// Scrolls as little as it takes to show `rows` in `height`.
    pub(super) fn reveal(&mut self, rows: Range<usize>, height: usize) {
        self.chosen = Some(self.top.max(rows.end.saturating_sub(height)).min(rows.start));
    }

    pub(super) fn go(&mut self, motion: Motion) {
        let page = self.height.saturating_sub(1).max(1);
        self.top = match motion {
            Motion::Up => self.top.saturating_sub(1),
            Motion::Down => self.top + 1,
            Motion::PageUp => self.top.saturating_sub(page),
            Motion::PageDown => self.top + page,
            Motion::Top => 0,
            Motion::End => self.last_top,
        }
        .min(self.last_top);
        let reached_end =
            self.top == self.last_top && matches!(motion, Motion::Down | Motion::PageDown | Motion::End);
        self.chosen = Some(if reached_end { usize::MAX } else { self.top });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn following_yields_to_scrolling_and_resumes_at_the_end() {
        let mut scroll = Scroll::default();
        assert_eq!(scroll.window(100_000, 10, Rest::End), 99_990..100_000);
        scroll.go(Motion::Up);
        assert_eq!(scroll.window(100_050, 10, Rest::End), 99_989..99_999);
        scroll.go(Motion::End);
        assert_eq!(scroll.window(100_070, 10, Rest::End), 100_060..100_070);
    }
}
