//! Grounded dialogue and its evaluation, with the real search and a stand-in as the chat model.

mod evaluation;
mod people;

use std::fs::{self, File};
use std::sync::LazyLock;

use axum::response::Response;
use serde_json::{Value, json};

use crate::support::{Call, Ran, Scratch, Service, says};

const CLAIMS: &str = "concept,culture,assertion,freq
tipping,Japan,Tipping is not customary in restaurants.,3
tipping,Japan,Tipping is customary in restaurants.,1
tipping,United States,Diners leave a tip of about a fifth of the bill.,4
greetings,France,Friends greet each other with kisses on both cheeks.,2
greetings,Thailand,People greet each other by pressing their palms together and bowing.,2
wedding gifts,China,Wedding guests give money in red envelopes.,2
";
const TIP: &str = "Tom has had dinner with Aiko at a restaurant in Japan, and wants to leave a tip.";
const OFF_TOPIC: &str = "Two engineers debug a segmentation fault in a compiler.";
const CRITERIA: [&str; 5] = ["naturalness", "consistency", "specificity", "cultural_sensitivity", "overall_quality"];
/// The stand-in says this only when it is shown notes.
const INFORMED: &str = "As the custom goes";

/// A scratch folder with a copy of one small dataset, which is consolidated once.
fn dataset() -> Scratch {
    static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
        let scratch = Scratch::new();
        scratch.write("claims.csv", CLAIMS).run("import claims.csv").exits(0);
        scratch.run("consolidate --summarizer medoid --judge none").exits(0);
        scratch.run("search tipping").exits(0);
        let files = fs::read_dir(scratch.path("outputs/default")).unwrap().map(|file| file.unwrap().path());
        let files = files.filter(|path| path.is_file());
        files.map(|path| (path.file_name().unwrap().to_str().unwrap().into(), fs::read(&path).unwrap())).collect()
    });
    let scratch = Scratch::new();
    for (name, bytes) in FILES.iter() {
        scratch.write(&format!("outputs/default/{name}"), bytes);
    }
    scratch
}

fn field<'a>(call: &'a Call, label: &str) -> &'a str {
    call.question().lines().find_map(|line| line.strip_prefix(label)).unwrap()
}

/// Narrates and speaks. With notes it cites the first, in its text as well as in the field.
fn writer(call: &Call) -> Response {
    let turn = |speaker: &str| match call.question().contains("[1]") {
        true => json!({"speaker": speaker, "text": format!("{INFORMED} [1], 大丈夫."), "cites": [1]}),
        false => json!({"speaker": speaker, "text": "Do as you like.", "cites": []}),
    };
    says(match call.schema().unwrap() {
        "narrative" => {
            let topic = field(call, "Topic: ");
            let (situation, opening) = (format!("They talk about {topic}."), format!("What about {topic}?"));
            json!({"narrative": {"visitor_name": "Ana", "host_name": "Ben", "situation": situation, "opening": opening}})
        }
        "utterance" => json!({"utterance": turn("Aiko")}),
        _ => json!({"dialogue": [turn("Tom"), turn("Aiko")]}),
    })
}

fn speak(scratch: &Scratch, service: &Service, flags: &str, words: &[&str]) -> Ran {
    scratch.command(&format!("dialogue {} {flags}", service.flags())).args(words).output().unwrap().into()
}

#[test]
fn an_utterance_cites_what_was_retrieved_and_the_model_sees_the_dispute() {
    let (scratch, service) = (dataset(), Service::new(writer));
    let words = [TIP, "--turn", "Aiko: That was good.", "--turn", "Tom: How much should I tip?"];
    let dialogue = speak(&scratch, &service, "--json --top 1", &words).exits(0).json();

    let id = dialogue["knowledge"]["hits"][0]["id"].as_str().unwrap();
    assert_eq!(dialogue["turns"], json!([{"speaker": "Aiko", "text": format!("{INFORMED}, 大丈夫."), "cites": [id]}]));
    assert_eq!((&dialogue["task"], &dialogue["grounded"]), (&json!("utterance"), &json!(true)));
    let call = &service.calls()[0];
    for shown in ["is not customary", "is customary", "(disputed by [1])", "(disputed by [2])", "spoken by Aiko"] {
        assert!(call.question().contains(shown), "no {shown:?} in {}", call.question());
    }
    assert!(call.body["messages"][0]["content"].as_str().unwrap().contains("never a fact about a person"));

    let printed = speak(&scratch, &service, "--top 1", &words).exits(0).stdout;
    assert!(printed.starts_with(&format!("Aiko: {INFORMED}, 大丈夫. [{id}]\n")), "{printed}");
    assert!(printed.contains("disputed by"), "{printed}");
    assert_eq!(service.calls().len(), 1);
}

