//! The files of a folder or an archive, added to a dump by what their layout says of each.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use leftovers_cluster::files::{self, Archive, ArchivedFile, DocumentError, Seekable};
use leftovers_core::formats::{Dump, Layout, Place};
use serde_json::Value;

use super::paths::{files_under, with_slashes};
use crate::render::count;
use crate::terminal;

/// So many broken files are named, and the rest counted.
const MOST_NAMED: usize = 5;

pub(super) enum Bundle {
    Folder(Vec<std::path::PathBuf>),
    Archive(Archive, Box<dyn Seekable>),
}

/// A file whose text is read only if it is asked for.
struct Member<'a> {
    /// Less the `.gz` of one that is compressed.
    path: &'a str,
    text: &'a mut dyn FnMut() -> Result<String, DocumentError>,
}

/// What reading a bundle came to.
#[derive(Default)]
pub(super) struct Tally {
    read: usize,
    skipped: usize,
    of_unknown_kind: usize,
    broken: Vec<String>,
}

impl Bundle {
    pub(super) fn folder(path: &Path) -> Result<Self> {
        Ok(Self::Folder(files_under(path)?))
    }

    fn each_file(&mut self, visit: &mut dyn FnMut(Member)) -> Result<()> {
        match self {
            Self::Folder(paths) => {
                for file in paths {
                    let name = with_slashes(file);
                    let (path, decode) = decoding(&name);
                    let text = &mut || {
                        let mut file = std::fs::File::open(&*file)?;
                        files::check_size(&file)?;
                        decode(&mut file)
                    };
                    visit(Member { path, text });
                }
            }
            Self::Archive(archive, source) => archive.each_file(source, &mut |mut file: ArchivedFile| {
                let name = file.path.clone();
                let (path, decode) = decoding(&name);
                if !is_hidden(path) {
                    visit(Member { path, text: &mut || decode(file.content()?) });
                }
            })?,
        }
        Ok(())
    }

    /// The first of two passes, since what a file is depends on the others. It also counts them.
    pub(super) fn layout(&mut self) -> Result<(Layout, usize)> {
        let (mut layout, mut files) = (Layout::default(), 0);
        self.each_file(&mut |file| {
            files += 1;
            if layout.note_path(file.path)
                && let Ok(text) = (file.text)()
            {
                layout.note_text(file.path, &text);
            }
        })?;
        Ok((layout, files))
    }

    /// The content of an archive's first file.
    pub(super) fn first_file(&mut self) -> Result<Option<Vec<u8>>> {
        let Self::Archive(archive, source) = self else { return Ok(None) };
        let mut found = None;
        archive.each_file(source, &mut |mut file| {
            if found.is_none() && !is_hidden(&file.path) {
                found = Some(file.content().and_then(files::read_bytes));
            }
        })?;
        Ok(found.transpose()?)
    }

    pub(super) fn add_to(&mut self, dump: &mut Dump, layout: &Layout) -> Result<Tally> {
        let mut tally = Tally::default();
        if layout.is_a_bundle() {
            dump.note_bundle(layout);
        }
        self.each_file(&mut |file| {
            let add = |place| {
                add_file(
                    file.path,
                    &layout.repaired(file.path, (file.text)()?),
                    &place,
                    dump,
                    layout.is_a_bundle(),
                )
            };
            match layout.place(file.path).map_or(Ok(Held::Nothing), add) {
                Ok(Held::Objects) => tally.read += 1,
                Ok(Held::Nothing) => tally.skipped += 1,
                Ok(Held::UnknownKind) => tally.of_unknown_kind += 1,
                Err(error) => tally.broken.push(format!("{}: {error:#}", file.path)),
            }
        })?;
        // In a bundle, the path says what is missing, and that simply stays uncovered.
        if !tally.broken.is_empty() && !layout.is_a_bundle() {
            dump.note_gap();
        }
        tally.broken.sort();
        let cause = tally.broken.first().map(|first| format!(" ({first})")).unwrap_or_default();
        ensure!(tally.read > 0, "it holds no .yaml, .yml or .json file with objects{cause}");
        Ok(tally)
    }
}

type Decode = fn(&mut dyn Read) -> Result<String, DocumentError>;

/// The name of what a file holds, and the way to its text.
fn decoding(path: &str) -> (&str, Decode) {
    match path.strip_suffix(".gz") {
        Some(inner) => (inner, |file| files::decompress(file)),
        None => (path, |file| files::read_text(file)),
    }
}

impl Tally {
    pub(super) fn warn(&self, bundle: &Path) {
        for broken in self.broken.iter().take(MOST_NAMED) {
            terminal::warn(&format!("skipped {broken}"));
        }
        let counts = [
            (self.skipped, "with no objects"),
            (self.of_unknown_kind, "with objects that name no kind"),
            (self.broken.len(), "that could not be read"),
        ];
        let skipped: Vec<_> = counts
            .iter()
            .filter(|(n, _)| *n > 0)
            .map(|(n, why)| format!("{} {why}", count(*n, "file")))
            .collect();
        if !skipped.is_empty() {
            let (bundle, read) = (bundle.display(), count(self.read, "file"));
            terminal::warn(&format!("{bundle}: read {read}, and skipped {}", skipped.join(" and ")));
        }
    }
}

enum Held {
    Objects,
    /// Some tools leave the kind out, and a path tells only the well-known ones.
    UnknownKind,
    Nothing,
}

/// One that looks as if it holds objects, and cannot be read, is an error.
fn add_file(path: &str, text: &str, place: &Place, dump: &mut Dump, is_in_a_bundle: bool) -> Result<Held> {
    let mut documents = files::parse_all(text)?;
    documents.retain(|(_, document)| !document.is_null());
    if documents.is_empty() && !is_in_a_bundle {
        warn_of_empty_file(path);
    }
    let has_any = |document: &Value| ["metadata", "items"].iter().any(|field| document.get(field).is_some());
    let is_of_objects = |document: &Value| {
        document.as_array().map_or_else(|| has_any(document), |items| items.first().is_none_or(has_any))
    };
    if !documents.iter().any(|(_, document)| is_of_objects(document)) {
        return Ok(Held::Nothing);
    }
    for (line, document) in &documents {
        match dump.add_at(place, document) {
            Err(_) if is_in_a_bundle && document.get("apiVersion").is_none() => return Ok(Held::UnknownKind),
            added => added.with_context(|| format!("line {line}"))?,
        }
    }
    Ok(Held::Objects)
}

pub(super) fn warn_of_empty_file(path: &str) {
    terminal::warn(&format!("{path} is empty; did the command that wrote it fail?"));
}

/// Such as `.git`, and what macOS adds to an archive.
fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part == "__MACOSX" || (part.starts_with('.') && !matches!(part, "." | "..")))
}
