//! An inventory from a snapshot, from what kubectl writes, or from a support bundle.

use std::io::{BufRead, BufReader, Cursor};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use leftovers_cluster::files::{self, Archive, Seekable};
use leftovers_core::analysis::Settings;
use leftovers_core::formats::{Dump, Layout, Place, Reduced, Snapshot};
use leftovers_core::inventory::Inventory;
use serde::Deserialize;

use super::bundle::{Bundle, warn_of_empty_file};
use super::paths::{open, with_slashes};
use crate::terminal;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// An artifact store wraps what it is given, which may be an archive itself.
const MOST_WRAPPINGS: usize = 2;
const FOR_MANIFESTS: &str = "none has a uid. `kubectl leftovers lint -f` says what manifests will leave, and \
                             `kubectl leftovers check -f` whether they will install";

struct Reader<'a> {
    settings: &'a Settings,
    dump: Dump<'a>,

    snapshot: Option<Inventory>,
}

pub(crate) fn read_files(paths: &[PathBuf], settings: &Settings) -> Result<Inventory> {
    let mut reader = Reader { settings, dump: Dump::new(settings), snapshot: None };
    for path in paths {
        reader.add_path(path).with_context(|| path.display().to_string())?;
        if let Some(snapshot) = reader.snapshot.take() {
            let path = path.display();
            ensure!(
                paths.len() == 1,
                "{path}: a snapshot is a whole cluster, so it cannot be read with other files"
            );
            return Ok(snapshot);
        }
    }
    let dump = reader.dump;
    if dump.holds_only_manifests() {
        ensure!(!dump.holds_an_install(), "these are manifests, and no dump of a cluster: {FOR_MANIFESTS}");
        // A few objects may have been cut from a dump by hand.
        terminal::warn(&format!("these may be manifests, and no dump of a cluster: {FOR_MANIFESTS}"));
    }
    let now = dump.time().unwrap_or_else(Timestamp::now);
    Ok(dump.into_inventory(now))
}

impl Reader<'_> {
    fn add_path(&mut self, path: &Path) -> Result<()> {
        if path.is_dir() {
            let mut folder = Bundle::folder(path)?;
            if let Bundle::Folder(files) = &folder
                && let [only] = &files[..]
            {
                return self.add_path(only).with_context(|| only.display().to_string());
            }
            let (layout, _) = folder.layout()?;
            return self.add_bundle(path, folder, &layout);
        }
        let mut content = open(path)?;
        for _ in 0..=MOST_WRAPPINGS {
            let Some(archive) = Archive::of(&mut content)? else { break };
            let mut bundle = Bundle::Archive(archive, content);
            match bundle.layout()? {
                (layout, 1) if !layout.is_a_bundle() => {
                    content = Box::new(Cursor::new(bundle.first_file()?.unwrap_or_default()));
                }
                (layout, _) => return self.add_bundle(path, bundle, &layout),
            }
        }

        self.add_file(path, content)
    }

    fn add_bundle(&mut self, path: &Path, mut bundle: Bundle, layout: &Layout) -> Result<()> {
        bundle.add_to(&mut self.dump, layout).map(|tally| tally.warn(path))
    }

    /// It was named, so any fault in it is an error.
    fn add_file(&mut self, path: &Path, content: Box<dyn Seekable>) -> Result<()> {
        const NO_SNAPSHOT: &str = "cannot be read as a snapshot";
        let mut content = BufReader::new(content);
        let is_compressed = content.fill_buf()?.starts_with(&GZIP_MAGIC);
        if is_compressed && Snapshot::begins(&files::start_of_compressed(content.fill_buf()?)) {
            self.snapshot = Some(read_snapshot(content, self.settings).context(NO_SNAPSHOT)?);
            return Ok(());
        }
        let text = if is_compressed { files::decompress(content)? } else { files::read_text(content)? };
        let mut documents = files::parse_all(&text)?;
        drop(text);
        // Browsers and artifact stores unpack what they download.
        if let [(_, only)] = &documents[..]
            && Snapshot::is_one(only)
        {
            let snapshot = Snapshot::deserialize(only).and_then(|it: Snapshot| it.inventory(self.settings));
            self.snapshot = Some(snapshot.context(NO_SNAPSHOT)?);
            return Ok(());
        }
        documents.retain(|(_, document)| !document.is_null());
        if documents.is_empty() {
            warn_of_empty_file(&path.to_string_lossy());
        }
        // One that is picked from a bundle holds no more than it does there.
        let (mut layout, name) = (Layout::default(), with_slashes(path));
        let name = name.trim_end_matches(".gz");
        layout.note_path(name);
        if layout.is_a_bundle() {
            self.dump.note_bundle(&layout);
        }
        let place = layout.place(name).unwrap_or(Place::PLAIN);
        for (line, document) in &documents {
            self.dump.add_at(&place, document).with_context(|| format!("line {line}"))?;
        }
        Ok(())
    }
}

fn read_snapshot(gzip: impl BufRead, settings: &Settings) -> serde_json::Result<Inventory> {
    if settings.has_custom_rules() {
        files::parse_compressed::<Snapshot>(gzip)?.inventory(settings)
    } else {
        files::parse_compressed(gzip).map(Snapshot::<Reduced>::into_inventory)
    }
}
