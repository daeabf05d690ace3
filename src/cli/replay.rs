//! `archmesh-tui replay RUN`.

use std::path::{Path, PathBuf};

use color_eyre::Result;

use super::args::{FlowArgs, ResumeArgs, RunsArgs};
use super::front::{self, Style};
use super::{Exit, console, crew, export, fork, resume, signals};
use crate::config::Host;
use crate::store::RunFolder;
use crate::tui::{After, Cockpit, Opening, Player};

pub(super) async fn replay(host: &Host, run: &Path, place: &RunsArgs) -> Result<Exit> {
    let path = host.index().find(run, &place.runs_dir(host)?)?;
    if !console::is_terminal() {
        let (folder, state, _) = RunFolder::read(path)?;
        front::print_ending(&state, folder.path(), Style::Headless, FlowArgs::default());
        return Ok(Exit::Success);
    }
    let after =
        show(host, &mut Cockpit::open(host, signals::listen()?)?, path.clone(), Opening::Start).await?;
    go_on(host, path, after).await
}

pub(super) async fn show(
    host: &Host,
    cockpit: &mut Cockpit,
    path: PathBuf,
    opening: Opening,
) -> Result<After> {
    let folder = RunFolder::at(path)?;
    let (state, records, tail) = folder.follow()?;
    let adr_root = export::adr_root(host, &state, &folder);
    Ok(cockpit.replay(Player::new(state, records), tail, opening, &folder, &adr_root).await?)
}

pub(super) async fn go_on(host: &Host, run: PathBuf, after: After) -> Result<Exit> {
    let mut args = ResumeArgs::of(run);
    // A fork opens at its pause, where it shows its cost before it spends.
    args.flow.interactive = after == After::Fork;
    match after {
        After::Nothing => Ok(Exit::Success),
        After::Fork => fork::fork(host, &args).await,
        After::Build => {
            let (folder, state, _) = RunFolder::read(args.run)?;
            crew::build(host, &folder, &state).await
        }
        After::Resume => resume::resume(host, &args).await,
    }
}
