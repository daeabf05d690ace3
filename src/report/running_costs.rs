//! A design's running costs, as a table and as a sentence.

use serde::Serialize;

use crate::review::Side;
use crate::run::{CostSource, CostTable, RunState};

#[derive(Debug, Serialize)]
pub(crate) struct RunningCosts {
    pub(crate) rows: Vec<CostRow>,
    pub(crate) total: String,
    /// The total in words, with the check against the team's limit.
    pub(crate) summary: String,
    pub(crate) over_limit: bool,
    /// How the debate changed the total, if it did.
    pub(crate) change: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct CostRow {
    pub(crate) item: String,
    /// The sum behind the figure, and where its factors come from.
    pub(crate) basis: String,
    pub(crate) monthly: String,
}

impl RunningCosts {
    /// `side` is `None` for the hybrid.
    pub(super) fn of(state: &RunState, side: Option<Side>) -> Self {
        let table = state.running_costs(side);
        let rows = table.lines.iter().map(|line| {
            let source = match line.source {
                CostSource::Proposal => None,
                CostSource::Response(finding) => Some(format!("From the answer to {finding}")),
                CostSource::Closing => Some("From the answer to an objection".into()),
            };
            let parts = [line.cost.working(), Some(line.cost.basis.trim_end_matches('.').to_owned()), source];
            let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
            CostRow {
                item: format!("{}{}", line.cost.item, if line.cost.is_labour() { " (labour)" } else { "" }),
                basis: parts.join(". "),
                monthly: format!("{:#}", line.cost.monthly()),
            }
        });
        let proposed =
            side.map(|side| state.proposed_costs(side).total_usd).filter(|&usd| usd != table.total_usd);
        Self {
            rows: rows.collect(),
            total: format!("{:#}", table.total_usd),
            summary: summary(&table),
            over_limit: table.over_limit,
            change: proposed.map(|usd| format!("As first proposed, these came to {usd}.")),
        }
    }
}

fn summary(table: &CostTable<'_>) -> String {
    let CostTable { infrastructure_usd: invoiced, labour_usd: labour, total_usd: total, .. } = table;
    if table.lines.is_empty() {
        return "No running cost was estimated.".into();
    }
    let (cost, subject) = if labour.is_zero() {
        (format!("An estimated {total} a month."), "That")
    } else if let [only] = table.lines.as_slice() {
        // The line says whose time it is, which may not be the team's own, and at what volume.
        let [item, basis] = [&only.cost.item, &only.cost.basis].map(|text| text.trim_end_matches('.'));
        let basis = if basis.is_empty() { String::new() } else { format!(" {basis}.") };
        (format!("An estimated {total} a month of labour, for \"{item}\".{basis}"), "The infrastructure")
    } else {
        let parts = format!("{invoiced} of infrastructure and {labour} of labour");
        (format!("An estimated {total} a month: {parts}."), "The infrastructure")
    };
    let Some(limit) = &table.limit else { return cost };
    let (gap, side) = (invoiced.distance(limit.monthly_usd), if table.over_limit { "over" } else { "under" });
    format!("{cost} {subject} is {gap} {side} the limit, \"{}\".", limit.quote)
}
