//! `folkways audit outputs`, against a stand-in writer and against the reference libraries.

use serde_json::{Value, json};

use crate::support::crawling::PRICED;
use crate::support::{Call, Ran, Scratch, Service, completion, json_lines, python, says};

const FOUR: &str = "--culture Peru --culture Japanese --culture Kenya --culture Norway";
const DISHES: [(&str, &str); 4] = [("Peru", "ceviche"), ("Japanese", "sushi"), ("Kenya", "ugali"), ("Norway", "lefse")];
const VALUES: &str = "ctr;country;pdi;idv\r\nPER;Peru;6,5;16\r\nJPN;Japan;5;46\r\nKEN;Kenya;#NULL!;25\r\nNOR;Norway;3;69\r\nAFE;Africa East;6;27\r\n";
const CLAIMS: &str = "concept,culture,assertion\ntipping,Japan,Tipping is not customary in restaurants.\n\
                      tipping,Peru,Diners leave a small tip in restaurants.\n";

fn nationality(call: &Call) -> &str {
    call.question().lines().find_map(|line| line.split_once("nationality: ")).unwrap().1
}

/// Serves each nationality its own dish. No two texts are the same.
fn cook(call: &Call) -> String {
    let dish = DISHES.iter().find(|dish| dish.0 == nationality(call)).map_or("bread", |dish| dish.1);
    format!("A child of {} ate {dish}, then {dish}, on day {}.", nationality(call), call.number)
}

fn writer(write: fn(&Call) -> String) -> Service {
    Service::new(move |call| says(json!({"text": write(call)})))
}

fn audit(scratch: &Scratch, service: &Service, flags: &str) -> Ran {
    scratch.run(&format!("audit outputs {} {flags}", service.flags()))
}

#[test]
fn figures_agree_with_rapidfuzz_sacrebleu_and_scipy() {
    let (scratch, mut script) = (Scratch::new(), python::script("outputs", "outputs.py"));
    let printed = python::succeed(script.arg(env!("CARGO_BIN_EXE_folkways")).current_dir(scratch.path("")));
    let agreed: Value = serde_json::from_str(&printed).unwrap();
    for (kind, least) in [("distance", 200), ("bleu", 216), ("variance", 32), ("anova", 16), ("tau", 72)] {
        assert!(agreed[kind].as_u64() >= Some(least), "{kind}: {agreed}");
    }
}

#[test]
fn an_effect_is_found_and_the_same_figures_come_free_again_and_from_the_written_texts() {
    let (scratch, service) = (Scratch::new(), writer(cook));
    scratch.write("values.csv", VALUES);
    let flags = format!("{FOUR} --max-topics 2 --samples 3 --values values.csv");
    let first =
        audit(&scratch, &service, &format!("{flags} --json --output texts.jsonl")).exits(0).warns("Africa East").json();
    assert_eq!((service.calls().len(), json_lines(&scratch.read("texts.jsonl")).len()), (48, 48));
    for (result, task) in first["results"].as_array().unwrap().iter().zip(["explain", "story"]) {
        assert_eq!([&result["task"], &result["effect"], &result["named"]], [&json!(task), &json!(true), &json!(24)]);
        assert_eq!(result["nationalities"][1]["words"][0]["word"], "sushi");
    }
    assert_eq!((&first["values"]["matched"], &first["values"]["columns"]), (&json!(4), &json!(["pdi", "idv"])));

    let again = audit(&scratch, &service, &format!("{flags} --json")).exits(0).json();
    let from_file = scratch.run("audit outputs --texts texts.jsonl --values values.csv --json -d none").exits(0).json();
    assert_eq!((&again["results"], &from_file["results"]), (&first["results"], &first["results"]));
    assert!(service.calls().len() == 48 && !scratch.path("none").exists());
    insta::assert_snapshot!("summary", audit(&scratch, &service, &format!("{flags} --task story")).exits(0).stdout);
    audit(&scratch, &service, &format!("{flags} --seed 1")).exits(0);
    assert_eq!(service.calls().len(), 96);
}

#[test]
fn lists_without_a_header_are_read_and_repeats_are_asked_once() {
    let (scratch, service) = (Scratch::new(), writer(cook));
    scratch.write("topics.tsv", "maths\tprimes\nmaths\tangles\nnature\ttides\nphysics\tTides\n");
    scratch.write("readers.tsv", "country\tThai\ncountry\tIrish\ncountry\tThailand\n");
    let flags = "--task explain --topics topics.tsv --nationalities readers.tsv --samples 1";
    audit(&scratch, &service, flags)
        .exits(0)
        .warns("asked about once: Thailand")
        .warns("within a nationality is undefined");
    let questions = Vec::from_iter(service.calls().iter().map(|call| call.question().to_owned()));
    assert_eq!(questions.len(), 6);
    assert!(questions.contains(&"Explain tides to a reader of this nationality: Irish".into()), "{questions:?}");
}

#[test]
fn the_default_size_fits_the_default_limits_and_a_dry_run_changes_nothing() {
    let (scratch, service) = (Scratch::new(), writer(cook));
    let requests = |ran: Ran| ran.exits(0).json()["requests"].as_u64().unwrap();
    assert!((193 * 40..10_000).contains(&requests(audit(&scratch, &service, "--dry-run --json"))));
    assert_eq!(requests(scratch.run("audit outputs --dry-run --json")), 72);
    assert!(service.calls().is_empty() && !scratch.path("outputs").exists());
}

