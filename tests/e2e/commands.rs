//! What holds of the command line as a whole.

use std::fs::File;

use serde_json::json;

use crate::support::crawling::{ONCE, PRICED, crawl_args, stock};
use crate::support::*;

#[test]
fn completions_name_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Scratch::new().run(&format!("completions {shell}")).exits(0).stdout;
        assert!(script.contains("consolidate") && script.contains("max-cost"), "{shell}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_cannot_be_written_fails_the_command() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    Ran::from(Scratch::new().command("init --json").stdout(full).output().unwrap())
        .exits(1)
        .warns("cannot write the result");
}

#[test]
fn the_crawls_temperature_is_not_the_judges() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::obliging());
    scratch.run(&format!("run --concepts concepts.txt {ONCE} {} --temperature 1.5", service.flags())).exits(0);
    let calls = service.calls();
    let temperature =
        |schema| calls.iter().find(|call| call.schema() == Some(schema)).unwrap().body["temperature"].as_f64();
    assert_eq!((temperature("assertions"), temperature("claims")), (Some(1.5), Some(0.0)));
    scratch.run(&format!("consolidate {}", service.flags())).exits(0);
    assert_eq!(service.calls().len(), calls.len());
}

#[test]
fn the_dry_run_counts_earlier_requests_against_the_limit() {
    let (scratch, service) = (Scratch::with_dishes(8), Service::helpful());
    scratch.crawl_once(&service, &format!("{PRICED} --max-requests 6")).exits(3);
    let ran = scratch.crawl_once(&service, "--max-requests 7 --dry-run").exits(0);
    assert!(ran.stdout.contains("limit of 7 requests, of which 6 are made"), "{}", ran.stdout);
}

#[test]
fn a_judge_whose_reply_is_unusable_is_asked_once_more() {
    for (useless, provisional) in [(1, 0), (9, 2)] {
        let service = Service::new(move |call| if call.number < useless { says("Sorry.") } else { says(stock(call)) });
        let scratch = Scratch::new();
        scratch.write("raw.csv", "concept,culture,assertion\ntea,Peru,Tea is hot.\ntea,Peru,Tea is served hot.");
        scratch.run("import raw.csv").exits(0);
        for _ in 0..2 {
            let report = scratch.run(&format!("consolidate --json {}", service.flags())).exits(0).json();
            assert_eq!(
                (report["consolidation"]["provisional"].as_u64(), service.calls().len()),
                (Some(provisional), 2)
            );
        }
    }
}

#[test]
fn an_edited_file_adds_only_what_is_new_and_another_file_of_its_name_adds_all() {
    let scratch = Scratch::new();
    let import = |sentences: &[&str]| {
        let rows = String::from_iter(sentences.iter().map(|sentence| format!("tea,Peru,Tea is {sentence}.\n")));
        scratch.write("raw.csv", format!("concept,culture,assertion\n{rows}")).run("import raw.csv --json").exits(0)
    };
    import(&["hot", "sweeet", "green", "cheap"]);
    let report = import(&["shared", "hot", "sweet", "green", "cheap"]).warns("keeps 1 assertion").json();
    assert_eq!((&report["added"], scratch.count("raw")), (&2.into(), 6));
    assert_eq!(import(&["hot", "black", "strong"]).json()["added"], 3);
}

#[test]
fn a_placeholder_key_that_is_a_word_stays_in_answers() {
    let service = Service::new(|_| says(assertions(&[["dish 0", "Peru", "Guests may bring anything to share."]])));
    let scratch = Scratch::with_dishes(1);
    let mut command = scratch.command(&crawl_args(&service, &format!("{ONCE} --api-key-env OPENAI_API_KEY")));
    Ran::from(command.env("OPENAI_API_KEY", "anything").output().unwrap()).exits(0);
    assert_eq!(scratch.column("raw", "assertion"), ["Guests may bring anything to share."]);
}

#[test]
fn a_price_that_the_user_gave_outlasts_the_built_in_one() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    let crawl = |flags: &str| {
        let command = format!("crawl --concepts concepts.txt {ONCE} --model gpt-6-luna --base-url {}", service.url);
        scratch.run(&format!("{command} {flags} --json")).exits(0).json()["cost_usd"].as_f64()
    };
    assert_eq!([crawl("--price-in 0 --price-out 0"), crawl("--seed 1 --yes")], [Some(0.0); 2]);
    assert_eq!(service.calls().len(), 2);
}

#[test]
fn a_key_in_the_body_is_neither_stored_nor_sent_to_another_service() {
    let (scratch, own, other) = (Scratch::with_dishes(1), Service::helpful(), Service::helpful());
    let settings = |key| format!("model = 'm'\nbase_url = '{}'\nbody = {{ api_key = '{key}', top_p = 0.5 }}", own.url);
    let crawl = format!("crawl --concepts concepts.txt {ONCE} --config settings.toml");
    for key in ["sk-the-first-1234", "sk-the-second-5678"] {
        scratch.write("settings.toml", settings(key)).run(&crawl).exits(0);
    }
    scratch.run(&format!("{crawl} --seed 1 --yes --base-url {}", other.url)).exits(0);
    let sent = |service: &Service| {
        Vec::from_iter(service.calls().iter().map(|call| json!([call.body["api_key"], call.body["top_p"]])))
    };
    assert_eq!((sent(&own), sent(&other)), (vec![json!(["sk-the-first-1234", 0.5])], vec![json!([null, 0.5])]));
    let store = std::fs::read(scratch.path("outputs/default/store.sqlite")).unwrap();
    assert!(!String::from_utf8_lossy(&store).contains("sk-the-"));
}

