//! The line to a program that answers each line with a line: a child's pipes, or a socket.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;

use super::family::Family;
use crate::model::{Error, Result, limits};

const SOCKET_PREFIX: &str = "unix:";
const CHILD_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a child has to exit once one of its streams has closed.
const GRACE: Duration = Duration::from_secs(1);
/// A grandchild may keep the streams of a dead child open, so its exit is looked for this often.
const EXIT_CHECK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// To fall asleep and be woken takes longer than a quick program's answer, so we stay awake for this long.
const AWAKE: Duration = Duration::from_micros(200);
/// On a busy machine, staying awake loses our turn on the core. We then sleep for this many times the time lost.
const REST: u32 = 50;

pub(super) struct Link {
    input: Option<File>,
    output: BufReader<File>,
    peer: Peer,
    /// The line on its way out, and then the one on its way in.
    line: Vec<u8>,
    /// Whether it has done all that was asked so far, and so gets time to end by itself.
    pub well_behaved: bool,
}

struct Peer {
    /// Whoever listens on a socket is no child of ours.
    family: Option<Family>,
    timeout: Duration,
    rests_until: Instant,
}

impl Peer {
    fn new(family: Option<Family>, timeout: Duration) -> Self {
        Self { family, timeout, rests_until: Instant::now() }
    }

    /// Lets a moment pass without sleeping, or gives false if it is better to sleep.
    fn stay_awake(&mut self, since: Instant) -> bool {
        let before = Instant::now();
        if before - since > AWAKE || before < self.rests_until {
            return false;
        }
        std::thread::yield_now();
        let lost = before.elapsed();
        if lost > AWAKE {
            self.rests_until = before + lost * REST;
        }
        true
    }

    fn exit_within(&mut self, patience: Duration) -> Option<std::process::ExitStatus> {
        self.family.as_mut()?.exit_within(patience)
    }

    /// Waits until a stream is ready.
    fn wait_for(&mut self, stream: &File, ready: PollFlags, since: Instant) -> io::Result<()> {
        let mut exited = false;
        while since.elapsed() < self.timeout {
            match poll(&mut [PollFd::new(stream, ready)], Some(&EXIT_CHECK)) {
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

impl Link {
    /// Starts a command, or connects to `unix:PATH`.
    pub fn open(command: &str, timeout: Option<Duration>) -> Result<Self> {
        let (peer, [input, output]) = match command.strip_prefix(SOCKET_PREFIX) {
            // It may be sitting in a debugger, and its end closes the socket.
            Some(path) => (Peer::new(None, timeout.unwrap_or(Duration::MAX)), connect(path)?),
            None => {
                let (family, streams) = start(command)?;
                (Peer::new(Some(family), timeout.unwrap_or(CHILD_TIMEOUT)), streams)
            }
        };
        for stream in [&input, &output] {
            rustix::io::ioctl_fionbio(stream, true).map_err(Error::new)?;
        }
        let (input, output) = (Some(input.into()), BufReader::new(output.into()));
        Ok(Self { input, output, peer, line: Vec::new(), well_behaved: true })
    }

    /// Sends a line of JSON and gives the line that comes back. An error says what the program did.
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
        let timeout = humantime::format_duration(self.peer.timeout);
        Err(match error.kind() {
            ErrorKind::TimedOut => Error::new(format!("gave no answer within {timeout}")).help(
                "it must flush its output after each line; if it is only slow, raise yarnsim.external.timeout",
            ),
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => match self.peer.exit_within(GRACE) {
                Some(status) => Error::new(format!("ended before the run did ({status})")),
                None => Error::new("closed its output"),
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
                    self.peer.wait_for(input, PollFlags::OUT, since)?;
                }
                written => line = &line[written?..],
            }
        }
        Ok(())
    }

    fn receive(&mut self, since: Instant) -> io::Result<()> {
        self.line.clear();
        while self.line.last() != Some(&b'\n') {
            let mut available = match self.output.fill_buf() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if !self.peer.stay_awake(since) {
                        self.peer.wait_for(self.output.get_ref(), PollFlags::IN, since)?;
                    }
                    continue;
                }
                read => read?,
            };
            let taken = available.read_until(b'\n', &mut self.line)?;
            self.output.consume(taken);
            if taken == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            if self.line.len() > limits::LINE_BYTES {
                let cause = format!("wrote a line of over {} MiB", limits::LINE_BYTES >> 20);
                return Err(io::Error::other(cause));
            }
        }
        Ok(())
    }
}

fn start(command: &str) -> Result<(Family, [OwnedFd; 2])> {
    let words = shlex::split(command).ok_or_else(|| Error::new("a quote is not closed"))?;
    let (program, arguments) =
        words.split_first().ok_or_else(|| Error::new("the policy's command is empty"))?;
    Family::start(program, arguments).map_err(|cause| {
        Error::new(format!("cannot start `{program}`: {cause}"))
            .help("no shell reads the command; name the interpreter, as in --external 'python3 policy.py'")
    })
}

fn connect(path: &str) -> Result<[OwnedFd; 2]> {
    let streams =
        UnixStream::connect(path).and_then(|socket| Ok([socket.try_clone()?.into(), socket.into()]));
    streams.map_err(|cause| {
        Error::new(format!("cannot connect: {cause}"))
            .help("the program must be listening before the run starts")
    })
}

impl Drop for Link {
    fn drop(&mut self) {
        self.input = None;
        if self.well_behaved {
            self.peer.exit_within(GRACE);
        }
    }
}
