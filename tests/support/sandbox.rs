//! A user's home and project in a temporary folder, and the real binary run in them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::mock::{Mock, Nanos, nanos};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_archmesh-tui");
pub(crate) const KEY: &str = "sk-planted-0123456789";

/// Flags that seat every role on one wire format, at $2 in and $10 out.
pub(crate) const ANTHROPIC: &str = "--backend anthropic --model claude-sonnet-5-6";
pub(crate) const OPENAI: &str = "--backend openai --model gpt-6.2-sol";
pub(crate) const CHAT: &str = "--config lab.toml --backend lab --model lab-1";
/// Free, and with no key.
pub(crate) const OLLAMA: &str = "--backend ollama --model local-1";

pub(crate) struct Sandbox {
    root: TempDir,
    /// The whole environment of the binary.
    pub(crate) variables: BTreeMap<String, String>,
}

pub(crate) struct Ended {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ended {
    pub(crate) fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stderr:\n{}", self.stderr);
        self
    }
}

impl Sandbox {
    /// A repository of eight 3 KB files with a 4 KB brief, and nothing configured.
    pub(crate) fn bare() -> Self {
        let mut sandbox =
            Self { root: TempDir::with_prefix("archmesh é ").unwrap(), variables: BTreeMap::new() };
        let home = sandbox.root.path().join("home");
        fs::create_dir(&home).unwrap();
        sandbox.set("HOME", home.display());
        sandbox.set("PATH", home.join("bin").display());
        // Nothing listens on port 0, so setup never finds a server of the developer's own.
        for variable in ["OLLAMA_HOST", "LLAMA_CPP_BASE_URL", "LM_STUDIO_BASE_URL"] {
            sandbox.set(variable, "http://127.0.0.1:0");
        }

        sandbox.write(".git/HEAD", "ref: refs/heads/main\n");
        sandbox.write_brief(4_000);
        for part in 0..8 {
            sandbox.write(
                format!("src/part{part}.rs"),
                format!("fn step_{part}() {{ store(order()); }}\n").repeat(96),
            );
        }
        sandbox
    }

    /// With every HTTP backend pointed at `mock`.
    pub(crate) fn new(mock: &Mock) -> Self {
        let (mut sandbox, url) = (Self::bare(), &mock.url);
        sandbox.set("ANTHROPIC_BASE_URL", url);
        sandbox.set("OLLAMA_HOST", url);
        for maker in ["OPENAI", "OPENROUTER", "GEMINI", "LLAMA_CPP", "LM_STUDIO"] {
            sandbox.set(&format!("{maker}_BASE_URL"), format!("{url}/v1"));
        }
        for maker in ["ANTHROPIC", "OPENAI", "OPENROUTER", "GEMINI", "LAB"] {
            sandbox.set(&format!("{maker}_API_KEY"), KEY);
        }
        let lab = format!(
            "[backends.lab]\nkind = 'openai-compatible'\nbase_url = '{url}/v1'\napi_key_env = 'LAB_API_KEY'\n"
        );
        sandbox.write("lab.toml", lab + "[prices.lab-1]\ninput = 2\noutput = 10\n");
        sandbox
    }

    pub(crate) fn set(&mut self, variable: &str, value: impl ToString) {
        self.variables.insert(variable.into(), value.to_string());
    }

    /// Holds `project`, which is the working directory, and `home`.
    pub(crate) fn root(&self) -> &Path {
        self.root.path()
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("project").join(name)
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn write_brief(&self, bytes: usize) {
        let line = "Orders must be stored once, by a team of four, for under $3,000 a month.\n";
        self.write("brief.md", format!("# Order service\n\n{}", line.repeat(bytes / line.len() + 2)));
    }

    pub(crate) fn user_config(&self) -> PathBuf {
        let folder = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
        self.root().join("home").join(folder).join("archmesh-tui/config.toml")
    }

    /// Puts `settings` at the top of `lab.toml`.
    pub(crate) fn configure(&self, settings: &str) {
        self.write("lab.toml", format!("{settings}\n{}", fs::read_to_string(self.path("lab.toml")).unwrap()));
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        self.program(BINARY, shlex::split(line).unwrap())
    }

    /// Any program, in the project's folder and with the sandbox's variables.
    pub(crate) fn program(
        &self,
        program: impl AsRef<OsStr>,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.path("")).env_clear().envs(&self.variables);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn spawn(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    pub(crate) fn run(&self, line: &str) -> Ended {
        Ended::of(self.spawn(line))
    }

    /// A headless review of the brief.
    pub(crate) fn review(&self, flags: &str) -> Ended {
        self.run(&format!("run brief.md {flags}"))
    }

    /// Oldest first.
    pub(crate) fn runs(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("runs")).into_iter().flatten();
        let mut runs: Vec<_> =
            entries.map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with(".tasks")).collect();
        runs.sort();
        runs
    }

    /// A file of the newest run.
    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.runs().last().expect("a run was started").join(name)
    }

    pub(crate) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.file(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub(crate) fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    pub(crate) fn decision(&self) -> String {
        self.text("round3/decision.md")
    }

    pub(crate) fn outcome(&self) -> Value {
        self.json("round3/judgment.json")["outcome"].take()
    }

    /// The whole lines of the log with this `type`, or none before there is a log.
    pub(crate) fn events(&self, kind: &str) -> Vec<Value> {
        let log =
            self.runs().last().and_then(|run| fs::read(run.join("events.jsonl")).ok()).unwrap_or_default();
        let events =
            log.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        events.filter(|event| event["type"] == kind).collect()
    }

    pub(crate) fn calls(&self) -> Vec<Value> {
        self.json("usage.json")["calls"].as_array().unwrap().clone()
    }

    /// The newest call with this name.
    pub(crate) fn call(&self, name: &str) -> Value {
        self.calls().into_iter().rfind(|call| call["call"] == name).unwrap()
    }

    pub(crate) fn skips(&self) -> Vec<String> {
        self.events("skipped").iter().map(|skip| skip["message"].as_str().unwrap().to_owned()).collect()
    }

    pub(crate) fn bill(&self) -> Nanos {
        nanos(&self.json("usage.json")["total_usd"])
    }

    /// The files under the home and the project that hold `text`.
    pub(crate) fn files_with(&self, text: &str) -> Vec<PathBuf> {
        let paths = ignore::WalkBuilder::new(self.root()).standard_filters(false).build().flatten();
        let holds =
            |path: &PathBuf| fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text));
        paths.map(ignore::DirEntry::into_path).filter(holds).collect()
    }
}
