//! The rows that an export holds, and a count of those that it does not.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;

use folkways_core::setting::CULTURE;
use folkways_core::{Claim, Control, CultureKey, Error, Flag, Id, Member, NameResolver, Original, Result, ReviewState};
use folkways_settings::{ClaimFilter, Flagged};
use folkways_store::{Assessments, RawAssertion, RejectedAssertion, Store, StoredClaim};
use indicatif::HumanCount;
use serde::Serialize;

use super::culture_fields::CultureFields;
use super::excluded_text::Withheld;
use super::redact;

/// How many rows an export leaves out, and why. It displays as a sentence that says how to include them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Omitted {
    /// Flagged as stereotypes.
    pub flagged: u64,
    /// Rejected by reviewers.
    pub rejected: u64,
    /// Outside the culture or the bounds that were asked for.
    pub filtered: u64,
    /// Held back until a job that is running, or was stopped, has screened them for stereotypes.
    #[serde(skip_serializing_if = "is_zero")]
    pub unscreened: u64,
    /// The embedded model's, held back because their confidence is too low.
    #[serde(skip_serializing_if = "is_zero")]
    pub doubtful: u64,
    /// The embedded model's, held back until they have a confidence.
    #[serde(skip_serializing_if = "is_zero")]
    pub unrated: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exclusion {
    Flagged,
    Rejected,
    Filtered,
    Unscreened,
    Doubtful,
    Unrated,
}

impl Omitted {
    /// All of them.
    pub fn total(&self) -> u64 {
        self.flagged + self.rejected + self.filtered + self.unscreened + self.doubtful + self.unrated
    }

    pub fn count(&mut self, why: Exclusion) {
        *match why {
            Exclusion::Flagged => &mut self.flagged,
            Exclusion::Rejected => &mut self.rejected,
            Exclusion::Filtered => &mut self.filtered,
            Exclusion::Doubtful => &mut self.doubtful,
            Exclusion::Unrated => &mut self.unrated,
            Exclusion::Unscreened => &mut self.unscreened,
        } += 1;
    }

    pub fn reasons(&self) -> String {
        let reasons = [
            (self.flagged, "flagged as stereotypes"),
            (self.rejected, "rejected by reviewers"),
            (self.doubtful, "held back as doubtful"),
            (self.unrated, "that `folkways verify --checks confidence` has yet to rate"),
            (self.filtered, "outside the filter"),
            (self.unscreened, "that `folkways consolidate` has yet to screen"),
        ];
        let given = reasons.iter().filter(|reason| reason.0 > 0);
        Vec::from_iter(given.map(|&(count, why)| format!("{} {why}", HumanCount(count)))).join(", ")
    }
}

impl fmt::Display for Omitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.total(), self.flagged + self.rejected) {
            (_, 0) if self.doubtful > 0 => {
                write!(f, "Left out: {}. `folkways export --min-confidence 0` includes the doubtful.", self.reasons())
            }
            (0, _) => f.write_str("Nothing is left out."),
            (_, 0) => write!(f, "Left out: {}.", self.reasons()),
            _ => write!(
                f,
                "Left out: {}. `folkways export --all` includes the flagged and the rejected.",
                self.reasons()
            ),
        }
    }
}

/// A claim as it is exported. Its `conflicts` name exported claims only.
#[derive(Serialize)]
pub struct Selected {
    #[serde(flatten)]
    pub claim: Claim,
    #[serde(flatten)]
    pub original: Original,
    #[serde(flatten)]
    pub(super) culture: Rc<CultureFields>,
    /// A claim contradicts it, if only one that a bound of the filter leaves out.
    #[serde(skip)]
    pub is_contested: bool,
}

pub struct Selection<'a> {
    pub store: &'a Store,
    pub names: NameResolver,
    pub filter: ClaimFilter,
    pub control: &'a Control,
    /// The filter without what it says of flags and review by default.
    bounds: ClaimFilter,
    cultures: Vec<CultureKey>,
    /// Whether sources keep their quotations.
    pub quotes: bool,
    assessments: Assessments<'a>,
    in_scope: RefCell<HashMap<String, bool>>,
}

