//! The value of `--external`: a policy that is a program, and its name.

use std::fmt;

use crate::model::{Error, Result};
use crate::policy::Registry;

const UNNAMED: &str = "external";

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub command: String,
}

impl From<String> for Program {
    /// Reads `[NAME=]COMMAND`. No shell reads the command, so it cannot begin by setting a variable.
    fn from(text: String) -> Self {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        let (name, command) =
            text.split_once('=').filter(|(name, _)| is_name(name)).unwrap_or((UNNAMED, &text));
        Self { name: name.to_owned(), command: command.to_owned() }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name != UNNAMED {
            write!(out, "{}=", self.name)?;
        }
        out.write_str(&self.command)
    }
}

/// Only the command line can make a run start a program. A scenario file cannot.
pub fn register(programs: &[Program], registry: Registry) -> Result<Registry> {
    programs.iter().try_fold(registry, |registry, Program { name, command }| {
        if registry.has(name) {
            return Err(Error::new(format!("two policies are named `{name}`"))
                .help("give each program a name of its own, as in --external 'sjf=python3 sjf.py'"));
        }
        Ok(registry.with_program(name, command))
    })
}
