//! What a test tells the mock to do with a request.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Job, Request, answers};

#[derive(Clone, Debug)]
pub(crate) enum Say {
    Text(String),
    Tools(Vec<(String, Value)>),
    Error {
        status: u16,
        headers: Vec<(&'static str, &'static str)>,
        message: String,
    },
    /// A stream, exactly as given.
    Bytes(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Whole,
    AtOutputLimit,
    WithoutUsage,
    /// The connection closes before the reply's last events.
    Cut,
    /// It stays open, and they never come.
    Stall,
}

#[derive(Clone, Debug)]
pub(crate) struct Reply {
    pub(crate) say: Say,
    pub(crate) end: End,
    /// What is billed. More than the text needs stands for hidden thinking.
    pub(crate) output_tokens: u64,
    /// The wait before each event.
    pub(crate) pace: Duration,
    /// The least that the whole reply takes.
    pub(super) duration: Duration,
    /// How many characters an event carries.
    pub(super) piece: usize,
    ignores_limit: bool,
}

impl Reply {
    fn new(say: Say, bytes: usize) -> Self {
        let output_tokens = bytes as u64 / 4 + 1;
        Self {
            say,
            end: End::Whole,
            output_tokens,
            pace: Duration::ZERO,
            duration: Duration::ZERO,
            piece: 32,
            ignores_limit: false,
        }
    }

    pub(crate) fn text(text: impl ToString) -> Self {
        let text = text.to_string();
        Self::new(Say::Text(text.clone()), text.len())
    }

    pub(crate) fn tools(calls: impl IntoIterator<Item = (impl ToString, Value)>) -> Self {
        Self::new(Say::Tools(calls.into_iter().map(|(name, input)| (name.to_string(), input)).collect()), 400)
    }

    pub(crate) fn bytes(stream: impl ToString) -> Self {
        Self::new(Say::Bytes(stream.to_string()), 0)
    }

    /// A busy server asks for no wait, so that retries do not slow the tests.
    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self::error_with(status, &[("retry-after-ms", "1")], message)
    }

    pub(crate) fn error_with(status: u16, headers: &[(&'static str, &'static str)], message: &str) -> Self {
        Self::new(Say::Error { status, headers: headers.to_vec(), message: message.into() }, 0)
    }

    /// A valid answer. Judges prefer Architect A's.
    pub(crate) fn answer(request: &Request) -> Self {
        Self::edited(request, |_| {})
    }

    pub(crate) fn edited(request: &Request, edit: impl FnOnce(&mut Value)) -> Self {
        let mut answer = answers::fill(request, 600);
        edit(&mut answer);
        Self::text(answer)
    }

    /// One file read where tools are offered, and then an answer.
    pub(crate) fn usual(request: &Request) -> Self {
        Self::read(request, 1).unwrap_or_else(|| Self::answer(request))
    }

    /// Eight tool turns, 2,000-token proposals and 1,000-token other answers.
    pub(crate) fn realistic(request: &Request) -> Self {
        let tokens = if request.job <= Job::ArchitectB { 2_000 } else { 1_000 };
        Self::read(request, 8).unwrap_or_else(|| Self::long(request, tokens))
    }

    pub(crate) fn long(request: &Request, tokens: usize) -> Self {
        Self::text(answers::fill(request, 4 * tokens))
    }

    /// Reads for as long as it is allowed to, and bills every token that it may.
    pub(crate) fn greedy(request: &Request) -> Self {
        let reply = Self::read(request, usize::MAX).unwrap_or_else(|| Self::realistic(request));
        let output_tokens = reply.output_tokens.max(request.max_output);
        Self { output_tokens, ..reply }
    }

    fn read(request: &Request, turns: usize) -> Option<Self> {
        let turn = request.tool_results.len();
        let tool = request.tools.iter().find(|tool| tool.ends_with("read")).filter(|_| turn < turns)?;
        Some(Self::tools([(tool, json!({"path": format!("src/part{}.rs", turn % 8)}))]))
    }

    pub(crate) fn ending(self, end: End) -> Self {
        Self { end, ..self }
    }

    pub(crate) fn paced(self, milliseconds: u64) -> Self {
        Self { pace: Duration::from_millis(milliseconds), ..self }
    }

    /// Spreads the events evenly over `duration`.
    pub(crate) fn lasting(self, duration: Duration) -> Self {
        Self { duration, ..self }
    }

    /// Instead of eight.
    pub(crate) fn tokens_per_event(self, tokens: usize) -> Self {
        Self { piece: 4 * tokens, ..self }
    }

    pub(crate) fn overrunning(self, output_tokens: u64) -> Self {
        Self { output_tokens, ignores_limit: true, ..self }
    }

    pub(super) fn fitted_to(mut self, request: &Request) -> Self {
        let max_output = request.max_output;
        if self.output_tokens > max_output && !self.ignores_limit {
            if let Say::Text(text) = &mut self.say {
                text.truncate(text.floor_char_boundary(text.len() / 2));
            }
            (self.output_tokens, self.end) = (max_output, End::AtOutputLimit);
        }
        if let (Say::Text(text), Some(tool)) = (&self.say, request.answer_tool())
            && let Ok(answer) = serde_json::from_str(text)
        {
            self.say = Say::Tools(vec![(tool["name"].as_str().unwrap().into(), answer)]);
        }
        self
    }
}
