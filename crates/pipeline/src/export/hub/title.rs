//! A published dataset's title and licence.

use folkways_core::setting::{LICENSE, TITLE};
use folkways_core::{Error, Result, one_line, public_model_name};

use crate::export::options::ExportOptions;

const MAX_CHARS: usize = 200;
/// SPDX ids that the hub takes in lower case. It refuses a card with an id that it does not know.
const LICENCES: &str = "Apache-2.0 MIT BSD-2-Clause BSD-3-Clause CC0-1.0 CC-BY-3.0 CC-BY-4.0 CC-BY-SA-3.0 CC-BY-SA-4.0 \
    CC-BY-NC-3.0 CC-BY-NC-4.0 CC-BY-NC-SA-3.0 CC-BY-NC-SA-4.0 CC-BY-ND-4.0 CC-BY-NC-ND-4.0 CDLA-Permissive-1.0 \
    CDLA-Permissive-2.0 CDLA-Sharing-1.0 GPL-3.0 AGPL-3.0 MPL-2.0 Unlicense";
/// Those whose id on the hub is another.
const RENAMED: [(&str, &str); 3] = [("odbl", "ODbL-1.0"), ("odc-by", "ODC-By-1.0"), ("pddl", "PDDL-1.0")];

pub struct Title {
    pub name: String,
    pub licence: Option<Licence>,
}

pub struct Licence {
    /// As the hub spells it.
    pub id: String,
    /// `None` for one that is not in our list.
    pub spdx: Option<&'static str>,
}

impl Title {
    pub fn check(options: &ExportOptions, theme: Option<String>, models: &[String]) -> Result<Self> {
        let topics = Some(&options.filter.concept).filter(|it| !it.is_empty()).map(|it| it.join(", ")).or(theme);
        let models = Vec::from_iter(models.iter().map(|model| public_model_name(model)));
        let parts = [
            topics.map(|topics| format!(" on {topics}")),
            (!options.culture.is_empty()).then(|| format!(" in {}", options.culture.join(", "))),
            (!models.is_empty()).then(|| format!(", from {}", models.join(" and "))),
        ];
        let described = || {
            let fits = |title: &str, part: &str| title.chars().count() + part.chars().count() <= MAX_CHARS;
            let add = |title: String, part: String| if fits(&title, &part) { title + &part } else { title };
            parts.into_iter().flatten().fold("Cultural knowledge".into(), add)
        };
        // YAML has no place for these two.
        let name = one_line(&options.title.clone().unwrap_or_else(described).replace(['\u{fffe}', '\u{ffff}'], ""));
        if !(1..=MAX_CHARS).contains(&name.chars().count()) {
            return Err(Error::input(format!(
                "the dataset's title must have 1 to {MAX_CHARS} characters. Give it with {TITLE}"
            )));
        }
        Ok(Self { name, licence: options.license.as_deref().map(Licence::check).transpose()? })
    }

    /// The name in the letters that Croissant allows.
    pub fn slug(&self) -> String {
        let words = self.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        Some(Vec::from_iter(words).join("-")).filter(|slug| !slug.is_empty()).unwrap_or_else(|| "folkways".into())
    }
}

impl Licence {
    fn check(given: &str) -> Result<Self> {
        let id = one_line(given).to_lowercase().replace(' ', "-");
        if id.is_empty() || id.len() > MAX_CHARS || !id.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)) {
            return Err(Error::input(format!(
                "{LICENSE} takes an id of letters, digits, dots and hyphens, such as cc-by-4.0"
            )));
        }
        if let Some((hub, spdx)) = RENAMED.into_iter().find(|(hub, spdx)| *hub == id || spdx.eq_ignore_ascii_case(&id))
        {
            return Ok(Self { id: hub.into(), spdx: Some(spdx) });
        }
        Ok(Self { spdx: LICENCES.split(' ').find(|spdx| spdx.eq_ignore_ascii_case(&id)), id })
    }

    pub fn url(&self) -> Option<String> {
        self.spdx.map(|spdx| format!("https://spdx.org/licenses/{spdx}.html"))
    }
}
