//! Running a command that a model or a repository wrote, under bubblewrap and with no keys.
//!
//! The sandbox starts empty. It gets the worktree to write in, and to read only the system's
//! programs, the user's toolchains and dependency caches, and git's objects.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use super::{Child, MAX_OUTPUT_BYTES, Pipes};
use crate::text;

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /opt /nix/store /etc/alternatives /etc/ld.so.cache \
    /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/resolv.conf /etc/localtime /etc/ssl/certs \
    /etc/pki/tls/certs /etc/pki/ca-trust";
/// Under the home folder.
const TOOLCHAINS: &str = ".pyenv .nvm/versions .volta .asdf .rbenv .sdkman/candidates .local/share/mise/installs \
    .local/share/uv/python";
const CACHES: &str = ".npm/_cacache .cache/pip .cache/uv go/pkg/mod .m2/repository";
const VARIABLES: &str = "PATH HOME LANG CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN JAVA_HOME GOROOT";

#[derive(Clone)]
pub(crate) struct Sandbox {
    /// `None` if the user has chosen to do without it.
    bubblewrap: Option<PathBuf>,
    has_network: bool,
    variables: BTreeMap<String, String>,
    readable: Vec<PathBuf>,
}

pub(crate) struct Ran {
    pub(crate) passed: bool,
    /// The end of its output, and how it ended.
    pub(crate) report: String,
}

impl Sandbox {
    /// Of the user's `variables`, only those that find a toolchain are passed on.
    pub(crate) fn new(
        bubblewrap: Option<PathBuf>,
        has_network: bool,
        variables: &BTreeMap<String, String>,
        also_readable: Vec<PathBuf>,
    ) -> Self {
        let mut variables = variables.clone();
        variables.retain(|name, _| VARIABLES.split(' ').any(|known| known == name));
        let home = PathBuf::from(variables.get("HOME").map_or("/", String::as_str));
        let folder = |name, default| variables.get(name).map_or_else(|| home.join(default), PathBuf::from);
        let (cargo, rustup) = (folder("CARGO_HOME", ".cargo"), folder("RUSTUP_HOME", ".rustup"));

        let mut readable: Vec<PathBuf> = SYSTEM.split(' ').map(Into::into).collect();
        readable.extend(TOOLCHAINS.split(' ').map(|path| home.join(path)).chain([rustup, cargo.join("bin")]));
        // A cache that cannot be written would make every download fail.
        if !has_network {
            readable.extend(CACHES.split(' ').map(|path| home.join(path)));
            readable.extend(["registry", "git"].map(|path| cargo.join(path)));
        }
        // It names the registry that the cache came from, but can also hold a token.
        let cargo_config = cargo.join("config.toml");
        readable.extend(
            std::fs::read_to_string(&cargo_config)
                .is_ok_and(|text| !text.contains("token"))
                .then_some(cargo_config),
        );
        let programs = std::env::split_paths(variables.get("PATH").map_or("", String::as_str));
        for path in programs.filter(|path| path.is_absolute() && path.ends_with("bin")).chain(also_readable) {
            if !readable.iter().any(|open| path.starts_with(open)) {
                readable.push(path);
            }
        }
        variables.extend((!has_network).then(|| ("CARGO_NET_OFFLINE".into(), "true".into())));
        Self { bubblewrap, has_network, variables, readable }
    }

    pub(crate) fn is_confined(&self) -> bool {
        self.bubblewrap.is_some()
    }

    /// An error means that the sandbox failed, and not the command.
    pub(crate) async fn run(&self, worktree: &Path, command: &str, limit: Duration) -> io::Result<Ran> {
        let mut shell = self.shell(worktree);
        shell.args(["-c", r#"exec 2>&1 </dev/null; eval "$1""#, "sh", command]);
        let (mut child, Pipes { stdout, stderr, .. }) =
            Child::spawn(shell.current_dir(worktree).env_clear().envs(&self.variables))?;
        // Dropping the child ends whatever it left running, which closes the pipes.
        let ending = async move { tokio::time::timeout(limit, child.wait()).await };
        let (ending, output, complaint) = tokio::join!(ending, last_bytes(stdout), last_bytes(stderr));
        let (passed, how) = match ending {
            Ok(Ok(status)) if !status.success() && !complaint.is_empty() => {
                return Err(io::Error::other(text::one_line(&complaint)));
            }
            Ok(status) => status.map(|status| (status.success(), format!("Ended with {status}")))?,
            Err(_) => (false, format!("Stopped after {} s", limit.as_secs())),
        };
        Ok(Ran { passed, report: format!("{}[{how}.]", text::clean(&output)) })
    }

    fn shell(&self, worktree: &Path) -> Command {
        let Some(bubblewrap) = &self.bubblewrap else { return Command::new("/bin/sh") };
        let mut command = Command::new(bubblewrap);
        command.args(["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
        command.args(self.has_network.then_some("--share-net"));
        command.args(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]);
        command.args(self.variables.get("HOME").into_iter().flat_map(|home| ["--dir", home]));
        for path in self.readable.iter().cloned().chain(git_parts(worktree)) {
            command.arg("--ro-bind-try").args([&path, &path]);
        }
        // This file tells the supervisor's own git where the repository is.
        let link = worktree.join(".git");
        command.arg("--bind").args([worktree, worktree]).arg("--ro-bind-try").args([&link, &link]);
        command.arg("--chdir").arg(worktree).arg("/bin/sh");
        command
    }
}

/// Enough for `git log` and `git diff`. The repository's config is left out: a remote's URL can hold a key.
fn git_parts(worktree: &Path) -> Vec<PathBuf> {
    let link = std::fs::read_to_string(worktree.join(".git")).unwrap_or_default();
    let own = link.strip_prefix("gitdir: ").map(|path| worktree.join(path.trim_end()));
    let shared = own.as_ref().and_then(|own| own.ancestors().nth(2));
    let parts = shared
        .into_iter()
        .flat_map(|shared| ["objects", "refs", "packed-refs"].map(|part| shared.join(part)));
    parts.chain(own.clone()).collect()
}

/// A failure's cause is at the end of its output.
async fn last_bytes(mut pipe: impl AsyncRead + Unpin) -> String {
    let mut bytes = Vec::with_capacity(2 * MAX_OUTPUT_BYTES);
    while pipe.read_buf(&mut bytes).await.is_ok_and(|length| length > 0) {
        bytes.drain(..bytes.len().saturating_sub(MAX_OUTPUT_BYTES));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
