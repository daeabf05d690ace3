//! A replay's place in its run, among the rounds, the skips and the human's edits.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::{chrome, header};
use crate::tui::player::{Mark, Player};
use crate::tui::theme::Theme;

#[derive(Clone, Copy)]
pub(in crate::tui) struct Timeline<'a> {
    pub(in crate::tui) player: &'a Player,
    /// Another process is still writing the run.
    pub(in crate::tui) is_live: bool,
}

/// Returns where the track is.
pub(super) fn draw(
    frame: &mut Frame<'_>,
    area: Rect,
    theme: &Theme,
    Timeline { player, is_live }: Timeline<'_>,
) -> Rect {
    let [left, track, right] = Layout::horizontal([Length(19), Fill(1), Length(15)]).areas(area);
    let mode = match () {
        () if is_live && player.is_at_end() => Span::styled(" ● live, read-only", theme.good.bold()),
        () => Span::styled(
            format!(" {} replay {}x", if player.is_playing { "▶" } else { "■" }, player.speed()),
            theme.accent.bold(),
        ),
    };
    frame.render_widget(mode, left);
    let clock = |time: Duration| header::clock(time.try_into().unwrap_or_default());
    frame.render_widget(
        Line::styled(format!("{} / {} ", clock(player.position), clock(player.length())), theme.muted)
            .right_aligned(),
        right,
    );

    let last = usize::from(track.width.saturating_sub(1));
    let cell =
        |time: Duration| chrome::cells(time.as_secs_f64() / player.length().as_secs_f64().max(1e-9), last);
    let head = cell(player.position);
    let mut cells: Vec<_> = (0..=last)
        .map(|at| if at < head { Span::styled("━", theme.accent) } else { Span::styled("─", theme.border) })
        .collect();
    let mut marks = player.marks.clone();
    // Where two fall on one cell, the rarer kind shows.
    marks.sort_by_key(|&(_, mark)| mark);
    for (record, mark) in marks {
        cells[cell(player.time_of(record))] = match mark {
            Mark::Round(0) => Span::styled("┼", theme.text),
            Mark::Round(number) => Span::styled(number.to_string(), theme.strong),
            Mark::Skip => Span::styled("✗", theme.danger),
            Mark::Edit => Span::styled("◆", theme.warning),
        };
    }
    cells[head] = Span::styled("●", theme.strong);
    frame.render_widget(Line::from(cells), track);
    track
}
