//! An answer in Round 2.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{FindingId, Severity, Shape};

/// Architects respond and object. The critic and the economist can only press a surviving
/// finding, since a free point could bring back a vetoed one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rebuttal {
    pub(crate) responses: Vec<Response>,
    pub(crate) objections: Vec<Objection>,
    pub(crate) presses: Vec<Press>,
    /// Ids that named no finding open to this call. Their points were dropped.
    pub(crate) dropped: Vec<String>,
}

/// An architect's answer to a finding against its own proposal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Response {
    pub(crate) finding: FindingId,
    pub(crate) response: String,
    pub(crate) stance: Stance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stance {
    Conceded,
    Mitigated,
    Disputed,
}

impl fmt::Display for Stance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Conceded => "conceded",
            Self::Mitigated => "mitigated",
            Self::Disputed => "disputed",
        })
    }
}

/// An architect's point against the rival proposal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Objection {
    pub(crate) objection: String,
    pub(crate) severity: Severity,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Press {
    pub(crate) finding: FindingId,
    pub(crate) argument: String,
    pub(crate) severity: Severity,
}

impl Response {
    pub(super) fn shape(findings: &[FindingId]) -> Shape {
        let stance = Shape::choice([Stance::Conceded, Stance::Mitigated, Stance::Disputed]);
        Shape::object([("finding", reference(findings)), ("response", Shape::Text(360)), ("stance", stance)])
            .list(0, findings.len())
    }
}

impl Objection {
    pub(super) fn shape() -> Shape {
        Shape::object([("objection", Shape::Text(360)), ("severity", Severity::shape())]).list(0, 3)
    }
}

impl Press {
    pub(super) fn shape(findings: &[FindingId]) -> Shape {
        let fields = [
            ("finding", reference(findings)),
            ("argument", Shape::Text(360)),
            ("severity", Severity::shape()),
        ];
        Shape::object(fields).list(0, findings.len().min(3))
    }
}

fn reference(findings: &[FindingId]) -> Shape {
    Shape::Reference(findings.iter().map(FindingId::to_string).collect())
}
