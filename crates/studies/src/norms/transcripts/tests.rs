use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn parse(name: &str, text: impl AsRef<[u8]>) -> Result<Vec<Conversation>, InputError> {
    read(Source::from_bytes(Path::new(name), text.as_ref()))
}

fn said(conversation: &Conversation) -> String {
    let turn = |turn: &Turn| format!("{}|{}", turn.speaker.as_deref().unwrap_or("-"), turn.text);
    Vec::from_iter(conversation.turns.iter().map(turn)).join(" / ")
}

#[track_caller]
fn assert_reads(name: &str, text: &str, expected: &[&str]) {
    assert_eq!(Vec::from_iter(parse(name, text).unwrap().iter().map(said)), expected, "{text}");
}

#[test]
fn every_form_gives_the_same_turns() {
    for text in [
        "Ana Reis: Come at 8:30, please.\n李明：好的。",
        "\u{feff}# Dinner\r\n\r\nAna Reis : Come at 8:30,\r\n  please.\r\n\r\n李明: 好的。\r\n[END]\r\n",
        r"Ana Reis: Come at 8:30, please.\n李明：好的。\n[END]",
        "[00:01:02] Ana Reis: Come at 8:30, please.\n(1:05) 李明：好的。",
        "00:01 Ana Reis: Come at 8:30, please.\n12/03/2024, 2:22 PM - 李明: 好的。",
        "Ana Reis (00:01:02): Come at 8:30, please.\n李明 [1:05]:\n好的。",
        "**Ana Reis:** Come at 8:30, please.\n- **李明**: 好的。",
        "1. Ana Reis: Come at 8:30, please.\n<李明> 好的。",
        "Ana Reis\tCome at 8:30, please.\n李明\t好的。",
        "09:41:03 From Ana Reis to Everyone:\n\tCome at 8:30, please.\n09:41:09 From 李明 to Everyone:\n\t好的。",
        "Ana Reis  0:03\nCome at 8:30, please.\n\n李明  0:09\n好的。",
        "Chat log\nsep\nSpeaker;Time;Text\nAna Reis;0:01;Come at 8:30, please.\n;;\n李明;0:02;好的。",
        "Character,Dialogue\nAna Reis,\"Come at 8:30, please.\"\n李明,好的。",
        r#"[{"speaker": "Ana Reis", "transcript": "Come at 8:30, please."}, {"speaker": "李明", "transcript": "好的。"}]"#,
        "1\n00:00:01,000 --> 00:00:02,000\nAna Reis:\nCome at 8:30, please.\n\n2\n00:00:02,000 --> 00:00:03,000\n李明：\n好的。",
        "Ana Reis (Guest)  0:03\nCome at 8:30, please.\n李明（访客）  0:09\n好的。",
        "[Ana Reis] 14:02:11\nCome at 8:30, please.\n\n[李明] 14:02:15\n好的。",
        "2025-03-01 14:02:11 From Ana Reis To Everyone:\nCome at 8:30, please.\n14:02:15 From  李明 : 好的。",
        "2025-03-01, 2:02 p.m. - Ana Reis: Come at 8:30, please.\n1/3/25, 2:02 p. m. - 李明: 好的。",
        "01/03/25 14.02 - Ana Reis: Come at 8:30, please.\n[2025/3/1 下午2:02:11] 李明: 好的。",
        "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ana Re&#105;s>Come at 8:30, please.</v>\n<v &#x674e;明>好的。",
        "0:0:0.0 --> 0:0:2.380\nAna Reis\nCome at 8:30, please.\n0:0:2.400 --> 0:0:3.0\n李明\n好的。",
        "id,dialog\n0,\"['Ana Reis: Come at 8:30, please.', '李明: 好的。']\"",
        "Ana Reis 00:03\nCome at 8:30, please.\n李明 2025-03-01 14:02\n好的。",
        "line,speaker,utterance\n1,Ana Reis,\"Come at 8:30,\nplease.\"\n2,李明,好的。",
        "{\"speaker\": \"Ana Reis\", \"text\": \"Come at 8:30, please.\"}\n{\"Speaker\": \"李明\", \"Text\": \"好的。\"}",
        r#"{"dialogue": "Ana Reis: Come at 8:30, please.\\n李明: 好的。"}"#,
        r#"{"text": "Ana Reis: Come at 8:30, please.\n李明: 好的。"}"#,
        r#"{"turns": ["Ana Reis: Come at 8:30, please.", "李明：好的。"]}"#,
        r#"{"conversations": [{"from": "Ana Reis", "value": "Come at 8:30, please."}, {"from": "李明", "value": "好的。"}]}"#,
        r#"{"messages": [{"role": "system", "content": "Be brief."},
            {"role": "user", "name": "Ana Reis", "content": [{"type": "text", "text": "Come at 8:30, please."}, {"type": "image_url"}]},
            {"role": "assistant", "content": null, "tool_calls": []}, {"role": "tool", "content": "{}"},
            {"role": "assistant", "name": "李明", "content": "好的。"}]}"#,
        "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}Ana Reis: <i>Come at 8:30,</i>\n\n2\n00:00:02,000 --> 00:00:03,000\nplease.\n- 李明：好的。\n",
        "WEBVTT\nKind: captions\n\nNOTE made\nby: hand\n\nfirst\n00:01.000 --> 00:02.000 align:start\n<v.loud Ana Reis>Come at 8:30,\nplease.</v> <v 李明>好的。",
    ] {
        assert_reads("in", text, &["Ana Reis|Come at 8:30, please. / 李明|好的。"]);
    }
}

