//! A run's state, and how each event changes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::cost_limit::CostLimit;
use super::{CallState, CallStatus, Cap, FollowUp, Plan, Revision, RunEvent, Seat};
use crate::budget::{CallId, Ledger, Usd};
use crate::call::{CallEvent, Effort, JournalState, Record, RepoSurvey, tokens};
use crate::review::{Anonymizer, Answer, FindingId, Findings, Outcome, SignOff, Step, Task, Verdict};

/// Where a run stands. It displays as its name in `state.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It is going, or its process was killed.
    Running,
    /// It waits for the human, after the critiques or for answers to its questions.
    Paused,
    /// It has a decision.
    Completed,
    /// It ended with no verdict.
    Failed,
    /// It was stopped, and can be resumed.
    Canceled,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Canceled => "canceled",
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RunState {
    pub(crate) plan: Plan,
    pub(crate) status: Status,
    pub(crate) started_at: Timestamp,
    pub(crate) updated_at: Timestamp,
    /// How long it had been working at its last event. Pauses and the gaps between resumes are left out.
    worked: SignedDuration,
    /// For each request that settled: the working time then, and the total spent so far.
    pub(super) spending: Vec<(SignedDuration, Usd)>,
    /// Every call ever opened, failed ones included. A [`CallId`] is an index here.
    pub(crate) calls: Vec<CallState>,
    pub(crate) ledger: Ledger,
    pub(crate) findings: Findings,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) sign_off: Option<SignOff>,
    pub(crate) revision: Option<Revision>,
    pub(crate) survey: Option<RepoSurvey>,
    pub(crate) parent: Option<String>,
    /// Every table of running costs needs this, so the brief is searched only once.
    pub(super) limit_in_brief: Option<CostLimit>,
    /// The human's answers to the framing call's questions, by number.
    pub(super) replies: BTreeMap<usize, String>,
    pub(super) has_clarified: bool,
    pub(crate) follow_ups: Vec<FollowUp>,
    /// In a critique, the findings of the calls before this index are in `findings`.
    merged_calls: usize,
    /// Calls from this index on were opened since the run last started or resumed.
    resumed_at_call: usize,
    /// The findings that existed when the run last went past its pause. `None` until then.
    reviewed_findings: Option<BTreeSet<FindingId>>,
    /// `None` until a prompt has quoted the findings.
    pub(crate) locked_findings: Option<LockedFindings>,
}

/// What a prompt has already quoted, so that the human can no longer change it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LockedFindings {
    pub(crate) ids: BTreeSet<FindingId>,
    /// So many interventions came before that prompt, and cannot be undone.
    pub(crate) interventions: usize,
}

impl JournalState for RunState {
    type Event = RunEvent;

    fn begin(first: &Record<RunEvent>) -> Option<Self> {
        let RunEvent::Started { plan, .. } = &first.event else { return None };
        plan.is_valid().then(|| Self::new(Plan::clone(plan), first.at))
    }

    fn apply(&mut self, Record { at, event, .. }: &Record<RunEvent>) {
        if !matches!(event, RunEvent::Resumed { .. }) {
            self.worked = self.worked_by(*at);
        }
        self.updated_at = *at;
        match event {
            RunEvent::Started { plan, .. } | RunEvent::Resumed { plan } => self.start(plan),
            RunEvent::CallOpened { call, task, cap } => self.open_call(*call, *task, *cap),
            RunEvent::Answered { call, answer } => self.answer_call(*at, *call, answer),
            RunEvent::Call(event) => self.apply_to_call(*at, event),
            RunEvent::Paused => self.status = Status::Paused,
            RunEvent::Intervened { intervention, by } => {
                self.findings.intervene(intervention.clone(), by.clone())
            }
            RunEvent::Retried { task, cap } => self.retry(*task, *cap),
            RunEvent::Undone => self.findings.undo(),
            RunEvent::Continued => {
                self.status = Status::Running;
                self.reviewed_findings = Some(self.finding_ids());
            }
            RunEvent::Replied { question, text } => _ = self.replies.insert(*question, text.clone()),
            RunEvent::Clarified => (self.status, self.has_clarified) = (Status::Running, true),
            RunEvent::Asked { follow_up, budget } => {
                self.follow_ups.push(FollowUp::clone(follow_up));
                self.plan.budget = *budget;
                self.ledger.set_budget(*budget);
            }
            RunEvent::Surveyed { survey } => self.survey = Some(RepoSurvey::clone(survey)),
            RunEvent::Finished { verdict } => {
                self.status =
                    if verdict.outcome == Outcome::NoVerdict { Status::Failed } else { Status::Completed };
                self.verdict = Some(verdict.clone());
            }
            RunEvent::SignedOff { sign_off } => self.sign_off = Some(sign_off.clone()),
            RunEvent::Canceled => self.status = Status::Canceled,
            RunEvent::Inspected { revision } => self.revision = Some(revision.clone()),
            RunEvent::Forked { parent } => {
                self.parent = Some(parent.clone());
                self.calls.iter_mut().for_each(|call| call.inherited = true);
            }
        }
    }

