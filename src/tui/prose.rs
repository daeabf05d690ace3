//! Styled paragraphs, and wrapping them into rows.
//!
//! All text from models and files reaches the screen through here, where it is cleaned.

use ratatui::buffer::CellWidth;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::reader::Document;
use super::theme::Theme;
use crate::text;

pub(super) struct Prose<'a> {
    pub(super) theme: &'a Theme,
    /// The width that it will be shown at, if that is known.
    pub(super) room: Option<usize>,
    paragraphs: Vec<Paragraph>,
}

#[derive(Default)]
pub(super) struct Paragraph {
    /// Starts the first row. Later rows are indented by its width.
    marker: Span<'static>,
    runs: Vec<(String, Style)>,
    code: Style,
}

impl<'a> Prose<'a> {
    pub(super) fn new(theme: &'a Theme) -> Self {
        Self { theme, room: None, paragraphs: Vec::new() }
    }

    pub(super) fn fitting(theme: &'a Theme, width: u16) -> Self {
        Self { room: Some(width.into()), ..Self::new(theme) }
    }

    pub(super) fn into_paragraphs(self) -> Vec<Paragraph> {
        self.paragraphs
    }

    /// The paragraph being written.
    pub(super) fn last(&mut self) -> &mut Paragraph {
        if self.paragraphs.is_empty() {
            self.line();
        }
        let last = self.paragraphs.len() - 1;
        &mut self.paragraphs[last]
    }

    /// A model's sentence, or its Markdown if it has written more than one line.
    pub(super) fn passage(&mut self, text: &str) {
        if text.contains('\n') { self.markdown(text, self.theme.text) } else { _ = self.line().text(text) }
    }

    pub(super) fn line(&mut self) -> &mut Paragraph {
        self.marked("", Style::new())
    }

    pub(super) fn bullet(&mut self) -> &mut Paragraph {
        self.marked("• ", self.theme.muted)
    }

    pub(super) fn marked(&mut self, marker: impl Into<String>, style: Style) -> &mut Paragraph {
        self.paragraphs.push_mut(Paragraph {
            marker: Span::styled(marker.into(), style),
            runs: Vec::new(),
            code: self.theme.code,
        })
    }

    /// A blank row, unless at the top or after another.
    pub(super) fn gap(&mut self) -> &mut Self {
        if self.paragraphs.last().is_some_and(|last| !last.runs.is_empty()) {
            self.paragraphs.push(Paragraph::default());
        }
        self
    }

    pub(super) fn heading(&mut self, title: &str, style: Style) {
        self.gap().line().styled(title, style.bold());
    }

    pub(super) fn rows(&self, width: u16) -> Vec<Line<'static>> {
        self.paragraphs.iter().flat_map(|paragraph| paragraph.rows(width.into())).collect()
    }
}

impl Document for Prose<'_> {
    fn blocks(&self) -> usize {
        self.paragraphs.len()
    }

    fn rows(&self, block: usize, width: u16) -> Vec<Line<'static>> {
        self.paragraphs[block].rows(width.into())
    }
}

impl Paragraph {
    pub(super) fn styled(&mut self, text: impl ToString, style: Style) -> &mut Self {
        self.runs.push((text::clean(&text.to_string()), style));
        self
    }

    /// Text in which backticks mark code.
    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        for (index, piece) in text::clean(text).split('`').enumerate() {
            self.runs.push((piece.to_owned(), if index % 2 == 1 { self.code } else { Style::new() }));
        }
        self
    }

    /// First fit, so that earlier rows hold still while text streams.
    pub(super) fn rows(&self, width: usize) -> Vec<Line<'static>> {
        let marker = if self.marker.width() + 2 <= width { self.marker.clone() } else { Span::default() };
        let room = width - marker.width();
        let whole: String = self.runs.iter().map(|(text, _)| text.as_str()).collect();
        let rows = breaks(&whole, room).into_iter().enumerate().map(|(number, (start, end))| {
            let lead = if number == 0 { marker.clone() } else { Span::raw(" ".repeat(marker.width())) };
            let mut run_start = 0;
            let spans = self.runs.iter().filter_map(|(text, style)| {
                let (from, to) = (start.max(run_start), end.min(run_start + text.len()));
                run_start += text.len();
                (from < to).then(|| Span::styled(whole[from..to].to_owned(), *style))
            });
            std::iter::once(lead).chain(spans).collect::<Line<'static>>()
        });
        rows.collect()
    }
}

