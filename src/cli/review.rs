//! `archmesh-tui BRIEF` and `archmesh-tui run BRIEF`.

use std::path::Path;

use color_eyre::Result;

use super::args::{DemoArgs, ReviewArgs};
use super::front::{Front, Style};
use super::{Exit, console, demo, dry_run, signals};
use crate::config::{self, ConfigError, Host, RepoChoice, Settings};
use crate::tools::Repo;
use crate::tui::{Cockpit, Welcome};

pub(super) async fn review(host: &Host, brief: &Path, args: &ReviewArgs, wanted: Style) -> Result<Exit> {
    let style = wanted.possible_with(args.flow);
    let brief = config::read_brief(brief)?;
    let settings = Settings::load(host, args.plan.layer(), args.plan.config.as_deref())?;
    let repo = if args.plan.no_repo {
        RepoChoice::Nothing
    } else {
        RepoChoice::SettingsOr(Repo::around(&host.working_dir))
    };
    let mut plan = match settings.plan(brief, repo) {
        Err(error) if error.is_missing_setup() && style == Style::Cockpit && !args.dry_run => {
            return offer_demo(host, Welcome::NoBackend).await.unwrap_or(Err(error.into()));
        }
        plan => plan?,
    };
    plan.pause = style.pauses(args.flow);
    if args.plan.fit_caps {
        plan.fit_caps();
    }
    if args.dry_run {
        return dry_run::dry_run(&settings, &plan);
    }
    let resources = settings.resources(&plan)?;
    Front::new(host, style, args.flow)?.start(&settings, plan, resources).await
}

/// `archmesh-tui` alone.
pub(super) async fn welcome(host: &Host) -> Result<Exit> {
    if !console::is_terminal() {
        return Err(ConfigError::Invalid(
            "no brief was given; run `archmesh-tui BRIEF`, or see `archmesh-tui --help`".into(),
        )
        .into());
    }
    offer_demo(host, Welcome::NoBrief).await.unwrap_or(Ok(Exit::Success))
}

/// `None` if the user declines.
async fn offer_demo(host: &Host, welcome: Welcome) -> Option<Result<Exit>> {
    let ask = async { Cockpit::open(host, signals::listen()?)?.welcome(welcome).await };
    match ask.await {
        Ok(true) => Some(demo::demo(host, &DemoArgs::default()).await),
        Ok(false) => None,
        Err(error) => Some(Err(error.into())),
    }
}
