//! Printing. Text from files, services and models stays text: it cannot move the cursor or change the screen.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use folkways_core::{Control, Error, Result};
use serde::Serialize;

use super::session;

/// Control characters, and the marks that reorder what a line appears to say.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

pub fn plain(text: &str) -> String {
    text.chars()
        .map(|c| {
            if !is_unsafe(c) {
                c
            } else if c.is_whitespace() {
                ' '
            } else {
                '\u{fffd}'
            }
        })
        .collect()
}

static FAILURE: OnceLock<String> = OnceLock::new();

/// Prints our own text as it is. A reader that has gone, such as `head`, is no reason to fail.
pub fn print(text: &str) {
    if session::with(|call| call.output.extend(text.as_bytes())).is_some() {
        return;
    }
    let mut out = io::stdout().lock();
    if let Err(error) = out.write_all(text.as_bytes()).and_then(|()| out.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        FAILURE.get_or_init(|| error.to_string());
    }
}

pub fn all_was_printed() -> Result<()> {
    FAILURE.get().map_or(Ok(()), |cause| Err(Error::storage(format!("cannot write the result: {cause}"))))
}

pub fn say(lines: Vec<String>) {
    print(&String::from_iter(lines.iter().map(|line| plain(line) + "\n")));
}

pub fn say_json(value: &impl Serialize) {
    let escaped = |c: char| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    match serde_json::to_string(value) {
        Ok(json) => print(&(String::from_iter(json.chars().map(escaped)) + "\n")),
        Err(error) => _ = FAILURE.get_or_init(|| error.to_string()),
    }
}

pub fn complain(prefix: &str, message: impl Display) {
    let line = format!("{prefix}{}", plain(&message.to_string()));
    if session::with(|call| call.remarks.push(line.clone())).is_none() {
        let _ = writeln!(io::stderr(), "{line}");
    }
}

/// Anything but a yes is a no.
pub fn ask(question: &str, control: &Control) -> bool {
    let _ = write!(io::stderr(), "{} [y/N] ", plain(question));
    let (send, answer) = mpsc::channel();
    // A read cannot be interrupted, so Ctrl-C is watched for beside it.
    std::thread::spawn(move || send.send(io::stdin().lines().next().and_then(io::Result::ok).unwrap_or_default()));
    while control.check().is_ok() {
        match answer.recv_timeout(Duration::from_millis(50)) {
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            line => return line.is_ok_and(|line| matches!(&*line.trim().to_lowercase(), "y" | "yes")),
        }
    }
    false
}
