//! Opens a file, and unpacks it as it is read if its name says that it is compressed.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Seek};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::InputError;
use super::error::{quoted, quoted_list};

const PACKED: [&str; 4] = ["gz", "zip", "zst", "zstd"];
/// A file may unpack to `ALWAYS_UNPACKED`, and this many times what has been read of it. Prose reaches about 10.
const MAX_RATIO: u64 = 200;
const ALWAYS_UNPACKED: u64 = 32 << 20;

fn last_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// `book.xlsx#Sheet` names a sheet, and `data.zip#file.csv` a file in an archive.
pub fn split_part(path: &Path) -> (PathBuf, Option<&str>) {
    let whole = path.to_str().filter(|_| !path.exists()).unwrap_or_default();
    let mut splits = whole.match_indices('#').map(|(at, _)| (PathBuf::from(&whole[..at]), Some(&whole[at + 1..])));
    splits.find(|(file, _)| file.is_file()).unwrap_or((path.into(), None))
}

/// In lower case, and under any compression: "jsonl" for `A.JSONL.gz`.
pub fn extension(path: &Path) -> String {
    let (file, part) = split_part(path);
    match last_extension(&file) {
        last if !PACKED.contains(&&*last) => last,
        last if last == "zip" => member(&file, part).map_or(last, |(_, name)| last_extension(name.as_ref())),
        _ => last_extension(&file.with_extension("")),
    }
}

fn unreadable(path: &Path, error: impl std::fmt::Display) -> InputError {
    InputError::new(path, None, format!("cannot be read: {error}"))
}

fn open_file(path: &Path) -> Result<File, InputError> {
    let refuse = |problem: String| InputError::new(path, None, problem);
    if path.is_dir() {
        return Err(refuse("this is a folder. Name a file in it.".into()));
    }
    File::open(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => refuse("no such file. Check the path.".into()),
        _ => refuse(format!("cannot be opened: {error}")),
    })
}

pub fn open(path: &Path) -> Result<Box<dyn Read + Send>, InputError> {
    let (path, part) = split_part(path);
    let (file, failed) = (open_file(&path)?, |error| unreadable(&path, error));
    let (packed, input): (_, Box<dyn Read + Send>) = match last_extension(&path).as_str() {
        "gz" => (file.try_clone(), Box::new(Archived(MultiGzDecoder::new(file)))),
        "zst" | "zstd" => (file.try_clone(), Box::new(Archived(zstd::Decoder::new(file).map_err(failed)?))),
        "zip" => {
            let (mut archive, name) = member(&path, part)?;
            let copy = move |mut out| io::copy(&mut Archived(archive.by_name(&name)?), &mut out).map(drop);
            let size = file.metadata().map_err(failed)?.len();
            return Ok(Box::new(Bounded::of_size(piped(copy).map_err(failed)?, size)));
        }
        _ => return Ok(Box::new(file)),
    };
    Ok(Box::new(Bounded { input, packed: Some(packed.map_err(failed)?), unpacked: 0, limit: ALWAYS_UNPACKED }))
}

/// For the formats that are read from their end.
pub fn open_seekable(path: &Path) -> Result<File, InputError> {
    let file = split_part(path).0;
    if !PACKED.contains(&last_extension(&file).as_str()) {
        return open_file(&file);
    }
    let (mut packed, mut copy) = (open(path)?, tempfile::tempfile().map_err(|error| unreadable(path, error))?);
    io::copy(&mut packed, &mut copy).and_then(|_| copy.rewind()).map_err(|error| unreadable(path, error))?;
    Ok(copy)
}

/// The archive, and the name of its one file of data, or of `wanted`.
fn member(path: &Path, wanted: Option<&str>) -> Result<(ZipArchive<File>, String), InputError> {
    let archive = ZipArchive::new(open_file(path)?).map_err(|error| unreadable(path, damaged(error)))?;
    let is_data = |name: &String| {
        let last = name.rsplit('/').next().unwrap_or_default().to_lowercase();
        !last.is_empty() && ![".", "readme", "license", "licence"].iter().any(|start| last.starts_with(start))
    };
    let names = archive.file_names().filter_map(|name| Some(name.ok()?.into_owned())).filter(is_data).collect();
    Ok((archive, one_part(path, names, wanted, "file")?))
}

/// The only one of a file's parts, or the one that is `wanted`.
pub fn one_part(path: &Path, mut names: Vec<String>, wanted: Option<&str>, noun: &str) -> Result<String, InputError> {
    let at = wanted.map_or((names.len() == 1).then_some(0), |it| names.iter().position(|name| name == it));
    let (listed, shown) = (quoted_list(&names), path.display());
    let problem = match (at, wanted, names.first()) {
        (Some(at), ..) => return Ok(names.swap_remove(at)),
        (.., None) => format!("it holds no {noun} with data. Check that it is the right file."),
        (_, Some(name), _) => format!("it has no {noun} {}; found {listed}. Name one of them.", quoted(name)),
        (.., Some(first)) => format!("it holds the {noun}s {listed}. Name one, as in '{shown}#{first}'."),
    };
    Err(InputError::new(path, None, problem))
}

fn damaged(error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("the archive is damaged or cut short ({error}). Fetch it again."))
}

struct Archived<R>(R);

impl<R: Read> Read for Archived<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(damaged)
    }
}

pub struct Bounded<R> {
    input: R,
    /// Its position tells how much has been read.
    packed: Option<File>,
    unpacked: u64,
    limit: u64,
}

fn limit(packed: u64) -> u64 {
    packed.saturating_mul(MAX_RATIO).saturating_add(ALWAYS_UNPACKED)
}

impl<R> Bounded<R> {
    pub fn of_size(input: R, packed: u64) -> Self {
        Self { input, packed: None, unpacked: 0, limit: limit(packed) }
    }
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.unpacked += count as u64;
        if let Some(packed) = self.packed.as_mut().filter(|_| self.unpacked > self.limit) {
            self.limit = limit(packed.stream_position().unwrap_or(0));
        }
        if self.unpacked > self.limit {
            let fix = "If that is right, unpack it first, or save it as CSV.";
            return Err(io::Error::other(format!("it unpacks to over {MAX_RATIO} times its size. {fix}")));
        }
        Ok(count)
    }
}

/// What `write` writes, for libraries whose readers borrow their file.
pub fn piped(write: impl FnOnce(PipeWriter) -> io::Result<()> + Send + 'static) -> io::Result<impl Read + Send> {
    struct Piped(PipeReader, Option<JoinHandle<io::Result<()>>>);

    impl Read for Piped {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let count = self.0.read(buffer)?;
            if let Some(writer) = self.1.take_if(|_| count == 0 && !buffer.is_empty()) {
                writer.join().map_err(|_| io::Error::other("it is damaged, or of a kind that is not known."))??;
            }
            Ok(count)
        }
    }

    let (reader, writer) = io::pipe()?;
    Ok(Piped(reader, Some(thread::Builder::new().spawn(move || write(writer))?)))
}
