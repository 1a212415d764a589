//! Text that is safe to show: whatever a cluster sends stays text in a terminal, and in a shell.

use std::fmt;

use anstyle::Style;
use console::measure_text_width;

/// One line, in which the only control codes are our own styles.
#[derive(Clone, Debug, Default)]
pub(crate) struct Line(String);

impl Line {
    pub(crate) fn plain(text: &str) -> Self {
        Self::default().then(text)
    }

    pub(crate) fn styled(style: Style, text: &str) -> Self {
        Self::default().then_styled(style, text)
    }

    pub(crate) fn then_styled(self, style: Style, text: &str) -> Self {
        Self(format!("{self}{style}{}{style:#}", Self::plain(text)))
    }

    pub(crate) fn then(mut self, text: &str) -> Self {
        self.0.push_str(&visible(text));
        self
    }

    pub(crate) fn indented(self) -> Self {
        Self(format!("  {self}"))
    }

    pub(super) fn width(&self) -> usize {
        measure_text_width(&self.0)
    }

    /// Each cell but the last is padded to its width.
    pub(super) fn side_by_side<'a>(cells: impl Iterator<Item = (&'a Self, usize)>) -> Self {
        let (mut line, mut padding) = (String::new(), 0);
        for (cell, width) in cells {
            line.extend(std::iter::repeat_n(" ", padding).chain([cell.0.as_str()]));
            padding = width.saturating_sub(cell.width());
        }
        Self(line)
    }

    /// Wrapped, and cut short after `most` lines. A word that is wider than `room` is cut too.
    pub(super) fn clipped(self, room: usize, most: usize) -> Vec<Self> {
        let mut lines = self.wrapped(room);
        let rest = lines.split_off(most.min(lines.len()));
        if let Some((last, next)) = lines.last_mut().zip(rest.first()) {
            last.0.extend([" ", &next.0]);
        }
        lines.into_iter().map(|line| Self(console::truncate_str(&line.0, room, "…").into_owned())).collect()
    }

    /// Broken between words.
    pub(super) fn wrapped(self, room: usize) -> Vec<Self> {
        if self.0.len() <= room {
            return vec![self];
        }
        let mut lines = Vec::<Self>::new();
        for word in self.0.split(' ') {
            match lines.last_mut() {
                Some(line) if line.width() + measure_text_width(word) < room => line.0.extend([" ", word]),
                _ => lines.push(Self(word.to_owned())),
            }
        }
        lines
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The text, with control codes and marks that reorder it spelled out.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_no_text(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// The same JSON, with those of them escaped that JSON allows as they are.
pub(crate) fn visible_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        if c > '~' && is_no_text(c) {
            shown.extend(format!("\\u{:04x}", u32::from(c)).chars());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// It steers a terminal, reorders what follows it, or cannot be written in XML.
fn is_no_text(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// One of our commands, to paste into a shell.
pub(crate) fn suggest(command: &str, arguments: &[Vec<String>]) -> String {
    command_line(&format!("kubectl leftovers {command}"), arguments)
}

pub(super) fn command_line(start: &str, arguments: &[Vec<String>]) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let quoted = arguments.iter().flatten().map(|word| quoter.quote(word).unwrap_or_default());
    quoted.fold(start.to_owned(), |line, word| format!("{line} {word}"))
}

/// `1 object`, `2 objects`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_are_shown_rather_than_obeyed() {
        assert_eq!(Line::plain("a\u{1b}[2J\n\tb\u{202e}é").to_string(), r"a\u{1b}[2J\n\tb\u{202e}é");
    }

    #[test]
    fn a_suggestion_quotes_what_a_shell_would_run() {
        let command = suggest("clean", &[vec!["clusterrole/$(reboot); x".to_owned()]]);
        assert_eq!(command, "kubectl leftovers clean 'clusterrole/$(reboot); x'");
    }
}
