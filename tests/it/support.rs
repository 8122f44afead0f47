use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// A path in the checkout.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Property tests draw the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1889);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// A scratch folder to run the binary in.
pub struct Folder(TempDir);

/// What a command printed, and its exit code.
#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Runs the binary here. Words are split at blanks, and `@/` stands for the checkout.
    pub fn yarnsim(&self, words: &str) -> Output {
        let root = checkout("").to_string_lossy().into_owned();
        self.yarnsim_with(words.split_whitespace().map(|word| word.replace("@/", &root)))
    }

    /// Runs the binary here, with arguments that may hold blanks.
    pub fn yarnsim_with(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Output {
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_yarnsim"))
            .args(arguments)
            .current_dir(self.0.path())
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Output {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Runs a command that must succeed, and gives its standard output.
    pub fn succeeds(&self, words: &str) -> String {
        let output = self.yarnsim(words);
        assert_eq!(output.code, 0, "yarnsim {words}: {output:#?}");
        output.stdout
    }

    /// Runs a command that must refuse its input with a message that holds each of `parts`.
    pub fn refuses(&self, words: &str, parts: &[&str]) {
        let output = self.yarnsim(words);
        assert_eq!(output.code, 2, "yarnsim {words}: {output:#?}");
        for part in parts {
            assert!(output.stderr.contains(part), "`{part}` is not in: {}", output.stderr);
        }
    }
}