    fn apply_for_writer(&mut self, record: &Record<RunEvent>) {
        self.apply(record);
        if let Some(call) = record.event.call().and_then(|call| self.calls.get_mut(call.0)) {
            call.shorten_transcript();
        }
    }

    fn ledger(&self) -> &Ledger {
        &self.ledger
    }
}

impl RunState {
    pub(crate) fn new(plan: Plan, at: Timestamp) -> Self {
        let mut ledger = Ledger::default();
        ledger.set_budget(plan.budget);
        let since = plan.document.as_ref().and_then(|document| document.since.as_ref());
        let findings = since.map(|since| Findings::taken_over(&since.findings, since.last_number));
        Self {
            limit_in_brief: plan.brief.cost_limit(),
            plan,
            status: Status::Running,
            started_at: at,
            updated_at: at,
            worked: SignedDuration::ZERO,
            spending: Vec::new(),
            calls: Vec::new(),
            ledger,
            findings: findings.unwrap_or_default(),
            merged_calls: 0,
            verdict: None,
            sign_off: None,
            revision: None,
            survey: None,
            parent: None,
            replies: BTreeMap::new(),
            has_clarified: false,
            follow_ups: Vec::new(),
            resumed_at_call: 0,
            reviewed_findings: None,
            locked_findings: None,
        }
    }

    fn start(&mut self, plan: &Plan) {
        if plan.is_valid() {
            self.plan = plan.clone();
        }
        self.ledger.set_budget(self.plan.budget);
        self.status = Status::Running;
        self.verdict = None;
        self.resumed_at_call = self.calls.len();
    }

    /// How long the run has been working at `now`.
    pub(crate) fn worked_by(&self, now: Timestamp) -> SignedDuration {
        let since = if self.status == Status::Running {
            now.duration_since(self.updated_at)
        } else {
            SignedDuration::ZERO
        };
        self.worked + since.max(SignedDuration::ZERO)
    }

    fn retry(&mut self, task: Task, usd: Usd) {
        self.plan.seats.entry(task.role()).and_modify(|seat| seat.cap = Cap { usd, chosen: true });
        self.calls.iter_mut().filter(|call| call.task == task).for_each(|call| call.retried = true);
        // The run pauses again after the retry, even if it adds no finding.
        (self.status, self.reviewed_findings) = (Status::Running, None);
    }

    /// The seat whose model does `task`. Only an edited log can name a task that has none.
    pub(crate) fn seat(&self, task: Task) -> Option<&Seat> {
        match task {
            Task::FollowUp { number } => Some(&self.follow_ups.get(number.checked_sub(1)?)?.seat),
            _ => self.plan.seats.get(&task.role()),
        }
    }

    fn open_call(&mut self, id: CallId, task: Task, cap: Usd) {
        self.ledger.open_account(id, cap);
        let earlier_findings =
            self.findings.all().iter().filter(|finding| finding.id.author() == Some(task.role())).count();
        self.calls.push(CallState::new(id, task, self.seat(task), earlier_findings));
        if task.step().reads_findings() {
            self.reviewed_findings = Some(self.finding_ids());
            self.locked_findings = Some(LockedFindings {
                ids: self.finding_ids(),
                interventions: self.findings.intervention_count(),
            });
        }
    }

