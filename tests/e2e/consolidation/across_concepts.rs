//! A culture is the only wall between statements, and a concept is a label.

use serde_json::json;

use super::{add, assert_nothing_lost, by_key, claim, consolidate, imported};
use crate::support::crawling::ONCE;
use crate::support::{Scratch, Service, assertions, says};

const LOCAL: &str = "--judge local --summarizer medoid";
const NONE: &str = "--judge none --summarizer medoid";

fn rows_of(rows: &[String]) -> Scratch {
    imported(&Vec::from_iter(rows.iter().map(String::as_str)))
}

#[test]
fn one_custom_under_three_names_is_one_claim_and_meets_its_opposite() {
    let scratch = imported(&[
        "shoes,Latvia,Guests take off their shoes before entering a Latvian home.,2",
        "visiting,Latvians,Visitors remove their shoes when they come into a house.,1",
        "hygiene,Latvia,In Latvia footwear is taken off on entering a home.,1",
        "floors,Latvia,Guests keep their shoes on inside Latvian homes.,1",
        "visiting,Latvia,Guests bring an odd number of flowers.,1",
    ]);
    consolidate(&scratch, LOCAL);
    let (off, on) = (claim(&scratch, "Latvia", "take off"), claim(&scratch, "Latvia", "keep their"));
    assert_eq!((&off["freq"], &off["concepts"]), (&json!(4), &json!(["shoes", "visiting", "hygiene"])));
    assert_eq!((&off["concept"], &off["conflicts"]), (&json!("shoes"), &json!([on["id"]])));
    assert_eq!(claim(&scratch, "Latvia", "flowers")["concepts"], json!(["visiting"]));
    assert_nothing_lost(&scratch, 5);
    for format in ["jsonl", "csv"] {
        scratch.run(&format!("export --format {format} -o claims.{format}")).exits(0);
        scratch.run(&format!("import claims.{format} -d {format}")).exits(0);
        assert_eq!(crate::refresh::saying(&scratch, format, "take off")["concepts"], off["concepts"]);
    }
}

#[test]
fn a_claim_is_filed_under_the_seed_as_the_user_spelled_it() {
    let sentence = "Hosts pour tea for every guest.";
    let rows = [["hospitality", "Oman", sentence], ["Hospitality", "Omanis", sentence], ["teas", "Oman", sentence]];
    let (scratch, service) = (Scratch::new(), Service::new(move |_| says(assertions(&rows))));
    scratch
        .write("concepts.txt", "Tea")
        .run(&format!("run --concepts concepts.txt {ONCE} {NONE} {}", service.flags()))
        .exits(0);
    assert_eq!(claim(&scratch, "Oman", "pour")["concepts"], json!(["Tea", "hospitality"]));
}

#[test]
fn names_become_one_by_sharing_claims_and_never_by_looking_alike() {
    let mut rows = vec![
        "haggling,Laos,Buyers walk away to get a better price.,1".to_owned(),
        "aunt,Laos,She braids the hair of the bride.,1".into(),
        "uncle,Laos,The eldest one speaks for the groom.,1".into(),
        "春节,Laos,Doors are hung with red paper.,1".into(),
        "清明,Laos,Graves are swept by the family.,1".into(),
    ];
    for culture in ["Laos", "Mali"] {
        rows.push(format!("bargaining,{culture},Shoppers argue over the price at the market.,2"));
        rows.push(format!("haggling,{culture},Shoppers argue over the price at the market.,1"));
    }
    let scratch = rows_of(&rows);
    consolidate(&scratch, NONE);
    let concepts =
        ["walk away", "braids", "eldest", "Doors", "Graves"].map(|it| claim(&scratch, "Laos", it)["concept"].clone());
    assert_eq!(concepts, ["bargaining", "aunt", "uncle", "春节", "清明"]);

    scratch.write("outputs/default/aliases.csv", "kind,name,rule,other\nconcept,haggling,apart,bargaining\n");
    consolidate(&scratch, NONE);
    assert_eq!(claim(&scratch, "Laos", "walk away")["concept"], "haggling");
    assert_eq!(claim(&scratch, "Laos", "argue")["concepts"], json!(["bargaining", "haggling"]));
}

#[test]
fn neither_local_judge_joins_a_change_of_role_tense_modality_amount_or_unread_text() {
    let pairs = [
        ["The visitor is introduced to the chief.", "The chief is introduced to the visitor."],
        ["Duels were legal.", "Duels are legal."],
        ["Suitors sang beneath the window.", "Suitors sing beneath the window."],
        ["A wife need not take her husband's surname.", "A wife cannot take her husband's surname."],
        ["Guests stay at least three nights.", "Guests stay at most three nights."],
        ["Man zieht an der Tür die Schuhe aus.", "Man zieht an der Tür die Schuhe nicht aus."],
        ["ሰላምታ ይሰጣሉ", "ጫማ ያወልቃሉ"],
    ];
    let rows = pairs.iter().enumerate().flat_map(|(at, pair)| pair.map(|text| format!("life,clan {at},{text},1")));
    let scratch = rows_of(&Vec::from_iter(rows.chain(["manners,clan 6,ጫማ ያወልቃሉ,1".to_owned()])));
    for flags in [LOCAL, NONE] {
        consolidate(&scratch, flags);
        assert_eq!(scratch.claims().len(), 2 * pairs.len(), "{flags}");
        assert_eq!(claim(&scratch, "clan 6", "ጫማ")["freq"], 2);
    }
}

