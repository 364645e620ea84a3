//! No command replaces a file that it did not write.

use super::*;

const CONSOLIDATE: &str = "consolidate --judge none --summarizer medoid";
const NOT_OURS: &str = "was not written by Folkways, or has changed since";

fn dataset() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("raw.csv", RAW).run("import raw.csv").exits(0);
    scratch.run(CONSOLIDATE).exits(0);
    scratch
}

#[test]
fn an_export_or_a_report_replaces_only_an_unchanged_one() {
    let scratch = dataset();
    scratch.run("review export sheet.csv").exits(0);
    for command in ["export -o", "audit coverage --html"] {
        scratch.write("out.csv", "");
        (0..2).for_each(|_| drop(scratch.run(&format!("{command} out.csv")).exits(0)));
        scratch.write("out.csv", scratch.read("out.csv") + "my note");
        for file in ["out.csv", "raw.csv", "sheet.csv"] {
            let before = scratch.read(file);
            scratch.run(&format!("{command} {file}")).exits(2).warns(NOT_OURS);
            assert_eq!(scratch.read(file), before);
        }
        scratch.run(&format!("{command} outputs/default/assertions.jsonl --yes")).exits(2).warns("a part of a dataset");
        scratch.run(&format!("{command} out.csv --yes")).exits(0);
        assert!(!scratch.read("out.csv").contains("my note"));
    }
}

#[test]
fn the_claims_replace_no_input_and_no_edit() {
    let scratch = Scratch::new();
    let own = json!({"concept": "tea", "culture": "Mali", "assertion": "Tea is poured high.", "page": 3}).to_string();
    scratch.write("outputs/default/assertions.jsonl", &own).run("import outputs/default/assertions.jsonl").exits(0);
    scratch.run(CONSOLIDATE).exits(2).warns(NOT_OURS);
    assert_eq!(scratch.read("outputs/default/assertions.jsonl"), own);

    let scratch = dataset();
    let written = scratch.read("outputs/default/assertions.jsonl");
    scratch.write("outputs/default/assertions.jsonl", written.replace("black", "green"));
    scratch.run(CONSOLIDATE).exits(2).warns(NOT_OURS);
    scratch.run(&format!("{CONSOLIDATE} --yes")).exits(0);
    assert_eq!(scratch.read("outputs/default/assertions.jsonl"), written);
    // A dataset that has no checksums yet knows its own claims.
    fs::remove_file(scratch.path("outputs/default/assertions.checksums")).unwrap();
    scratch.write("outputs/default/assertions.jsonl", written).run(CONSOLIDATE).exits(0);
}

#[test]
fn a_killed_export_leaves_nothing_and_what_another_left_is_removed() {
    let scratch = Scratch::new();
    let rows = String::from_iter((0..20_000).map(|at| format!("tea,Peru,Tea takes {at} minutes.\n")));
    scratch.write("raw.csv", format!("concept,culture,assertion\n{rows}")).run("import raw.csv").exits(0);
    scratch.write("out/.folkways-left.tmp", "half").write("out/.folkways-over.tmp/export/README.md", "half");
    let names = || Vec::from_iter(fs::read_dir(scratch.path("out")).unwrap().map(|entry| entry.unwrap().file_name()));
    let mut export = scratch.command("export --table raw -o out/raw.csv").spawn().unwrap();
    crate::support::crawling::wait_until(|| {
        names().iter().all(|name| name != ".folkways-left.tmp" && name != ".folkways-over.tmp")
    });
    export.kill().and_then(|()| export.wait()).unwrap();
    if !cfg!(target_os = "linux") {
        scratch.run("export --table raw -o out/raw.csv").exits(0);
    }
    assert!(names().iter().all(|name| name == "raw.csv"), "{:?}", names());
}
