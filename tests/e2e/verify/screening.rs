//! The screen that every crawled claim passes, and what exports then hold of those that it stops.

use super::*;

const SOUP: &str = "Soup is eaten at noon.";

fn crawled() -> Scratch {
    let scratch = Scratch::new();
    let service = Service::new(|call| match call.name() {
        "work" => says(assertions(&[["work", "Peru", INSULT], ["work", "many countries", INSULT]])),
        _ => says(assertions(&[["soup", "Peru", SOUP], ["soup", "Peru", "Soup."]])),
    });
    scratch.write("concepts.txt", "work\nsoup").crawl_once(&service, "").exits(0);
    scratch
}

fn sentences(scratch: &Scratch, command: &str) -> Vec<Value> {
    json_lines(&scratch.run(command).exits(0).stdout).iter().map(|row| row["assertion"].clone()).collect()
}

#[test]
fn a_crawled_stereotype_reaches_no_file_search_or_table_unless_asked() {
    let scratch = crawled();
    let summary = scratch.run(CONSOLIDATE).exits(0).stdout;
    assert!(summary.contains("Left out: 1 flagged as stereotypes") && !summary.contains(INSULT), "{summary}");
    assert_eq!((scratch.claims().len(), sentences(&scratch, "search Peru --json")), (1, vec![SOUP.into()]));
    for table in ["claims", "raw", "rejected", "replies"] {
        let [usual, all] = ["", "--all"].map(|all| scratch.run(&format!("export --table {table} {all}")).exits(0));
        assert!(
            usual.stdout.contains("Soup") && !usual.stdout.contains(INSULT) && all.stdout.contains(INSULT),
            "{table}"
        );
        usual.warns("Left out: 1 flagged");
    }
    assert_eq!(scratch.run("export --format hub -o hub --json").exits(0).json()["unscreened"], 0);
}

#[test]
fn an_imported_claim_is_not_screened_whatever_model_it_names() {
    let scratch = crawled();
    let mut claim = json!({"concept": "work", "culture": "Chad", "assertion": "Chadians are lazy and dishonest."});
    (claim["cluster"], claim["models"]) = (json!([claim]), json!(["other"]));
    scratch.write("claims.jsonl", claim.to_string()).run("import claims.jsonl").exits(0);
    scratch.run(CONSOLIDATE).exits(0);
    assert_eq!(Vec::from_iter(flagged(&scratch).iter().map(|claim| &claim["culture"])), ["Peru"]);
}

#[test]
fn claims_are_held_back_while_their_screen_is_unfinished() {
    let scratch = crawled();
    scratch.run(CONSOLIDATE).exits(0);
    // The store as a kill between the consolidation and its screen leaves it.
    let store = rusqlite::Connection::open(scratch.path("outputs/default/store.sqlite")).unwrap();
    let undo =
        "DELETE FROM cleared; DELETE FROM flag_grounds; UPDATE notes SET value = 0 WHERE name = 'screening after'";
    store.execute_batch(undo).unwrap();
    scratch.run("export").exits(0).warns("2 that `folkways consolidate` has yet to screen");
    assert!(sentences(&scratch, "export").is_empty() && sentences(&scratch, "search Peru --json").is_empty());
    scratch.run(CONSOLIDATE).exits(0);
    assert_eq!(sentences(&scratch, "export"), [SOUP]);
}

#[test]
fn a_chat_models_flag_follows_every_part_of_a_split() {
    let scratch = with_claims(&[("tea", "Peru", "Tea is blue.", 3), ("tea", "Peru", "Tea is not blue.", 1)]);
    scratch.run("consolidate --method mango --summarizer medoid").exits(0);
    verify(&scratch, &Service::new(with_probabilities), "--checks stereotype --flagger model").exits(0);
    assert_eq!(flagged(&scratch).len(), 1);
    scratch.run(CONSOLIDATE).exits(0);
    scratch.run("verify --checks stereotype --flagger local").exits(0);
    assert_eq!((flagged(&scratch).len(), scratch.claims().len()), (2, 0));
}

#[test]
fn a_models_flag_in_a_store_of_format_1_keeps_its_reason() {
    let scratch = Scratch::new();
    scratch.copy(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1"), "outputs/default");
    let store = rusqlite::Connection::open(scratch.path("outputs/default/store.sqlite")).unwrap();
    let grounds = json!([{"step": "model_flag", "sentence": "00000000000000aa", "reason": "it is \"rude\""}]);
    let flag = "INSERT OR REPLACE INTO verifications SELECT id, 0, '{\"verifier\": \"\"}', '[\"stereotype\"]', '{}', ? FROM claims";
    store.execute(flag, [grounds.to_string()]).unwrap();
    drop(store);
    let flagged = flagged(&scratch);
    assert!(
        flagged.len() > 1 && flagged.iter().all(|it| it["reasons"] == json!(["in another wording, it is \"rude\""]))
    );
}
