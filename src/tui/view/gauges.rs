//! Money spent and held, in all and by role.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{Scene, chrome};
use crate::budget::{Account, Usd};
use crate::review::{Role, Step, Task};
use crate::tui::prose::cell;
use crate::tui::theme::Theme;

const NAME_WIDTH: usize = 12;

/// Draws from the top of `area`, and returns the height that it took.
pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, scene: Scene<'_>) -> u16 {
    let (theme, total, inner) = (scene.theme, scene.state.ledger.total(), chrome::inside(area));
    let (width, room) = (usize::from(inner.width), usize::from(inner.height));
    let spent = match scene.state.calls.iter().any(|call| call.estimated) {
        _ if scene.state.plan.has_soft_seat() => " equiv. ",
        true => " at most ",
        false => " spent ",
    };
    let mut summary = Line::from_iter([
        Span::styled(format!("{:.4}", total.spent), theme.strong),
        Span::styled(spent, theme.muted),
    ]);
    if !total.held.is_zero() {
        summary.extend([
            Span::styled(format!(" {:.2}", total.held), theme.warning),
            Span::styled(" held", theme.muted),
        ]);
    }
    let mut rows = vec![summary, bar(theme, total, theme.accent, width).into_iter().collect()];

    let own = |role: Role| {
        gauge(scene, &role.title(), theme.role(role), width, |task| {
            task.role() == role && task.step() != Step::Rebuttals && !task.is_hybrid()
        })
    };
    let step = |name, style, step: Step| gauge(scene, name, style, width, |task| task.step() == step);
    let judges: Vec<Role> = scene.state.plan.judges().collect();
    let mut seats: Vec<_> = Role::DEBATERS.map(own).into();
    seats.push(step("Rebuttals", theme.text, Step::Rebuttals));
    if rows.len() + seats.len() + judges.len() <= room {
        seats.extend(judges.into_iter().map(own));
    } else {
        seats.push(step("Judges", theme.role(Role::Judge(1)), Step::Judgment));
    }
    if rows.len() + seats.len() < room.saturating_sub(2) {
        rows.push(Line::default());
    }
    rows.extend(seats);

    let area = Rect { height: area.height.min(chrome::height(rows.len() + 2)), ..area };
    let title = if scene.state.plan.scripted { "Pretend budget" } else { "Budget" };
    let block = chrome::boxed([Span::styled(title, theme.strong)], theme.border);
    frame.render_widget(
        block.title(chrome::label([Span::styled(total.limit.to_string(), theme.text)]).right_aligned()),
        area,
    );
    chrome::window_of(frame, area, &rows, 0);
    area.height
}

/// The calls that `includes` picks, against the sum of their caps.
fn gauge(
    scene: Scene<'_>,
    name: &str,
    style: Style,
    width: usize,
    includes: impl Fn(Task) -> bool,
) -> Line<'static> {
    let Scene { theme, state, .. } = scene;
    let mut account = Account {
        limit: state.plan.tasks().filter(|&task| includes(task)).map(|task| state.plan.cap(task).usd).sum(),
        ..Account::default()
    };
    for call in state.calls.iter().filter(|call| includes(call.task)) {
        account.spent += state.ledger.account(call.id).spent;
        account.held += state.ledger.account(call.id).held;
    }
    let (spent, limit) = if width < 34 {
        let short = |amount: Usd| format!("{amount:.2}").replacen("$0", "", 1).replacen('$', "", 1);
        (format!("{:>4}", short(account.spent)), format!("/{}", short(account.limit)))
    } else {
        (format!(" {:.2}", account.spent), format!(" / {:.2}", account.limit))
    };
    let bar = bar(theme, account, style, width.saturating_sub(NAME_WIDTH + spent.len() + limit.len()));
    let figures = [
        Span::styled(spent, if account.is_nearly_spent() { theme.warning.bold() } else { theme.text }),
        Span::styled(limit, theme.muted),
    ];
    [
        Span::styled(cell(name, NAME_WIDTH - 1), style),
        Span::styled(if account.is_nearly_spent() { "!" } else { " " }, theme.warning.bold()),
    ]
    .into_iter()
    .chain(bar)
    .chain(figures)
    .collect()
}

pub(super) fn bar(theme: &Theme, account: Account, style: Style, width: usize) -> [Span<'static>; 3] {
    let spent = chrome::cells(account.spent.share_of(account.limit), width);
    let committed = chrome::cells((account.spent + account.held).share_of(account.limit), width).max(spent);
    [
        Span::styled("━".repeat(spent), style),
        Span::styled("╍".repeat(committed - spent), theme.warning),
        Span::styled("·".repeat(width - committed), theme.border),
    ]
}
