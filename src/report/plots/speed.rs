//! Plots error against speed, with one labeled point for each set of bit-identical paths, and the Pareto front.

use super::svg::{BLUE, CHARACTER_WIDTH, GRAY, Point, Scale, Svg, TextStyle, encode_polyline};
use crate::report::{
    legend::has_faults,
    section::Section,
    verdict::{PathGroup, list_path_groups},
};

const X_PIXELS: [i32; 2] = [56, 880];
const Y_PIXELS: [i32; 2] = [290, 54];
const LINE_HEIGHT: i32 = 14;
/// The gap between a point's center and its label, and the least gap between two labels.
const LABEL_GAP: i32 = 9;

#[derive(Clone, Copy)]
struct BoundingBox {
    x: [i32; 2],
    y: [i32; 2],
}

impl BoundingBox {
    fn overlaps(&self, other: &Self) -> bool {
        let overlaps = |first: [i32; 2], second: [i32; 2]| first[0] < second[1] && second[0] < first[1];
        overlaps(self.x, other.x) && overlaps(self.y, other.y)
    }
}

/// The nearest box beside `point` that is inside the plot and overlaps none of `occupied`.
fn find_label_box((x, y): Point, width: i32, occupied: &[BoundingBox]) -> BoundingBox {
    let create_box = |left: i32, offset: i32| BoundingBox {
        x: [left, left + width],
        y: [y + offset - LINE_HEIGHT / 2, y + offset + LINE_HEIGHT / 2],
    };
    let offsets = (0..Y_PIXELS[0]).step_by(4).flat_map(|offset| [-offset, offset]);
    let mut candidates =
        offsets.flat_map(|offset| [x + LABEL_GAP, x - LABEL_GAP - width].map(|left| create_box(left, offset)));
    let is_free = |label: &BoundingBox| {
        let is_inside = label.x[0] >= X_PIXELS[0]
            && label.x[1] <= X_PIXELS[1] + 16
            && label.y[0] >= Y_PIXELS[1] - LINE_HEIGHT
            && label.y[1] <= Y_PIXELS[0];
        is_inside && !occupied.iter().any(|other| other.overlaps(label))
    };
    candidates.find(is_free).unwrap_or(create_box(x + LABEL_GAP, 0))
}

/// The indices of the (speed, error, has faults) triples that no other beats in one and matches in all, by ascending speed.
fn find_pareto_front(points: &[(f64, f64, bool)]) -> Vec<usize> {
    let dominates = |other: &(f64, f64, bool), point: &(f64, f64, bool)| {
        other.0 >= point.0 && other.1 <= point.1 && other.2 <= point.2 && other != point
    };
    let is_optimal = |&index: &usize| !points.iter().any(|other| dominates(other, &points[index]));
    let mut front: Vec<usize> = (0..points.len()).filter(is_optimal).collect();
    front.sort_by(|&left, &right| points[left].0.total_cmp(&points[right].0));
    front
}

/// `None` unless at least two timed paths differ in their outputs.
pub fn render_speed_plot(section: &Section) -> Option<String> {
    let groups = list_path_groups(section.list_comparable_sets().first()?);
    let get_values = |group: &PathGroup| {
        Some((group.speed?, group.rows[0].accuracy.as_ref()?.max_ulp_normal?.0, has_faults(group.rows[0])))
    };
    let (groups, values): (Vec<&PathGroup>, Vec<(f64, f64, bool)>) =
        groups.iter().filter_map(|group| Some((group, get_values(group)?))).unzip();
    if groups.len() < 2 {
        return None;
    }
    let x = Scale::linear([0.0, values.iter().map(|value| value.0).fold(1e-9, f64::max) * 1.15], X_PIXELS);
    let y = Scale::for_ulps([0.0, values.iter().map(|value| value.1).fold(1.0, f64::max).powf(1.15) * 1.5], Y_PIXELS);
    let x_ticks = x.list_linear_ticks(10);
    let mut svg = Svg::with_title(&format!("{}: error against speed", section.title()));
    svg.draw_text((4, 36), TextStyle::Start, "max ULP on normal values");
    svg.draw_colored_text((200, 36), TextStyle::Start, BLUE, "— Pareto front");
    if groups.iter().any(|group| has_faults(group.rows[0])) {
        svg.draw_text((320, 36), TextStyle::Start, "○ also flushes subnormals or gives the wrong class");
    }
    svg.draw_grid((x, &x_ticks), (y, &y.list_ulp_ticks(16)));
    let title = "G results/s in registers; of bit-identical paths, the fastest";
    svg.draw_x_axis((x, &x_ticks), Y_PIXELS[0], title);

    let points: Vec<Point> = values.iter().map(|value| (x.to_pixel(value.0), y.to_pixel(value.1))).collect();
    let front = find_pareto_front(&values);
    let segments = front.windows(2).map(|pair| (points[pair[0]], points[pair[1]]));
    svg.draw_line(BLUE, &encode_polyline(front.iter().map(|&index| points[index])));

    let create_box =
        |(x, y): Point, radius: i32| BoundingBox { x: [x - radius, x + radius], y: [y - radius, y + radius] };
    let mut occupied: Vec<BoundingBox> = points.iter().map(|&point| create_box(point, 6)).collect();
    for (start, end) in segments {
        let interpolate =
            |step: i32| (start.0 + (end.0 - start.0) * step / 64, start.1 + (end.1 - start.1) * step / 64);
        occupied.extend((1..64).map(|step| create_box(interpolate(step), 1)));
    }
    for (index, (group, &point)) in groups.iter().zip(&points).enumerate() {
        let color = if front.contains(&index) { BLUE } else { GRAY };
        svg.draw_marker(point, color, !has_faults(group.rows[0]));
        let label = section.label_group(&group.rows, 32);
        let label_box = find_label_box(point, label.chars().count() as i32 * CHARACTER_WIDTH, &occupied);
        let middle = label_box.y[0] + LINE_HEIGHT / 2;
        let is_right = label_box.x[0] > point.0;
        let (edge, style) =
            if is_right { (label_box.x[0], TextStyle::Start) } else { (label_box.x[1], TextStyle::End) };
        if (middle - point.1).abs() > LINE_HEIGHT / 2 {
            svg.draw_faint_line(&encode_polyline([point, (edge, middle)]));
        }
        svg.draw_colored_text((edge, middle + 4), style, color, &label);
        occupied.push(BoundingBox { x: [label_box.x[0] - LABEL_GAP, label_box.x[1] + LABEL_GAP], ..label_box });
    }
    Some(svg.finish(Y_PIXELS[0] + 40))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pareto_front_omits_dominated_points() {
        let points = [
            (3.0, 2.0, false),
            (1.0, 0.5, false),
            (2.0, 2.0, false),
            (4.0, 60.0, true),
            (3.5, 60.0, false),
            (3.4, 61.0, true),
        ];
        assert_eq!(find_pareto_front(&points), [1, 0, 4, 3]);
    }

    #[test]
    fn labels_of_coincident_points_do_not_overlap() {
        let mut boxes: Vec<BoundingBox> = Vec::new();
        for _ in 0..12 {
            let label = find_label_box((860, 280), 150, &boxes);
            assert!(boxes.iter().all(|other| !other.overlaps(&label)) && label.x[1] <= 900);
            boxes.push(label);
        }
    }
}
