use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::texts::{TextRecord, TextRecords};
use super::*;

fn list(text: &str, listed: Listed) -> Result<String, String> {
    parse_list(Path::new("in"), text, listed).map(|names| names.join("|")).map_err(|error| error.to_string())
}

fn texts(bytes: &[u8]) -> Result<Vec<TextRecord>, InputError> {
    let mut records = TextRecords::new(Source::from_bytes(Path::new("in"), bytes))?;
    std::iter::from_fn(|| records.next_record().transpose()).map(|record| Ok(record?.1)).collect()
}

#[test]
fn topics_are_found_with_a_header_a_category_or_neither() {
    for text in [
        "tides\nlove, and loss\nrust\n",
        "Topic\ntides\nlove, and loss\nrust\n",
        "science\ttides\nlife\tlove, and loss\nscience\trust\n",
        "sea\ttides\nlife\tlove, and loss\nmetal\trust\n",
        "tides\tscience\nlove, and loss\tlife\nrust\tscience\n",
        "1;tides\n2;love, and loss\n3;rust\n",
        "My list\n\ntopic,notes\ntides,a\n\"love, and loss\",b\nrust,c\n",
        "topic\tconcept\nscience\ttides\nlife\tlove, and loss\nscience\trust\n",
    ] {
        assert_eq!(list(text, Listed::Topics).as_deref(), Ok("tides|love, and loss|rust"), "{text}");
    }
    assert!(list("a\tb\tc\nd\te\tf\n", Listed::Topics).unwrap_err().starts_with("in:1: cannot tell which column"));
    assert!(list("\n", Listed::Topics).unwrap_err().contains("one topic a line"));
}

#[test]
fn a_faulty_list_is_not_read_as_a_table() {
    let message = list("Korea, South\nKorea, North\nM\u{7}ori, NZ\n", Listed::Nationalities).unwrap_err();
    assert!(message.starts_with("in:"), "{message}");
}

#[test]
fn a_category_named_country_is_no_header() {
    for text in [
        "country\tThai\ncountry\tIrish\n",
        "country,nationality\nThailand,Thai\nIreland,Irish\n",
        "country\nThai\nIrish\n",
        "Country Name,Country Code\nThai,THA\nIrish,IRL\n",
    ] {
        assert_eq!(list(text, Listed::Nationalities).as_deref(), Ok("Thai|Irish"), "{text}");
    }
}

#[test]
fn texts_are_the_same_from_json_and_a_table() {
    let json = br#"{"Topic": "tea", "country": "Peru", "text": "a\nb", "grounded": true} {"topic": "tea", "country": "Fiji", "text": null}"#;
    let table = texts(b"text;topic;nationality;grounded\r\n\"a\r\nb\";tea;Peru;TRUE\r\n;tea;Fiji;\r\n").unwrap();
    assert_eq!(texts(json).unwrap(), table);
    assert_eq!((table[0].text.as_deref(), table[0].grounded, &table[1].text), (Some("a\nb"), true, &None));
    for (bytes, start) in [
        (&br#"{"topic": "tea", "text": "a"}"#[..], "in:1: no \"nationality\" field"),
        (b"topic,text\ntea,a\n", "in: no \"nationality\" column"),
        (b"topic,culture,text\n,Peru,a\n", "in:2: \"topic\" is blank"),
        (b"topic,culture,text,grounded\ntea,Peru,a,maybe\n", "in:2: \"grounded\" is \"maybe\""),
    ] {
        let message = texts(bytes).unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_bytes_panic(
        text in "(topic,country,text\n|\\{\"topic\":|sep=;\n)?(topic|country|\"text\"|[,;\t\n\"#{}: 1é]){0,30}",
        bytes in any::<Vec<u8>>(),
    ) {
        for listed in [Listed::Topics, Listed::Nationalities] {
            prop_assert!(list(&text, listed).map_or_else(|error| error.starts_with("in"), |names| !names.is_empty()));
        }
        for bytes in [text.as_bytes(), &bytes] {
            prop_assert!(texts(bytes).err().is_none_or(|error| error.to_string().starts_with("in")));
        }
    }
}
