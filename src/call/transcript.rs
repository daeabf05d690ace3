//! What one call has read and written.

use std::ops::Deref;

use super::{CallEvent, Channel};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum TranscriptEntry {
    /// Text exactly as the model wrote it. An answer is still raw JSON here.
    Text(Channel, String),
    /// The exact text of a message to the model.
    Prompt(String),
    /// A tool call: its one-line summary, and what it returned.
    Tool(String, String),
    Note(String),
    Warning(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct CallTranscript {
    entries: Vec<TranscriptEntry>,
    /// A new request has begun, so the next streamed text starts a new entry.
    fresh_request: bool,
}

impl CallTranscript {
    pub(crate) fn apply(&mut self, event: &CallEvent) {
        let entries = &mut self.entries;
        match event {
            CallEvent::Prompted { system, text, .. } => {
                entries.extend(system.iter().chain([text]).cloned().map(TranscriptEntry::Prompt));
            }
            CallEvent::Reserved { .. } => self.fresh_request = true,
            CallEvent::Streamed { channel, text, .. } => {
                let fresh = std::mem::take(&mut self.fresh_request);
                match entries.last_mut() {
                    Some(TranscriptEntry::Text(open, so_far)) if open == channel && !fresh => {
                        so_far.push_str(text)
                    }
                    _ => entries.push(TranscriptEntry::Text(*channel, text.clone())),
                }
            }
            CallEvent::ToolUsed { summary, output, .. } => {
                entries.push(TranscriptEntry::Tool(summary.clone(), output.clone()));
            }
            CallEvent::Noted { message, .. } => entries.push(TranscriptEntry::Note(message.clone())),
            CallEvent::Warned { message, .. } => entries.push(TranscriptEntry::Warning(message.clone())),
            CallEvent::Settled { .. } | CallEvent::Skipped { .. } => {}
        }
    }

    pub(crate) fn retain(&mut self, keeps: impl FnMut(&TranscriptEntry) -> bool) {
        self.entries.retain(keeps);
    }
}

impl Deref for CallTranscript {
    type Target = [TranscriptEntry];

    fn deref(&self) -> &[TranscriptEntry] {
        &self.entries
    }
}
