//! Answers a live conversation turn by turn.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use folkways_core::{Error, Result};
use folkways_studies::norms::transcripts::{LiveReader, Turn};
use folkways_studies::norms::{Checking, Finding};
use serde::Serialize;

use super::render;
use crate::cli::terminal::complain;
use crate::cli::{Globals, show};

/// How often a quiet conversation looks up, to notice Ctrl-C.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A speaker who has not spoken in this many turns may be misspelt.
const SILENT_TURNS: usize = 10;

/// Each turn gets one, findings or not, so that a caller knows when it has been dealt with.
#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    turn: &'a Turn,
    findings: &'a [Finding],
    /// Norms that got no usable verdict on this turn.
    unanswered: u64,
}

/// It says whether there was any finding. A bad line is reported and does not end the conversation.
pub fn run(checking: &mut Checking<'_>, globals: &Globals) -> Result<bool> {
    let (lines, mut reader, mut has_findings) = (lines(), LiveReader::new(), false);
    while checking.pending == 0 {
        checking.runner.control.check()?;
        let line = match lines.recv_timeout(POLL_INTERVAL) {
            Ok(line) => {
                line.map_err(|error| Error::input(format!("cannot read standard input: {error}")).with_source(error))?
            }
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        };
        let answered = reader.conversation().turns.len();
        if let Err(error) = reader.add(&line) {
            complain("warning: ", error);
        }
        for turn in &reader.conversation().turns[answered..] {
            let earlier = checking.unanswered;
            let findings = checking.turn(reader.conversation(), turn.turn)?;
            let unanswered = checking.unanswered - earlier;
            if checking.pending > 0 {
                break;
            }
            has_findings |= !findings.is_empty();
            // Standard output is flushed at each line's end, in a pipe too.
            show(globals, &Answer { turn, findings: &findings, unanswered }, || {
                render::turn(turn, &findings, unanswered)
            });
            if turn.turn == SILENT_TURNS {
                checking.note_silence(reader.conversation());
            }
        }
    }
    if (1..SILENT_TURNS).contains(&reader.conversation().turns.len()) {
        checking.note_silence(reader.conversation());
    }
    Ok(has_findings)
}

fn lines() -> Receiver<io::Result<Vec<u8>>> {
    let (sender, lines) = mpsc::sync_channel(0);
    let next = || {
        let (mut input, mut line) = (io::stdin().lock(), Vec::new());
        let length = input.by_ref().take(LiveReader::MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
        if length > LiveReader::MAX_LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        Ok((length > 0).then_some(line))
    };
    std::thread::spawn(move || std::iter::from_fn(|| next().transpose()).try_for_each(|line| sender.send(line)));
    lines
}
