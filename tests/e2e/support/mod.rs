//! A scratch folder to run `folkways` in, and a scripted service for it to talk to.

pub mod batches;
pub mod crawling;
#[cfg_attr(not(feature = "queue"), allow(dead_code))]
pub mod postgres;
pub mod python;
mod service;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Mutex;

use serde_json::Value;
pub use service::*;
use tempfile::TempDir;

pub struct Scratch {
    folder: TempDir,
    /// Stands for the folder in which the user's services are remembered.
    state: TempDir,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), state: TempDir::new().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// Copies what is in the folder `from` into the folder `to`.
    pub fn copy(&self, from: &Path, to: &str) -> &Self {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let name = Path::new(to).join(entry.file_name());
            match entry.path().is_dir() {
                true => self.copy(&entry.path(), name.to_str().unwrap()),
                false => self.write(name.to_str().unwrap(), fs::read(entry.path()).unwrap()),
            };
        }
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A stand-in has no price, so a command that can ask one gets a limit on requests that it never reaches.
    pub fn command(&self, args: &str) -> Command {
        let mut words = Vec::from_iter(args.split_whitespace());
        let takes_limit = |depth: usize| {
            static KNOWN: Mutex<BTreeMap<String, Option<bool>>> = Mutex::new(BTreeMap::new());
            *KNOWN.lock().unwrap().entry(words[..depth].join(" ")).or_insert_with(|| {
                let help = self.as_typed("help").args(&words[..depth]).output().unwrap();
                help.status.success().then(|| String::from_utf8(help.stdout).unwrap().contains("--max-requests <"))
            })
        };
        let deepest = words.iter().take(2).take_while(|word| !word.starts_with('-')).count();
        let (depth, takes_limit) = (0..=deepest).rev().find_map(|depth| Some((depth, takes_limit(depth)?))).unwrap();
        if takes_limit && !args.contains("--max-requests") {
            words.insert(depth, "--max-requests=1000000");
        }
        self.as_typed(&words.join(" "))
    }

    /// `args` are split at spaces. The user's own key, service and queue are never passed on.
    pub fn as_typed(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_folkways"));
        command.args(args.split_whitespace()).current_dir(self.folder.path()).stdin(Stdio::null());
        command
            .env_remove("FOLKWAYS_QUEUE")
            .env_remove("OPENAI_API_KEY")
            .env_remove("OPENAI_BASE_URL")
            .env_remove("RUST_LOG")
            .env("XDG_STATE_HOME", self.state.path())
            .env("NO_PROXY", "127.0.0.1");
        command
    }

    pub fn run(&self, args: &str) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// Runs `args` with no limit added, and with these variables.
    pub fn run_with(&self, args: &str, variables: &[(&str, &str)]) -> Ran {
        self.as_typed(args).envs(variables.iter().copied()).output().unwrap().into()
    }

    pub fn status(&self) -> Value {
        self.run("status --json").exits(0).json()
    }

    pub fn table(&self, table: &str) -> Vec<Value> {
        json_lines(&self.run(&format!("export --table {table}")).exits(0).stdout)
    }

    /// The lines of the default dataset's `assertions.jsonl`.
    pub fn claims(&self) -> Vec<Value> {
        json_lines(&self.read("outputs/default/assertions.jsonl"))
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn warns(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in: {}", self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
