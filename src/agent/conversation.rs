//! The conversation of one call: adding turns, shortening it, and an upper bound on its tokens.

use serde_json::Value;

use crate::backend::{Request, ToolCall, Turn};
use crate::budget::CallId;
use crate::call::{CallEvent, tokens};
use crate::tools::ToolOutput;

/// The most tokens that a provider adds around one message.
pub(super) const FRAMING_TOKENS: u64 = 64;
/// Results that are shorter than this in all are not cut further, but removed with their turn.
const LEAST_RESULT_BYTES: usize = 2_000;

const ANSWER_NOW: &str = include_str!("../../assets/prompts/answer_now.md");
const LAST_TURNS: &str = include_str!("../../assets/prompts/last_turns.md");

pub(super) struct Conversation<'a> {
    pub(super) request: Request,
    shorter_prompts: Box<dyn Iterator<Item = String> + Send + 'a>,
    /// The latest instruction that followed the prompt, such as "answer now" or a request for a repair.
    /// It is added again whenever the history is shortened.
    instruction: Option<String>,
    /// The prompt has been replaced by a shorter version.
    abridged: bool,
    /// How many of the turns have been written to the journal.
    recorded: usize,
    /// An upper bound on the tokens of the answer's schema.
    pub(super) schema_bound: u64,
}

impl<'a> Conversation<'a> {
    pub(super) fn new(
        mut request: Request,
        mut prompts: Box<dyn Iterator<Item = String> + Send + 'a>,
    ) -> Self {
        request.turns.extend(prompts.next().map(Turn::User));
        let schema_bound = tokens::upper_bound(&request.schema.to_json().to_string()) + tokens::HIDDEN;
        Self {
            request,
            shorter_prompts: prompts,
            instruction: None,
            abridged: false,
            recorded: 0,
            schema_bound,
        }
    }

    pub(super) fn add_reply(&mut self, raw: Value, tokens_so_far: Option<u64>) {
        self.request.turns.push(Turn::Assistant { raw, tokens_so_far });
    }

    pub(super) fn add_results(&mut self, results: Vec<(ToolCall, ToolOutput)>) {
        self.request.turns.push(Turn::ToolResults(results));
    }

    /// Adds `instruction`, which asks for the final answer, and stops the model from calling tools.
    pub(super) fn instruct(&mut self, instruction: &str) {
        self.request.tools_open = false;
        // The tools must stay listed only if an earlier reply may have called them.
        if !self.request.turns.iter().any(|turn| matches!(turn, Turn::Assistant { .. })) {
            self.request.tools.clear();
        }
        self.request.turns.push(Turn::User(instruction.trim().to_owned()));
        self.instruction = Some(instruction.to_owned());
    }

    /// Tells the model that its turns are running out, so that it asks for the rest at once. Returns false
    /// if it has been told already.
    pub(super) fn announce_last_turns(&mut self) -> bool {
        let (turns, notice) = (&mut self.request.turns, LAST_TURNS.trim());
        let is_new = !turns.iter().any(|turn| matches!(turn, Turn::User(text) if text == notice));
        if is_new {
            turns.push(Turn::User(notice.into()));
        }
        is_new
    }

    pub(super) fn close_tools(&mut self) {
        self.instruct(ANSWER_NOW);
    }

    /// Cuts a quarter off the latest tool results. Returns false if they are short already, or if a reply
    /// follows them, since only the end of a history may change.
    pub(super) fn cut_last_results(&mut self) -> bool {
        let last = self.request.turns.iter_mut().rfind(|turn| !matches!(turn, Turn::User(_)));
        let Some(Turn::ToolResults(results)) = last else { return false };
        let size = |results: &[(ToolCall, ToolOutput)]| {
            results.iter().map(|(_, output)| output.text.len()).sum::<usize>()
        };
        let before = size(results);
        let mut room = before / 4 * 3;
        for (_, output) in results.iter_mut().filter(|_| before >= LEAST_RESULT_BYTES) {
            output.cut_to(room);
            room = room.saturating_sub(output.text.len());
        }
        size(results) < before
    }

    /// How many bytes of tool results it has.
    pub(super) fn result_bytes(&self) -> usize {
        let results = self.request.turns.iter().flat_map(|turn| match turn {
            Turn::ToolResults(results) => results.as_slice(),
            _ => &[],
        });
        results.map(|(_, output)| output.text.len()).sum()
    }

