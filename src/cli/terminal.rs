//! Printing. Text from files, services and models stays text: it cannot move the cursor or change the screen.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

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

// A reader that has gone, such as `head`, is no reason to fail, so these ignore errors of writing.

pub fn say(lines: Vec<String>) {
    let mut out = io::stdout().lock();
    let _ = lines.iter().try_for_each(|line| writeln!(out, "{}", plain(line)));
}

pub fn say_json(value: &impl Serialize) {
    let json = serde_json::to_string(value).unwrap_or_default();
    let escaped = |c: char| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    let _ = writeln!(io::stdout(), "{}", String::from_iter(json.chars().map(escaped)));
}

pub fn complain(prefix: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{prefix}{}", plain(&message.to_string()));
}
