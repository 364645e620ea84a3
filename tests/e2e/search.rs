//! What search finds, through the command and through the library.

mod index;
mod situations;

use folkways::{Action, Control, Dataset, Flagged, Found, Id, NewVerdict, Query, Searcher, Settings};
use serde_json::{Value, json};

use crate::support::*;

const CLAIMS: [(&str, &str, &str, u64); 17] = [
    ("tipping", "Japan", "Tips are refused by waiters.", 5),
    ("tipping", "Japan", "Tips are welcomed by waiters.", 1),
    ("tipping", "United States", "Diners add a fifth of the bill for the server.", 9),
    ("tipping", "United States", "Bartenders get a dollar for each drink.", 4),
    ("tipping", "United States", "Waiters depend on tips for their income.", 4),
    ("shoes", "Japan", "They come off at the entrance of a home.", 3),
    ("cash", "Germany", "Many shops take no cards.", 2),
    ("beer", "Bavaria", "Beer gardens serve it by the litre.", 2),
    ("beer", "Germany", "Each town has its own brewery.", 2),
    ("Thanksgiving", "United States", "Families roast a turkey.", 2),
    ("greetings", "Jordan", "Friends kiss on the cheek several times.", 1),
    ("greetings", "Zorbland", "Neighbours touch elbows.", 1),
    ("greetings", "beekeepers", "They ask after each other's hives.", 1),
    ("Peach Melba", "France", "It is served with raspberry sauce.", 1),
    ("节日", "China", "春节时长辈会给孩子发红包。", 1),
    ("饮食", "China", "客人来了要先倒茶。", 1),
    ("ضيافة", "Egypt", "تُقَدَّم القهوة العربية للضيوف مع التمر.", 1),
];

pub fn claim(concept: &str, culture: &str, text: &str, freq: u64) -> Value {
    let member = json!({"concept": concept, "culture": culture, "assertion": text, "freq": freq});
    json!({"concept": concept, "culture": culture, "assertion": text, "freq": freq, "cluster": [member]})
}

pub fn many_claims(count: usize) -> Vec<Value> {
    (0..count).map(|number| claim("lanterns", "Peru", &format!("Lantern {number}."), 1)).collect()
}

pub fn import(scratch: &Scratch, claims: &[Value]) {
    scratch.write("claims.jsonl", Vec::from_iter(claims.iter().map(Value::to_string)).join("\n"));
    scratch.run("import claims.jsonl").exits(0);
}

/// The first two claims conflict.
pub fn dataset() -> Scratch {
    let mut claims = CLAIMS.map(|(concept, culture, text, freq)| claim(concept, culture, text, freq));
    let ids = ["00000000000000aa", "00000000000000bb"];
    for place in 0..2 {
        (claims[place]["id"], claims[place]["conflicts"]) = (json!(ids[place]), json!([ids[1 - place]]));
    }
    let scratch = Scratch::new();
    import(&scratch, &claims);
    scratch
}

pub fn claim_id(scratch: &Scratch, start: &str) -> Id {
    let claim = scratch.claims().into_iter().find(|claim| claim["assertion"].as_str().unwrap().starts_with(start));
    claim.unwrap()["id"].as_str().unwrap().parse().unwrap()
}

pub fn judge(scratch: &Scratch, start: &str, action: Action, text: Option<&str>) {
    let mut verdict = NewVerdict::new(claim_id(scratch, start), "tester", action);
    verdict.text = text.map(String::from);
    Dataset::new(scratch.path("outputs/default")).review(&[verdict]).unwrap();
}

fn searcher(scratch: &Scratch) -> Searcher {
    Dataset::new(scratch.path("outputs/default")).searcher(&Settings::default(), &Control::default()).unwrap()
}

fn find(searcher: &Searcher, text: &str) -> Found {
    searcher.search(&Query::new(text)).unwrap()
}

fn topics(found: &Found) -> Vec<String> {
    found.hits.iter().map(|hit| format!("{}/{}", hit.claim.assertion.concept, hit.claim.assertion.culture)).collect()
}

