//! `archmesh-tui` alone.

use color_eyre::Result;

use super::args::{DemoArgs, ReviewArgs};
use super::front::Style;
use super::{Exit, console, demo, init, replay, review, signals};
use crate::config::{ConfigError, Host};
use crate::report;
use crate::store::RunFolder;
use crate::tui::{After, Cockpit, Errand, Home, Opening};

pub(super) async fn home(host: &Host, args: &ReviewArgs) -> Result<Exit> {
    if !console::is_terminal() {
        let message = "no brief was given; run `archmesh-tui BRIEF`, or see `archmesh-tui --help`";
        return Err(ConfigError::Invalid(message.into()).into());
    }
    let runs = host.index().list(&args.plan.settings(host)?.runs_dir());
    let (mut home, mut cockpit) =
        (Home::new(runs, &host.working_dir), Cockpit::open(host, signals::listen()?)?);
    let errand = loop {
        let errand = cockpit.home(&mut home).await?;
        match show(host, &mut cockpit, errand).await {
            Ok(Some(errand)) => break errand,
            Ok(None) => {}
            Err(error) => home.complain(error.to_string()),
        }
    };
    drop(cockpit);
    if let Some(draft) = home.keep_draft()? {
        console::err(&format!("Your draft is in {}\n", draft.display()));
    }
    match errand {
        Errand::Review(brief) => review::review(host, &brief, args, Style::Cockpit).await,
        Errand::GoOn(run, after) => replay::go_on(host, run, after).await,
        Errand::Demo => demo::demo(host, &DemoArgs::default()).await,
        Errand::SetUp => init::init(host, None, None, args).await,
        Errand::Quit | Errand::Open(_) | Errand::Compare(_) | Errand::Crew => Ok(Exit::Success),
    }
}

/// Does an errand that only looks, and so leads back home. Returns any other.
async fn show(host: &Host, cockpit: &mut Cockpit, errand: Errand) -> Result<Option<Errand>> {
    match errand {
        Errand::Open(run) => {
            let after = replay::show(host, cockpit, run.clone(), Opening::End).await?;
            Ok((after != After::Nothing).then_some(Errand::GoOn(run, after)))
        }
        Errand::Compare([left, right]) => {
            let ((left_folder, left, _), (right_folder, right, _)) =
                (RunFolder::read(left)?, RunFolder::read(right)?);
            cockpit
                .compare(&[left_folder.name(), right_folder.name()], &report::compare([&left, &right]))
                .await?;
            Ok(None)
        }
        Errand::Crew => Ok(cockpit.crew(&host.crew_client()?).await.map(|()| None)?),
        errand => Ok(Some(errand)),
    }
}
