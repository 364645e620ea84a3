//! Classifies the culture of an assertion as one group, a list of known groups, or too vague.

use folkways_core::text::lowercase_words;
use folkways_core::{Culture, CultureKind, Gazetteer};

use super::{is_no_name, listed};

/// Any of these words makes a name vague.
const INDEFINITE: &str = "all another any anywhere certain different diverse elsewhere etc everyone everywhere few many \
    most multiple none numerous other others parts rest several some unknown unspecified varied various";
/// A name made of these alone names nobody.
const GENERIC: &str = "a ancient area areas around common communities community contemporary countries country cultural \
    culture cultures developed developing eastern ethnic families folk foreign general generic global globally group \
    groups human humans in individuals international local locals mainstream majority modern n name nation nations null \
    of people peoples places population public region regions religions religious rural societies society specific string \
    that the their them these they this those traditional universal urban world worldwide";
const CONJUNCTIONS: &str = "and or versus vs";

/// The cultures to store an assertion under, each with its name. There are none if `name` is vague.
pub fn groups_named(name: &str, culture: Culture, gazetteer: &Gazetteer) -> Vec<(String, Culture)> {
    if culture.kind == CultureKind::Unknown {
        if let Some(listed) = listed_cultures(name, gazetteer) {
            return listed;
        }
        if is_vague(name, gazetteer) {
            return Vec::new();
        }
    }
    vec![(name.to_owned(), culture)]
}

fn is_vague(name: &str, gazetteer: &Gazetteer) -> bool {
    let words = lowercase_words(name);
    let names_nobody = |words: &[String]| words.iter().all(|word| listed(GENERIC, word) || listed(INDEFINITE, word));
    // "Other Backward Classes" is a proper name, and "Other Asian Cultures" is not.
    let is_proper = || {
        name.split(' ').all(|word| !word.starts_with(char::is_lowercase))
            && words.last().is_some_and(|last| !names_nobody(std::slice::from_ref(last)))
            && gazetteer.mentions(name).is_empty()
    };
    // "Non-" before a place is vague. Before a faith or a category it names a group.
    let is_rest_of_world = || words[0] == "non" && gazetteer.resolve(&words[1..].join(" ")).kind.is_place();
    is_no_name(name)
        || names_nobody(&words)
        || words.iter().any(|word| listed(INDEFINITE, word)) && !is_proper()
        || is_rest_of_world()
}

/// Parses a list of known cultures, such as "Japanese and Korean culture".
fn listed_cultures(name: &str, gazetteer: &Gazetteer) -> Option<Vec<(String, Culture)>> {
    let mentions = gazetteer.mentions(name);
    let ([(first, opening), .., (last, closing)], mut has_conjunction) = (&mentions[..], false) else { return None };
    for pair in mentions.windows(2) {
        let gap = &name[pair[0].0.end..pair[1].0.start];
        let between = Vec::from_iter(lowercase_words(gap).into_iter().filter(|word| word != "the"));
        let is_conjunction = !between.is_empty() || gap.contains(['/', ';', '&', '+']);
        if !between.iter().all(|word| listed(CONJUNCTIONS, word)) || !is_conjunction && !gap.contains(',') {
            return None;
        }
        has_conjunction |= is_conjunction;
    }
    // "Ubud, Bali, Indonesia" and "Paris, Texas" say where one group is.
    let is_list = has_conjunction || mentions.iter().all(|(_, culture)| culture.kind == opening.kind);
    // In "Japanese and Korean students", neither is the whole culture.
    let is_bare =
        gazetteer.resolve(&name[..first.end]) == *opening && gazetteer.resolve(&name[last.start..]) == *closing;
    (is_list && is_bare)
        .then(|| mentions.iter().map(|(span, culture)| (name[span.clone()].into(), culture.clone())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> Vec<String> {
        let gazetteer = Gazetteer::builtin();
        groups_named(name, gazetteer.resolve(name), &gazetteer).into_iter().map(|(name, _)| name).collect()
    }

    #[test]
    fn a_name_that_leaves_open_who_is_meant_is_vague() {
        let names = "other cultures|Some countries|non-Western|non-European societies|parts of Asia|General|N/A|…|\
            many African cultures|Other Asian Cultures|modern society|around the world|Japan and other countries|\
            international community|people of various faiths";
        names.split('|').for_each(|name| assert_eq!(named(name), [""; 0], "{name}"));
    }

    #[test]
    fn one_group_is_kept_whatever_words_its_name_has() {
        let names = "Japan|Trinidad and Tobago|rural Bosnia and Herzegovina|Bavaria, Germany|Ubud, Indonesia|rural China|\
            beekeepers|Māori|沖縄|non-binary people|non-Muslims|non-religious people|Jammu and Kashmir|Castile and León|\
            Deaf and hard of hearing people|LGBTQIA+ youth|Sac and Fox Nation|general practitioners|Paris, Texas|\
            international students|Other Backward Classes|Japanese and Korean students|lesbian, gay and bisexual people";
        names.split('|').for_each(|name| assert_eq!(named(name), [name]));
    }

    #[test]
    fn a_list_of_known_cultures_is_kept_for_each() {
        assert_eq!(named("Japan, China and Korea"), ["Japan", "China", "Korea"]);
        assert_eq!(named("France, Italy"), ["France", "Italy"]);
        assert_eq!(named("Thailand/Laos"), ["Thailand", "Laos"]);
        assert_eq!(named("Hindu & Sikh communities"), ["Hindu", "Sikh"]);
        assert_eq!(named("Jamaica and Trinidad and Tobago"), ["Jamaica", "Trinidad and Tobago"]);
    }
}
