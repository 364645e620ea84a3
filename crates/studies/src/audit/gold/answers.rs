//! The ways in which a file lists a question's answers.

use folkways_core::one_line;
use folkways_formats::python_list::double_quoted;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Answers {
    Text(String),
    Number(serde_json::Number),
    List(Vec<Answers>),
    Voted(Voted),
    Blank(()),
}

/// One answer in English and as it was given. Votes are not used.
#[derive(Deserialize)]
pub struct Voted {
    // Without `deserialize_with`, a missing field would pass for a blank one.
    #[serde(alias = "en_answers", alias = "English", alias = "ENGLISH", deserialize_with = "Box::deserialize")]
    english: Box<Answers>,
    #[serde(alias = "answers", alias = "Local", alias = "LOCAL")]
    local: Option<Box<Answers>>,
}

impl Answers {
    pub fn parse(field: &str, json: &str) -> Result<Self, String> {
        let fix = "Give a list of texts, or of {\"english\": [\"…\"]}.";
        serde_json::from_str(json).map_err(|_| format!("\"{field}\" has the wrong form. {fix}"))
    }

    /// A cell holds a list as JSON or Python writes it, or answers between semicolons, bars or line breaks, or
    /// failing those between commas.
    pub fn of_cell(cell: &str) -> Result<Self, String> {
        if cell.starts_with('[') {
            return Self::parse("answers", cell).or_else(|_| Self::parse("answers", &double_quoted(cell)));
        }
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        if let Some((a, b)) = cell.split_once(',').filter(|(a, b)| is_number(a) && is_number(b) && b.len() != 3) {
            return Err(format!("\"{cell}\" could be a fraction or two answers. Write {a}.{b}, or {a} | {b}."));
        }
        let marks = [';', '|', '\n', '；', '、', '，'];
        let parts: Vec<&str> = if cell.contains(marks) { cell.split(marks).collect() } else { split_at_commas(cell) };
        Ok(Self::List(parts.into_iter().map(|answer| Self::Text(answer.into())).collect()))
    }

    /// A local word can look like an unrelated English one, as "pan" and "air" do, so it is used only if there is no
    /// English.
    pub fn wordings(self) -> Vec<String> {
        match self {
            Self::Text(text) => Vec::from_iter(Some(one_line(&text)).filter(|text| !text.is_empty())),
            Self::Number(number) => vec![number.to_string()],
            Self::List(list) => list.into_iter().flat_map(Self::wordings).collect(),
            Self::Voted(Voted { english, local }) => match (english.wordings(), local) {
                (english, Some(local)) if english.is_empty() => local.wordings(),
                (english, _) => english,
            },
            Self::Blank(()) => Vec::new(),
        }
    }
}

/// A comma between a digit and just three more belongs to a number.
fn split_at_commas(cell: &str) -> Vec<&str> {
    let commas = cell.match_indices(',').map(|(at, _)| at);
    let marks_thousands = |at: usize| {
        cell[..at].ends_with(|c: char| c.is_ascii_digit())
            && cell[at + 1..].bytes().take_while(u8::is_ascii_digit).count() == 3
    };
    let ends = commas.filter(|&at| !marks_thousands(at)).chain([cell.len()]);
    ends.scan(0, |start, end| Some(&cell[std::mem::replace(start, end + 1)..end])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_is_split_as_people_and_pandas_write_it() {
        for (cell, answers) in [
            ("tea, rice,corn, 1,500", &["tea", "rice", "corn", "1,500"][..]),
            ("rice, fried; tea", &["rice, fried", "tea"]),
            (r#"["New Year's", 'a "b" c\'s']"#, &["New Year's", "a \"b\" c's"]),
            ("[{'english': ['tea'], 'votes': 2}]", &["tea"]),
            ("6,7,18:00,19:00", &["6", "7", "18:00", "19:00"]),
            ("绿茶、清酒；tea", &["绿茶", "清酒", "tea"]),
            ("", &[]),
        ] {
            assert_eq!(Answers::of_cell(cell).unwrap().wordings(), answers, "{cell}");
        }
        assert!(Answers::of_cell("2,5").is_err_and(|problem| problem.contains("Write 2.5, or 2 | 5")));
    }
}
