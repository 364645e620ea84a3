//! Turns a stream of bytes into blocks of text with `\n` line ends. It never seeks, so pipes work.
//!
//! `chardetng` picks the encoding, and `encoding_rs` decodes, with a byte-order mark taking precedence.

use std::io::Read;
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, UTF_8};

use super::InputError;

pub(super) const BLOCK_BYTES: usize = 64 << 10;

pub(super) struct Decoder {
    path: PathBuf,
    input: Box<dyn Read + Send>,
    /// Kept while the input is all ASCII, which says nothing of its encoding.
    detector: Option<Box<EncodingDetector>>,
    decoder: encoding_rs::Decoder,
    after_carriage_return: bool,
    /// The line ends decoded so far.
    pub lines: u64,
    finished: bool,
}

impl Decoder {
    pub fn new(path: &Path, input: Box<dyn Read + Send>) -> Self {
        Self {
            path: path.to_owned(),
            input,
            detector: Some(Box::new(EncodingDetector::new(Iso2022JpDetection::Deny))),
            decoder: UTF_8.new_decoder(),
            after_carriage_return: false,
            lines: 0,
            finished: false,
        }
    }

    pub fn next_block(&mut self) -> Result<Option<String>, InputError> {
        if self.finished {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(BLOCK_BYTES);
        let read = self.input.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut bytes);
        read.map_err(|error| InputError::new(&self.path, None, format!("cannot be read: {error}")))?;
        self.finished = bytes.len() < BLOCK_BYTES;
        // Never fed as the last block, or UTF-8 that is cut short would pass for a code page.
        if let Some(detector) = self.detector.take_if(|detector| detector.feed(&bytes, false)) {
            self.decoder = detector.guess(None, Utf8Detection::Allow).new_decoder();
        }
        let mut text = String::with_capacity(3 * bytes.len() + 16);
        let (result, _) = self.decoder.decode_to_string_without_replacement(&bytes, &mut text, self.finished);

        let text = self.unify_line_ends(text);
        let nul = text.find('\0');
        self.lines += count_lines(&text[..nul.unwrap_or(text.len())]);
        let problem = match (nul, result) {
            (None, DecoderResult::InputEmpty) => return Ok(Some(text)),
            (None, _) => {
                format!("the text is not valid {} here. Save it all as UTF-8.", self.decoder.encoding().name())
            }
            (Some(_), _) => "a NUL byte, so this is binary, or UTF-16 with no byte-order mark. \
                             Give an archive or a workbook its usual ending, and save a document as text in UTF-8."
                .into(),
        };
        Err(InputError::new(&self.path, Some(self.lines + 1), problem))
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
