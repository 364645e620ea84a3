//! Renders a model's own chat template, as `transformers` does, with thinking off.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use serde::Serialize;

use crate::{Message, Role};

/// Steps after which a template is taken to loop for ever.
const FUEL: u64 = 1_000_000;
/// Some templates state the date. A fixed one keeps a reply the same from day to day.
const DATE: [(&str, &str); 5] = [("%d", "01"), ("%m", "01"), ("%B", "January"), ("%b", "Jan"), ("%Y", "2026")];

pub struct ChatTemplate {
    environment: Environment<'static>,
    bos_token: String,
    eos_token: String,
}

#[derive(Serialize)]
struct Context<'a> {
    messages: Vec<Message>,
    add_generation_prompt: bool,
    enable_thinking: bool,
    bos_token: &'a str,
    eos_token: &'a str,
}

/// What stands for the content of a message, in characters that are for private use.
pub fn placeholder(number: usize) -> String {
    format!("\u{e000}{number}\u{e001}")
}

impl ChatTemplate {
    pub fn new(source: Option<&str>, bos_token: Option<String>, eos_token: Option<String>) -> Result<Self, String> {
        let mut source = source.ok_or("it has no chat template. Choose the model's instruct version")?.to_owned();
        // `transformers` adds this tag to Jinja, and it only marks text for training.
        for (tag, plain) in [(" generation ", " if true "), (" endgeneration ", " endif ")] {
            for start in ["{%", "{%-"] {
                source = source.replace(&format!("{start}{tag}"), &format!("{start}{plain}"));
            }
        }
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(fails)?);
        environment.set_fuel(Some(FUEL));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("strftime_now", |format: String| {
            DATE.iter().fold(format, |date, (field, value)| date.replace(field, value))
        });
        environment
            .add_function("raise_exception", |why: String| Err::<(), _>(Error::new(ErrorKind::InvalidOperation, why)));
        environment.add_template_owned("chat", source).map_err(fails)?;
        Ok(Self { environment, bos_token: bos_token.unwrap_or_default(), eos_token: eos_token.unwrap_or_default() })
    }

    /// A conversation with these roles, and a [`placeholder`] for each message.
    pub fn render(&self, roles: &[Role], opens_reply: bool) -> Result<String, String> {
        let messages = roles.iter().enumerate().map(|(number, &role)| Message { role, content: placeholder(number) });
        let context = Context {
            messages: messages.collect(),
            add_generation_prompt: opens_reply,
            enable_thinking: false,
            bos_token: &self.bos_token,
            eos_token: &self.eos_token,
        };
        let text = self.environment.get_template("chat").and_then(|it| it.render(Serde(context))).map_err(fails)?;
        match (0..roles.len()).find(|&number| text.matches(&placeholder(number)).count() != 1) {
            Some(number) => Err(format!("its chat template does not hold the {:?} message once", roles[number])),
            None => Ok(text),
        }
    }
}

fn fails(error: Error) -> String {
    format!("its chat template fails: {error}")
}
