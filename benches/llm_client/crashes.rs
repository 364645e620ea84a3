//! One crawl through hard kills and a full disk, beside the same crawl left alone.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Deserialize;

use crate::product::{DONE, FAILED, FREE, Scratch};
use crate::stand_in::{StandIn, Terms};
use crate::wording::endless;
use crate::{Options, Report, Result};

/// No more than this is in flight, so no crash may waste more.
const CONCURRENCY: u64 = 64;
const LATEST_KILL_MS: u64 = 500;
/// What the full disk has free at first.
const ROOM_BYTES: u64 = 3 << 20;

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct RawRow {
    concept: String,
    culture: String,
    assertion: String,
    freq: u64,
    source: Source,
}

/// It leaves out the reply's number, which follows the order of arrival.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    question: String,
    sample: u32,
    round: u32,
}

/// Checks the store after each crash.
struct Audit<'a> {
    scratch: &'a Scratch,
    service: &'a StandIn,
    stored: u64,
    /// Requests that were billed and are not stored.
    wasted: u64,
}

impl Audit<'_> {
    /// What the last run wasted. It fails if the store does not open, or has lost a reply.
    fn check(&mut self) -> Result<u64> {
        let accepted = self.service.accepted_in_the_end();
        let store = self.scratch.dataset().join("store.sqlite");
        let stored = if accepted == 0 && !store.exists() { 0 } else { self.scratch.status()?.requests };
        if stored < self.stored {
            return Err(format!("the stored replies fell from {} to {stored}", self.stored).into());
        }
        let wasted = accepted.checked_sub(stored + self.wasted).ok_or("more replies are stored than were bought")?;
        (self.stored, self.wasted) = (stored, self.wasted + wasted);
        Ok(wasted)
    }
}

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    // At most about 1,070 replies come a second, so these outlast the kills and the full disk.
    let seeds = 300 + options.kills * 27;
    let flags = format!("{FREE} --concurrency {CONCURRENCY} --max-subjects {seeds}");
    let start = |delay_ms| {
        StandIn::start(Terms { delay_ms, ..Terms::default() }, move |question| {
            endless(question.subject, crc32fast::hash(question.body).into(), seeds)
        })
    };
    let (calm, scratch, service) = (Scratch::new(seeds)?, Scratch::new(seeds)?, start(20..100)?);
    calm.crawl(&start(0..0)?, &flags)?.exits(DONE)?;

    report.table(&["event", "replies stored after it", "bought again", "most in one crash", "bound for one crash"]);
    let mut audit = Audit { scratch: &scratch, service: &service, stored: 0, wasted: 0 };
    let mut row = |event: String, stored: u64, wasted: &[u64], bound: u64| {
        let (all, most) = (wasted.iter().sum(), wasted.iter().copied().max().unwrap_or(0));
        let cells = [format!("stand-in, {event}")].into_iter().chain([stored, all, most, bound].map(|n| n.to_string()));
        report.row(&Vec::from_iter(cells), Some(most <= bound));
    };
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut wasted = Vec::new();
    for _ in 0..options.kills {
        let mut crawl = scratch.crawl(&service, &flags)?;
        let moment = crawl.started + Duration::from_millis(random.gen_range(0..LATEST_KILL_MS));
        crawl.until(|| Instant::now() >= moment)?;
        drop(crawl);
        wasted.push(audit.check()?);
    }
    row(format!("{} hard kills", options.kills), audit.stored, &wasted, CONCURRENCY);

    let (how, wasted) = fill_the_disk(&mut audit, &flags)?;
    row(format!("a full disk ({how})"), audit.stored, &[wasted], CONCURRENCY);

    scratch.crawl(&service, &flags)?.exits(DONE)?;
    let wasted = audit.check()?;
    row("the run to the end".into(), audit.stored, &[wasted], 0);

    let (rows, expected) = (raw_table(&scratch)?, raw_table(&calm)?);
    let store = rusqlite::Connection::open(scratch.dataset().join("store.sqlite"))?;
    let integrity: String = store.query_row("PRAGMA integrity_check", [], |row| row.get(0))?;
    let is_same = !rows.is_empty() && rows == expected && audit.stored == calm.status()?.requests;
    report.table(&["check", "result"]);
    let verdict = format!("{}, {} rows", if is_same { "equal" } else { "different" }, rows.len());
    report.row(&["stand-in, the raw table beside an undisturbed run's".into(), verdict], Some(is_same));
    report.row(&["stand-in, SQLite's integrity check".into(), integrity.clone()], Some(integrity == "ok"));
    Ok(())
}