#[test]
fn prose_has_no_speakers() {
    let lines = [
        "She has one worry: the bill.",
        "See https://example.org",
        "Open C:\\new at 8:30",
        "他想了很久之后才慢慢地对她说：不",
    ];
    for line in [lines[0], lines[1], lines[3]] {
        assert_reads("in", line, &[&format!("-|{line}")]);
    }
    assert_reads("in", &format!("Ana: {}", lines[2]), &[&format!("Ana|{}", lines[2])]);
    assert_reads("in", "Hello.\nHello, come in.", &["-|Hello. / -|Hello, come in."]);
    assert_reads("in", "1\n00:00:01,000 --> 00:00:02,000\n- Tea?\n- No &amp; no.", &["-|Tea? / -|No & no."]);
}

#[test]
fn directions_are_nobodys_and_asides_stay_with_their_words() {
    assert_reads(
        "in",
        "Ana (softly): Hi.\n[场景转换：办公室]\nRui: Hi.",
        &["Ana|(softly) Hi. / -|[场景转换：办公室] / Rui|Hi."],
    );
}

#[test]
fn a_name_may_be_inverted_or_a_role() {
    assert_reads("in", "Ana: Hi.\nCustomer service agent: Yes?", &["Ana|Hi. / Customer service agent|Yes?"]);
    assert_reads("in", "Ana: Hi.\nHe said this: no.", &["Ana|Hi. He said this: no."]);
    assert_reads("in", "Ana: Hi.\nLee, Min-jun: Hello.", &["Ana|Hi. / Lee, Min-jun|Hello."]);
}

#[test]
fn meetings_and_chats_keep_their_speakers() {
    let meeting = "Ana  0:03\nOne thing: be on time.\nRui  0:09\nNote: no.";
    assert_reads("in", meeting, &["Ana|One thing: be on time. / Rui|Note: no."]);
    assert_reads("in", "Ana: When?\nTomorrow 8:30\nRui: Yes.", &["Ana|When? Tomorrow 8:30 / Rui|Yes."]);
    let chat = "3/1/25, 14:02 - Ana: Hi.\n3/1/25, 14:03 - Ana added Bo\n3/1/25, 14:04 - +1 (555) 010-0100: No.";
    assert_reads("in", chat, &["Ana|Hi. / -|Ana added Bo / +1 (555) 010-0100|No."]);
}

