//! `audit coverage`, and the crawl that fills the gaps which it shows.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::search::{claim, import};
use crate::support::crawling::*;
use crate::support::*;

const FILL: &str = "--fill-gaps --samples 1";
const UNJUDGED: &str = "--judge none --summarizer medoid";

/// Food and drink in three rich countries, and a few claims about other groups.
fn lopsided() -> Scratch {
    let mut claims = vec![
        claim("wedding customs", "Japanese women", "Brides may wear white.", 2),
        claim("fasting", "Sikhs", "It is not required.", 1),
        claim("<script>", "Zorbland", "Neighbours touch elbows.", 1),
    ];
    for culture in ["France", "Tokyo", "the US"] {
        let dishes = ["tea", "bread", "rice", "soup", "cheese", "butter", "eggs", "pork", "beef", "lamb"];
        claims.extend(dishes.map(|dish| claim(dish, culture, &format!("Families share {dish}."), 3)));
    }
    let scratch = Scratch::new();
    import(&scratch, &claims);
    scratch
}

fn audit(scratch: &Scratch, flags: &str) -> Value {
    scratch.run(&format!("audit coverage --json {flags}")).exits(0).json()
}

fn row<'a>(rows: &'a Value, field: &str, name: &str) -> &'a Value {
    rows.as_array().unwrap().iter().find(|row| row[field] == name).unwrap()
}

/// A call's concept and culture.
fn pair(call: &Call) -> (String, String) {
    let after = |label| call.question().lines().find_map(|line| line.strip_prefix(label)).unwrap().to_owned();
    (after("Concept: "), after("Culture: "))
}

fn pairs(service: &Service) -> Vec<(String, String)> {
    let mut pairs = Vec::from_iter(service.calls().iter().map(pair));
    pairs.sort();
    pairs
}

fn obliging() -> Service {
    Service::new(|call| {
        let (concept, culture) = pair(call);
        says(assertions(&[[&concept, &culture, &format!("Families there care about {concept}.")]]))
    })
}

fn fill(scratch: &Scratch, service: &Service, flags: &str) -> Ran {
    scratch.run(&format!("crawl {FILL} {} {flags}", service.flags()))
}

#[test]
fn claims_are_counted_by_region_proxy_field_and_country() {
    let scratch = lopsided();
    let found = audit(&scratch, "--html report.html");
    assert_eq!((&found["claims"], &found["cultures"], &found["concepts"]), (&json!(33), &json!(6), &json!(13)));
    let east_asia = row(&found["regions"], "region", "east_asia");
    assert_eq!((&east_asia["claims"], &east_asia["by_field"]["Kinship"]), (&json!(11), &json!(1)));
    let claims_of = |proxy| row(&found["proxies"], "proxy", proxy)["claims"].as_u64().unwrap();
    assert_eq!(["region", "gender", "intersection", "religion", "caste", "other"].map(claims_of), [31, 1, 1, 1, 0, 1]);
    assert_eq!(found["fields"][0], json!({"name": "Food and drink", "concepts": 10, "claims": 30}));
    assert_eq!(found["countries"]["covered"][0], json!({"name": "Japan", "region": "east_asia", "claims": 11}));
    assert_eq!(row(&found["countries"]["nothing"], "name", "Chad")["region"], "sub_saharan_africa");
    let even = |region| row(&found["regions"], "region", region)["even_share"].as_f64().unwrap();
    let skew = 1.0 - even("east_asia") - even("europe") - even("north_america");
    assert!((found["skew"].as_f64().unwrap() - skew).abs() < 1e-9);
    assert_eq!(found["unseen"]["claims"]["chance_of_new"], 2.0 / 94.0);
    assert_eq!(found["emptiest"][0]["claims"], 0);

    let filtered = audit(&scratch, "--min-freq 2");
    assert_eq!(
        (&filtered["claims"], &filtered["claims_left_out"], &filtered["unseen"]),
        (&json!(31), &json!(2), &found["unseen"])
    );
    let page = scratch.read("report.html");
    assert!(
        page.contains("Claims by field and demographic proxy") && page.contains("Chad") && !page.contains("<script")
    );
    assert!(scratch.run("audit coverage").exits(0).stdout.contains(&format!("Skew      {skew:.2}")));
    scratch.run("export --format hub --output hub").exits(0);
    assert!(scratch.read("hub/README.md").contains(&format!("Regional skew is {skew:.2}")));
}

