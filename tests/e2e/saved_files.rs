//! Files as people save them, through the commands that read them.

use encoding_rs::GB18030;

use crate::support::{Scratch, Service, assertions, says};

fn crawl(scratch: &Scratch, flags: &str) -> Vec<String> {
    let service = Service::new(|_| says(assertions::<&str>(&[])));
    scratch.run(&format!("crawl --rounds 1 --samples 1 {flags} {}", service.flags())).exits(0);
    let mut subjects = Vec::from_iter(service.calls().iter().map(|call| call.subject().to_owned()));
    subjects.sort();
    subjects
}

#[test]
fn a_pasted_list_and_a_sheet_are_crawled_together() {
    let scratch = Scratch::new();
    scratch
        .write("concepts.txt", "Some ideas:\r\n1. tea\r\n2. rice\r\n")
        .write("cultures.csv", b"sep=;\r\nISO;Short name\r\nCW;Cura\xe7ao\r\nPE;Peru\r\n;Total\r\n;\r\n")
        .write("exclude.txt", "# nothing yet\n");
    assert_eq!(
        crawl(&scratch, "--concepts concepts.txt --cultures cultures.csv --column short_name --exclude exclude.txt"),
        ["Concept: rice", "Concept: tea", "Culture: Curaçao", "Culture: Peru"]
    );
}

#[test]
fn what_a_chinese_spreadsheet_saves_is_the_same_import() {
    let text = "concept,culture,assertion\r\n红包,中国,春节的时候，长辈会给孩子发红包。\r\n";
    let scratch = Scratch::new();
    scratch.write("saved.csv", GB18030.encode(text).0).run("import saved.csv").exits(0);
    assert_eq!(scratch.table("raw")[0]["assertion"], "春节的时候，长辈会给孩子发红包。");
    assert_eq!(scratch.write("clean.csv", text).run("import clean.csv --json").exits(0).json()["added"], 0);
}

#[test]
fn a_prompt_is_never_passed_over_for_its_name() {
    let prompt = "Reply in JSON.\n---\nTell me of {concept}";
    let scratch = Scratch::new();
    for (file, words) in [
        ("a/concept.txt.txt", "concept.txt.txt: a prompt is read only under its exact name. Rename it concept.txt"),
        ("b/Verify_Correctness.md", "Rename it verify-correctness.txt"),
        ("c/examples.csv", "Rename it examples.tsv"),
        ("d/prompts/concept.txt", "Name the folder \"prompts\" inside it"),
        ("e/mine.txt", "no file here has the name of a prompt"),
    ] {
        scratch.write(file, prompt).run(&format!("crawl --dry-run --prompts {}", &file[..1])).exits(2).warns(words);
    }
    scratch.write("f/concept.txt", prompt).write("f/culture.txt.bak", "").write("f/notes.md", "").write("seeds", "tea");
    assert_eq!(crawl(&scratch, "--concepts seeds --prompts f"), ["Tell me of tea"]);
}

#[test]
fn settings_from_a_word_processor_or_windows_are_told_how_to_fix_it() {
    let scratch = Scratch::new();
    for (line, fix) in [
        ("model = “big”", "Use straight quotes"),
        ("rounds\u{a0}= 2", "special space"),
        (r#"concepts = "C:\Users\me\seeds.txt""#, "single quotes"),
        (r#"concepts = "lists\new.txt""#, "single quotes"),
        ("rounds: 2", "like rounds = 2"),
    ] {
        scratch.write("s.toml", format!("seed = 1\r\n{line}\r\n")).run("run --config s.toml").exits(2).warns(fix);
    }
}

#[cfg(unix)]
#[test]
fn a_path_in_the_settings_may_start_at_home() {
    let scratch = Scratch::new();
    scratch.write("home/seeds.txt", "tea").write("s.toml", "concepts = \"~/seeds.txt\"");
    let output = scratch.command("crawl --dry-run --config s.toml").env("HOME", scratch.path("home")).output();
    crate::support::Ran::from(output.unwrap()).exits(0);
}

#[cfg(unix)]
#[test]
fn what_is_no_text_file_is_refused_by_every_reader() {
    let scratch = Scratch::new();
    scratch.write("raw.csv", "concept,culture,assertion,cluster\ntea,Iran,Black.,[]\n").run("import raw.csv").exits(0);
    scratch.write("a.gz", b"\x1f\x8b\x08\0").write("a.xlsx", b"PK\x03\x04\0\0xl/workbook.xml");
    let flags = ["concepts", "cultures", "only-cultures", "exclude", "aliases", "config", "prices"];
    let crawls = flags.map(|flag| format!("crawl --model gpt-6-luna --dry-run --{flag}"));
    let others = ["import", "review import", "dialogue ratings", "dialogue eval --dry-run --narratives"];
    for command in crawls.iter().map(String::as_str).chain(others) {
        for (file, cause) in [("/dev/zero", "NUL"), (".", "folder"), ("a.gz", "archive"), ("a.xlsx", "workbook")] {
            scratch.run(&format!("{command} {file}")).exits(2).warns(cause);
        }
    }
}