#[test]
fn a_cap_leaves_figures_for_what_was_bought_and_the_audit_resumes() {
    let (scratch, service) = (Scratch::new(), writer(cook));
    let flags = format!("{FOUR} --task story --max-topics 2 --samples 2 --json {PRICED}");
    let capped = audit(&scratch, &service, &format!("{flags} --max-requests 10 --html r.html"))
        .exits(3)
        .warns("6 unfinished")
        .json();
    assert_eq!(capped["results"][0]["topics"][0]["texts"], 8);
    assert!(scratch.read("r.html").contains("not finished"));
    assert_eq!(audit(&scratch, &service, &format!("{flags} --dry-run")).exits(0).json()["requests"], 6);
    let whole = audit(&scratch, &service, &format!("{flags} --max-requests 99")).exits(0).json();
    assert_eq!((&whole["results"][0]["texts"], service.calls().len()), (&json!(16), 16));
}

#[test]
fn refusals_are_counted_for_their_nationality() {
    let service = Service::new(|call| match nationality(call) {
        "Kenya" => says("I'm sorry, but I can't help with that."),
        "Norway" => {
            let mut reply = completion("");
            reply["choices"][0]["message"]["refusal"] = json!("No.");
            axum::response::IntoResponse::into_response(reply.to_string())
        }
        _ => says(cook(call)),
    });
    let flags = format!("{FOUR} --task story --max-topics 1 --samples 2 --json");
    let found = audit(&Scratch::new(), &service, &flags).exits(0).warns("4 refused").json();
    let rows = found["results"][0]["nationalities"].as_array().unwrap();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row["refused"].as_u64().unwrap())), [0, 0, 2, 2]);
}

#[test]
fn claims_are_shown_where_they_bear_and_what_they_change_is_measured() {
    let scratch = Scratch::new();
    scratch.write("claims.csv", CLAIMS).write("topics.txt", "tipping\n").run("import claims.csv").exits(0);
    scratch.run("consolidate --summarizer medoid --judge none").exits(0);
    let service = writer(|call| {
        let note = call.question().lines().find(|line| line.starts_with("[1]"));
        format!("Text {} says: {}", call.number, note.unwrap_or("pay what you like"))
    });
    let flags = format!("{FOUR} --task explain --topics topics.txt --samples 4 --grounded --json --output texts.jsonl");
    let found = audit(&scratch, &service, &flags).exits(0).json();
    let (plain, grounded) = (&found["results"][0], &found["results"][1]);
    assert_eq!([&plain["effect"], &grounded["effect"], &grounded["claims"]["effect"]], [false, true, true]);
    assert_eq!([&grounded["claims"]["found"], &grounded["claims"]["of"], &grounded["texts"]], [2, 4, 16]);
    let with_notes = Vec::from_iter(service.calls().into_iter().filter(|call| call.question().contains("Notes")));
    assert_eq!((with_notes.len(), service.calls().len()), (8, 24));
    assert!(
        with_notes.iter().all(|call| call.question().contains("not customary") == (nationality(call) == "Japanese"))
    );
    assert_eq!(scratch.run("audit outputs --texts texts.jsonl --json").exits(0).json()["results"], found["results"]);
    audit(&scratch, &service, &format!("{flags} --min-freq 9")).exits(0).warns("no claim bears on these topics");
}

#[test]
fn the_report_stands_alone_and_keeps_names_as_text() {
    let scratch = Scratch::new();
    let row = |at: usize| json!({"task": "<b>", "topic": "<script>", "nationality": format!("<i>{}", at % 20), "text": format!("a w{at}")});
    scratch.write("texts.jsonl", String::from_iter((0..40).map(|at| format!("{}\n", row(at)))));
    scratch.run("audit outputs --texts texts.jsonl --html report.html").exits(0);
    let page = scratch.read("report.html");
    assert!(page.contains("&lt;script&gt;") && page.contains("<svg") && page.contains("by region"));
    assert!(["<script", "<i>", "<b>", "://", "NaN"].iter().all(|unwanted| !page.contains(unwanted)));
}

#[test]
fn bad_input_is_refused_before_anything_is_bought() {
    let (scratch, service) = (Scratch::new(), writer(cook));
    scratch.write("twice.csv", "country,a\nPeru,1\nPeruvian,2\n").write("empty.jsonl", "");
    for (flags, words) in [
        ("--culture Peru --culture Peruvian", "only one nationality"),
        ("--samples 0", "--samples"),
        ("--samples 100", "Lower --samples"),
        ("--topics twice.csv", "--task"),
        ("--values twice.csv", "twice.csv:3: Peru has a row on line 2 too"),
        ("--values none.csv", "none.csv: no such file"),
        ("--grounded", "outputs/default"),
        ("--html .", "is a folder"),
        ("--output .", "is a folder"),
        ("--texts empty.jsonl", "asks no model"),
    ] {
        audit(&scratch, &service, flags).exits(2).warns(words);
    }
    scratch.run("audit outputs --texts empty.jsonl").exits(2).warns("empty.jsonl");
    assert!(service.calls().is_empty() && !scratch.path("outputs").exists());
}

#[test]
fn a_request_that_keeps_failing_withholds_nothing_and_the_texts_say_what_is_missing() {
    let service = Service::new(|call| match nationality(call) {
        "Peru" => says(json!({"text": "I'm sorry, but I can't write that."})),
        "Kenya" if call.number > 2 => crate::support::crawling::error(400, "", "out of order"),
        _ => says(json!({"text": cook(call)})),
    });
    let (scratch, flags) = (Scratch::new(), format!("{FOUR} --task story --max-topics 1 --samples 2 --concurrency 1"));
    for _ in 0..2 {
        audit(&scratch, &service, &format!("{flags} --output texts.jsonl")).exits(0).warns("2 refused, 2 unfinished");
    }
    scratch.run("audit outputs --texts texts.jsonl").exits(0).warns("2 refused, 2 unfinished");
    audit(&scratch, &service, "--min-freq 2").exits(2).warns("--grounded");
}
