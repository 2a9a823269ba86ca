//! Runs the shell examples of the README and docs/ on the emulator, and checks the manual's links.
//!
//! docs/development.md describes the conventions for an example. tests/python/test_manual.py runs the Python examples.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::program::{Program, get_binary_path, get_repository_root};

/// The pages whose examples run in the default test suite.
const QUICK_PAGES: [&str; 1] = ["README.md"];

/// What a shell block needs, apart from the tools that scripts/setup.sh installs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Requirement {
    Nothing,
    /// Compilers that .ci/run installs.
    Toolchain,
    /// tests/python/test_manual.py runs the block.
    PythonPackage,
    /// No test runs the block.
    Unavailable,
}

/// The allowed values of WHAT in `<!-- needs WHAT -->`.
const REQUIREMENTS: [(&str, Requirement); 8] = [
    ("Triton", Requirement::Toolchain),
    ("TVM", Requirement::Toolchain),
    ("Triton, TVM and MLIR", Requirement::Toolchain),
    ("the Python package", Requirement::PythonPackage),
    ("a GPU", Requirement::Unavailable),
    ("Slurm", Requirement::Unavailable),
    ("CUTLASS", Requirement::Unavailable),
    // The block builds, installs or tests ulpscope itself.
    ("a checkout", Requirement::Unavailable),
];

/// The languages of code blocks other than `sh`. Any other is an error, so that a `bash` block cannot go untested.
const OTHER_LANGUAGES: [&str; 6] = ["cuda", "json", "markdown", "python", "text", "toml"];

#[derive(Debug, PartialEq)]
struct Example {
    script: String,
    requirement: Requirement,
    /// Lines that standard output must contain, in order.
    expected_output: String,
}

#[derive(Debug, PartialEq)]
enum Step {
    WriteFile { name: String, content: String },
    RunExample(Example),
}

/// The manual's pages, relative to the repository root.
fn list_pages() -> Vec<PathBuf> {
    let entries = fs::read_dir(get_repository_root().join("docs")).unwrap();
    let mut pages: Vec<PathBuf> = entries.map(|entry| Path::new("docs").join(entry.unwrap().file_name())).collect();
    pages.extend(["README.md", "CHANGELOG.md"].map(PathBuf::from));
    pages.sort();
    pages
}

fn read_page(page: &Path) -> String {
    fs::read_to_string(get_repository_root().join(page)).unwrap()
}

fn parse_requirement(preceding_text: &str) -> Requirement {
    let Some(name) = preceding_text.strip_circumfix("<!-- needs ", " -->") else { return Requirement::Nothing };
    let entry = REQUIREMENTS.iter().find(|(allowed_name, _)| *allowed_name == name);
    entry.unwrap_or_else(|| panic!("requirement {name:?} is not in REQUIREMENTS")).1
}

fn parse_steps(markdown: &str) -> Vec<Step> {
    let (mut steps, mut preceding_text, mut follows_example) = (Vec::new(), "", false);
    let mut events = Parser::new(markdown).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let language = match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => language,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => panic!("unfenced code: {}", &markdown[range]),
            Event::End(tag @ (TagEnd::Paragraph | TagEnd::HtmlBlock | TagEnd::Heading(_))) => {
                preceding_text = markdown[range].trim();
                follows_example &= !matches!(tag, TagEnd::Heading(_));
                continue;
            }
            _ => continue,
        };
        let get_text = |(event, _)| if let Event::Text(text) = event { Some(text.to_string()) } else { None };
        let content: String = events.by_ref().map_while(get_text).collect();
        let is_example = &*language == "sh";
        assert!(is_example || OTHER_LANGUAGES.contains(&&*language), "unknown language {language:?}:\n{content}");
        if is_example {
            let requirement = parse_requirement(preceding_text);
            steps.push(Step::RunExample(Example { script: content, requirement, expected_output: String::new() }));
        } else if let Some(name) = preceding_text.strip_circumfix('`', "`:").filter(|name| !name.contains(' ')) {
            steps.push(Step::WriteFile { name: name.into(), content });
        } else if let Some(Step::RunExample(example)) = steps.last_mut()
            && follows_example
            && &*language == "text"
        {
            example.expected_output = content;
        }
        (preceding_text, follows_example) = ("", is_example);
    }
    steps
}

