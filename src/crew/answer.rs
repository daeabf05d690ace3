//! What a loop is asked to fill in. Code carries out whatever it says.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::event::Purpose;
use super::mail::{EVERYONE, Kind, USER};
use super::{Loop, Message, Priority, Project};
use crate::review::Shape;
use crate::text;

/// Any more messages than this in one answer are a runaway.
const MOST_MESSAGES: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Answer {
    pub(super) summary: String,
    /// By the id of a task or a rule change.
    pub(super) outcomes: BTreeMap<String, Ruling>,
    pub(super) messages: Vec<Outgoing>,
    pub(super) memory: String,
    pub(super) lessons: Vec<String>,
    pub(super) todo: String,
    pub(super) status: String,
    pub(super) decisions: Vec<String>,
    pub(super) rule_changes: Vec<RuleEdit>,
    pub(super) projects: Vec<NewProject>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Ruling {
    pub(super) note: String,
    pub(super) outcome: String,
}

/// How the lead's outcome for a task starts when it names a role.
pub(super) const ASSIGN: &str = "assign to ";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Outgoing {
    pub(super) to: String,
    subject: String,
    body: String,
    #[serde(rename = "type")]
    kind: Kind,
    priority: Priority,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RuleEdit {
    pub(super) old: String,
    pub(super) new: String,
    pub(super) change: String,
    pub(super) evidence: String,
    pub(super) verify: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct NewProject {
    pub(super) goal: String,
    pub(super) path: String,
}

impl Outgoing {
    pub(super) fn sent_in(&self, open: &Loop) -> Message {
        let body = format!("# {}\n\n{}", text::one_line(&self.subject), self.body);
        let (kind, priority, is_idle_work) = (self.kind, self.priority, open.is_idle_work);
        Message { kind, priority, is_idle_work, ..Message::new(&open.role.role, &self.to, &body) }
    }
}

impl Answer {
    pub(super) fn read(raw: &str, shape: &Shape) -> Result<Self, String> {
        let value = shape.read(raw, &|said| text::clean(said).trim().into())?;
        let answer: Self = serde_json::from_value(value).map_err(|error| error.to_string())?;
        if answer.messages.len() > MOST_MESSAGES {
            return Err(format!("it has more than {MOST_MESSAGES} messages"));
        }
        Ok(answer)
    }
}

fn messages(recipients: impl IntoIterator<Item = impl ToString>) -> Shape {
    let fields = [
        ("to", Shape::choice(recipients)),
        ("subject", Shape::Text(80)),
        ("body", Shape::Text(1_200)),
        ("type", Shape::choice(["task", "fix", "proposal", "feedback", "report"])),
        ("priority", Shape::choice(["P1", "P2", "P0"])),
    ];
    Shape::object(fields).list(0, 6)
}

pub(super) fn shape(open: &Loop, project: &Project) -> Shape {
    let is_lead = project.role(&open.role.role).is_some_and(|role| role.is_lead);
    let others =
        || project.roles.iter().map(|role| role.name.as_str()).filter(|&name| name != open.role.role);
    let ruling = |id: &str| {
        let plain = ["done", "continue", "blocked"].map(String::from);
        let outcomes = match open.purpose {
            _ if id.starts_with('R') => Shape::choice(["accept", "reject"]),
            Purpose::Review => Shape::choice(["approve", "reject"]),
            _ => {
                Shape::choice(others().filter(|_| is_lead).map(|name| format!("{ASSIGN}{name}")).chain(plain))
            }
        };
        Shape::object([("note", Shape::Text(800)), ("outcome", outcomes)])
    };
    let edit = ["old", "new", "change", "evidence", "verify"].map(|field| (field, Shape::Text(600)));
    let fields = [
        (true, "summary", Shape::Text(400)),
        (
            !open.items.is_empty(),
            "outcomes",
            Shape::object(open.items.iter().map(|id| (id.as_str(), ruling(id)))),
        ),
        (true, "messages", messages(others().chain([USER]).chain(is_lead.then_some(EVERYONE)))),
        (true, "memory", Shape::Text(1_200)),
        (true, "lessons", Shape::Text(200).list(0, 2)),
        (true, "todo", Shape::Text(1_200)),
        (is_lead, "status", Shape::Text(1_200)),
        (is_lead, "decisions", Shape::Text(280).list(0, 3)),
        (open.may_evolve, "rule_changes", Shape::object(edit).list(0, 1)),
    ];
    Shape::object(fields.into_iter().filter_map(|(is_asked, name, shape)| is_asked.then_some((name, shape))))
}

/// Central writes only to the leads of `projects`.
pub(super) fn central_shape(projects: &[String]) -> Shape {
    let project = Shape::object([("goal", Shape::Text(800)), ("path", Shape::Text(200))]);
    let messages = (!projects.is_empty()).then(|| ("messages", messages(projects)));
    Shape::object(
        [("summary", Shape::Text(1_600))]
            .into_iter()
            .chain(messages)
            .chain([("projects", project.list(0, 1))]),
    )
}
