//! Shows a progress bar on standard error, and estimates the duration of long jobs.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::{measure::Observer, ops::Problem, report::terminal::Verbosity};

const BAR_LENGTH: f64 = 10_000.0;
/// The delay before the bar appears.
const DISPLAY_DELAY: Duration = Duration::from_millis(700);
/// The minimum remaining time for which an estimate is printed.
const MIN_ESTIMATE_SECONDS: f64 = 10.0;

pub struct Progress {
    bar: ProgressBar,
    start_time: Instant,
    /// The user set the duration, so no estimate is needed.
    pub has_fixed_duration: bool,
    /// The index of the current piece of work, and its estimator until an estimate has been printed.
    current: Option<(usize, Option<RateEstimator>)>,
}

/// Estimates the remaining time from the recent rate of progress. Compilation and the first, small chunks
/// are far slower than the rest, so there is no estimate until the rate is steady.
#[derive(Default)]
struct RateEstimator {
    /// Seconds and completed fraction, at least `WINDOW_SECONDS` apart.
    samples: Vec<(f64, f64)>,
}

impl RateEstimator {
    const WINDOW_SECONDS: f64 = 1.0;
    const WINDOW_COUNT: usize = 3;
    const MAX_RATE_RATIO: f64 = 1.25;

    /// Returns the remaining seconds if the last `WINDOW_COUNT` rates agree.
    fn add_sample(&mut self, seconds: f64, fraction: f64) -> Option<f64> {
        let is_new = |&(last_seconds, last_fraction): &(f64, f64)| {
            seconds - last_seconds >= Self::WINDOW_SECONDS && fraction != last_fraction
        };
        if fraction <= 0.0 || !self.samples.last().is_none_or(is_new) {
            return None;
        }
        self.samples.push((seconds, fraction));
        let recent = &self.samples[self.samples.len().checked_sub(Self::WINDOW_COUNT + 1)?..];
        let rates = recent.windows(2).map(|pair| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0));
        let (min_rate, max_rate) = (rates.clone().reduce(f64::min)?, rates.reduce(f64::max)?);
        (min_rate > 0.0 && max_rate <= Self::MAX_RATE_RATIO * min_rate).then(|| (1.0 - fraction) / max_rate)
    }
}

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg:24!} [{bar:40}] {percent:>3}% {elapsed}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(Some(BAR_LENGTH as u64), ProgressDrawTarget::hidden());
        Self {
            bar: bar.with_style(style.progress_chars("=> ")),
            start_time: Instant::now(),
            has_fixed_duration: false,
            current: None,
        }
    }

    /// Prints `line` to standard error, above the bar.
    pub fn print_line(&self, line: &str) {
        self.bar.suspend(|| super::print_to_stderr(line));
    }
}

impl Observer for Progress {
    fn progress(&mut self, problem: &Problem, index: usize, count: usize, fraction: f64) {
        if super::get_verbosity() == Verbosity::Quiet {
            return;
        }
        let current = self.current.take().filter(|current| current.0 == index);
        let mut estimator =
            current.map_or_else(|| (!self.has_fixed_duration).then(RateEstimator::default), |current| current.1);
        let remaining =
            estimator.as_mut().and_then(|rate| rate.add_sample(self.start_time.elapsed().as_secs_f64(), fraction));
        if let Some(seconds) = remaining.filter(|&seconds| seconds > MIN_ESTIMATE_SECONDS) {
            let duration = HumanDuration(Duration::from_secs_f64(seconds.min(1e12)));
            self.print_line(&format!("{problem} will take about {duration} more at the current rate"));
            estimator = None;
        }
        self.current = Some((index, estimator));
        if self.bar.is_hidden() && self.start_time.elapsed() > DISPLAY_DELAY {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_message(problem.to_string());
        self.bar.set_position(((index as f64 + fraction) / count as f64 * BAR_LENGTH) as u64);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

#[cfg(test)]
mod tests {
    use super::RateEstimator;

    /// The time of the first estimate and its value, with a progress report every 0.1 s.
    fn get_first_estimate(duration: u32, get_fraction: impl Fn(f64) -> f64) -> Option<(f64, f64)> {
        let mut estimator = RateEstimator::default();
        let mut times = (0..10 * duration).map(|tick| f64::from(tick) / 10.0);
        times.find_map(|seconds| Some((seconds, estimator.add_sample(seconds, get_fraction(seconds))?)))
    }

    #[test]
    fn slow_start_does_not_inflate_the_estimate() {
        let with_slow_start = |start: f64, total: f64| {
            move |seconds: f64| if seconds < start { 0.0004 } else { 0.0004 + (seconds - start) / (total - start) }
        };
        assert_eq!(get_first_estimate(4, with_slow_start(2.0, 4.0)), None);
        for total in [12, 600] {
            let (seconds, remaining) = get_first_estimate(total, with_slow_start(3.0, total.into())).unwrap();
            assert!(seconds < 8.0 && (seconds + remaining - f64::from(total)).abs() < 0.5, "{seconds} + {remaining}");
        }
    }

    #[test]
    fn accelerating_work_gets_no_estimate() {
        assert_eq!(get_first_estimate(12, |seconds| (seconds - 12.0).exp2()), None);
    }
}