#[test]
fn cultures_that_may_be_one_are_named_in_rows_that_can_be_pasted() {
    let customs = ["Elders start to eat first.", "Drinks are poured with two hands.", "Shoes are left at the door."];
    let of =
        |culture: &'static str, count| customs[..count].iter().map(move |text| format!("manners,{culture},{text},1"));
    let rows = of("Korea", 3).chain(of("South Korea", 3)).chain(of("Japan", 3)).chain(of("Lithuanea", 1));
    let scratch = rows_of(&Vec::from_iter(rows));
    let said = scratch.run(&format!("consolidate {NONE}")).exits(0).stdout;
    let pasted =
        Vec::from_iter(said.lines().skip_while(|line| !line.starts_with("kind,")).take_while(|it| !it.is_empty()));
    assert_eq!(pasted[1..], ["culture,Korea,same,South Korea", "culture,Lithuanea,same,Lithuania"], "{said}");

    scratch.write("outputs/default/aliases.csv", pasted.join("\n"));
    assert_eq!(consolidate(&scratch, NONE)["alias_hints"], json!([]));
    assert_eq!(claim(&scratch, "South Korea", "Elders")["freq"], 2);
}

#[test]
fn a_dry_run_counts_the_requests_that_the_judge_then_gets() {
    let dishes = ["soup", "bread", "fish", "rice", "cake"];
    let rows =
        Vec::from_iter((0..400).map(|at| format!("meals,clan {},Household {at} loves {},1", at % 9, dishes[at % 5])));
    let service = Service::new(|call| by_key(call, |text| text.rsplit(' ').next().unwrap().to_owned()));
    let scratch = rows_of(&rows);
    let planned = || {
        scratch.run(&format!("consolidate --dry-run --json {}", service.flags())).exits(0).json()["requests"].as_u64()
    };
    let before = planned().unwrap() as usize;
    consolidate(&scratch, &service.flags());
    assert!(
        4 * before.abs_diff(service.calls().len()) <= service.calls().len(),
        "{before} for {}",
        service.calls().len()
    );
    assert_eq!((planned(), scratch.claims().len()), (Some(0), 45));
}

#[test]
fn a_refused_statement_does_not_cost_the_other_groups_of_its_request() {
    let service = Service::new(|call| match call.question().contains("forbidden word") {
        true => says("I would rather not."),
        false => by_key(call, |_| String::new()),
    });
    let scratch = imported(&[
        "tea,Chad,Tea is sweet.,1",
        "tea,Chad,Tea is sugary.,1",
        "tea,Peru,Tea is a forbidden word.,1",
        "tea,Peru,Tea is a bad word.,1",
    ]);
    assert_eq!(consolidate(&scratch, &service.flags())["provisional"], 2);
    assert_eq!(claim(&scratch, "Chad", "sweet")["freq"], 2);
}

#[test]
fn claims_added_one_by_one_are_stored_in_the_order_of_a_fresh_run() {
    let row = |at: usize| {
        format!("dish {:02},Peru,It is served on day {at}.,1", [0, 99, 50].get(at).copied().unwrap_or(52 - at))
    };
    let (grown, fresh) = (imported(&[&row(0)]), rows_of(&Vec::from_iter((0..18).map(row))));
    for at in 1..18 {
        add(&grown, &format!("{at}.csv"), &[&row(at)]);
        consolidate(&grown, NONE);
    }
    consolidate(&fresh, NONE);
    assert_eq!(grown.claims(), fresh.claims());
}

#[test]
fn wordy_statements_join_for_what_they_say_and_not_for_their_padding() {
    let scratch = imported(&[
        "abundance,Lebanon,In Lebanese culture preparing more food than the guests can eat is considered a sign of generosity and respect.,1",
        "paying the bill,Lebanon,It is customary in Lebanon for friends to argue over who pays for the meal as a way of showing generosity.,1",
        "coffee,Lebanon,Offering coffee to guests is a common practice in Lebanon and is considered a sign of hospitality and welcome.,1",
        "visits,Lebanon,Lebanese hosts typically serve their visitors a cup of coffee as a gesture of welcome and hospitality.,1",
    ]);
    consolidate(&scratch, LOCAL);
    assert_eq!(
        ["more food", "who pays", "Offering"].map(|words| claim(&scratch, "Lebanon", words)["freq"].clone()),
        [1, 1, 2]
    );
}
