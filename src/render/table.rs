//! Tables that fit the terminal.

use andon_core::text;
use comfy_table::{ColumnConstraint, ContentArrangement, Table, Width, presets};

const GAP: u16 = 2;
/// A column of sentences is never squeezed below this.
const NARROWEST_PROSE: u16 = 20;

/// A table, or `empty` if there are no rows. Ids and names are never broken: where the columns don't
/// fit side by side, each row becomes a paragraph.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    empty: &str,
) -> String {
    let rows =
        Vec::from_iter(rows.into_iter().map(|row| row.map(|cell| text::inert(&text::one_line(&cell)))));
    if rows.is_empty() { empty.to_owned() } else { lay_out(header, &rows, Table::new().width()) }
}

fn lay_out<const N: usize>(header: [&str; N], rows: &[[String; N]], width: Option<u16>) -> String {
    let mut table = plain(width);
    table.set_header(header).add_rows(rows.iter().map(|row| row.iter()));
    let least =
        Vec::from_iter(table.column_max_content_widths().iter().map(|most| NARROWEST_PROSE.min(*most) + GAP));
    if width.is_some_and(|width| least.iter().sum::<u16>() > width) {
        return Vec::from_iter(rows.iter().map(|row| paragraph(header, row, width))).join("\n\n");
    }
    table
        .set_constraints(least.into_iter().map(|least| ColumnConstraint::LowerBoundary(Width::Fixed(least))));
    finish(table)
}

fn paragraph<const N: usize>(header: [&str; N], row: &[String; N], width: Option<u16>) -> String {
    let mut table = plain(width);
    let fields = header.into_iter().zip(row).filter(|(_, cell)| !matches!(cell.as_str(), "" | "-"));
    table.add_rows(fields.map(|(name, cell)| [name, cell]));
    table.set_constraints([ColumnConstraint::ContentWidth]);
    finish(table)
}

fn plain(width: Option<u16>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    match width {
        Some(width) => table.set_width(width),
        None => table.force_no_tty(),
    };
    table
}

fn finish(mut table: Table) -> String {
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, GAP)));
    table.trim_fmt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_width_breaks_an_id_or_is_overrun() {
        let row = ["t_3fa9c2d41b07", "scheduled", "scout", "Find three sources for each claim in the draft"];
        for width in 30..100 {
            let text = lay_out(["ID", "STATUS", "ASSIGNEE", "TITLE"], &[row.map(String::from)], Some(width));
            assert!(row[..3].iter().all(|word| text.contains(word)), "{text}");
            assert!(text.lines().all(|line| line.len() <= width.into()), "{width}:\n{text}");
        }
    }
}