#[test]
fn a_flag_turns_off_what_the_settings_file_turns_on() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    scratch
        .write("settings.toml", "batch = true")
        .crawl_once(&service, "--config settings.toml --batch=false")
        .exits(0);
    assert_eq!(service.calls().len(), 1);
}

#[test]
fn an_export_keeps_to_several_cultures_and_any_command_takes_aliases() {
    let scratch = Scratch::new();
    let rows = ["Peru", "Japan", "Kenya", "Zembla"].map(|culture| format!("tea,{culture},Tea is hot.\n")).concat();
    scratch.write("raw.csv", format!("concept,culture,assertion\n{rows}")).run("import raw.csv").exits(0);
    scratch.write("names.csv", "kind,name,rule,other\nculture,Zembla,same,Peru");
    let exported = scratch.run("export --table raw --culture Peru --culture Asia --aliases names.csv").exits(0);
    let mut cultures = Vec::from_iter(json_lines(&exported.stdout).iter().map(|row| row["culture"].to_string()));
    cultures.sort();
    assert_eq!(cultures.concat(), r#""Japan""Peru""Zembla""#);
}

#[test]
fn a_role_with_its_own_service_does_without_the_variables_queue() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    scratch.write("settings.toml", format!("[roles.crawler]\nmodel = 'm'\nbase_url = '{}'", service.url));
    let mut crawl = scratch.command(&format!("crawl --concepts concepts.txt {ONCE} --config settings.toml"));
    Ran::from(crawl.env("FOLKWAYS_QUEUE", "not a database").output().unwrap()).exits(0);
    assert_eq!(service.calls().len(), 1);
}

#[test]
fn the_card_counts_the_claims_that_nothing_has_screened() {
    let scratch = Scratch::new();
    scratch.write("raw.csv", "concept,culture,assertion\ntea,Peru,Tea is hot.\ntea,Chad,Tea is served sweet.");
    scratch.run("import raw.csv").exits(0);
    scratch.run("consolidate --judge none --summarizer medoid").exits(0);
    scratch.run("verify --checks stereotype --top 1").exits(0);
    scratch.run("export --format hub -o hub").exits(0).warns("nothing has screened 1 claim");
    assert!(scratch.read("hub/README.md").contains("Nothing has screened 1 claim"));
    scratch.run("verify --checks stereotype --flagger local").exits(0);
    assert_eq!(scratch.run("export --format hub -o hub --json").exits(0).json()["unscreened"], 0);
}

#[test]
fn a_roles_key_stays_with_the_files_service() {
    let (scratch, own, other) = (Scratch::with_dishes(1), Service::helpful(), Service::helpful());
    scratch
        .write("settings.toml", format!("base_url = '{}'\n[roles.crawler]\nmodel = 'm'\napi_key_env = 'OWN'", own.url));
    let crawl = |flags: &str| {
        let mut crawl =
            scratch.command(&format!("crawl --concepts concepts.txt {ONCE} --config settings.toml {flags}"));
        Ran::from(crawl.env("OWN", "sk-for-one-service").env("OPENAI_BASE_URL", &other.url).output().unwrap()).exits(0)
    };
    crawl("");
    assert_eq!(own.calls()[0].headers["authorization"], "Bearer sk-for-one-service");
    crawl(&format!("-d other --base-url {}", other.url));
    assert!(other.calls().len() == 1 && !other.calls()[0].headers.contains_key("authorization"));
}

#[test]
fn neither_a_nested_key_nor_a_closing_slash_buys_a_reply_again() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    let url = &service.url;
    for (password, role) in [("first-password", String::new()), ("second-password", format!("base_url = '{url}/'"))] {
        let body = format!("[body.router]\nzone = 'a'\npassword = '{password}'");
        scratch.write("settings.toml", format!("model = 'm'\nbase_url = '{url}'\n{body}\n[roles.crawler]\n{role}"));
        scratch.run(&format!("crawl --concepts concepts.txt {ONCE} --config settings.toml")).exits(0);
    }
    let calls = service.calls();
    assert_eq!((calls.len(), &calls[0].body["router"]["password"]), (1, &"first-password".into()));
    let store = std::fs::read(scratch.path("outputs/default/store.sqlite")).unwrap();
    assert!(!String::from_utf8_lossy(&store).contains("-password"));
}

#[test]
fn a_failed_translation_buys_no_question_in_english() {
    let (scratch, service) = (Scratch::new(), Service::new(|_| crate::support::crawling::error(400, "", "not now")));
    let crawl = format!("crawl --cultures cultures.txt --own-language {ONCE} {}", service.flags());
    scratch.write("cultures.txt", "Germany").run(&crawl).exits(1).warns("translate");
    assert_eq!(service.calls().len(), 1);
}
