//! `archmesh-tui crew`.

mod init;
mod status;

use std::path::PathBuf;

use clap::Subcommand;
use color_eyre::Result;

pub(super) use init::build;

use super::{Exit, console, signals};
use crate::config::Host;
use crate::crew::{self, Client, CrewError, Flags, Priority, Request, RoleId};
use crate::tools::Repo;
use crate::tui::Cockpit;

#[derive(Subcommand)]
pub(super) enum CrewCommand {
    /// Make this repository's .evomesh folder, and hand it a decision. It spends nothing
    Init(init::InitArgs),
    /// Let this project's roles write code, and let its check run in the sandbox
    Allow,
    /// Start this project's crew, or one role. It goes on after this command ends
    Start {
        /// One of this project's roles, PROJECT/ROLE, or central
        #[arg(conflicts_with = "Flags")]
        role: Option<String>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Stop this project's crew, or one role. The supervisor ends with its last crew
    Stop {
        role: Option<String>,
        /// Stop every crew, as this also does outside a crew's project
        #[arg(long, conflicts_with = "role")]
        all: bool,
    },
    /// Stop a role's loop, close its breaker, and start it again
    Restart { role: String },
    /// Show each role, each task, the risks, and what waits for you
    Status {
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// Give a role a task, or ask central a question
    Send {
        role: String,
        text: String,
        #[arg(long, default_value = "P1", ignore_case = true)]
        priority: Priority,
        /// Send it as a remark, and not as a task
        #[arg(long)]
        note: bool,
    },
    /// Print what the crews have said lately
    Feed {
        /// Go on printing until the supervisor ends
        #[arg(long, short)]
        follow: bool,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Print a task with its diff, a rule change, or a draft of Central's
    Show { id: String },
    /// Merge a change, retry a blocked task, accept a rule change, or start a drafted crew
    Approve { id: String },
    /// Send a change back, drop a task, discard a draft, or reject or revert a rule change
    Reject { id: String, reason: Option<String> },
    /// Pause a role, and open its agent CLI or your shell in its worktree
    TakeOver { role: String },
    /// Run the supervisor in the foreground, as a service manager would
    Supervise,
}

pub(super) async fn crew(host: &Host, command: Option<CrewCommand>) -> Result<Exit> {
    let client = host.crew_client()?;
    let Some(command) = command else {
        if !console::is_terminal() {
            return status::status(&client, false).await;
        }
        Cockpit::open(host, signals::listen()?)?.crew(&client).await?;
        return Ok(Exit::Success);
    };
    let role = |name: String| role_named(host, &client, &name);
    let request = match command {
        CrewCommand::Init(args) => return init::init(host, &client, &args).await,
        CrewCommand::Allow => return allow(host, &client).await,
        CrewCommand::Status { json } => return status::status(&client, json).await,
        CrewCommand::Feed { follow: true, json } => return status::follow(&client, json).await,
        CrewCommand::Feed { follow: false, json } => return status::feed(&client, json).await,
        CrewCommand::Supervise => {
            crew::supervise(&client.home, client.staffing.as_ref(), signals::listen()?).await?;
            return Ok(Exit::Success);
        }
        CrewCommand::TakeOver { role: name } => {
            // Ctrl-C is for the program that has the terminal.
            let _interrupt = signals::listen()?;
            return tell(client.take_over(role(name)?, |news| console::err(&format!("{news}\n"))).await);
        }
        CrewCommand::Start { role: None, flags } => Request::StartCrew { root: root(host), flags },
        CrewCommand::Start { role: Some(name), .. } => Request::StartRole { role: role(name)? },
        CrewCommand::Stop { role: None, all: true } => Request::StopCrew { project: None },
        CrewCommand::Stop { role: None, all: false } => {
            Request::StopCrew { project: client.project_at(&root(host))? }
        }
        CrewCommand::Stop { role: Some(name), .. } => Request::StopRole { role: role(name)? },
        CrewCommand::Restart { role: name } => Request::RestartRole { role: role(name)? },
        CrewCommand::Send { role: name, text, priority, note } => {
            Request::Send { to: role(name)?, priority, is_task: !note, text }
        }
        CrewCommand::Show { id } => Request::Show { id },
        CrewCommand::Approve { id } => Request::Approve { id },
        CrewCommand::Reject { id, reason } => Request::Reject { id, reason: reason.unwrap_or_default() },
    };
    tell(client.ask(request).await)
}

fn tell(news: Result<String, CrewError>) -> Result<Exit> {
    console::out(&format!("{}\n", news?));
    Ok(Exit::Success)
}

fn root(host: &Host) -> PathBuf {
    let folder = host.working_dir.canonicalize().unwrap_or_default();
    Repo::around(&folder).unwrap_or(&folder).to_owned()
}

fn role_named(host: &Host, client: &Client, name: &str) -> Result<RoleId, CrewError> {
    if name == RoleId::CENTRAL || name.contains('/') {
        return Ok(name.to_owned().into());
    }
    let unknown = || {
        CrewError::Refused(format!(
            "no crew has been started here; run `archmesh-tui crew start`, or say PROJECT/{name}"
        ))
    };
    Ok(RoleId::new(&client.project_at(&root(host))?.ok_or_else(unknown)?, name))
}

/// A crew that is running takes it up at once.
async fn allow(host: &Host, client: &Client) -> Result<Exit> {
    let root = crew::Scaffold::plan(&client.home, &host.working_dir, &[]).await?.root;
    let file = host.allow_building(&root)?;
    console::out(&format!(
        "The roles of {} may now write code. This is set in {}\n",
        root.display(),
        file.display()
    ));
    if client.overview().await?.crews.iter().any(|crew| crew.root == root && crew.is_on) {
        return tell(client.ask(Request::StartCrew { root, flags: Flags::default() }).await);
    }
    Ok(Exit::Success)
}
