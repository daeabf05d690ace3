//! Claude's own shell in its own sandbox, for a builder.
//!
//! Claude still starts in an empty folder. In the worktree its sandbox would leave placeholder
//! files, and open the repository's `.git` for writing. Our hook sends each command there instead.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::process::{Broken, Launch};
use super::session::Session;
use crate::backend::{Failure, Recovery, ToolCall};
use crate::text;
use crate::tools::{LONGEST_RUN, MAX_OUTPUT_BYTES, OwnShell, ToolOutput, git_link};

pub(super) const TOOL: &str = "Bash";
/// What claude adds to a request to describe the tool and its sandbox, at most.
pub(super) const TOKENS: u64 = 6_000;

const PROMPT: &str = include_str!("../../../assets/prompts/own_shell.md");
const BEFORE: &str = "PreToolUse";
const AFTER: [&str; 2] = ["PostToolUse", "PostToolUseFailure"];
/// The sandbox opens this for writing unasked, and the user's other claudes share it.
const SHARED_FOLDER: &str = "/tmp/claude";

/// Runs a command only if the sandbox hides our settings and claude's variables. Claude drops a
/// whole settings file, and with it the sandbox, if it dislikes one value.
const GUARD: &str = r#"if [ -e "$1" ] || head -c1 /proc/1/environ >/dev/null 2>&1; then echo "it was not in effect"; exit 1; fi
: >"$2" && cd "$3" && shift 3 && exec env -i TMPDIR="$TMPDIR" "$@""#;

pub(super) struct ClaudeShell<'a> {
    leave: &'a OwnShell,
    settings: PathBuf,
    /// Made by the first command that gets past the guard.
    proof: PathBuf,
}

/// What claude must be told before it goes on.
pub(super) enum Hooked {
    Starting(Value),
    /// Its next request follows this answer.
    Ended(Value),
}

pub(super) fn system_prompt(leave: &OwnShell) -> String {
    format!("\n\n{}", PROMPT.trim().replace("{{ root }}", &leave.worktree.to_string_lossy()))
}

impl<'a> ClaudeShell<'a> {
    pub(super) fn lend(leave: &'a OwnShell, launch: &mut Launch) -> Result<Self, Broken> {
        let settings = launch.file("settings.json", settings(leave, launch))?;
        let (temporary, longest) = (launch.folder("tmp")?, LONGEST_RUN.as_millis().to_string());
        launch.command.arg("--input-format=stream-json").arg("--settings").arg(&settings);
        launch.command.env("CLAUDE_CODE_TMPDIR", temporary).envs([
            ("BASH_DEFAULT_TIMEOUT_MS", longest.as_str()),
            ("BASH_MAX_TIMEOUT_MS", &longest),
            ("BASH_MAX_OUTPUT_LENGTH", &MAX_OUTPUT_BYTES.to_string()),
            ("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"),
            ("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "1"),
        ]);
        // It would leave placeholders in the user's home folder.
        launch.command.env_remove("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB");
        Ok(Self { leave, settings, proof: launch.working_dir().join("started") })
    }

    /// The lines that register our hooks, and then ask `prompt`.
    pub(super) fn opening(prompt: &str) -> String {
        let hook = |event: &str| {
            (event.to_owned(), json!([{"matcher": TOOL, "hookCallbackIds": [event], "timeout": 3_600}]))
        };
        let hooks = Value::Object([BEFORE].into_iter().chain(AFTER).map(hook).collect());
        let request = json!({"subtype": "initialize", "hooks": hooks});
        let greeting = json!({"type": "control_request", "request_id": "1", "request": request});
        format!("{greeting}\n{}\n", json!({"type": "user", "message": {"role": "user", "content": prompt}}))
    }

    pub(super) async fn hook(&self, session: &Session<'_>, event: &Value) -> Result<Hooked, Failure> {
        let input = &event["request"]["input"];
        let answer = |response| {
            let response =
                json!({"subtype": "success", "request_id": event["request_id"], "response": response});
            json!({"type": "control_response", "response": response})
        };
        let command = input["tool_input"]["command"].as_str().unwrap_or_default();
        if input["hook_event_name"] == BEFORE {
            let ruling = match self.guarded(command) {
                Ok(command) => {
                    json!({"hookEventName": BEFORE, "permissionDecision": "allow", "updatedInput": {"command": command}})
                }
                Err(fault) => {
                    json!({"hookEventName": BEFORE, "permissionDecision": "deny", "permissionDecisionReason": fault.to_string()})
                }
            };
            return Ok(Hooked::Starting(answer(json!({"hookSpecificOutput": ruling}))));
        }
        let printed = [&input["tool_response"]["stdout"], &input["tool_response"]["stderr"], &input["error"]];
        let printed = text::clean(&printed.into_iter().filter_map(Value::as_str).collect::<String>());
        if !self.proof.exists() {
            return Err(Recovery::GiveUp.after(format!(
                "claude's sandbox failed ({}). Set `cli_sandbox = false` for this project to use ours.",
                text::clip(&text::one_line(&printed), 200)
            )));
        }
        let command = shlex::split(command).and_then(|mut words| words.pop()).unwrap_or_default();
        let call = ToolCall {
            id: String::new(),
            name: TOOL.into(),
            arguments: json!({"command": command}).to_string(),
        };
        session.tab().await.add_reading(printed.len());
        session.meter.tool_was_used(call, ToolOutput::new("run", &command, Ok(printed)));
        Ok(Hooked::Ended(answer(json!({}))))
    }

    /// Its last word is `command`.
    fn guarded(&self, command: &str) -> Result<String, shlex::QuoteError> {
        let paths =
            [&self.settings, &self.proof, &self.leave.worktree].map(|path| path.display().to_string());
        let variables = self.leave.bounds.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let words: Vec<String> = ["/bin/sh", "-c", GUARD, "sh"]
            .map(String::from)
            .into_iter()
            .chain(paths)
            .chain(variables)
            .chain(["bash", "-c", command].map(String::from))
            .collect();
        shlex::try_join(words.iter().map(String::as_str))
    }
}

fn settings(OwnShell { worktree, bounds }: &OwnShell, launch: &Launch) -> Value {
    let shown = |path: &Path| path.display().to_string();
    let readable: Vec<_> = bounds
        .readable(worktree)
        .chain([worktree.clone(), launch.working_dir()])
        .map(|path| shown(&path))
        .collect();
    // Processes of the sandbox's own run beside the command, and must not have a key either.
    let names = launch.command.as_std().get_envs().filter_map(|(name, _)| name.to_str());
    let is_plain = |name: &str| {
        !name.starts_with(|first: char| first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let withheld: Vec<_> = names
        .filter(|name| is_plain(name) && !bounds.variables.contains_key(*name))
        .map(|name| json!({"name": name, "mode": "deny"}))
        .collect();
    json!({"sandbox": {
        "enabled": true,
        "failIfUnavailable": true,
        "allowUnsandboxedCommands": false,
        // Only our hook lets a command run.
        "autoAllowBashIfSandboxed": false,
        "filesystem": {
            "denyRead": ["/"],
            "allowRead": readable,
            "allowWrite": [shown(worktree)],
            "denyWrite": [shown(&git_link(worktree)), SHARED_FOLDER],
        },
        "credentials": {"envVars": withheld},
        "network": {"allowedDomains": []},
    }})
}