#[test]
fn an_invented_citation_is_dropped_and_counted() {
    let turn = json!({"speaker": "Aiko", "text": "No need [7].", "cites": [1, 9, "0123456789abcdef"]});
    let service = Service::new(move |_| says(json!({"utterance": turn})));
    let ran = speak(&dataset(), &service, "--json --task utterance", &[TIP]).exits(0).warns("3 invented citations");
    let dialogue = ran.json();
    assert_eq!((&dialogue["turns"][0]["text"], &dialogue["invented_citations"]), (&json!("No need."), &json!(3)));
    assert_eq!(dialogue["turns"][0]["cites"].as_array().unwrap().len(), 1);
}

#[test]
fn with_no_relevant_or_admitted_claim_it_says_so_and_writes_ungrounded() {
    let (scratch, service) = (dataset(), Service::new(writer));
    for (flags, narrative) in [("", OFF_TOPIC), ("--min-freq 9", TIP)] {
        let ran = speak(&scratch, &service, flags, &[narrative]).exits(0).warns("ungrounded");
        assert_eq!(ran.stdout, "Tom: Do as you like.\nAiko: Do as you like.\n");
    }
}

#[test]
fn a_narrative_is_the_same_from_an_argument_any_file_or_standard_input() {
    let (scratch, service) = (dataset(), Service::new(writer));
    let expected = speak(&scratch, &service, "--next-speaker Aiko", &[TIP, "--turn", "Tom: A tip?"]).exits(0).stdout;
    let prose = format!("\u{feff}{}\r\n\r\nDialogue:\r\nTom: A tip?\r\nAiko:\r\n", TIP.replace(", and", ",\r\nand"));
    let record = json!({"narrative": TIP, "turns": [{"speaker": "Tom", "text": "A tip?"}], "speaker": "Aiko"});
    scratch.write("utf16.txt", Vec::from_iter(prose.encode_utf16().flat_map(u16::to_le_bytes)));
    scratch.write("one.json", format!("{record:#}"));
    scratch.write("one.csv", format!("Narrative;Turns;Speaker\n{TIP};Tom: A tip?;Aiko\n"));
    for file in ["utf16.txt", "one.json", "one.csv"] {
        assert_eq!(speak(&scratch, &service, "--file", &[file]).exits(0).stdout, expected, "{file}");
    }
    let mut piped = scratch.command(&format!("dialogue {}", service.flags()));
    let piped = piped.stdin(File::open(scratch.path("utf16.txt")).unwrap()).output().unwrap();
    assert_eq!(Ran::from(piped).exits(0).stdout, expected);
    assert_eq!(service.calls().len(), 1);
}

#[test]
fn bad_input_is_refused_before_anything_is_sent() {
    let (scratch, service) = (dataset(), Service::new(writer));
    scratch.write("long.txt", "word ".repeat(5000)).write("two.csv", "narrative\nOne.\nTwo.\n");
    for (words, complaint) in [
        (&[][..], "standard input: there is no narrative"),
        (&["long.txt"], "give --file long.txt"),
        (&["--file", "long.txt"], "long.txt:1: the narrative and its turns are over 20000 characters"),
        (&["--file", "two.csv"], "there are 2 narratives"),
        (&[TIP, "--turn", "no name here"], "Write it as \"Name: words\""),
        (&[TIP, "--top", "0"], "--top is 0"),
        (&[TIP, "--task", "utterance", "--length", "4"], "an utterance is one turn"),
        (&[TIP, "-d", "nowhere"], "there is no dataset in nowhere"),
    ] {
        speak(&scratch, &service, "", words).exits(2).warns(complaint);
    }
    assert!(service.calls().is_empty() && !scratch.path("nowhere").exists());
}

#[test]
fn a_dry_run_and_a_cap_send_nothing_and_an_unreadable_reply_fails() {
    let (scratch, service) = (dataset(), Service::new(|_| says("I would rather write a poem.")));
    assert_eq!(speak(&scratch, &service, "--dry-run --json", &[TIP]).exits(0).json()["requests"], 1);
    let capped: Value = speak(&scratch, &service, "--max-requests 0 --json", &[TIP]).exits(3).json();
    assert_eq!((&capped["turns"], service.calls().len()), (&json!([]), 0));
    speak(&scratch, &service, "", &[TIP]).exits(1).warns("did not reply in the JSON");
}
