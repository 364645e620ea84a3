//! Builds Markdown in which text from models and users stays text.

use folkways_core::one_line;

#[derive(Default)]
pub struct Markdown(pub String);

/// `text` on one line, with nothing that could start markup, a link, HTML or a table's cell.
pub fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars().filter(|c| !matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')) {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '{' | '}' | '@' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped.replace("://", "\\:\\/\\/").replace("www.", "www\\.")
}

impl Markdown {
    /// `markup` is ours, or has been through [`plain`].
    pub fn block(&mut self, markup: impl AsRef<str>) {
        self.0.extend([markup.as_ref(), "\n\n"]);
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = impl AsRef<str>>) {
        self.block(Vec::from_iter(items.into_iter().map(|item| format!("- {}", item.as_ref()))).join("\n"));
    }

    /// Each cell goes through [`plain`].
    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        let line = |cells: [String; N]| format!("| {} |", cells.join(" | "));
        let mut lines = vec![line(header.map(plain)), line(header.map(|_| "---".into()))];
        lines.extend(rows.into_iter().map(|row| line(row.map(|cell| plain(&cell)))));
        self.block(lines.join("\n"));
    }

    /// The fence is longer than any in `text`.
    pub fn code(&mut self, language: &str, text: &str) {
        let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let (fence, text) = ("`".repeat(longest.max(2) + 1), text.replace(|c: char| c.is_control() && c != '\n', " "));
        self.block(format!("{fence}{language}\n{}\n{fence}", text.trim_end()));
    }
}
