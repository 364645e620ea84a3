//! The flags that commands share, and how they are laid over the environment and the settings file.

use std::path::PathBuf;

use clap::{ArgAction, Args};
use folkways_core::Error;
use folkways_settings::{ModelOptions, Settings};

use super::flags::{BudgetFlags, FileFlags, ModelFlags};
use super::terminal::complain;

#[derive(Args)]
pub struct Globals {
    /// The dataset's folder
    #[arg(short, long, global = true, value_name = "DIR", default_value = "outputs/default", help_heading = "Common")]
    pub dataset: PathBuf,
    /// A TOML settings file; flags and the environment come before it, and the dataset's recipe after
    #[arg(long, global = true, value_name = "FILE", help_heading = "Common")]
    pub config: Option<PathBuf>,
    /// Names that are the same or must stay apart [default: aliases.csv in the dataset, else its recipe's]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Common")]
    aliases: Option<PathBuf>,
    /// Go on although this buys answered questions again, or replaces paid work or a file
    #[arg(long, global = true, help_heading = "Common")]
    pub yes: bool,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Common")]
    pub json: bool,
    /// Log each job and stage, and an error's causes; -vv logs each request too
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = "Common")]
    pub verbose: u8,
}

/// The flags of every command that can ask a model.
#[derive(Args)]
pub struct Job {
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    budget: BudgetFlags,
    /// Estimate requests, tokens, cost and time, consolidation included, and send nothing
    #[arg(long, help_heading = "Budget")]
    pub dry_run: bool,
    #[command(flatten)]
    files: FileFlags,
}

impl Job {
    /// For a command that has only the model's flags.
    pub fn of_model(model: &ModelFlags) -> Self {
        Self { model: model.clone(), budget: BudgetFlags::default(), dry_run: false, files: FileFlags::default() }
    }

    /// The flags over `file`. They come before the settings of the command's own role too, which `role` picks.
    pub fn over(&self, mut file: Settings, role: fn(&mut Settings) -> &mut ModelOptions) -> Settings {
        let (shared, mut flags) = (file.model.clone(), self.model.options());
        // A judge that sampled at the crawl's temperature would be worse, and would be paid for again without the flag.
        file.share(ModelOptions { temperature: None, ..self.model.options() });
        let role = role(&mut file);
        // The variable is a shared setting, which a role with a service of its own does not inherit.
        let is_elsewhere = !flags.names_service() && role.is_elsewhere_than(&shared);
        flags.queue.take_if(|url| is_elsewhere && std::env::var(folkways_queue::VARIABLE).as_ref() == Ok(url));
        *role = flags.or(role.clone());
        file.budget = self.budget.options().or(file.budget);
        file.files = self.files.options().or(file.files);
        file
    }

    /// Whether the flags name all that they need. It complains if they do not.
    pub fn is_complete(&self, settings: &Settings) -> bool {
        let roles = [&settings.model, &settings.crawler, &settings.judge, &settings.verifier, &settings.speaker];
        let lacks_model = self.model.options().names_service() && roles.iter().all(|options| options.model.is_none());
        if lacks_model {
            let flag = if self.model.base_url.is_some() { "--base-url" } else { "--provider" };
            complain("error: ", format!("{flag} needs --model, since a service is used only when its model is named"));
        }
        !lacks_model
    }
}

impl Globals {
    pub fn settings_file(&self) -> Result<Settings, Error> {
        let mut settings = self.config.as_ref().map_or_else(|| Ok(Settings::default()), Settings::from_file)?;
        settings.files.aliases = self.aliases.clone().or(settings.files.aliases);
        settings.yes = self.yes;
        Ok(settings)
    }
}
