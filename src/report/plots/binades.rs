//! Plots the largest error in each binade of the inputs, and the histogram of distances from the rounded result.

use super::svg::{BLUE, GREEN, Point, Scale, Svg, TextStyle, Tick, create_tick, encode_polyline};
use crate::{
    report::section::Section,
    results::{Accuracy, Row},
};

/// The panels of the negative and the positive inputs, each from its smallest magnitude to its largest.
const SIGN_PIXELS: [(bool, [i32; 2]); 2] = [(true, [320, 50]), (false, [336, 606])];
const HISTOGRAM_PIXELS: [i32; 2] = [654, 888];
const PANEL_HEIGHT: i32 = 64;
const PANEL_PITCH: i32 = PANEL_HEIGHT + 30;
/// Binades that are narrower than this many pixels are merged.
const MIN_STEP_WIDTH: i32 = 3;
/// The first bucket of each bar, and the largest distance in it.
const HISTOGRAM_BARS: [(usize, &str); 9] =
    [(0, "0"), (1, "1"), (2, "2"), (3, "4"), (4, "8"), (5, "16"), (6, "256"), (10, "64k"), (18, "∞")];

/// The outlines of the errors of one sign, with one outline for each run of measured binades.
fn encode_outlines(accuracy: &Accuracy, is_negative: bool, x: Scale, y: Scale) -> String {
    let binades = accuracy.binades.0.iter().filter(|(binade, _)| binade.0 == is_negative);
    let binades: Vec<(i32, f64)> = binades.map(|(binade, &ulps)| (binade.1, ulps)).collect();
    let encode_outline = |run: &[(i32, f64)]| {
        let mut points: Vec<Point> = vec![(x.to_pixel(run[0].0.into()), y.pixels[0])];
        let mut max_ulps = 0f64;
        for (index, &(exponent, ulps)) in run.iter().enumerate() {
            max_ulps = max_ulps.max(ulps);
            let (start, end) = (points[points.len() - 1].0, x.to_pixel((exponent + 1).into()));
            if (end - start).abs() >= MIN_STEP_WIDTH || index + 1 == run.len() {
                let level = y.to_pixel(std::mem::take(&mut max_ulps));
                points.extend([(start, level), (end, level)]);
            }
        }
        points.push((points[points.len() - 1].0, y.pixels[0]));
        encode_polyline(points)
    };
    binades.chunk_by(|left, right| left.0 + 1 == right.0).map(encode_outline).collect()
}

fn draw_histogram(svg: &mut Svg, accuracy: &Accuracy, x: Scale, y: Scale) {
    let mut data = String::new();
    for (index, (start, _)) in HISTOGRAM_BARS.iter().enumerate() {
        let end = HISTOGRAM_BARS.get(index + 1).map_or(usize::MAX, |next| next.0);
        let count: f64 = accuracy.histogram.iter().take(end).skip(*start).map(|&count| count as f64).sum();
        if count > 0.0 {
            data += &format!("M{} {}V{}", x.to_pixel(index as f64), y.pixels[0], y.to_pixel(count));
        }
    }
    svg.draw_thick_line(GREEN, 18, &data);
}

