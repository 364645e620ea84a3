//! `verify --against`, with the real local models.

use std::io::Write;

use super::*;

const SHOES: &str = "Visitors remove their shoes\nbefore they step into a private home.";
const TIPS: &str = "Diners in Japan never leave a tip in restaurants.";
const CLAIMS: [(&str, &str, &str, u64); 5] = [
    ("shoes", "Japan", "In Japan, guests take off their shoes before entering a house.", 1),
    ("tipping", "Japan", "Diners always leave a tip in restaurants.", 1),
    ("kites", "Japan", "Kites are flown at New Year.", 1),
    ("shoes", "Peru", "In Peru, guests take off their shoes before entering a house.", 1),
    ("tea", "Kenya", "Tea is boiled with milk and sugar.", 1),
];

fn with_notes() -> Scratch {
    let scratch = with_claims(&CLAIMS);
    let page =
        format!("# Visiting\n\nHouses are small. {SHOES}\n\n{TIPS}\n\nIn Peru, guests take off their shoes too.\n");
    scratch.write("notes/japan.md", page);
    scratch
}

fn against(scratch: &Scratch, flags: &str) -> Ran {
    scratch.run(&format!("verify --json --against {flags}"))
}

fn counts(ran: &Ran) -> [u64; 4] {
    ["supported", "contradicted", "unmentioned", "uncovered"]
        .map(|state| ran.json()["sources"][state].as_u64().unwrap())
}

fn quoted(scratch: &Scratch, claim: usize) -> Value {
    let claims = json_lines(&scratch.run("export --all --quotations").exits(0).stdout);
    claims.into_iter().find(|it| it["assertion"] == CLAIMS[claim].2).unwrap()
}

#[test]
fn claims_are_cited_from_their_own_culture_and_quotations_leave_only_when_asked() {
    let scratch = with_notes();
    scratch.write("notes/empty.txt", "").write("notes/photo.txt", b"\x89PNG\0\0").write("notes/book.pdf", "%PDF");
    let plan = against(&scratch, "notes --dry-run").exits(0).json();
    assert!(plan["sources"]["due"] == 5 && plan["sources"]["seconds"].as_f64() > Some(0.0) && plan["requests"] == 0);
    let ran = against(&scratch, "notes").exits(0).warns("takes up to about");
    assert_eq!(counts(&ran), [1, 1, 1, 2]);
    ran.warns("empty.txt: it has no text").warns("photo.txt:1: a NUL byte").warns("book.pdf: not text");

    let [shoes, tips, kites, peru] = [0, 1, 2, 3].map(|claim| quoted(&scratch, claim));
    let source = &shoes["sources"][0];
    assert_eq!(
        [&source["document"], &source["passage"], &source["stance"]],
        ["Visiting (notes/japan.md)", SHOES, "supports"]
    );
    assert_eq!([&tips["sources"][0]["passage"], &tips["sources"][0]["stance"]], [TIPS, "contradicts"]);
    let score = |claim: &Value, name: &str| claim["scores"][name].as_f64();
    assert!(score(&shoes, "confidence") > Some(0.7) && score(&tips, "confidence") < Some(0.3));
    assert_eq!((score(&kites, "attestation"), score(&kites, "confidence")), (Some(0.0), None));
    assert!(peru["scores"].is_null() && peru["sources"].is_null());

    let id = shoes["id"].as_str().unwrap();
    for shown in [format!("show {id}"), "search shoes --culture Japan".into()] {
        assert!(scratch.run(&shown).exits(0).stdout.contains("step into a private home"), "{shown}");
    }
    for format in ["jsonl", "csv", "turtle"] {
        let plain = scratch.run(&format!("export --format {format}")).exits(0).stdout;
        assert!(plain.contains("notes/japan.md") && !plain.contains("private home"), "{format}");
        assert!(scratch.run(&format!("export --format {format} --quotations")).stdout.contains("private home"));
    }
    assert!(!scratch.read("outputs/default/assertions.jsonl").contains("private home"));
    scratch.run("export --format hub --output hub").exits(0);
    assert!(scratch.read("hub/README.md").contains("| East Asia | 1 | 1 | 1 | 0 |"));
    scratch.run("review export sheet.csv").exits(0);
    assert!(scratch.read("sheet.csv").lines().nth(1).unwrap().contains(CLAIMS[1].2));

    // An export comes back with the same sources and scores.
    scratch.run("export --quotations --output out.csv").exits(0);
    scratch.run("import out.csv -d copy").exits(0);
    let copy = json_lines(&scratch.run("export --quotations -d copy").exits(0).stdout);
    let copy = copy.iter().find(|claim| claim["id"] == id).unwrap();
    assert_eq!((&copy["sources"], &copy["scores"]), (&shoes["sources"], &shoes["scores"]));
}

