//! The terminal that the user types at. Answers come only from here, so piped text is never one.

use std::{
    cell::Cell,
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Write},
    os::fd::AsFd,
};

use rustix::{
    process::getpgrp,
    termios::{LocalModes, tcgetattr, tcgetpgrp},
};

use super::echo;
use crate::cli::output::escape_controls;

pub struct Tty {
    keys: File,
    screen: File,
    /// A terminal reports the end of its input only once, and a later read would wait again.
    has_ended: Cell<bool>,
}

/// Why nobody can be asked.
#[derive(Clone, Copy, derive_more::Display)]
pub enum Unreachable {
    #[display("there is no terminal to ask on")]
    NoTerminal,
    #[display("smith is in the background of its terminal, where it cannot ask")]
    Background,
    #[display("another program is reading the terminal, so smith cannot ask there")]
    Taken,
}

/// Whether stdin and stderr are both at a terminal.
pub fn has_the_streams() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

impl Tty {
    /// The terminal that the user runs smith from, wherever the standard streams lead.
    pub fn find() -> Result<Self, Unreachable> {
        // Under `su -c` the streams are at a terminal that is not the controlling one.
        let found = if has_the_streams() { Self::of_stdin() } else { Self::controlling() };
        let tty = found.map_err(|_| Unreachable::NoTerminal)?;
        // A read from the background would stop the process until someone noticed.
        if tcgetpgrp(&tty.keys).is_ok_and(|foreground| foreground != getpgrp()) {
            return Err(Unreachable::Background);
        }
        // A pager or an agent's own interface reads single keys, and what is typed for it is no answer.
        if !tcgetattr(&tty.keys).is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON)) {
            return Err(Unreachable::Taken);
        }
        Ok(tty)
    }

    /// The terminal that stdin is, with prompts on stderr.
    pub fn of_stdin() -> io::Result<Self> {
        let keys = io::stdin().as_fd().try_clone_to_owned()?.into();
        let screen = io::stderr().as_fd().try_clone_to_owned()?.into();
        Ok(Self { keys, screen, has_ended: Cell::new(false) })
    }

    fn controlling() -> io::Result<Self> {
        let keys = File::options().read(true).write(true).open("/dev/tty")?;
        let screen = keys.try_clone()?;
        Ok(Self { keys, screen, has_ended: Cell::new(false) })
    }

    pub fn show(&self, text: &str) -> io::Result<()> {
        (&self.screen).write_all(escape_controls(text).as_bytes())
    }

    /// A line without its end. It is empty unless the user has finished it with Enter.
    pub fn read_line(&self, prompt: &str) -> io::Result<String> {
        self.show(prompt)?;
        let mut line = String::new();
        if !self.has_ended.get() {
            // A buffer of one byte leaves the answer to the next question unread.
            BufReader::with_capacity(1, &self.keys).read_line(&mut line)?;
        }
        if !line.ends_with('\n') {
            self.has_ended.set(true);
            return self.show("\n").map(|()| String::new());
        }
        Ok(line.trim_end_matches(['\r', '\n']).into())
    }

    /// The same, while the terminal does not show what is typed.
    pub fn read_hidden(&self, prompt: &str) -> io::Result<String> {
        let _hidden = echo::hide(&self.keys)?;
        self.read_line(prompt)
    }
}