pub fn render_binade_plot(section: &Section) -> Option<String> {
    let groups = section.group_identical_rows();
    let panels: Vec<(&Vec<&Row>, &Accuracy)> = groups
        .iter()
        .filter_map(|rows| Some((rows, rows[0].accuracy.as_ref().filter(|accuracy| !accuracy.binades.0.is_empty())?)))
        .collect();
    let binades = || panels.iter().flat_map(|(_, accuracy)| &accuracy.binades.0);
    let exponents = || binades().map(|(binade, _)| binade.1);
    let domain = [exponents().min()?, exponents().max()? + 1].map(f64::from);
    let max_ulps = binades().map(|(_, &ulps)| ulps).fold(1.0, f64::max);
    let max_count = panels.iter().map(|(_, accuracy)| accuracy.count_abs as f64).fold(10.0, f64::max);

    let list_axis = |(is_negative, pixels): (bool, [i32; 2])| {
        // The binades near 1, where most real inputs are, get the most width.
        let x = Scale { transform: |exponent| ((exponent + 1.0) / 4.0).asinh(), domain, pixels };
        let sign = if is_negative { "-" } else { "" };
        let ticks = [0, 2, -2, 10, -10, 30, -30, 100, -100, 1, -1, 4, -4].map(|decade: i32| {
            let label = create_tick(format!("{sign}1e{decade}").parse().unwrap_or(0.0)).1;
            (f64::from(decade) * std::f64::consts::LOG2_10, label)
        });
        let is_inside = |tick: &Tick| (x.to_pixel(tick.0) - pixels[0]).abs() >= 16;
        let mut ticks = x.select_ticks(ticks.into_iter().filter(is_inside), 42);
        if ticks.len() < 2 {
            ticks = domain.map(|exponent| (exponent, format!("{sign}2^{exponent}"))).into();
        }
        (is_negative, x, ticks)
    };
    let has_sign = |sign: &(bool, [i32; 2])| binades().any(|(binade, _)| binade.0 == sign.0);
    let mut signs: Vec<_> = SIGN_PIXELS.into_iter().filter(has_sign).collect();
    if let [(is_negative, pixels)] = &mut signs[..] {
        let [left, right] = [SIGN_PIXELS[0].1[1], SIGN_PIXELS[1].1[1]];
        *pixels = if *is_negative { [right, left] } else { [left, right] };
    }
    let axes: Vec<(bool, Scale, Vec<Tick>)> = signs.into_iter().map(list_axis).collect();
    let bar_scale = Scale::linear([-0.5, HISTOGRAM_BARS.len() as f64 - 0.5], HISTOGRAM_PIXELS);

    let mut svg = Svg::with_title(&format!("{}: error on all measured inputs", section.title()));
    svg.draw_colored_text((50, 36), TextStyle::Start, BLUE, "max ULP in each binade, subnormals included");
    svg.draw_colored_text((HISTOGRAM_PIXELS[0], 36), TextStyle::Start, GREEN, "number of inputs");
    let mut bottom = 0;
    for (top, (rows, accuracy)) in (66..).step_by(PANEL_PITCH as usize).zip(&panels) {
        bottom = top + PANEL_HEIGHT;
        svg.draw_text((50, top - 9), TextStyle::Heading, &section.label_group(rows, 110));
        let y = Scale::for_ulps([0.0, max_ulps * 1.1], [bottom, top]);
        let mut y_ticks = y.list_ulp_ticks(12);
        for (is_negative, x, ticks) in &axes {
            let [left, right] = [x.pixels[0].min(x.pixels[1]), x.pixels[0].max(x.pixels[1])];
            svg.draw_grid((*x, ticks), (y, &[]));
            svg.draw_grid((Scale { pixels: [left, right], ..*x }, &[]), (y, &y_ticks));
            svg.draw_area(BLUE, &encode_outlines(accuracy, *is_negative, *x, y));
            y_ticks.iter_mut().for_each(|tick| tick.1.clear());
        }
        let y = Scale { transform: f64::log10, domain: [0.3, max_count], pixels: [bottom, top] };
        svg.draw_grid((bar_scale, &[]), (y, &y.select_ticks([1.0, 1e9, 1e3, 1e6].map(create_tick), 14)));
        draw_histogram(&mut svg, accuracy, bar_scale, y);
    }
    for (is_negative, x, ticks) in &axes {
        let title = format!("{} {} 0", panels[0].0[0].axis_name(), if *is_negative { "<" } else { ">" });
        svg.draw_x_axis((*x, ticks), bottom + 2, &title);
    }
    let bar_ticks: Vec<Tick> = (0..).zip(HISTOGRAM_BARS).map(|(index, bar)| (f64::from(index), bar.1.into())).collect();
    svg.draw_x_axis((bar_scale, &bar_ticks), bottom + 2, "steps from the rounded result, up to");
    Some(svg.finish(bottom + 42))
}
