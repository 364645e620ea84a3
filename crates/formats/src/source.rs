//! An open text file: decoded, numbered by line, and read in flat memory with a little lookahead.

use std::collections::VecDeque;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use super::decode::{Decoder, count_lines};
use super::{InputError, Mapping, binary_tables, unpack};

/// The most that one line, table row or JSON record may hold.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
/// The most that a file which is held in memory whole may hold.
const MAX_SMALL_FILE_BYTES: usize = 16 << 20;
/// A line takes far more memory than its bytes. A spreadsheet may write a million empty ones.
const MAX_HELD_LINES: u64 = 2_000_000;
const LOOKAHEAD_LINES: usize = 200;

/// Reads a small text file, such as settings or a prompt, with `\n` line ends.
pub fn read_text(path: &Path) -> Result<String, InputError> {
    Source::open(path)?.small().into_text()
}

#[derive(Clone)]
pub struct Line {
    pub number: u64,
    pub text: String,
}

pub struct Source {
    path: PathBuf,
    decoder: Decoder,
    block: String,
    position: usize,
    line: u64,
    ahead: VecDeque<Line>,
    bytes_read: usize,
    max_bytes: Option<usize>,
    /// `None` where the command cannot map columns.
    pub(super) map: Option<Vec<Mapping>>,
    /// It was a binary table, so its separator and quotes are beyond doubt.
    pub(super) is_exact: bool,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, InputError> {
        match unpack::extension(path).as_str() {
            "xls" | "xlsb" | "ods" | "numbers" => {
                Err(InputError::new(path, None, "this kind of workbook is not read. Save it as .xlsx or as CSV."))
            }
            extension if binary_tables::is_binary_table(extension) => {
                Ok(Self { is_exact: true, ..Self::new(path, binary_tables::open(path)?) })
            }
            _ => Ok(Self::new(path, unpack::open(path)?)),
        }
    }

    pub fn mapped(self, map: &[Mapping]) -> Self {
        Self { map: Some(map.to_vec()), ..self }
    }

    pub(super) fn map(&self) -> &[Mapping] {
        self.map.as_deref().unwrap_or_default()
    }

    pub fn from_bytes(label: &Path, bytes: &[u8]) -> Self {
        Self::new(label, Cursor::new(bytes.to_vec()))
    }

    fn new(path: &Path, input: impl Read + Send + 'static) -> Self {
        Self {
            path: path.to_owned(),
            decoder: Decoder::new(path, Box::new(input)),
            block: String::new(),
            position: 0,
            line: 1,
            ahead: VecDeque::new(),
            bytes_read: 0,
            max_bytes: None,
            map: None,
            is_exact: false,
        }
    }

    /// Bounds the file's size, for readers that keep all of it.
    pub fn small(self) -> Self {
        self.at_most(MAX_SMALL_FILE_BYTES)
    }

    pub fn at_most(self, max_bytes: usize) -> Self {
        Self { max_bytes: Some(max_bytes), ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn error(&self, line: u64, problem: impl Into<String>) -> InputError {
        InputError::new(&self.path, Some(line), problem)
    }

    /// All the text, for a source that has not been previewed.
    pub fn into_text(mut self) -> Result<String, InputError> {
        while self.read_more()? {}
        Ok(self.block)
    }

    /// The number of the line on which [`Self::available`] starts.
    pub(super) fn line(&self) -> u64 {
        self.line
    }

    /// The buffered text after any lookahead, whatever its lines. It is empty only at the end.
    pub(super) fn available(&mut self) -> Result<&str, InputError> {
        if self.position == self.block.len() {
            self.read_more()?;
        }
        Ok(&self.block[self.position..])
    }

    /// Doubles the buffered text, so that parsing it again each time stays linear. False at the end of the file.
    pub(super) fn read_more(&mut self) -> Result<bool, InputError> {
        self.block.drain(..std::mem::take(&mut self.position));
        let before = self.block.len();
        while self.block.len() <= 2 * before {
            let Some(block) = self.decoder.next_block()? else { break };
            self.check_size(&block)?;
            self.block.push_str(&block);
        }
        Ok(self.block.len() > before)
    }

    fn check_size(&mut self, block: &str) -> Result<(), InputError> {
        let Some(max_bytes) = self.max_bytes else { return Ok(()) };
        self.bytes_read += block.len();
        let limit = if self.bytes_read > max_bytes {
            format!("{} MiB", max_bytes >> 20)
        } else if self.decoder.lines > MAX_HELD_LINES {
            format!("{MAX_HELD_LINES} lines")
        } else {
            return Ok(());
        };
        let problem = format!("the file is over the limit of {limit}. Check that it is the right one.");
        Err(InputError::new(&self.path, None, problem))
    }

    pub(super) fn consume(&mut self, bytes: usize) {
        self.line += count_lines(&self.block[self.position..][..bytes]);
        self.position += bytes;
    }

    pub fn next_line(&mut self) -> Result<Option<Line>, InputError> {
        match self.ahead.pop_front() {
            Some(line) => Ok(Some(line)),
            None => self.read_line(),
        }
    }

    /// The coming lines that are neither blank nor comments. They stay unread.
    pub fn preview(&mut self) -> Result<Vec<Line>, InputError> {
        let (mut lines, mut bytes) = (Vec::new(), 0);
        for index in 0.. {
            if lines.len() == LOOKAHEAD_LINES || bytes > MAX_RECORD_BYTES {
                break;
            }
            if index == self.ahead.len() {
                let Some(line) = self.read_line()? else { break };
                self.ahead.push_back(line);
            }
            let line = &self.ahead[index];
            bytes += line.text.len() + size_of::<Line>();
            if !is_filler(&line.text) {
                lines.push(line.clone());
            }
        }
        Ok(lines)
    }

    /// Passes over the previewed lines above line `number`.
    pub fn skip_to(&mut self, number: u64) {
        self.ahead.retain(|line| line.number >= number);
    }

    fn read_line(&mut self) -> Result<Option<Line>, InputError> {
        let (number, mut text) = (self.line, String::new());
        loop {
            let rest = self.available()?;
            if rest.is_empty() && text.is_empty() {
                return Ok(None);
            }
            let end = rest.find('\n');
            let is_whole = end.is_some() || rest.is_empty();
            text.push_str(&rest[..end.unwrap_or(rest.len())]);
            let length = end.map_or(rest.len(), |end| end + 1);
            self.consume(length);
            if text.len() > MAX_RECORD_BYTES {
                let limit = MAX_RECORD_BYTES >> 20;
                return Err(self.error(number, format!("the line is over {limit} MiB long. Put one row on a line.")));
            }
            if is_whole {
                return Ok(Some(Line { number, text }));
            }
        }
    }
}

/// Whether the name says that it is a table.
pub fn is_sheet(path: &Path) -> bool {
    let extension = unpack::extension(path);
    matches!(&*extension, "csv" | "tsv") || binary_tables::is_binary_table(&extension)
}

/// Whether the name says that it is a table or JSON.
pub fn holds_records(path: &Path) -> bool {
    is_sheet(path) || matches!(&*unpack::extension(path), "json" | "jsonl" | "ndjson")
}

/// Whether a line is blank, a code fence or plainly a comment. `#MeToo` is not plainly one.
pub fn is_filler(line: &str) -> bool {
    let line = line.trim();
    let is_comment = line.strip_prefix('#').is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '#']));
    let is_fence = line.strip_prefix("```").is_some_and(|language| language.chars().all(char::is_alphanumeric));
    line.is_empty() || is_comment || is_fence
}
