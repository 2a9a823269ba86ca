//! The device code under cuda/, embedded in the binary.

use include_dir::{Dir, include_dir};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/cuda");

const STANDARD_HEADER: &str = include_str!("../../cuda/common/standard.cuh");

/// NVRTC has no C library. Users' files include these headers for a few names, so one header substitutes for all.
pub(super) const STANDARD_HEADERS: [(&str, &str); 9] = [
    ("math.h", STANDARD_HEADER),
    ("cmath", STANDARD_HEADER),
    ("float.h", STANDARD_HEADER),
    ("cfloat", STANDARD_HEADER),
    ("stdint.h", STANDARD_HEADER),
    ("cstdint", STANDARD_HEADER),
    ("stdio.h", STANDARD_HEADER),
    ("cuda.h", STANDARD_HEADER),
    ("cuda_runtime.h", STANDARD_HEADER),
];

/// `text` with the embedded files that it includes inlined, so that their names never hide a user's headers.
pub fn expand_includes(text: &str) -> String {
    fn append_expanded<'a>(text: &'a str, included_names: &mut Vec<&'a str>, output: &mut String) {
        for line in text.lines().filter(|&line| line != "#pragma once") {
            let name = line.strip_circumfix("#include \"", '"');
            match name.and_then(|name| Some((name, SOURCES.get_file(name)?.contents_utf8()?))) {
                Some((name, _)) if included_names.contains(&name) => {}
                Some((name, content)) => {
                    included_names.push(name);
                    append_expanded(content, included_names, output);
                }
                None => output.extend([line, "\n"]),
            }
        }
    }
    let mut output = String::new();
    append_expanded(text, &mut Vec::new(), &mut output);
    output
}

/// One embedded file, with its includes inlined.
pub fn get_source(name: &str) -> String {
    expand_includes(&format!("#include \"{name}\""))
}
