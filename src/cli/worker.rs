//! `folkways worker`.

// A build without the queue keeps the flags, so that the command can say what is missing.
#![cfg_attr(not(feature = "queue"), allow(dead_code, unused_imports))]

use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use folkways_core::{Error, counted};
use folkways_llm::Model;
use folkways_queue::{Address, Task};
use folkways_settings::{ModelOptions, Provider, Settings};

use super::flags::choice;
use super::{Exit, Globals, ended, job_control, show};

const EXAMPLES: &str = "\
Examples:
  export FOLKWAYS_QUEUE=postgres://folkways:PASSWORD@db-host/folkways
  folkways worker --model qwen3 --base-url http://localhost:8000/v1   for a model server
  folkways worker --model gpt-6-luna --rpm 500                        for the key in OPENAI_API_KEY
  folkways worker                                                     for the embedded model
  folkways worker --tasks embed,judge                                 for the local models alone
  folkways run --model qwen3 --price-in 0 --price-out 0               where the dataset is

A worker keeps nothing, and can be started or stopped at any time. On Ctrl-C or SIGTERM it finishes \
what it has sent, and exits 0. It exits 1 if its key or its model is refused, and 3 if its account is empty.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The PostgreSQL database that the coordinator uses, as postgres://…
    #[arg(long, value_name = "URL", env = folkways_queue::VARIABLE, hide_env_values = true)]
    queue: Option<String>,
    /// What to work on, separated by commas [default: all]
    #[arg(long, value_name = "TASKS", value_delimiter = ',', value_parser = choice::<Task>())]
    tasks: Vec<Task>,
    /// Exit after this long with no work [default: never]
    #[arg(long, value_name = "SECONDS")]
    max_idle: Option<NonZeroU64>,
    /// The one chat model to serve, named as on the coordinator [default: the embedded model]
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    model: Option<String>,
    /// A known service, with its URL, key variable and accepted parameters [default: the one at --base-url]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = choice::<Provider>(), help_heading = "Model")]
    provider: Option<Provider>,
    /// An OpenAI-compatible service [default: OPENAI_BASE_URL, else OpenAI]
    #[arg(long, value_name = "URL", help_heading = "Model")]
    base_url: Option<String>,
    /// The variable that holds this service's key [default: the provider's, or OPENAI_API_KEY for OPENAI_BASE_URL]
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    api_key_env: Option<String>,
    /// This worker's requests a minute [default: learned from the service]
    #[arg(long, value_name = "N", help_heading = "Model")]
    rpm: Option<NonZeroU64>,
    /// This worker's tokens a minute [default: learned from the service]
    #[arg(long, value_name = "N", help_heading = "Model")]
    tpm: Option<NonZeroU64>,
    /// The most requests that this worker has in flight [default: finds its own level]
    #[arg(long, value_name = "N", help_heading = "Model")]
    concurrency: Option<NonZeroUsize>,
    /// How long to wait for one reply [default: 180]
    #[arg(long, value_name = "SECONDS", help_heading = "Model")]
    timeout: Option<f64>,
}

#[cfg(not(feature = "queue"))]
pub fn run(_: &Args, _: &Globals, _: Settings) -> Result<Exit, Error> {
    Err(folkways_queue::not_in_this_build())
}

#[cfg(feature = "queue")]
pub fn run(args: &Args, globals: &Globals, mut settings: Settings) -> Result<Exit, Error> {
    use folkways_llm::ChatHandler;
    use folkways_queue::{InferenceHandler, TaskHandler, Wakeup};

    settings.share(ModelOptions {
        base_url: args.base_url.clone(),
        provider: args.provider,
        ..ModelOptions::default()
    });
    let options = args.over(&settings);
    let address = Address::check(options.queue.as_deref().or(settings.model.queue.as_deref()))?.ok_or_else(|| {
        Error::input(format!("a worker needs a queue. Give --queue postgres://…, or set {}", folkways_queue::VARIABLE))
    })?;
    let does = |task| args.tasks.is_empty() || args.tasks.contains(&task);
    let here = ModelOptions { queue: Some(String::new()), batch: Some(false), ..options };
    let model = does(Task::Chat).then(|| Model::check(&here, &settings)).transpose()?;
    if (args.base_url.is_some() || args.provider.is_some()) && model.as_ref().is_some_and(|model| !model.named) {
        return Err(Error::input(
            "--base-url needs --model, as --provider does: a service is used only when its model is named",
        ));
    }

    let (control, wakeup) = (job_control(), Wakeup::default());
    let embedder = settings.embedder();
    let mut chat = model.map(|model| ChatHandler::start(model, &wakeup, &control)).transpose()?;
    let local = [Task::Embed, Task::Judge, Task::Attest].into_iter().filter(|&task| does(task));
    let mut local = Vec::from_iter(local.map(|task| InferenceHandler::start(task, embedder, &wakeup, &control)));
    let mut handlers = Vec::from_iter(chat.iter_mut().map(|handler| handler as &mut dyn TaskHandler));
    handlers.extend(local.iter_mut().map(|handler| handler as &mut dyn TaskHandler));
    let max_idle = args.max_idle.map(|seconds| Duration::from_secs(seconds.get()));
    let summary = folkways_queue::serve(&address, handlers, &wakeup, max_idle, &control)?;

    show(globals, &summary, || {
        vec![format!("Worker {} answered {}", summary.name, counted(summary.answered, "request"))]
    });
    match chat {
        Some(chat) => Ok(ended(chat.ending.transpose()?.as_ref())),
        None => match local.into_iter().map(|handler| handler.failure).collect::<Option<Vec<_>>>() {
            Some(mut failures) => Err(failures.remove(0)),
            None => Ok(Exit::Done),
        },
    }
}

impl Args {
    /// The flags, over the settings of the role that has the model which they name, if one has.
    fn over(&self, settings: &Settings) -> ModelOptions {
        let Self { provider, rpm, tpm, concurrency, timeout, .. } = *self;
        let (queue, model, base_url) = (self.queue.clone(), self.model.clone(), self.base_url.clone());
        let roles = [&settings.crawler, &settings.judge, &settings.verifier, &settings.speaker];
        let role = roles.into_iter().find(|role| role.model.is_some() && role.model == model);
        let api_key_env = self.api_key_env.clone();
        ModelOptions {
            queue,
            model,
            provider,
            base_url,
            api_key_env,
            rpm,
            tpm,
            concurrency,
            timeout,
            ..ModelOptions::default()
        }
        .or(role.cloned().unwrap_or_default())
    }
}
