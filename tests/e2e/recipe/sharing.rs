//! `recipe.toml`, and recipes and datasets that come from someone else.

use super::{UNJUDGED, bodies, particular, varied};
use crate::support::crawling::*;
use crate::support::*;

#[test]
fn the_datasets_recipe_and_the_exported_one_ask_the_same_again() {
    let ((scratch, flags), service) = (particular(), varied());
    let run = format!("run {flags} {} --api-key-env OWN", service.flags());
    scratch.run_with(&run, &[("OWN", "sk-never-shared")]).exits(0);
    scratch.run("export --format hub -o hub").exits(0);
    for folder in ["outputs/default", "hub"] {
        let (reader, theirs) = (Scratch::new(), varied());
        let text = reader.copy(&scratch.path(folder), "given").read("given/recipe.toml");
        assert!(!text.contains("127.0.0.1") && !text.contains("OWN"), "{text}");
        reader.run(&format!("run --config given/recipe.toml --base-url {} {PRICED}", theirs.url)).exits(0);
        assert_eq!(bodies(&theirs, "assertions"), bodies(&service, "assertions"));
        assert!(bodies(&theirs, "claims")[0].contains("Our own judge."));
        assert_eq!(reader.read("outputs/default/recipe.toml"), text);
    }
}

#[test]
fn the_file_has_the_seeds_of_earlier_crawls_too() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    scratch.crawl_once(&service, "").exits(0);
    scratch.write("concepts.txt", "kites").crawl_once(&service, "").exits(0);
    assert_eq!(scratch.read("outputs/default/recipe/concepts.csv"), "number,concept\n1,\"kites\"\n2,\"dish 0\"\n");
}

#[test]
fn a_recipe_cannot_name_a_service_a_key_a_price_or_a_file_elsewhere() {
    let (scratch, service) = (Scratch::new(), Service::helpful());
    scratch.write("private.txt", "a private line").write("given/recipe/prompts/notes.txt", "");
    for link in ["given/recipe/link.txt", "given/recipe/prompts/concept.txt"] {
        std::os::unix::fs::symlink(scratch.path("private.txt"), scratch.path(link)).unwrap();
    }
    let url = &service.url;
    for line in [
        format!("base_url = '{url}'"),
        format!("[roles.judge]\nbase-url = '{url}'"),
        format!("body = {{ api_base = '{url}' }}"),
        "api_key_env = 'OPENAI_API_KEY'".into(),
        "headers = { x = '${HOME}' }".into(),
        "price_in = 0".into(),
        "max_cost = 900".into(),
        "concepts = '../private.txt'".into(),
        "concepts = 'recipe/link.txt'".into(),
        "prompts = 'recipe/prompts'".into(),
    ] {
        scratch.write("given/recipe.toml", format!("model = 'gpt-6-luna'\n{line}"));
        let ran = scratch.run_with("run --config given/recipe.toml", &[("OPENAI_BASE_URL", url)]);
        ran.exits(2).warns("recipe.toml").warns("rename the file");
    }
    assert!(service.calls().is_empty());
}

#[test]
fn someone_elses_dataset_sends_nothing_to_its_service() {
    let (author, reader, service) = (Scratch::with_dishes(1), Scratch::new(), Service::helpful());
    author.run(&format!("run --concepts concepts.txt {ONCE} {UNJUDGED} {PRICED} {}", service.flags())).exits(0);
    reader.copy(&author.path("outputs"), "outputs").run("run").exits(0);
    reader.run("run --samples 2").exits(2).warns("--base-url");
    reader.run("run").exits(0);
    assert_eq!(service.calls().len(), 1);
    reader.run(&format!("run --samples 2 --base-url {}", service.url)).exits(0);
    assert_eq!(service.calls().len(), 2);
}

#[test]
fn an_edited_recipe_file_is_not_replaced() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    scratch.crawl_once(&service, "").exits(0);
    let edited = scratch.read("outputs/default/recipe.toml").replace("samples = 1", "samples = 2 # mine");
    scratch.write("outputs/default/recipe.toml", &edited);
    scratch.run("crawl --config outputs/default/recipe.toml").exits(0).warns("so it stays");
    assert_eq!((service.calls().len(), scratch.read("outputs/default/recipe.toml")), (2, edited));
}