/// The byte range of each row of `text`. A word is split only if no row could hold it.
fn breaks(text: &str, room: usize) -> Vec<(usize, usize)> {
    let (mut rows, mut offset) = (Vec::new(), 0);
    for line in text.split('\n') {
        if width(line) <= room {
            rows.push((offset, offset + line.trim_end_matches(' ').len()));
            offset += line.len() + 1;
            continue;
        }
        let (mut start, mut end, mut used) = (offset, offset, 0);
        let mut word_starts = unicode_linebreak::linebreaks(line)
            // A flag or a range such as `--budget` or `3-5` stays whole.
            .filter(|&(end, _)| end == line.len() || !line[..end].ends_with('-'))
            .scan(0, |next, (end, _)| {
                let start = std::mem::replace(next, end);
                Some((start, width(line[start..end].trim_end_matches(' '))))
            })
            .peekable();
        for (index, grapheme) in line.grapheme_indices(true) {
            while word_starts.next_if(|(at, _)| *at < index).is_some() {}
            let word = word_starts
                .next_if(|(at, _)| *at == index)
                .map(|(_, width)| width)
                .filter(|width| *width <= room);
            if grapheme != " " {
                if used + word.unwrap_or(0).max(width(grapheme)) > room && used > 0 {
                    rows.push((start, end));
                    (start, used) = (offset + index, 0);
                }
                end = offset + index + grapheme.len();
            }
            used += width(grapheme);
        }
        rows.push((start, end));
        offset += line.len() + 1;
    }
    rows
}

/// In cells, as the terminal buffer counts them.
pub(super) fn width(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.graphemes(true).map(|grapheme| usize::from(grapheme.cell_width())).sum()
    }
}

/// `text` on one line of at most `room` cells, ending in an ellipsis if it was cut.
pub(super) fn truncate(text: &str, room: usize) -> String {
    let line = text::one_line(text);
    if width(&line) <= room {
        return line;
    }
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += width(grapheme);
        used < room
    };
    line.graphemes(true).take_while(fits).chain((room > 0).then_some("…")).collect()
}

/// The end of `text` that fits in `room` cells, after an ellipsis if it was cut.
pub(super) fn tail(text: &str, room: usize) -> String {
    let reversed = |text: &str| text.graphemes(true).rev().collect::<String>();
    reversed(&truncate(&reversed(&text::one_line(text)), room))
}

/// [`truncate`], filled with spaces to exactly `room` cells.
pub(super) fn cell(text: &str, room: usize) -> String {
    let text = truncate(text, room);
    format!("{text}{}", " ".repeat(room - width(&text)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn rows(text: &str, room: u16) -> Vec<String> {
        let theme = Theme::default();
        let mut prose = Prose::new(&theme);
        prose.line().text(text);
        prose.rows(room).iter().map(Line::to_string).collect()
    }

    #[test]
    fn rows_break_between_words() {
        assert_eq!(rows("one `two` three\n\nabcdefghijkl", 8), ["one two", "three", "", "abcdefgh", "ijkl"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_row_overflows_and_no_grapheme_is_split_or_lost(
            text in "(word|a|-| |\n|日本|。|e\u{301}|👩‍🔬|🇩🇪|ｶﾞ){0,40}",
            room in 2..30u16,
        ) {
            let rows = rows(&text, room);
            prop_assert!(rows.iter().all(|row| width(row) <= room.into() || row.graphemes(true).count() == 1));
            let visible = |text: &str| text.graphemes(true).filter(|grapheme| !grapheme.trim().is_empty()).map(str::to_owned).collect::<Vec<_>>();
            prop_assert_eq!(rows.iter().flat_map(|row| visible(row)).collect::<Vec<_>>(), visible(&text));
        }
    }
}