#[test]
fn the_command_prints_one_claim_a_line_with_its_conflicts_and_notes_on_standard_error() {
    let scratch = dataset();
    let ran = scratch.run("search Emily leaves a gratuity in Osaka --json").exits(0);
    let ran = ran.warns("[name] leaves a gratuity").warns("fell back to Japan");
    let hits = json_lines(&ran.stdout);
    assert_eq!(hits.len(), 2);
    assert_eq!([&hits[0]["concept"], &hits[0]["culture"]], ["tipping", "Japan"]);
    assert_eq!(hits[0]["conflicting"][0]["assertion"], hits[1]["assertion"]);
    assert!(hits[0]["score"].as_f64() >= hits[1]["score"].as_f64());

    let shown = scratch.run("search tipping --culture Japanese --top 1 --min-freq 2").exits(0).stdout;
    let lines = Vec::from_iter(shown.lines());
    assert!(lines.len() == 2 && lines[0].contains("refused") && lines[1].contains("conflicts with"), "{shown}");
    assert_eq!(scratch.run("search orbital mechanics --json").exits(0).warns("nothing relevant").stdout, "");
}

#[test]
fn a_bad_query_is_refused_before_anything_is_indexed() {
    let scratch = dataset();
    scratch.run("search tea --top 0").exits(2).warns("from 1 to 1000");
    scratch.run("search tea --min-agreement 2").exits(2).warns("from 0 to 1");
    scratch.run("search tea --supported-by nobody").exits(2).warns("--supported-by");
    scratch.run(&format!("search {}", "a".repeat(20_001))).exits(2).warns("at most 20000");
    Ran::from(scratch.command("search").arg(" ").output().unwrap()).exits(2).warns("nothing to search for");
    scratch.run("search tea -d elsewhere").exits(2).warns("there is no dataset");
    assert!(!scratch.path("outputs/default/search.index").exists() && !scratch.path("elsewhere").exists());
}

#[test]
fn named_cultures_share_the_top_and_fall_back_only_when_they_must() {
    let scratch = dataset();
    let searcher = searcher(&scratch);
    let both = find(&searcher, "An American and a Japanese friend argue about tipping the server");
    assert_eq!(both.cultures, ["United States", "Japan"]);
    assert!(topics(&both)[..2].iter().any(|topic| topic == "tipping/Japan"), "{both:?}");
    assert!(topics(&both)[..2].iter().any(|topic| topic == "tipping/United States"), "{both:?}");
    assert!(both.hits.is_sorted_by(|a, b| a.score >= b.score));

    assert_eq!(find(&searcher, "her new Japanese boss in New Spain").cultures, ["Japan"]);

    let own = find(&searcher, "beer in Bavaria");
    assert_eq!((topics(&own), own.fallbacks.len()), (vec!["beer/Bavaria".into()], 0));
    let wider = find(&searcher, "paying by card in Bavaria");
    assert_eq!(topics(&wider)[0], "cash/Germany");
    assert_eq!([&wider.fallbacks[0].from, &wider.fallbacks[0].to], ["Bavaria", "Germany"]);
    assert_eq!(topics(&find(&searcher, "taking off footwear in East Asia")), ["shoes/Japan"]);

    let other = find(&searcher, "tipping in Peru");
    assert_eq!((topics(&other), other.uncovered), (vec![], vec!["Peru".into()]));
    assert_eq!(topics(&find(&searcher, "Turkey at Thanksgiving")), ["Thanksgiving/United States"]);
    assert_eq!(topics(&find(&searcher, "What should I know about Japan?")).len(), 3);

    assert_eq!(topics(&find(&searcher, "saying hello in Zorbland")), ["greetings/Zorbland"]);
    let lower = find(&searcher, "how does a beekeeper greet people");
    assert_eq!([&lower.cultures[0], &topics(&lower)[0]], ["beekeepers", "greetings/beekeepers"]);
}

