//! The index file: what is embedded when, and what becomes of a file that cannot be used.

use std::fs;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use folkways::{Control, Dataset, ErrorKind, Progress, Query, Settings, Unit};
use folkways_inference::{DEFAULT_EMBEDDER, cache_dir, model_file};

use super::{CLAIMS, dataset, import, many_claims};
use crate::support::*;

const INDEX: &str = "outputs/default/search.index";
/// Each claim, and each of the ten concepts.
const TEXTS: u64 = CLAIMS.len() as u64 + 10;

/// How many texts opening the dataset for search embeds.
fn embedded(scratch: &Scratch, settings: &Settings) -> u64 {
    let count = Arc::new(AtomicU64::new(0));
    let seen = Arc::clone(&count);
    let control = Control::new(move |event| {
        if let Progress::Began { total, unit: Unit::Items, .. } = event {
            seen.fetch_add(total, Ordering::Relaxed);
        }
    });
    let searcher = Dataset::new(scratch.path("outputs/default")).searcher(settings, &control).unwrap();
    assert_eq!(searcher.search(&Query::new("brewery")).unwrap().unindexed, 0);
    count.load(Ordering::Relaxed)
}

#[test]
fn only_what_is_new_or_damaged_is_embedded() {
    let (scratch, settings) = (dataset(), Settings::default());
    assert_eq!([embedded(&scratch, &settings), embedded(&scratch, &settings)], [TEXTS, 0]);
    let whole = fs::read(scratch.path(INDEX)).unwrap();

    fs::remove_file(scratch.path("outputs/default/store.sqlite")).unwrap();
    scratch.run("import claims.jsonl").exits(0);
    assert_eq!(embedded(&scratch, &settings), 0);

    let mut damaged = whole[..whole.len() - 7].to_vec();
    damaged[whole.len() / 2] ^= 1;
    scratch.write(INDEX, damaged);
    assert_eq!([embedded(&scratch, &settings), embedded(&scratch, &settings)], [2, 0]);
    scratch.write(INDEX, "not an index");
    assert_eq!(embedded(&scratch, &settings), TEXTS);
    assert_eq!(fs::read(scratch.path(INDEX)).unwrap().len(), whole.len());

    scratch.write("more.csv", "concept,culture,assertion\nbeer,Belgium,Monks brew it.\n");
    scratch.run("import more.csv").exits(0);
    scratch.run("consolidate --judge none --summarizer medoid").exits(0);
    assert_eq!(embedded(&scratch, &settings), 1);
}

#[test]
fn another_embedder_gets_a_new_index() {
    let (scratch, mut settings) = (dataset(), Settings::default());
    assert_eq!(embedded(&scratch, &settings), TEXTS);
    for file in ["onnx/model.onnx", "tokenizer.json", "tokenizer_config.json"] {
        let source = model_file(DEFAULT_EMBEDDER, file, &Control::default()).unwrap();
        scratch.write(&format!("model/{file}"), fs::read(source).unwrap());
    }
    settings.consolidate.embedder = Some(scratch.path("model").display().to_string());
    assert_eq!([embedded(&scratch, &settings), embedded(&scratch, &settings)], [TEXTS, 0]);
    // The same name now gives other vectors.
    scratch.write("model/1_Pooling/config.json", r#"{"pooling_mode_cls_token": true}"#);
    assert_eq!(embedded(&scratch, &settings), TEXTS);
}

#[test]
fn a_cancelled_build_resumes() {
    let scratch = Scratch::new();
    import(&scratch, &many_claims(250));
    let slot = Arc::new(OnceLock::<Control>::new());
    let own = Arc::clone(&slot);
    let control = slot.get_or_init(|| {
        Control::new(move |event| {
            if let Progress::Advanced { .. } = event {
                own.wait().cancel();
            }
        })
    });
    let stopped = Dataset::new(scratch.path("outputs/default")).searcher(&Settings::default(), control);
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(embedded(&scratch, &Settings::default()), 151);
}

#[test]
fn two_processes_build_one_index_beside_a_writer() {
    let (together, alone) = (dataset(), dataset());
    let writer = fs::File::create(together.path("outputs/default/store.lock")).unwrap();
    writer.lock().unwrap();
    let both = [(); 2].map(|()| together.command("search tipping").stdout(Stdio::piped()).spawn().unwrap());
    let expected = alone.run("search tipping").exits(0).stdout;
    for process in both {
        assert_eq!(Ran::from(process.wait_with_output().unwrap()).exits(0).stdout, expected);
    }
    assert_eq!(fs::read(together.path(INDEX)).unwrap(), fs::read(alone.path(INDEX)).unwrap());
}

#[cfg(unix)]
#[test]
fn a_folder_that_cannot_take_the_index_uses_the_cache() {
    let scratch = dataset();
    // Permissions would not stop a test that runs as root.
    fs::create_dir(scratch.path("outputs/default/search.lock")).unwrap();
    // A cache of its own, with the ONNX Runtime that the usual one has fetched.
    embedded(&dataset(), &Settings::default());
    fs::create_dir(scratch.path("cache")).unwrap();
    for entry in fs::read_dir(cache_dir()).into_iter().flatten().flatten().filter(|entry| entry.file_name() != "search")
    {
        std::os::unix::fs::symlink(entry.path(), scratch.path("cache").join(entry.file_name())).unwrap();
    }
    let ran = scratch.command("search brewery").env("FOLKWAYS_CACHE", scratch.path("cache")).output().unwrap();
    assert!(Ran::from(ran).exits(0).stdout.contains("Each town") && !scratch.path(INDEX).exists());
    let mut kept = fs::read_dir(scratch.path("cache/search")).unwrap().flatten();
    assert!(kept.any(|entry| entry.path().extension().is_some_and(|ending| ending == "index")));
}
