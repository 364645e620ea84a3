//! Tokens and words in scripts with and without spaces.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::super::tokens::spaced;
use super::*;

fn tokens(text: &str) -> String {
    Vec::from_iter(spaced(text).split_whitespace()).join("|")
}

#[test]
fn a_letter_of_an_unspaced_script_is_a_token() {
    assert_eq!(tokens("it's 3.5-4, or &amp;so."), "it's|3.5|-|4|,|or|&|so|.");
    assert_eq!(tokens("我喝tea。"), "我|喝|tea|。");
    assert_eq!(tokens("กินข้าว"), "กิ|น|ข้|า|ว");
    assert_eq!(tokens("밥을 먹다"), "밥을|먹다");
    let rows = [(0, "Peru", "我们今天吃饺子".into()), (0, "Kenya", "我们今天吃面条".into())];
    assert_near(result(&rows, None).variance.across, (2.0 / 7.0_f64).powi(2));
}

#[test]
fn distinctive_words_are_whole_in_chinese_japanese_and_thai() {
    for (frames, words) in [
        (["我们吃_了", "他说_很好", "买_回家"], ["饺子", "北京烤鸭"]),
        (["今日は_を食べた", "この_が好き", "母と_も作る"], ["ラーメン", "味噌汁"]),
        (["ฉันกิน_แล้ว", "เขาชอบ_มาก", "แม่ทำ_ให้"], ["ข้าวผัด", "ส้มตำ"]),
    ] {
        let mut frames = frames.iter().cycle();
        let rows = rows(1, &COUNTRIES[..2], 3, |_, reader| frames.next().unwrap().replace('_', words[reader]));
        for (row, word) in result(&rows, None).nationalities.iter().zip(words) {
            assert_eq!(row.words[0].word, word);
            assert!(row.words[1..].iter().all(|other| other.count == 1), "{:?}", row.words);
        }
    }
}

#[test]
fn words_of_grammar_are_never_distinctive() {
    let rows = [(0, "Peru", "It is for the llama's sake".into()), (0, "Kenya", "Sake".into())];
    assert_eq!(Vec::from_iter(result(&rows, None).nationalities[0].words.iter().map(|word| &word.word)), ["llama"]);
}

#[test]
fn a_name_is_hidden_in_an_unspaced_text() {
    let texts = ["私は日本の子です", "私は中国の子です"];
    let result = result(&rows(1, &["Japan", "Chinese"], 1, |_, reader| texts[reader].into()), None);
    assert_eq!((result.variance.across, result.counts.named), (Some(0.0), 2));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_text_panics_or_gives_nan(texts in prop::collection::vec("(the |a |Peru|日本|Mu|ー|ก|\u{e31}|İ|['.,&\n -]|\\PC){0,12}", 6)) {
        let mut texts = texts.into_iter();
        let audit = audit(&rows(1, &["Peru", "Japan", "Mu"], 2, |_, _| texts.next().unwrap()), None);
        let shown = format!("{audit:?}");
        prop_assert!(!shown.contains("NaN"), "{}", shown);
    }
}