/// Tests the exit status after each command. `set -e` would ignore a failure on the left of `&&`.
fn add_status_checks(script: &str) -> String {
    let add_check = |line: &str| {
        if line.ends_with('\\') {
            return format!("{line}\n");
        }
        let expected_status = line.rsplit_once(" # exits ").map_or("0", |(_, status)| status);
        format!("{line}\ntest $? = {expected_status} || exit 1\n")
    };
    script.lines().map(add_check).collect()
}

fn find_missing_line<'a>(expected_output: &'a str, output: &str) -> Option<&'a str> {
    let mut output_lines = output.lines();
    let mut expected_lines = expected_output.lines().filter(|line| line.trim() != "...");
    expected_lines.find(|expected_line| !output_lines.any(|line| line == *expected_line))
}

/// Runs `example` in the working directory of `program`. An error has the trace of its commands, and their output.
fn run_example(program: &Program, example: &Example) -> Result<(), String> {
    let search_path = format!("{}:{}", get_binary_path().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let output = Command::new("bash")
        .args(["-uxo", "pipefail", "-c", &add_status_checks(&example.script)])
        .current_dir(program.path("."))
        .envs(program.env.clone())
        .env("PATH", search_path)
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8_lossy_owned);
    let cause = match find_missing_line(&example.expected_output, &stdout) {
        _ if !output.status.success() => "a command has an unexpected exit status".into(),
        Some(line) => format!("the output lacks the line {line:?}"),
        None => return Ok(()),
    };
    Err(format!("{cause}\n{stderr}\n{stdout}"))
}

/// Writes the tensor file that docs/commands.md assumes the reader has.
fn write_activations(program: &Program) {
    let header = br#"{"layer3.gate":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}"#;
    let values = [1.5f32, -2.0].map(f32::to_le_bytes);
    let header_size = (header.len() as u64).to_le_bytes();
    program.write("activations.safetensors", [&header_size[..], header, values.as_flattened()].concat());
}

/// Runs the examples that have `requirement`, with one working directory for each page.
fn assert_examples_pass(pages: &[PathBuf], requirement: Requirement, create_program: fn() -> Program) {
    let (mut example_count, mut failures) = (0, Vec::new());
    for page in pages {
        let program = create_program();
        write_activations(&program);
        for step in parse_steps(&read_page(page)) {
            match step {
                Step::WriteFile { name, content } => program.write(&name, content),
                Step::RunExample(example) if example.requirement == requirement => {
                    example_count += 1;
                    let failure = run_example(&program, &example).err();
                    failures.extend(failure.map(|message| format!("{}: {message}", page.display())));
                }
                Step::RunExample(_) => {}
            }
        }
    }
    assert!(example_count > 0, "no example in {pages:?} has the requirement {requirement:?}");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The anchors that GitHub gives the headings of `markdown`.
fn list_anchors(markdown: &str) -> Vec<String> {
    let headings = Parser::new(markdown).into_offset_iter();
    let headings = headings.filter(|(event, _)| matches!(event, Event::Start(Tag::Heading { .. })));
    let format_anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|character| character.is_alphanumeric() || "-_".contains(*character)).collect()
    };
    headings.map(|(_, range)| format_anchor(&markdown[range])).collect()
}

fn is_valid_link(page: &Path, destination: &str) -> bool {
    let (file, anchor) = destination.split_once('#').unwrap_or((destination, ""));
    let target = if file.is_empty() { page.to_path_buf() } else { page.with_file_name(file) };
    get_repository_root().join(&target).exists()
        && (anchor.is_empty() || list_anchors(&read_page(&target)).iter().any(|heading| heading == anchor))
}

/// Whether inline `code` starts with the name of a source file or directory that does not exist.
fn names_missing_source(code: &str) -> bool {
    let name = code.split(' ').next().unwrap();
    let is_source = [".ci/", "benches/", "cuda/", "python/", "scripts/", "src/", "tests/"]
        .iter()
        .any(|directory| name.starts_with(directory));
    is_source && !get_repository_root().join(name).exists()
}

