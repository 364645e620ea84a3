//! Splits one row of a delimited table into fields.
//!
//! The `csv` crate accepts any bytes, so a stray quote there swallows the rows below it. Here that is a fault.

pub(super) const MAX_COLUMNS: usize = 20_000;

/// Why a row cannot be split.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum QuoteFault {
    Unclosed,
    Stray,
}

#[derive(Default)]
pub(super) struct Fields {
    /// Unquoted and trimmed.
    pub values: Vec<String>,
    /// Whether a space follows some separator, as it follows a comma in a sentence.
    pub spaced: bool,
}

/// Splits the row that `text` starts. Inside quotes, `extend` is asked to add the next line, and says if it did.
///
/// It stops at one field more than [`MAX_COLUMNS`].
pub(super) fn split(
    text: &mut String,
    separator: char,
    mut extend: impl FnMut(&mut String) -> bool,
) -> Result<Fields, QuoteFault> {
    let field_end = |text: &str, from: usize| text[from..].find(separator).map_or(text.len(), |at| from + at);
    let mut fields = Fields::default();
    let mut start = 0;
    loop {
        let opening = text.len() - text[start..].trim_start_matches(' ').len();
        let mut end = field_end(text, opening);
        fields.spaced |= start > 0 && opening > start && end > opening;
        let mut unquoted = None;
        if text[opening..].starts_with('"') {
            let closing = closing_quote(text, opening + 1, &mut extend).ok_or(QuoteFault::Unclosed)?;
            let (inside, after) = (&text[opening + 1..closing], field_end(text, closing + 1));
            if text[closing + 1..after].trim().is_empty() {
                (unquoted, end) = (Some(inside.trim().replace("\"\"", "\"")), after);
            } else if inside.contains('\n') {
                return Err(QuoteFault::Unclosed);
            } else if after != end || inside.ends_with('\\') || (separator != '\t' && ends_quoted(&text[..end])) {
                return Err(QuoteFault::Stray);
            }
            // Otherwise the field is a sentence that opens with a quoted word.
        }
        fields.values.push(unquoted.unwrap_or_else(|| text[opening..end].trim().to_owned()));
        if end == text.len() || fields.values.len() > MAX_COLUMNS {
            return Ok(fields);
        }
        start = end + separator.len_utf8();
    }
}

/// The fields of one line, for guessing a file's layout. Faulty quotes count as text.
pub(super) fn split_loosely(line: &str, separator: char) -> Vec<String> {
    match split(&mut line.to_owned(), separator, |_| false) {
        Ok(fields) => fields.values,
        Err(_) => {
            line.split(separator).take(MAX_COLUMNS).map(|field| field.trim().trim_matches('"').to_owned()).collect()
        }
    }
}

/// How many separators in `line` do not read as a sentence's punctuation, which a space follows.
pub(super) fn tight_separators(line: &str, separator: char) -> usize {
    line.split(separator).skip(1).filter(|after| separator == '\t' || !after.starts_with(' ')).count()
}

fn ends_quoted(text: &str) -> bool {
    text.trim_end().ends_with('"')
}

fn closing_quote(text: &mut String, mut from: usize, extend: &mut impl FnMut(&mut String) -> bool) -> Option<usize> {
    loop {
        match text[from..].find('"').map(|at| from + at) {
            Some(at) if text[at + 1..].starts_with('"') => from = at + 2,
            Some(at) => return Some(at),
            None => {
                from = text.len();
                if !extend(text) {
                    return None;
                }
            }
        }
    }
}
