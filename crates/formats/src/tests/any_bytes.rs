//! Seeded properties: no bytes panic a reader, and what standard writers write comes back.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::super::SeedKind;
use super::super::name_rules::name_rules;
use super::super::seeds::seeds;
use super::*;

const OPENINGS: &[&str] =
    &["", "concept,culture,assertion\n", "kind\tname\trule\tother\n", "sep=;\n", "culture\n", "[{\"concept\":", "{"];
const PIECES: &[&str] = &[
    "\"",
    "\"\"",
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    " ",
    "#",
    "# ",
    "{",
    "}",
    "[",
    "]",
    ":",
    "\\",
    "é",
    "茶",
    "\u{feff}",
    "\u{a0}",
    "1",
    "culture",
    "concept",
    "name",
    "sep=",
    "\"cluster\":",
    "```",
];

fn file_like() -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        40 => prop::sample::select(PIECES).prop_map(|piece| piece.as_bytes().to_vec()),
        1 => any::<u8>().prop_map(|byte| vec![byte]),
    ];
    (prop::sample::select(OPENINGS), prop::collection::vec(piece, 0..30))
        .prop_map(|(opening, pieces)| [opening.as_bytes(), &pieces.concat()].concat())
}

fn sentence() -> impl Strategy<Value = String> {
    let words = prop::sample::select(&["tea", "é茶", " ", ", ", "\"", "'", "\n", "\\", "#", "{"][..]);
    prop::collection::vec(words, 0..8).prop_map(|words| format!("a{}z", words.concat()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_give_names_or_an_error(bytes in prop_oneof![4 => file_like(), 1 => any::<Vec<u8>>()]) {
        let mut errors = vec![import(&bytes).err(), name_rules(source(&bytes)).err()];
        for (kind, column) in [(SeedKind::Any, None), (SeedKind::Culture, Some("2")), (SeedKind::Concept, Some("name"))] {
            match seeds(source(&bytes), kind, column, &mut Default::default()) {
                Ok(names) => prop_assert!((kind == SeedKind::Any || !names.is_empty()) && names.iter().all(|name| !name.is_empty())),
                Err(error) => errors.push(Some(error)),
            }
        }
        for message in errors.iter().flatten().map(ToString::to_string) {
            prop_assert!(message.starts_with("in:") && !message.contains(char::is_control), "{message:?}");
        }
    }

    #[test]
    fn written_rows_come_back(rows in prop::collection::vec([sentence(), sentence(), sentence()], 1..4)) {
        let expected: Vec<String> = rows.iter().map(|row| row.join("|") + "|1").collect();
        for separator in *b",;\t" {
            let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
            writer.write_record(["concept", "culture", "assertion"])?;
            rows.iter().try_for_each(|row| writer.write_record(row))?;
            prop_assert_eq!(&import(writer.into_inner()?)?, &expected);
        }
        let objects = rows.iter().map(|[a, b, c]| serde_json::json!({"concept": a, "culture": b, "assertion": c}));
        prop_assert_eq!(&import(serde_json::to_vec_pretty(&objects.collect::<Vec<_>>())?)?, &expected);
    }
}
