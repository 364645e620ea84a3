//! `folkways diff`.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, Service, assertions, says};

/// A claim in MANGO's format. Its first wording is its sentence.
fn claim(concept: &str, culture: &str, wordings: &[&str]) -> Value {
    let member = |text: &&str| json!({"concept": concept, "culture": culture, "assertion": text, "freq": 1});
    let cluster = Vec::from_iter(wordings.iter().map(member));
    json!({"concept": concept, "culture": culture, "assertion": wordings[0], "freq": wordings.len(), "cluster": cluster})
}

fn with(mut claim: Value, field: &str, value: Value) -> Value {
    claim[field] = value;
    claim
}

fn datasets(old: &[Value], new: &[Value]) -> Scratch {
    let scratch = Scratch::new();
    for (name, claims) in [("old", old), ("new", new)] {
        scratch.write("claims.jsonl", Vec::from_iter(claims.iter().map(Value::to_string)).join("\n"));
        scratch.run(&format!("import claims.jsonl -d {name}")).exits(0);
    }
    scratch
}

/// Checks that the totals add up, whatever the test is about.
fn diff(scratch: &Scratch, flags: &str) -> Value {
    let diff = scratch.run(&format!("diff --json --no-cache {flags}")).exits(0).json();
    let sum =
        |pointers: [&str; 3]| json!(pointers.map(|at| diff.pointer(at).unwrap().as_u64().unwrap()).iter().sum::<u64>());
    assert_eq!(sum(["/counts/kept", "/counts/dropped", "/counts/contradicted"]), diff["old"]["claims"]);
    assert_eq!(sum(["/details/keeping", "/details/contradicting", "/counts/added"]), diff["new"]["claims"]);
    for breakdown in ["by_culture", "by_region", "by_concept", "by_frequency"] {
        for (kind, count) in diff["counts"].as_object().unwrap() {
            let rows = diff[breakdown].as_array().unwrap().iter().map(|row| row[kind].as_u64().unwrap_or(0));
            assert_eq!(json!(rows.sum::<u64>()), *count, "{kind} {breakdown}");
        }
    }
    diff
}

/// The embedder does not exist, so any use of it fails.
fn diff_without_models(scratch: &Scratch, folders: &str) -> Value {
    scratch.write("none.toml", "embedder = \"./missing\"\n");
    diff(scratch, &format!("{folders} --config none.toml"))
}

fn counts(kept: u64, contradicted: u64, dropped: u64, added: u64) -> Value {
    json!({"kept": kept, "contradicted": contradicted, "dropped": dropped, "added": added})
}

/// The change of the old or the added claim whose sentence holds `words`.
#[track_caller]
fn change<'a>(diff: &'a Value, words: &str) -> &'a Value {
    let says = |change: &&Value| {
        let claim = if change["old"].is_null() { &change["new"][0] } else { &change["old"] };
        claim["assertion"].as_str().unwrap().contains(words)
    };
    diff["changes"].as_array().unwrap().iter().find(says).unwrap_or_else(|| panic!("no {words:?} in {diff}"))
}

fn files(scratch: &Scratch, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let files = fs::read_dir(scratch.path(folder)).unwrap().map(|file| file.unwrap().path());
    files.map(|file| (file.display().to_string(), fs::read(file).unwrap())).collect()
}

fn planted() -> Scratch {
    let same = claim("bowing", "Japan", &["People bow when they meet."]);
    datasets(
        &[
            same.clone(),
            claim("shoes indoors", "Japan", &["Guests take off their shoes before entering a home."]),
            claim("new year", "Spain", &["Twelve grapes are eaten at midnight."]),
            claim("sauna", "Finland", &["Swimsuits are worn in the sauna."]),
            claim("sauna", "Finland", &["Bathers whisk themselves with birch branches."]),
            claim("tea", "Morocco", &["Tea is poured from a height."]),
        ],
        &[
            same,
            claim(
                "wearing shoes indoors",
                "Japanese",
                &["Visitors remove their footwear before they go into a house."],
            ),
            claim("New Year", "Spaniards", &["Seven grapes are eaten at midnight."]),
            claim("saunas", "Finns", &["Swimsuits are not worn in the sauna."]),
            claim("sauna", "Finland", &["Business deals are discussed afterwards over sausages."]),
            claim("tea", "Turkey", &["Tea is poured from a height."]),
        ],
    )
}