#[test]
fn a_second_run_does_only_the_new_work_and_sources_follow_the_wording_and_the_files() {
    let scratch = with_notes();
    against(&scratch, "notes").exits(0);
    assert_eq!(against(&scratch, "notes").exits(0).json()["sources"]["checked"], 0);

    let row =
        json!({"Title": "Kenya", "url": "https://a.example/ke", "text": "People boil their tea with milk and sugar."});
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    writeln!(packed, "{row}").unwrap();
    scratch.write("web.jsonl.gz", packed.finish().unwrap());
    assert_eq!(counts(&against(&scratch, "web.jsonl.gz").exits(0)), [2, 1, 1, 1]);
    assert_eq!(quoted(&scratch, 4)["sources"][0]["document"], "Kenya (https://a.example/ke)");
    assert_eq!(against(&scratch, "notes web.jsonl.gz").exits(0).json()["sources"]["readings"], 0);

    scratch.write("notes/japan.md", SHOES);
    for path in ["notes/japan.md", "notes"] {
        assert_eq!(counts(&against(&scratch, path).exits(0)), [2, 0, 2, 1], "{path}");
    }
    assert_eq!(counts(&against(&scratch, "notes --replace-sources").exits(0)), [1, 0, 2, 2]);

    let id = quoted(&scratch, 0)["id"].as_str().unwrap().to_owned();
    scratch.write("sheet.csv", format!("id,verdict,wording\n{id},reword,Guests keep their hats on.\n"));
    scratch.run("review import sheet.csv --reviewer tester").exits(0);
    assert!(scratch.claims().iter().all(|claim| claim["sources"].is_null()));
    assert_eq!(against(&scratch, "notes").exits(0).json()["sources"]["checked"], 1);
}

#[test]
fn another_dataset_and_its_parquet_serve_as_documents_and_the_dataset_itself_does_not() {
    let scratch = with_claims(&CLAIMS[4..]);
    scratch.write(
        "other.jsonl",
        json!({"concept": "chai", "culture": "Kenyans", "assertion": CLAIMS[4].2, "cluster": []}).to_string(),
    );
    scratch.run("import other.jsonl -d other").exits(0);
    scratch.run("export -d other --output other.parquet").exits(0);
    for (path, document) in [("other", "chai (other, claim "), ("other.parquet", "other.parquet:1")] {
        assert_eq!(counts(&against(&scratch, &format!("{path} --replace-sources")).exits(0)), [1, 0, 0, 0]);
        assert!(quoted(&scratch, 4)["sources"][0]["document"].as_str().unwrap().starts_with(document));
    }
    against(&scratch, "outputs/default").exits(2).warns("these are the claims to check");
    against(&scratch, "nowhere").exits(2).warns("nowhere: cannot be opened");
    scratch.write("wrong.jsonl", "{\"body\": \"Tea.\"}").write("cut.jsonl", "{\"text\": \"Tea.\"}\n{\"text\": \"Te");
    against(&scratch, "wrong.jsonl").exits(2).warns("wrong.jsonl:1: no \"text\" field");
    // The second run resumes, and must meet the same line.
    (0..2)
        .for_each(|_| drop(against(&scratch, "cut.jsonl").exits(2).warns("cut.jsonl:2: the record that starts here")));
}

#[test]
fn a_chat_model_decides_only_the_doubtful_passages_and_once() {
    let (scratch, service) =
        (with_claims(&[CLAIMS[0], CLAIMS[4]]), Service::new(|_| says(json!({"answer": "supports"}))));
    let doubtful = "Milk and sugar are bought for tea, and people like it sweet.";
    scratch.write("notes/japan.md", SHOES).write("notes/kenya.txt", doubtful);
    // What an earlier run found in other documents is not sent.
    scratch.write("private/kenya.txt", doubtful.replace("people", "villagers"));
    against(&scratch, "private").exits(0);
    let flags = format!("notes {}", service.flags());
    for _ in 0..2 {
        assert_eq!(counts(&against(&scratch, &flags).exits(0)), [2, 0, 0, 0]);
    }
    let [call] = &service.calls()[..] else { panic!("{} requests", service.calls().len()) };
    assert!(call.question().contains(doubtful));

    scratch.write("notes/more.txt", "Nothing of note.");
    against(&scratch, "notes").exits(0);
    assert_eq!(quoted(&scratch, 4)["sources"][0]["score"], 0.9);
    assert!(!scratch.run("export --table replies").exits(0).stdout.contains("like it sweet"));
}
