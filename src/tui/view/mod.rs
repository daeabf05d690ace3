//! Drawing. Each function here is pure but for scroll positions, and works at any size.

pub(super) mod answer;
mod chrome;
mod comparison;
mod costs;
mod crew;
mod evidence;
mod findings;
mod gauges;
mod hand_off;
mod header;
mod hints;
mod home;
mod overlay;
mod panes;
mod preflight;
mod scoreboard;
mod setup;
mod timeline;
mod verdict;

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

pub(super) use comparison::comparison;
pub(super) use crew::crew;
pub(super) use hand_off::hand_off;
pub(super) use hints::{Notice, notice};
pub(super) use home::home;
pub(super) use preflight::preflight;
pub(super) use setup::setup;
pub(super) use timeline::Timeline;

use super::app::App;
use super::keymap::Keymap;
use super::page::Page;
use super::theme::Theme;
use crate::run::RunState;

/// The user's theme and keys.
#[derive(Clone, Copy)]
pub(super) struct Look<'a> {
    pub(super) theme: &'a Theme,
    pub(super) keys: &'a Keymap,
}

/// What every part of a run's screen is drawn from.
#[derive(Clone, Copy)]
struct Scene<'a> {
    theme: &'a Theme,
    keys: &'a Keymap,
    state: &'a RunState,
    now: Timestamp,
    /// The search whose matches are marked.
    query: &'a str,
}

pub(super) fn run(
    frame: &mut Frame<'_>,
    Look { theme, keys }: Look<'_>,
    state: &RunState,
    app: &mut App,
    now: Timestamp,
    timeline: Option<Timeline<'_>>,
) {
    let Some([top, body, bottom]) = chrome::screen(frame) else { return };
    let query = app.query.to_lowercase();
    let scene = Scene { theme, keys, state, now, query: &query };
    let [body, track] = Layout::vertical([Fill(1), Length(timeline.is_some().into())]).areas(body);
    header::run(frame, top, scene, app);
    app.timeline = timeline.map_or(Rect::ZERO, |timeline| timeline::draw(frame, track, theme, timeline));
    app.places.clear();
    if !overlay::draw_sheet(frame, body, scene, app) {
        draw_page(frame, body, scene, app);
        overlay::draw(frame, body, scene, app);
    }
    hints::run(frame, bottom, scene, app);
}

fn draw_page(frame: &mut Frame<'_>, body: Rect, scene: Scene<'_>, app: &mut App) {
    let sidebar_width = match body.width {
        _ if app.zoomed => 0,
        ..130 if app.page == Page::Review => 0,
        ..76 => 0,
        76..110 => 30,
        110..150 => 36,
        _ => 44,
    };
    let [main, sidebar] = Layout::horizontal([Fill(1), Length(sidebar_width)]).areas(body);
    match app.page {
        Page::Step(_) => panes::draw(frame, main, scene, app),
        Page::Review => findings::draw(frame, main, scene, app),
        Page::Verdict => verdict::draw(frame, main, scene, app),
    }
    if !sidebar.is_empty() {
        draw_sidebar(frame, sidebar, scene, app);
    }
}

fn draw_sidebar(frame: &mut Frame<'_>, area: Rect, scene: Scene<'_>, app: &App) {
    let for_gauges = area.height.saturating_sub(scoreboard::least_height(scene.state));
    let gauges_height = gauges::draw(frame, Rect { height: for_gauges, ..area }, scene);
    let [_, rest] = Layout::vertical([Length(gauges_height), Fill(1)]).areas(area);
    scoreboard::draw(frame, rest, scene, (app.page == Page::Verdict).then_some(&app.what_if));
}
