//! Taking over the terminal, and giving it back however the cockpit ends.

use std::io::{self, BufWriter, Stdout};

use crossterm::cursor::Show;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{execute, queue};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

pub(super) struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    _modes: Modes,
}

/// Dropping this restores the terminal, so a return, an error and a panic all do.
struct Modes;

impl Screen {
    pub(super) fn enter() -> io::Result<Self> {
        // Under NO_COLOR crossterm's empty colour command would also clear bold and reverse.
        crossterm::style::force_color_output(true);
        terminal::enable_raw_mode()?;
        let modes = Modes;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 15, io::stdout())))?;
        Ok(Self { terminal, _modes: modes })
    }

    pub(super) fn draw(&mut self, view: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        self.terminal.draw(view)?;
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)
    }
}

impl Drop for Modes {
    /// Every step is tried. If the terminal has gone, there is nobody to tell.
    fn drop(&mut self) {
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = execute!(io::stdout(), EndSynchronizedUpdate, LeaveAlternateScreen, Show);
        let _ = terminal::disable_raw_mode();
    }
}