#[test]
fn the_local_judge_finds_rewordings_negations_and_numbers_and_changes_no_dataset() {
    let scratch = planted();
    let before = ["old", "new"].map(|folder| files(&scratch, folder));
    let diff = diff(&scratch, "old new");
    assert_eq!(diff["counts"], counts(2, 2, 2, 2), "{diff}");
    for (words, kind) in [
        ("take off their shoes", "reworded"),
        ("Twelve grapes", "contradicted"),
        ("Swimsuits are worn", "contradicted"),
        ("birch", "dropped"),
        ("sausages", "added"),
    ] {
        assert_eq!(change(&diff, words)["kind"], kind, "{words}");
    }
    assert_eq!(change(&diff, "Twelve")["new"][0]["assertion"], "Seven grapes are eaten at midnight.");
    assert_eq!(change(&diff, "birch")["asked"], "unknown");
    assert_eq!(diff["by_region"][0], with(counts(0, 2, 1, 1), "name", json!("Europe")));
    assert!(diff["noise"]["explanation"].as_str().unwrap().contains("imported"));
    assert!(before == ["old", "new"].map(|folder| files(&scratch, folder)));
}

#[test]
fn a_claim_is_kept_whatever_concept_it_is_filed_under() {
    let old = [claim("shoes", "Japan", &["Guests take off their shoes before entering a home."])];
    let new = [claim("hospitality", "Japan", &["Visitors remove their shoes before they go into a house."])];
    assert_eq!(diff(&datasets(&old, &new), "old new")["counts"], counts(1, 0, 0, 0));
}

#[test]
fn a_chat_model_can_judge_and_is_paid_once() {
    let service = Service::new(|call| {
        let with =
            |word: &str| Vec::from_iter((1..).zip(call.statements()).filter(|it| it.1.contains(word)).map(|it| it.0));
        // It disagrees with the local judge on both.
        says(
            json!({"claims": [{"members": with("grapes")}, {"members": with("shoes before"), "opposes": with("footwear")}]}),
        )
    });
    let (scratch, flags) = (planted(), format!("old new --judge model {}", service.flags()));
    let before = ["old", "new"].map(|folder| files(&scratch, folder));
    assert_eq!(scratch.run(&format!("diff {flags} --dry-run --json")).exits(0).json()["requests"], 1);
    for _ in 0..2 {
        let diff = scratch.run(&format!("diff {flags} --json")).exits(0).json();
        assert_eq!(
            [&change(&diff, "Twelve")["kind"], &change(&diff, "take off")["kind"]],
            ["reworded", "contradicted"]
        );
        assert_eq!((service.calls().len(), &diff["work"]["judge"]), (1, &json!("model")));
    }
    assert!(before == ["old", "new"].map(|folder| files(&scratch, folder)));
}

#[test]
fn vectors_alone_find_plain_opposites_and_read_nothing() {
    let diff = diff(&planted(), "old new --judge none");
    assert_eq!([&diff["counts"]["contradicted"], &diff["work"]["readings"]], [2, 0]);
}

#[test]
fn a_dataset_against_itself_shows_no_change_and_loads_no_model() {
    let claims = [
        claim("tipping", "Japan", &["Tipping is rude.", "Nobody tips."]),
        claim("tipping", "Japan", &["Tipping is not rude."]),
        claim("tips", "Japanese", &["Tipping is rude"]),
    ];
    let scratch = datasets(&claims, &claims);
    for folders in ["old old", "old new"] {
        let diff = diff_without_models(&scratch, folders);
        assert_eq!((&diff["counts"], &diff["changes"]), (&counts(3, 0, 0, 0), &json!([])));
    }
    assert!(scratch.run("diff old old --no-cache").exits(0).stdout.ends_with("No change.\n"));
}

