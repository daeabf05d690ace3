//! `archmesh-tui demo`.

use color_eyre::Result;

use super::Exit;
use super::args::DemoArgs;
use super::front::{Front, Style};
use crate::backend::{Demo, DemoRepo, Pace};
use crate::config::{Host, Layer, Settings};
use crate::engine::Resources;
use crate::run::Plan;

pub(super) async fn demo(host: &Host, args: &DemoArgs) -> Result<Exit> {
    let style = Style::Cockpit.possible_with(args.flow);
    let settings = Settings::from_flags(host, Layer { runs_dir: args.runs_dir.clone(), ..Layer::default() });
    let repo = DemoRepo::unpack()?;
    let plan = Plan { pause: style.pauses(args.flow), ..settings.demo_plan(repo.path())? };
    let resources = resources(&plan, style)?;
    Front::new(host, style, args.flow)?.start(&settings, plan, resources).await
}

pub(super) fn resources(plan: &Plan, style: Style) -> Result<Resources> {
    let pace = if style == Style::Cockpit { Pace::Reading } else { Pace::Instant };
    Ok(Settings::demo_resources(plan, Demo::new(&plan.aliases, pace))?)
}
