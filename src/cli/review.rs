//! `archmesh-tui BRIEF` and `archmesh-tui run BRIEF`.

use std::path::Path;

use color_eyre::Result;

use super::args::ReviewArgs;
use super::front::{self, Front, Style};
use super::{Exit, dry_run, init};
use crate::config::{self, Host, Settings};
use crate::run::Brief;

pub(super) async fn review(host: &Host, path: &Path, args: &ReviewArgs, wanted: Style) -> Result<Exit> {
    let style = wanted.possible_with(args.flow);
    let (brief, settings) = (config::read_brief(path)?, args.plan.settings(host)?);
    if style == Style::Cockpit && !args.dry_run && settings.needs_setup() {
        return init::set_up(host, settings, Some((path.to_owned(), brief)), None, args).await;
    }
    start(host, settings, brief, args, style).await
}

/// Finds whatever is wrong, the cheapest checks first, and then runs the review.
pub(super) async fn start(
    host: &Host,
    mut settings: Settings,
    brief: Brief,
    args: &ReviewArgs,
    style: Style,
) -> Result<Exit> {
    let front = Front::new(host, style, args.flow)?;
    if front.asking(settings.learn_prices()).await.transpose()?.is_none() {
        return Ok(Exit::Interrupted);
    }
    let mut plan = settings.plan(brief, args.plan.repo(host))?;
    plan.pause = style.pauses(args.flow);
    if args.plan.fit_caps {
        plan.fit_caps();
    }
    if args.dry_run {
        return dry_run::dry_run(&settings, &plan);
    }
    let resources = settings.resources(&plan)?;
    if !front.shows_preflight() {
        front::refuse_misfit(&plan)?;
    }
    let Some(warnings) = front.asking(settings.check_seats(&plan, &plan.roles())).await else {
        return Ok(Exit::Interrupted);
    };
    settings.warnings.extend(warnings?);
    front.start(&settings, plan, resources).await
}
