//! Any bundle can be judged. Its files are lines, each a path, a tab and the content.
#![no_main]

use leftovers_core::analysis::{Analysis, Scope, Settings};
use leftovers_core::formats::{Dump, Layout};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let files: Vec<_> = text.lines().filter_map(|line| line.split_once('\t')).collect();
    let (settings, mut layout) = (Settings::default(), Layout::default());
    for (path, content) in &files {
        if layout.note_path(path) {
            layout.note_text(path, content);
        }
    }
    let mut dump = Dump::new(&settings);
    if layout.is_a_bundle() {
        dump.note_bundle(&layout);
    }
    for (path, content) in files {
        let document = serde_json::from_str(&layout.repaired(path, content.to_owned()));
        if let (Some(place), Ok(document)) = (layout.place(path), document) {
            let _ = dump.add_at(&place, &document);
        }
    }
    let now = dump.time().unwrap_or(jiff::Timestamp::UNIX_EPOCH);
    let inventory = dump.into_inventory(now);
    let analysis = Analysis::new(&inventory, &settings);
    analysis.report(&Scope::default());
    inventory.records().iter().for_each(|record| drop(analysis.explain(record)));
});
