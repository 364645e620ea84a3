//! What needs `--yes`, and what does not.

use std::fs::File;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::ptr::null_mut;

use super::PROMPT;
use crate::support::crawling::*;
use crate::support::*;

fn crawled() -> (Scratch, Service) {
    let (scratch, service) = (Scratch::with_dishes(2), Service::helpful());
    scratch.crawl_once(&service, PRICED).exits(0);
    (scratch, service)
}

#[test]
fn a_change_that_buys_answers_again_says_what_differs_and_what_it_costs() {
    let (scratch, service) = crawled();
    scratch.write("only.txt", "Japan").write("mine/concept.txt", PROMPT);
    scratch.write("body.toml", "body = { top_k = 5 }").write("count.toml", "assertions_per_request = 2");
    let before = (scratch.status(), scratch.read("outputs/default/recipe.toml"));
    for (flags, said) in [
        ("--seed 1", "--seed is 1 and was 0"),
        ("--temperature 0.5", "--temperature is 0.5 and was not set"),
        ("--reasoning-effort low", "--reasoning-effort is low and was not set"),
        ("--only-cultures only.txt", "--only-cultures has changed"),
        ("--prompts mine", "prompts/concept.txt has changed"),
        ("--config body.toml", "`body` has changed"),
        ("--config count.toml", "--assertions-per-request is 2 and was 12"),
        (
            &format!("--model x/gpt-6-luna --base-url {}", service.url),
            "a second model, x/gpt-6-luna, to a crawl by stand-in",
        ),
    ] {
        let refused = scratch.run(&format!("crawl {flags} --max-cost 9")).exits(2);
        refused.warns(said).warns("about 2 requests and cost about $0.0").warns("--yes");
    }
    assert_eq!((service.calls().len(), (scratch.status(), scratch.read("outputs/default/recipe.toml"))), (2, before));
}

#[test]
fn a_change_is_agreed_to_once() {
    let (scratch, service) = crawled();
    scratch.run("crawl --seed 1 --yes --max-requests 3").exits(3);
    scratch.run("crawl").exits(0);
    scratch.run("crawl --seed 0").exits(0);
    assert_eq!(service.calls().len(), 4);
}

#[test]
fn more_of_the_same_needs_no_step() {
    let (scratch, service) = crawled();
    scratch.write("new.txt", "kites").write("mine/pair.txt", "Ours.\n---\n{concept} in {culture}");
    let more = [
        "--temperature 1",
        "--samples 2 --prompts mine",
        "--rounds 2 --max-cost 9",
        "--concepts new.txt --rounds 1 --seed 3",
    ];
    for (flags, asked) in more.into_iter().zip([2, 4, 6, 8]) {
        scratch.run(&format!("crawl {flags}")).exits(0);
        assert_eq!(service.calls().len(), asked, "{flags}");
    }
}

#[test]
fn a_remembered_scope_and_effort_can_be_lifted() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    scratch.write("only.txt", "Japan").crawl_once(&service, "--only-cultures only.txt --reasoning-effort low").exits(0);
    scratch.run("crawl --only-cultures= --reasoning-effort= --yes").exits(0);
    let last = &service.calls()[1];
    assert!(!last.question().contains("Japan") && last.body.get("reasoning_effort").is_none());
}

#[test]
fn the_embedded_model_does_not_join_paid_work_unasked() {
    let (scratch, service) = (Scratch::new(), Service::helpful());
    scratch.write("raw.csv", "concept,culture,assertion\ntea,Peru,Tea is hot.\ntea,Peru,Tea is served hot.");
    scratch.run("import raw.csv").exits(0);
    scratch.run(&format!("consolidate {}", service.flags())).exits(0);
    for command in ["run", "crawl", "verify", "refresh --from outputs/default -d new"] {
        let refused = scratch.run(&format!("{command} --max-requests 0")).exits(2);
        refused.warns("the embedded model joins a dataset made with stand-in");
    }
}

#[test]
fn a_terminal_is_asked() {
    let (scratch, service) = crawled();
    for (answer, code, asked) in [("\n", 2, 2), ("y\n", 0, 4)] {
        let (mut keyboard, mut terminal) = (0, 0);
        // SAFETY: the call fills in two new descriptors, which nothing else owns.
        let (mut keyboard, terminal) = unsafe {
            assert_eq!(libc::openpty(&mut keyboard, &mut terminal, null_mut(), null_mut(), null_mut()), 0);
            (File::from_raw_fd(keyboard), File::from_raw_fd(terminal))
        };
        keyboard.write_all(answer.as_bytes()).unwrap();
        let mut command = scratch.command("crawl --seed 1");
        command.stdin(terminal.try_clone().unwrap()).stderr(terminal).env("TERM", "dumb");
        Ran::from(command.output().unwrap()).exits(code);
        assert_eq!(service.calls().len(), asked);
    }
}
