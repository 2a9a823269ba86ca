//! The modules of src/ form layers, and each imports only from those below it.

use std::{fs, path::Path};

/// From the lowest up, as in docs/architecture.md.
const MODULES: [&str; 21] = [
    "error",
    "util",
    "abi",
    "number",
    "emulator",
    "expr",
    "gpu",
    "ir",
    "ops",
    "inputs",
    "approximation",
    "paths",
    "results",
    "execution",
    "accuracy",
    "timing",
    "runner",
    "measure",
    "report",
    "generate",
    "cli",
];

/// The first segment of each path that starts with `crate::`, also within braces.
fn find_imported_modules(source: &str) -> Vec<&str> {
    let code = source.split("#[cfg(test)]\nmod tests").next().unwrap();
    let mut modules = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let mut starts = vec![0];
        let mut depth = 0;
        for (index, character) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(character == '{') - i32::from(character == '}');
            starts.extend((depth == 1 && matches!(character, '{' | ',')).then_some(index + 1));
            if depth == 0 {
                break;
            }
        }
        let get_segment = |start: usize| rest[start..].trim_start().split(|c: char| !c.is_alphanumeric()).next();
        modules.extend(starts.into_iter().filter_map(get_segment).filter(|name| MODULES.contains(name)));
    }
    modules
}

#[test]
fn imports_are_found_within_braces() {
    let source = "use crate::{\n    cli::{ops, b},\n    util,\n};\nfn f() { crate::report::g(paths, ir) }";
    assert_eq!(find_imported_modules(source), ["cli", "util", "report"]);
}

#[test]
fn modules_import_only_from_lower_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let get_layer = |module: &str| {
        MODULES.iter().position(|&name| name == module).unwrap_or_else(|| panic!("{module} has no layer"))
    };
    let mut violations = Vec::new();
    for file in glob::glob(&format!("{}/**/*.rs", root.display())).unwrap().map(Result::unwrap) {
        let module = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if !["lib", "main"].contains(&module) {
            let source = fs::read_to_string(&file).unwrap();
            let higher =
                find_imported_modules(&source).into_iter().filter(|imported| get_layer(imported) > get_layer(module));
            violations.extend(higher.map(|imported| format!("{} imports {imported}", file.display())));
        }
    }
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}
