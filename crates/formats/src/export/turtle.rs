//! Claims as RDF. Concepts and cultures are SKOS concepts, and evidence is linked with PROV.

use std::collections::HashSet;
use std::io::{self, Write};

use folkways_core::setting::BASE_IRI;
use folkways_core::{Claim, Culture, Error, Gazetteer, Result, spelling_key};
use oxrdf::vocab::{rdf, rdfs};
use oxrdf::{Literal, NamedNode, Term, Triple};
use oxttl::TurtleSerializer;
use oxttl::turtle::WriterTurtleSerializer;

use super::write_error;

pub const DEFAULT_BASE: &str = "urn:folkways:";
const FW: &str = "urn:folkways:vocabulary#";
const SKOS: &str = "http://www.w3.org/2004/02/skos/core#";
const PROV: &str = "http://www.w3.org/ns/prov#";
const PREFIXES: [(&str, &str); 6] = [
    ("fw", FW),
    ("skos", SKOS),
    ("prov", PROV),
    ("rdf", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
    ("rdfs", "http://www.w3.org/2000/01/rdf-schema#"),
    ("xsd", "http://www.w3.org/2001/XMLSchema#"),
];

/// Each class with the one that it refines.
const CLASSES: [(&str, (&str, &str), &str); 5] = [
    ("Claim", (PROV, "Entity"), "What several raw assertions say, in one sentence."),
    ("RawAssertion", (PROV, "Entity"), "One sentence as a model or a file worded it."),
    ("Source", (PROV, "Entity"), "A passage of a document that supports or contradicts a claim."),
    ("Concept", (SKOS, "Concept"), "What a claim is about."),
    ("Culture", (SKOS, "Concept"), "A group of people. It lies within its skos:broader ones, wholly or in part."),
];
const PROPERTIES: [(&str, &str); 30] = [
    ("id", "The id in every other format."),
    ("statement", "The sentence."),
    ("concept", "The claim's concept."),
    ("culture", "The claim's culture."),
    ("conceptName", "The concept as the raw assertion worded it."),
    ("cultureName", "The culture as the raw assertion worded it."),
    ("freq", "How many independent samples said it."),
    ("samples", "The independent replies to the questions that gave it."),
    ("category", "Its place in the publisher's taxonomy."),
    ("attribute", "A further thing that was asked of it, with a name and an rdf:value."),
    ("name", "An attribute's name."),
    ("fromConversations", "The part of freq that is norms found in conversations."),
    ("conflictsWith", "A claim that says the opposite. It is stated both ways."),
    ("kind", "The sort of group, such as country or religion."),
    ("verifier", "The model that gave the scores."),
    ("confidence", "The one score to rank and filter by, from 0 to 1."),
    ("accuracy", "The verifier's rating, from 0 (invented) to 1 (true in every detail)."),
    ("correctness", "The verifier's confidence that the claim holds, from 0 to 1."),
    ("agreement", "The verifier's agreement across rewordings of the question, from 0.5 to 1."),
    ("specificity", "How much more the claim holds of its culture than of others, from -1 to 1."),
    ("specificityVsUnnamed", "How much more it holds of its culture than with none named, from -1 to 1."),
    ("attestation", "How well documents support the claim, from 0 to 1."),
    ("source", "A passage that bears on the claim."),
    ("document", "The title and the place of a source's document."),
    ("passage", "The quotation."),
    ("stance", "supports or contradicts."),
    ("score", "How surely, from 0 to 1."),
    ("flag", "A reason to leave the claim out, such as stereotype."),
    ("reviewState", "What people decided: accepted, disputed or rejected."),
    ("reviewers", "How many people decided."),
];

type Fact = (NamedNode, Term);

pub struct TurtleWriter<'a> {
    out: WriterTurtleSerializer<&'a mut dyn Write>,
    base: &'a str,
    gazetteer: &'a Gazetteer,
    /// The concepts, cultures and models that are described already.
    described: HashSet<NamedNode>,
    spellings: HashSet<(NamedNode, String)>,
}

pub fn check_base(base: &str) -> Result<()> {
    if base.ends_with(['/', '#', ':']) && NamedNode::new(format!("{base}claim/a")).is_ok() {
        return Ok(());
    }
    Err(Error::input(format!(
        "{BASE_IRI} is not an IRI that ends in /, # or :. Write it like https://example.org/folkways/"
    )))
}