#[test]
fn shared_members_settle_rewordings_splits_and_merges_with_no_model() {
    let tea = |wordings: &[&str]| claim("tea", "China", wordings);
    let scratch = datasets(
        &[
            tea(&["Tea is green.", "Tea is hot."]),
            tea(&["Cups are small."]),
            tea(&["Cups are tiny."]),
            tea(&["Elders drink first.", "The oldest is served first."]),
            tea(&["Milk is added.", "Milk is not added."]),
        ],
        &[
            tea(&["Tea is green."]),
            tea(&["Tea is hot."]),
            tea(&["Cups are small.", "Cups are tiny."]),
            with(tea(&["The oldest is served first."]), "concept", json!("serving drinks")),
            tea(&["Milk is not added."]),
        ],
    );
    let diff = diff_without_models(&scratch, "old new");
    assert_eq!(diff["counts"], counts(4, 1, 0, 0));
    assert_eq!(["reworded", "split", "merged"].map(|part| &diff["details"][part]), [2, 1, 2]);
    assert_eq!(change(&diff, "green")["new"].as_array().unwrap().len(), 2);
}

#[test]
fn an_equal_id_proves_nothing() {
    let named = |text| with(claim("bread", "France", &[text]), "id", json!("00000000000000aa"));
    let scratch =
        datasets(&[named("Loaves are bought fresh each morning.")], &[named("A cross is cut into the crust.")]);
    assert_eq!(diff(&scratch, "old new --judge none")["counts"], counts(0, 0, 1, 1));
}

#[test]
fn a_dispute_within_one_dataset_is_no_contradiction_between_two() {
    let side = |text, id: &str, other: &str| {
        with(
            with(claim("haggling", "Egypt", &[text]), "id", json!(id.repeat(16))),
            "conflicts",
            json!([other.repeat(16)]),
        )
    };
    let both = [side("Haggling is expected.", "a", "b"), side("Haggling is not expected.", "b", "a")];
    let scratch = datasets(&both, &[claim("haggling", "Egypt", &["Haggling is expected."])]);
    for (folders, expected) in [("old new", counts(1, 0, 1, 0)), ("new old", counts(1, 0, 0, 1))] {
        let diff = diff_without_models(&scratch, folders);
        assert_eq!(diff["counts"], expected);
        assert_eq!(change(&diff, "not expected")["opposes"][0]["assertion"], "Haggling is expected.");
    }
}

#[test]
fn either_datasets_aliases_apply() {
    let scratch =
        datasets(&[claim("supper", "Ruritania", &["It is cold."])], &[claim("dinner", "Zenda", &["It is cold."])]);
    assert_eq!(diff_without_models(&scratch, "old new")["counts"], counts(0, 0, 1, 1));
    scratch.write("old/aliases.csv", "kind,name,rule,other\nconcept,supper,same,dinner\n");
    scratch.write("new/aliases.csv", "kind,name,rule,other\nculture,Zenda,same,Ruritania\n");
    assert_eq!(diff_without_models(&scratch, "old new")["counts"], counts(1, 0, 0, 0));
}

/// Crawls `concepts` with a model whose nth reply on each names the groups that `groups(n)` gives.
fn crawl(scratch: &Scratch, folder: &str, concepts: &str, samples: usize, groups: fn(usize) -> [usize; 3]) -> Ran {
    let asked = Mutex::new(HashMap::<String, usize>::new());
    let service = Service::new(move |call| {
        let sample = *asked.lock().unwrap().entry(call.name().into()).and_modify(|times| *times += 1).or_default();
        let row = |group: usize| {
            let culture =
                ["Japan", "Peru", "Kenya", "Italy", "Iran", "Fiji", "Cuba", "Mali", "Laos", "Chad", "Oman"][group];
            [
                call.name().to_owned(),
                culture.to_owned(),
                format!("Families in {culture} share {} at home.", call.name()),
            ]
        };
        says(assertions(&groups(sample).map(row)))
    });
    scratch.write("concepts.txt", concepts.replace(' ', "\n"));
    let flags = format!("--rounds 1 --strategy fixed --samples {samples} --judge none --summarizer medoid");
    scratch.run(&format!("run --concepts concepts.txt -d {folder} {} {flags}", service.flags())).exits(0)
}

