//! The benchmark's cases, each a command of the binary. The test suite runs them too, at a tiny size.

mod histories;
mod runs;
mod traces;

use std::fmt;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use yarnsim::model::units::parse_duration_ms;

/// Gives the text about the app of some number.
type Record = fn(u64) -> String;

enum Input {
    /// A file in `benches/scenarios`, and the flags to run it with. One with an `end` grows in length, and
    /// any other by `scale`.
    Scenario(&'static str),
    /// So many apps in one file, between a head and a tail.
    File { apps: u64, around: [&'static str; 2], record: Record },
    /// So many apps in a file each.
    Files { apps: u64, record: Record },
}

pub struct Case {
    pub name: &'static str,
    /// A policy and its mode, or the command that reads a format.
    pub under: &'static str,
    input: Input,
}

/// A case whose files are written.
pub struct Trial {
    folder: TempDir,
    words: Vec<String>,
}

/// What a command got through.
pub struct Done {
    pub size: u64,
    pub unit: &'static str,
    pub heartbeat_ns: Option<f64>,
}

pub fn cases() -> impl Iterator<Item = Case> {
    let runs = runs::ALL.iter().flat_map(|&(name, modes)| {
        modes.iter().map(move |&(under, flags)| Case { name, under, input: Input::Scenario(flags) })
    });
    let file = |under| {
        move |(name, apps, around, record)| Case { name, under, input: Input::File { apps, around, record } }
    };
    let files = |(name, apps, record)| Case { name, under: "import", input: Input::Files { apps, record } };
    runs.chain(traces::ALL.map(file("inspect")))
        .chain(histories::IN_ONE_FILE.map(file("import")))
        .chain(histories::IN_A_FILE_EACH.map(files))
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.name, self.under)
    }
}

impl Case {
    pub fn prepare(&self, scale: f64) -> Trial {
        let folder = TempDir::new().unwrap();
        let (path, numbers) = (folder.path().join("in"), |apps| 1..=(apps as f64 * scale).ceil() as u64);
        let command = match self.under {
            "import" => "import in --json --nodes 200 --out trace.jsonl --force".to_owned(),
            _ => "inspect in --json".to_owned(),
        };
        let command = match self.input {
            Input::Scenario(flags) => {
                let scenarios = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/scenarios");
                std::fs::copy(scenarios.join(format!("{}.json", self.name)), &path).unwrap();
                let scenario: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
                let size = match scenario["end"].as_str().map(|end| parse_duration_ms(end).unwrap()) {
                    Some(end_ms) => format!("end={}", (end_ms as f64 * scale) as u64),
                    None => format!("scale={scale}"),
                };
                format!("run in {flags} --set {size} --no-heartbeats --out out --force")
            }
            Input::File { apps, around: [head, tail], record } => {
                let mut file = BufWriter::new(File::create(path).unwrap());
                let texts =
                    [head.to_owned()].into_iter().chain(numbers(apps).map(record)).chain([tail.to_owned()]);
                texts.for_each(|text| file.write_all(text.as_bytes()).unwrap());
                file.flush().unwrap();
                command
            }
            Input::Files { apps, record } => {
                std::fs::create_dir(&path).unwrap();
                numbers(apps)
                    .for_each(|app| std::fs::write(path.join(app.to_string()), record(app)).unwrap());
                command
            }
        };
        Trial { folder, words: command.split_whitespace().map(str::to_owned).collect() }
    }
}

impl Trial {
    /// Panics if the command fails, skips a part of its input or gets nothing done.
    pub fn run(&self) -> Done {
        let mut command = Command::new(env!("CARGO_BIN_EXE_yarnsim"));
        let output = command.args(&self.words).current_dir(&self.folder).output().unwrap();
        assert!(output.status.success(), "{:?}: {}", self.words, String::from_utf8_lossy(&output.stderr));
        let json = std::fs::read(self.folder.path().join("out/summary.json")).unwrap_or(output.stdout);
        let answer: Value = serde_json::from_slice(&json).unwrap();
        let (size, unit) = match self.words[0].as_str() {
            "run" => (&answer["containers"]["allocated"], "containers"),
            "import" => (&answer["fit"]["all"]["apps"], "apps"),
            _ => (&answer["apps"], "apps"),
        };
        let (size, skipped) = (size.as_u64().unwrap_or(0), &answer["skipped"]);
        let is_whole = *skipped == 0 || skipped.as_array().is_some_and(Vec::is_empty);
        assert!(size > 0 && is_whole, "{:?}: {answer:#}", self.words);
        Done { size, unit, heartbeat_ns: answer["heartbeat_latency_ns"]["mean"].as_f64() }
    }
}
