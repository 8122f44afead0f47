use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// The result of anything that can meet bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file, and a line and column in it if they are known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The file as the user named it; empty if there is none.
    pub file: Arc<str>,
    /// Counted from 1; 0 if unknown.
    pub line: u64,
    /// Counted from 1; 0 if unknown.
    pub column: u64,
}

impl Place {
    /// A whole file.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self { file: path.as_ref().to_string_lossy().into(), line: 0, column: 0 }
    }

    /// A line of the same file.
    #[must_use]
    pub fn line(&self, line: u64) -> Self {
        self.position(line, 0)
    }

    /// A line and column of the same file.
    #[must_use]
    pub fn position(&self, line: u64, column: u64) -> Self {
        Self { file: self.file.clone(), line, column }
    }

    /// An error here.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        Error::new(cause).at(self)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.file)?;
        [self.line, self.column].into_iter().take_while(|&n| n > 0).try_for_each(|n| write!(out, ":{n}"))
    }
}

/// Whose fault an error is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or a flag says something that cannot be used.
    Input,
    /// The system could not read or write a file, or start a thread or a program.
    Io,
    /// The input is past one of the [`limits`](super::limits).
    Limit,
    /// A policy broke one of the engine's rules.
    Policy,
    /// A fault of yarnsim itself.
    Internal,
}

/// Something that stops a command: where it is, what caused it and, if known, what to try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    place: Place,
    cause: String,
    help: Option<String>,
}

impl Error {
    /// An error in the input, which has no place yet.
    pub fn new(cause: impl fmt::Display) -> Self {
        let (kind, place) = (ErrorKind::Input, Place::default());
        Self(Box::new(Details { kind, place, cause: cause.to_string(), help: None }))
    }

    /// A failure to read or write `path`.
    pub fn io(path: impl AsRef<Path>, cause: impl fmt::Display) -> Self {
        Place::file(path).error(cause).of_kind(ErrorKind::Io)
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The same error, of another kind.
    #[must_use]
    pub fn of_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Gives the error a place, unless it has one already.
    #[must_use]
    pub fn at(mut self, place: &Place) -> Self {
        if self.0.place.file.is_empty() {
            self.0.place = place.clone();
        }
        self
    }

    /// Says what the cause is about, in front of it.
    #[must_use]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.cause = format!("{subject}: {}", self.0.cause);
        self
    }

    /// Adds what the user can try.
    #[must_use]
    pub fn help(mut self, help: impl fmt::Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    /// Suggests the name closest to `written`, or lists the names if none is close.
    #[must_use]
    pub fn expecting<'a>(self, written: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        match suggestion(written, known.iter().copied()) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None if known.is_empty() => self,
            None => self.help(format!("expected one of: {}", known.join(", "))),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.place.file.is_empty() {
            write!(out, "{}: ", self.0.place)?;
        }
        out.write_str(&self.0.cause)?;
        self.0.help.iter().try_for_each(|help| write!(out, "\n  help: {help}"))
    }
}

impl std::error::Error for Error {}

/// The known name that `written` is most likely a misspelling of.
pub fn suggestion<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = written.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&written, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// Refuses a stored file whose format is later than the `known` one.
pub fn require_known_version(version: u64, known: impl Into<u64>) -> Result<()> {
    let known = known.into();
    if version > known {
        return Err(Error::new(format!(
            "format version {version} needs a newer yarnsim; this one reads up to {known}"
        )));
    }
    Ok(())
}
