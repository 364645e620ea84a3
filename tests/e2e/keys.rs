//! Which service gets which key.

use crate::support::crawling::*;
use crate::support::*;

const KEY: (&str, &str) = ("OPENAI_API_KEY", "sk-meant-for-openai");
const OWN: (&str, &str) = ("VENDOR_KEY", "sk-meant-for-the-vendor");

fn keys(service: &Service) -> Vec<Option<String>> {
    let key = |call: &Call| call.headers.get("authorization").map(|key| key.to_str().unwrap().replace("Bearer ", ""));
    service.calls().iter().map(key).collect()
}

#[test]
fn the_default_key_goes_only_to_the_service_of_its_environment() {
    let (scratch, home, vendor) = (Scratch::with_dishes(1), Service::helpful(), Service::helpful());
    let crawl = |flags: String| {
        let args = format!("crawl --concepts concepts.txt {ONCE} --model gpt-6-luna {flags}");
        scratch.run_with(&args, &[KEY, OWN, ("OPENAI_BASE_URL", &home.url)]).exits(0)
    };
    crawl("-d a".into());
    crawl(format!("-d b --base-url {}/", home.url));
    crawl(format!("-d c --base-url {}", vendor.url));
    crawl(format!("-d d --base-url {} --api-key-env VENDOR_KEY", vendor.url));
    scratch.run_with(&crawl_args(&vendor, &format!("{ONCE} {PRICED}")), &[KEY]).exits(0);
    assert_eq!(keys(&home), [Some(KEY.1.into()), Some(KEY.1.into())]);
    assert_eq!(keys(&vendor), [None, Some(OWN.1.into()), None]);
}

#[test]
fn a_401_says_which_key_was_sent() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::new(|_| error(401, "", "who are you")));
    let crawl = |flags: &str| scratch.run_with(&crawl_args(&service, &format!("{ONCE} {PRICED} {flags}")), &[KEY, OWN]);
    crawl("").exits(1).warns("OPENAI_API_KEY was not sent").warns("--api-key-env");
    crawl("--api-key-env VENDOR_KEY").exits(1).warns("Check the key in VENDOR_KEY");
}

#[test]
fn a_service_and_its_key_are_remembered_together() {
    let (scratch, home, vendor) = (Scratch::with_dishes(1), Service::helpful(), Service::helpful());
    let run = |args: &str| scratch.run_with(args, &[KEY, OWN, ("OPENAI_BASE_URL", &home.url)]);
    run(&crawl_args(&vendor, &format!("{ONCE} {PRICED} --api-key-env VENDOR_KEY"))).exits(0);
    run("crawl --samples 2").exits(0);
    scratch.run_with("crawl --samples 3 --model stand-in", &[KEY, OWN]).exits(0);
    assert_eq!((keys(&vendor), home.calls().len()), (vec![Some(OWN.1.into()); 3], 0));

    scratch.run_with("consolidate --judge none --summarizer medoid", &[]).exits(0);

    // A file's key with no service of its own is not for the one that is remembered.
    scratch.write("mine.toml", "api_key_env = 'OPENAI_API_KEY'");
    scratch.run_with("crawl --samples 4 --config mine.toml", &[KEY]).exits(2).warns("--base-url");
    let other = Service::helpful();
    run(&format!("crawl --samples 4 --base-url {} {PRICED}", other.url)).exits(0).warns("is now asked at");
    assert_eq!((keys(&other), vendor.calls().len()), (vec![None], 3));

    run(&format!("crawl --samples 5 --model stand-in {PRICED}")).exits(0).warns("is now asked at");
    assert_eq!(keys(&home), [Some(KEY.1.into())]);
}

#[test]
fn a_service_whose_settings_hold_a_secret_must_be_named_again() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    let state = scratch.path("state");
    let run = |args: &str| scratch.run_with(args, &[("XDG_STATE_HOME", state.to_str().unwrap())]);
    run(&format!("crawl --concepts concepts.txt {ONCE} --model gpt-6-luna --base-url {}?key=hunter2", service.url))
        .exits(0);
    run("crawl --samples 2").exits(2).warns("--base-url");
    let records = Vec::from_iter(std::fs::read_dir(state.join("folkways/services")).unwrap());
    assert!(records.len() == 1 && service.calls().len() == 1);
    assert!(!std::fs::read_to_string(records[0].as_ref().unwrap().path()).unwrap().contains("hunter2"));
}
