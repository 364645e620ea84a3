//! Checks a verdict that joins two claims or takes a member out of one.

use folkways_core::{Action, Claim, Error, Id, Member, Result, is_same_sentence};
use folkways_store::Store;
use folkways_store::regroupings::Regrouping;

use super::NewVerdict;

/// The two sides and the sentence that moves, or `None` for a verdict of another kind.
pub fn check(new: &NewVerdict, claim: &Claim, store: &Store) -> Result<Option<(Regrouping, String)>> {
    let stored = |id: Id| -> Result<Claim> {
        let missing = || Error::input(format!("the dataset has no claim {id}. Check the id"));
        Ok(store.claims().claim(id)?.ok_or_else(missing)?.claim)
    };
    let refuse = |why: String| Err(Error::input(why));
    let has_text = new.text.as_ref().is_some_and(|text| !text.trim().is_empty());
    let ids = |members: &[Member]| Vec::from_iter(members.iter().map(|member| member.id));
    match (new.action, new.other, new.member) {
        (Action::Same | Action::Detach, ..) if has_text => {
            refuse(format!("`{}` takes no text. Add a note", new.action))
        }
        (Action::Same, Some(other), None) => {
            let (own, other) = (stored(claim.id)?, stored(other)?);
            let cultures = [&own.assertion.culture, &other.assertion.culture];
            if own.id == other.id {
                return refuse("they are one claim already".into());
            } else if cultures[0] != cultures[1] {
                let [own, other] = cultures;
                return refuse(format!(
                    "one claim is about {own} and the other about {other}. If those are one culture, add an alias"
                ));
            }
            let (staying, moving, sentence) = (ids(&own.cluster), ids(&other.cluster), other.assertion.text.clone());
            Ok(Some((Regrouping { staying, moving, before: vec![own, other] }, sentence)))
        }
        (Action::Detach, None, Some(member)) => {
            let Some(leaving) = claim.cluster.iter().find(|it| it.id == member).map(|it| &it.assertion.text) else {
                return refuse(format!("the claim {} has no member {member}. Read it again", claim.id));
            };
            // The same sentence under another concept goes with it.
            let (moving, staying): (Vec<_>, Vec<_>) =
                claim.cluster.iter().cloned().partition(|it| is_same_sentence(&it.assertion.text, leaving));
            if staying.is_empty() {
                return refuse("that is the claim's only wording. Reject or reword the claim instead".into());
            }
            let regrouping =
                Regrouping { staying: ids(&staying), moving: ids(&moving), before: vec![stored(claim.id)?] };
            Ok(Some((regrouping, leaving.clone())))
        }
        (Action::Same | Action::Detach, ..) | (_, Some(_), _) | (_, _, Some(_)) => {
            refuse("give `other` with `same`, `member` with `detach`, and neither with another action".into())
        }
        _ => Ok(None),
    }
}
