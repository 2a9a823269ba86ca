//! Tests each gate on constructed rows.

use super::*;
use crate::{
    Error,
    ops::bounds::Form,
    results::{ErrorValue, KernelOrigin, fixtures::*},
};

fn create_budget(fields: &str) -> Against {
    Against::Budget(Budget::parse(&format!("[[limit]]\n{fields}")).unwrap())
}

fn create_baseline(row: &Row) -> Against {
    Against::Baseline { run: create_run([row.clone()]), max_slowdown: None }
}

fn is_passing(row: &Row, against: &Against) -> bool {
    check(&create_run([row.clone()]), against).passed
}

/// Creates a row of precise `exp` that meets CUDA's bound.
fn create_bounded_row() -> Row {
    let mut row = create_row("exp", "precise");
    let to_result = |bound| BoundResult { bound, violations: 0, searched_violations: 0, worst: None };
    get_accuracy(&mut row).bounds =
        bounds::find_cuda_bounds("exp", Dtype::F32, Form::Precise, false).into_iter().map(to_result).collect();
    row
}

fn create_all_gates(row: &Row) -> [Against; 4] {
    [Against::Cuda, Against::OpenCl, create_baseline(row), create_budget("path = 'precise'\nmax_ulp = 2")]
}

#[test]
fn an_uncovered_user_kernel_fails_every_gate() {
    let covered_row = create_bounded_row();
    let origin = Some(KernelOrigin::User { definition: Some("cuda:0.f".into()), flags: Vec::new(), signature: None });
    let with_builtin = create_run([covered_row.clone(), create_row("sigmoid", "fast")]);
    let with_user_kernel = create_run([covered_row.clone(), Row { origin, ..create_row("sigmoid", "mine") }]);
    for against in create_all_gates(&covered_row) {
        assert!(check(&with_builtin, &against).passed, "{against:?}");
        let report = check(&with_user_kernel, &against);
        let failed_rows: Vec<_> = report.violations.iter().map(|violation| violation.row.as_deref()).collect();
        assert_eq!(failed_rows, [Some("sigmoid f32 mine")], "{against:?}");
    }
}

#[test]
fn a_budget_passes_cpu_rows_only_if_it_names_their_path() {
    let row = Row { environment: CPU_ENVIRONMENT, ..create_row("exp", "host") };
    assert!(!is_passing(&row, &create_budget("max_ulp = 2")));
    assert!(is_passing(&row, &create_budget("path = 'host'\nmax_ulp = 2")));
    assert!(is_passing(&create_row("exp", "precise"), &create_budget("max_ulp = 2")));
}

#[test]
fn undecided_inputs_fail_unless_a_budget_allows_them() {
    let mut row = create_bounded_row();
    get_accuracy(&mut row).undecided = 3;
    for against in create_all_gates(&row) {
        assert!(!is_passing(&row, &against), "{against:?}");
    }
    assert!(is_passing(&row, &create_budget("undecided = 3")));
    assert!(!is_passing(&row, &create_budget("undecided = 2")));
}

#[test]
fn a_search_count_fails_only_when_zero_becomes_nonzero() {
    for (old_counts, new_counts, expected) in
        [((0, 0), (0, 1), false), ((0, 1), (0, 900), true), ((2, 0), (2, 900), true), ((2, 9), (3, 0), false)]
    {
        let [old_row, new_row] =
            [old_counts, new_counts].map(|(sampled, searched)| create_searched_row(sampled, searched));
        assert_eq!(is_passing(&new_row, &create_baseline(&old_row)), expected, "{old_counts:?} to {new_counts:?}");
    }
    let row = create_searched_row(0, 900);
    assert!(!is_passing(&row, &create_budget("wrong_class = 0")));
    assert!(is_passing(&row, &create_budget("wrong_class = 1")));
}

#[test]
fn a_baseline_requires_the_same_fixed_sample_but_not_the_same_search_length() {
    let row = create_searched_row(0, 0);
    let baseline = create_baseline(&row);
    assert!(is_passing(&Row { inputs: 5000, ..row.clone() }, &baseline));
    assert!(!is_passing(&Row { seed: 1, ..row.clone() }, &baseline));
    assert!(!is_passing(&Row { sampled: Some(50), ..row }, &baseline));
}

#[test]
fn a_format_1_searched_row_is_compared_only_for_zero_counts_and_maxima() {
    assert!(is_passing(&create_searched_row(500, 0), &create_baseline(&create_format_1_row(1, 1))));
    assert!(is_passing(&create_format_1_row(1, 500), &create_baseline(&create_searched_row(1, 0))));
    let baseline = create_baseline(&create_format_1_row(0, 0));
    assert!(!is_passing(&create_searched_row(0, 1), &baseline));
    let mut row = create_searched_row(0, 0);
    set_max_ulp(&mut row, 1.5, 2.0);
    assert!(!is_passing(&row, &baseline));
}

#[test]
fn opencl_rejects_a_wrong_zero_sign() {
    for (dtype, max_ulp_ftz) in [(Dtype::F32, Some(f64::INFINITY)), (Dtype::F32, None), (Dtype::F64, Some(1.0))] {
        let mut row = Row { dtype, ..create_row("sin", "precise") };
        assert!(is_passing(&row, &Against::OpenCl));
        let accuracy = get_accuracy(&mut row);
        (accuracy.wrong_zero_sign, accuracy.max_ulp_ftz) = (1, max_ulp_ftz.map(ErrorValue));
        assert!(!is_passing(&row, &Against::OpenCl), "{dtype} {max_ulp_ftz:?}");
    }
}

#[test]
fn opencl_allows_flushing_only_in_f32() {
    let create_flushing_row = |op: &str, dtype: Dtype, max_ulp_ftz: f64, misrounded: u64| {
        let mut row = Row { dtype, ..create_row(op, "fast") };
        set_max_ulp(&mut row, 8e6, 1e-40);
        let accuracy = get_accuracy(&mut row);
        (accuracy.flushed_inputs, accuracy.wrong_class, accuracy.misrounded) = (10, 2, misrounded);
        accuracy.max_ulp_ftz = Some(ErrorValue(max_ulp_ftz));
        row
    };
    let cases = [
        ("log", Dtype::F32, 3.0, 50, true),
        ("log", Dtype::F32, 3.1, 50, false),
        ("log", Dtype::F64, 1.0, 50, false),
        // OpenCL requires correct rounding of fma, so flushing must explain every misrounded output.
        ("fma", Dtype::F32, 0.5, 8, true),
        ("fma", Dtype::F32, 0.5, 9, false),
    ];
    for (op, dtype, max_ulp_ftz, misrounded, expected) in cases {
        let row = create_flushing_row(op, dtype, max_ulp_ftz, misrounded);
        assert_eq!(is_passing(&row, &Against::OpenCl), expected, "{op} {dtype} {max_ulp_ftz} {misrounded}");
    }
}

#[test]
fn cuda_rejects_a_violation_that_only_the_search_found() {
    let mut row = create_bounded_row();
    get_accuracy(&mut row).bounds.iter_mut().for_each(|result| result.searched_violations = 1);
    assert!(!is_passing(&row, &Against::Cuda));
}

#[test]
fn a_malformed_budget_is_an_invalid_file() {
    for source in ["max_ulp = 1", "[[limit]]\nop = 'exp'", "[[limit]]\nmax_ulps = 1", "[[limit]]\nmax_ulp = -1"] {
        assert!(matches!(Budget::parse(source), Err(Error::InvalidFile(_))), "{source}");
    }
}
