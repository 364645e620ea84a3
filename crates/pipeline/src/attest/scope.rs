//! Whose passages count for a claim about a culture.

use folkways_core::{Culture, CultureKey, CultureKind, Gazetteer};

use super::passage::terms;

/// Its keys are those of the built-in gazetteer, as the index's are, since datasets with other aliases share it.
pub struct Scope {
    /// As the dataset has it.
    pub culture: Culture,
    pub own: Vec<CultureKey>,
    /// What is usual there supports a claim on this culture. It contradicts none, since a part may differ.
    pub wider: Vec<CultureKey>,
    /// The words of a name that the gazetteer does not know, by which text can still name it.
    pub name_terms: Vec<String>,
}

impl Scope {
    pub fn of(name: &str, gazetteer: &Gazetteer) -> Self {
        let (culture, builtin) = (gazetteer.resolve(name), Gazetteer::builtin());
        let names = gazetteer.spellings(&culture).into_iter().chain([name, &culture.name]);
        let mut own = Vec::from_iter(names.map(|name| builtin.resolve(name).key));
        own.sort_unstable();
        own.dedup();
        let speaks_for = |wider: &Culture| match (culture.kind, wider.kind) {
            // A continent is too wide, and a territory or a people has its own ways, whichever state it lies in.
            (_, CultureKind::Region) if gazetteer.ancestors(wider).is_empty() => false,
            (CultureKind::Territory, kind) => kind == CultureKind::Region,
            (CultureKind::Unknown, kind) => !is_everywhere(kind) && has_one_home(&culture, gazetteer),
            (own, kind) => own.is_place() && kind.is_place() || own == kind,
        };
        let wider = gazetteer.ancestors(&culture).into_iter().filter(speaks_for).map(|wider| wider.key).collect();
        let name_terms = if builtin.resolve(name).kind == CultureKind::Unknown { terms(name) } else { Vec::new() };
        Self { culture, own, wider, name_terms }
    }
}

/// The cultures that a passage on `culture` also speaks for: Kyoto's for Japan, though no country's for its region.
pub fn wholes(culture: &Culture, gazetteer: &Gazetteer) -> Vec<CultureKey> {
    let is_part = match culture.kind {
        CultureKind::Subnational | CultureKind::City => true,
        CultureKind::Unknown => has_one_home(culture, gazetteer),
        _ => false,
    };
    let is_whole = |wider: &Culture| wider.kind.is_place() && wider.kind != CultureKind::Region;
    let ancestors = if is_part { gazetteer.ancestors(culture) } else { Vec::new() };
    ancestors.into_iter().filter(is_whole).map(|wider| wider.key).collect()
}

/// Whether every country has such groups.
fn is_everywhere(kind: CultureKind) -> bool {
    matches!(kind, CultureKind::Generation | CultureKind::Profession | CultureKind::SocialGroup)
}

/// "Japanese students", but not "Americans in Japan".
fn has_one_home(culture: &Culture, gazetteer: &Gazetteer) -> bool {
    let named = gazetteer.mentions(&culture.name).into_iter().filter(|it| !is_everywhere(it.1.kind)).count();
    named <= 1 && gazetteer.parts(culture).iter().filter(|part| !is_everywhere(part.kind)).count() == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parents_count_only_where_they_speak_for_their_parts() {
        let gazetteer = Gazetteer::builtin();
        let counts = |passage: &str, claim: &str| {
            let (passage, scope) = (gazetteer.resolve(passage), Scope::of(claim, &gazetteer));
            scope.wider.contains(&passage.key) || wholes(&passage, &gazetteer).iter().any(|it| scope.own.contains(it))
        };
        for (passage, claim) in [("Japan", "Kyoto"), ("Kyoto", "Japan"), ("Scandinavia", "Sweden"), ("Islam", "Sunni")]
        {
            assert!(counts(passage, claim), "{passage} for {claim}");
        }
        assert!(counts("Japan", "Japanese students") && counts("rural China", "China"));
        for (passage, claim) in [
            ("Japan", "East Asia"),
            ("Asia", "Japan"),
            ("Osaka", "Kyoto"),
            ("Denmark", "Greenland"),
            ("Americans in Japan", "Japan"),
            ("students", "Japanese students"),
        ] {
            assert!(!counts(passage, claim), "{passage} for {claim}");
        }
    }
}
