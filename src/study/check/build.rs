//! Asking a build of yarnsim about a scenario. It may be of another release, so only its commands are used.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::baseline::{Baseline, Entry};
use super::sample::Sample;
use crate::input::scenario::Scenario;
use crate::model::{Error, Result};

const SCENARIO: &str = "scenario.json";

/// One side of the gate.
#[derive(Clone, Debug)]
pub(crate) struct Build {
    binary: PathBuf,
    /// The command of its policy, if that is a program.
    pub(super) program: Option<String>,
}

impl Build {
    /// The running binary.
    pub fn this(program: Option<String>) -> Result<Self> {
        let binary = std::env::current_exe()
            .map_err(|error| Error::new(format!("cannot find this program's file: {error}")))?;
        Ok(Self { binary, program })
    }

    /// What to hold this one against, if a binary or a program is named for that.
    pub fn other(&self, binary: Option<&Path>, program: Option<String>) -> Result<Option<Self>> {
        let binary = match binary {
            None if program.is_none() => return Ok(None),
            None => self.binary.clone(),
            Some(binary) if binary.is_dir() => {
                return Err(Error::io(binary, "--against takes a binary, not a folder"));
            }
            Some(binary) => binary.canonicalize().map_err(|error| Error::io(binary, error))?,
        };
        if let Some(own) = &self.program
            && program.as_deref().is_none_or(|other| resolved(other) == resolved(own))
        {
            return Err(Error::new(format!("both sides would run `{own}`, so no change in it could show"))
                .help(
                    "name a copy of the program as it was, as in --against-external 'python3 main/policy.py'",
                ));
        }
        Ok(Some(Self { binary, program }))
    }
}

/// A command's words, with each file under its one true name.
fn resolved(command: &str) -> Vec<PathBuf> {
    let words = shlex::split(command).unwrap_or_default().into_iter().map(PathBuf::from);
    words.map(|word| word.canonicalize().unwrap_or(word)).collect()
}

/// A scenario in a temporary folder, where builds can read it and leave their answers.
pub(super) struct Scratch {
    folder: TempDir,
    skips_idle: bool,
}

impl Scratch {
    pub fn new(scenario: &Scenario, skips_idle: bool) -> Result<Self> {
        let json = serde_json::to_vec(scenario).map_err(Error::new)?;
        let folder = TempDir::new()
            .and_then(|folder| std::fs::write(folder.path().join(SCENARIO), json).map(|()| folder));
        Ok(Self { folder: folder.map_err(|error| Error::io(std::env::temp_dir(), error))?, skips_idle })
    }

    /// Gives what a command printed. `flags` follow the scenario.
    fn ask<'a>(
        &self,
        build: &Build,
        verb: &str,
        flags: impl IntoIterator<Item = &'a OsStr>,
    ) -> Result<Vec<u8>> {
        let mut command = Command::new(&build.binary);
        command.arg(verb).arg(self.folder.path().join(SCENARIO)).args(flags);
        command.args(build.program.iter().map(|program| format!("--external={program}")));
        command.args((self.skips_idle && verb == "check").then_some("--skip-idle"));
        let output = command
            .output()
            .map_err(|error| Error::io(&build.binary, format_args!("cannot run it: {error}")))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let line = said.lines().find(|line| line.starts_with("error")).or(said.lines().next()).unwrap_or("");
        Err(unfit(build, format!("it failed ({}) {line}", output.status).trim_end()))
    }

    /// Each sample is a new process. Where a process happens to lie in memory sways its speed, and samples
    /// from one process would all be swayed alike.
    pub fn sample(&self, build: &Build) -> Result<Sample> {
        let sample = serde_json::from_slice::<Sample>(&self.ask(build, "check", ["--sample".as_ref()])?).ok();
        sample.filter(|sample| sample.heartbeat_ns > 0.0).ok_or_else(|| unfit(build, "it timed no heartbeat"))
    }

    /// What a build would record in a baseline, but for latency.
    pub fn entry(&self, build: &Build) -> Result<Entry> {
        let path = self.folder.path().join("baseline.json");
        let flags = ["--update", "--counters-only", "--baseline"].map(OsStr::new);
        self.ask(build, "check", flags.into_iter().chain([path.as_os_str()]))?;
        Baseline::read(&path)?.into_only_entry().ok_or_else(|| unfit(build, "it recorded no baseline"))
    }

    /// A new result folder of this name, with a build's decisions.
    pub fn results(&self, build: &Build, name: &str) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        let flags = ["--decisions", "--no-heartbeats", "--out"].map(OsStr::new);
        self.ask(build, "run", flags.into_iter().chain([path.as_os_str()])).map(|_| path.clone())
    }
}

fn unfit(build: &Build, cause: &str) -> Error {
    Error::io(&build.binary, cause).help("it must be a build of yarnsim that can run this scenario")
}