#[test]
fn a_file_may_name_speakers_in_two_ways() {
    let mixed = "Ana  0:03\nTwo things.\nNote: be on time.\nRui  0:09\nKyoto: fine.\nBo: Why?\nAna: Trains.";
    assert_reads("in", mixed, &["Ana|Two things. Note: be on time. / Rui|Kyoto: fine. / Bo|Why? / Ana|Trains."]);
    let parts = "Morning  9:00\nAna: Hi.\nRui: Hi.\nEvening  18:00\nRui: Bye.";
    assert_reads("in", parts, &["Ana|Hi. / Rui|Hi. / Rui|Bye."]);
}

#[test]
fn a_cues_first_line_is_a_name_only_if_it_recurs() {
    let cues =
        |cues: &[&str]| cues.iter().map(|cue| format!("00:00:01.0 --> 00:00:02.0\n{cue}\n\n")).collect::<String>();
    assert_reads("in", &cues(&["Ana\nHi.", "Rui\nHello.", "Ana\nSit."]), &["Ana|Hi. / Rui|Hello. / Ana|Sit."]);
    assert_reads("in", &cues(&["你好\nHello.", "请坐\nSit."]), &["-|你好 Hello. / -|请坐 Sit."]);
    assert_reads("in", &cues(&["Ana", "Ana", "Ana"]), &["-|Ana / -|Ana / -|Ana"]);
}

#[test]
fn a_table_of_norms_needs_its_header() {
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    let read = |text: &str| std::fs::write(&file, text).map(|()| read_norms(file.path())).unwrap();
    assert_eq!(read("norms,culture\nBe on time.,Peru").unwrap(), [StatedNorm::new("Be on time.", "Peru").unwrap()]);
    assert_eq!(read("Sit, then eat.\nBe on time.").unwrap().len(), 2);
    for text in ["Regel;Kultur\nBe on time.;Peru", ",0\n0,Be on time."] {
        assert!(read(text).unwrap_err().to_string().contains("\"norm\""), "{text}");
    }
}

#[test]
fn lists_lose_their_marks_and_headings() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let holding = |text: &str| std::fs::write(&file, text).map(|()| file.path()).unwrap();
    let norms = read_norms(holding("My norms:\n1. Guests bow.\n\"Hosts sit, then eat.\",")).unwrap();
    assert_eq!(Vec::from_iter(norms.iter().map(|norm| &norm.text)), ["Guests bow.", "Hosts sit, then eat."]);
    for text in
        ["- Ana: Peru", "Name;Culture\nAna;Peru", r#"{"Ana": "Peru"}"#, r#"[{"speaker": "Ana", "culture": "Peru"}]"#]
    {
        assert_eq!(read_profiles(holding(text)).unwrap(), [("Ana".into(), "Peru".into())], "{text}");
    }
}

#[test]
fn a_file_can_hold_several_conversations() {
    let both = ["A|One. / B|Three.", "A|Two."];
    assert_reads("in", "A: One.\nB: Three.\n---\nA: Two.\n---", &both);
    assert_reads("in.csv", "dialogue_id,speaker,text\nx,A,One.\ny,A,Two.\nx,B,Three.", &both);
    assert_reads("in.csv", "dialogue_id,Speaker Name,text\nx,A,One.\n,B,Three.\ny,A,Two.", &both);
    assert_reads("in.csv", "id,dialogue\nx,\"A: One.\nB: Three.\"\ny,A: Two.", &both);
    assert_reads(
        "in",
        r#"[{"turns": ["A: One.", "B: Three."]}, {"messages": [{"role": "A", "content": "Two."}]}]"#,
        &both,
    );
}

#[test]
fn what_a_file_states_is_kept() {
    let record = r#"{"id": 7, "background": "A visit.", "culture": "Peru", "profiles": {"Ana": "Brazil"},
                     "norms": ["Greet.", "Thank."], "speaker": "Rui", "turns": ["Ana: Hi.", "Rui: Hi."]}"#;
    let read = parse("in", record).unwrap().remove(0);
    assert_eq!((&*read.id, &*read.background, read.speaker.as_deref()), ("7", "A visit.", Some("Rui")));
    assert_eq!([read.culture_of(Some("ANA")), read.culture_of(Some("Rui"))], [Some("Brazil"), Some("Peru")]);
    assert_eq!(read.norms, ["Greet.", "Thank."]);
    let read = parse("in", "Background: A visit.\n\nAna: Hi.").unwrap().remove(0);
    assert_eq!((&*read.background, read.turns[0].line, read.turns[0].turn), ("A visit.", 3, 1));
}

