//! A baseline file. It is rewritten entry by entry, so that people's comments and layout stay.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use leftovers_cluster::files;
use leftovers_core::analysis::{Baseline, BaselineEntry, Settings};
use leftovers_core::manifests::LintCheck;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::{FlowMap, Spanned};

use crate::render::flag_args;

const HEAD: &str = "apiVersion: leftovers/v1\nkind: Baseline\naccepted:\n";

#[derive(Args)]
#[command(next_help_heading = "Rules")]
pub(crate) struct BaselineFlags {
    /// A file of accepted findings, which fail no gate and are removed only by name
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

impl BaselineFlags {
    pub(crate) fn add_to(&self, mut settings: Settings) -> Result<Settings> {
        if let Some(path) = &self.baseline {
            settings.baseline = BaselineFile::read(path, &settings)?.baseline;
        }
        Ok(settings)
    }

    pub(crate) fn to_args(&self) -> Vec<String> {
        flag_args("--baseline", self.baseline.as_deref().map(Path::display))
    }
}

#[derive(Default)]
pub(crate) struct BaselineFile {
    pub(crate) baseline: Baseline,
    text: String,
    /// For each entry, the index of the line on which it begins.
    starts: Vec<usize>,
}

#[derive(Deserialize)]
struct Positions {
    accepted: Option<Vec<Spanned<IgnoredAny>>>,
}

/// An entry with the lines that it takes up.
struct Block {
    entry: BaselineEntry,
    comments: String,
    text: String,
}

impl BaselineFile {
    /// `settings` say which rules there are.
    pub(crate) fn read(path: &Path, settings: &Settings) -> Result<Self> {
        let read = || Self::parse(files::read_file(File::open(path)?)?, settings);
        read().with_context(|| path.display().to_string())
    }

    fn parse(text: String, settings: &Settings) -> Result<Self> {
        let baseline: Baseline = files::parse_one(&text)?;
        let positions = files::parse_one::<Positions>(&text)?.accepted.unwrap_or_default();
        for (entry, position) in baseline.entries().iter().zip(&positions) {
            if let Some(rule) = &entry.rule {
                let line = position.referenced.line();
                ensure!(
                    settings.defines(rule) || LintCheck::exists(rule),
                    "no rule is named `{rule}` at line {line}; `kubectl leftovers rules` lists them"
                );
            }
        }
        let starts =
            positions.iter().map(|position| usize::try_from(position.referenced.line().saturating_sub(1)));
        Ok(Self { baseline, starts: starts.collect::<Result<_, _>>()?, text })
    }

    /// The text, sorted. Each of `written` replaces the entry at its index, or is new.
    pub(crate) fn with(
        &self,
        written: Vec<(Option<usize>, BaselineEntry)>,
        dropped: &BTreeSet<usize>,
    ) -> Result<String> {
        let (head, mut blocks, tail) = self.split()?;
        let indent =
            blocks.first().map_or("  ", |first| first.text.split('-').next().unwrap_or_default()).to_owned();
        for (index, entry) in written {
            let new = Block::new(entry, &indent)?;
            match index.and_then(|index| blocks.get_mut(index)) {
                Some(old) => *old = Block { comments: std::mem::take(&mut old.comments), ..new },
                None => blocks.push(new),
            }
        }
        let mut kept: Vec<_> =
            blocks.iter().enumerate().filter(|(index, _)| !dropped.contains(index)).collect();
        kept.sort_by_cached_key(|(_, block)| block.entry.to_string());
        let entries: String = kept.iter().flat_map(|(_, block)| [&*block.comments, &*block.text]).collect();
        let text = [head, entries, tail].concat();

        // An anchor that is now behind its alias, for one, would not read back.
        let reread = files::parse_one::<Baseline>(&text).ok();
        let is_whole =
            reread.is_some_and(|new| new.entries().iter().eq(kept.iter().map(|(_, block)| &block.entry)));
        ensure!(is_whole, "its layout cannot be kept; write one entry a line, with no anchors");
        Ok(if self.text.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
    }

    /// What stands before the entries, the entries, and what follows them.
    fn split(&self) -> Result<(String, Vec<Block>, String)> {
        let lines: Vec<_> = self.text.lines().collect();
        let join = |from: usize, to: usize| -> String {
            lines.iter().take(to).skip(from).flat_map(|line| [*line, "\n"]).collect()
        };
        let is_comment = |line: &&&str| line.trim_start().chars().next().is_none_or(|first| first == '#');
        let is_item =
            |start: &usize| lines.get(*start).is_some_and(|line| line.trim_start().starts_with("- "));
        let entries = self.baseline.entries().iter().cloned();
        let Some(last) = self.starts.last().filter(|_| self.starts.iter().all(is_item)) else {
            let blocks = entries.map(|entry| Block::new(entry, "  ")).collect::<Result<_>>()?;
            let comments = lines.iter().filter(|line| line.trim_start().starts_with('#'));
            return Ok((
                comments.flat_map(|line| [*line, "\n"]).chain([HEAD]).collect(),
                blocks,
                String::new(),
            ));
        };
        let with_comments =
            |start: usize| start - lines.iter().take(start).rev().take_while(is_comment).count();
        let is_inside = |line: &&&str| line.starts_with(' ') || is_comment(line);
        let end = last + 1 + lines.iter().skip(last + 1).take_while(is_inside).count();
        let bounds: Vec<_> = self.starts.iter().chain([&end]).map(|start| with_comments(*start)).collect();
        let blocks = entries.zip(&self.starts).zip(bounds.iter().zip(bounds.iter().skip(1)));
        let blocks = blocks.map(|((entry, start), (from, to))| Block {
            entry,
            comments: join(*from, *start),
            text: join(*start, *to),
        });
        let head = join(0, bounds.first().copied().unwrap_or_default());
        Ok((head, blocks.collect(), join(with_comments(end), lines.len())))
    }
}

impl Block {
    fn new(entry: BaselineEntry, indent: &str) -> Result<Self> {
        let text = format!("{indent}- {}\n", serde_saphyr::to_string(&FlowMap(&entry))?.trim_end());
        Ok(Self { entry, comments: String::new(), text })
    }
}
