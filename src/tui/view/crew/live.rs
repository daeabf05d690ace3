//! Each role's latest loop in a pane, as a grid or as tabs.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Span;
use ratatui::widgets::Tabs;

use crate::tui::crew::{CrewScreen, Reel};
use crate::tui::prose::truncate;
use crate::tui::scroll::Rest;
use crate::tui::theme::Theme;
use crate::tui::transcript::{Progress, Source};
use crate::tui::view::{chrome, panes};

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, theme: &Theme, screen: &mut CrewScreen) {
    if screen.reels.is_empty() {
        frame.render_widget(chrome::boxed([], theme.border), area);
        return frame
            .render_widget(Span::styled("No role has worked lately.", theme.muted), chrome::inside(area));
    }
    let focus = screen.selected();
    let places = if screen.shows_tabs {
        let [strip, rest] = Layout::vertical([Length(1), Fill(1)]).areas(area);
        let names = screen.reels.keys().map(|id| Span::styled(id.role.clone(), theme.crew_role(&id.role)));
        frame.render_widget(
            Tabs::new(names).select(focus).highlight_style(theme.selected.bold()).divider(""),
            strip,
        );
        vec![(focus, rest)]
    } else {
        panes::grid(area, screen.reels.len(), focus, |_, _| Fill(1))
    };
    for (index, place) in places {
        let Some((reel, pane)) = screen.reels.values_mut().nth(index) else { continue };
        let (colour, name) = (reel.colour(theme), &reel.open.role.role);
        let doing = truncate(&reel.open.doing(), usize::from(place.width).saturating_sub(name.len() + 9));
        let title = [
            Span::styled(name.clone(), if index == focus { colour.bold().reversed() } else { colour.bold() }),
            Span::styled(format!(" {doing}"), theme.muted),
        ];
        let footer = Span::styled(
            format!("{} · {:.3}", truncate(&reel.open.role.project, 14), reel.spent),
            theme.muted,
        );
        let block = chrome::boxed(title, if index == focus { colour } else { theme.border });
        frame.render_widget(
            block
                .title(chrome::label([sign(theme, reel)]).right_aligned())
                .title_bottom(chrome::label([footer]).right_aligned()),
            place,
        );
        let rest = if reel.progress().is_running { Rest::End } else { Rest::Top };
        panes::body(frame, [place, chrome::inside(place)], (theme, ""), reel, pane, rest);
    }
}

fn sign(theme: &Theme, reel: &Reel) -> Span<'static> {
    match reel.progress() {
        Progress { is_running: true, .. } => Span::styled("●", reel.colour(theme)),
        Progress { is_answered: true, .. } => Span::styled("✓", theme.good),
        _ => Span::styled("✗", theme.warning),
    }
}
