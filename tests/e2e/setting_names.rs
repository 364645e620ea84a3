//! The library names a setting by its key, and the command by its flag.

use folkways::{Dataset, Settings};

use crate::support::crawling::*;
use crate::support::*;

#[test]
fn the_library_names_a_key_where_the_command_names_a_flag() {
    let (scratch, mut settings) = (Scratch::new(), Settings::default());
    settings.budget.max_cost = Some(-1.0);
    let error = Dataset::new(scratch.path("data")).estimate_run(&settings).unwrap_err();
    assert!(error.to_string().starts_with("`max_cost` is -1."), "{error}");
    scratch.run("run --dry-run --max-cost=-1").exits(2).warns("error: --max-cost is -1.");
}

#[test]
fn a_key_in_a_services_own_words_is_not_rewritten() {
    let service = Service::new(|_| error(404, "", "check `model` and `base_url`"));
    Scratch::with_dishes(1).crawl_once(&service, "").exits(1).warns("check `model` and `base_url`. Check --model, and");
}