#[test]
fn crawls_tell_what_was_asked_and_whether_the_change_is_noise() {
    let scratch = Scratch::new();
    crawl(&scratch, "old", "rice soup cheese honey", 4, |sample| [0, 1, 2 + sample]);
    crawl(&scratch, "again", "rice soup cheese kites", 4, |sample| [0, 1, 6 + sample]);
    crawl(&scratch, "other", "rice soup cheese", 1, |_| [0, 7, 8]);

    let again = diff(&scratch, "old again --judge none");
    let asked = json!({"asked_and_not_said": 12, "never_asked": 6, "unknown": 0});
    assert_eq!([&again["details"]["dropped"], &again["details"]["added"]], [&asked; 2]);
    assert!(!again["changes"].to_string().contains("honey"), "it was never asked about");
    assert_eq!(again["work"]["embedded"], 0, "the vectors are in the datasets");
    let noise = &again["noise"];
    assert_eq!((&noise["verdict"], &noise["questions"]), (&json!("within"), &json!(3)));
    for share in [&noise["lost"]["same_model"], &noise["lost"]["observed"]] {
        assert!((share.as_f64().unwrap() - 0.5).abs() < 1e-9, "{noise}");
    }
    assert!((noise["rerun"]["share"].as_f64().unwrap() - 4.0 / 6.0).abs() < 1e-9, "{noise}");

    assert_eq!(diff(&scratch, "old other --judge none")["noise"]["verdict"], "beyond");
    let once = scratch.run("diff other old --judge none --no-cache").exits(0).stdout;
    assert!(once.contains("Too few samples") && once.contains("never asked"), "{once}");
}

#[test]
fn the_report_is_one_bounded_file_in_which_text_stays_text() {
    let many =
        |culture: &'static str| (0..1000).map(move |at| claim(&format!("dish {at}"), culture, &["It is served hot."]));
    let marked = claim("<i>tea</i>", "\"><u>", &["<script>alert(1)</script> \u{1b}[2J", "الشاي يُقدَّم ساخناً"]);
    let scratch = datasets(&Vec::from_iter(many("Peru").chain([marked])), &Vec::from_iter(many("Chile")));
    let ran = scratch.run("diff old new --no-cache --html out/report.html").exits(0).warns("wrote out/report.html");
    assert!(ran.stdout.contains("alert(1)") && !ran.stdout.contains('\u{1b}'), "{}", ran.stdout);

    let page = scratch.read("out/report.html");
    for wanted in ["&lt;script&gt;alert(1)", "<svg", "851 more are left out", "300 most changed of 1,001 concepts"] {
        assert!(page.contains(wanted), "{wanted}");
    }
    for unwanted in ["<script", "<i>", "<u>", "http:", "https:", " src=", "<link", " style="] {
        assert!(!page.contains(unwanted), "{unwanted}");
    }
    assert!(page.len() < 250_000, "{}", page.len());
}

#[test]
fn the_report_names_no_place_on_the_machine() {
    let claims = [with(claim("tea", "China", &["Tea is hot."]), "models", json!(["local:/secret/tuned"]))];
    let scratch = datasets(&claims, &claims);
    fs::create_dir(scratch.path("secret")).unwrap();
    fs::rename(scratch.path("old"), scratch.path("secret/first")).unwrap();
    scratch.run("diff secret/first new --no-cache --html report.html").exits(0);
    let page = scratch.read("report.html");
    assert!(page.contains("first to new") && page.contains("local:tuned") && !page.contains("secret"));
}

#[test]
fn what_cannot_be_compared_or_written_is_named_with_its_fix() {
    let claims = [claim("tea", "China", &["Tea is hot."])];
    let scratch = datasets(&claims, &claims);
    scratch
        .write("raw.csv", "concept,culture,assertion\ntea,Peru,Tea is sweet.\n")
        .run("import raw.csv -d raw")
        .exits(0);
    scratch.run("diff old raw").exits(2).warns("raw has no claims yet. Make them with `folkways consolidate -d raw`");
    scratch.run("diff nowhere new").exits(2).warns("there is no dataset in nowhere");
    assert!(!scratch.path("nowhere").exists());
    scratch.run("diff old/assertions.jsonl new").exits(2).warns("is a file");
    for file in ["old/store.sqlite", "new/assertions.jsonl"] {
        scratch.run(&format!("diff old new --no-cache --html {file}")).exits(2).warns("is a part of a dataset");
    }
    scratch.run("import raw.csv -d new").exits(0);
    scratch.run("diff old new --no-cache").exits(0).warns("`folkways consolidate -d new` is due");
}
