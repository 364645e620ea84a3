//! Resolves the names of concepts and cultures, from the gazetteer and the user's alias rules.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Gazetteer, NameRule, RuleError, concept_key, spelling_key};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserRule {
    Concept(NameRule),
    Culture(NameRule),
}

#[derive(Debug, Clone)]
pub struct NameResolver {
    pub gazetteer: Gazetteer,
    rules: Vec<UserRule>,
    /// The target of each concept alias, by concept key.
    aliases: HashMap<String, String>,
    /// Spellings that must not be normalised into another, such as "glasses" beside "glass".
    literal: HashSet<String>,
}

impl Default for NameResolver {
    fn default() -> Self {
        Self { gazetteer: Gazetteer::builtin(), rules: Vec::new(), aliases: HashMap::new(), literal: HashSet::new() }
    }
}

impl NameResolver {
    pub fn new(rules: Vec<UserRule>) -> Result<Self, RuleError> {
        let (mut positions, mut cultures, mut concepts) = (Vec::new(), Vec::new(), Vec::new());
        for (index, rule) in rules.iter().enumerate() {
            match rule {
                UserRule::Concept(rule) => concepts.push((index, rule)),
                UserRule::Culture(rule) => {
                    positions.push(index);
                    cultures.push(rule.clone());
                }
            }
        }
        let gazetteer = Gazetteer::builtin().with_rules(&cultures);
        let gazetteer = gazetteer.map_err(|error| RuleError { index: positions[error.index], ..error })?;
        let mut resolver = Self { gazetteer, rules: rules.clone(), ..Self::default() };
        let fault = |index, problem: String| Err(RuleError { index, problem });

        let alike = resolver.concepts_apart().filter(|(name, from)| concept_key(name) == concept_key(from));
        resolver.literal = alike.map(|(name, _)| spelling_key(name)).collect();
        for &(index, rule) in &concepts {
            let NameRule::Alias { name, of } = rule else { continue };
            let (key, target) = (resolver.plain_key(name), resolver.concept_key(of));
            if resolver.aliases.contains_key(&key) && resolver.concept_key(name) != target {
                return fault(
                    index,
                    format!("\"{name}\" is already the same as another concept. Keep one of the rules"),
                );
            }
            if resolver.concept_key(name) != target {
                resolver.aliases.insert(key, of.clone());
            }
        }
        for (index, rule) in concepts {
            if let NameRule::Apart { name, from } = rule
                && resolver.concept_key(name) == resolver.concept_key(from)
            {
                return fault(
                    index,
                    format!("\"{name}\" and \"{from}\" are made the same elsewhere. Keep one of the rules"),
                );
            }
        }
        Ok(resolver)
    }

    pub fn rules(&self) -> &[UserRule] {
        &self.rules
    }

    /// `name`, or the concept that the user made it an alias of.
    pub fn concept<'a>(&'a self, mut name: &'a str) -> &'a str {
        while !self.aliases.is_empty()
            && let Some(target) = self.aliases.get(&self.plain_key(name))
        {
            name = target;
        }
        name
    }

    /// Equal for spellings of one concept. It needs no model.
    pub fn concept_key(&self, name: &str) -> String {
        self.plain_key(self.concept(name))
    }

    pub fn concepts_apart(&self) -> impl Iterator<Item = (&str, &str)> {
        self.rules.iter().filter_map(|rule| match rule {
            UserRule::Concept(NameRule::Apart { name, from }) => Some((name.as_str(), from.as_str())),
            _ => None,
        })
    }

    fn plain_key(&self, name: &str) -> String {
        let literal = (!self.literal.is_empty()).then(|| spelling_key(name)).filter(|key| self.literal.contains(key));
        literal.map_or_else(|| concept_key(name), |key| format!("={key}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(name: &str, of: &str) -> UserRule {
        UserRule::Concept(NameRule::Alias { name: name.into(), of: of.into() })
    }

    fn apart(name: &str, from: &str) -> UserRule {
        UserRule::Concept(NameRule::Apart { name: name.into(), from: from.into() })
    }

    #[test]
    fn aliases_chain_and_a_circle_is_harmless() {
        let resolver = NameResolver::new(vec![
            same("baksheesh", "gratuity"),
            same("gratuity", "tipping"),
            same("tipping", "baksheesh"),
        ]);
        assert_eq!(resolver.unwrap().concept("Baksheesh"), "tipping");
    }

    #[test]
    fn apart_holds_even_between_a_word_and_its_plural() {
        let resolver = NameResolver::new(vec![apart("spirits", "spirit")]).unwrap();
        assert_ne!(resolver.concept_key("Spirits"), resolver.concept_key("spirit"));
    }

    #[test]
    fn rules_that_disagree_name_the_one_at_fault() {
        assert_eq!(NameResolver::new(vec![same("supper", "dinner"), apart("dinner", "supper")]).unwrap_err().index, 1);
        assert_eq!(NameResolver::new(vec![same("tea", "dinner"), same("tea", "chai")]).unwrap_err().index, 1);
    }
}
