//! Cells in columns, within the width of the terminal.

use std::ops::Range;

use super::text::Line;

const GAP: usize = 2;
/// A row goes on in lines that are indented by this much.
const HANGING: usize = 2;
/// Below this, words would no longer fit.
const NARROWEST: usize = 40;

/// What is left of the terminal after `indent`. A pipe has no limit, so there a row is always one line.
pub(super) fn room(indent: usize) -> usize {
    let size = console::Term::stdout().size_checked();
    size.map_or(usize::MAX, |(_, columns)| usize::from(columns).max(NARROWEST) - indent)
}

/// A pipe has room for everything. A terminal keeps a line for the prompt.
pub(crate) fn fits_the_screen(lines: impl FnOnce() -> usize) -> bool {
    console::Term::stdout().size_checked().is_none_or(|(rows, _)| lines() < usize::from(rows))
}

pub(crate) fn align(rows: impl IntoIterator<Item = Vec<Line>>) -> Vec<Line> {
    fit(rows, room(0)).concat()
}

/// One line for each row, however long.
pub(crate) fn align_whole(rows: impl IntoIterator<Item = Vec<Line>>) -> Vec<Line> {
    fit(rows, usize::MAX).concat()
}

/// The lines of each row. Columns that do not fit go on a further line: no name is ever cut.
pub(super) fn fit(rows: impl IntoIterator<Item = Vec<Line>>, room: usize) -> Vec<Vec<Line>> {
    let rows: Vec<_> = rows.into_iter().collect();
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(Line::width).max();
    let widths: Vec<_> = (0..).map_while(widest).collect();
    let bands = bands(&widths, room);
    let lines = |row: &Vec<Line>| {
        let line = |band: &Range<usize>| {
            let cells = band.clone().filter_map(|column| Some((row.get(column)?, widths[column] + GAP)));
            if band.start == 0 {
                Line::side_by_side(cells).wrapped(room)
            } else {
                Line::side_by_side(cells).wrapped(room - HANGING).into_iter().map(Line::indented).collect()
            }
        };
        bands.iter().flat_map(line).collect()
    };
    rows.iter().map(lines).collect()
}

/// The runs of columns that share a line.
fn bands(widths: &[usize], room: usize) -> Vec<Range<usize>> {
    let (mut bands, mut used) = (Vec::<Range<usize>>::new(), 0);
    for (column, width) in widths.iter().enumerate() {
        match bands.last_mut() {
            Some(band) if used + GAP + width <= room => (band.end, used) = (column + 1, used + GAP + width),
            last => {
                used = width + if last.is_some() { HANGING } else { 0 };
                bands.push(column..column + 1);
            }
        }
    }
    bands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_that_do_not_fit_move_to_the_next_line() {
        let rows = [["A", "B", "WHY"], ["one", "漢字", "a reason that is long"]]
            .map(|row| row.map(Line::plain).to_vec());
        let shown =
            |room| fit(rows.clone(), room).concat().iter().map(ToString::to_string).collect::<Vec<_>>();
        assert_eq!(shown(32), ["A    B     WHY", "one  漢字  a reason that is long"]);
        assert_eq!(shown(16), ["A    B", "  WHY", "one  漢字", "  a reason that", "  is long"]);
    }
}
