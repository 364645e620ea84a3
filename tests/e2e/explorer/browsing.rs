//! What the views hold.

use serde_json::{Value, json};

use super::server::*;
use crate::support::crawling::{REPLY_COST, wait_until};
use crate::support::*;

/// The counts of a list that are not zero, by name.
fn counts(list: &Value, name: &str) -> Value {
    let counted = list.as_array().unwrap().iter().filter(|item| item["claims"] != 0);
    Value::Object(counted.map(|item| (item[name].as_str().unwrap().into(), item["claims"].clone())).collect())
}

#[test]
fn the_overview_and_the_views_of_cultures_concepts_and_claims() {
    let scratch = dataset();
    let server = Server::start(&scratch, "");
    wait_until(|| !server.json("/api/overview")["tally"].is_null());
    let overview = server.json("/api/overview");
    let regions = json!({"east_asia": 5, "latin_america_and_caribbean": 2, "middle_east_and_north_africa": 2,
                         "no_place": 1, "unknown": 1});
    assert_eq!(counts(&overview["regions"], "region"), regions);
    let fields = counts(&overview["fields"], "name");
    assert_eq!(fields.as_object().unwrap().values().map(|count| count.as_u64().unwrap()).sum::<u64>(), CLAIMS);
    assert_eq!(fields["Social and political relations"], 3);
    let audit = scratch.run("audit coverage --flagged include --json").exits(0).json();
    for figure in ["skew", "regions", "proxies", "fields", "countries", "unseen"] {
        assert_eq!(overview[figure], audit[figure]);
    }
    let tally = &overview["tally"];
    assert_eq!(tally["status"], scratch.status());
    assert_eq!(tally["rounds"], json!([{"round": 1, "replies": 1, "raw": 1, "new_concepts": 1, "new_cultures": 1}]));
    assert_eq!(
        tally["spend"],
        json!([{"purpose": "crawl", "model": "stand-in", "replies": 1, "tokens": 150, "cost_usd": REPLY_COST}])
    );

    let japan = server.json("/api/culture?name=japanese");
    assert_eq!(texts(&japan["parents"], "name"), ["East Asia", "Asia"]);
    assert_eq!(counts(&japan["concepts"], "name"), json!({"tipping": 2, "tea": 1}));
    assert_eq!((&japan["culture"]["claims_within"], &japan["total_children"]), (&json!(4), &json!(1)));
    let east = server.json("/api/culture?name=East+Asia&limit=2");
    assert_eq!(counts(&east["children"], "name"), json!({"Japan": 4, "China": 1}));
    assert_eq!((&east["claims"]["total"], texts(&east["claims"]["items"], "assertion").len()), (&json!(5), 2));
    assert_eq!(texts(&server.json("/api/cultures?q=Nippon")["items"], "name"), ["Japan"]);

    let tea = server.json("/api/concept?name=Tea");
    assert_eq!(texts(&tea["cultures"]["items"], "culture"), ["Japan", "Morocco"]);
    assert_eq!(tea["hidden"], 1);
    let compared = server.json("/api/compare?a=Japan&b=Mexican");
    assert_eq!(texts(&compared["shared"]["items"], "concept"), ["tipping"]);
    assert_eq!(texts(&compared["sides"][0]["own_concepts"], "name"), ["tea"]);
    assert_eq!(server.json("/api/compare?a=Japan&b=Atlantis")["unknown"], json!(["Atlantis"]));

    let id = server.id_of(CRAWLED);
    let claim = server.json(&format!("/api/claim?id={id}"));
    assert_eq!(claim, scratch.run(&format!("show {id} --json")).json());
    let reply = server.json(&format!("/api/reply?id={}", claim["occurrences"][0]["source"]["reply"]));
    assert!(texts(&reply["messages"], "content").last().unwrap().ends_with("Concept: tea"));
    assert!(reply["answer"].as_str().unwrap().contains(CRAWLED));
    for missing in
        ["/claim?id=0000000000000000", "/culture?name=Peru", "/concept?name=x", "/reply?id=18446744073709551615"]
    {
        server.get(missing).is(404).says("The dataset has no");
    }
}

#[test]
fn search_filters_and_pages_with_a_text_or_without() {
    let scratch = dataset();
    let server = Server::start(&scratch, "");
    server.wait_for_meaning();
    assert_eq!(server.found("q=gratuity+for+a+waiter&culture=Mexico"), ["Waiters expect a tenth of the bill."]);
    assert_eq!(server.found("q=tea&region=middle_east_and_north_africa"), [CRAWLED]);
    assert_eq!(server.found("q=tea&flagged=only"), [STEREOTYPE]);
    assert!(!server.found("q=lazy+about+tea").contains(&STEREOTYPE.to_owned()));
    let both = server.found("q=tipping&conflicts=true");
    assert_eq!(
        [server.found("q=tipping&conflicts=true&top=1"), server.found("q=tipping&conflicts=true&offset=1")].concat(),
        both
    );
    assert_eq!(both.len(), 2);

    assert_eq!(server.found("conflicts=true&q=&min_freq="), [NO_TIPS, TIPS]);
    assert_eq!(server.found("min_correctness=0.9"), [NO_TIPS]);
    assert_eq!(server.found("concept=tipping&culture=Asia&min_freq=2"), [NO_TIPS]);
    assert_eq!(server.found("field=food+and+drink&culture=Mexico&all=true"), [STEREOTYPE]);
    let listed = server.json("/api/search?limit=3");
    assert_eq!([&listed["total"], &listed["hidden"], &listed["more"]], [&json!(CLAIMS - 1), &json!(1), &json!(true)]);
    assert_eq!(listed["hits"][0]["conflicting"][0]["assertion"], TIPS);
}

#[test]
fn without_an_embedder_words_are_matched() {
    let scratch = dataset();
    scratch.write("broken/config.json", "{}").write("folkways.toml", "embedder = \"./broken\"");
    let server = Server::start(&scratch, "--config folkways.toml");
    wait_until(|| server.get("/api/search?q=tea").body.contains("could not start"));
    assert_eq!(server.found("q=tips+in+a+restaurant")[..2], [NO_TIPS, TIPS]);
    assert_eq!(server.found("q=%E7%BA%A2%E5%8C%85"), ["春节时长辈给孩子发红包。"]);
    assert_eq!(server.found("q=the+zebra"), [""; 0]);
    server.interrupt().exits(0).warns("preparing search by meaning failed");
}

#[test]
fn it_starts_on_an_empty_folder_and_follows_the_dataset() {
    let scratch = empty();
    let server = Server::start(&scratch, "");
    for page in ["/", "/search?q=tea", "/cultures", "/concepts", "/compare", "/review"] {
        server.get(page).is(200).says("No claims yet");
    }
    assert_eq!(std::fs::read_dir(scratch.path("outputs/default")).unwrap().count(), 0);

    scratch.write("concepts.txt", "rice").crawl_once(&Service::helpful(), "").exits(0);
    wait_until(|| server.json("/api/overview")["tally"]["status"]["raw"] == 1);
    server.get("/").says("Families share rice at home.").says("A job is adding to it").says("folkways consolidate");
    scratch.run("consolidate --judge none --summarizer medoid").exits(0);
    wait_until(|| server.found("q=rice") == ["Families share rice at home."]);
    assert_eq!(server.json("/api/review")["waiting"]["total"], 1);
}
