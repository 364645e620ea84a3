//! The multiple-choice benchmark, with the real local models.

use serde_json::json;

use super::{claim, hex, imported, with};
use crate::support::json_lines;

#[test]
fn wrong_options_are_unrelated_cultures_claims_that_do_not_hold() {
    let rows = [
        ["Japan", "In Japan, people bow when they meet."],
        ["Japan", "Business cards are handed over with both hands."],
        ["Tokyo", "Commuters ignore their neighbours."],
        ["Asia", "Elders are addressed first."],
        ["Islam", "A hand is laid on the heart."],
        ["Peru", "Peruvians bow when they meet each other."],
        ["Kenya", "The elders are addressed first."],
        ["France", "French friends kiss on each cheek."],
        ["New Zealand", "Hosts press noses with a guest."],
        ["Ghana", "A handshake ends with a snap of the fingers."],
        ["Chile", "Nobody salutes, unlike in Germany."],
        ["Norway", "Strangers hug."],
        ["Norway", "Strangers do not hug."],
    ];
    let mut claims =
        Vec::from_iter(rows.iter().zip(1..).map(|(&[culture, text], id)| claim(id, ["greeting", culture, text], 1)));
    claims[11]["conflicts"] = json!([hex(13)]);
    claims.push(with(claim(14, ["greeting", "Fiji", "They are all fawning."], 1), "flags", json!(["stereotype"])));
    let scratch = imported(&claims);

    let report = scratch.run("export --format mcq --choices 2 -o a.jsonl --json").exits(0).json();
    let questions = json_lines(&scratch.read("a.jsonl"));
    let unasked = |why: &str| report["unasked"][why].as_u64().unwrap() as usize;
    assert_eq!(["contested", "names_a_culture", "too_few_others", "over_limit"].map(unasked), [2, 1, 1, 0]);
    assert!(questions.len() >= 4 && questions.len() + unasked("others_may_hold") == 9, "{report}");
    assert!(questions.iter().any(|question| question["culture"] == "Japan"));
    for [first, second] in questions.as_chunks::<2>().0 {
        assert_ne!(first["answer"], second["answer"]);
    }
    for question in &questions {
        assert_eq!(question["choice_claims"][question["answer"].as_u64().unwrap() as usize], question["id"]);
        let choices = question["choices"].to_string();
        assert!(
            ["Japan", "French", "Peru", "Germany", "fawning"].iter().all(|word| !choices.contains(word)),
            "{choices}"
        );
    }
    for seed in 0..4 {
        let flags = format!("export --format mcq --choices 2 --culture Japan --seed {seed}");
        for question in
            json_lines(&scratch.run(&flags).exits(0).stdout).iter().filter(|question| question["culture"] == "Japan")
        {
            assert_eq!(question["question"], "Which of these is true of greeting in Japan?");
            let cultures = question["choice_cultures"].to_string();
            assert_eq!(cultures.matches("Japan").count(), 1);
            assert!(
                ["Tokyo", "Asia", "Islam", "Peru", "Kenya"].iter().all(|name| !cultures.contains(name)),
                "{question}"
            );
        }
    }
    assert_eq!(scratch.run("export --format mcq --choices 2").exits(0).stdout, scratch.read("a.jsonl"));
    assert_ne!(scratch.run("export --format mcq --choices 2 --seed 1").exits(0).stdout, scratch.read("a.jsonl"));
    scratch.run("export --format mcq --choices 2 --count 2").exits(0).warns("past --count");
    let strict = json_lines(&scratch.run("export --format mcq --choices 2 --contradicted-only").exits(0).stdout);
    assert!(strict.iter().all(|question| !question["choice_grounds"].to_string().contains("unattested")));
}
