//! Runs the `folkways` commands in the README's and the manual's `sh` blocks, a page at a time and in order.
//!
//! Every model is the stand-in, and every server and database is one that the test starts on loopback.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::support::crawling::ONCE;
use crate::support::postgres::Postgres;
use crate::support::*;

/// In place of the embedded model and the full seed lists, which would take hours.
const SETTINGS: &str = "model = \"gpt-6-luna\"\nmax_subjects = 16\nprice_in = 1\nprice_out = 5";

struct Reader<'a> {
    scratch: Scratch,
    service: &'a Service,
    postgres: Option<Postgres>,
    workers: Vec<Background>,
}

struct Background(std::process::Child);

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn commands(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().replace("\\\n", " ");
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let lines = blocks.flat_map(str::lines).flat_map(|line| line.split(" && "));
    // What a pipe would bring is left out.
    lines
        .map(|line| line.rsplit(" | ").next().unwrap())
        .filter(|line| line.starts_with("folkways "))
        .map(Into::into)
        .collect()
}

/// The datasets that pages take for granted.
fn datasets(service: &Service) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&repository().join("docs/examples"), "docs/examples").write("stand-in.toml", SETTINGS);
    scratch.write("concepts.txt", "tipping\ntea");
    scratch.run(&format!("run --concepts concepts.txt {ONCE} --model gpt-5-nano --base-url {}", service.url)).exits(0);
    scratch.copy(&scratch.path("outputs/default"), "outputs/old");
    scratch
}

impl Reader<'_> {
    fn follow(&mut self, line: &str) {
        let mut words = shlex::split(line).unwrap().split_off(1);
        let mut redirected =
            |sign| words.iter().position(|word| word == sign).map(|at| words.drain(at..at + 2).nth(1).unwrap());
        let (input, output) = (redirected("<"), redirected(">"));
        words.retain(|word| word != "&");
        self.localise(&mut words);

        let mut command = self.scratch.command("");
        command.args(&words).env("OPENAI_BASE_URL", &self.service.url).env_remove("FOLKWAYS_TOKEN");
        command.env("STAND_IN_KEY", "key");
        if let Some(postgres) = &self.postgres {
            command.env("FOLKWAYS_QUEUE", postgres.url());
        }
        if let Some(file) = input {
            command.stdin(File::open(self.scratch.path(&file)).unwrap());
        }
        match words[0].as_str() {
            "serve" => {
                let mut server = Background(command.stdout(Stdio::piped()).spawn().unwrap());
                let link = BufReader::new(server.0.stdout.take().unwrap()).lines().next();
                assert!(link.is_some_and(|link| link.unwrap().starts_with("http://127.0.0.1:")), "{line}");
            }
            "worker" => {
                let mut worker = Background(command.stderr(Stdio::piped()).spawn().unwrap());
                let mut said = BufReader::new(worker.0.stderr.as_mut().unwrap()).lines();
                assert!(said.any(|said| said.unwrap().contains("is ready")), "{line}");
                self.workers.push(worker);
            }
            _ => {
                let ran = Ran::from(command.output().unwrap());
                let code = if line.contains("exit code 3") { 3 } else { 0 };
                assert_eq!(ran.code, Some(code), "{line}\n{}", ran.stderr);
                output.into_iter().for_each(|file| _ = self.scratch.write(&file, &ran.stdout));
                self.fill_in_sheets(&words);
            }
        }
    }

    fn localise(&mut self, words: &mut Vec<String>) {
        if words[0] == "worker" || words.iter().any(|word| word == "--queue") {
            self.postgres.get_or_insert_with(|| Postgres::start(&[]));
        }
        for at in 1..words.len() {
            words[at] = match (words[at - 1].as_str(), words[at].as_str()) {
                ("--base-url", _) => self.service.url.clone(),
                ("--queue", _) => self.postgres.as_ref().unwrap().url(),
                ("--host", _) => "127.0.0.1".into(),
                (_, "ID") => self.scratch.claims()[0]["id"].as_str().unwrap().into(),
                (_, model) if model.starts_with("local:") => "gpt-6-luna".into(),
                (_, word) => word.into(),
            };
        }
        if words.iter().any(|word| word == "--provider") {
            words.extend(["--base-url", &self.service.url, "--api-key-env", "STAND_IN_KEY"].map(Into::into));
        }
        words.extend((words[0] == "serve").then(|| "--port=0".into()));
        let has = |flag: &str| words.iter().any(|word| word == flag);
        let dataset = words.windows(2).find(|pair| pair[0] == "-d").map_or("outputs/default", |pair| &pair[1]);
        let goes_on = matches!(&*words[0], "run" | "crawl" | "consolidate")
            && !has("--model")
            && self.scratch.path(dataset).join("recipe.toml").exists();
        words.extend((!has("--config") && !goes_on).then(|| "--config=stand-in.toml".into()));
    }

    /// Does the people's part, where a command has written a sheet for them.
    fn fill_in_sheets(&self, words: &[String]) {
        let sheets =
            words.windows(2).filter(|pair| pair[0] == "--sheet" || words[0] == "review" && pair[0] == "export");
        for file in sheets.map(|pair| self.scratch.path(&pair[1])) {
            let reader = csv::ReaderBuilder::new().has_headers(false).from_path(&file).unwrap();
            let mut rows: Vec<Vec<String>> = reader.into_deserialize().map(Result::unwrap).collect();
            let column = rows[0].iter().position(|name| name == "verdict" || name == "naturalness").unwrap();
            rows[1][column] = if words[0] == "review" { "accept" } else { "A" }.into();
            let mut writer = csv::Writer::from_path(&file).unwrap();
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
        }
    }
}

fn pages() -> Vec<PathBuf> {
    let manual = fs::read_dir(repository().join("docs")).unwrap().map(|file| file.unwrap().path());
    let mut pages = Vec::from_iter(manual.filter(|file| file.extension().is_some_and(|ending| ending == "md")));
    pages.sort();
    pages.into_iter().chain([repository().join("README.md")]).collect()
}

#[test]
fn every_command_in_the_docs_runs() {
    let service = Service::obliging();
    let (prepared, mut followed, mut failed) = (datasets(&service), 0, Vec::new());
    for page in pages() {
        let lines = commands(&page);
        followed += lines.len();
        // A thread, so that one run names every page that fails.
        let follow = || {
            let mut reader = Reader { scratch: Scratch::new(), service: &service, postgres: None, workers: Vec::new() };
            reader.scratch.copy(&prepared.path(""), "");
            lines.iter().for_each(|line| reader.follow(line));
        };
        failed.extend(std::thread::scope(|scope| scope.spawn(follow).join().is_err()).then_some(page));
    }
    assert!(failed.is_empty() && followed > 60, "of {followed} commands, some failed in {failed:?}");
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        String::from_iter(kept).to_lowercase().replace(' ', "-")
    };
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for link in
            text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == section)
            };
            assert!(target.exists() && (section.is_empty() || has_section()), "{}: {link}", page.display());
        }
    }
}
