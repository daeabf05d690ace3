//! The events with which a fork begins.

use super::{CallEvent, Event, RunState};
use crate::budget::{CallId, Usd};
use crate::review::Step;

impl RunState {
    /// Whether it has got as far as its pause.
    pub(crate) fn can_fork(&self) -> bool {
        let critiqued =
            self.calls.iter().any(|call| call.task.step() >= Step::Critiques && !call.is_running());
        critiqued && !self.sides().is_empty()
    }

    /// Of this run's `events`: its plans, Round 1's answers without their cost, and the human's
    /// interventions. The plans say which model gave each answer.
    pub(crate) fn inheritance(&self, events: impl IntoIterator<Item = Event>) -> Vec<Event> {
        let answered =
            self.calls.iter().filter(|call| call.task.step() <= Step::Critiques && call.answer().is_some());
        let kept: Vec<CallId> = answered.map(|call| call.id).collect();
        let inherit = |mut event: Event| {
            match &mut event {
                Event::Call(CallEvent::Reserved { .. } | CallEvent::Settled { .. }) => return None,
                Event::CallOpened { cap, .. } => *cap = Usd::ZERO,
                Event::Paused | Event::Continued | Event::Finished { .. } | Event::Canceled => return None,
                Event::Retried { .. } | Event::SignedOff { .. } | Event::Forked { .. } => return None,
                _ => {}
            }
            if let Some(call) = event.call_mut() {
                *call = CallId(kept.iter().position(|id| id == call)?);
            }
            Some(event)
        };
        events.into_iter().filter_map(inherit).collect()
    }
}
