//! Turns a stream of bytes into blocks of text with `\n` line ends, or says why the bytes are not text.
//!
//! It never seeks, so pipes work. A file that starts as plain ASCII settles its encoding at the first other byte.

mod legacy;

use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use legacy::{Decoded, MIXED, decode_with};

use super::InputError;

pub(super) const BLOCK_BYTES: usize = 64 << 10;

const SAVE_AS_TEXT: &str = "Save it as CSV, JSONL or plain text, in UTF-8.";
const UNPACK: &str = "Unpack it first.";

/// The first bytes of files that get mistaken for text, with their names and cures.
const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (b"\x1f\x8b", "compressed with gzip", UNPACK),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK),
    (b"\xfd7zXZ\0", "compressed with xz", UNPACK),
    (b"BZh91AY&SY", "compressed with bzip2", UNPACK),
    (b"7z\xbc\xaf\x27\x1c", "a 7z archive", UNPACK),
    (b"PK\x03\x04", "a zip archive", UNPACK),
    (b"\xd0\xcf\x11\xe0", "an old Excel or Word file (xls, doc)", SAVE_AS_TEXT),
    (b"PAR1\x15", "a Parquet file", SAVE_AS_TEXT),
    (b"ARROW1\0", "an Arrow file", SAVE_AS_TEXT),
    (b"SQLite format 3\0", "an SQLite database", SAVE_AS_TEXT),
    (b"%PDF-", "a PDF", SAVE_AS_TEXT),
    (b"{\\rtf", "rich text (RTF)", SAVE_AS_TEXT),
    (b"\xff\xfe\0\0", "in UTF-32", "Save it as UTF-8."),
    (b"\0\0\xfe\xff", "in UTF-32", "Save it as UTF-8."),
    (b"version https://git-lfs.", "a Git LFS pointer, not the data", "Fetch the data with `git lfs pull`."),
];

enum Encoding {
    Unread,
    AsciiSoFar,
    Utf8,
    Windows1252,
    Legacy(encoding_rs::Decoder),
    Utf16(encoding_rs::Decoder),
}

pub(super) struct Decoder {
    path: PathBuf,
    input: Box<dyn Read + Send>,
    encoding: Encoding,
    undecoded: Vec<u8>,
    after_carriage_return: bool,
    line: u64,
    finished: bool,
}

impl Decoder {
    pub fn new(path: &Path, input: Box<dyn Read + Send>) -> Self {
        Self {
            path: path.to_owned(),
            input,
            encoding: Encoding::Unread,
            undecoded: Vec::new(),
            after_carriage_return: false,
            line: 1,
            finished: false,
        }
    }

    pub fn next_block(&mut self) -> Result<Option<String>, InputError> {
        if self.finished {
            return Ok(None);
        }
        let mut bytes = std::mem::take(&mut self.undecoded);
        bytes.reserve(BLOCK_BYTES);
        let read = self.input.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut bytes);
        let read = read.map_err(|error| InputError::new(&self.path, None, format!("cannot be read: {error}")))?;
        self.finished = read < BLOCK_BYTES;
        if matches!(self.encoding, Encoding::Unread) {
            if let Some(problem) = foreign_format(&bytes) {
                return Err(InputError::new(&self.path, None, problem));
            }
            let (encoding, mark_length) = opening_encoding(&bytes);
            self.encoding = encoding;
            bytes.drain(..mark_length);
        }
        let (mut text, mut fault) = self.decode(bytes);
        if let Some(at) = text.find('\0') {
            text.truncate(at);
            fault = Some("a NUL byte, so this is binary or damaged. Save it as UTF-8 text.".into());
        }
        if self.finished && text.ends_with('\x1a') {
            text.pop(); // Windows' `copy` closes a joined file with Ctrl-Z.
        }
        let text = self.unify_line_ends(text);
        self.line += count_lines(&text);
        match fault {
            Some(problem) => Err(InputError::new(&self.path, Some(self.line), problem)),
            None => Ok(Some(text)),
        }
    }

    fn decode(&mut self, mut bytes: Vec<u8>) -> Decoded {
        if let Encoding::Utf16(decoder) = &mut self.encoding {
            let (text, is_valid) = decode_with(decoder, &bytes, self.finished);
            let fault = "the UTF-16 text is damaged or cut short here. Save the file again, as UTF-8.";
            return (text, (!is_valid).then(|| fault.into()));
        }
        // The last character may go on in the next block.
        if !self.finished
            && let Some(back) = bytes.iter().rev().take(3).position(|&byte| byte >= 0xc0)
        {
            self.undecoded = bytes.split_off(bytes.len() - 1 - back);
        }
        if matches!(self.encoding, Encoding::AsciiSoFar) && !bytes.is_ascii() {
            self.encoding = if is_meant_as_utf8(&bytes) {
                Encoding::Utf8
            } else {
                match legacy::identify(&bytes) {
                    Ok(encoding) if encoding == WINDOWS_1252 => Encoding::Windows1252,
                    Ok(encoding) => Encoding::Legacy(encoding.new_decoder_without_bom_handling()),
                    Err(doubt) => return doubt,
                }
            };
        }
        match &mut self.encoding {
            Encoding::Windows1252 => legacy::decode_western(&bytes),
            Encoding::Legacy(decoder) => {
                let end = legacy::first_line_in_utf8(&bytes);
                let (text, is_valid) = decode_with(decoder, &bytes[..end.unwrap_or(bytes.len())], self.finished);
                (text, (!is_valid || end.is_some()).then(|| MIXED.into()))
            }
            _ => decode_utf8(bytes),
        }
    }

    fn unify_line_ends(&mut self, mut text: String) -> String {
        if self.after_carriage_return && text.starts_with('\n') {
            text.remove(0);
        }
        self.after_carriage_return = text.ends_with('\r');
        if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
    }
}