impl<'a> TurtleWriter<'a> {
    /// `base` has passed [`check_base`].
    pub fn new(out: &'a mut dyn Write, base: &'a str, gazetteer: &'a Gazetteer) -> Result<Self> {
        let with_prefix = |turtle: TurtleSerializer, (name, iri): (&str, &str)| turtle.with_prefix(name, iri);
        let out =
            PREFIXES.into_iter().try_fold(TurtleSerializer::new(), with_prefix).map_err(write_error)?.for_writer(out);
        let mut writer = Self { out, base, gazetteer, described: HashSet::new(), spellings: HashSet::new() };
        writer.vocabulary().map_err(write_error)?;
        Ok(writer)
    }

    pub fn add(&mut self, claim: &Claim) -> Result<()> {
        self.claim(claim).map_err(write_error)
    }

    pub fn finish(self) -> Result<()> {
        self.out.finish().map(drop).map_err(write_error)
    }

    fn vocabulary(&mut self) -> io::Result<()> {
        for (name, (namespace, wider), about) in CLASSES {
            let wider = link(rdfs::SUB_CLASS_OF, term(namespace, wider));
            self.describe(&fw(name), [link(rdf::TYPE, rdfs::CLASS), wider, value(rdfs::COMMENT, about)])?;
        }
        PROPERTIES.into_iter().try_for_each(|(name, about)| {
            self.describe(&fw(name), [link(rdf::TYPE, rdf::PROPERTY), value(rdfs::COMMENT, about)])
        })
    }

    fn claim(&mut self, claim: &Claim) -> io::Result<()> {
        let concept = self.concept(&claim.assertion.concept)?;
        let culture = self.gazetteer.resolve(&claim.assertion.culture);
        let culture_node = self.culture(&culture)?;
        self.spelling(&culture_node, &claim.assertion.culture)?;
        let mut facts = vec![
            link(rdf::TYPE, fw("Claim")),
            value(fw("id"), claim.id.to_string()),
            value(fw("statement"), claim.assertion.text.as_str()),
            link(fw("concept"), concept),
            link(fw("culture"), culture_node),
            value(fw("freq"), claim.freq),
        ];
        facts.extend(
            claim.conflicts.iter().map(|other| link(fw("conflictsWith"), self.node("claim", &other.to_string()))),
        );
        facts.extend((claim.from_conversations > 0).then(|| value(fw("fromConversations"), claim.from_conversations)));
        facts.extend(claim.details.samples.map(|samples| value(fw("samples"), samples)));
        facts.extend(claim.details.category.as_deref().map(|category| value(fw("category"), category)));
        for (at, (name, given)) in claim.details.attributes.iter().enumerate() {
            let node = term(self.node("claim", &claim.id.to_string()).as_str(), &format!("/attribute/{}", at + 1));
            self.describe(&node, [value(fw("name"), name.as_str()), value(rdf::VALUE, given.as_str())])?;
            facts.push(link(fw("attribute"), node));
        }
        for model in &claim.models {
            facts.push(link(term(PROV, "wasAttributedTo"), self.model(model)?));
        }
        if let Some(scores) = &claim.scores {
            facts.push(link(fw("verifier"), self.model(&scores.verifier)?));
            let named = [
                ("confidence", scores.confidence),
                ("accuracy", scores.accuracy),
                ("correctness", scores.correctness),
                ("agreement", scores.agreement),
                ("specificity", scores.specificity),
                ("specificityVsUnnamed", scores.specificity_vs_unnamed),
                ("attestation", scores.attestation),
            ];
            facts.extend(named.into_iter().filter_map(|(name, score)| Some(value(fw(name), score?))));
        }
        facts.extend(claim.flags.iter().map(|flag| value(fw("flag"), flag.to_string())));
        if let Some(review) = &claim.review {
            facts.extend([
                value(fw("reviewState"), review.state.to_string()),
                value(fw("reviewers"), review.reviewers as u64),
            ]);
        }
        // An imported sentence can be in two claims, with a frequency in each.
        let node = self.node("claim", &claim.id.to_string());
        let members =
            Vec::from_iter(claim.cluster.iter().map(|member| term(node.as_str(), &format!("/{}", member.id))));
        facts.extend(members.iter().map(|member| link(term(PROV, "wasDerivedFrom"), member.clone())));
        let sources = Vec::from_iter((1..=claim.sources.len()).map(|at| term(node.as_str(), &format!("/source/{at}"))));
        facts.extend(sources.iter().map(|source| link(fw("source"), source.clone())));
        self.describe(&node, facts)?;
        for (node, source) in sources.iter().zip(&claim.sources) {
            let facts = [
                link(rdf::TYPE, fw("Source")),
                value(fw("document"), source.document.as_str()),
                value(fw("stance"), source.stance.to_string()),
                value(fw("score"), source.score),
            ];
            let passage = (!source.passage.is_empty()).then(|| value(fw("passage"), source.passage.as_str()));
            self.describe(node, facts.into_iter().chain(passage))?;
        }
        members.iter().zip(&claim.cluster).try_for_each(|(node, member)| {
            let facts = [
                link(rdf::TYPE, fw("RawAssertion")),
                value(fw("id"), member.id.to_string()),
                value(fw("statement"), member.assertion.text.as_str()),
                value(fw("conceptName"), member.assertion.concept.as_str()),
                value(fw("cultureName"), member.assertion.culture.as_str()),
                value(fw("freq"), member.freq),
            ];
            self.describe(node, facts)
        })
    }

