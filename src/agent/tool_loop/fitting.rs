//! Fitting the next request to its model and to the money that is left.

use super::ToolLoop;
use crate::agent::conversation::Conversation;
use crate::backend::{InputSize, Meter, Request};
use crate::budget::Usd;
use crate::call::{
    JournalState, MAX_FREE_OUTPUT_TOKENS, OutputLimits, READING_CUT_NOTE, ReadingStop, Skip, SkipReason,
    tokens,
};
use crate::text;

impl<'a, S: JournalState> ToolLoop<'a, S> {
    /// Applies what the replies to this call and to others have shown about the model.
    pub(super) fn fit_to_model(&mut self) {
        let request = &mut self.conversation.request;
        let observed = self.backend.observe(&request.model, |_| {});
        request.effort = observed.max_effort.map_or(request.effort, |max| request.effort.min(max));
        let OutputLimits { ample, most, .. } = request.output_limits;
        // More room would only cost more where the whole reservation is charged, or is no real limit.
        let ceiling = if request.price.is_free() {
            MAX_FREE_OUTPUT_TOKENS
        } else if self.cap_kind.reserves_first() && !observed.omits_usage {
            most
        } else {
            0
        };
        request.output_ceiling = ceiling.max(ample).min(most);
    }

    /// Sets the request's token limits to what the money can buy. If that is too little for a good
    /// answer, this first ends the model's tool use, and then shortens the conversation.
    pub(super) async fn fit_to_budget(&mut self) -> Result<(), Skip> {
        let Request { price, output_limits, .. } = self.conversation.request;
        loop {
            let input = self.input_bound().await?;
            let money = self.meter.available();
            let prompt = *self.prompt_tokens.get_or_insert(input);
            let likely = if self.is_counted { input } else { self.conversation.likely_input() };
            let size = InputSize::new(input, likely + self.closing_tokens(), prompt, self.last_usage);
            let request = &self.conversation.request;
            let output = request.affordable_output(money, size);
            if request.tools_open {
                if let Some(stop) = request.reason_to_answer(self.tool_turns, likely, output) {
                    self.stop_reading(stop);
                    continue;
                }
                if self.has_few_turns_left(money, size) && self.conversation.announce_last_turns() {
                    continue;
                }
            } else if output < output_limits.enough && self.shorten_for_budget() {
                continue;
            } else if output < output_limits.least {
                return Err(self.out_of_money(price.worst_case(input, output_limits.least), money));
            }
            self.conversation.request.max_input = input;
            self.conversation.request.max_output = output;
            return Ok(());
        }
    }

    /// Whether `money` would no longer pay for a turn after two more like the last.
    fn has_few_turns_left(&self, money: Usd, size: InputSize) -> bool {
        let request = &self.conversation.request;
        let Some(usage) = self.last_usage.filter(|_| self.tool_turns > 0) else { return false };
        let later = money.saturating_sub(request.price.cost(&usage) * 2);
        request.affordable_output(later, size) < request.reading_limits.turn_output
    }

    /// The tokens that closing the tools will add to the bound on the input.
    pub(super) fn closing_tokens(&self) -> u64 {
        let has_history = self.conversation.request.tools_open && self.last_usage.is_some();
        if has_history && !self.is_counted { self.conversation.schema_bound } else { 0 }
    }

    pub(super) fn stop_reading(&mut self, stop: ReadingStop) {
        self.meter.note(stop.note().into());
        self.conversation.close_tools();
    }

    /// Makes the conversation cheaper, and loses as little as it can of what was read.
    pub(super) fn shorten_for_budget(&mut self) -> bool {
        self.shorten_with(|conversation| conversation.cut_last_results() || conversation.shorten())
    }

    pub(super) fn shorten_with(&mut self, shorten: impl FnOnce(&mut Conversation<'a>) -> bool) -> bool {
        let read = self.conversation.result_bytes();
        let is_shorter = shorten(&mut self.conversation);
        if self.conversation.result_bytes() < read && !std::mem::replace(&mut self.reading_was_cut, true) {
            self.meter.note(READING_CUT_NOTE.into());
        }
        is_shorter
    }

    /// Lowers this call's effort if the model's usual thinking would leave no room for its answer. To find that
    /// out by trying would cost the money that a second attempt needs.
    pub(super) fn fit_effort_to_room(&mut self) {
        let request = &mut self.conversation.request;
        let needed = self.usual_thinking + request.output_limits.least * 3 / 2;
        // Every model bills a little more than its answer seems to hold, and that is not thinking.
        let thinks = self.usual_thinking > request.output_limits.least / 2;
        // A turn that reads may have little room, while more is kept for the answer.
        let kept = if request.tools_open { request.reading_limits.answer_output } else { 0 };
        let is_short = thinks
            && needed > request.max_output.max(kept)
            && !request.price.is_free()
            && self.cap_kind.reserves_first();
        let Some(effort) = request.effort.next_lower().filter(|_| is_short) else { return };
        request.effort = effort;
        let mut was_warned = false;
        self.backend.observe(&request.model, |observed| {
            was_warned = std::mem::replace(&mut observed.outthinks_a_cap, true)
        });
        let message = format!(
            "{} thinks for about {} tokens, so calls whose cap cannot buy that use a lower effort. Raise them with --cap.",
            request.model,
            text::thousands(std::mem::take(&mut self.usual_thinking).next_multiple_of(100)),
        );
        if was_warned { self.meter.note(message) } else { self.meter.warn(message) }
    }

    /// An upper bound on the request's input tokens, from the backend's own count if it has one.
    async fn input_bound(&mut self) -> Result<u64, Skip> {
        let bound = self.conversation.input_bound();
        if self.conversation.request.price.is_free() {
            return Ok(bound);
        }
        loop {
            match self.backend.backend.count_input(&self.conversation.request).await {
                Ok(count) => {
                    self.is_counted = count.is_some();
                    return Ok(count.map_or(bound, tokens::with_margin));
                }
                Err(failure) => self.recover(failure).await?,
            }
        }
    }

    fn out_of_money(&self, needed: Usd, left: Usd) -> Skip {
        let (cap, last_error) = (self.meter.cap(), self.last_error.as_deref().unwrap_or_default());
        let message = format!(
            "{last_error} An answer needs {needed}, and {left} is left of its {cap} cap. Raise it with --cap."
        );
        // Streams that broke were charged, and that is where the money went.
        Skip { is_outage: self.resends > 0, ..Skip::new(SkipReason::Cap, message.trim()) }
    }
}
