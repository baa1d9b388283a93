//! Reads stdin for a command. One that never reads leaves it whole for the next, as in `while read name; do … done`.

use std::{
    fs::File,
    io::{self, Read},
    os::fd::AsFd,
};

use rustix::{
    fs::{SeekFrom, seek},
    io::pread,
    net::{RecvFlags, recv},
    process::getpgrp,
    termios::tcgetpgrp,
};

use crate::protocol::ToCommand;

const CHUNK_BYTES: usize = 64 << 10;
/// A pipe takes this much in one piece.
const OFFER_BYTES: usize = 4096;

pub struct Stdin {
    /// Unlike the standard library's, it reads nothing ahead. `None` if it must not be read.
    file: Option<File>,
    /// The length of what the command has been offered. `None` before the first chunk.
    offered: Option<usize>,
}

impl Stdin {
    pub fn open() -> Self {
        // A read from the background of a terminal would stop this process.
        let is_in_background = tcgetpgrp(io::stdin()).is_ok_and(|foreground| foreground != getpgrp());
        let file = io::stdin().as_fd().try_clone_to_owned().ok().filter(|_| !is_in_background);
        Self { file: file.map(File::from), offered: None }
    }

    /// Takes what was offered out of the input. Call it once the command has asked for more.
    pub fn accept_offer(&mut self) -> io::Result<()> {
        let (Some(file), Some(length)) = (&mut self.file, &mut self.offered) else { return Ok(()) };
        file.read_exact(&mut vec![0; std::mem::take(length)])
    }

    /// Waits for the next chunk. The first is only offered, where the input can be looked at without taking it.
    pub fn next(&mut self) -> io::Result<ToCommand> {
        let Some(file) = &mut self.file else { return Ok(ToCommand::Input(Vec::new())) };
        let mut chunk = vec![0; CHUNK_BYTES];
        if self.offered.is_none()
            && let length @ 1.. = *self.offered.insert(peek(file, &mut chunk[..OFFER_BYTES]).unwrap_or(0))
        {
            return Ok(ToCommand::Offer(chunk[..length].into()));
        }
        let length = file.read(&mut chunk)?;
        Ok(ToCommand::Input(chunk[..length].into()))
    }
}

/// Each way works for one kind of input: a file, a socket or a pipe.
fn peek(file: &File, start: &mut [u8]) -> io::Result<usize> {
    seek(file, SeekFrom::Current(0))
        .and_then(|position| pread(file, &mut *start, position))
        .or_else(|_| recv(file, &mut *start, RecvFlags::PEEK).map(|(length, _)| length))
        .or_else(|_| peek_pipe(file, start))
}

#[cfg(target_os = "linux")]
fn peek_pipe(pipe: &File, start: &mut [u8]) -> io::Result<usize> {
    let (mut reader, writer) = io::pipe()?;
    let length = rustix::pipe::tee(pipe, writer, start.len(), rustix::pipe::SpliceFlags::empty())?;
    reader.read_exact(&mut start[..length]).map(|()| length)
}

#[cfg(not(target_os = "linux"))]
fn peek_pipe(_: &File, _: &mut [u8]) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}
