//! The trait that every screen implements, and the one loop that runs a screen.

use std::io;
use std::time::Duration;

use ratatui::Frame;

use super::cockpit::Cockpit;
use super::input::action::{Input, KeyContext};
use super::widgets::Ui;

/// The shortest time between two frames that updates cause. Input is drawn at once. A fast stream
/// reaches the log about this often, so more frames would show little more.
pub(super) const FRAME_INTERVAL: Duration = Duration::from_millis(120);

/// What the loop does after a screen has handled an input or an update.
pub(super) enum NextStep<T> {
    Redraw,
    /// The screen closes, and its caller gets this value.
    Close(T),
}

/// Something that fills the terminal until it closes. [`Cockpit::show`] runs it.
///
/// A screen that changes only on input needs just `key_contexts`, `draw` and `handle`.
pub(super) trait Screen {
    /// What the screen gives its caller when it closes.
    type Output;
    type Error: From<io::Error>;

    /// Says which rows of the key table apply now. If two contexts bind one key, the earlier wins.
    fn key_contexts(&self) -> Vec<KeyContext>;

    fn draw(&mut self, frame: &mut Frame<'_>, ui: Ui<'_>);

    /// Responds to a key, a paste, the mouse or a resize. Every screen must close on `Action::Interrupt`.
    async fn handle(
        &mut self,
        input: Input,
        cockpit: &mut Cockpit,
    ) -> Result<NextStep<Self::Output>, Self::Error>;

    /// Waits until the screen needs a frame for a reason other than input, such as new data or a timer.
    ///
    /// The loop drops this future when input arrives, so it must lose nothing if it is dropped at an
    /// `await`. By default it waits for ever, so that an idle screen never wakes up.
    async fn wait_for_update(&mut self) -> Result<NextStep<Self::Output>, Self::Error> {
        std::future::pending().await
    }

    /// Brings the screen's data up to date. Unlike `wait_for_update`, this always runs to its end.
    async fn before_draw(&mut self, _cockpit: &mut Cockpit) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Acts on what drawing found out, such as a search with no match. Returns whether another frame
    /// is needed at once.
    fn after_draw(&mut self, _cockpit: &mut Cockpit) -> io::Result<bool> {
        Ok(false)
    }
}

impl Cockpit {
    /// Runs `screen` until it closes, and returns its output.
    pub(super) async fn show<S: Screen>(&mut self, mut screen: S) -> Result<S::Output, S::Error> {
        loop {
            screen.before_draw(self).await?;
            self.draw(|frame, ui| screen.draw(frame, ui))?;
            if screen.after_draw(self)? {
                continue;
            }
            let contexts = screen.key_contexts();
            // Input is polled first, so that a flood of updates cannot delay a key.
            let next = tokio::select! {
                biased;
                input = self.next_input(&contexts) => screen.handle(input, self).await?,
                next = screen.wait_for_update() => next?,
            };
            if let NextStep::Close(output) = next {
                return Ok(output);
            }
        }
    }
}
