//! What the crew's journal records. These types are the file format: a field may be added with a
//! default, and nothing may be renamed or removed.
//!
//! A change states a result and not a rule, so an old journal folds the same under new rules.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::answer::Answer;
use super::books::Books;
use super::central::Draft;
use super::evolution::RuleChange;
use super::files::Chore;
use super::{Flags, Task};
use crate::budget::{CallId, Usd};
use crate::run::{CallEvent, Skip};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Event {
    /// With all that is carried over from the journal before.
    Started {
        format: u32,
        books: Box<Books>,
    },
    /// They happen together or not at all.
    Changed {
        changes: Vec<Change>,
    },
    Answered {
        call: CallId,
        answer: Box<Answer>,
    },
    #[serde(untagged)]
    Call(CallEvent),
}

impl From<CallEvent> for Event {
    fn from(event: CallEvent) -> Self {
        Self::Call(event)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Crew(String, Crew),
    /// Those of the last start, which Central goes by.
    Flags(Flags),
    Health(RoleId, Health),
    Outage(String, Option<Outage>),
    Opened(Loop),
    Closed(CallId),
    Task(Task),
    Rule(RuleChange),
    Draft(Draft),
    /// What the user has asked Central, and it has yet to answer.
    Questions(Vec<String>),
    Posted(Post),
    /// Something to be done to a project's files.
    Chore(String, Chore),
    /// A project's first so many chores are done.
    Tidied(String, usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(crate) struct RoleId {
    pub(crate) project: String,
    pub(crate) role: String,
}

impl RoleId {
    /// The name of the role, and of the project that it alone belongs to.
    pub(crate) const CENTRAL: &str = "central";

    pub(crate) fn new(project: &str, role: &str) -> Self {
        Self { project: project.into(), role: role.into() }
    }

    pub(crate) fn central() -> Self {
        Self::new(Self::CENTRAL, Self::CENTRAL)
    }

    pub(crate) fn is_central(&self) -> bool {
        self.project == Self::CENTRAL
    }
}

impl fmt::Display for RoleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_central() {
            f.pad(Self::CENTRAL)
        } else {
            f.pad(&format!("{}/{}", self.project, self.role))
        }
    }
}

impl From<String> for RoleId {
    fn from(name: String) -> Self {
        name.split_once('/').map_or_else(Self::central, |(project, role)| Self::new(project, role))
    }
}

impl From<RoleId> for String {
    fn from(id: RoleId) -> Self {
        id.to_string()
    }
}

/// A project that the supervisor knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Crew {
    pub(super) root: PathBuf,
    pub(super) flags: Flags,
    pub(super) is_on: bool,
    pub(super) merged_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Health {
    pub(super) is_stopped: bool,
    /// The task in whose worktree the user is working.
    pub(super) taken_over: Option<String>,
    /// Loops that failed in a row.
    pub(super) failures: u32,
    pub(super) last_fault: String,
    pub(super) started_at: Option<Timestamp>,
    pub(super) ended_at: Option<Timestamp>,
    pub(super) audited_at: Option<Timestamp>,
    /// Its idle policy has been applied since it last worked.
    pub(super) has_idled: bool,
    pub(super) working_loops: u32,
    /// Its working loops when it was last offered a change of rules.
    pub(super) evolved_at: u32,
}

impl Health {
    pub(super) fn is_breaker_open(&self) -> bool {
        self.failures >= 3
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outage {
    pub(super) since: Timestamp,
    pub(super) reason: String,
}

/// One call by one role.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Loop {
    pub(crate) call: CallId,
    pub(crate) role: RoleId,
    pub(super) purpose: Purpose,
    /// The ids of the tasks and rule changes that it must rule on.
    pub(super) items: Vec<String>,
    /// The files in its inbox that it was given, with when each was last changed.
    pub(super) mail: Vec<(String, Timestamp)>,
    pub(super) questions: usize,
    /// It draws on the idle allowance.
    pub(super) is_idle_work: bool,
    pub(super) may_evolve: bool,
    pub(super) cap: Usd,
    pub(super) account: String,
    pub(crate) model: String,
    pub(super) opened_at: Timestamp,
    #[serde(skip)]
    pub(super) heard_at: Option<Timestamp>,
    #[serde(skip)]
    pub(super) ending: Option<Result<Box<Answer>, Skip>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Purpose {
    /// Mail, and tasks that change no code.
    Attend,
    Build,
    Review,
    Audit,
    Chat,
}

impl Loop {
    /// Such as `building T3`.
    pub(crate) fn doing(&self) -> String {
        let items = self.items.join(", ");
        match self.purpose {
            Purpose::Attend if items.is_empty() => "reading mail".into(),
            Purpose::Attend => format!("attending to {items}"),
            Purpose::Build => format!("building {items}"),
            Purpose::Review => format!("reviewing {items}"),
            Purpose::Audit => "auditing".into(),
            Purpose::Chat => "answering".into(),
        }
    }
}

/// A line of the feed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Post {
    /// From 1, without gaps.
    pub(crate) number: u64,
    pub(crate) at: Timestamp,
    pub(crate) speaker: Speaker,
    /// The role that speaks or is spoken to, or the project that is spoken of.
    pub(crate) about: String,
    pub(crate) text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Speaker {
    Role,
    User,
    Supervisor,
    /// The supervisor, with something that went wrong.
    Warning,
}

impl Post {
    pub(crate) fn label(&self) -> String {
        if self.speaker == Speaker::User { format!("you → {}", self.about) } else { self.about.clone() }
    }
}
