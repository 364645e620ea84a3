//! Keeps the Python package's keywords in step with the flags.

use std::any::TypeId;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::{env, fs};

use clap::{Arg, ArgAction};
use folkways_formats::Mapping;
use folkways_settings::SampleSize;

use super::session::flags;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/python/folkways/options.py");
const HEAD: &str = r#""""Each method's keywords. They are generated from the flags, which docs/flags.md explains."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from folkways._tables import Names, PathLike
"#;
/// Each class, and its command.
const CLASSES: [(&str, &str); 11] = [
    ("Run", "run"),
    ("Crawl", "crawl"),
    ("Add", "import"),
    ("Consolidate", "consolidate"),
    ("Verify", "verify"),
    ("Refresh", "refresh"),
    ("Diff", "diff"),
    ("Search", "search"),
    ("Export", "export"),
    ("ReviewSheet", "review export"),
    ("AddVerdicts", "review import"),
];
/// A method takes these by position.
const POSITIONAL: [&str; 2] = ["from", "output"];
const LISTS_OF_NAMES: [&str; 4] = ["concepts", "cultures", "only_cultures", "exclude"];

fn annotation(name: &str, flag: &Arg) -> String {
    let is = |types: &[TypeId]| types.iter().any(|it| flag.get_value_parser().type_id() == *it);
    let whole = [TypeId::of::<usize>(), TypeId::of::<u32>(), TypeId::of::<u64>()];
    let positive = [TypeId::of::<NonZeroUsize>(), TypeId::of::<NonZeroU32>(), TypeId::of::<NonZeroU64>()];
    let choices = Vec::from_iter(flag.get_possible_values().iter().map(|value| format!("{:?}", value.get_name())));
    let one = match () {
        _ if LISTS_OF_NAMES.contains(&name) => return "Names".into(),
        _ if is(&[TypeId::of::<Mapping>()]) => return "Mapping[str, str]".into(),
        _ if is(&[TypeId::of::<bool>()]) => "bool".into(),
        _ if is(&whole) || is(&positive) => "int".into(),
        _ if is(&[TypeId::of::<f64>()]) => "float".into(),
        _ if is(&[TypeId::of::<SampleSize>()]) => "float | str".into(),
        _ if is(&[TypeId::of::<PathBuf>()]) => "PathLike".into(),
        _ if !choices.is_empty() => format!("Literal[{}]", choices.join(", ")),
        _ => "str".into(),
    };
    match flag.get_action() {
        ArgAction::Append if name == "attribute" => "str | Sequence[str] | Mapping[str, str | Sequence[str]]".into(),
        ArgAction::Append => format!("{one} | Sequence[{one}]"),
        _ => one,
    }
}

#[test]
fn the_python_keywords_are_up_to_date() {
    let mut module = HEAD.to_owned();
    for (class, command) in CLASSES {
        module += &format!("\n\nclass {class}(TypedDict, total=False):\n");
        for flag in flags(&Vec::from_iter(command.split(' ').map(Into::into))) {
            for name in flag.get_long_and_visible_aliases().into_iter().flatten().filter(|it| !POSITIONAL.contains(it))
            {
                let name = name.replace('-', "_");
                module += &format!("    {name}: {} | None\n", annotation(&name, &flag));
            }
        }
    }
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(FILE, &module).unwrap();
    }
    let stored = fs::read_to_string(FILE).unwrap().replace("\r\n", "\n");
    assert!(stored == module, "python/folkways/options.py is stale. Run this test with UPDATE_DOCS=1");
}
