//! Following one task until it ends or waits.
//!
//! A watch reads the run's log at its own pace, so a caller that stops reading holds up nobody and
//! one that comes back has missed nothing.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::SetOnce;

use super::view::View;
use crate::engine::Follower;
use crate::report::{News, Topic};

pub(super) struct Watch {
    /// The task when the watch began.
    pub(super) first: View,
    /// `None` if this process is not running it.
    pub(super) live: Option<Live>,
}

pub(super) struct Live {
    pub(super) follower: Follower,
    /// The first view already stands for the events up to this number.
    pub(super) seen: u64,
    pub(super) ending: Arc<SetOnce<View>>,
}

pub(super) struct Progress {
    pub(super) at: Timestamp,
    pub(super) message: String,
    pub(super) facts: Value,
}

impl Watch {
    /// `None` once the run has stopped. If its log cannot be read, the ending still comes.
    pub(super) async fn progress(&mut self) -> Option<Progress> {
        let Live { follower, seen, .. } = self.live.as_mut()?;
        while follower.has_more().await {
            while let Some(record) = follower.skim().ok()? {
                let news = News::of(&follower.state, &record.event).filter(|_| record.seq > *seen);
                let Some(News { topic, task, text }) = news else { continue };
                let (total, role) =
                    (follower.state.ledger.total(), (topic != Topic::Round).then(|| task.role()));
                let facts = json!({
                    "seq": record.seq,
                    "event": topic,
                    "round": task.step().round(),
                    "role": role,
                    "spent_usd": total.spent,
                    "held_usd": total.held,
                    "budget_usd": total.limit,
                });
                let message = if role.is_some() { format!("{task}: {text}") } else { text };
                return Some(Progress { at: record.at, message, facts });
            }
        }
        None
    }

    pub(super) async fn ending(self) -> View {
        match self.live.map(|live| live.ending) {
            Some(ending) => ending.wait().await.clone(),
            None => self.first,
        }
    }
}
