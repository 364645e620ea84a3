//! What the user says about a conversation: its background, and its speakers' cultures.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use folkways_core::setting::{BACKGROUND, CULTURE, PROFILE, Setting};
use folkways_core::{Error, Result, one_line, spelling_key};
use folkways_formats::{Mapping, read_text};

use crate::norms::transcripts::{Conversation, MAX_BACKGROUND_BYTES, read_profiles, read_transcript};

#[derive(Debug, Clone, Default)]
pub struct ContextOptions {
    /// Who is where, doing what, as text or a file; a culture that it states for a speaker is taken from it.
    pub background: Option<String>,
    /// Speakers' cultures, each as `NAME=CULTURE`.
    pub profile: Vec<String>,
    /// Speakers' cultures, as lines of "Name: culture", JSON, CSV or TSV.
    pub profiles: Option<PathBuf>,
    /// The culture of every speaker who has no profile. Default: none; it is never guessed.
    pub culture: Option<String>,
    /// The transcripts' columns or fields that have other names.
    pub map: Vec<Mapping>,
}

/// The options, read and checked. They come before what a transcript says itself.
pub struct Context {
    background: Option<String>,
    profiles: Vec<(String, String)>,
    /// The speakers that `profile` names, which unlike those of a file must speak.
    named: Vec<String>,
    culture: Option<String>,
    map: Vec<Mapping>,
}

impl Context {
    pub fn check(options: &ContextOptions) -> Result<Self> {
        let mut profiles = options.profiles.as_deref().map(read_profiles).transpose()?.unwrap_or_default();
        let mut named = Vec::new();
        for profile in &options.profile {
            let parts = profile.split_once(['=', ':', '：']).map(|(name, culture)| (one_line(name), one_line(culture)));
            let Some((name, culture)) = parts.filter(|(name, culture)| !name.is_empty() && !culture.is_empty()) else {
                return Err(Error::input(format!(
                    "{PROFILE} is {profile:?}. Write it as NAME=CULTURE, such as Ana=Brazil"
                )));
            };
            named.push(name.clone());
            profiles.push((name, culture));
        }
        let culture = options.culture.as_deref().map(one_line);
        if culture.as_deref() == Some("") {
            return Err(Error::input(format!("{CULTURE} is blank. Give a name such as Japan, or leave it out")));
        }
        Ok(Self {
            background: options.background.as_deref().map(background).transpose()?,
            profiles,
            named,
            culture,
            map: options.map.clone(),
        })
    }

    pub fn read(&self, files: &[PathBuf]) -> Result<Vec<Conversation>> {
        let (mut conversations, mut namesakes) = (Vec::new(), HashMap::<_, HashSet<_>>::new());
        for file in files {
            namesakes.entry(file.file_name()).or_default().insert(file);
        }
        for file in files {
            let mut read = read_transcript(file, &self.map)?;
            if namesakes[&file.file_name()].len() > 1 {
                read.iter_mut().for_each(|conversation| conversation.file = file.display().to_string());
            }
            conversations.extend(read);
        }
        conversations.iter_mut().for_each(|conversation| self.apply(conversation));
        self.named.iter().try_for_each(|name| require_speaker(PROFILE, name, &conversations))?;
        Ok(conversations)
    }

    pub fn apply(&self, conversation: &mut Conversation) {
        if let Some(background) = &self.background {
            conversation.background.clone_from(background);
        }
        self.profiles.iter().for_each(|(speaker, culture)| conversation.set_profile(speaker, culture));
        conversation.culture = self.culture.clone().or(conversation.culture.take());
    }
}

fn background(given: &str) -> Result<String> {
    let path = Path::new(given);
    let is_file = path.is_file() || path.extension().is_some_and(|extension| extension == "txt" || extension == "md");
    let text = one_line(&if is_file { read_text(path)? } else { given.to_owned() });
    if text.len() > MAX_BACKGROUND_BYTES {
        return Err(Error::input(format!(
            "{BACKGROUND} is over {MAX_BACKGROUND_BYTES} bytes long. Shorten it to a summary"
        )));
    }
    Ok(text)
}

pub fn require_speaker(setting: Setting, name: &str, conversations: &[Conversation]) -> Result<()> {
    let (mut seen, key) = (HashSet::new(), spelling_key(name));
    let speakers = Vec::from_iter(conversations.iter().flat_map(Conversation::speakers).filter(|&it| seen.insert(it)));
    if speakers.iter().any(|speaker| spelling_key(speaker) == key) {
        return Ok(());
    }
    Err(Error::input(match speakers.len() {
        0 => format!("{setting} names {name}, but the transcript names no speaker. Leave it out"),
        count => format!(
            "{setting} names {name}, who does not speak. The speakers are: {}",
            speakers[..count.min(12)].join(", ")
        ),
    }))
}
