//! A child process and everything that it starts, none of which outlives its run.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

/// Leads the child's process group, and kills that group when its own input ends. The input ends
/// however this process does, by Ctrl-C or `kill -9` too, so no signal handler is needed.
const GUARD_SCRIPT: &str = "trap '' HUP INT TERM; read line; kill -s KILL 0";

pub(super) struct Family {
    guard: Child,
    child: Option<Child>,
}

impl Family {
    /// Also gives the child's standard input and output.
    pub fn start(program: &str, arguments: &[String]) -> io::Result<(Self, [OwnedFd; 2])> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD_SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut family = Self { guard: guard.process_group(0).spawn()?, child: None };
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let child = family.child.insert(command.process_group(family.guard.id().cast_signed()).spawn()?);
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(ErrorKind::BrokenPipe)?;
        Ok((family, [input.into(), output.into()]))
    }

    pub fn exit_within(&mut self, patience: Duration) -> Option<ExitStatus> {
        let (child, since) = (self.child.as_mut()?, Instant::now());
        loop {
            match child.try_wait() {
                Ok(None) if since.elapsed() < patience => std::thread::sleep(Duration::from_millis(1)),
                status => return status.ok().flatten(),
            }
        }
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
