//! Plots the largest error in each cell of a grid over two arguments.

use super::{
    profile::list_profiles,
    svg::{CHARACTER_WIDTH, RED, Scale, Svg, TextStyle},
};
use crate::{
    number::{ARGUMENTS, Value},
    report::{cells, section::Section},
    results::ProfileCells,
};

const MAP_SIZE: i32 = 216;
const COLUMN_COUNT: usize = 3;
const COLUMN_PITCH: i32 = 296;
const ROW_PITCH: i32 = MAP_SIZE + 66;
/// The largest error of each level in ULP, its label and its color. The colors are from the viridis map.
const LEVELS: [(f64, &str, &str); 7] = [
    (0.0, "0", "#482878"),
    (0.5, "≤ 0.5", "#3e4989"),
    (1.0, "≤ 1", "#2c728e"),
    (2.0, "≤ 2", "#1f9e89"),
    (4.0, "≤ 4", "#5ec962"),
    (64.0, "≤ 64", "#b5de2b"),
    (f64::INFINITY, "more", "#fde725"),
];

pub fn render_heat_maps(section: &Section) -> Option<String> {
    let profiles = list_profiles(section, 2, 33);
    let first = profiles.first()?.1;
    let range = cells::format_range(&first.range, section.rows[0].dtype);
    let mut svg = Svg::with_title(&format!("{}: max ULP on {range}", section.title()));
    let levels: Vec<(&str, &str)> =
        LEVELS.iter().map(|level| (level.1, level.2)).chain([("wrong class", RED)]).collect();
    let mut left = 50;
    for (label, color) in &levels {
        svg.draw_thick_line(color, 12, &format!("M{left} 32h12"));
        svg.draw_text((left + 17, 36), TextStyle::Start, label);
        left += 36 + CHARACTER_WIDTH * label.chars().count() as i32;
    }

    let [x_domain, y_domain] = [0, 1].map(|index| first.range[first.axes[index]].map(Value::to_f64));
    let mut bottom = 0;
    for (index, (label, profile)) in profiles.iter().enumerate() {
        let ProfileCells::HeatMap { max_ulp } = &profile.cells else { continue };
        let left = 50 + COLUMN_PITCH * (index % COLUMN_COUNT) as i32;
        let top = 70 + ROW_PITCH * (index / COLUMN_COUNT) as i32;
        bottom = top + MAP_SIZE;
        svg.draw_text((left, top - 9), TextStyle::Heading, label);
        let (x, y) = (Scale::linear(x_domain, [left, left + MAP_SIZE]), Scale::linear(y_domain, [bottom, top]));
        svg.draw_grid((x, &[]), (y, &y.list_linear_ticks(5)));
        svg.draw_x_axis((x, &x.list_linear_ticks(5)), bottom, ARGUMENTS[first.axes[0]]);
        svg.draw_text((left - 5, top - 9), TextStyle::End, ARGUMENTS[first.axes[1]]);

        let side = max_ulp.len().isqrt().max(1);
        let cell_size = MAP_SIZE / side as i32;
        let get_level = |ulps: &Option<f64>| {
            ulps.and_then(|ulps| LEVELS.iter().position(|level| ulps <= level.0)).unwrap_or(LEVELS.len())
        };
        let mut lines = vec![String::new(); levels.len()];
        for (row_index, row) in (0..).zip(max_ulp.chunks(side)) {
            let mut start = left;
            for run in row.chunk_by(|first, second| get_level(first) == get_level(second)) {
                let width = cell_size * run.len() as i32;
                lines[get_level(&run[0])] +=
                    &format!("M{start} {}h{width}", bottom - row_index * cell_size - cell_size / 2);
                start += width;
            }
        }
        levels.iter().zip(lines).for_each(|((_, color), data)| svg.draw_thick_line(color, cell_size, &data));
    }
    Some(svg.finish(bottom + 40))
}
