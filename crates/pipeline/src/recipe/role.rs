//! Resolves one role's model: the user's options, then the dataset's recipe, then the remembered service settings.

use folkways_core::Result;
use folkways_llm::{OPENAI_URL, base_url, is_local, service_address};
use folkways_queue::Address;
use folkways_settings::{ModelOptions, base_url_variable};

use super::ModelRecipe;
use super::connection::ConnectionSettings;

pub struct Role {
    /// Fully resolved, so they inherit nothing from the shared options.
    pub options: ModelOptions,
    pub recipe: ModelRecipe,
    /// `None` where there is no service to remember.
    pub connection: Option<ConnectionSettings>,
    /// The service that the dataset used for this model before, if it was another.
    pub moved_from: Option<String>,
}

/// What a role is resolved against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The dataset's identity.
    pub dataset: &'a str,
    pub file_names_key: bool,
    /// The model that runs where none is named.
    pub unnamed: &'a str,
}

impl Role {
    /// Fills in what `options` leave out, from the first of `kept` that matches the model's name.
    pub fn resolve(mut options: ModelOptions, kept: &[ModelRecipe], context: Context<'_>) -> Result<Self> {
        let kept = kept.iter().find(|kept| options.model.as_deref().is_none_or(|name| name.trim() == kept.name));
        let mut is_default = !names_service(&options);
        if let Some(kept) = kept {
            let mut body = kept.portable_body();
            if let Some(service) = &kept.service {
                let connection = ConnectionSettings::load(context.dataset, kept);
                is_default = is_default && recall(&mut options, service, connection.as_ref(), context);
                if let Some(connection) =
                    connection.filter(|_| service_of(&options).is_ok_and(|now| now.as_ref() == Some(service)))
                {
                    body.extend(connection.body);
                    options.provider = options.provider.or(connection.provider);
                    if !options.has_key() {
                        (options.api_key_env, options.headers) = (connection.api_key_env, connection.headers);
                    }
                }
            }
            options = options.or(ModelOptions {
                model: Some(kept.name.clone()),
                temperature: kept.temperature,
                reasoning_effort: kept.reasoning_effort.clone(),
                max_output_tokens: kept.max_output_tokens,
                body: Some(body),
                ..ModelOptions::default()
            });
        }
        options.base_url = Some(base_url(&options)?);
        let name = options.model.as_deref().map_or(context.unnamed, str::trim).to_owned();
        let recipe = ModelRecipe::new(name, service_of(&options)?, &options);
        let has_service = !is_local(&recipe.name) && options.unconfirmed_service.is_none();
        Ok(Self {
            connection: has_service.then(|| ConnectionSettings::new(&options, is_default)),
            moved_from: kept.and_then(|kept| kept.service.clone()).filter(|was| Some(was) != recipe.service.as_ref()),
            options,
            recipe,
        })
    }
}

/// Points `options`, which name no service, at the one that the user gave before. Returns whether that is the default.
fn recall(
    options: &mut ModelOptions,
    service: &str,
    connection: Option<&ConnectionSettings>,
    context: Context<'_>,
) -> bool {
    let has_variable = base_url_variable().is_some();
    let Some(connection) = connection else {
        options.unconfirmed_service = (!has_variable && service != OPENAI_URL).then(|| service.into());
        return true;
    };
    if connection.queue.is_some() && options.queue.is_some() {
        // The user has turned the queue off.
        return true;
    }
    // A key that comes with its model, or from a file, may be meant for the default service.
    let has_other_key = options.has_key()
        && (options.model.is_some() || context.file_names_key)
        && (&options.api_key_env, &options.headers) != (&connection.api_key_env, &connection.headers);
    match &connection.queue {
        Some(queue) => options.queue = Some(queue.clone()),
        None if connection.is_default && (has_variable || service == OPENAI_URL) => {}
        // A model and the variable together name a service, and the environment comes before the recipe.
        None if has_variable && options.model.is_some() => return true,
        None if connection.needs_secret || has_other_key => options.unconfirmed_service = Some(service.into()),
        None => options.base_url.clone_from(&connection.base_url),
    }
    if service_of(options).is_ok_and(|now| now.as_deref() == Some(service)) {
        *options = std::mem::take(options).or(connection.limits.options());
    }
    connection.is_default
}

fn names_service(options: &ModelOptions) -> bool {
    options.names_service() || options.queue.as_deref().is_some_and(|url| !url.trim().is_empty())
}

/// As [`Model::address`] gives it.
fn service_of(options: &ModelOptions) -> Result<Option<String>> {
    let queue = Address::check(options.queue.as_deref())?.map(|queue| queue.shown().to_owned());
    Ok(queue.or_else(|| options.unconfirmed_service.clone()).or(service_address(&base_url(options)?)))
}
