//! Running git for the crew, in such a way that nothing in a worktree can make it run a program.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{CrewError, Result};
use crate::text;

const TIMEOUT: Duration = Duration::from_secs(300);
const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "submodule.recurse=false",
    "maintenance.auto=false",
    "gc.auto=0",
];

/// No `Debug`: the variables hold keys.
#[derive(Clone)]
pub(crate) struct Git {
    program: PathBuf,
    variables: BTreeMap<String, String>,
}

/// One command, yet to be run.
pub(super) struct Errand {
    command: Command,
    name: String,
    input: String,
}

impl Git {
    /// Variables such as `GIT_DIR` would point every command at the user's checkout.
    pub(crate) fn new(program: PathBuf, mut variables: BTreeMap<String, String>) -> Self {
        variables.retain(|name, _| !name.starts_with("GIT_") || name.starts_with("GIT_SSH"));
        Self { program, variables }
    }

    pub(super) fn at(&self, folder: &Path, args: &[&str]) -> Errand {
        let mut command = Command::new(&self.program);
        command.current_dir(folder).env_clear().envs(&self.variables);
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_LITERAL_PATHSPECS", "1").env("LC_ALL", "C");
        command.args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting])).args(args);
        Errand { command, name: args.first().copied().unwrap_or_default().into(), input: String::new() }
            .by("supervisor")
    }
}

impl Errand {
    pub(super) fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(super) fn by(self, role: &str) -> Self {
        ["AUTHOR", "COMMITTER"].into_iter().fold(self, |errand, who| {
            errand
                .env(&format!("GIT_{who}_NAME"), format!("{role} (archmesh crew)"))
                .env(&format!("GIT_{who}_EMAIL"), "crew@archmesh.invalid")
        })
    }

    pub(super) fn given(self, input: String) -> Self {
        Self { input, ..self }
    }

    /// What it printed, without the last line's end.
    pub(super) async fn run(self) -> Result<String> {
        self.finish(&[0]).await.map(|(_, printed)| printed)
    }

    /// For a command that says no by exiting with 1.
    pub(super) async fn ask(self) -> Result<(bool, String)> {
        self.finish(&[0, 1]).await
    }

    /// Git is never killed, since it would leave its locks behind. It ends by itself.
    async fn finish(mut self, answers: &[i32]) -> Result<(bool, String)> {
        let failed = |cause: &str| {
            CrewError::Failed(format!(
                "git {} failed: {}",
                self.name,
                text::clip(&text::one_line(cause), 400)
            ))
        };
        let piped = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut git = piped.spawn().map_err(|error| failed(&error.to_string()))?;
        let stdin = git.stdin.take();
        let feed = async {
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(self.input.as_bytes()).await;
            }
        };
        let ended =
            tokio::time::timeout(TIMEOUT, async { tokio::join!(feed, git.wait_with_output()).1 }).await;
        let output = ended
            .map_err(|_| failed("it took over five minutes"))?
            .map_err(|error| failed(&error.to_string()))?;
        if !output.status.code().is_some_and(|code| answers.contains(&code)) {
            return Err(failed(&String::from_utf8_lossy(&output.stderr)));
        }
        Ok((output.status.success(), String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into()))
    }
}
