//! Runs the binary under test in a scratch folder, and watches it. Every wait has a deadline.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::Deserialize;
use tempfile::TempDir;

use crate::Result;
use crate::stand_in::StandIn;
use crate::wording::concept;

/// A price of nothing lifts the default limit on requests.
pub const FREE: &str = "--price-in 0 --price-out 0";
pub const DONE: i32 = 0;
pub const FAILED: i32 = 1;
pub const CAPPED: i32 = 3;
pub const INTERRUPTED: i32 = 130;
const POLL: Duration = Duration::from_millis(5);
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Scratch {
    folder: TempDir,
}

#[derive(Deserialize)]
pub struct Status {
    pub requests: u64,
    pub raw: u64,
}

impl Scratch {
    /// A folder with `seeds` seed concepts. It is under `target`, since the system's temporary folder may be in memory.
    pub fn new(seeds: u64) -> Result<Self> {
        let scratch = Self { folder: TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))? };
        fs::write(scratch.path("seeds.txt"), (0..seeds).map(|index| concept(index) + "\n").collect::<String>())?;
        Ok(scratch)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn dataset(&self) -> PathBuf {
        self.path("dataset")
    }

    /// `args` are split at spaces. The user's own key, service and queue are never passed on.
    pub fn command(&self, args: &str) -> Result<Command> {
        let binary = std::env::var_os("FOLKWAYS").unwrap_or_else(|| env!("CARGO_BIN_EXE_folkways").into());
        let mut command = Command::new(Path::new(&binary).canonicalize()?);
        command.args(args.split_whitespace()).arg("--dataset").arg(self.dataset());
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        command
            .env_remove("FOLKWAYS_QUEUE")
            .env_remove("OPENAI_API_KEY")
            .env_remove("OPENAI_BASE_URL")
            .env("NO_PROXY", "127.0.0.1");
        Ok(command)
    }

    pub fn crawl_command(&self, service: &StandIn, flags: &str) -> Result<Command> {
        self.command(&format!("crawl --concepts seeds.txt --model stand-in --base-url {} {flags}", service.url))
    }

    pub fn crawl(&self, service: &StandIn, flags: &str) -> Result<Running> {
        self.start(self.crawl_command(service, flags)?)
    }

    pub fn start(&self, mut command: Command) -> Result<Running> {
        let log = self.path("stderr.txt");
        command.stdout(Stdio::null()).stderr(File::create(&log)?);
        let started = Instant::now();
        Ok(Running { child: command.spawn()?, started, log, patience: PATIENCE, peak_kib: 0 })
    }

    pub fn output(&self, args: &str) -> Result<String> {
        let output = self.command(args)?.output()?;
        if !output.status.success() {
            return Err(format!("`{args}` failed: {}", String::from_utf8_lossy(&output.stderr)).into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }

    pub fn status(&self) -> Result<Status> {
        Ok(serde_json::from_str(&self.output("status --json")?)?)
    }
}

/// Dropping it kills the process.
pub struct Running {
    child: Child,
    log: PathBuf,
    pub started: Instant,
    /// How long after its start waiting for it gives up.
    pub patience: Duration,
    /// The kernel's high-water mark of resident memory, as last seen.
    pub peak_kib: u64,
}

impl Running {
    /// Waits until `reached` or the process ends. It gives the exit status in the second case.
    pub fn until_or_exit(&mut self, mut reached: impl FnMut() -> bool) -> Result<Option<ExitStatus>> {
        loop {
            let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap_or_default();
            let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
            self.peak_kib = self.peak_kib.max(peak.map_or(Ok(0), str::parse)?);
            let exit = self.child.try_wait()?;
            if exit.is_some() || reached() {
                return Ok(exit);
            }
            if self.started.elapsed() > self.patience {
                return Err(format!("still running after {:?}: {}", self.patience, self.stderr()).into());
            }
            sleep(POLL);
        }
    }

    pub fn until(&mut self, reached: impl FnMut() -> bool) -> Result<()> {
        match self.until_or_exit(reached)? {
            Some(exit) => Err(format!("it ended too soon ({exit}): {}", self.stderr()).into()),
            None => Ok(()),
        }
    }

    pub fn exits(&mut self, code: i32) -> Result<()> {
        match self.until_or_exit(|| false)?.and_then(|exit| exit.code()) {
            Some(found) if found == code => Ok(()),
            found => Err(format!("the exit code is {found:?} and not {code}: {}", self.stderr()).into()),
        }
    }

    pub fn interrupt(&self) {
        self.signal(libc::SIGINT);
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: it takes no pointer, and the child has not been reaped, so the id is still its own.
        unsafe { libc::kill(self.child.id().cast_signed(), signal) };
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
