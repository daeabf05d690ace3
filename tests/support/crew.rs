//! A real git repository with a crew in it, and answers for its roles.

use std::fs;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::eventually;
use super::mock::{Mock, Reply, Request};
use super::sandbox::{Ended, Sandbox};
use super::terminal::signal;

/// Nobody waits between loops. The check fails while any file says `broken`.
pub(crate) const TEAM: &str = "\
check: '! grep -r broken api web notes.txt'
roles:
  lead: {type: lead, loop_interval: 0s}
  core-dev: {scope: [api/, notes.txt], loop_interval: 0s}
  frontend: {scope: [web/, notes.txt], loop_interval: 0s}
  reviewer: {loop_interval: 0s}
";

/// Dropping it stops the supervisor.
pub(crate) struct Shop(Sandbox);

impl Deref for Shop {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl DerefMut for Shop {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.0
    }
}

impl Shop {
    /// With one commit, and no crew yet.
    pub(crate) fn bare(mut sandbox: Sandbox) -> Self {
        let programs = ["git", "bwrap"].map(|name| {
            which::which(name).expect("the crew's tests need git and bubblewrap").with_file_name("")
        });
        sandbox.set(
            "PATH",
            format!(
                "{}:{}:{}:/usr/bin:/bin",
                sandbox.variables["PATH"],
                programs[0].display(),
                programs[1].display()
            ),
        );
        fs::remove_dir_all(sandbox.path(".git")).unwrap();
        ["api/orders.txt", "web/page.txt", "notes.txt"]
            .into_iter()
            .for_each(|file| sandbox.write(file, "first\n"));
        sandbox.write("../home/.gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
        let shop = Self(sandbox);
        shop.git("init -q -b main");
        shop.commit_all();
        shop.set_crew("");
        shop
    }

    /// With these roles, and leave to build.
    pub(crate) fn with(sandbox: Sandbox, project: &str) -> Self {
        let shop = Self::bare(sandbox);
        shop.write(".evomesh/project.yaml", project);
        shop.write(".evomesh/.gitignore", "*\n");
        shop.crew("allow");
        shop
    }

    /// Replaces the user's settings with these, under `[crew]`.
    pub(crate) fn set_crew(&self, settings: &str) {
        let default = |key: &str, value: &str| {
            if settings.contains(key) { String::new() } else { format!("{key} = {value}\n") }
        };
        self.write(self.user_config(), format!("[crew]\n{}{settings}\n", default("cooldown", "0.1")));
    }

    /// Adds to what `crew allow` wrote.
    pub(crate) fn grant(&self, settings: &str) {
        self.write(
            self.user_config(),
            format!("{}{settings}\n", fs::read_to_string(self.user_config()).unwrap()),
        );
    }

    #[track_caller]
    pub(crate) fn git(&self, line: &str) -> String {
        Ended::of(self.program("git", shlex::split(line).unwrap()).spawn().unwrap()).exits(0).stdout
    }

    pub(crate) fn commit_all(&self) {
        self.git("add -A");
        self.git("commit -q -m 'By the user'");
    }

    /// A file on the crew's branch.
    #[track_caller]
    pub(crate) fn merged(&self, file: &str) -> String {
        self.git(&format!("show archmesh/crew:{file}"))
    }

    #[track_caller]
    pub(crate) fn crew(&self, line: &str) -> String {
        self.run(&format!("crew {line}")).exits(0).stdout
    }

    pub(crate) fn status(&self) -> Value {
        serde_json::from_str(&self.crew("status --json")).unwrap()
    }

    pub(crate) fn role(&self, name: &str) -> Value {
        let roles = self.status()["crews"][0]["roles"].take();
        roles.as_array().unwrap().iter().find(|role| role["id"] == format!("project/{name}")).unwrap().clone()
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.root().join("home/.local/share/archmesh-tui/crew")
    }

    pub(crate) fn journal(&self) -> String {
        let mut files: Vec<_> = fs::read_dir(self.home().join("journal"))
            .into_iter()
            .flatten()
            .map(|file| file.unwrap().path())
            .collect();
        files.sort();
        files.iter().filter_map(|file| fs::read_to_string(file).ok()).collect()
    }

    /// Waits until the feed has had `text` so many times.
    #[track_caller]
    pub(crate) fn hears_times(&self, text: &str, times: usize) -> &Self {
        let heard = || {
            let journal = self.journal();
            let posts = journal
                .lines()
                .filter(|line| line.contains(r#""type":"changed""#))
                .flat_map(|line| line.split(r#"{"posted":"#).skip(1));
            (posts.filter(|post| post.split("}},{").next().unwrap().contains(text)).count() >= times)
                .then_some(self)
        };
        eventually(|| format!("{text:?} in:\n{}{}", self.crew("feed"), self.crew("status")), heard)
    }

    #[track_caller]
    pub(crate) fn hears(&self, text: &str) -> &Self {
        self.hears_times(text, 1)
    }

    #[track_caller]
    pub(crate) fn awaits(&self, role: &str, state: &str) {
        eventually(
            || format!("{role} to be {state}:\n{}{}", self.crew("feed"), self.crew("status")),
            || (self.role(role)["state"] == state).then_some(()),
        );
    }

    /// A file of the crew's own, or nothing if it is not there.
    pub(crate) fn own(&self, file: &str) -> String {
        fs::read_to_string(self.path(".evomesh").join(file)).unwrap_or_default()
    }

    /// The messages in one of a role's folders, such as `inbox/processed`.
    pub(crate) fn letters(&self, role: &str, folder: &str) -> Vec<String> {
        let files = fs::read_dir(self.path(format!(".evomesh/roles/{role}/{folder}"))).into_iter().flatten();
        let messages = files
            .map(|file| file.unwrap().path())
            .filter(|file| file.extension().is_some_and(|kind| kind == "md"));
        messages
            .filter_map(|file| fs::read(file).ok())
            .map(|bytes| String::from_utf8_lossy(&bytes).into())
            .collect()
    }

    pub(crate) fn supervisor(&self) -> Option<u32> {
        let processes = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|process| process.file_name().to_str()?.parse::<u32>().ok());
        let is_ours =
            |id: &u32| fs::read_link(format!("/proc/{id}/cwd")).is_ok_and(|folder| folder == self.home());
        processes.filter(is_ours).min()
    }

    pub(crate) fn kill(&self, supervisor: u32) {
        signal(supervisor, Signal::SIGKILL);
        eventually(|| "the supervisor to end".into(), || self.supervisor().is_none().then_some(()));
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        self.run("crew stop --all");
    }
}

/// The role that a request is from.
pub(crate) fn asker(request: &Request) -> &str {
    request.call().1.trim_start_matches("you are ").split(['.', ',']).next().unwrap()
}

/// The text of the task that a loop was given, with what has happened to it.
pub(crate) fn task(request: &Request) -> &str {
    request.prompt.split("<crew-task>").nth(1).unwrap_or_default().split("</crew-task>").next().unwrap()
}

/// An answer that gives `outcome` to everything that it must rule on, with `more` over its blanks.
pub(crate) fn answer(request: &Request, outcome: &str, more: Value) -> Reply {
    let fields = request.schema()["properties"].take();
    let blank = |(name, field): (&String, &Value)| {
        let ruling = |id: &String| (id.clone(), json!({"note": "As asked.", "outcome": outcome}));
        let value = match field["type"].as_str().unwrap() {
            "object" => Value::Object(field["properties"].as_object().unwrap().keys().map(ruling).collect()),
            "array" => json!([]),
            _ if name == "summary" => json!(format!("{} has had its say.", asker(request))),
            _ => json!(""),
        };
        (name.clone(), more.get(name).cloned().unwrap_or(value))
    };
    Reply::text(Value::Object(fields.as_object().unwrap().iter().map(blank).collect()))
}

pub(crate) fn mail(to: &str, kind: &str, priority: &str, subject: &str) -> Value {
    json!({"to": to, "subject": subject, "body": "Please.", "type": kind, "priority": priority})
}

/// Calls these tools by the names that the backend has for them.
pub(crate) fn call(request: &Request, calls: &[(&str, Value)]) -> Reply {
    let named = |tool: &str| {
        let is_it = |name: &&String| name.ends_with(tool) || (tool == "run" && *name == "Bash");
        request.tools.iter().find(is_it).unwrap_or_else(|| panic!("no {tool} in {:?}", request.tools))
    };
    Reply::tools(calls.iter().map(|(tool, arguments)| (named(tool), arguments.clone())))
}

/// core-dev makes these calls, and the other roles agree.
pub(crate) fn building(mock: &Mock, calls: Vec<(&'static str, Value)>) {
    mock.rescript(
        move |request| if asker(request) == "core-dev" { build(request, &calls) } else { agreeable(request) },
    );
}

/// What core-dev's tools returned in its last loop.
pub(crate) fn results(mock: &Mock) -> Vec<String> {
    mock.requests().into_iter().rfind(|request| asker(request) == "core-dev").unwrap().tool_results
}

/// Makes these tool calls in the loop's first turn, and then says that the task is done.
pub(crate) fn build(request: &Request, calls: &[(&str, Value)]) -> Reply {
    if request.tool_results.is_empty() { call(request, calls) } else { answer(request, "done", json!({})) }
}

pub(crate) fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write", json!({"path": path, "content": content}))
}

pub(crate) fn run(command: &str) -> (&'static str, Value) {
    ("run", json!({"command": command}))
}

/// The lead hands each task to core-dev, who writes a file, and the reviewer approves.
pub(crate) fn agreeable(request: &Request) -> Reply {
    match asker(request) {
        "lead" => answer(request, "assign to core-dev", json!({})),
        "reviewer" => answer(request, "approve", json!({})),
        _ if task(request).is_empty() => answer(request, "", json!({})),
        _ => build(request, &[write("api/orders.txt", "second\n")]),
    }
}

/// The story that `from_decision_to_code` tells. Both builders change one line of the notes, and
/// core-dev first breaks the check.
fn story(request: &Request, both_have_begun: bool) -> Reply {
    let (task, role) = (task(request), asker(request));
    match role {
        _ if !request.prompt.contains("<crew-roles>") => Reply::answer(request),
        "lead" => {
            let assign = |task: &str| {
                let role = if task.contains("next_actions.0") { "core-dev" } else { "frontend" };
                (task[..2].into(), json!({"note": "Yours.", "outcome": format!("assign to {role}")}))
            };
            let outcomes = Value::Object(request.prompt.split("<crew-task>\n").skip(1).map(assign).collect());
            answer(request, "", json!({"outcomes": outcomes}))
        }
        "reviewer" => answer(request, "approve", json!({})),
        // Neither ends before the other has begun.
        _ if !both_have_begun => call(request, &[run("sleep 1; echo waited")]),
        _ => {
            let own = if role == "core-dev" { "api/orders.txt" } else { "web/page.txt" };
            let calls = match () {
                () if task.contains("conflict markers") => {
                    vec![run("sed -i '/^[<=>]/d' notes.txt && sort -o notes.txt notes.txt")]
                }
                () if task.contains("The check failed") => {
                    vec![("edit", json!({"path": own, "old": "broken", "new": "mended"}))]
                }
                () => vec![
                    write(own, if role == "core-dev" { "broken\n" } else { "new\n" }),
                    write("notes.txt", &format!("{role}\n")),
                ],
            };
            let waits = request.tool_results.iter().take_while(|result| result.contains("waited")).count();
            let mut after_waiting = request.clone();
            after_waiting.tool_results.drain(..waits);
            build(&after_waiting, &calls)
        }
    }
}

/// A review's decision becomes two tasks, which two roles build at once. A failed check and a
/// conflict come back and are resolved. The roles sit on `flags`.
pub(crate) fn from_decision_to_code(mock: &Mock, sandbox: Sandbox, flags: &str) -> Shop {
    let begun = std::sync::Mutex::new(std::collections::BTreeSet::new());
    mock.rescript(move |request| {
        let mut begun = begun.lock().unwrap();
        begun.insert(asker(request).to_owned());
        story(request, begun.contains("core-dev") && begun.contains("frontend"))
    });
    let shop = Shop::with(sandbox, TEAM);
    shop.review(&format!("{} --interactive", super::sandbox::ANTHROPIC)).exits(3);
    shop.run("resume last --veto C1").exits(0);
    let (reviewed, billed, before) = (mock.requests().len(), mock.bill(), shop.git("rev-parse HEAD"));
    shop.crew(&format!("start {flags}"));
    // Neither change is merged until both are ready, so the second one conflicts.
    shop.crew("stop reviewer");
    super::assert_has(&shop.crew("init --from last"), "at most $20.00 in all");
    shop.hears("The check failed").hears_times("passed the check", 2).crew("start reviewer");
    shop.hears("It conflicts with archmesh/crew in notes.txt").hears_times("is merged", 2);
    eventually(
        || "the worktrees to go".into(),
        || (!shop.git("branch").contains("archmesh/t")).then_some(()),
    );
    shop.crew("stop");

    assert_eq!(
        ["api/orders.txt", "web/page.txt", "notes.txt"].map(|file| shop.merged(file)),
        ["mended\n", "new\n", "core-dev\nfrontend\n"]
    );
    assert_eq!(shop.git("rev-list --count main..archmesh/crew"), "2\n");
    assert_eq!((shop.git("rev-parse HEAD"), shop.git("status --porcelain")), (before, String::new()));
    assert_eq!(super::mock::nanos(&shop.status()["crews"][0]["spent_usd"]), mock.bill() - billed);
    for request in &mock.requests()[reviewed..] {
        assert!(request.holds("Blueprint: Monolith") && !request.holds("Cr.findings.0"));
    }
    assert!(shop.files_with(super::sandbox::KEY).is_empty());
    shop
}

/// A builder on `flags` tests a Cargo project that has a dependency, and so does the check.
pub(crate) fn build_with_cargo(mock: &Mock, sandbox: Sandbox, flags: &str) {
    let mut shop =
        Shop::with(sandbox, "check: cargo test\nroles:\n  core-dev: {scope: [src/], loop_interval: 0s}\n");
    let real_home = std::env::home_dir().unwrap();
    for (variable, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        shop.set(variable, std::env::var_os(variable).map_or(real_home.join(usual), Into::into).display());
    }
    let path =
        format!("{}:{}", Path::new(env!("CARGO")).with_file_name("").display(), shop.variables["PATH"]);
    shop.set("PATH", path);
    // This crate has the same dependency, so the cache has it.
    shop.write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n[dependencies]\nshlex = '2'\n");
    shop.write("src/lib.rs", "");
    shop.write(".gitignore", "target\n");
    shop.commit_all();
    let test = r#"#[test] fn splits() { assert_eq!(shlex::split("a b").unwrap().len(), 2) }"#;
    building(mock, vec![run(&format!("echo '{test}' > src/lib.rs && cargo test"))]);
    shop.crew(&format!("start {flags}"));
    shop.crew("send core-dev Split");
    shop.hears("T1 passed the check");
    super::assert_has(&results(mock)[0], "test splits ... ok");
}
