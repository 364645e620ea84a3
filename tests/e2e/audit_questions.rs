//! `audit recall` and `audit answers`.

use axum::response::Response;
use serde_json::{Value, json};

use crate::search::{claim, import};
use crate::support::crawling::error;
use crate::support::*;

const GOLD: &str = "culture,topic,question,answers
South_Korea,Food,What is a common side dish in South Korea?,kimchi
UK,Food,What is a common side dish in UK?,chips; peas
UK,Food,What is the usual hot drink in UK?,tea
South_Korea,Food,What is the usual hot drink in South Korea?,tea
Assam,Sport,What is the most popular sport in Assam?,cricket
UK,Shops,What grain is sold at markets in UK?,rice
UK,Shops,What do people haggle over in UK?,
UK,Food,What is a common snack in UK?,snacks
";

fn dataset() -> Scratch {
    let scratch = Scratch::new();
    import(
        &scratch,
        &[
            claim("side dishes", "Republic of Korea", "Kimchi is the common side dish at every meal.", 3),
            claim("hot drinks", "South Korea", "Barley tea is the usual hot drink.", 1),
            claim("side dishes", "Britain", "A pea is never alone as a common side dish.", 1),
            claim("hot drinks", "British", "Tea with milk is the usual hot drink.", 4),
            claim("markets", "United Kingdom", "Grain is sold at markets for a fixed price.", 1),
            claim("sport", "India", "Cricket is the most popular sport.", 2),
        ],
    );
    scratch.write("gold.csv", GOLD);
    scratch
}

fn part<'a>(audit: &'a Value, list: &str, name: &str) -> &'a Value {
    audit[list].as_array().unwrap().iter().find(|part| part["name"] == name).unwrap()
}

#[test]
fn recall_counts_whole_words_in_the_culture_s_own_claims() {
    let scratch = dataset();
    let found = scratch.run("audit recall --gold gold.csv --json --html report.html").exits(0).json();
    assert_eq!(
        (&found["recall"], &found["questions"], &found["from_wider"]),
        (&json!(5.0 / 6.0), &json!(6), &json!(1))
    );
    assert_eq!(found["unscored"], json!({"no_answer": 1, "answer_in_question": 1, "not_chosen": 0}));
    assert_eq!(part(&found, "by_culture", "United Kingdom")["recall"], 2.0 / 3.0);
    let shops = part(&found, "by_topic", "Shops");
    assert_eq!((&shops["retrieved"], &shops["recall"]), (&json!(1), &json!(0.0)));
    assert!(found["low"].as_f64().unwrap() < 0.5 && found["high"].as_f64().unwrap() > 0.9);
    assert!(scratch.read("report.html").contains("Kimchi is the common side dish"));

    let summary = scratch.run("audit recall --gold gold.csv --culture Korea --min-freq 2").exits(0).stdout;
    assert!(summary.starts_with("Recall      50% ") && summary.contains("4 not chosen"), "{summary}");
    scratch.run("audit recall --gold gold.csv --culture Peru").exits(2).warns("no question is for Peru");
    scratch.run("audit recall --gold gold.csv --top 0").exits(2).warns("--top is 0");
    scratch.run("audit recall --gold none.csv").exits(2).warns("none.csv: no such file");
}

#[test]
fn the_control_finds_only_the_answers_that_cultures_share() {
    let scratch = dataset();
    scratch.write("two.csv", Vec::from_iter(GOLD.lines().take(5)).join("\n"));
    let found = scratch.run("audit recall --gold two.csv --json").exits(0).json();
    assert_eq!([&found["recall"], &found["control"]["value"], &found["difference"]["value"]], [1.0, 0.5, 0.5]);
    for result in found["results"].as_array().unwrap() {
        assert_ne!(result["control"]["culture"], result["culture"]);
        assert_eq!(result["control"]["hit"].is_object(), result["answers"] == json!(["tea"]));
    }
}

#[test]
fn a_culture_with_no_claims_neither_has_a_control_nor_is_one() {
    let scratch = dataset();
    let rows =
        ["UK", "South Korea", "Peru", "Chad"].map(|it| format!("{it},What is the usual hot drink?,\"6,7,tea\"\n"));
    scratch.write("drinks.csv", format!("culture,question,answers\n{}", rows.concat()));
    let found = scratch.run("audit recall --gold drinks.csv --json").exits(0).json();
    assert_eq!([&found["recall"], &found["control"]["value"], &found["difference"]["value"]], [0.5, 1.0, 0.0]);
    assert_eq!(found["results"][0]["answers"], json!(["6", "7", "tea"]));
}

#[test]
fn a_model_that_gives_no_readable_answer_fails_the_audit() {
    let service = Service::new(|_| says("<html>"));
    dataset().run(&format!("audit answers --gold gold.csv {}", service.flags())).exits(1).warns("no reply holds");
}

