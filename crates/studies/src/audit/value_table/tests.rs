use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn read(bytes: impl AsRef<[u8]>) -> Result<ValueTable, String> {
    let is_country = |name: &str| ["Peru", "Japan", "Fiji", "USA"].contains(&name);
    value_table(Source::from_bytes(Path::new("in"), bytes.as_ref()), &is_country).map_err(|error| error.to_string())
}

#[test]
fn tables_as_people_have_them_give_the_same_values() {
    for text in [
        "country,a,b\nPeru,1.5,-2\nJapan,1234,\nFiji,0.125,7\n",
        "ctr;country;a;b\r\nPER;Peru;1,5;-2\r\nUSA;Japan;1234;#NULL!\r\nFIJ;Fiji;0,125;7\r\n",
        "\u{feff}Values, 2020;;\n\nland;a;b\nPeru;1,50;−2\n;;\nJapan;1.234;n/a\nFiji;0,125;7 %\n",
        ",country_code,name,region,a,b\n0,604,Peru,west,1.5,-2e0\n1,392,Japan,east,\"1,234\",NaN\n2,242,Fiji,east,.125,7\n",
        "Nr.;Land;Jahr;a;b\n1;Peru;2001;1,5;-2\n2;Japan;2002;1234;\n3;Fiji;2003;0,125;7\n",
        "\ta\tb\tyear\nPeru\t1.5\t-2\t2001\nJapan\t1 234\t..\t2002\nFiji\t0.125\t７\t2003\n",
    ] {
        let table = read(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        let rows = Vec::from_iter(table.rows.iter().map(|row| (row.name.as_str(), row.values[0], row.values[1])));
        let expected =
            [("Peru", Some(1.5), Some(-2.0)), ("Japan", Some(1234.0), None), ("Fiji", Some(0.125), Some(7.0))];
        assert_eq!((table.columns, rows), (vec!["a".to_owned(), "b".into()], expected.into()), "{text}");
    }
    assert_eq!(read("id,name,region,a\n1,Peru,west,2\n").unwrap().other_columns, ["id", "region"]);
}

#[test]
fn what_is_unclear_is_refused_at_its_line() {
    for (text, start) in [
        ("country;a\nPeru;1,234\nFiji;7\n", "in:2: \"a\" is \"1,234\", which could be thousands or a fraction"),
        ("country,a\nPeru,1\nFiji,7o\nJapan,2\n", "in:3: \"a\" is \"7o\", which is no number"),
        ("country,a\nPeru,1\nFiji,inf\nJapan,2\n", "in:3: \"a\" is \"inf\""),
        ("country,a\nPeru,1,5\nFiji,7,5\nJapan,2,5\n", "in:2: the row has"),
        ("country,a\nPeru,1\n,7\n", "in:3: \"country\" is blank"),
        ("country,a\nPeru,1\nFiji,-99\n", "in:3: \"a\" is -99, which looks like a code"),
        ("Peru,1\nFiji,7\n", "in:1: the table has no header"),
        ("code,a\nPER,1\nFJI,7\n", "in:1: no column names countries"),
        ("country,region\nPeru,west\n", "in:1: no column holds values"),
        ("Peru\nFiji\n", "in: this is no table"),
        ("{\"Peru\": 1}", "in: the file is JSON"),
    ] {
        let message = read(text).unwrap_err();
        assert!(message.starts_with(start), "{text}: {message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_bytes_give_finite_values_or_an_error(
        text in "(country;a;b\n|name,a\nPeru,)?(Peru|\nFiji;|#NULL!|e999|[,;\t\n\"# .0-9é%-]){0,30}",
        bytes in any::<Vec<u8>>(),
    ) {
        for bytes in [text.as_bytes(), &bytes] {
            match read(bytes) {
                Ok(table) => prop_assert!(table.rows.iter().flat_map(|row| row.values.iter().flatten()).all(|it| it.is_finite())),
                Err(message) => prop_assert!(message.starts_with("in")),
            }
        }
    }
}
