//! `archmesh-tui resume RUN`.

use color_eyre::Result;
use jiff::Timestamp;

use super::args::ResumeArgs;
use super::front::{self, Front, Style};
use super::{Exit, console, demo};
use crate::backend::DemoRepo;
use crate::config::{Host, RepoChoice, Settings};
use crate::engine::{Engine, Resources};
use crate::run::{Command, Fold, Plan, Record, Refusal, RunState, Status};
use crate::store::{Index, RunFolder};
use crate::tools::Repo;

pub(super) async fn resume(host: &Host, args: &ResumeArgs) -> Result<Exit> {
    let style = Style::Cockpit.possible_with(args.flow);
    let index = Index::in_folder(host.data_dir.as_deref());
    let runs_dir = args.plan.settings(host)?.runs_dir();
    let (folder, journal) = RunFolder::open(index.find(&args.run, &runs_dir)?)?;
    let state = journal.read(RunState::clone);

    // Giving interventions, or having no screen to show the pause on, is the user's answer to it.
    let mut commands: Vec<Command> = args.interventions().into_iter().map(Command::Intervene).collect();
    if state.status == Status::Paused && (style == Style::Headless || !commands.is_empty()) {
        commands.push(Command::Continue);
    }
    rehearse(&state, &commands)?;
    if state.status == Status::Completed {
        folder.publish(&journal)?;
        console::err("This run is complete, so nothing was called.\n");
        return Ok(front::print_ending(&state, folder.path(), style, args.flow));
    }

    let front = Front::new(host, style, args.flow)?;
    let demo_repo = state.plan.scripted.then(DemoRepo::unpack).transpose()?;
    let (mut plan, resources) = match &demo_repo {
        Some(repo) => {
            let plan = Settings::from_flags(host, Default::default())
                .resuming(state.plan.clone())
                .demo_plan(repo.path());
            let resources = demo::resources(&plan, style)?;
            (plan, resources)
        }
        None => {
            let own = index.owns(folder.path(), state.started_at);
            let Some(replanned) = front.asking(replan(host, args, &state, own)).await else {
                return Ok(Exit::Interrupted);
            };
            let (plan, resources, warnings) = replanned?;
            console::warn(&warnings);
            (plan, resources)
        }
    };
    plan.pause = (plan.pause || args.flow.interactive) && !args.flow.no_pause;
    let engine = Engine::new(folder, journal, resources, front.stop_token());
    let (handle, seen) = (engine.handle(), engine.handle().last_seq());
    commands.into_iter().try_for_each(|command| handle.send(command))?;
    engine.resume(plan)?;
    front.attend(engine, seen).await
}

/// Finds any command that would be refused, before the first is carried out.
fn rehearse(state: &RunState, commands: &[Command]) -> Result<(), Refusal> {
    let mut state = state.clone();
    commands.iter().try_for_each(|command| {
        let event = state.admit(command.clone())?;
        state.apply(&Record { seq: 0, at: Timestamp::UNIX_EPOCH, event });
        Ok(())
    })
}

/// The frozen plan with this command's flags over it, at today's prices. A run that the user did
/// not start chooses no file to read and no budget above their own.
async fn replan(
    host: &Host,
    args: &ResumeArgs,
    state: &RunState,
    own: bool,
) -> Result<(Plan, Resources, Vec<String>)> {
    let mut frozen = state.plan.clone();
    let config = args.plan.config.as_deref().or(frozen.config.as_deref().filter(|_| own));
    let mut settings = Settings::load(host, args.plan.layer(), config)?;
    if !own {
        frozen.budget = frozen.budget.min(settings.budget());
        frozen.connectors = None;
        frozen.repo = frozen.repo.and(Repo::around(&host.working_dir).map(Into::into));
        settings.warnings.push(
            "This run is not in your index, so its paths are ignored and its budget is at most your own. \
             Pass --config, --repo, --connectors or --budget if it needs them."
                .into(),
        );
    }

    let (brief, repo) = (frozen.brief.clone(), frozen.repo.clone());
    let mut settings = settings.resuming(frozen);
    settings.learn_prices().await?;
    let mut plan = settings.plan(
        brief,
        if args.plan.no_repo { RepoChoice::Nothing } else { RepoChoice::SettingsOr(repo.as_deref()) },
    )?;
    if args.plan.fit_caps {
        plan.fit_caps();
    }
    let resources = settings.resources(&plan)?;
    let judging = state.calls.iter().any(|call| call.task.role().is_judge());
    let still_to_speak: Vec<_> =
        plan.seats.keys().copied().filter(|role| role.is_judge() || !judging).collect();
    let warnings = settings.check_seats(&plan, &still_to_speak).await?;
    Ok((plan, resources, [settings.warnings, warnings].concat()))
}
