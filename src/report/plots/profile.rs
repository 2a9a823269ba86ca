//! Plots the signed and the absolute error against a linear argument, with the tolerance.

use super::svg::{BLUE, ORANGE, Point, RED, Scale, Svg, TextStyle, create_tick, encode_polyline};
use crate::{
    number::{ARGUMENTS, Value},
    report::{cells, conversions::has_relevant_tolerance, section::Section},
    results::{ErrorProfile, ProfileCells},
};

const SIGNED_PIXELS: [i32; 2] = [50, 434];
const ABSOLUTE_PIXELS: [i32; 2] = [500, 884];
const PANEL_HEIGHT: i32 = 84;
const PANEL_PITCH: i32 = PANEL_HEIGHT + 32;
/// The most decades that the axis of absolute errors spans below its largest error.
const MAX_DECADE_COUNT: f64 = 12.0;

/// The distinct profiles of `section` with `axis_count` axes, each with the names of its paths. All have one range.
pub fn list_profiles<'a>(
    section: &Section<'a>,
    axis_count: usize,
    max_label_length: usize,
) -> Vec<(String, &'a ErrorProfile)> {
    let groups = section.group_rows(|left, right| left.profile == right.profile);
    let profiles =
        groups.iter().filter_map(|rows| Some((section.label_group(rows, max_label_length), rows[0].profile.as_ref()?)));
    let mut profiles: Vec<_> = profiles
        .filter(|(_, profile)| {
            profile.axes.len() == axis_count && profile.axes.iter().all(|&axis| axis < profile.range.len().min(3))
        })
        .collect();
    let first = profiles.first().map(|(_, profile)| *profile);
    profiles.retain(|(_, profile)| {
        first.is_some_and(|first| (&first.range, &first.axes) == (&profile.range, &profile.axes))
    });
    profiles
}

/// The corners of a step line with one step for each cell, for each run of cells that have values.
fn list_step_lines(values: &[Option<f64>], x_pixels: [i32; 2], y: Scale) -> Vec<Vec<Point>> {
    let x = Scale::linear([0.0, values.len() as f64], x_pixels);
    let cells: Vec<(usize, f64)> =
        values.iter().enumerate().filter_map(|(index, value)| Some((index, (*value)?))).collect();
    let list_corners =
        |&(index, value): &(usize, f64)| [index, index + 1].map(|edge| (x.to_pixel(edge as f64), y.to_pixel(value)));
    cells.chunk_by(|left, right| left.0 + 1 == right.0).map(|run| run.iter().flat_map(list_corners).collect()).collect()
}

/// The exponents of the powers of ten that enclose the absolute errors and the limits.
fn compute_decade_range(profiles: &[(String, &ErrorProfile)]) -> [f64; 2] {
    let mut decades = [Vec::new(), Vec::new()];
    for (_, profile) in profiles {
        if let ProfileCells::Curve { max_abs, limit, .. } = &profile.cells {
            for (decades, values) in decades.iter_mut().zip([max_abs, limit]) {
                decades.extend(values.iter().flatten().filter(|&&value| value > 0.0).map(|value| value.log10()));
            }
        }
    }
    let floor = decades[0].iter().copied().fold(f64::MIN, f64::max) - MAX_DECADE_COUNT;
    decades[0].retain(|&decade| decade >= floor);
    let all = || decades.iter().flatten().copied();
    let lowest = all().reduce(f64::min).unwrap_or(-1.0).floor().max(-300.0);
    [lowest, (all().fold(lowest, f64::max).floor() + 1.0).min(308.0)]
}

pub fn render_curve_plot(section: &Section) -> Option<String> {
    let profiles = list_profiles(section, 1, 110);
    let first = profiles.first()?.1;
    let range = cells::format_range(&first.range, section.rows[0].dtype);
    let mut svg = Svg::with_title(&format!("{}: error on {range}", section.title()));
    svg.draw_colored_text((SIGNED_PIXELS[0], 36), TextStyle::Start, BLUE, "smallest to largest signed error, in ULP");
    svg.draw_colored_text((ABSOLUTE_PIXELS[0], 36), TextStyle::Start, ORANGE, "largest absolute error");
    let has_tolerance = section.rows.iter().any(|row| has_relevant_tolerance(row));
    if has_tolerance {
        let label = format!("- - tolerance: {}", first.tolerance);
        svg.draw_colored_text((ABSOLUTE_PIXELS[1], 36), TextStyle::End, RED, &label);
    }

    let domain = first.range[first.axes[0]].map(Value::to_f64);
    let x_scales = [SIGNED_PIXELS, ABSOLUTE_PIXELS].map(|pixels| Scale::linear(domain, pixels));
    let x_ticks = x_scales[0].list_linear_ticks(8);
    let [min_decade, max_decade] = compute_decade_range(&profiles);
    let mut bottom = 0;
    for (top, (label, profile)) in (66..).step_by(PANEL_PITCH as usize).zip(&profiles) {
        let ProfileCells::Curve { min_signed_ulp, max_signed_ulp, max_abs, limit } = &profile.cells else { continue };
        bottom = top + PANEL_HEIGHT;
        svg.draw_text((SIGNED_PIXELS[0], top - 9), TextStyle::Heading, label);

        let extent = (profile.max_ulp.0 * 1.1).max(1.0);
        let y = Scale::for_ulps([-extent, extent], [bottom, top]);
        svg.draw_grid((x_scales[0], &x_ticks), (y, &y.list_ulp_ticks(13)));
        let [lower, upper] = [min_signed_ulp, max_signed_ulp].map(|values| list_step_lines(values, SIGNED_PIXELS, y));
        let bands = lower
            .into_iter()
            .zip(upper)
            .map(|(lower, upper)| encode_polyline(upper.into_iter().chain(lower.into_iter().rev())) + "z");
        svg.draw_area(BLUE, &bands.collect::<String>());

        let y = Scale {
            transform: f64::log10,
            domain: [min_decade, max_decade].map(|decade| 10f64.powf(decade)),
            pixels: [bottom, top],
        };
        let decades = (min_decade as i32..=max_decade as i32).rev();
        let ticks = decades
            .map(|decade| (10f64.powf(decade.into()), create_tick(format!("1e{decade}").parse().unwrap_or(0.0)).1));
        svg.draw_grid((x_scales[1], &x_ticks), (y, &y.select_ticks(ticks, 20)));
        let encode_steps =
            |values| list_step_lines(values, ABSOLUTE_PIXELS, y).into_iter().map(encode_polyline).collect::<String>();
        if has_tolerance && profile.tolerance == first.tolerance {
            svg.draw_dashed_line(RED, &encode_steps(limit));
        }
        svg.draw_line(ORANGE, &encode_steps(max_abs));

        let wrong_cells: Vec<Option<f64>> = max_abs.iter().map(|error| error.is_none().then_some(0.0)).collect();
        let middle = Scale::linear([-1.0, 1.0], [bottom, top]);
        let lines = [SIGNED_PIXELS, ABSOLUTE_PIXELS]
            .into_iter()
            .flat_map(|pixels| list_step_lines(&wrong_cells, pixels, middle));
        svg.draw_thick_line(RED, PANEL_HEIGHT, &lines.map(encode_polyline).collect::<String>());
        if max_abs.contains(&None) {
            svg.draw_colored_text((ABSOLUTE_PIXELS[1], top - 9), TextStyle::End, RED, "■ wrong class");
        }
    }
    x_scales.into_iter().for_each(|x| svg.draw_x_axis((x, &x_ticks), bottom + 3, ARGUMENTS[first.axes[0]]));
    Some(svg.finish(bottom + 42))
}
