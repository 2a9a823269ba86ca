//! Writes compact SVG: scales, axes, lines and labels in whole pixels.
//!
//! A plot has no background, and each color is legible on both a white and a dark page.

use crate::report::text::replace_control_characters;

pub type Point = (i32, i32);
/// A value on an axis, and its label.
pub type Tick = (f64, String);

pub const PLOT_WIDTH: i32 = 900;
/// An upper estimate of the mean width of a character, in pixels.
pub const CHARACTER_WIDTH: i32 = 7;
pub const GRAY: &str = "#747c88";
pub const BLUE: &str = "#2f81f7";
pub const ORANGE: &str = "#d9730d";
pub const GREEN: &str = "#2a9d55";
pub const PURPLE: &str = "#a371f7";
pub const RED: &str = "#e5484d";

const STYLE: &str = "<style>.e{text-anchor:end}.m{text-anchor:middle}.b{font-weight:600;font-size:13px}\
    .g{stroke:#888;opacity:.25}.l{fill:none;stroke-width:1.5}.d{fill:none;stroke-width:1.5;stroke-dasharray:5 3}\
    .a{fill-opacity:.3}</style>";

#[derive(Clone, Copy)]
pub enum TextStyle {
    Start,
    Middle,
    End,
    Heading,
}

/// Maps values to pixels, linearly in `transform(value)`.
#[derive(Clone, Copy)]
pub struct Scale {
    pub transform: fn(f64) -> f64,
    pub domain: [f64; 2],
    pub pixels: [i32; 2],
}

impl Scale {
    pub fn linear(domain: [f64; 2], pixels: [i32; 2]) -> Self {
        // Halving keeps the width of every finite domain finite.
        Self { transform: |value| value / 2.0, domain, pixels }
    }

    /// A signed scale that is nearly linear within 1 ULP, and leaves room for 0.5, 1 and 2 beside an error of 10^15.
    pub fn for_ulps(domain: [f64; 2], pixels: [i32; 2]) -> Self {
        Self { transform: |ulps| ulps.abs().min(f64::MAX).ln_1p().ln_1p().copysign(ulps), domain, pixels }
    }

    /// A value outside the domain maps to its nearer end.
    pub fn to_pixel(self, value: f64) -> i32 {
        let [start, end] = self.domain.map(self.transform);
        let fraction = (((self.transform)(value) - start) / (end - start)).clamp(0.0, 1.0);
        self.pixels[0] + (fraction * f64::from(self.pixels[1] - self.pixels[0])).round() as i32
    }

    /// Keeps the ticks that are in the domain and at least `min_spacing` pixels from each earlier one.
    pub fn select_ticks(self, candidates: impl IntoIterator<Item = Tick>, min_spacing: i32) -> Vec<Tick> {
        let [lo, hi] = [self.domain[0].min(self.domain[1]), self.domain[0].max(self.domain[1])];
        let mut ticks: Vec<Tick> = Vec::new();
        for tick in candidates.into_iter().filter(|tick| (lo..=hi).contains(&tick.0)) {
            if ticks.iter().all(|other| (self.to_pixel(other.0) - self.to_pixel(tick.0)).abs() >= min_spacing) {
                ticks.push(tick);
            }
        }
        ticks
    }

    /// At most about `max_count` ticks, at multiples of 1, 2 or 5 times a power of ten.
    pub fn list_linear_ticks(self, max_count: u32) -> Vec<Tick> {
        let min_step = self.domain[1] / f64::from(max_count) - self.domain[0] / f64::from(max_count);
        let exponent = min_step.log10().floor().clamp(-300.0, 307.0) as i32;
        let multiplier = [1, 2, 5].into_iter().find(|&digit| f64::from(digit) * 10f64.powi(exponent) >= min_step);
        let multiplier = f64::from(multiplier.unwrap_or(10));
        let first = (self.domain[0] / (multiplier * 10f64.powi(exponent))).floor();
        // Parsing gives the float nearest to the decimal, which a product would miss.
        let get_value = |index: u32| format!("{}e{exponent}", (first + f64::from(index)) * multiplier).parse().ok();
        let ticks = (0..=max_count + 1).filter_map(get_value).map(create_tick);
        let ticks: Vec<Tick> = ticks.collect();
        let max_length = ticks.iter().map(|tick| tick.1.len() as i32).max().unwrap_or(0);
        let is_vertical = self.pixels[0] > self.pixels[1];
        self.select_ticks(ticks, if is_vertical { 14 } else { (max_length + 1) * CHARACTER_WIDTH })
    }

    pub fn list_ulp_ticks(self, min_spacing: i32) -> Vec<Tick> {
        let values = [0.0, 1.0, 0.5, 4.0, 2.0, 100.0, 1e6, 16.0, 1e15, 1e3, 1e9, 50.0, 1e30, 1e100];
        self.select_ticks(values.into_iter().flat_map(|value| [value, -value]).map(create_tick), min_spacing)
    }
}

pub fn create_tick(value: f64) -> Tick {
    let is_plain = value == 0.0 || (0.01..1e5).contains(&value.abs());
    (value, if is_plain { format!("{}", value + 0.0) } else { format!("{value:e}") })
}

