//! Towns, peoples and narrowing.

use folkways::{Found, Query};

use super::{claim, dataset, find, import, searcher, topics};
use crate::support::*;

#[test]
fn towns_provinces_and_airports_are_read_as_their_cultures_and_words_and_people_are_not() {
    let scratch = dataset();
    let searcher = searcher(&scratch);
    for (text, expected) in [
        ("My aunt in Port of Spain has died", &["Trinidad and Tobago"][..]),
        ("a sauna evening near Savonlinna", &["Finland"]),
        ("invited to a wedding in gianyar", &["Bali"]),
        ("just landed at Schiphol, do I tip the driver", &["Netherlands"]),
        ("a layover at JFK with my in-laws", &["New York"]),
        ("herders in Arkhangai offered us tea", &["Mongolia"]),
        ("a barbecue in Paris, Texas", &["Texas"]),
        ("a dinner in Paris, France", &["Paris", "France"]),
        ("a long lunch in Split", &["Croatia"]),
        ("my Spanish friend lives in Valladolid", &["Spain"]),
        ("Split the bill, or is it nice to pay in March?", &[]),
        ("Reading at the table, and a gift from Lucas to Regina's mother", &[]),
        ("first day of school in little rock", &["Arkansas"]),
        ("Can non-Hindus enter?", &[]),
    ] {
        assert_eq!(find(&searcher, text).cultures, expected, "{text}");
    }
    let found = find(&searcher, "Should I leave something extra for the waitress in Kanazawa?");
    assert_eq!(topics(&found)[0], "tipping/Japan");
    assert_eq!(found.notes(), ["Kanazawa was read as a place in Japan"]);
}

#[test]
fn a_place_includes_the_peoples_and_groups_who_live_there_and_no_others() {
    let scratch = Scratch::new();
    let greeting = |culture| claim("greetings", culture, "The young greet their elders first.", 1);
    let cultures = ["Yoruba", "Kurds in Germany", "Japanese office workers", "Okinawa", "Islam", "non-Muslims"];
    import(&scratch, &cultures.map(greeting));
    let searcher = searcher(&scratch);
    for (text, expected) in [
        ("greeting elders in Nigeria", &["greetings/Yoruba"][..]),
        ("greeting elders in Lagos", &["greetings/Yoruba"]),
        ("greeting elders in Ghana", &[]),
        ("greeting elders in Iraq", &[]),
        ("greeting elders in Osaka", &["greetings/Japanese office workers"]),
        ("greeting elders at a mosque in Peru", &["greetings/Islam"]),
        ("How do non-Muslims greet?", &["greetings/non-Muslims"]),
        ("How do non-Yoruba greet elders in Nigeria?", &[]),
    ] {
        assert_eq!(topics(&find(&searcher, text)), expected, "{text}");
    }
}

#[test]
fn narrowing_keeps_the_hits_that_fit_it_and_says_when_it_leaves_none() {
    let scratch = Scratch::new();
    import(
        &scratch,
        &[
            claim("visiting", "Korea", "Guests bring fruit when they are invited to dinner at a home.", 3),
            claim("dining", "Korea", "The eldest person at dinner starts eating first.", 1),
            claim("hosting", "South Korea", "Hosts press friends to eat more at dinner.", 2),
            claim("kimchi", "South Korea", "Korean kimchi is the most Korean of foods.", 9),
            claim("dining", "North Korea", "Dinner guests at a friend's home bring their own rice.", 2),
            claim("sauna", "Finland", "People bathe naked.", 1),
        ],
    );
    let searcher = searcher(&scratch);
    let narrowed = |text: &str, cultures: &[&str], min_freq| -> Found {
        let mut query = Query { cultures: cultures.iter().map(|&it| it.into()).collect(), ..Query::new(text) };
        query.filter.min_freq = min_freq;
        searcher.search(&query).unwrap()
    };
    let text = "Dinner at a Korean friend's home";
    let (wide, south) = (topics(&narrowed(text, &[], None)), topics(&narrowed(text, &["South Korea"], None)));
    assert!(wide.len() >= 3 && south[0] != "kimchi/South Korea", "{wide:?} {south:?}");
    assert!(wide.iter().all(|hit| south.contains(hit) != hit.ends_with("North Korea")), "{wide:?} {south:?}");
    let frequent = topics(&narrowed(text, &["South Korea"], Some(2)));
    assert!(south.iter().all(|hit| frequent.contains(hit) != (hit == "dining/Korea")), "{frequent:?}");

    for (text, cultures, min_freq, note) in [
        ("sauna", &["Savonlinna"][..], None, "Savonlinna was read as a place in Finland"),
        ("sauna in Finland", &[], Some(5), "the filters leave out all that is relevant of Finland"),
        ("sauna", &[], Some(5), "the filters leave out all relevant claims"),
        ("sauna", &["Peru"], None, "nothing relevant is known of Peru, though other cultures have relevant claims"),
        ("orbital mechanics", &[], Some(5), "nothing relevant was found"),
    ] {
        assert_eq!(narrowed(text, cultures, min_freq).notes(), [note]);
    }
}

#[test]
fn other_words_find_a_claim_and_a_question_on_no_custom_finds_none() {
    let scratch = dataset();
    let searcher = searcher(&scratch);
    assert_eq!(topics(&find(&searcher, "my plastic got turned down at a bakery in Kassel"))[0], "cash/Germany");
    for text in [
        "What is the corporate tax rate in Germany?",
        "cheapest flights from Denver to Osaka in May",
        "weddings in Japan",
    ] {
        assert_eq!(topics(&find(&searcher, text)), [""; 0], "{text}");
    }
}
