//! The Crew screen: its pages, and the feed beside them.

mod lists;
mod live;
mod texts;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::{Look, chrome, header, hints, overlay};
use crate::tui::action::Context;
use crate::tui::crew::{CrewPage, CrewScreen};
use crate::tui::prose::{Prose, width};
use crate::tui::reader::Reader;
use crate::tui::scroll::Rest;
use crate::tui::theme::Theme;

pub(in crate::tui) fn crew(frame: &mut Frame<'_>, look: Look<'_>, screen: &mut CrewScreen) {
    let (Some([top, body, bottom]), theme) = (chrome::screen(frame), look.theme) else { return };
    header::draw(frame, top, theme, None, tabs(theme, screen, top.width >= 110));
    let [main, feed] = match screen.page {
        CrewPage::Feed => [Rect::ZERO, body],
        _ if body.width >= 130 => Layout::horizontal([Fill(2), Fill(1)]).areas(body),
        CrewPage::Roles => Layout::vertical([Fill(1), Length(body.height / 3)]).areas(body),
        _ => [body, Rect::ZERO],
    };
    match screen.page {
        CrewPage::Live => live::draw(frame, main, theme, screen),
        CrewPage::Feed => {}
        _ => list_and_detail(frame, main, theme, screen),
    }
    read(frame, feed, "Feed", &texts::feed(theme, &screen.overview), &mut screen.feed_reader, Rest::End);
    if let Some(scroll) = &mut screen.help {
        overlay::help(frame, body, look, &[Context::Roles], scroll);
    }
    match &screen.typing {
        Some(typing) => {
            let [label, field] =
                Layout::horizontal([Length(chrome::height(width(&typing.label) + 3)), Fill(1)]).areas(bottom);
            frame.render_widget(Span::styled(format!(" {}", typing.label), theme.accent.bold()), label);
            frame.render_widget(&typing.area, field);
        }
        None => hints::draw(frame, bottom, look, &[screen.context()], &[]),
    }
}

fn tabs(theme: &Theme, screen: &CrewScreen, is_roomy: bool) -> Line<'static> {
    let (overview, mut line) = (&screen.overview, Line::default());
    for page in CrewPage::ALL {
        line.push_span(Span::styled(
            format!("{page:?}"),
            if page == screen.page { theme.strong.underlined() } else { theme.muted },
        ));
        let calls = match page {
            CrewPage::Roles => overview.risks.len(),
            CrewPage::Approvals => overview.pending.iter().filter(|pending| pending.needs_user).count(),
            _ => 0,
        };
        line.extend((calls > 0).then(|| Span::styled(format!(" !{calls}"), theme.warning.bold())));
        line.push_span("  ");
    }
    line.push_span(match overview.supervisor {
        Some(footprint) if is_roomy => Span::styled(format!(" supervisor {footprint} "), theme.muted),
        Some(_) => Span::styled("● ", theme.good),
        None => Span::styled("■ stopped ", theme.warning),
    });
    line
}

fn list_and_detail(frame: &mut Frame<'_>, area: Rect, theme: &Theme, screen: &mut CrewScreen) {
    let room = chrome::inside(area).width;
    let (rows, nothing) = lists::of(theme, screen, room.into());
    let most = (area.height * 3 / 5).max(3);
    let [list, detail] =
        Layout::vertical([Length(chrome::height(rows.len().max(1) + 2).min(most)), Fill(1)]).areas(area);
    frame.render_widget(
        chrome::boxed([Span::styled(format!("{:?}", screen.page), theme.strong)], theme.accent),
        list,
    );
    let (selected, height) = (screen.selected(), usize::from(chrome::inside(list).height));
    let marked = rows.into_iter().enumerate().map(|(index, row)| {
        if index == selected { Line::styled(row.to_string(), theme.selected.bold()) } else { row }
    });
    let mut rows: Vec<_> = marked.collect();
    if rows.is_empty() {
        rows.push(Line::styled(nothing, theme.muted));
    }
    chrome::window_of(
        frame,
        list,
        &rows,
        (selected + 2).min(rows.len()).saturating_sub(height).min(selected),
    );
    let (title, prose) = texts::detail(theme, screen);
    read(frame, detail, &title, &prose, &mut screen.detail_reader, Rest::Top);
}

fn read(frame: &mut Frame<'_>, area: Rect, title: &str, prose: &Prose<'_>, reader: &mut Reader, rest: Rest) {
    let (theme, inner) = (prose.theme, chrome::inside(area));
    if area.is_empty() {
        return;
    }
    frame.render_widget(
        chrome::boxed((!title.is_empty()).then(|| Span::styled(title, theme.strong)), theme.border),
        area,
    );
    reader.forget_from(0);
    chrome::show(
        frame,
        area,
        inner,
        (theme, ""),
        &reader.window(prose, inner.width, inner.height.into(), rest),
    );
}