pub(super) fn count_lines(text: &str) -> u64 {
    text.matches('\n').count() as u64
}

fn foreign_format(head: &[u8]) -> Option<String> {
    let holds = |part: &[u8]| head.windows(part.len()).any(|window| window == part);
    let opens_with = |tag: &[u8]| head.trim_ascii_start().get(..tag.len()).is_some_and(|s| s.eq_ignore_ascii_case(tag));
    let is_zip = head.starts_with(b"PK\x03\x04");
    let (what, cure) = if is_zip && (holds(b"xl/work") || holds(b"opendocument.spreadsheet") || holds(b".iwa")) {
        ("a spreadsheet (xlsx, ods or Numbers)", "Save the sheet as CSV UTF-8.")
    } else if is_zip && holds(b"word/document") {
        ("a Word document", SAVE_AS_TEXT)
    } else if opens_with(b"<!doctype html") || opens_with(b"<html") || opens_with(b"<?xml") {
        ("a web page or XML", SAVE_AS_TEXT)
    } else {
        SIGNATURES.iter().find(|(start, ..)| head.starts_with(start)).map(|&(_, what, cure)| (what, cure))?
    };
    Some(format!("the file is {what}. {cure}"))
}

/// The encoding that the first bytes show, and the length of its byte-order mark.
fn opening_encoding(head: &[u8]) -> (Encoding, usize) {
    let utf16 = |order: &'static encoding_rs::Encoding| Encoding::Utf16(order.new_decoder_without_bom_handling());
    match encoding_rs::Encoding::for_bom(head) {
        Some((order, 2)) => return (utf16(order), 2),
        Some((_, length)) => return (Encoding::Utf8, length),
        None => {}
    }
    // Without a mark, UTF-16 shows in its ASCII characters, which each have a zero on the same side.
    let units = head.as_chunks::<2>().0;
    let is_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let ascii_units = |side: usize| units.iter().filter(|unit| is_text(unit[side]) && unit[1 - side] == 0).count();
    let (little, big) = (ascii_units(0), ascii_units(1));
    let is_common = little.max(big) >= 2 && little.max(big) * 10 >= units.len();
    // UTF-8 with a stray NUL has line ends that no zero stands beside.
    let (order, line_end) = if little > big { (UTF_16LE, [b'\n', 0]) } else { (UTF_16BE, [0, b'\n']) };
    let has_wide_lines = units.contains(&line_end) || little.max(big) * 2 >= units.len();
    if is_common && has_wide_lines { (utf16(order), 0) } else { (Encoding::AsciiSoFar, 0) }
}

/// Whether the bytes are UTF-8, perhaps damaged. Windows-1252 forms a valid sequence now and then by chance.
fn is_meant_as_utf8(bytes: &[u8]) -> bool {
    let (mut valid, mut invalid) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    valid > invalid
}

fn decode_utf8(bytes: Vec<u8>) -> Decoded {
    match String::from_utf8(bytes) {
        Ok(text) => (text, None),
        Err(error) => {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            (String::from_utf8_lossy(valid).into_owned(), Some(MIXED.into()))
        }
    }
}
