//! Fills in the fields that a run of format 1 lacks. No stored value changes.

use std::{fs, path::Path};

use super::{KernelOrigin, Row, Run, ToolPaths};
use crate::{inputs::InputKind, ops::Op};

/// The built-in paths of format 1, which no exported file provides.
const BUILTIN_PATHS: &str = "precise fast fastmath libdevice libdevice-fast generated host";
/// The frontend paths of format 1.
const FRONTEND_PATHS: &str = "triton triton-libdevice tilelang tilelang-fast tilelang-intrinsic tvm tvm-fast mlir \\
                              mlir-fast torch torch-compile jax cupy";

/// Format 1 recorded a run's options only in its command line.
struct CommandLine(Vec<String>);

impl CommandLine {
    fn get_values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.0.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(option)? {
            "" => self.0.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
    }

    fn get_tool_paths(&self) -> ToolPaths {
        let interpreters = self.get_values("--python").filter_map(|value| value.split_once('='));
        ToolPaths {
            nvrtc: self.get_values("--nvrtc").next().map(String::from),
            libdevice: self.get_values("--libdevice").next().map(String::from),
            python: interpreters.map(|(tool, python)| (tool.into(), python.into())).collect(),
        }
    }

    fn find_origin(&self, row: &Row, directory: &Path) -> Option<KernelOrigin> {
        let get_base_name = |name: &'_ str| name.split(['+', '=']).next().unwrap_or_default().to_string();
        let name = get_base_name(&row.path);
        if self.0.iter().take(3).any(|word| word == "generate")
            && (name.starts_with("generated") || name == "through-f64")
        {
            let file = directory.join(format!("{}.cuh", Op::format_function_name(&row.op)));
            let code = fs::read_to_string(file).ok().filter(|_| name == "generated");
            return Some(KernelOrigin::Fitted { code, is_winner: row.path == "generated" });
        }
        if BUILTIN_PATHS.split_whitespace().any(|builtin| builtin == name) {
            return None;
        }
        let is_user_kernel = FRONTEND_PATHS.split_whitespace().all(|known| known != name);
        let named = self.get_values("--kernel").find(|value| get_base_name(value) == name);
        let unnamed_exports = || self.get_values("--kernel").filter(|value| !value.contains('='));
        let by_file_name = || unnamed_exports().find(|file| row.tools.keys().any(|tool| file.contains(tool.as_str())));
        let is_exportable = !row.tools.is_empty();
        match named.or_else(|| by_file_name().or(unnamed_exports().next()).filter(|_| is_exportable)) {
            Some(value) if value.ends_with(".json") => {
                Some(KernelOrigin::Exported { definition: value.into(), is_user_kernel })
            }
            value => is_user_kernel.then(|| KernelOrigin::User {
                signature: None,
                definition: value.and_then(|value| value.split_once('=')).map(|(_, definition)| definition.into()),
                flags: self.get_values("--kernel-flag").map(String::from).collect(),
            }),
        }
    }
}

/// `directory` is that of the run's results.json.
pub(super) fn migrate_format_1(run: &mut Run, directory: &Path) {
    let mut commands = Vec::new();
    for environment in &mut run.environments {
        let command = CommandLine(shlex::split(&environment.command).unwrap_or_default());
        environment.tool_paths = command.get_tool_paths();
        commands.push(command);
    }
    for row in &mut run.rows {
        row.counts_include_search = row.input_kind == InputKind::Search;
        row.origin = commands[row.environment].find_origin(row, directory);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value as Json;

    use super::*;
    use crate::results::fixtures::*;

    /// Whether `migrated` has every value of `stored`.
    fn contains_json(migrated: &Json, stored: &Json) -> bool {
        match (migrated, stored) {
            (_, Json::Object(fields)) => fields.iter().all(|(key, value)| contains_json(&migrated[key], value)),
            (Json::Array(left), Json::Array(right)) => {
                left.len() == right.len() && left.iter().zip(right).all(|(left, right)| contains_json(left, right))
            }
            _ => migrated == stored,
        }
    }

    #[test]
    fn a_format_1_run_loads_with_every_stored_value() {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/format-1/results.json.gz");
        let stored: Json =
            serde_json::from_str(&crate::results::compression::read_results_text(&file).unwrap()).unwrap();
        let run = Run::load(&file).unwrap();
        assert_eq!(stored["format"], 1);
        assert_eq!(run.rows.len(), stored["rows"].as_array().unwrap().len());
        assert!(run.rows.iter().any(|row| row.counts_include_search));
        for (index, row) in run.rows.iter().enumerate() {
            assert!(contains_json(&row.to_json(), &stored["rows"][index]), "{}", row.label());
            assert_eq!(row.counts_include_search, row.input_kind == InputKind::Search);
            assert!(!row.is_user_kernel(), "{}", row.label());
        }
    }

    #[test]
    fn a_generated_run_recovers_its_kernel() {
        let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/format-1/kernel");
        let code = Some(fs::read_to_string(directory.join("generated_exp.cuh")).unwrap());
        let run = Run::load(&directory).unwrap();
        let winners: Vec<_> = run.rows.iter().filter(|row| row.is_user_kernel()).map(|row| &row.origin).collect();
        assert_eq!(winners, [&Some(KernelOrigin::Fitted { code, is_winner: true })]);
    }

    #[test]
    fn origins_and_tool_paths_are_recovered_from_the_command_line() {
        let create_tool_row = |path: &str| Row { tools: [(path.into(), "1".into())].into(), ..create_row("exp", path) };
        let mut run = create_run([create_row("exp", "mine+ftz"), create_tool_row("tvm"), create_tool_row("libdevice")]);
        run.environments[0].command = "ulpscope compare --kernel 'mine=cuda:x + 1' --kernel-flag=-DA --kernel tvm.json --nvrtc=lib --python jax=py".into();
        migrate_format_1(&mut run, Path::new(""));
        let expected = [
            Some(KernelOrigin::User {
                definition: Some("cuda:x + 1".into()),
                flags: vec!["-DA".into()],
                signature: None,
            }),
            Some(KernelOrigin::Exported { definition: "tvm.json".into(), is_user_kernel: false }),
            None,
        ];
        assert_eq!(run.rows.iter().map(|row| row.origin.clone()).collect::<Vec<_>>(), expected);
        let python = [("jax".into(), "py".into())].into();
        assert_eq!(run.environments[0].tool_paths, ToolPaths { nvrtc: Some("lib".into()), libdevice: None, python });
    }
}