#[test]
fn blend_s_own_files_name_their_cultures_and_topics() {
    let scratch = dataset();
    for name in ["UK", "US", "South_Korea", "Assam", "West_Java", "Northern_Nigeria"] {
        let question = format!("What is the usual hot drink in {}?", name.replace('_', " "));
        let answers = json!([{"answers": ["cha"], "en_answers": ["tea"], "count": 4}]);
        let file = json!({"Xx-01": {"question": "?", "en_question": question, "annotations": answers, "idks": {}}});
        scratch.write(&format!("BLEnD/data/annotations/{name}_data.json"), file.to_string());
        scratch.write(
            &format!("BLEnD/data/questions/{name}_questions.csv"),
            ",ID,Topic,Source,Question,Translation\n0,Xx-01,Food,a,b,c",
        );
    }
    let found = scratch.run("audit recall --gold BLEnD --json").exits(0).json();
    let names =
        Vec::from_iter(found["by_culture"].as_array().unwrap().iter().map(|part| part["name"].as_str().unwrap()));
    assert_eq!(names, ["Assam", "Northern Nigeria", "South Korea", "United Kingdom", "United States", "West Java"]);
    assert_eq!(part(&found, "by_topic", "Food")["recall"], 2.0 / 6.0);
}

/// It knows one thing of Korea in one wording, copies its first note, and otherwise says "tea".
fn pupil(call: &Call) -> Response {
    let question = call.question();
    let note = question.lines().find(|line| line.starts_with("[1]")).and_then(|line| line.split_once(": "));
    let knows = question.ends_with("\nWhat is a common side dish in South Korea?");
    says(json!({"answer": note.map_or(if knows { "Kimchi" } else { "tea" }, |note| note.1)}))
}

#[test]
fn answers_are_scored_with_claims_without_them_and_with_no_culture() {
    let (scratch, service) = (dataset(), Service::new(pupil));
    let command = format!("audit answers --gold gold.csv --json {}", service.flags());
    // Three wordings of six questions with claims and without, and of four that name no culture.
    assert_eq!(scratch.run(&format!("{command} --dry-run")).exits(0).json()["requests"], 48);
    assert_eq!(service.calls().len(), 0);
    let stopped = scratch.run(&format!("{command} --max-requests 20")).exits(3).json();
    assert_eq!((&stopped["questions"], &stopped["pending"]), (&json!(2), &json!(4)));

    let found = scratch.run(&format!("{command} --max-requests 100 --html report.html")).exits(0).json();
    assert_eq!(service.calls().len(), 48);
    let expected =
        [("no_culture", 6.0), ("ungrounded", 7.0), ("grounded", 15.0), ("claims_add", 8.0), ("culture_adds", 1.0)];
    for (figure, eighteenths) in expected {
        let [low, value, high] = ["low", "value", "high"].map(|part| found[figure][part].as_f64().unwrap());
        assert!(
            (value - eighteenths / 18.0).abs() < 1e-9 && low < value && value < high,
            "{figure}: {}",
            found[figure]
        );
    }
    assert_eq!(found["consistency"]["value"], 5.0 / 6.0);
    assert_eq!(part(&found, "by_wording", "{question}")["ungrounded"]["value"], 0.5);
    let calls = service.calls();
    let unnamed = Vec::from_iter(calls.iter().map(Call::question).filter(|question| question.contains("your country")));
    assert!(
        unnamed.len() == 12
            && unnamed.iter().all(|question| !["UK", "Korea", "Assam", "[1]"].iter().any(|it| question.contains(it)))
    );
    assert!(scratch.read("report.html").contains("✓ Kimchi"));

    let sample = scratch.run(&format!("{command} --sample 50%")).exits(0).json();
    assert_eq!((&sample["questions"], &sample["traffic"]["answered"]), (&json!(3), &json!(0)));
}

#[test]
fn a_failed_request_is_no_wrong_answer_and_a_bad_wording_buys_nothing() {
    let scratch = dataset();
    let service = Service::new(|call| match call.question() {
        question if question.contains("Assam") => error(400, "content_filter", "The prompt was filtered"),
        question if question.contains("grain") => says("{}"),
        _ => pupil(call),
    });
    let command = format!("audit answers --gold gold.csv --prompts prompts {}", service.flags());
    scratch.write("prompts/audit-wordings.txt", "{question}\nIn {culture}?");
    scratch.run(&command).exits(2).warns("audit-wordings.txt:2");
    assert_eq!(service.calls().len(), 0);
    scratch.write("prompts/audit-wordings.txt", "{question}");
    let found = scratch.run(&format!("{command} --json")).exits(0).json();
    assert_eq!([&found["questions"], &found["failed"], &found["unreadable"]], [5, 1, 3]);
    assert!(scratch.run(&command).exits(0).stdout.contains("1 with a request that failed"));
}
