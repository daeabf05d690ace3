//! The frame that every screen shares: its three bands, boxes and scrolling text.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{
    Block, BorderType, Borders, Clear, Padding, Paragraph, Scrollbar, ScrollbarOrientation, ScrollbarState,
    Wrap,
};

use super::Scene;
use crate::tui::prose::{Prose, width};
use crate::tui::reader::{Reader, Window};
use crate::tui::scroll::{Rest, Scroll};
use crate::tui::theme::Theme;

/// The header, the body and the hint bar, or `None` after saying that there is no room.
pub(super) fn screen(frame: &mut Frame<'_>) -> Option<[Rect; 3]> {
    let area = frame.area();
    if area.width < 40 || area.height < 10 {
        frame.render_widget(Paragraph::new("Enlarge the terminal to 80x24.").wrap(Wrap { trim: true }), area);
        return None;
    }
    Some(Layout::vertical([Length(1), Fill(1), Length(1)]).areas(area))
}

pub(super) fn boxed<'a>(title: impl IntoIterator<Item = Span<'a>>, border: Style) -> Block<'a> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(border)
        .title(label(title))
        .padding(Padding::horizontal(1))
}

/// Text set into a border, in its own style.
pub(super) fn label<'a>(spans: impl IntoIterator<Item = Span<'a>>) -> Line<'a> {
    let spans: Vec<_> = spans.into_iter().collect();
    let space = || (!spans.is_empty()).then(|| Span::raw(" "));
    Line::from_iter(space().into_iter().chain(spans.clone()).chain(space())).style(Style::reset())
}

pub(super) fn centred(area: Rect, width: u16, height: u16) -> Rect {
    area.centered(Length(width), Length(height))
}

/// A place for a dialog, with what was there cleared away. A margin too narrow to read is cleared too.
pub(super) fn cleared(frame: &mut Frame<'_>, area: Rect, width: u16, height: u16) -> Rect {
    let place = centred(area, if width + 12 > area.width { area.width } else { width }, height);
    frame.render_widget(Clear, place.outer(Margin::new(1, 0)).intersection(area));
    place
}

/// The room for text inside a box that is `outer` wide or high.
pub(super) fn inside(outer: Rect) -> Rect {
    outer.inner(Margin::new(2, 1))
}

/// A box of `prose` that scrolls from the top.
pub(super) fn document(
    frame: &mut Frame<'_>,
    area: Rect,
    block: Block<'_>,
    prose: &Prose<'_>,
    scroll: &mut Scroll,
) {
    frame.render_widget(block, area);
    scrolled(frame, area, &prose.rows(inside(area).width), scroll, Rest::Top);
}

/// Draws the visible `rows` inside the box at `area`, with a thumb on its border if there are more.
pub(super) fn scrolled(
    frame: &mut Frame<'_>,
    area: Rect,
    rows: &[Line<'_>],
    scroll: &mut Scroll,
    rest: Rest,
) {
    let inner = inside(area);
    let window = scroll.window(rows.len(), inner.height.into(), rest);
    window_of(frame, area, rows, window.start);
}

/// Draws `rows` from `top` inside the box at `area`.
pub(super) fn window_of(frame: &mut Frame<'_>, area: Rect, rows: &[Line<'_>], top: usize) {
    let inner = inside(area);
    for (row, place) in rows.iter().skip(top).zip(inner.rows()) {
        frame.render_widget(row, place);
    }
    let hidden = rows.len().saturating_sub(inner.height.into());
    if hidden > 0 && inner.height > 2 {
        thumb(
            frame,
            area,
            ScrollbarState::new(hidden + 1).position(top).viewport_content_length(inner.height.into()),
        );
    }
}

/// How many of `width` cells stand for `share`. Any share at all shows.
pub(super) fn cells(share: f64, width: usize) -> usize {
    let reached = (0..width).filter(|&cell| cell as f64 + 0.5 <= share * width as f64).count();
    reached.max(usize::from(share > 0.0)).min(width)
}

/// A count of rows as a height.
pub(super) fn height(rows: usize) -> u16 {
    rows.try_into().unwrap_or(u16::MAX)
}

/// Draws prose that is made anew for each frame inside the box at `area`.
pub(super) fn read(
    frame: &mut Frame<'_>,
    area: Rect,
    scene: Scene<'_>,
    prose: &Prose<'_>,
    reader: &mut Reader,
) {
    reader.forget_from(0);
    let inner = inside(area);
    show(
        frame,
        area,
        inner,
        (scene.theme, scene.query),
        &reader.window(prose, inner.width, inner.height.into(), Rest::Top),
    );
}

/// A box for a pane that fills the screen, and its inside. It has no sides for a selection to pick up.
pub(super) fn open_sided(block: Block<'_>, area: Rect) -> (Block<'_>, Rect) {
    (block.borders(Borders::TOP | Borders::BOTTOM), area.inner(Margin::new(0, 1)))
}

/// Draws `window` in `inner`, with the search's matches marked, and a thumb on the side of `area`.
pub(super) fn show(
    frame: &mut Frame<'_>,
    area: Rect,
    inner: Rect,
    (theme, query): (&Theme, &str),
    window: &Window,
) {
    for (row, place) in window.rows.iter().zip(inner.rows()) {
        frame.render_widget(row, place);
        let text = if query.is_empty() { continue } else { row.to_string().to_lowercase() };
        for (at, found) in text.match_indices(query) {
            let cells = Rect {
                x: place.x.saturating_add(height(width(&text[..at]))),
                width: height(width(found)),
                ..place
            };
            frame.buffer_mut().set_style(cells.intersection(place), theme.found);
        }
    }
    if let Some((first, last)) = window.progress.filter(|_| inner.width < area.width && inner.height > 2) {
        thumb(
            frame,
            area,
            ScrollbarState::new(last + 1).position(first).viewport_content_length((last / 4).max(1)),
        );
    }
}

fn thumb(frame: &mut Frame<'_>, area: Rect, mut position: ScrollbarState) {
    let bar = Scrollbar::new(ScrollbarOrientation::VerticalRight)
        .begin_symbol(None)
        .end_symbol(None)
        .track_symbol(None)
        .thumb_symbol("┃");
    frame.render_stateful_widget(bar, area.inner(Margin::new(0, 1)), &mut position);
}
