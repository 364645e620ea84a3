//! Other people's tools, with which tests read what Folkways writes. They are installed on first use.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs `tests/python/SCRIPT` with the packages that `tests/python/TOOLS.txt` lists.
pub fn script(tools: &str, script: &str) -> Command {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/python");
    let mut command = Command::new(interpreter(tools, &sources.join(format!("{tools}.txt"))));
    command.arg("-B").arg(sources.join(script)).env("NO_PROXY", "127.0.0.1,localhost");
    command
}

fn interpreter(tools: &str, requirements: &Path) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("python-{tools}"));
    let lock = File::create(folder.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let (python, installed) = (folder.join("bin/python"), folder.join("installed.txt"));
    if fs::read(&installed).ok() != Some(fs::read(requirements).unwrap()) {
        succeed(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&folder));
        succeed(
            Command::new(&python).args(["-m", "pip", "install", "--quiet", "--no-compile", "-r"]).arg(requirements),
        );
        fs::copy(requirements, installed).unwrap();
    }
    python
}

/// What the command printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?} failed\n{stdout}\n{stderr}");
    stdout.into_owned()
}