    fn concept(&mut self, name: &str) -> io::Result<NamedNode> {
        let node = self.node("concept", &spelling_key(name));
        self.introduce(&node, "Concept", name)?;
        self.spelling(&node, name)?;
        Ok(node)
    }

    fn culture(&mut self, culture: &Culture) -> io::Result<NamedNode> {
        let node = self.node("culture", culture.key.as_str());
        if self.introduce(&node, "Culture", &culture.name)? {
            let (gazetteer, above) = (self.gazetteer, self.gazetteer.ancestors(culture));
            let is_further =
                |wide: &Culture| above.iter().any(|near| near.key != wide.key && gazetteer.is_within(near, &wide.key));
            self.describe(&node, [value(fw("kind"), culture.kind.to_string())])?;
            for parent in above.iter().filter(|wider| !is_further(wider)) {
                let parent = self.culture(parent)?;
                self.describe(&node, [link(term(SKOS, "broader"), parent)])?;
            }
        }
        Ok(node)
    }

    /// Gives a SKOS concept its class and label, and says whether it was new.
    fn introduce(&mut self, node: &NamedNode, class: &str, label: &str) -> io::Result<bool> {
        let is_new = self.described.insert(node.clone());
        if is_new {
            self.spellings.insert((node.clone(), label.to_owned()));
            let classes = [fw(class), term(SKOS, "Concept")].map(|class| link(rdf::TYPE, class));
            self.describe(node, classes.into_iter().chain([value(term(SKOS, "prefLabel"), label)]))?;
        }
        Ok(is_new)
    }

    fn spelling(&mut self, node: &NamedNode, name: &str) -> io::Result<()> {
        let is_new = self.spellings.insert((node.clone(), name.to_owned()));
        self.describe(node, is_new.then(|| value(term(SKOS, "altLabel"), name)))
    }

    fn model(&mut self, name: &str) -> io::Result<NamedNode> {
        let node = self.node("model", name);
        if self.described.insert(node.clone()) {
            self.describe(&node, [link(rdf::TYPE, term(PROV, "SoftwareAgent")), value(rdfs::LABEL, name)])?;
        }
        Ok(node)
    }

    /// Any name gives a valid IRI, and no two give the same.
    fn node(&self, kind: &str, name: &str) -> NamedNode {
        let mut iri = format!("{}{kind}/", self.base);
        for byte in name.bytes() {
            match byte {
                b' ' => iri.push('_'),
                b'-' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => iri.push(byte.into()),
                _ => iri += &format!("%{byte:02X}"),
            }
        }
        NamedNode::new_unchecked(iri)
    }

    fn describe(&mut self, subject: &NamedNode, facts: impl IntoIterator<Item = Fact>) -> io::Result<()> {
        let triple = |(property, object): Fact| Triple::new(subject.clone(), property, object);
        facts.into_iter().map(triple).try_for_each(|triple| self.out.serialize_triple(&triple))
    }
}

fn term(namespace: &str, name: &str) -> NamedNode {
    NamedNode::new_unchecked([namespace, name].concat())
}

fn fw(name: &str) -> NamedNode {
    term(FW, name)
}

fn link(property: impl Into<NamedNode>, object: impl Into<NamedNode>) -> Fact {
    (property.into(), Term::NamedNode(object.into()))
}

fn value(property: impl Into<NamedNode>, object: impl Into<Literal>) -> Fact {
    (property.into(), Term::Literal(object.into()))
}