/// The path data of a line through `points`, with each straight run as one command.
pub fn encode_polyline(points: impl IntoIterator<Item = Point>) -> String {
    let points: Vec<Point> = points.into_iter().collect();
    let mut steps: Vec<Point> = Vec::new();
    for step in points.windows(2).map(|pair| (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1)) {
        match steps.last_mut() {
            _ if step == (0, 0) => {}
            Some(last) if last.1 == 0 && step.1 == 0 && last.0 * step.0 > 0 => last.0 += step.0,
            _ => steps.push(step),
        }
    }
    let commands = steps.into_iter().map(|step| match step {
        (x, 0) => format!("h{x}"),
        (0, y) => format!("v{y}"),
        (x, y) => format!("l{x} {y}"),
    });
    points.first().map(|(x, y)| format!("M{x} {y}")).into_iter().chain(commands).collect()
}

fn escape_xml(text: &str) -> String {
    let text = replace_control_characters(text).replace(['\u{fffe}', '\u{ffff}'], " ");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[derive(Default)]
pub struct Svg {
    body: String,
}

impl Svg {
    pub fn with_title(title: &str) -> Self {
        let mut svg = Self::default();
        svg.draw_text((4, 16), TextStyle::Heading, title);
        svg
    }

    pub fn draw_text(&mut self, point: Point, style: TextStyle, text: &str) {
        self.draw_colored_text(point, style, GRAY, text);
    }

    pub fn draw_colored_text(&mut self, (x, y): Point, style: TextStyle, color: &str, text: &str) {
        let class = match style {
            TextStyle::Start => "",
            TextStyle::Middle => r#" class="m""#,
            TextStyle::End => r#" class="e""#,
            TextStyle::Heading => r#" class="b""#,
        };
        let fill = if color == GRAY { String::new() } else { format!(r#" fill="{color}""#) };
        self.body += &format!(r#"<text x="{x}" y="{y}"{class}{fill}>{}</text>"#, escape_xml(text));
    }

    fn draw_path(&mut self, attributes: &str, data: &str) {
        if !data.is_empty() {
            self.body += &format!("<path {attributes} d=\"{data}\"/>\n");
        }
    }

    pub fn draw_line(&mut self, color: &str, data: &str) {
        self.draw_path(&format!(r#"class="l" stroke="{color}""#), data);
    }

    pub fn draw_dashed_line(&mut self, color: &str, data: &str) {
        self.draw_path(&format!(r#"class="d" stroke="{color}""#), data);
    }

    pub fn draw_faint_line(&mut self, data: &str) {
        self.draw_path(r#"class="g" fill="none""#, data);
    }

    /// Draws an opaque line that is `width` pixels thick, for bars and cells.
    pub fn draw_thick_line(&mut self, color: &str, width: i32, data: &str) {
        self.draw_path(&format!(r#"stroke="{color}" stroke-width="{width}" shape-rendering="crispEdges""#), data);
    }

    /// Draws a translucent region with an opaque outline.
    pub fn draw_area(&mut self, color: &str, data: &str) {
        self.draw_path(&format!(r#"class="a" stroke="{color}" fill="{color}""#), data);
    }

    pub fn draw_marker(&mut self, (x, y): Point, color: &str, is_filled: bool) {
        let fill = if is_filled { color } else { "none" };
        self.body += &format!(r#"<circle cx="{x}" cy="{y}" r="4" stroke="{color}" stroke-width="1.5" fill="{fill}"/>"#);
    }

    /// Draws a grid line at each tick, and labels the ticks of `y`.
    pub fn draw_grid(&mut self, (x, x_ticks): (Scale, &[Tick]), (y, y_ticks): (Scale, &[Tick])) {
        let ([left, right], [bottom, top]) = (x.pixels, y.pixels);
        let vertical = x_ticks.iter().map(|tick| format!("M{} {bottom}V{top}", x.to_pixel(tick.0)));
        let horizontal = y_ticks.iter().map(|tick| format!("M{left} {}H{right}", y.to_pixel(tick.0)));
        self.draw_faint_line(&vertical.chain(horizontal).collect::<String>());
        for (value, label) in y_ticks.iter().filter(|tick| !tick.1.is_empty()) {
            self.draw_text((left - 5, y.to_pixel(*value) + 4), TextStyle::End, label);
        }
    }

    /// Labels `ticks` below the pixel row `bottom`, and writes `title` below them.
    pub fn draw_x_axis(&mut self, (x, ticks): (Scale, &[Tick]), bottom: i32, title: &str) {
        for (value, label) in ticks {
            self.draw_text((x.to_pixel(*value), bottom + 15), TextStyle::Middle, label);
        }
        self.draw_text((x.pixels[0].midpoint(x.pixels[1]), bottom + 31), TextStyle::Middle, title);
    }

    pub fn finish(self, height: i32) -> String {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{PLOT_WIDTH}\" height=\"{height}\" \
             viewBox=\"0 0 {PLOT_WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"12\" fill=\"{GRAY}\">\
             {STYLE}\n{}</svg>\n",
            self.body
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn linear_ticks_are_short_decimals_within_the_domain() {
        let list_labels = |domain| -> Vec<String> {
            Scale::linear(domain, [0, 400]).list_linear_ticks(8).into_iter().map(|tick| tick.1).collect()
        };
        assert_eq!(list_labels([-4.0, 4.0]), ["-4", "-3", "-2", "-1", "0", "1", "2", "3", "4"]);
        assert_eq!(list_labels([0.05, 0.75]), ["0.1", "0.2", "0.3", "0.4", "0.5", "0.6", "0.7"]);
        assert!(list_labels([-f64::MAX, f64::MAX]).contains(&"5e307".into()));
    }

    #[test]
    fn a_polyline_merges_straight_runs() {
        assert_eq!(encode_polyline([(1, 2), (4, 2), (4, 2), (9, 2), (9, 0), (7, 1)]), "M1 2h8v-2l-2 1");
    }
}