impl<'a> Selection<'a> {
    pub fn new(store: &'a Store, names: NameResolver, filter: ClaimFilter, control: &'a Control) -> Result<Self> {
        filter.check(&store.claims().supporting_models()?)?;
        let mut bounds = filter.clone();
        bounds.flagged = Some(filter.flagged.filter(|&only| only == Flagged::Only).unwrap_or(Flagged::Include));
        if bounds.review.is_empty() {
            bounds.review = ClaimFilter::everything().review;
        }
        let (assessments, in_scope) = (store.claims().assessments()?, RefCell::default());
        Ok(Self { store, names, filter, control, bounds, cultures: Vec::new(), quotes: false, assessments, in_scope })
    }

    /// Keeps to these cultures and the groups within them, unless there are none.
    pub fn within(mut self, names: &[String]) -> Result<Self> {
        if names.is_empty() {
            return Ok(self);
        }
        let gazetteer = &self.names.gazetteer;
        let held = Vec::from_iter(self.store.views().culture_names()?.iter().map(|name| gazetteer.resolve(name)));
        for name in names {
            let wanted = gazetteer.resolve(name).key;
            if !held.iter().any(|culture| gazetteer.is_within(culture, &wanted)) {
                return Err(Error::input(format!(
                    "nothing here is about \"{name}\" or a group within it. Check the name of {CULTURE}"
                )));
            }
            self.cultures.push(wanted);
        }
        Ok(self)
    }

    pub fn is_in_scope(&self, name: &str) -> bool {
        if self.cultures.is_empty() {
            return true;
        }
        let gazetteer = &self.names.gazetteer;
        let is_within = || self.cultures.iter().any(|wanted| gazetteer.is_within(&gazetteer.resolve(name), wanted));
        *self.in_scope.borrow_mut().entry(name.to_owned()).or_insert_with(is_within)
    }

    pub fn exclusion(&self, claim: &Claim) -> Option<Exclusion> {
        if !self.is_in_scope(&claim.assertion.culture) || !self.bounds.admits(claim) {
            return Some(Exclusion::Filtered);
        }
        let why =
            match claim.flags.first() {
                Some(Flag::Stereotype) => Exclusion::Flagged,
                Some(Flag::Unscreened) => Exclusion::Unscreened,
                Some(Flag::Doubtful) if claim.review_state() != ReviewState::Rejected => {
                    if claim.confidence().is_some() { Exclusion::Doubtful } else { Exclusion::Unrated }
                }
                _ => Exclusion::Rejected,
            };
        (!self.filter.admits(claim)).then_some(why)
    }

    /// Any claim, admitted or not, with its scores, flags and review.
    pub fn claim(&self, id: Id) -> Result<Option<Claim>> {
        self.store.claims().claim(id)?.map(|stored| self.assessed_claim(stored)).transpose()
    }

    /// Visits every claim, admitted or not.
    pub fn each_judged(&self, mut visit: impl FnMut(Claim, Option<Exclusion>) -> Result<()>) -> Result<()> {
        self.store.claims().each_claim(|stored| {
            self.control.check()?;
            let claim = self.assessed_claim(stored)?;
            let exclusion = self.exclusion(&claim);
            visit(claim, exclusion)
        })
    }

    fn assessed_claim(&self, StoredClaim { mut claim, .. }: StoredClaim) -> Result<Claim> {
        self.assessments.apply(&mut claim)?;
        claim.sources.iter_mut().filter(|_| !self.quotes).for_each(|source| source.passage.clear());
        Ok(claim)
    }

    /// The claims that contradict `claim`.
    pub fn opponents(&self, claim: &Claim) -> Result<Vec<Claim>> {
        claim.conflicts.iter().filter_map(|&other| self.claim(other).transpose()).collect()
    }