fn raw_table(scratch: &Scratch) -> Result<Vec<RawRow>> {
    let table = scratch.output("export --table raw")?;
    let mut rows = table.lines().map(serde_json::from_str).collect::<serde_json::Result<Vec<RawRow>>>()?;
    rows.sort_unstable();
    Ok(rows)
}

/// Crawls until the disk is full, and audits the store while it still is. It says how the disk was made full.
fn fill_the_disk(audit: &mut Audit<'_>, flags: &str) -> Result<(&'static str, u64)> {
    let scratch = audit.scratch;
    let (dataset, aside) = (scratch.dataset(), scratch.path("aside"));
    fs::create_dir_all(&dataset)?;
    let bytes = copy_files(&dataset, &aside)? + ROOM_BYTES;
    let disk = SmallDisk::mount(&dataset, bytes);
    let mut command = scratch.crawl_command(audit.service, flags)?;
    match disk {
        Some(_) => drop(copy_files(&aside, &dataset)?),
        None => limit_file_size(&mut command, ROOM_BYTES),
    }
    let mut crawl = scratch.start(command)?;
    crawl.exits(FAILED)?;
    if !crawl.stderr().contains("space") {
        return Err(format!("the error does not name the full disk: {}", crawl.stderr()).into());
    }
    let wasted = audit.check()?;
    let Some(disk) = disk else { return Ok(("RLIMIT_FSIZE", wasted)) };
    fs::remove_dir_all(&aside)?;
    copy_files(&dataset, &aside)?;
    drop(disk);
    fs::remove_dir_all(&dataset)?;
    fs::rename(&aside, &dataset)?;
    Ok(("tmpfs", wasted))
}

/// Gives the bytes copied.
fn copy_files(from: &Path, to: &Path) -> io::Result<u64> {
    fs::create_dir_all(to)?;
    let copy = |entry: fs::DirEntry| {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_files(&from, &to) } else { fs::copy(from, to) }
    };
    fs::read_dir(from)?.map(|entry| entry.and_then(copy)).sum()
}

fn limit_file_size(command: &mut Command, bytes: u64) {
    // SAFETY: both calls are plain system calls, which are allowed between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            rlimit::Resource::FSIZE.set(bytes, bytes)
        });
    }
}

/// A tmpfs over a folder, until it is dropped.
struct SmallDisk(CString);

impl SmallDisk {
    /// `None` where mounting is not allowed.
    #[cfg(target_os = "linux")]
    fn mount(folder: &Path, bytes: u64) -> Option<Self> {
        let folder = CString::new(folder.as_os_str().as_bytes()).ok()?;
        let (kind, size) = (c"tmpfs", CString::new(format!("size={bytes}")).ok()?);
        // SAFETY: each pointer is to a terminated string that outlives the call.
        let code = unsafe { libc::mount(kind.as_ptr(), folder.as_ptr(), kind.as_ptr(), 0, size.as_ptr().cast()) };
        (code == 0).then(|| Self(folder))
    }

    #[cfg(not(target_os = "linux"))]
    fn mount(_: &Path, _: u64) -> Option<Self> {
        None
    }
}

#[cfg(target_os = "linux")]
impl Drop for SmallDisk {
    fn drop(&mut self) {
        // SAFETY: the pointer is to a terminated string that outlives the call.
        unsafe { libc::umount2(self.0.as_ptr(), libc::MNT_DETACH) };
    }
}
