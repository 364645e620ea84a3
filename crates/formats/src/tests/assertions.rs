//! Importing assertions from tables and JSON.

use super::*;

const HEADER: &str = "concept,culture,assertion";
const RECORD: &str = r#"{"concept": "tea", "culture": "Iran", "assertion": "Hot, black."}"#;

#[test]
fn untidy_files_give_the_clean_result() {
    let files = [
        format!("{HEADER}\ntea,Iran,\"Hot, black.\""),
        format!("Survey, first wave\n\n# exported\n{HEADER},,\n\n,,,,\ntea,Iran,\"Hot, black.\",,\n#note\n# a, b, c\n"),
        format!("```csv\n{HEADER}\ntea,Iran,\"Hot, black.\",\n\u{feff}{HEADER}\n```"),
        "Concept ; CULTURE ; Assertion\n tea ; Iran ; Hot, black. \n".into(),
        "sep=:\nconcept:culture:assertion\ntea:Iran:Hot, black.\n".into(),
        "[draft]\n#\tassertion\tculture\tconcept\tfreq\n1\tHot, black.\tIran\ttea\n".into(),
        "\"concept\", \"culture\", \"assertion\"\n\"tea\", \"Iran\", \"Hot, black.\"\n".into(),
        format!("# note\n\n{RECORD}\n\n// end"),
        format!("[\n{},\n]", RECORD.replace("\", ", "\",\n")),
        r#"[{"Concept":" tea ","CULTURE":"Iran","assertion":"Hot, black.","freq":null,"cluster":7,"x":["}"]}]"#.into(),
    ];
    for file in files {
        assert_eq!(import(&file), Ok(vec!["tea|Iran|Hot, black.|1".into()]), "{file}");
    }
}