    /// How many bytes of replies and tool results it has.
    pub(super) fn history_bytes(&self) -> usize {
        let replies = self.request.turns.iter().map(|turn| match turn {
            Turn::Assistant { raw, .. } => raw.to_string().len(),
            _ => 0,
        });
        replies.sum::<usize>() + self.result_bytes()
    }

    /// Keeps only the prompt, and adds `summary` to it. The turns are dropped whole, since a provider
    /// refuses a model's signed reasoning once anything before it has changed.
    pub(super) fn restart_with(&mut self, summary: String) {
        self.request.turns.truncate(1);
        self.recorded = self.recorded.min(1);
        self.request.turns.push(Turn::User(summary));
    }

    /// Removes the model's last reply and all that follows it. If there is no reply, the prompt is
    /// replaced by its next shorter version. Returns false if nothing is left to shorten.
    pub(super) fn shorten(&mut self) -> bool {
        let turns = &mut self.request.turns;
        if let Some(last_reply) = turns.iter().rposition(|turn| matches!(turn, Turn::Assistant { .. })) {
            turns.truncate(last_reply);
            // Remove the instructions that led to that reply too. The current one is added back below.
            while turns.len() > 1 && matches!(turns.last(), Some(Turn::User(_))) {
                turns.pop();
            }
            self.recorded = self.recorded.min(turns.len());
            self.instruction.get_or_insert_with(|| ANSWER_NOW.to_owned());
        } else if let Some(prompt) = self.shorter_prompts.next() {
            *turns = vec![Turn::User(prompt)];
            self.request.cache_marks.clear();
            self.abridged = true;
            self.recorded = 0;
        } else {
            return false;
        }
        if let Some(instruction) = self.instruction.take() {
            self.instruct(&instruction);
        }
        true
    }

    /// Returns a journal event for each of our messages that has not been recorded yet.
    pub(super) fn take_unrecorded_prompts(&mut self, call: CallId) -> Vec<CallEvent> {
        let from = std::mem::replace(&mut self.recorded, self.request.turns.len());
        let messages = self.request.turns.iter().enumerate().skip(from).filter_map(|(index, turn)| {
            let Turn::User(text) = turn else { return None };
            let system = (index == 0).then(|| self.request.system.clone());
            Some(CallEvent::Prompted { call, system, text: text.clone(), abridged: self.abridged })
        });
        messages.collect()
    }

    /// An upper bound on the request's input tokens that needs no request to the provider. It is the
    /// provider's count at the last reply, plus one token for each byte that was added after that.
    pub(super) fn input_bound(&self) -> u64 {
        self.input_tokens(|bound| bound)
    }

    /// What the provider is likely to count, which is much less than the bound if much was added.
    pub(super) fn likely_input(&self) -> u64 {
        self.input_tokens(tokens::cautious)
    }

    /// `estimate` turns the bound on what was added since the provider's last count into tokens.
    fn input_tokens(&self, estimate: impl Fn(u64) -> u64) -> u64 {
        let Request { turns, tools, tools_open, system, .. } = &self.request;
        let schema = self.schema_bound;
        // Some backends first send the schema when the tools close, so the last count may not include it.
        let late_schema = if tools.is_empty() || *tools_open { 0 } else { schema };

        let mut since = 0;
        for turn in turns.iter().rev() {
            since += match turn {
                Turn::Assistant { tokens_so_far: Some(count), .. } => {
                    return count.saturating_add(estimate(since) + FRAMING_TOKENS + late_schema);
                }
                Turn::Assistant { raw, .. } => tokens::upper_bound(&raw.to_string()) + FRAMING_TOKENS,
                Turn::User(text) => tokens::upper_bound(text) + FRAMING_TOKENS,
                Turn::ToolResults(results) => {
                    let size = |(call, output): &(ToolCall, ToolOutput)| {
                        tokens::upper_bound(&call.id) + tokens::upper_bound(&output.text)
                    };
                    results.iter().map(|result| size(result) + FRAMING_TOKENS).sum()
                }
            };
        }
        let specs = tools.iter().map(|tool| {
            tokens::upper_bound(&format!("{}{}{}", tool.name, tool.description, tool.parameters))
        });
        let hidden = if tools.is_empty() { 0 } else { tokens::HIDDEN };
        since + tokens::upper_bound(system) + schema + late_schema + specs.sum::<u64>() + hidden
    }
}
