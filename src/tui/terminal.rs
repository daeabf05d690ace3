//! Taking over the terminal, and giving it back however the cockpit ends.

use std::io::{self, BufWriter, Stdout, Write};

use crossterm::clipboard::CopyToClipboard;
use crossterm::cursor::Show;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, EventStream};
use crossterm::style::Print;
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{execute, queue};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

/// Only clicks and the wheel. crossterm's own command also reports every movement, which would wake us.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

/// Dropping it also stops reading keys, which would otherwise be stolen from an editor or the shell.
pub(super) struct Screen {
    pub(super) events: EventStream,
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    modes: Modes,
}

/// Dropping this restores the terminal, so a return, an error and a panic all do.
struct Modes {
    mouse: bool,
}

impl Screen {
    pub(super) fn enter(mouse: bool) -> io::Result<Self> {
        // Under NO_COLOR crossterm's empty colour command would also clear bold and reverse.
        crossterm::style::force_color_output(true);
        terminal::enable_raw_mode()?;
        let modes = Modes { mouse: false };
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 15, io::stdout())))?;
        let mut screen = Self { events: EventStream::new(), terminal, modes };
        screen.set_mouse(mouse)?;
        Ok(screen)
    }

    pub(super) fn draw(&mut self, view: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        self.terminal.draw(view)?;
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)
    }

    pub(super) fn set_mouse(&mut self, on: bool) -> io::Result<()> {
        if std::mem::replace(&mut self.modes.mouse, on) == on {
            return Ok(());
        }
        execute!(io::stdout(), Print(if on { MOUSE_ON } else { MOUSE_OFF }))
    }

    pub(super) fn ring(&mut self) -> io::Result<()> {
        self.terminal.backend_mut().write_all(b"\x07")
    }

    pub(super) fn copy(&mut self, text: &str) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), CopyToClipboard::to_clipboard_from(text))
    }
}

impl Drop for Modes {
    /// Every step is tried. If the terminal has gone, there is nobody to tell.
    fn drop(&mut self) {
        let _ = execute!(io::stdout(), Print(if self.mouse { MOUSE_OFF } else { "" }), DisableBracketedPaste);
        let _ = execute!(io::stdout(), EndSynchronizedUpdate, LeaveAlternateScreen, Show);
        let _ = terminal::disable_raw_mode();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::Screen;

    /// No input makes the product panic, so this test runs itself again in a pty and panics there.
    #[test]
    fn a_panic_while_drawing_restores_the_terminal() {
        if std::env::var_os("PANIC_IN_PTY").is_some() {
            return Screen::enter(true).unwrap().draw(|_| panic!("planted")).unwrap();
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.arg("a_panic_while_drawing");
        command.env_clear();
        command.env("PANIC_IN_PTY", "1");
        let modes = pty.master.get_termios();
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let mut output = String::new();
        pty.master.try_clone_reader().unwrap().read_to_string(&mut output).unwrap();

        assert!(!child.wait().unwrap().success() && output.contains("planted"));
        let (_, after_entering) = output.split_once("\x1b[?1049h").unwrap();
        assert!(
            ["\x1b[?1049l", "\x1b[?2004l", "\x1b[?25h", "\x1b[?1000l"]
                .iter()
                .all(|undo| after_entering.contains(undo))
        );
        assert_eq!(pty.master.get_termios(), modes);
    }
}
