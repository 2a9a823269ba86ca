//! Renders plots as SVG. Paths with equal data share a panel, and all others get their own, so no line hides another.

mod binades;
mod heat_map;
mod overview;
mod profile;
mod speed;
mod svg;

pub use overview::render_overview_plot;

use super::section::Section;

pub struct Plot {
    /// The end of its file name.
    pub kind: &'static str,
    pub description: &'static str,
    pub svg: String,
}

/// Returns each plot that `section` has data for. If no path has any error, there is no plot of errors.
pub fn render_plots(section: &Section) -> Vec<Plot> {
    let has_errors = section
        .measured
        .iter()
        .any(|(_, accuracy)| accuracy.wrong_class > 0 || accuracy.max_ulp.is_some_and(|ulps| ulps.0 > 0.0));
    type Render = fn(&Section) -> Option<String>;
    let kinds: [(&str, &str, bool, Render); 4] = [
        ("speed", "error against speed", true, speed::render_speed_plot),
        ("errors", "signed and absolute error", has_errors, profile::render_curve_plot),
        ("heat-map", "error by both arguments", has_errors, heat_map::render_heat_maps),
        ("binades", "error by binade, and histogram", has_errors, binades::render_binade_plot),
    ];
    let selected = kinds.into_iter().filter(|(_, _, is_selected, _)| *is_selected);
    selected
        .filter_map(|(kind, description, _, render)| Some(Plot { kind, description, svg: render(section)? }))
        .collect()
}