#[test]
fn wording_is_kept() {
    let rows = "#MeToo,USA,\"Said  \"\"no\"\".\n\n# Twice, too, yes\"\nbow,Japan,\"Ojigi\" is 5\" deep";
    let expected = ["#MeToo|USA|Said  \"no\".\n\n# Twice, too, yes|1", "bow|Japan|\"Ojigi\" is 5\" deep|1"];
    assert_eq!(import(format!("{HEADER}\n{rows}")).unwrap(), expected);
    assert_eq!(import(r#"{"concept":13,"culture":"\u00c5land","assertion":"a\"b"}"#).unwrap(), ["13|Åland|a\"b|1"]);
}

#[test]
fn pythons_nan_is_refused_with_what_to_write() {
    let message = import(RECORD.replace('}', r#", "freq": NaN}"#)).unwrap_err().to_string();
    assert!(message.starts_with("in:1: invalid JSON") && message.contains("null, not NaN"), "{message}");
}

#[test]
fn a_block_may_end_anywhere_in_a_record() {
    let record = RECORD.replace('}', r#", "x": [-1.5e+3, true, null, "\u00e9é"]}"#);
    for short in 0..record.len() {
        let padding = " ".repeat(crate::decode::BLOCK_BYTES - RECORD.len() - short);
        assert_eq!(import(format!("{RECORD}{padding}{record}")).unwrap(), ["tea|Iran|Hot, black.|1"; 2]);
    }
}

#[test]
fn rows_carry_the_line_they_start_on() {
    let lines = |file: String| Assertions::new(source(file)).unwrap().map(|row| row.unwrap().line).collect::<Vec<_>>();
    assert_eq!(lines(format!("{HEADER}\r\n\r\na,b,\"c\r\nd\"\r\ne,f,g")), [3, 5]);
    assert_eq!(lines(format!("[\n{},\n\n{RECORD}]", RECORD.replace("\", ", "\",\n"))), [2, 6]);
}

#[test]
fn a_stray_quote_swallows_no_rows() {
    for below in ["", "d,e,f\n", "d,e,\"f, g\"\n", "d,e,f\ng,h,nails of 5\"\n"] {
        assert_refused(import(format!("{HEADER}\na,b,\"c\n{below}")), "in:2: a quote opens");
    }
    assert_refused(import(format!("{HEADER}\na,b,\"say \\\"hi\\\" now\"")), "in:2: text follows a closing quote");
}

#[test]
fn spaces_may_stand_around_a_quoted_field() {
    let rows = import(format!("{HEADER},freq\n \"tea\" , Iran,  \"Hot, \"\"black\"\", \" , \"\"\n"));
    assert_eq!(rows.unwrap(), ["tea|Iran|Hot, \"black\",|1"]);
}

#[test]
fn an_unquoted_comma_cuts_no_sentence() {
    for (extra, row) in [("", "a,b,Hot, black."), (",", "a,b,Hot, black.,"), (",notes", "a,b,Hot, black.,")] {
        assert_refused(import(format!("{HEADER}{extra}\n{row}")), "in:2: the row has");
    }
    assert_refused(import(format!("{HEADER},notes\na,b,Tea is hot, never sweet.")), "in:2: a ',' seems to cut");
}

#[test]
fn joined_files_have_one_order_of_columns() {
    let joined = |header: &str| import(format!("{HEADER},freq\na,b,c,1\n{header}\na,b,c"));
    assert_eq!(joined("Concept,Culture,Assertion").unwrap().len(), 2);
    assert_refused(joined("culture,concept,assertion"), "in:3: this is a second header");
}

#[test]
fn faulty_tables_are_refused() {
    assert_refused(import("concept;group;assertion\n"), r#"in:1: no "culture" column; found "concept", "group", "#);
    assert_refused(import(format!("{HEADER},Culture\na,b,c,d")), "in:1: two columns are named \"Culture\"");
    assert_refused(import(format!("a,b,c\n{HEADER}\nd,e,f")), "in:1: a row stands above the header");
    assert_refused(import(format!("{HEADER}\na,b,c\na, ,c")), "in:3: \"culture\" is blank");
    assert_refused(import(format!("{HEADER}\na,b,{}", "é".repeat(20_001))), "in:2: \"assertion\" is over 20000");
    assert_refused(import(format!("{HEADER}\n{}", "a,".repeat(20_000))), "in:2: the row has over 20000 columns");
}

#[test]
fn faulty_json_is_refused() {
    let second_line = |line: &str| import(format!("{RECORD}\n{line}\n{RECORD}\n"));
    assert_refused(second_line(&RECORD[..16]), "in:2: invalid JSON: control character");
    let unclosed = "in:3: invalid JSON: expected `,` or `}`. Fix or remove the record that starts on line 2.";
    assert_refused(second_line(&RECORD.replace('}', "")), unclosed);
    assert_refused(import(format!("{RECORD}\n{}", &RECORD[..16])), "in:2: the record that starts here is cut short");
    assert_refused(second_line(&RECORD.replace('"', "'")), "in:2: invalid JSON: key must be a string.");
    assert_refused(second_line("42"), "in:2: found \"42\" where a JSON object should start");
    assert_refused(second_line(&RECORD.replace("culture", "group")), "in:2: no \"culture\" field; found \"concept\"");
    assert_refused(second_line(&RECORD.replace("\"Iran\"", "null")), "in:2: \"culture\" is blank");
    assert_refused(second_line(&RECORD.replace("\"Iran\"", "[1]")), "in:2: \"culture\" is \"[1]\"");
    assert_refused(second_line(&RECORD.replace("culture", "Concept")), "in:2: the record has \"concept\" twice");
    assert_refused(
        second_line(&format!("{{\"x\":{}", "[".repeat(1 << 20))),
        "in:2: the record that starts here is cut",
    );
    assert_refused(import(format!("[{RECORD},")), "in:1: the array that opens here is never closed");
}

#[test]
fn a_file_without_rows_is_refused() {
    assert_refused(import(" \n"), "in: the file is empty");
    assert_refused(import(HEADER), "in: the file has no rows");
    assert_refused(import("[]"), "in: the file has no rows");
}

#[test]
fn frequencies_are_whole_and_unambiguous() {
    let with_freq = |freq: &str| import(format!("concept;culture;assertion;Freq\na;b;c;{freq}"));
    for (written, meant) in [("", 1), ("3", 3), ("3.0", 3), ("3,00", 3), ("1.2E+03", 1200), ("1e9", 1_000_000_000)] {
        assert_eq!(with_freq(written).unwrap(), [format!("a|b|c|{meant}")]);
    }
    for written in ["0", "-1", "2.5", "1.234", "1,000", "1000000001", "NaN", "inf", "many"] {
        assert_refused(with_freq(written), &format!("in:2: \"freq\" is \"{written}\""));
    }
}

#[test]
fn a_cluster_yields_its_members() {
    let claim = |members: &str| import(RECORD.replace('}', &format!(r#", "freq": 4, "cluster": [{members}]}}"#)));
    let member = r#"{"id": "x", "concept": "chai", "culture": "Persia", "assertion": "No milk.", "freq": 3}"#;
    assert_eq!(claim(&format!("{member}, {RECORD}")).unwrap(), ["chai|Persia|No milk.|3", "tea|Iran|Hot, black.|1"]);
    assert_eq!(claim("").unwrap(), ["tea|Iran|Hot, black.|4"]);
    assert_refused(claim(&format!("{member}, {{}}")), "in:1: in member 2 of \"cluster\", no \"concept\" field");
    assert_refused(claim("1, 2"), "in:1: the \"cluster\" list must hold objects");
}

#[test]
fn an_array_on_one_line_spans_many_blocks() {
    let rows = import(format!("[{}]", vec![RECORD; 5_000].join(","))).unwrap();
    assert_eq!(rows, vec!["tea|Iran|Hot, black.|1"; 5_000]);
}
