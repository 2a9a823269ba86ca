//! Compares two paths bit for bit.

use super::{Comparison, Observer, PathDiff};
use crate::{
    error::{Result, ensure},
    ops::Problem,
    runner::Request,
};

impl Comparison {
    /// Compares the two paths bit for bit on each problem.
    ///
    /// ```
    /// use ulpscope::{measure::Comparison, number::Dtype, ops::Problem, paths::Builtin};
    ///
    /// let mut comparison = Comparison::new(vec![Problem::named("exp", Dtype::F32)?]);
    /// comparison.paths = Some(vec![Builtin::Host.into(), Builtin::Generated.into()]);
    /// comparison.inputs.range = Some("1..1.001".into());
    ///
    /// let diff = &comparison.diff(&mut ())?[0];
    /// assert!(diff.exhaustive && diff.closer[0] > diff.closer[1]);
    /// # anyhow::Ok(())
    /// ```
    pub fn diff(&self, observer: &mut dyn Observer) -> Result<Vec<PathDiff>> {
        self.diff_lazily(observer)?.collect()
    }

    /// As [`Self::diff`], with one result for each problem, so that the caller can continue after an error.
    pub(crate) fn diff_lazily(&self, observer: &mut dyn Observer) -> Result<impl Iterator<Item = Result<PathDiff>>> {
        let paths = self.paths.as_deref().unwrap_or_default();
        ensure!(paths.len() == 2, InvalidArgument, "diff takes exactly two paths, as in --paths precise,fast");
        self.validate()?;
        let mut session = self.create_session(paths, Vec::new());
        let diff_problem = move |(index, problem): (usize, &Problem)| {
            let mut progress = |fraction: f64| {
                observer.progress(problem, index, self.problems.len(), fraction);
                Ok(())
            };
            let request = Request::Diff(self.create_job(problem, paths));
            session.send_request(&request, self.time_limit, &mut progress).map(|diff: Box<PathDiff>| *diff)
        };
        Ok(self.problems.iter().enumerate().map(diff_problem))
    }
}
