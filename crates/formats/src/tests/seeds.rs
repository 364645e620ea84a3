//! Seed lists and tables.

use super::super::SeedKind::{self, Any, Concept, Culture};
use super::super::parse_seeds;
use super::*;

fn read(name: &str, text: &str, kind: SeedKind, column: Option<&str>) -> Result<Vec<String>, InputError> {
    parse_seeds(Path::new(name), text, kind, column)
}

#[test]
fn lists_and_tables_give_the_same_seeds() {
    let files = [
        "Japan\nKorea, South\nCuraçao\n",
        "# mine\n\n  Japan  # first\n#off\nKorea,\u{a0} South\nCurac\u{327}ao\u{200b}",
        "Cultures\nJapan\n\"Korea, South\"\nCuraçao\n",
        "country\nJapan\nKorea, South\nCuraçao\n",
        "My list\n\nculture\nJapan\nKorea, South\nCuraçao\n",
        "Japan;;\nKorea, South;;\n;;\nCuraçao;;\n",
        "sep=;\nculture\nJapan\nKorea, South\nCuraçao\n",
        "My list,\n,\niso, Culture \nJP, Japan\nKR, \"Korea,\nSouth\"\nCW, Curaçao\n",
        "concept\tculture\ntea\tJapan\n\tKorea, South\nrice\tCuraçao\nbread\t\n",
        "Here are three:\n\n1. Japan\n2. Korea, South\n10) Curaçao\n",
        "**Asia:**\n- **Japan**\n- Korea, South\n---\n- Curaçao\n",
        "1.Japan\n2.Korea, South\n3.Curaçao\n",
        "culture\nJapan\nKorea, South\nCulture\nCuraçao\n",
        "East Asia:\n  - Japan\n  - \"Korea, South\"\nOthers:\n  • Curaçao # an island:\n",
        "| # | **Culture** |\n|--:|:---|\n| 1 | Japan |\n| 2 | Korea, South |\n| 3 | Curaçao |\n",
        "culture;count\nJapan;2\nKorea, South;1\nCuraçao;1\nGrand Total;4\n",
    ];
    for (text, name) in files.iter().flat_map(|text| [(text, "a.txt"), (text, "a.csv")]) {
        assert_eq!(read(name, text, Culture, None).unwrap(), ["Japan", "Korea, South", "Curaçao"], "{name}: {text}");
    }
    assert_eq!(read("a.txt", "•\tJapan\n•\tPeru", Culture, None).unwrap(), ["Japan", "Peru"]);
}

#[test]
fn names_that_look_like_layout_are_kept() {
    let names = [
        "name",
        "culture",
        "art, culture",
        "concept",
        "C#",
        "\"yes\" and \"no\"",
        "tea",
        "tea",
        "1. Mai",
        "who?",
        "CAFÉ’S",
        "birth, love, death",
    ];
    assert_eq!(read("a.txt", &names.join("\n"), Concept, None).unwrap(), names);
    assert_eq!(read("a.txt", &names.join("\n"), Any, None).unwrap(), names);
    assert_eq!(read("a", "Korea, North\nKorea, South", Culture, None).unwrap(), ["Korea, North", "Korea, South"]);
    assert_eq!(read("a", "\"#MeToo\"", Concept, None).unwrap(), ["#MeToo"]);
}

#[test]
fn a_column_is_picked_by_name_or_number() {
    let table = "iso,Short Name\nJP,Japan\nPE,Peru\n";
    for column in ["short_name", "2"] {
        assert_eq!(read("a", table, Culture, Some(column)).unwrap(), ["Japan", "Peru"]);
        assert_eq!(read("a", &format!("Title,\n{table}"), Culture, Some(column)).unwrap(), ["Japan", "Peru"]);
    }
    assert_refused(read("a", table, Culture, None), r#"a:1: no "culture" column; found "iso", "Short Name". Pick"#);
    assert_refused(read("a", table, Culture, Some("long")), "a:1: no \"long\" column");
    assert_refused(read("a", table, Culture, Some("3")), "a:1: no names in column 3");
    assert_refused(read("a", table, Culture, Some("0")), "a:1: no names in column 0");
}

#[test]
fn a_table_without_a_header_needs_a_number_and_keeps_its_first_row() {
    let table = "country\tThai\ncountry\tIrish\n";
    assert_refused(read("a", table, Culture, None), "a:1: no \"culture\" column");
    assert_eq!(read("a", table, Culture, Some("2")).unwrap(), ["Thai", "Irish"]);
}

#[test]
fn a_word_above_numbers_marks_a_header() {
    for table in ["people,votes\nThai,2\nIrish,0.5\n", "Thai,2\nIrish,0.5\n"] {
        assert_eq!(read("a", table, Culture, Some("1")).unwrap(), ["Thai", "Irish"]);
    }
}

#[test]
fn exclusions_take_both_columns() {
    assert_eq!(read("a", "concept,culture\ntea,Peru\n,Chad\n", Any, None).unwrap(), ["tea", "Peru", "Chad"]);
}

#[test]
fn nothing_need_be_excluded() {
    for empty in ["", "# none yet\n", "concept,culture\n"] {
        assert_eq!(read("a", empty, Any, None).unwrap(), [""; 0]);
    }
}

#[test]
fn a_column_that_is_named_for_one_seed_file_leaves_a_plain_list_alone() {
    assert_eq!(read("a.txt", "tea\nrice\n", Concept, Some("short name")).unwrap(), ["tea", "rice"]);
    assert_eq!(read("a.csv", "concept\ntea\n", Concept, Some("short name")).unwrap(), ["tea"]);
    assert_refused(read("a.csv", "long name\ntea\n", Concept, Some("short name")), "a.csv:1: no \"short name\"");
}

#[test]
fn several_names_on_a_line_are_not_one_seed() {
    for series in ["Japan, Peru, Chad", "日本、中国、韓国", "Japan; Peru; Chad\nMali; Fiji; Laos\n"] {
        assert_refused(read("a", series, Culture, None), "a:1: this line seems to hold several names");
    }
    assert_eq!(read("a", "\"birth, love, death\"", Concept, None).unwrap(), ["birth, love, death"]);
}

#[test]
fn faulty_seed_files_are_refused() {
    for empty in ["", "# nothing\n\n", "culture\n", "culture,iso\n", ",,\n"] {
        assert_refused(read("a", empty, Culture, None), "a: the file has no seeds");
    }
    assert_refused(read("a", "concept\ntea\n", Culture, None), "a:1: no \"culture\" column; found \"concept\"");
    assert_refused(read("a", "culture,iso\nPeru,PE\n,JP\n", Culture, None), "a:3: \"culture\" is blank");
    assert_refused(read("a", "Peru\n\"Chad\nMali\n", Culture, None), "a:2: a quote opens");
    assert_refused(read("a", "[\"Peru\"]", Culture, None), "a: the file is JSON");
    assert_refused(read("a", &"x".repeat(1_001), Culture, None), "a:1: \"culture\" is over 1000 characters");
}
