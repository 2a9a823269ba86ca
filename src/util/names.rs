//! Resolves and validates user-supplied names, and suggests the nearest name for an unknown one.

use strum::VariantArray;

use crate::error::{Error, Result, ensure, error};

/// The longest name that a user may give an op or a kernel.
const MAX_NAME_LENGTH: usize = 40;

/// The known name that is nearest to `name`, if it needs at most one edit for every three characters.
pub fn find_nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lowercase: String = name.to_lowercase().chars().take(2 * MAX_NAME_LENGTH).collect();
    let get_distance = |other: &str| strsim::osa_distance(&lowercase, &other.to_lowercase());
    let is_close = |other: &&str| 3 * get_distance(other) <= lowercase.len().max(other.len());
    let similarity = |other: &str| strsim::jaro_winkler(&lowercase, other) / 2.0 - get_distance(other) as f64;
    known.into_iter().filter(is_close).max_by(|left, right| similarity(left).total_cmp(&similarity(right)))
}

/// Creates the error for an unknown `name` of a `kind` such as "op".
pub fn create_unknown_name_error<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let truncated: String = name.chars().take(2 * MAX_NAME_LENGTH).collect();
    let known: Vec<&str> = known.into_iter().collect();
    let name_list = if known.len() <= 8 {
        format!("There are {}", known.join(", "))
    } else {
        "`ulpscope list` shows the names".into()
    };
    let hint = match find_nearest(name, known.iter().copied()) {
        Some(nearest) => format!("; did you mean {nearest}? {name_list}"),
        None if known.is_empty() => String::new(),
        None => format!(". {name_list}"),
    };
    Error::UnknownName { kind: kind.into(), name: truncated, hint }
}

/// Returns the value that `table` maps `name` to.
pub fn lookup<T: Copy>(kind: &str, name: &str, table: &[(&str, T)]) -> Result<T> {
    let item = table.iter().find(|(known, _)| *known == name).map(|&(_, item)| item);
    item.ok_or_else(|| create_unknown_name_error(kind, name, table.iter().map(|&(known, _)| known)))
}

/// Returns the variant of `T` that is named `name`.
pub fn parse_variant<T: VariantArray + Copy + Into<&'static str>>(kind: &str, name: &str) -> Result<T> {
    lookup(kind, name, &T::VARIANTS.iter().map(|&variant| (variant.into(), variant)).collect::<Vec<_>>())
}

/// Splits `NAME=REST`, and validates that NAME is safe in tables and file names.
pub fn split_definition<'a>(option: &str, text: &'a str) -> Result<(&'a str, &'a str)> {
    let (name, rest) =
        text.split_once('=').ok_or_else(|| error!(InvalidArgument, "{option} takes NAME=..., but has no name"))?;
    let name = name.trim();
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.len() <= MAX_NAME_LENGTH
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    ensure!(
        is_valid,
        InvalidArgument,
        "the name before `=` in {option} must be a letter and then letters, digits, `_`, `-` or `.`, \
         at most {MAX_NAME_LENGTH} in all"
    );
    Ok((name, rest.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_the_nearest_name() {
        let known = ["exp", "exp2", "log", "sqrt", "rsqrt", "tanh"];
        for (actual, expected) in [("epx", "exp"), ("logf", "log"), ("SQRT", "sqrt"), ("tahn", "tanh")] {
            assert_eq!(find_nearest(actual, known), Some(expected));
        }
    }

    #[test]
    fn suggests_no_name_that_is_far() {
        for name in ["softmax", "matmul", "x", "lerp", ""] {
            assert_eq!(find_nearest(name, ["exp", "log", "softplus", "tanh", "fma"]), None, "{name}");
        }
    }

    #[test]
    fn rejects_names_that_are_unsafe_in_markup_or_paths() {
        assert_eq!(split_definition("--define", "my-op.2 = x==y").unwrap(), ("my-op.2", "x==y"));
        for invalid in ["../a=x", "=x", "a|b=x", "<b>=x", "x", "-a=x"] {
            assert!(matches!(split_definition("--define", invalid), Err(Error::InvalidArgument(_))), "{invalid}");
        }
    }
}