#[test]
fn there_must_be_claims_to_audit() {
    let scratch = Scratch::new();
    scratch.run("audit coverage").exits(2).warns("there is no dataset");
    scratch.write("raw.csv", "concept,culture,assertion\ntea,Peru,It is drunk.").run("import raw.csv").exits(0);
    scratch.run("audit coverage").exits(2).warns("folkways consolidate");
}

#[test]
fn filling_gaps_lowers_the_skew_and_a_refresh_asks_the_same() {
    let (scratch, service) = (lopsided(), obliging());
    let before = audit(&scratch, "");
    let command = format!("run {FILL} --max-subjects 120 {UNJUDGED} {}", service.flags());
    scratch.run(&command).exits(0).warns("filling 120 gaps");
    let after = audit(&scratch, "");
    let [old, new] = [&before, &after].map(|audit| audit["skew"].as_f64().unwrap());
    assert!(old > 0.7 && new < 0.3, "{old} to {new}");
    assert_eq!(row(&after["regions"], "region", "north_america")["claims"], 10);
    assert!(after["fields"].as_array().unwrap().iter().all(|field| field["claims"] != 0), "{}", after["fields"]);
    assert!(row(&after["proxies"], "proxy", "religion")["claims"].as_u64().unwrap() > 1);

    scratch.run(&command).exits(0).warns("--max-subjects above 120");
    assert_eq!(service.calls().len(), 120);
    let newer = obliging();
    scratch.run(&format!("refresh --from outputs/default -d new {UNJUDGED} {}", newer.flags())).exits(0);
    assert_eq!(pairs(&newer), pairs(&service));
    scratch
        .run(&format!("refresh --from outputs/default -d other --fill-gaps {}", newer.flags()))
        .exits(2)
        .warns("--fill-gaps");
}

#[test]
fn a_stopped_plan_resumes_as_it_was_and_a_larger_one_extends_it() {
    let whole = obliging();
    fill(&lopsided(), &whole, "--max-subjects 30").exits(0);

    let (scratch, service) = (lopsided(), obliging());
    let left =
        || fill(&scratch, &service, "--max-subjects 30 --dry-run --json").exits(0).json()["crawl"]["requests"].clone();
    assert_eq!((left(), service.calls().len()), (json!(30), 0));
    fill(&scratch, &service, "--max-subjects 30 --max-requests 12").exits(3);
    scratch.run("audit coverage").exits(0).warns("is due");
    // The dataset is another by now, and a new plan would differ.
    scratch.run(&format!("consolidate {UNJUDGED}")).exits(0);
    assert_eq!(left(), 18);
    fill(&scratch, &service, "--max-subjects 30 --max-requests 100").exits(0);
    assert_eq!(pairs(&service), pairs(&whole));

    fill(&scratch, &service, "--max-subjects 45 --max-requests 100").exits(0);
    let cultures = HashSet::<_>::from_iter(pairs(&service).into_iter().map(|pair| pair.1));
    assert_eq!((service.calls().len(), cultures.len()), (45, 45));
}

#[test]
fn a_plan_keeps_to_the_scope_and_to_what_is_not_known() {
    let (scratch, service) = (lopsided(), obliging());
    scratch.write("only.txt", "France\nPeru\n").write("exclude.txt", "Paris\nBrittany\nhaggling\n");
    scratch.write("concepts.txt", "tea\nhaggling\nfunerals\n");
    fill(&scratch, &service, "--only-cultures only.txt --exclude exclude.txt --concepts concepts.txt").exits(0);
    let expected = [("funerals", "France"), ("funerals", "Peru"), ("tea", "Peru")];
    assert_eq!(pairs(&service), expected.map(|(concept, culture)| (concept.to_owned(), culture.to_owned())));
    fill(&scratch, &service, "--pairs").exits(2).warns("Give one of them");
}

#[test]
fn a_pair_that_gave_nothing_is_not_planned_again() {
    let (scratch, service) = (lopsided(), Service::new(|call| says(stock(call))));
    scratch.write("cultures.txt", "Peru\n").write("concepts.txt", "tea\nfunerals\n");
    for seed in 0..3 {
        fill(
            &scratch,
            &service,
            &format!("--cultures cultures.txt --concepts concepts.txt --max-subjects 1 --seed {seed}"),
        )
        .exits(0);
    }
    assert_eq!(Vec::from_iter(pairs(&service).into_iter().map(|pair| pair.0)), ["funerals", "tea"]);
}
