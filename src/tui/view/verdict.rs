//! The decision.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::{Scene, answer, chrome};
use crate::report::{self, Decision, Fate, Remark};
use crate::review::{Finding, Outcome};
use crate::tui::app::App;
use crate::tui::prose::Prose;

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, Scene { theme, state, .. }: Scene<'_>, app: &mut App) {
    let Some(verdict) = &state.verdict else { return };
    let decision = Decision::of(state, verdict);
    let colour = match (verdict.winner, verdict.outcome) {
        (Some(side), _) => theme.side(side),
        (None, Outcome::NoVerdict) => theme.danger,
        (None, _) => theme.warning,
    };

    let mut prose = Prose::new(theme);
    prose.heading(&decision.headline, colour);
    prose.line().text(&decision.explanation);
    prose.gap();
    for caveat in state
        .plan
        .scripted
        .then_some(report::SCRIPTED_NOTICE)
        .into_iter()
        .chain(decision.caveats.iter().map(String::as_str))
    {
        prose.marked("! ", theme.warning).text(caveat);
    }
    prose
        .gap()
        .line()
        .styled("Saved in ", theme.muted)
        .styled(app.folder.join(report::DECISION_FILE).display(), theme.code);

    remarks(&mut prose, "Skipped roles", &decision.skipped);
    let undecided = verdict.outcome == Outcome::TooClose;
    remarks(
        &mut prose,
        if undecided { "What would settle it" } else { "What would change the judges' minds" },
        &decision.tests,
    );
    for featured in &decision.featured {
        fates(&mut prose, &format!("Open findings against {}", featured.name), &featured.open);
    }
    remarks(&mut prose, "Dissent", &decision.dissent);
    interventions(&mut prose, &decision.interventions);
    for featured in &decision.featured {
        prose.heading(&featured.name, theme.side(featured.side));
        prose = answer::proposal(prose, state, featured.side, featured.proposal);
        fates(&mut prose, "Changes made in the debate", &featured.mitigated);
    }
    chrome::document(
        frame,
        area,
        chrome::boxed([Span::styled("Decision", theme.strong)], colour),
        &prose,
        &mut app.scroll,
    );
}

fn remarks(prose: &mut Prose<'_>, heading: &str, remarks: &[Remark]) {
    let theme = prose.theme;
    if !remarks.is_empty() {
        prose.heading(heading, theme.accent);
    }
    for remark in remarks {
        prose.bullet().styled(format!("{}. ", remark.lead), theme.strong).text(&remark.text);
    }
}

fn fates(prose: &mut Prose<'_>, heading: &str, fates: &[Fate<'_>]) {
    let theme = prose.theme;
    if !fates.is_empty() {
        prose.heading(heading, theme.accent);
    }
    for Fate { finding, response } in fates {
        let severity = finding.attack.severity;
        let head = prose
            .bullet()
            .styled(format!("{} ", finding.id), theme.strong)
            .styled(format!("{severity} "), theme.severity(severity));
        head.text(&finding.attack.wording.claim);
        let reply = prose.marked("  ", theme.text);
        match response {
            Some(response) => reply
                .styled(format!("{}: ", response.stance), theme.stance(response.stance))
                .text(&response.response),
            None => reply.styled("unanswered", theme.warning),
        };
    }
}

fn interventions(prose: &mut Prose<'_>, findings: &[&Finding]) {
    let theme = prose.theme;
    if !findings.is_empty() {
        prose.heading("Your interventions", theme.accent);
    }
    for finding in findings {
        let change = finding.change().unwrap_or_default();
        prose
            .bullet()
            .styled(format!("{} {change}. ", finding.id), theme.strong)
            .text(&finding.attack.wording.claim);
    }
}
