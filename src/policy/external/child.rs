//! A child process that answers each line with a line, and never outlives its run.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{self, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;

use crate::model::{Error, Result, limits};

/// Leads the child's process group, and kills that group when its own input ends. The input ends
/// however this process does, by Ctrl-C or `kill -9` too, so no signal handler is needed.
const GUARD_SCRIPT: &str = "trap '' HUP INT TERM; read line; kill -s KILL 0";
/// How long a child has to exit once one of its streams has closed.
const GRACE: Duration = Duration::from_secs(1);
/// A grandchild may keep the streams of a dead child open, so its exit is looked for this often.
const EXIT_CHECK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// The child and everything that it starts.
struct Family {
    guard: process::Child,
    child: Option<process::Child>,
}

impl Family {
    fn exit_within(&mut self, patience: Duration) -> Option<ExitStatus> {
        let (child, since) = (self.child.as_mut()?, Instant::now());
        loop {
            match child.try_wait() {
                Ok(None) if since.elapsed() < patience => std::thread::sleep(Duration::from_millis(1)),
                status => return status.ok().flatten(),
            }
        }
    }

    /// Waits until a stream is ready.
    fn wait_for(
        &mut self,
        stream: impl AsFd,
        ready: PollFlags,
        since: Instant,
        timeout: Duration,
    ) -> io::Result<()> {
        let mut exited = false;
        while since.elapsed() < timeout {
            match poll(&mut [PollFd::new(&stream, ready)], Some(&EXIT_CHECK)) {
                Ok(0) if exited => return Err(ErrorKind::UnexpectedEof.into()),
                // One more look, for what it wrote just before it exited.
                Ok(0) => exited = self.exit_within(Duration::ZERO).is_some(),
                Err(rustix::io::Errno::INTR) => {}
                polled => return polled.map(drop).map_err(io::Error::from),
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        // Each of these fails only if there is nothing left to do.
        let _ = kill_process_group(Pid::from_child(&self.guard), Signal::KILL);
        for process in self.child.iter_mut().chain([&mut self.guard]) {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}

pub(super) struct Child {
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    family: Family,
    timeout: Duration,
    /// The line on its way out, and then the one on its way in.
    line: Vec<u8>,
    /// Whether it has done all that was asked so far, and so gets time to end by itself.
    pub well_behaved: bool,
}

impl Child {
    pub fn start(program: &str, arguments: &[String], timeout: Duration) -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD_SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut family = Family { guard: guard.process_group(0).spawn()?, child: None };
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let child = family.child.insert(command.process_group(family.guard.id().cast_signed()).spawn()?);
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(ErrorKind::BrokenPipe)?;
        rustix::io::ioctl_fionbio(&input, true)?;
        let (input, output) = (Some(input), BufReader::new(output));
        Ok(Self { input, output, family, timeout, line: Vec::new(), well_behaved: true })
    }

    /// Sends a line of JSON and gives the line that comes back. An error says what the child did.
    pub fn ask(&mut self, question: &impl Serialize) -> Result<&[u8]> {
        self.line.clear();
        serde_json::to_writer(&mut self.line, question).map_err(Error::new)?;
        self.line.push(b'\n');
        let since = Instant::now();
        let sent = self.send(since).or_else(|error| match error.kind() {
            // What it wrote before it stopped reading may say more.
            ErrorKind::BrokenPipe => Ok(()),
            _ => Err(error),
        });
        let Err(error) = sent.and_then(|()| self.receive(since)) else { return Ok(self.line.trim_ascii()) };
        Err(match error.kind() {
            ErrorKind::TimedOut => Error::new(format!("gave no answer within {}", humantime::format_duration(self.timeout)))
                .help("it must flush its output after each line; if it is only slow, raise yarnsim.external.timeout"),
            ErrorKind::UnexpectedEof => match self.family.exit_within(GRACE) {
                Some(status) => Error::new(format!("ended before the run did ({status})")),
                None => Error::new("closed its standard output"),
            },
            _ => Error::new(error),
        })
    }

    fn send(&mut self, since: Instant) -> io::Result<()> {
        let mut line = &self.line[..];
        let input = self.input.as_mut().ok_or(ErrorKind::BrokenPipe)?;
        while !line.is_empty() {
            match input.write(line) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.family.wait_for(&*input, PollFlags::OUT, since, self.timeout)?;
                }
                written => line = &line[written?..],
            }
        }
        Ok(())
    }

    fn receive(&mut self, since: Instant) -> io::Result<()> {
        self.line.clear();
        while self.line.last() != Some(&b'\n') {
            if self.output.buffer().is_empty() {
                self.family.wait_for(self.output.get_ref(), PollFlags::IN, since, self.timeout)?;
            }
            let mut available = self.output.fill_buf()?;
            let taken = available.read_until(b'\n', &mut self.line)?;
            self.output.consume(taken);
            if taken == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            if self.line.len() > limits::LINE_BYTES {
                return Err(io::Error::other(format!(
                    "wrote a line of over {} MiB",
                    limits::LINE_BYTES >> 20
                )));
            }
        }
        Ok(())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.input = None;
        if self.well_behaved {
            self.family.exit_within(GRACE);
        }
    }
}