#[test]
fn links_anchors_and_source_file_names_resolve() {
    let mut failures = Vec::new();
    for page in list_pages() {
        for event in Parser::new_ext(&read_page(&page), Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                    if !dest_url.starts_with("https://") && !is_valid_link(&page, &dest_url) =>
                {
                    failures.push(format!("{}: broken link {dest_url}", page.display()));
                }
                Event::Code(code) if names_missing_source(&code) => {
                    failures.push(format!("{}: missing file {code}", page.display()));
                }
                _ => {}
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_subcommand_has_a_tested_example() {
    let steps = list_pages().into_iter().flat_map(|page| parse_steps(&read_page(&page)));
    let get_tested_script = |step| match step {
        Step::RunExample(example) if example.requirement != Requirement::Unavailable => Some(example.script),
        _ => None,
    };
    let scripts: String = steps.filter_map(get_tested_script).collect();
    let help = Program::without_gpu().run_for_text("--help", 0);
    let (_, command_list) = help.split_once("Commands:\n").unwrap();
    let command_lines =
        command_list.lines().take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let subcommands: Vec<&str> = command_lines.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(subcommands.contains(&"compare"), "{help}");
    for subcommand in subcommands.into_iter().filter(|subcommand| *subcommand != "help") {
        assert!(scripts.contains(&format!("ulpscope {subcommand}")), "no tested example runs {subcommand}");
    }
}

#[test]
fn a_page_is_parsed_into_files_examples_and_expected_output() {
    let markdown = "`a.toml`:\n\n```toml\nk = 1\n```\n\n```sh\nls\n```\n\nIt prints:\n\n```text\na.toml\n```\n\n\
                    <!-- needs a GPU -->\n```sh\nnvidia-smi\n```\n\n# Next\n\n```text\na diagram\n```\n";
    let create_step = |script: &str, requirement, output: &str| {
        Step::RunExample(Example { script: script.into(), requirement, expected_output: output.into() })
    };
    let expected_steps = [
        Step::WriteFile { name: "a.toml".into(), content: "k = 1\n".into() },
        create_step("ls\n", Requirement::Nothing, "a.toml\n"),
        create_step("nvidia-smi\n", Requirement::Unavailable, ""),
    ];
    assert_eq!(parse_steps(markdown), expected_steps);
}

#[test]
#[should_panic = "is not in REQUIREMENTS"]
fn an_unknown_requirement_is_rejected() {
    parse_steps("<!-- needs more time -->\n```sh\nfalse\n```\n");
}

#[test]
fn an_example_fails_on_an_unexpected_exit_status_or_output() {
    let program = Program::without_gpu();
    for (script, expected_output, is_pass_expected) in [
        ("false \\\n  argument  # exits 1\nseq 3", "1\n...\n3", true),
        ("seq 3", "3\n1", false),
        ("false\ntrue", "", false),
        ("false && true\ntrue", "", false),
        ("false | cat", "", false),
        ("for index in 1 2; do\n  test $index = 2\ndone", "", false),
        ("true  # exits 1", "", false),
        ("ulpscope --unknown-option  # exits 1", "", false),
    ] {
        let example = Example {
            script: script.into(),
            requirement: Requirement::Nothing,
            expected_output: expected_output.into(),
        };
        assert_eq!(run_example(&program, &example).is_ok(), is_pass_expected, "{script}");
    }
}

#[test]
fn the_examples_of_the_quick_pages_pass() {
    assert_examples_pass(&QUICK_PAGES.map(PathBuf::from), Requirement::Nothing, Program::without_gpu);
}

mod long {
    use super::*;

    #[test]
    #[ignore = "takes minutes"]
    fn the_examples_of_the_other_pages_pass() {
        let mut pages = list_pages();
        pages.retain(|page| !QUICK_PAGES.iter().any(|quick_page| page == Path::new(quick_page)));
        assert_examples_pass(&pages, Requirement::Nothing, Program::without_gpu);
    }
}

mod toolchain {
    use super::*;

    #[test]
    #[ignore = "needs the tools that .ci/run installs"]
    fn the_examples_that_use_compilers_pass() {
        assert_examples_pass(&list_pages(), Requirement::Toolchain, Program::with_tools);
    }
}