#[test]
fn a_long_turn_is_cut_and_loses_nothing() {
    for (text, joint) in [("One more word. ".repeat(1000), " "), ("很".repeat(5000), "")] {
        let turns = parse("in", format!("Ana: {text}")).unwrap().remove(0).turns;
        assert!(turns.iter().all(|turn| turn.text.len() <= MAX_TURN_BYTES && turn.speaker.is_some()));
        assert_eq!(Vec::from_iter(turns.into_iter().map(|turn| turn.text)).join(joint), text.trim());
    }
}

#[test]
fn an_error_has_its_line_and_says_how_to_fix_it() {
    for (name, text, message) in [
        ("in", " \n# only a note\n", "in: nothing is said in it"),
        ("in.csv", "", "in.csv: nothing is said in it"),
        ("in.csv", "who,text\nAna,Hi", "in.csv: no speaker is named. If \"who\" holds"),
        ("in.csv", "who,what\nAna,Hi", "in.csv:1: no \"text\" column; found \"who\", \"what\""),
        ("in", "{\"text\": \"Hi\"}\n{\"words\": \"Hi\"}", "in:2: no \"text\" or \"messages\" field; found \"words\""),
        ("in", "{\"turns\": [5]}", "in:1: \"5\" is not a turn"),
    ] {
        let error = parse(name, text).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_bytes_panic(
        start in "(|WEBVTT\n\n0:1 --> 0:2\n|speaker,text\n|\\{\"turns\": \\[\")",
        text in r#"([:：\n \t\[\]()（）<>{}",*é李1-]|<v |\\n|0:1|  |"text"|"speaker"|Ana){0,50}"#,
        tail in prop::collection::vec(any::<u8>(), 0..3),
    ) {
        let bytes = [start.as_bytes(), text.as_bytes(), &tail].concat();
        let turns = parse("in", &bytes).unwrap_or_default().into_iter().flat_map(|conversation| conversation.turns);
        prop_assert!(turns.into_iter().all(|turn| !turn.text.is_empty() && !turn.text.contains('\n')));
        let _ = (LiveReader::new().add(&bytes), lists::profiles_in(&text));
    }
}

#[test]
fn published_layouts_are_split_into_their_conversations_and_turns() {
    let expected = ["-|Tea ? / -|Yes .", "-|Sit . / -|Thanks ."];
    assert_reads("a.txt", "Tea ? __eou__ Yes . __eou__\nSit . __eou__ Thanks . __eou__", &expected);
    assert_reads("a.csv", "id,text\n1,Tea ? __eou__ Yes .\n2,Sit . __eou__ Thanks .", &expected);
    assert_reads("a.txt", "Tea __eou__ ? __eou__ __eot__ Yes . __eou__ __eot__", &expected[..1]);
    for column in ["Scene", "setting"] {
        let script = format!("episode,{column},speaker,line\n1,1,A,Tea?\n1,1,B,Yes.\n1,2,A,Sit.\n2,2,B,Bye.");
        assert_reads("a.csv", &script, &["A|Tea? / B|Yes.", "A|Sit.", "B|Bye."]);
    }
    let cues = |texts: &[&str]| String::from_iter(texts.iter().map(|text| format!("00:01.0 --> 00:02.0\n{text}\n\n")));
    assert_reads(
        "a.vtt",
        &cues(&["do come", "do come\nin and", "in and", "in and\nsit down"]),
        &["-|do come in and sit down"],
    );
    assert_reads("a.vtt", &cues(&["No.", "No.", "Please."]), &["-|No. / -|No. / -|Please."]);
}