    fn answer_call(&mut self, at: Timestamp, id: CallId, answer: &Answer) {
        let Some(call) = self.calls.get_mut(id.0) else { return };
        if let Answer::Critique(critique) = answer
            && !self.plan.is_critique()
        {
            self.findings.raise(call.task.role(), critique);
        }
        call.end(at, CallStatus::Answered(answer.clone()));
        self.merge_reviews();
    }

    /// Adds the findings of a document's reviewers once none of them is running. Their ids then do not depend on
    /// who answered first.
    fn merge_reviews(&mut self) {
        let calls = &self.calls[self.merged_calls..];
        if !self.plan.is_critique() || calls.iter().any(CallState::is_running) {
            return;
        }
        let bodies = calls.iter().flat_map(|call| match call.answer() {
            Some(Answer::Critique(critique)) => critique.findings.clone(),
            _ => Vec::new(),
        });
        self.findings.raise_merged(bodies.collect());
        self.merged_calls = self.calls.len();
    }

    fn apply_to_call(&mut self, at: Timestamp, event: &CallEvent) {
        event.apply_to_ledger(&mut self.ledger);
        if let CallEvent::Settled { .. } = event {
            self.spending.push((self.worked, self.ledger.total().spent));
        }
        if let CallEvent::Warned { call, max_effort: Some(effort), .. } = *event {
            self.lower_effort(call, effort);
        }
        if let Some(call) = self.calls.get_mut(event.call().0) {
            call.apply(at, event);
        }
        if let CallEvent::Skipped { .. } = event {
            self.merge_reviews();
        }
    }

    /// Limits the effort of every seat that has the model of `call`. The plan holds the change, so that
    /// it lasts through a resume, unless the user then asks for another effort.
    fn lower_effort(&mut self, call: CallId, effort: Effort) {
        let seat = self.calls.get(call.0).and_then(|call| self.plan.seats.get(&call.task.role()));
        let Some(Seat { backend, model, .. }) = seat.cloned() else { return };
        for seat in self.plan.seats.values_mut().filter(|seat| seat.backend == backend && seat.model == model)
        {
            seat.effort = seat.effort.min(effort);
        }
    }

    fn finding_ids(&self) -> BTreeSet<FindingId> {
        self.findings.all().iter().map(|finding| finding.id).collect()
    }

    /// Whether the run has yet to go past its pause, or has gained a finding since it did.
    pub(crate) fn needs_review(&self) -> bool {
        self.reviewed_findings
            .as_ref()
            .is_none_or(|reviewed| self.findings.all().iter().any(|finding| !reviewed.contains(&finding.id)))
    }

    /// Whether `call` was opened since the run last started or resumed.
    pub(crate) fn is_current_attempt(&self, call: &CallState) -> bool {
        call.id.0 >= self.resumed_at_call
    }

    /// The most tokens for which the model of `seat` has thought in a reply, at no higher an effort than the
    /// seat's. Most providers do not say, so this is the output that was billed and is not in the answer.
    pub(crate) fn usual_thinking(&self, seat: &Seat) -> u64 {
        let is_comparable = |call: &&CallState| {
            let effort = self.plan.seats.get(&call.task.role()).map(|other| other.effort);
            call.model == seat.model && !call.estimated && effort.is_some_and(|effort| effort <= seat.effort)
        };
        let thinking = |call: &CallState| {
            call.usage
                .output
                .saturating_sub(tokens::typical(call.answer_bytes? as u64))
                .checked_div(call.requests.into())
        };
        self.calls.iter().filter(is_comparable).filter_map(thinking).max().unwrap_or(0)
    }

    /// What turns the aliases in the text of `call` back into names. Judges are given more aliases than other roles.
    pub(crate) fn anonymizer_of(&self, call: &CallState) -> Anonymizer {
        if call.task.step() == Step::Judgment {
            Anonymizer::for_judges(&self.plan.aliases, &self.findings, Vec::new())
        } else {
            Anonymizer::for_debate(&self.plan.aliases)
        }
    }

    /// The newest call for `task`.
    pub(crate) fn call(&self, task: Task) -> Option<&CallState> {
        self.calls.iter().rfind(|call| call.task == task)
    }

    /// The newest call for each task that has had one.
    pub(crate) fn current_calls(&self) -> impl Iterator<Item = &CallState> {
        self.calls.iter().filter(|call| self.call(call.task).is_some_and(|newest| newest.id == call.id))
    }
}
