//! Plots the error and the speed of the main paths on the most common ops, for the front page.

use super::svg::{BLUE, CHARACTER_WIDTH, GREEN, ORANGE, PURPLE, Scale, Svg, TextStyle};
use crate::{
    ops::Op,
    report::{legend::has_faults, section::Section, text::truncate},
    results::Row,
};

const MAX_LINE_COUNT: usize = 16;
const COLORS: [&str; 4] = [BLUE, ORANGE, GREEN, PURPLE];
const LINE_PITCH: i32 = 24;
const TOP: i32 = 48;

/// The core ops and the activations, at the run's first dtype, come before all others.
fn select_sections<'a, 'b>(sections: &'a [Section<'b>]) -> Vec<&'a Section<'b>> {
    let mut selected: Vec<&Section> = sections.iter().filter(|section| !section.measured.is_empty()).collect();
    let first_types = selected.first().map(|section| section.rows[0].format_types());
    selected.sort_by_key(|section| {
        let groups = Op::named(&section.rows[0].op).map_or("core", |op| &op.groups);
        let rank = ["core", "activations"].iter().position(|name| groups.split(' ').any(|group| group == *name));
        (Some(section.rows[0].format_types()) != first_types, rank.unwrap_or(2))
    });
    selected.truncate(MAX_LINE_COUNT);
    selected
}

/// The user's kernels come first, and then the three paths that differ most in design.
fn select_paths<'a>(sections: &[&Section<'a>]) -> Vec<&'a str> {
    let mut rows: Vec<&Row> = sections.iter().flat_map(|section| &section.measured).map(|&(row, _)| row).collect();
    let preferred = ["precise", "fast", "generated", "fastmath"];
    let get_rank = |row: &Row| preferred.iter().position(|path| *path == row.path).unwrap_or(preferred.len());
    rows.sort_by_key(|row| (row.path != "precise", !row.is_user_kernel(), get_rank(row)));
    let mut paths = Vec::new();
    for row in rows {
        paths.extend((!paths.contains(&row.path.as_str())).then_some(row.path.as_str()));
    }
    paths.truncate(COLORS.len());
    paths
}

/// `None` if fewer than two sections have results.
pub fn render_overview_plot(sections: &[Section]) -> Option<String> {
    let sections = Some(select_sections(sections)).filter(|sections| sections.len() > 1)?;
    let paths = select_paths(&sections);
    let mut markers: Vec<(i32, &str, &Row)> = Vec::new();
    for (center, section) in (TOP + LINE_PITCH / 2..).step_by(LINE_PITCH as usize).zip(&sections) {
        for (index, (path, color)) in (0..).zip(paths.iter().zip(COLORS)) {
            let row = section.measured.iter().find(|(row, _)| row.path == *path);
            markers.extend(row.map(|&(row, _)| (center + 4 * index - 2 * (paths.len() as i32 - 1), color, row)));
        }
    }
    type GetValue = fn(&Row) -> Option<f64>;
    let (get_error, get_speed): (GetValue, GetValue) =
        (|row| Some(row.accuracy.as_ref()?.max_ulp_normal?.0), |row| row.timing.compute_gops);
    let find_maximum = |get_value: GetValue| markers.iter().filter_map(|marker| get_value(marker.2)).reduce(f64::max);
    let max_speed = find_maximum(get_speed);
    let bottom = TOP + LINE_PITCH * sections.len() as i32;
    let error_pixels = [130, if max_speed.is_some() { 490 } else { 880 }];
    let error_scale = Scale::for_ulps([0.0, find_maximum(get_error)?.max(1.0).powf(1.15) * 1.5], error_pixels);
    let mut panels = vec![(error_scale, error_scale.list_ulp_ticks(28), "max ULP on normal values", get_error)];
    if let Some(scale) = max_speed.map(|speed| Scale::linear([0.0, speed * 1.05], [530, 880])) {
        panels.push((scale, scale.list_linear_ticks(6), "G results/s in registers", get_speed));
    }

    let mut svg = Svg::with_title(if max_speed.is_some() { "Error and speed by path" } else { "Error by path" });
    let mut left = error_pixels[0];
    for (path, color) in paths.iter().zip(COLORS) {
        let label = format!("● {}", truncate(path, 14));
        svg.draw_colored_text((left, 36), TextStyle::Start, color, &label);
        left += CHARACTER_WIDTH * (label.chars().count() as i32 + 2);
    }
    if markers.iter().any(|marker| has_faults(marker.2)) {
        svg.draw_text((880, 36), TextStyle::End, "○ also flushes subnormals or gives the wrong class");
    }
    for (top, section) in (TOP..).step_by(LINE_PITCH as usize).zip(&sections) {
        svg.draw_text((error_pixels[0] - 10, top + 16), TextStyle::End, &truncate(&section.title(), 18));
    }
    let lines = Scale::linear([0.0, sections.len() as f64], [bottom, TOP]);
    let separators: Vec<_> = (0..=sections.len()).map(|index| (index as f64, String::new())).collect();
    for (scale, ticks, title, get_value) in &panels {
        svg.draw_grid((*scale, ticks), (lines, &separators));
        svg.draw_x_axis((*scale, ticks), bottom, title);
        for &(y, color, row) in &markers {
            get_value(row).inspect(|&value| svg.draw_marker((scale.to_pixel(value), y), color, !has_faults(row)));
        }
    }
    Some(svg.finish(bottom + 40))
}