    pub fn each_claim(&self, visit: &mut dyn FnMut(&Selected) -> Result<()>) -> Result<Omitted> {
        let mut left_out = Omitted::default();
        // For each claim that is in a conflict: whether it is exported, and whether it still stands.
        let mut opponents = HashMap::<Id, (bool, bool)>::new();
        let mut cultures = HashMap::new();
        self.each_judged(|mut claim, exclusion| {
            if let Some(why) = exclusion {
                left_out.count(why);
                return Ok(());
            }
            for &id in &claim.conflicts {
                if let std::collections::hash_map::Entry::Vacant(entry) = opponents.entry(id) {
                    let standing =
                        |other: Claim| (self.exclusion(&other).is_none(), ClaimFilter::default().admits(&other));
                    entry.insert(self.claim(id)?.map(standing).unwrap_or_default());
                }
            }
            let is_contested = claim.conflicts.iter().any(|id| opponents[id] != (false, false));
            claim.conflicts.retain(|id| opponents[id].0);
            redact::claim(&mut claim);
            let fields = |name: &String| Rc::new(CultureFields::of(name, &self.names.gazetteer));
            let culture = cultures.entry(claim.assertion.culture.clone()).or_insert_with_key(fields).clone();
            visit(&Selected {
                culture,
                original: self.store.imports().imported_original(claim.id)?,
                claim,
                is_contested,
            })
        })?;
        Ok(left_out)
    }

    /// An occurrence goes with its claim. One that is in none yet is judged as a claim of its own, or `pending` says
    /// why not.
    pub fn each_raw(
        &self,
        pending: Option<Exclusion>,
        visit: &mut dyn FnMut(&RawAssertion) -> Result<()>,
    ) -> Result<Omitted> {
        let mut fates = Vec::<(Id, Option<Exclusion>)>::new();
        self.each_judged(|claim, exclusion| {
            fates.extend(claim.cluster.iter().map(|member| (member.id, exclusion)));
            Ok(())
        })?;
        fates.sort_unstable();
        let mut left_out = Omitted::default();
        self.store.views().each_raw(|mut raw| {
            self.control.check()?;
            let fate = fates.get(fates.partition_point(|fate| fate.0 < raw.id)).filter(|fate| fate.0 == raw.id);
            let exclusion = match fate {
                Some(fate) => fate.1,
                None if pending.is_some() => pending,
                None => self.exclusion(&self.alone(&raw)?),
            };
            match exclusion {
                Some(why) => left_out.count(why),
                None => {
                    redact::source(&mut raw.source);
                    visit(&raw)?;
                }
            }
            Ok(())
        })?;
        Ok(left_out)
    }

    fn alone(&self, raw: &RawAssertion) -> Result<Claim> {
        let member = Member { id: raw.id, assertion: raw.assertion.clone(), freq: raw.freq };
        let models = Vec::from_iter(raw.source.model().map(str::to_owned));
        let mut claim = Claim::new(raw.id, raw.assertion.clone(), Vec::new(), vec![member], models);
        self.assessments.apply(&mut claim)?;
        claim.flags.retain(|&flag| flag != Flag::Doubtful);
        Ok(claim)
    }

    pub fn each_rejection(&self, visit: &mut dyn FnMut(&RejectedAssertion) -> Result<()>) -> Result<Omitted> {
        let (mut left_out, withheld) = (Omitted::default(), Withheld::of(self)?);
        self.store.views().each_rejection(|mut rejection| {
            self.control.check()?;
            let outside = (!self.is_in_scope(&rejection.assertion.culture)).then_some(Exclusion::Filtered);
            if let Some(why) = outside.or_else(|| withheld.found_in(&rejection.assertion.text)) {
                left_out.count(why);
                return Ok(());
            }
            redact::source(&mut rejection.source);
            visit(&rejection)
        })?;
        Ok(left_out)
    }
}
