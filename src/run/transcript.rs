//! What one call has read and written.

use std::ops::Deref;

use super::{CallEvent, Channel};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    /// As the model wrote it: raw JSON, with its tokens for the proposals.
    Text(Channel, String),
    /// The exact text of a message to the model.
    Prompt(String),
    /// Its summary, and what it returned.
    Tool(String, String),
    Note(String),
    Warning(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Entries {
    entries: Vec<Entry>,
    /// Streamed text starts a new entry, because a new request has begun.
    fresh_request: bool,
}

impl Entries {
    pub(crate) fn apply(&mut self, event: &CallEvent) {
        let entries = &mut self.entries;
        match event {
            CallEvent::Prompted { system, text, .. } => {
                entries.extend(system.iter().chain([text]).cloned().map(Entry::Prompt));
            }
            CallEvent::Reserved { .. } => self.fresh_request = true,
            CallEvent::Streamed { channel, text, .. } => {
                let fresh = std::mem::take(&mut self.fresh_request);
                match entries.last_mut() {
                    Some(Entry::Text(open, so_far)) if open == channel && !fresh => so_far.push_str(text),
                    _ => entries.push(Entry::Text(*channel, text.clone())),
                }
            }
            CallEvent::ToolUsed { summary, output, .. } => {
                entries.push(Entry::Tool(summary.clone(), output.clone()));
            }
            CallEvent::Noted { message, .. } => entries.push(Entry::Note(message.clone())),
            CallEvent::Warned { message, .. } => entries.push(Entry::Warning(message.clone())),
            CallEvent::Settled { .. } | CallEvent::Skipped { .. } => {}
        }
    }

    /// Drops the prompts and tool results, which are most of its size.
    pub(crate) fn forget_input(&mut self) {
        self.entries.retain(|entry| !matches!(entry, Entry::Prompt(_) | Entry::Tool(..)));
    }
}

impl Deref for Entries {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        &self.entries
    }
}
