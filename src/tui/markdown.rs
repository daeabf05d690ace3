//! Markdown as paragraphs: headings, lists, quotes, code and tables.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;

use super::prose::{Prose, cell, width};

/// A table is set in columns if it fits this, and as a list of records if not.
const WIDEST_TABLE: usize = 72;

struct Writer<'p, 'a> {
    prose: &'p mut Prose<'a>,
    /// The last is in force.
    styles: Vec<Style>,
    /// The next number of each open list, if it is numbered.
    lists: Vec<Option<u64>>,
    quotes: usize,
    /// For the first line of an item.
    marker: Option<String>,
    is_open: bool,
    table: Option<Vec<Vec<String>>>,
    in_code: bool,
    has_begun: bool,
}

impl Prose<'_> {
    /// HTML is shown as the text that it is, and a link with its address.
    pub(super) fn markdown(&mut self, text: &str, base: Style) {
        let mut writer = Writer {
            prose: self,
            styles: vec![base],
            lists: Vec::new(),
            quotes: 0,
            marker: None,
            is_open: false,
            table: None,
            in_code: false,
            has_begun: false,
        };
        let mut links = Vec::new();
        for event in Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
            let theme = writer.prose.theme;
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    links.push(dest_url)
                }
                Event::End(TagEnd::Link | TagEnd::Image) => {
                    writer.write(&format!(" ({})", links.pop().unwrap_or("".into())), theme.muted)
                }
                Event::Start(tag) => writer.start(tag),
                Event::End(tag) => writer.end(tag),
                Event::Text(code) if writer.in_code => code.lines().for_each(|line| writer.code_line(line)),
                Event::Html(line) => {
                    writer.write(line.trim_end(), Style::new());
                    writer.is_open = false;
                }
                Event::Text(text) | Event::InlineHtml(text) => writer.write(&text, Style::new()),
                Event::Code(code) => writer.write(&code, theme.code),
                Event::SoftBreak | Event::HardBreak => writer.write("\n", Style::new()),
                Event::Rule => _ = writer.prose.gap().line().styled("───", theme.muted),
                _ => {}
            }
        }
    }
}

impl Writer<'_, '_> {
    fn start(&mut self, tag: Tag<'_>) {
        let (theme, style) = (self.prose.theme, self.styles.last().copied().unwrap_or_default());
        let is_inline = matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Strikethrough);
        if !is_inline
            && self.lists.is_empty()
            && self.table.is_none()
            && self.styles.len() == 1
            && std::mem::replace(&mut self.has_begun, true)
        {
            self.prose.gap();
        }
        self.is_open &= is_inline;
        self.styles.push(match tag {
            Tag::Emphasis => style.italic(),
            Tag::Strong | Tag::Heading { .. } => style.patch(theme.strong),
            Tag::Strikethrough => style.patch(theme.struck),
            _ => style,
        });
        match (tag, &mut self.table) {
            (Tag::List(first), _) => self.lists.push(first),
            (Tag::Item, _) => {
                let number = self
                    .lists
                    .last_mut()
                    .and_then(Option::as_mut)
                    .map(|next| std::mem::replace(next, *next + 1));
                self.marker = Some(number.map_or("• ".into(), |number| format!("{number}. ")));
            }
            (Tag::BlockQuote(_), _) => self.quotes += 1,
            (Tag::CodeBlock(_), _) => self.in_code = true,
            (Tag::Table(_), table) => *table = Some(Vec::new()),
            (Tag::TableHead | Tag::TableRow, Some(rows)) => rows.push(Vec::new()),
            (Tag::TableCell, Some(rows)) => {
                rows.last_mut().into_iter().for_each(|row| row.push(String::new()))
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        self.is_open &= matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough);
        match tag {
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            TagEnd::CodeBlock => self.in_code = false,
            TagEnd::Table => self.table.take().into_iter().for_each(|rows| self.set_table(&rows)),
            _ => {}
        }
    }

    fn write(&mut self, text: &str, own: Style) {
        if let Some(cell) = self.table.as_mut().and_then(|rows| rows.last_mut()?.last_mut()) {
            return cell.push_str(&crate::text::clean(text).replace('\n', " "));
        }
        if !std::mem::replace(&mut self.is_open, true) {
            let marker = self
                .marker
                .take()
                .unwrap_or_else(|| if self.lists.is_empty() { String::new() } else { "  ".into() });
            let indent =
                "│ ".repeat(self.quotes.min(4)) + &"  ".repeat(self.lists.len().saturating_sub(1).min(6));
            self.prose.marked(indent + &marker, self.prose.theme.muted);
        }
        self.prose.last().styled(text, self.styles.last().copied().unwrap_or_default().patch(own));
    }

    fn code_line(&mut self, line: &str) {
        let theme = self.prose.theme;
        self.prose.marked("  ", theme.text).styled(line, theme.code);
    }

    fn set_table(&mut self, rows: &[Vec<String>]) {
        let (theme, Some((head, body))) = (self.prose.theme, rows.split_first()) else { return };
        let widest = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(|text| width(text)).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..head.len()).map(widest).collect();
        let room = self.prose.room.unwrap_or(WIDEST_TABLE);
        if widths.iter().sum::<usize>() + 3 * widths.len().saturating_sub(1) > room {
            for (index, (name, value)) in body.iter().flat_map(|row| head.iter().zip(row).enumerate()) {
                self.prose
                    .marked(if index == 0 { "• " } else { "  " }, theme.muted)
                    .styled(format!("{name}: "), theme.strong)
                    .styled(value, theme.text);
            }
            return;
        }
        let set = |row: &[String]| {
            row.iter().zip(&widths).map(|(text, &room)| cell(text, room)).collect::<Vec<_>>().join(" │ ")
        };
        self.prose.line().styled(set(head), theme.strong);
        self.prose
            .line()
            .styled(widths.iter().map(|&room| "─".repeat(room)).collect::<Vec<_>>().join("─┼─"), theme.muted);
        body.iter().for_each(|row| _ = self.prose.line().styled(set(row), theme.text));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::theme::Theme;

    #[test]
    fn lists_tables_and_code_are_set_and_markup_stays_text() {
        let source = "# Plan\n\n1. *One* `x`\n   - deep\n2. [Two](http://b)\n\n| Part | USD |\n|---|---|\n| Queue | 9 |\n\n```rs\nif a {\n    b\n```\n\n> <b>said</b>";
        let shown = |room: u16| {
            let theme = Theme::default();
            let mut prose = Prose::fitting(&theme, room);
            prose.markdown(source, Style::new());
            prose.rows(room).iter().map(|row| row.to_string()).collect::<Vec<_>>().join("\n")
        };
        let expected = "Plan\n\n1. One x\n  • deep\n2. Two (http://b)\n\nPart  │ USD\n──────┼────\nQueue │ 9\n\n  if a {\n      b\n\n│ <b>said</b>";
        assert_eq!(shown(40), expected);
        assert!(shown(10).contains("• Part:\n  Queue\n  USD: 9"));
    }

    #[test]
    fn a_cell_is_measured_without_what_is_never_shown() {
        let theme = Theme::default();
        let mut prose = Prose::fitting(&theme, 12);
        prose.markdown("| \u{202e}a\x1b | b |\n|---|---|\n| c | d |", Style::new());
        assert_eq!(prose.rows(12)[0].to_string(), "a │ b");
    }
}
