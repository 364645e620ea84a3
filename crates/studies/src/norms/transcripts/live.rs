//! A conversation that arrives a line at a time.

use std::path::Path;

use encoding_rs::UTF_8;
use folkways_formats::InputError;

use super::Conversation;
use super::records::{add_object, add_unattributed};
use super::text::ConversationBuilder;

const NAME: &str = "standard input";

/// Each line is "Name: words" or a JSON turn. A line never continues the one before, which has already been answered.
pub struct LiveReader {
    builder: ConversationBuilder,
    line: u64,
}

impl Default for LiveReader {
    fn default() -> Self {
        Self::new()
    }
}

impl LiveReader {
    /// A longer line is refused.
    pub const MAX_LINE_BYTES: usize = 1 << 20;

    pub fn new() -> Self {
        let mut builder = ConversationBuilder::default();
        (builder.conversation.file, builder.conversation.id) = (NAME.into(), "1".into());
        Self { builder, line: 0 }
    }

    pub fn conversation(&self) -> &Conversation {
        &self.builder.conversation
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<(), InputError> {
        self.line += 1;
        let (text, is_malformed) = UTF_8.decode_with_bom_removal(bytes);
        let added = match text.trim() {
            _ if bytes.len() > Self::MAX_LINE_BYTES => Err("the line is over 1 MiB long. Send one turn a line.".into()),
            _ if is_malformed => Err("the line is not in UTF-8. Send it as UTF-8.".into()),
            text if text.starts_with('{') => serde_json::from_str(text)
                .map_err(|_| "invalid JSON. Send each turn on one line, as {\"speaker\": …, \"text\": …}.".into())
                .and_then(|object| add_object(&mut self.builder, &object, self.line)),
            text => add_unattributed(&mut self.builder, text, self.line),
        };
        added.map_err(|problem| InputError::new(Path::new(NAME), Some(self.line), problem))
    }
}
