//! Lists as pandas leaves them in a cell.

/// Python's list as JSON. It puts a text in single quotes, unless the text holds one.
pub fn double_quoted(list: &str) -> String {
    let (mut json, mut open, mut chars) = (String::new(), None, list.chars());
    while let Some(c) = chars.next() {
        match (open, c) {
            (None, '\'' | '"') => open = Some(c),
            (Some(quote), _) if c == quote => open = None,
            (Some(_), '"') => json.push('\\'),
            (Some(_), '\\') => {
                let escaped = chars.next();
                json.extend((escaped != Some('\'')).then_some('\\').into_iter().chain(escaped));
                continue;
            }
            _ => {
                json.push(c);
                continue;
            }
        }
        json.push('"');
    }
    json
}