#[test]
fn people_are_masked_and_cultures_festivals_and_dishes_are_not() {
    let scratch = dataset();
    let searcher = searcher(&scratch);
    let cases = [
        "<Kenji> brings Pad Thai and a Victoria sponge to <Maria Silva>'s party for Nowruz.",
        "<Jordan> asks how friends greet in Jordan.",
        "<Sofia> is on her way to Sofia.",
        "Her colleague <Olga> makes Peach Melba and a Bloody Mary on St Patrick's Day.",
        "Will <Rose> pay the bill in May?",
        "Bread from France. Midsummer, a Swedish festival. Tipping: is it rude?",
        "<Kim Min-jun> and <Sean O'Brien> eat Paella during Holi.",
        "Pilau is cooked slowly. Diners ordered it.",
        "<Chad> and <Georgia> are visiting Japan.",
    ];
    for case in cases {
        let pieces = case.split(['<', '>']).enumerate();
        let masked: String = pieces.map(|(place, piece)| if place % 2 == 1 { "[name]" } else { piece }).collect();
        assert_eq!(find(&searcher, &case.replace(['<', '>'], "")).masked, masked);
    }
}

#[test]
fn other_scripts_are_found_by_their_words_and_no_text_is_an_operator() {
    let scratch = dataset();
    let searcher = searcher(&scratch);
    for (text, expected) in [
        ("红包", "节日/China"),
        ("茶", "饮食/China"),
        ("在中国过春节应该准备红包吗？", "节日/China"),
        ("قهوة", "ضيافة/Egypt"),
        ("ماذا تقدم للضيوف في مصر؟", "ضيافة/Egypt"),
        ("\"brewery\" OR NOT * ) NEAR( ^ -- %", "beer/Germany"),
    ] {
        assert_eq!(topics(&find(&searcher, text)).first().map(String::as_str), Some(expected), "{text}");
    }
    let long = "Compile the kernel again. ".repeat(40);
    for text in ["量子力学", "سيارة", "*", "the", "\0", "\u{301}", "🙂", "nuclear reactors in Japan", &long]
    {
        assert_eq!(topics(&find(&searcher, text)), [""; 0], "{text}");
    }
    assert_eq!(
        topics(&find(&searcher, &(long + "The guest forgot to take off her shoes at the entrance of their home.")))[0],
        "shoes/Japan"
    );
}

#[test]
fn an_open_searcher_follows_verdicts_and_consolidations_from_many_threads() {
    let scratch = dataset();
    let searcher = searcher(&scratch);
    judge(&scratch, "Tips are welcomed", Action::Flag, None);
    let found = find(&searcher, "tipping in Japan");
    assert_eq!((found.hits.len(), found.hits[0].conflicting.len()), (1, 0));
    let mut query = Query::new("tipping in Japan");
    query.filter.flagged = Some(Flagged::Only);
    assert_eq!(searcher.search(&query).unwrap().hits[0].conflicting, [found.hits[0].claim.clone()]);

    assert!(find(&searcher, "genkan").hits.is_empty());
    judge(&scratch, "They come off", Action::Reword, Some("They are left in the genkan."));
    assert_eq!(find(&searcher, "genkan").hits[0].claim.assertion.text, "They are left in the genkan.");

    scratch.write("more.csv", "concept,culture,assertion\nsauna,Finland,People bathe naked.\n");
    scratch.run("import more.csv").exits(0);
    std::thread::scope(|scope| {
        let job = scope.spawn(|| scratch.run("consolidate --judge none --summarizer medoid").exits(0));
        for _ in 0..3 {
            scope.spawn(|| (0..10).for_each(|_| assert_eq!(topics(&find(&searcher, "brewery"))[0], "beer/Germany")));
        }
        job.join().unwrap();
    });
    assert_eq!(topics(&find(&searcher, "a steam bath")), ["sauna/Finland"]);
}

#[test]
fn an_open_searcher_notices_a_dataset_that_is_made_anew() {
    let scratch = Scratch::new();
    let make = |culture| {
        import(&scratch, &[claim("bread", culture, "Guests dine on bread.", 1), claim("tea", "Peru", "Tea is hot.", 1)])
    };
    make("Chad");
    let searcher = searcher(&scratch);
    assert_eq!(find(&searcher, "Tom dines on bread").hits.len(), 1);
    std::fs::remove_dir_all(scratch.path("outputs")).unwrap();
    make("France");
    assert_eq!(find(&searcher, "bread in France").hits.len(), 1);
}
