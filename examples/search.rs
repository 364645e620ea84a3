//! Searches a dataset: `cargo run --release --example search -- outputs/default "Ana tips a waiter in Osaka"`

use folkways::{Control, Dataset, Query, Settings};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let (folder, text) = arguments.next().zip(arguments.next()).ok_or("give a dataset's folder and a text")?;

    let searcher = Dataset::new(folder).searcher(&Settings::default(), &Control::default())?;
    let found = searcher.search(&Query::new(text))?;

    for note in found.notes() {
        eprintln!("{note}");
    }
    for hit in found.hits {
        println!("{}: {}", hit.claim.assertion.culture, hit.claim.assertion.text);
        for other in hit.conflicting {
            println!("  but: {}", other.assertion.text);
        }
    }
    Ok(())
}
